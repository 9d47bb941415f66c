# SPDX-License-Identifier: BSD-2-Clause
"""How whole record -g's stacks are and what they cost, beside perf's DWARF mode in the same run.

usage: stack_cost.py [program ...]

pmcctl's CPU time includes the daemon's.  Both tools report as they do by default, with inlined
functions.  A further row has perf's cheapest way to unwind each sample, which leaves those out.
"""

import bisect
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import rig
import stack_programs
from profile_cost import PMCCTL, compare_slowdown, our_samples, ours, perf_samples, perfs, row, run

SIZE = 12
CLOCK = ["-e", "cpu-clock"]
DWARF = ["--call-graph", "dwarf"]
PROGRAMS = {"python3": stack_programs.python3, "sqlite3": stack_programs.sqlite3,
            "cc1plus": stack_programs.cc1plus, "xz": stack_programs.xz}

# A frame is a file and the offset in a page, on which both tools' addresses agree.
Frame = tuple[str, int]
Stack = tuple[Frame, ...]


class Sample(NamedTuple):
    time_ns: int
    stack: Stack  # the frames in user mode, the innermost first
    whole: bool = False


def our_samples_of(command: str = "") -> list[Sample]:
    samples = []
    for line in run(PMCCTL, "report", "--format", "samples").stdout.splitlines():
        sample = json.loads(line)
        frames = [frame for frame in sample["stack"]
                  if frame["library"] != "[kernel]" and not frame.get("inlined")]
        if frames and sample["command"].startswith(command):
            whole = frames[-1]["function"] not in ("[stack cut short]", "[broken stack]")
            stack = tuple((frame["library"], int(frame["address"], 16) % 4096)
                          for frame in (frames if whole else frames[:-1]))
            samples.append(Sample(int(sample["time_ns"]), stack, whole))
    return samples


def perf_script() -> tuple[list[Sample], float]:
    """perf's samples, and the CPU time that it took to print them."""
    script = run("perf", "script", "--no-inline", "--ns", "-F", "time,ip,sym,dso")
    samples = []
    for text in script.stdout.strip().split("\n\n"):
        time, _, lines = text.partition(":")
        stack = tuple((Path(path).name, int(address, 16) % 4096) for address, path
                      in re.findall(r"^\s*([0-9a-f]+) .*\((.*)\)$", lines, re.MULTILINE)
                      if int(address, 16) < 1 << 63)
        if stack:
            samples.append(Sample(int(time.replace(".", "")), stack))
    return samples, script.cpu


def percent(truths: list[bool]) -> float:
    return 100 * sum(truths) / len(truths)


def own_cpu() -> float:
    return sum(map(float, Path("own-time").read_text().split()))


def costs(name: str, command: list[str], daemon: rig.Daemon) -> bool:
    timed = ["/usr/bin/time", "-o", "own-time", "-f", "%U %S", *command]
    before = daemon.cpu_ns()
    recording = ours(*CLOCK, "-g", *timed)
    our_cpu = (recording.cpu - own_cpu() + (daemon.cpu_ns() - before) / 1e9 +
               run(PMCCTL, "report").cpu)
    perf_cpu = perfs(*CLOCK, *DWARF, *timed).cpu - own_cpu()
    samples, (theirs, script_cpu) = our_samples_of(), perf_script()
    whole = percent([sample.whole for sample in samples])
    entries = {sample.stack[-1] for sample in samples if sample.whole}
    size, perf_size = (os.path.getsize(path) / 1e3 for path in ("pmcd.data", "perf.data"))
    least_cpu = perf_cpu + script_cpu
    perf_cpu += run("perf", "report", "--stdio").cpu
    return all([
        row(f"{name}: whole stacks, of {len(samples):,}", "%", whole,
            percent([one.stack[-1] in entries for one in theirs]), "at least 99", whole >= 99),
        row("  file", "kB", size, perf_size, "at most 0.02", size <= perf_size / 50),
        row("  CPU to record and report", "ms", 1e3 * our_cpu, 1e3 * perf_cpu, "at most 0.25",
            our_cpu <= perf_cpu / 4),
        row("    beside perf script --no-inline", "ms", 1e3 * our_cpu, 1e3 * least_cpu)])


def agreement(name: str, command: list[str]) -> bool:
    """Both tools sample every page fault of one run.  perf's copy may end a stack sooner."""
    faults = ["-e", "page-faults:u", "-c", "1"]
    ours(*faults, "-g", "perf", "record", "-o", "perf.data", "-k", "monotonic", *faults, *DWARF,
         *command)
    theirs, agreed = perf_script()[0], []
    for sample in our_samples_of(name):
        at = bisect.bisect(theirs, sample)
        twins = [other.stack for other in theirs[max(at - 1, 0):at + 1]
                 if other.stack[0] == sample.stack[0] and abs(other.time_ns - sample.time_ns) < 50_000]
        if twins and sample.whole:
            agreed.append(any(twin == sample.stack[:len(twin)] for twin in twins))
    same = percent(agreed)
    return row(f"  the same callers, of {len(agreed):,} faults", "%", same, 100, "at least 99",
               same >= 99)


def slowdown() -> bool:
    return compare_slowdown("python3", 7, [*CLOCK, "-g"], [*CLOCK, *DWARF], stack_programs.python3(2))


def losses() -> bool:
    both = ["sh", "-c", f"{shlex.join(stack_programs.cc1plus(6))} & " * 2 + "wait"]
    written, lost = our_samples(ours(*CLOCK, "-g", *both))
    copies = re.search(r"\(([\d,]+) of .*copies were lost", run(PMCCTL, "report").stderr)
    lost += int(copies[1].replace(",", "")) if copies else 0
    perfs(*CLOCK, *DWARF, *both)
    return row(f"two compilers: lost, of {written:,}", "", lost, perf_samples()[1], "none", lost == 0)


def returns_to_libc(stack: Stack) -> bool:
    return any(inner[0] != outer[0] == "libc.so.6" for inner, outer in zip(stack, stack[1:]))


def frame_pointers() -> bool:
    """perf's stack counts as whole if it leads back to the C library, or to where ours start."""
    met = True
    for name, command in stack_programs.with_frame_pointers().items():
        ours(*CLOCK, "-g", *command)
        perfs(*CLOCK, "-g", *command)
        samples = our_samples_of()
        entries = {(one.stack[-1][0], one.stack[-1][1] + 1) for one in samples if one.whole}
        our = percent([sample.whole for sample in samples])
        perf = percent([one.stack[-1] in entries or returns_to_libc(one.stack[-3:])
                        for one in perf_script()[0]])
        met &= row(f"{name}: whole, beside frame pointers", "%", our, perf,
                   "at least 1 (noise 0.01)", our >= perf - 1)
    return met


def main() -> None:
    rig.need_root("so that both tools sample the kernel too")
    others: dict[str, Callable[[], bool]] = {"slowdown": slowdown, "losses": losses,
                                             "frame-pointers": frame_pointers}
    results = []
    with rig.daemon() as daemon:
        os.chdir(daemon.folder)
        # perf keeps copies of programs in the home folder.
        os.environ.update(HOME=str(daemon.folder), PMCD_CONTROL=str(daemon.socket))
        print(f"{'':44}{'pmcctl':>12}{'perf':>12}{'ratio':>12}")
        for name in sys.argv[1:] or [*PROGRAMS, *others]:
            if name in others:
                results.append(others[name]())
            elif shutil.which("g++" if name == "cc1plus" else name) is None:
                print(f"{name}: skipped, as it is not installed")
            else:
                results += [costs(name, PROGRAMS[name](SIZE), daemon),
                            agreement(name, PROGRAMS[name](1))]
    print(f"{os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.1f}")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

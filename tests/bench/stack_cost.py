# SPDX-License-Identifier: BSD-2-Clause
"""How whole record -g's stacks are and what they cost, beside perf's DWARF mode in the same run.

usage: stack_cost.py [program ...]

pmcctl's CPU time includes the daemon's.  perf reports with "perf script" and without inlined
functions, which is the cheapest way that unwinds each sample.
"""

import json
import os
import re
import shlex
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import rig
import stack_programs
from profile_cost import PMCCTL, in_turn, our_samples, ours, perf_samples, perfs, row, run

SIZE = 12
CLOCK = ["-e", "cpu-clock"]
DWARF = ["--call-graph", "dwarf"]
PROGRAMS = {"python3": stack_programs.python3, "sqlite3": stack_programs.sqlite3,
            "cc1plus": stack_programs.cc1plus, "xz": stack_programs.xz}

# A frame is a file and the offset in a page, on which both tools' addresses agree.
Frame = tuple[str, int]
Stack = tuple[Frame, ...]


def our_stacks(command: str = "") -> list[tuple[Stack, bool]]:
    """Each sample's frames in user mode, the innermost first, and whether it is whole."""
    stacks = []
    for line in run(PMCCTL, "report", "--format", "samples").stdout.splitlines():
        sample = json.loads(line)
        frames = [frame for frame in sample["stack"] if frame["library"] != "[kernel]"]
        if frames and sample["command"].startswith(command):
            stack = tuple((frame["library"], int(frame["address"], 16) % 4096)
                          for frame in frames if not frame.get("inlined"))
            stacks.append((stack, frames[-1]["function"] not in ("[stack cut short]",
                                                                 "[broken stack]")))
    return stacks


def perf_script() -> tuple[list[Stack], float]:
    """The same of perf's samples, and the CPU time that perf took to say so."""
    script = run("perf", "script", "--no-inline", "-F", "ip,sym,dso")
    stacks = [tuple((Path(path).name, int(address, 16) % 4096) for address, path
                    in re.findall(r"^\s*([0-9a-f]+) .*\((.*)\)$", sample, re.MULTILINE)
                    if int(address, 16) < 1 << 63)
              for sample in script.stdout.split("\n\n")]
    return [stack for stack in stacks if stack], script.cpu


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
    stacks, (perf_stacks, script_cpu) = our_stacks(), perf_script()
    entries = {stack[-1] for stack, whole in stacks if whole}
    whole = percent([whole for _, whole in stacks])
    size, perf_size = (os.path.getsize(path) / 1e3 for path in ("pmcd.data", "perf.data"))
    perf_cpu += script_cpu
    return all([
        row(f"{name}: whole stacks, of {len(stacks):,}", "%", whole,
            percent([stack[-1] in entries for stack in perf_stacks]), "at least 99", whole >= 99),
        row("  file", "kB", size, perf_size, "at most 0.02", size <= perf_size / 50),
        row("  CPU to record and report", "ms", 1e3 * our_cpu, 1e3 * perf_cpu, "at most 0.25",
            our_cpu <= perf_cpu / 4)])


def agreement(name: str, command: list[str]) -> bool:
    """Both tools sample every page fault of one run.  perf's copy may end a stack sooner."""
    faults = ["-e", "page-faults:u", "-c", "1"]
    ours(*faults, "-g", "perf", "record", "-o", "perf.data", "-m", "16M", *faults, *DWARF, *command)
    starts = {stack[:depth + 1] for stack in {stack for stack, _ in our_stacks(name)}
              for depth in range(len(stack))}
    stacks = perf_script()[0]
    same = percent([stack in starts for stack in stacks])
    return row(f"  the same callers, of perf's {len(stacks):,}", "%", same, 100, "at least 99",
               same >= 99)


def slowdown() -> bool:
    """By the program's own clocks.  The target allows for the spread of perf's runs."""
    program = stack_programs.python3(2)
    runs = in_turn(7, lambda: ours(*CLOCK, "-g", *program), lambda: perfs(*CLOCK, *DWARF, *program),
                   lambda: run(*program))
    met = True
    for index, clock in enumerate(["wall", "CPU"]):
        times = [[1e3 * float(one.stdout.split()[index]) for one in each] for each in runs]
        our, perf, alone = (statistics.median(each) for each in times)
        low, _, high = statistics.quantiles(times[1])
        met &= row(f"python3, {clock} (alone {alone:.1f})", "ms", our, perf,
                   f"at most 1 (noise {(high - low) / perf:.3f})", our <= perf + high - low)
    return met


def losses() -> bool:
    both = ["sh", "-c", f"{shlex.join(stack_programs.cc1plus(6))} & " * 2 + "wait"]
    written, lost = our_samples(ours(*CLOCK, "-g", *both))
    copies = re.search(r"\(([\d,]+) of .*copies were lost", run(PMCCTL, "report").stderr)
    lost += int(copies[1].replace(",", "")) if copies else 0
    perfs(*CLOCK, *DWARF, *both)
    return row(f"two compilers: lost, of {written:,}", "", lost, perf_samples()[1], "none", lost == 0)


def frame_pointers() -> bool:
    """perf's stack counts as whole if it leads back to the C library, or to where ours start."""
    met = True
    for name, command in stack_programs.with_frame_pointers().items():
        ours(*CLOCK, "-g", *command)
        perfs(*CLOCK, "-g", *command)
        stacks = our_stacks()
        entries = {(stack[-1][0], stack[-1][1] + 1) for stack, whole in stacks if whole}
        our = percent([whole for _, whole in stacks])
        perf = percent([stack[-1] in entries or
                        any(inner[0] != outer[0] == "libc.so.6" for inner, outer
                            in zip(stack[-3:], stack[-3:][1:])) for stack in perf_script()[0]])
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

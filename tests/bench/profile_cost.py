# SPDX-License-Identifier: BSD-2-Clause
"""What pmcctl record and report cost, beside perf's in the same run.

pmcctl uses the machine's daemon if one runs, and otherwise a private one, whose
start is then part of its times.  Both tools follow frame pointers here;
stack_cost.py measures the stacks that are unwound from copies.
"""

import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PMCCTL = str(TOP / "pmcctl/pmcctl")
SPLIT = str(TOP / "tests/programs/split")
FAULTS = str(TOP / "tests/programs/faults")
MILLION = 1_000_000

# No clock gives samples fast enough in a virtual machine.
EACH_FAULT = ["-e", "page-faults", "-c", "1"]
CHAINS = ["--call-graph", "fp"]


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float  # with that of the children that it waited for
    peak_kb: int
    stdout: str
    stderr: str


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command: str) -> Run:
    wall, cpu = time.monotonic(), children_cpu()
    result = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True,
                            stdin=subprocess.DEVNULL, text=True, errors="replace", check=False)
    wall, cpu = time.monotonic() - wall, children_cpu() - cpu
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)}:\n{result.stderr}")
    stderr, _, peak = result.stderr.rstrip().rpartition("\n")
    return Run(wall, cpu, int(peak), result.stdout, stderr)


def ours(*arguments: str) -> Run:
    return run(PMCCTL, "record", "--json", *arguments)


def perfs(*arguments: str) -> Run:
    return run("perf", "record", "-o", "perf.data", *arguments)


def our_samples(recording: Run) -> tuple[int, int]:
    """Those written, and those lost."""
    summary = json.loads(recording.stderr.splitlines()[-1])
    return int(summary["samples"]), int(summary["lost"])


def perf_samples() -> tuple[int, int]:
    stats = run("perf", "report", "--stats").stdout
    written, lost = (re.search(rf" {kind} events: +(\d+)", stats)
                     for kind in ("SAMPLE", "LOST_SAMPLES"))
    return int(written[1]) if written else 0, int(lost[1]) if lost else 0


def in_turn(times: int, *tasks: Callable[[], Run]) -> list[list[Run]]:
    """Each task's runs.  They alternate, so that a change of load falls on all."""
    rounds = [[task() for task in tasks] for _ in range(times)]
    return [list(runs) for runs in zip(*rounds)]


def row(what: str, unit: str, our: float, perf: float, target: str = "", met: bool = True) -> bool:
    verdict = f"{target}: {'met' if met else 'MISSED'}" if target else ""
    ratio = f"{our / perf:.3f}" if perf > 0 else ""
    print(f"{what:44}{our:12,.1f}{perf:12,.1f} {unit:4}{ratio:>7}  {verdict}".rstrip(), flush=True)
    return met


def medians(runs: list[list[Run]], figure: Callable[[Run], float]) -> list[float]:
    return [statistics.median(map(figure, each)) for each in runs]


def faults(count: int, rate: int) -> list[str]:
    return [*EACH_FAULT, *CHAINS, FAULTS, str(count), str(rate)]


def delivery(what: str, *options: str) -> bool:
    """Four processes offer 110,000 a second between them, for five seconds."""
    def rate(recording: Run, samples: int) -> float:
        return samples / max(map(float, recording.stdout.split()))

    flags = [*EACH_FAULT, *options, "sh", "-c", f"{FAULTS} 137500 27500 & " * 4 + "wait"]
    our, perf = ours(*flags), perfs(*flags)
    (written, lost), (perf_written, perf_lost) = our_samples(our), perf_samples()
    return all([row(what, "", rate(our, written), rate(perf, perf_written), "at least 100,000",
                    rate(our, written) >= 100_000),
                row("  lost", "", lost, perf_lost, "none", lost == 0),
                row("  CPU a sample, with the program's", "us", 1e6 * our.cpu / written,
                    1e6 * perf.cpu / perf_written)])


def compare_slowdown(name: str, rounds: int, our_flags: list[str], perf_flags: list[str],
                     program: list[str]) -> bool:
    """By the program's own clocks.  The target allows for the spread of perf's runs."""
    runs = in_turn(rounds, lambda: ours(*our_flags, *program), lambda: perfs(*perf_flags, *program),
                   lambda: run(*program))
    met = True
    for index, clock in enumerate(["wall", "CPU"]):
        times = [[1e3 * float(one.stdout.split()[index]) for one in each] for each in runs]
        our, perf, alone = (statistics.median(each) for each in times)
        low, _, high = statistics.quantiles(times[1])
        met &= row(f"{name}, {clock} (alone {alone:.1f})", "ms", our, perf,
                   f"at most 1 (noise {(high - low) / perf:.3f})", our <= perf + high - low)
    return met


def slowdown(hz: int) -> bool:
    flags = ["-e", "cpu-clock", "-F", str(hz), *CHAINS]
    return compare_slowdown(f"program at {hz:,} Hz", 9, flags, flags, [SPLIT, "40"])


def start_up() -> bool:
    runs = in_turn(11, lambda: ours("true"), lambda: perfs("true"))
    our, perf = medians(runs, lambda one: 1e3 * one.wall)
    our_cpu, perf_cpu = medians(runs, lambda one: 1e3 * one.cpu)
    return all([row("record true, wall", "ms", our, perf, "at most 0.1", our <= perf / 10),
                row("  CPU", "ms", our_cpu, perf_cpu)])


def reporting() -> bool:
    """Each tool reports its own recording of the same program."""
    few, _ = our_samples(ours(*faults(MILLION // 100, 100_000)))
    small = run(PMCCTL, "report")
    written, _ = our_samples(ours(*faults(MILLION, 100_000)))
    perfs(*faults(MILLION, 100_000))
    perf_written, _ = perf_samples()
    runs = run(PMCCTL, "report"), run("perf", "report", "--stdio")
    our, perf = (1e3 * one.wall for one in runs)
    our_cpu, perf_cpu = (1e3 * one.cpu for one in runs)
    peak, perf_peak = (one.peak_kb / 1e3 for one in runs)
    row("samples to report", "", written, perf_written)
    return all([row("  report, wall", "ms", our, perf, "at most 1", our <= perf),
                row("  CPU", "ms", our_cpu, perf_cpu),
                row(f"  memory ({small.peak_kb / 1e3:.1f} for {few:,} samples)", "MB", peak,
                    perf_peak, "under twice that", peak < 2 * small.peak_kb / 1e3)])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder  # perf keeps copies of programs there
        print(f"{'':44}{'pmcctl':>12}{'perf':>12}{'ratio':>12}")
        results = [delivery("samples a second"), delivery("the same, with callers", *CHAINS),
                   slowdown(4000), slowdown(10_000), start_up(), reporting()]
    print(f"{os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.1f}")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

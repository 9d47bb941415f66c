# SPDX-License-Identifier: BSD-2-Clause
"""What the continuous profile of rc.d/record.service costs a busy host that keeps forking.

usage: continuous_cost.py [seconds]

It runs for ten minutes by default, and switches files halfway.  Every CPU spins, and a job starts so many times a
second for each CPU.  The cost is the CPU time of pmcd and pmcctl, as a share of all the CPUs'.  perf records the same
load at the same time.  Neither figure has the kernel's time in taking the samples.
"""

import contextlib
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rig import PMCCTL, TOP, daemon, need_root, verdict

HZ = 19
JOBS_PER_CPU = 10
CPUS = os.cpu_count() or 1


def family(pid: int) -> list[int]:
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def private_kib(pids: list[int]) -> int:
    """A process that has just ended has none."""
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])
    return total


def cpu_ns(pids: list[int]) -> dict[int, int]:
    times = {}
    for pid in pids:
        with contextlib.suppress(OSError, IndexError):
            times[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    return times


def forks() -> int:
    """Of the whole host, whose other work is recorded too."""
    return int(Path("/proc/stat").read_text().split("processes ")[1].split()[0])


def stop(process: subprocess.Popen[bytes]) -> float:
    """Returns the CPU seconds of the process and its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process.terminate()
    process.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(seconds: int) -> int:
    need_root("to sample every CPU")
    with daemon() as pmcd, contextlib.ExitStack() as cleanup:

        def start(*command: object) -> subprocess.Popen[bytes]:
            process = cleanup.enter_context(subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL))
            cleanup.callback(process.terminate)
            return process

        for _ in range(CPUS):
            start("nice", "-n", 19, TOP / "tests/programs/workload", "spin", 1100 * seconds)
        common = ["record", "-q", "-a", "-g", "-F", HZ, f"--switch-output={seconds // 2 + 1}s", "-o"]
        began, daemon_ns = time.monotonic(), pmcd.cpu_ns()
        recorder = start(PMCCTL, "-s", pmcd.socket, *common, pmcd.folder / "pmcd.data")
        perf = start("perf", *common, pmcd.folder / "perf.data") if shutil.which("perf") else None
        memory, times, jobs, forked = [], [], 0, forks()
        while (elapsed := time.monotonic() - began) < seconds:
            subprocess.run(["true"], check=True)
            if jobs % (JOBS_PER_CPU * CPUS) == 0:
                pids = [pmcd.pid, *family(recorder.pid)]
                memory.append(private_kib(pids))
                times.append(cpu_ns(pids))
            jobs += 1
            time.sleep(max(0, jobs / (JOBS_PER_CPU * CPUS) - elapsed))
        forked = forks() - forked
        ours, daemons = stop(recorder), (pmcd.cpu_ns() - daemon_ns) / 1e9
        theirs = stop(perf) if perf is not None else None
        files = list(pmcd.folder.glob("pmcd.data.*"))
        size = sum(path.stat().st_size for path in files)
        report = subprocess.run([PMCCTL, "report", "--json", "--sort", "cpu", *files], check=True,
                                capture_output=True, text=True).stdout
        samples = sum(int(json.loads(line)["samples"]) for line in report.splitlines())

    percent = 100 / (seconds * CPUS)
    quarters = [statistics.median(memory[len(memory) * n // 4:len(memory) * (n + 1) // 4]) / 1024 for n in range(4)]
    print(f"  {seconds} s on {CPUS} CPUs, {jobs:,} jobs among {forked:,} forks: {size / 1e3:,.0f} kB in {len(files)} files")
    steady = statistics.median(sum(ns - old.get(pid, 0) for pid, ns in new.items())
                               for old, new in zip(times, times[1:], strict=False))
    print(f"  pmcctl took {ours:.2f} s of CPU and pmcd {daemons:.2f} s; in the median second, with no file to start or "
          f"finish, {steady / 1e7 / CPUS:.2f}% of the host")
    if theirs is not None:
        print(f"  perf record, which only follows frame pointers and finds no names: {theirs * percent:.2f}%; "
              f"pmcd takes {(ours + daemons) / theirs:.2f} times that")
    return not all([
        verdict(f"{samples:,} samples", f"at least 90% of {HZ} Hz", samples >= 0.9 * HZ * seconds * CPUS),
        verdict(f"cost: {(ours + daemons) * percent:.2f}% of the host", "under 1%", (ours + daemons) * percent < 1),
        verdict(f"memory by quarter: {', '.join(f'{each:.1f}' for each in quarters)} MiB",
                "the last within 10% of the second, at the same age of a file", quarters[3] <= 1.1 * quarters[1]),
    ])


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 600))

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl bench on a busy machine: what it adds to a run, and how its gate decides.

usage: gate_trial.py [trials [option of bench ...]]

First it and hyperfine take turns at timing true(1), with no shell.  Then each
trial gates sha256sum against itself, and against a file that is longer by so
much that the whole command costs 10% more.  The gate stops by its own rule, but
after 5 s and not 30, unless other options are given.
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import rig

TURNS, RUNS = 7, 150
TRIALS = 100
WORK_S = 0.012


def bench(daemon: rig.Daemon, *words: str) -> tuple[int, list[dict[str, Any]]]:
    """Its exit status, and each command's results by name."""
    done = subprocess.run([rig.PMCCTL, "-s", str(daemon.socket), "bench", "--json", *words],
                          text=True, capture_output=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.returncode, [{each["name"]: each for each in json.loads(line)["results"]}
                             for line in done.stdout.splitlines()]


def our_times(daemon: rig.Daemon, *flags: str) -> list[float]:
    _, (results,) = bench(daemon, "-w0", f"-r{RUNS}", *flags, "true")
    return list(results["elapsed"]["values"])


def hyperfine_times(daemon: rig.Daemon) -> list[float]:
    path = daemon.folder / "hyperfine.json"
    subprocess.run(["hyperfine", "-N", f"-r{RUNS}", "--export-json", path, "true"], check=True,
                   capture_output=True)
    return list(json.loads(path.read_text())["results"][0]["times"])


def beside_hyperfine(daemon: rig.Daemon) -> bool:
    if shutil.which("hyperfine") is None:
        print("skipped: the comparison needs hyperfine")
        return True
    tools: dict[str, Callable[[], list[float]]] = {
        "hyperfine -N": lambda: hyperfine_times(daemon),
        "bench": lambda: our_times(daemon),
        "bench --no-counters": lambda: our_times(daemon, "--no-counters")}
    runs: dict[str, list[float]] = {name: [] for name in tools}
    whole: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(TURNS):
        for name, tool in tools.items():
            start = time.perf_counter()
            runs[name] += tool()
            whole[name].append(time.perf_counter() - start)
    for name in tools:
        print(f"{name}: true takes {1e6 * statistics.median(runs[name]):.0f} us, at least "
              f"{1e6 * min(runs[name]):.0f}; {RUNS} runs take "
              f"{1e3 * statistics.median(whole[name]):.0f} ms in all")
    ratio = statistics.median(runs["bench"]) / statistics.median(runs["hyperfine -N"])
    return rig.verdict(f"a run takes {ratio:.2f} of its time under hyperfine", "at most 1",
                       ratio <= 1)


def hashing(folder: Path, size: float) -> str:
    path = folder / f"{size:012.0f}"
    path.write_bytes(bytes(round(size)))
    return f"sha256sum {path}"


def workloads(daemon: rig.Daemon) -> tuple[str, str]:
    """A command of WORK_S, and one of 10% more, allowing for the cost of starting."""
    size = 2 << 20
    _, results = bench(daemon, "-r60", hashing(daemon.folder, 0), hashing(daemon.folder, size))
    empty, full = (each["cpu-time"]["median"] for each in results)
    usual, slower = (hashing(daemon.folder, size * (share * WORK_S - empty) / (full - empty))
                     for share in (1, 1.1))
    return usual, slower


@contextlib.contextmanager
def busy_machine() -> Iterator[None]:
    """Tops the load up to one more than the CPUs.  A loop ends with this process."""
    loop = f"while kill -0 {os.getpid()}; do :; done"
    wanted = len(os.sched_getaffinity(0)) + 1 - int(os.getloadavg()[0])
    with contextlib.ExitStack() as stack:
        for _ in range(wanted):
            stack.callback(stack.enter_context(subprocess.Popen(["sh", "-c", loop])).kill)
        yield


def gate(daemon: rig.Daemon, trials: int, stopping: list[str]) -> bool:
    alarms = caught = 0
    rises = []
    with busy_machine():
        usual, slower = workloads(daemon)
        flags = "--fail-above", "2", *stopping
        for _ in range(trials):
            alarms += bench(daemon, *flags, usual, usual)[0]
            status, results = bench(daemon, *flags, usual, slower)
            caught += status
            rises.append(results[1]["cpu-time"]["percent"]["value"])
        print(f"{trials} trials with {' '.join(stopping)}, at a load of {os.getloadavg()[1]:.1f}; "
              f"the rise in CPU time was {statistics.median(rises):.1f}%")
    return all([rig.verdict(f"against itself, {alarms} failed", "at most 2%",
                            alarms <= 0.02 * trials),
                rig.verdict(f"with the rise, {caught} failed", "at least 95%",
                            caught >= 0.95 * trials)])


def main() -> None:
    trials = int(sys.argv[1]) if sys.argv[1:] else TRIALS
    with rig.daemon() as daemon:
        met = [beside_hyperfine(daemon), gate(daemon, trials, sys.argv[2:] or ["--time-limit", "5s"])]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

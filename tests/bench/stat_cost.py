# SPDX-License-Identifier: BSD-2-Clause
"""The time from starting `pmcctl stat -- true` to its exit, beside perf stat's.

Each tool counts its default events.  Back to back, they take turns at a burst
of runs, so that work which one leaves behind delays that same one.

A cold run follows a pause.  One second after the last event on any task is
closed, Linux takes perf's hooks out of the scheduler, and whoever next opens
such an event waits an RCU grace period for them to be put back.  Both tools pay
that, unless another program keeps an event open meanwhile; the last line
shows what it was, as the time of a bare perf_event_open(2).

It runs over an empty /var/run, so that pmcctl finds no daemon of the machine's.
"""

import ctypes
import os
import statistics
import struct
import sys
import time
from collections.abc import Callable

import rig

BURSTS = 15
BURST = 20
COLD_RUNS = 7
PAUSE_S = 1.3

SYS_PERF_EVENT_OPEN = 298
DUMMY_EVENT = struct.pack("IIQ48x", 1, 64, 9)  # type, size, config

Trial = Callable[[], None]


def command(*words: str) -> Trial:
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    environment = {"PATH": "/usr/bin:/bin:/usr/local/bin"}

    def run() -> None:
        pid = os.posix_spawnp(words[0], words, environment, file_actions=quiet)
        if os.waitpid(pid, 0)[1] != 0:
            sys.exit(f"{' '.join(words)} failed")

    return run


def open_event() -> None:
    os.close(ctypes.CDLL(None).syscall(SYS_PERF_EVENT_OPEN, DUMMY_EVENT, 0, -1, -1, 0))


def milliseconds(trial: Trial, pause_s: float) -> float:
    if pause_s > 0:
        time.sleep(pause_s)
    start = time.perf_counter()
    trial()
    return 1e3 * (time.perf_counter() - start)


def medians(trials: list[Trial], rounds: int, burst: int, pause_s: float = 0) -> list[float]:
    times: list[list[float]] = [[] for _ in trials]
    for _ in range(rounds):
        for trial, taken in zip(trials, times):
            taken += [milliseconds(trial, pause_s) for _ in range(burst)]
    return [statistics.median(taken) for taken in times]


def ratio(what: str, ours: float, perf: float) -> str:
    return f"{what}: {ours:.2f} ms, {ours / perf:.3f} of perf's"


def main() -> None:
    rig.need_root("to hide the machine's own daemon")
    if sys.argv[1:] != ["hidden"]:
        os.execvp("unshare", ["unshare", "-m", "sh", "-c",
                              'mount -n -t tmpfs none /var/run && exec "$@"', "sh",
                              sys.executable, __file__, "hidden"])
    with rig.daemon() as daemon:
        trials = [command("perf", "stat", "--", "true"),
                  command(rig.PMCCTL, "-s", str(daemon.socket), "stat", "--", "true"),
                  command(rig.PMCCTL, "stat", "--", "true")]
        perf, served, private, alone = medians([*trials, command("true")], BURSTS, BURST)
        print(f"back to back: perf stat takes {perf:.2f} ms, and true alone {alone:.2f}")
        met = [rig.verdict(ratio("daemon running", served, perf), "at most 0.35",
                           served <= 0.35 * perf),
               rig.verdict(ratio("private daemon", private, perf), "at most 0.6",
                           private <= 0.6 * perf)]
        perf, served, private, wait = medians([*trials, open_event], COLD_RUNS, 1, PAUSE_S)
    print(f"cold: perf stat takes {perf:.2f} ms")
    print(" ", ratio("daemon running", served, perf))
    print(" ", ratio("private daemon", private, perf))
    print(f"  the kernel's own wait, which is in all three: {wait:.2f} ms")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl stat against perf stat, in the guest: 12 events on 4 counters.

Both count the same phased work, and are scored against the model's true counts.
The guest's clock counts instructions, so the host's load does not matter.
"""

import statistics
import sys
from collections.abc import Callable

import cache
import inside
from guest import Guest, Options
from rig import verdict

RUNS = 10
SIGNALS = [
    "branches", "branch-misses", "conditionals", "calls", "returns", "loads", "stores",
    "l1d-misses", "l1i-misses", "dtlb-misses", "cache-references", "cache-misses",
]

Tool = Callable[[Guest, list[str], str], list[inside.Row]]


def perf_stat(guest: Guest, events: list[str], work: str) -> list[inside.Row]:
    return [{"value": value} for value in inside.perf_stat(guest, events, work)]


def score(guest: Guest, tool: Tool, runs: int) -> tuple[float, str]:
    """The mean error, and a line about it."""
    raw = inside.raw_events(guest)
    events = [f"{raw[signal]}:u" for signal in SIGNALS]
    errors, held = [], []
    for seed in range(1, runs + 1):
        before = inside.truth(guest)
        rows = tool(guest, events, f"work phases {seed}")
        after = inside.truth(guest)
        for row, signal in zip(rows, SIGNALS, strict=True):
            truth = after[signal] - before[signal]
            errors.append(abs(int(row["value"]) / truth - 1))
            if "low" in row:
                held.append(int(row["low"]) <= truth <= int(row["high"]))
    bounds = f"; the interval held the truth {sum(held)} times in {len(held)}"
    return statistics.mean(errors), f"{statistics.mean(errors):.1%}{bounds if held else ''}"


def compare(guest: Guest, watchdog: bool, runs: int) -> bool:
    """The module cannot have the PMU while the watchdog is on."""
    guest.sh(f"echo {int(watchdog)} >/proc/sys/kernel/nmi_watchdog")
    print(f"{len(SIGNALS)} events on 4 counters in the guest, the NMI watchdog "
          f"{'on' if watchdog else 'off'}; mean error over {runs} runs:")
    peer, line = score(guest, perf_stat, runs)
    print(f"  perf stat: {line}", flush=True)
    met = True
    for backend in ["perf"] if watchdog else ["kmod", "perf"]:
        inside.start_daemon(guest, f"backend={backend}")
        error, line = score(guest, inside.stat, runs)
        met &= verdict(f"pmcctl stat, {backend}: {line}; {error / peer:.2f} of perf's error",
                       "at most 0.4", error <= 0.4 * peer)
        inside.stop_daemon(guest)
    return met


def main() -> None:
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else RUNS
    try:
        with Guest(Options(model="skx,counters=4", icount=True)) as guest:
            guest.sh("insmod /pmcd.ko")
            sys.exit(not all([compare(guest, watchdog, runs) for watchdog in (False, True)]))
    except cache.Unavailable as reason:
        print(f"skipped: {reason}")


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl explain against perf stat, in the guest, on both sources and without root.

usage: explain_guest.py FOLDER [RUNS [MODEL ...]]

The guest's cycles are the sum of four signals, whose blend changes with each phase of the
work.  Each signal is made to raise the events of one kind of planted phase.  perf counts the
same events, and the vendor's formulas turn its counts, and the true ones, into shares.
"""

import json
import random
import sys
from collections import defaultdict
from pathlib import Path

import cache
import inside
from explain_accuracy import (CHIPS, Score, add_run, bounded, general_events, report,
                              vendor_files)
from guest import Guest, Options
from planted import STALLS, Mix, kind_of_phase
from vendor_tree import FIXED, Counts, Tree

SOURCES = ("kmod", "perf")
SIGNALS = ("instructions", "backend-stalls", "frontend-stalls", "recovery-cycles")
FOLDERS = {"skx": "SKX", "spr": "SPR", "zen4": "amdzen4"}
GUEST_SLOTS = 4  # in a cycle, on its fixed counter
LAPS = 5  # of "work phases", which make two seconds on the guest's clock

Rates = dict[str, Counts]  # for each signal, the events in a million of it


def rates_of(tree: Tree, selects: list[int], cause: str, rng: random.Random) -> Rates:
    decoy = rng.choice([stall for stall in STALLS if stall != cause])
    scale = GUEST_SLOTS / tree.width if tree.select("TOPDOWN.SLOTS") is not None else 1
    rates: Rates = {}
    for signal, leader in zip(SIGNALS, (cause, cause, decoy, "light")):
        named = tree.rates(kind_of_phase(rng, leader, rng.uniform(0.4, 0.8)), tree.width)
        known = {tree.select(name): rate for name, rate in named.items()}
        rates[signal] = {select: round(1e6 * scale * known.get(select, rng.uniform(0.0002, 0.002)))
                         for select in selects}
    return rates


def true_counts(rates: Rates, signals: dict[str, int]) -> Counts:
    counts: Counts = defaultdict(float, {select: signals[name] for select, name in FIXED.items()})
    for signal, events in rates.items():
        for select, rate in events.items():
            counts[select] += rate * signals[signal] / 1e6
    return counts


def signals_of(guest: Guest, work: str) -> dict[str, int]:
    before = inside.truth(guest)
    guest.sh(work)
    return {signal: count - before[signal] for signal, count in inside.truth(guest).items()}


def perfs_shares(guest: Guest, tree: Tree, selects: list[int], work: str, truth: Counts) -> Mix:
    """The fixed counters' events are taken from the truth, which flatters perf."""
    counts = inside.perf_stat(guest, [f"r{select:x}:u" for select in selects], work)
    return bounded(tree.shares(truth | dict(zip(selects, counts, strict=True))))


def serve(guest: Guest, source: str) -> None:
    inside.start_daemon(guest, f"backend={source}", "event-dir=/vendor")


def measure(guest: Guest, tree: Tree, planted: dict[str, str], runs: int) -> dict[str, Score]:
    scores = {source: Score() for source in SOURCES}
    serve(guest, "kmod")
    selects = list(general_events(inside.ask(guest, "plan -M TopdownL3")))
    inside.stop_daemon(guest)
    for seed in range(runs):
        rng = random.Random(seed)
        work = "work " + " ".join(f"phases {seed * LAPS + lap}" for lap in range(LAPS))
        signals = signals_of(guest, work)
        while True:
            cause = rng.choice(list(planted))
            rates = rates_of(tree, selects, cause, rng)
            truth = bounded(tree.shares(true_counts(rates, signals)))
            if tree.path(truth)[-1:] == [planted[cause]]:
                break
        guest.sh("\n".join(f"pmu raise {select} {signal} {rate}" for signal in rates
                           for select, rate in rates[signal].items()))
        perfs = perfs_shares(guest, tree, selects, work, true_counts(rates, signals))
        for source, score in scores.items():
            serve(guest, source)
            found = json.loads(guest.sh(f"su user -c 'pmcctl explain --json {work}'"))
            inside.stop_daemon(guest)
            add_run(score, found, planted[cause], truth, perfs)
    return scores


def files_of(tree: Tree, model: str) -> dict[str, Path]:
    paths = [tree.folder / "mapfile.csv", *(tree.folder / FOLDERS[model]).rglob("*.json")]
    return {f"/vendor/{path.relative_to(tree.folder)}": path for path in paths}


def main() -> int:
    data = vendor_files()
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 10
    met = True
    for model in sys.argv[3:] or CHIPS:
        load, planted = CHIPS[model]
        tree = load(data)
        try:
            with Guest(Options(model, "6.12", icount=True, files=files_of(tree, model))) as guest:
                guest.sh("echo 0 >/proc/sys/kernel/nmi_watchdog; insmod /pmcd.ko")
                scores = measure(guest, tree, planted, runs)
        except cache.Unavailable as reason:
            print(f"skipped: {reason}")
            return 0
        for source, score in scores.items():
            print(f"{model}, {source}:", flush=True)
            met &= report(score, "perf")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

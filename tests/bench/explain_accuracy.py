# SPDX-License-Identifier: BSD-2-Clause
"""How often pmcctl explain names a planted bottleneck, and how near its shares are.

usage: explain_accuracy.py FOLDER [RUNS [MODEL ...]]

The folder has Intel's perfmon and Linux's pmu-events.  Each run is two seconds of a
seeded workload in the simulator.  The baseline is the same events, rotated as Linux does.
"""

import json
import os
import random
import socket
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import vendor_tree
from planted import CYCLES_PER_US, Mix, Phase, workload
from rig import PMCCTL, call, daemon, dial, need_root, verdict
from vendor_tree import FIXED, Counts, Tree

RUN_US = 2_000_000
TICK_US = 4_000  # Linux's, at HZ=250
EVENT_BITS = 0xf_ffa4_ffff
ROUNDING = 0.001  # of a share, in percent

# Where each planted cause should lead.
INTEL = {"icache": "tma_icache_misses", "itlb": "tma_itlb_misses", "resteer": "tma_branch_resteers",
         "decode": "tma_mite", "mispredict": "tma_branch_mispredicts", "clear": "tma_machine_clears",
         "l1": "tma_l1_bound", "l2": "tma_l2_bound", "l3": "tma_l3_bound", "dram": "tma_dram_bound",
         "store": "tma_store_bound", "divider": "tma_divider", "ports": "tma_ports_utilization",
         "microcode": "tma_microcode_sequencer"}
ZEN = {"icache": "fetch-latency", "decode": "fetch-bandwidth", "mispredict": "branch-mispredicts",
       "clear": "machine-clears", "dram": "memory-bound", "ports": "core-bound",
       "microcode": "heavy-operations"}
CHIPS: dict[str, tuple[Callable[[Path], Tree], dict[str, str]]] = {
    "skx": (lambda data: vendor_tree.intel(data, "SKX", 4), INTEL),
    "spr": (lambda data: vendor_tree.intel(data, "SPR", 6), INTEL | {"dram": "tma_l3_miss_bound"}),
    "zen4": (vendor_tree.zen4, ZEN),
}

Timeline = list[tuple[int, Counts]]  # microseconds, and the events in each of them
Events = dict[int, frozenset[str]]  # the general counters that each select may use


@dataclass
class Score:
    runs: int = 0
    named: int = 0
    confident: int = 0
    confidently_wrong: int = 0
    intervals: int = 0
    held: int = 0
    path_nodes: int = 0
    path_held: int = 0
    error: float = 0  # summed over the marked paths, in points
    linux_error: float = 0


def timeline_of(tree: Tree, events: Events, phases: list[Phase], rng: random.Random) -> Timeline:
    """An event that the workload says nothing of is rare, and changes with each phase."""
    selects = {name: tree.select(name) for name in tree.rates(phases[0].mix, tree.width)}
    timeline = []
    for phase in phases:
        rates = {select: rng.uniform(0.0002, 0.002) for select in events}
        rates |= {select: rate for name, rate in tree.rates(phase.mix, tree.width).items()
                  if (select := selects[name]) is not None}
        timeline.append((phase.us, {
            select: round(rate * CYCLES_PER_US) if select in FIXED
            else round(rate * 1e6) * CYCLES_PER_US / 1e6 for select, rate in rates.items()}))
    return timeline


def totals(timeline: Timeline) -> Counts:
    return {select: sum(us * rates[select] for us, rates in timeline) for select in timeline[0][1]}


def fits(wanted: list[frozenset[str]], taken: frozenset[str] = frozenset()) -> bool:
    """Gives the choosiest events their counters first, as Linux does."""
    for allowed in sorted(wanted, key=len):
        if not allowed - taken:
            return False
        taken |= {min(allowed - taken)}
    return True


def rotate_as_linux(events: Events, timeline: Timeline) -> Counts:
    """Each tick takes events from the head until one does not fit, and moves on by one.

    The fixed counters' events are exact, which flatters Linux.
    """
    order = list(events)
    turns = []
    for head in range(len(order)):
        queue = order[head:] + order[:head]
        turns.append(next((queue[:n] for n in range(len(queue))
                           if not fits([events[e] for e in queue[:n + 1]])), queue))
    seen: Counts = defaultdict(float)
    running: Counts = defaultdict(float)
    now = 0
    for us, rates in timeline:
        end = now + us
        while now < end:
            span = min(end, (now // TICK_US + 1) * TICK_US) - now
            for select in turns[now // TICK_US % len(turns)]:
                seen[select] += span * rates[select]
                running[select] += span
            now += span
    return totals(timeline) | {select: seen[select] * now / running[select] for select in order}


def play(control: Path, timeline: Timeline) -> None:
    """Sends each phase's commands together, since a round trip for each would be slow."""
    with socket.socket(socket.AF_UNIX) as sock:
        sock.connect(str(control))
        with sock.makefile("rw") as stream:
            for us, rates in timeline:
                lines = [f"rate 0 user {FIXED[select]} {rate}" if select in FIXED else
                         f"raise {select} cycles {round(rate * 1e6 / CYCLES_PER_US)}"
                         for select, rate in rates.items()]
                lines += [f"rate 0 user cycles {CYCLES_PER_US}", f"advance {us * 1000}"]
                print("\n".join(lines), file=stream, flush=True)
                for line in lines:
                    if "error" in json.loads(stream.readline()):
                        sys.exit(f"the simulator refused: {line}")


def explain(folder: Path, timeline: Timeline) -> Any:
    """The command says when it is being measured, and then waits to be told to end."""
    command = [PMCCTL, "explain", "-s", f"{folder}/socket", "--json", "-o", "-", "-C", "0",
               "sh", "-c", "echo; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        assert process.stdout is not None
        process.stdout.readline()
        play(folder / "control", timeline)
        return json.loads(process.communicate("\n")[0])


def bounded(shares: Mix) -> Mix:
    return {name: min(max(share, 0), 100) for name, share in shares.items()}


def add_run(score: Score, found: Any, planted: str, truth: Mix, linux: Mix) -> None:
    right, confident = found["bottleneck"] == planted, found["doubt"] is None
    score.runs += 1
    score.named += right
    score.confident += confident and right
    score.confidently_wrong += confident and not right
    nodes = {node["name"]: node for node in found["nodes"]}
    for name, share in truth.items():
        node = nodes[name]
        held = node["share"] is not None and node["low"] - ROUNDING <= share <= node["high"] + ROUNDING
        score.intervals += 1
        score.held += held
        if node["on_path"]:
            score.path_nodes += 1
            score.path_held += held
            score.error += abs(node["share"] - share)
            score.linux_error += abs(linux[name] - share)


def general_events(plan: Any) -> Events:
    return {int(row["select"], 16) & EVENT_BITS: frozenset(row["allowed"]) for row in plan["events"]
            if not any(counter.startswith("F") for counter in row["allowed"])}


def measure(data: Path, model: str, seeds: range) -> Score:
    load, planted = CHIPS[model]
    tree, score = load(data), Score()
    os.environ["PMCD_SIM_REPEATABLE"] = "1"
    with daemon(f"event-dir={tree.folder}", model=model, cpus="0") as sim, dial(sim.socket) as client:
        events = general_events(call(client, "events.plan", metrics=["TopdownL3"]))
        for seed in seeds:
            rng = random.Random(f"{model} {seed}")
            cause = list(planted)[seed % len(planted)]
            # By chance the decoy can outweigh the cause, and then nothing was planted.
            while True:
                timeline = timeline_of(tree, events, workload(rng, cause, RUN_US), rng)
                truth = bounded(tree.shares(totals(timeline)))
                if tree.path(truth)[-1:] == [planted[cause]]:
                    break
            linux = bounded(tree.shares(rotate_as_linux(events, timeline)))
            add_run(score, explain(sim.folder, timeline), planted[cause], truth, linux)
    return score


def report(s: Score, peer: str = "Linux") -> bool:
    return all([
        verdict(f"named in {s.named} of {s.runs} runs, {s.confident} with no doubt",
                "at least 95%", s.named >= 0.95 * s.runs),
        verdict(f"confidently wrong in {s.confidently_wrong}",
                "at most 2%", s.confidently_wrong <= 0.02 * s.runs),
        verdict(f"intervals hold {s.held / s.intervals:.1%} of the time, "
                f"{s.path_held / s.path_nodes:.1%} on the path", "at least 93%",
                min(s.held / s.intervals, s.path_held / s.path_nodes) >= 0.93),
        verdict(f"mean error on the path {s.error / s.path_nodes:.2f} points, {peer}'s "
                f"{s.linux_error / s.path_nodes:.2f}: {s.error / s.linux_error:.2f} of it",
                "at most 0.4", s.error <= 0.4 * s.linux_error),
    ])


def vendor_files() -> Path:
    data = Path(sys.argv[1]).resolve()
    if not (data / "perfmon").is_dir() or not (data / "pmu-events").is_dir():
        print(f"skipped: {data} lacks perfmon or pmu-events; set VENDOR_FILES")
        sys.exit(0)
    return data


def main() -> int:
    data = vendor_files()
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 280
    need_root("as a daemon that uses the module does")
    met = True
    for model in sys.argv[3:] or CHIPS:
        print(f"{model}:", flush=True)
        met &= report(measure(data, model, range(runs)))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

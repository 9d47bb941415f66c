# SPDX-License-Identifier: BSD-2-Clause
"""The vendors' top-down trees, read from their files and evaluated by Python.

Nothing here comes from pmcd, so it is the truth against which explain is scored.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planted import Mix, intel_rates, zen_rates

Counts = dict[int, float]  # by the bits of the event's select

# The selects that stand for Intel's fixed counters, and the model's signals for them.
CYCLES, INSTRUCTIONS, SLOTS = 0x200, 0x100, 0x400
FIXED = {CYCLES: "cycles", INSTRUCTIONS: "instructions", SLOTS: "slots"}

# What general counters give for each part of Intel's PERF_METRICS register.
SLOT_EVENTS = {
    "RETIRING": "UOPS_RETIRED.SLOTS", "HEAVY_OPERATIONS": "UOPS_RETIRED.HEAVY",
    "FRONTEND_BOUND": "IDQ_UOPS_NOT_DELIVERED.CORE",
    "FETCH_LATENCY": "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE",
    "BACKEND_BOUND": "TOPDOWN.BACKEND_BOUND_SLOTS", "MEMORY_BOUND": "TOPDOWN.MEMORY_BOUND_SLOTS",
    "BRANCH_MISPREDICTS": "TOPDOWN.BR_MISPREDICT_SLOTS",
}

# pmcd's names for AMD's nodes, and thresholds like Intel's, since AMD gives none.
ZEN_NODES = {
    "frontend_bound": ("frontend-bound", "", 15),
    "frontend_bound_latency": ("fetch-latency", "frontend-bound", 10),
    "frontend_bound_bandwidth": ("fetch-bandwidth", "frontend-bound", 20),
    "bad_speculation": ("bad-speculation", "", 15),
    "bad_speculation_mispredicts": ("branch-mispredicts", "bad-speculation", 10),
    "bad_speculation_pipeline_restarts": ("machine-clears", "bad-speculation", 10),
    "backend_bound": ("backend-bound", "", 20),
    "backend_bound_memory": ("memory-bound", "backend-bound", 20),
    "backend_bound_cpu": ("core-bound", "backend-bound", 10),
    "smt_contention": ("smt-contention", "", 20),
    "retiring": ("retiring", "", 70),
    "retiring_fastpath": ("light-operations", "retiring", 60),
    "retiring_microcode": ("heavy-operations", "retiring", 10),
}


@dataclass
class Tree:
    width: int
    folder: Path  # for event-dir
    parents: dict[str, str]  # "" at level 1
    select: Callable[[str], int | None]  # None if the CPU has no such event
    rates: Callable[[Mix, int], Mix]
    shares: Callable[[Counts], Mix]
    is_over: Callable[[str, Mix], bool]

    def path(self, shares: Mix) -> list[str]:
        """Follows the largest child that is over its threshold."""
        path = [""]
        while over := [name for name, parent in self.parents.items()
                       if parent == path[-1] and self.is_over(name, shares)]:
            path.append(max(over, key=shares.__getitem__))
        return path[1:]


def calculate(formula: str, names: dict[str, Any]) -> float:
    return float(eval(formula, {"__builtins__": {}, "min": min, "max": max}, names))


def selector(events: dict[str, Any]) -> Callable[[str], int | None]:
    def select(text: str) -> int | None:
        name, *suffixes = text.split(":")
        if name not in events:
            return None
        fields = {key: int(events[name].get(key, "0").split(",")[0], 0)
                  for key in ("EventCode", "UMask", "EdgeDetect", "AnyThread", "Invert",
                              "CounterMask")}
        for suffix in suffixes:
            if suffix != "perf_metrics":
                key = {"c": "CounterMask", "e": "EdgeDetect", "u": "UMask"}[suffix[0]]
                fields[key] = int(suffix[1:], 0)
        code, umask, edge, any_thread, invert, threshold = fields.values()
        return (code & 0xff | code >> 8 << 32 | umask << 8 | edge << 18 | any_thread << 21
                | invert << 23 | threshold << 24)
    return select


def perfs_name(name: str) -> str:
    return name and f"tma_{name.lower()}"


def intel(data: Path, chip: str, width: int) -> Tree:
    folder = data / "perfmon"
    events = json.loads(next((folder / chip).glob("events/*_core.json")).read_text())["Events"]
    metrics = json.loads(next((folder / chip).glob("metrics/*_metrics.json")).read_text())["Metrics"]
    select = selector({event["EventName"]: event for event in events})
    roots = ("Frontend_Bound", "Bad_Speculation", "Backend_Bound", "Retiring")
    nodes = {perfs_name(m["MetricName"]): m for m in metrics
             if m["MetricName"] in roots or m.get("ParentCategory") and m["Level"] <= 3}
    by_legacy_name = {m["LegacyName"]: name for name, m in nodes.items()}

    def count(name: str, counts: Counts) -> float:
        if name == "PERF_METRICS.BAD_SPECULATION":
            return counts[SLOTS] - sum(count(f"PERF_METRICS.{part}", counts) for part in
                                       ("RETIRING", "FRONTEND_BOUND", "BACKEND_BOUND"))
        if name.startswith("PERF_METRICS."):
            part = name.partition(".")[2]
            return count(SLOT_EVENTS[part], counts) * (width if part == "FETCH_LATENCY" else 1)
        return counts.get(select(name) or 0, 0)

    def shares(counts: Counts) -> Mix:
        return {name: calculate(m["Formula"], {"smt_on": False, "threads": 1} | {
            event["Alias"]: count(event["Name"], counts) for event in m["Events"]})
            for name, m in nodes.items()}

    def is_over(name: str, values: Mix) -> bool:
        threshold = nodes[name]["Threshold"]
        return bool(calculate(threshold["Formula"].replace("&", "and").replace("|", "or"), {
            m["Alias"]: values[by_legacy_name[m["Value"]]] for m in threshold["ThresholdMetrics"]}))

    parents = {name: perfs_name(m.get("ParentCategory", "")) for name, m in nodes.items()}
    return Tree(width, folder, parents, select, intel_rates, shares, is_over)


def zen4(data: Path) -> Tree:
    folder = data / "pmu-events/x86"
    entries = [entry for file in sorted((folder / "amdzen4").glob("*.json"))
               for entry in json.loads(file.read_text())]
    select = selector({e["EventName"]: e for e in entries if "EventName" in e and "Unit" not in e})
    formulas = {e["MetricName"]: re.sub(r"cpu@([\w.]+)\\,cmask\\=0x(\w+)@", r"\1:c\2", e["MetricExpr"])
                for e in entries if "MetricName" in e}
    limits = {name: limit for name, _, limit in ZEN_NODES.values()}

    def value(name: str, counts: Counts) -> float:
        if name not in formulas:
            return counts[select(name) or 0]
        text = re.sub(r"\b(?!d_ratio)[a-z][\w.:]*", lambda word: repr(value(word[0], counts)),
                      formulas[name])
        return calculate(text, {"d_ratio": lambda a, b: a / b if b else 0})

    def shares(counts: Counts) -> Mix:
        return {ours: 100 * value(name, counts) for name, (ours, _, _) in ZEN_NODES.items()}

    def is_over(name: str, values: Mix) -> bool:
        return values[name] > limits[name] or name == "retiring" and values["heavy-operations"] > 10

    parents = {name: parent for name, parent, _ in ZEN_NODES.values()}
    return Tree(6, folder, parents, select, zen_rates, shares, is_over)

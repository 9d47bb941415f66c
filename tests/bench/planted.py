# SPDX-License-Identifier: BSD-2-Clause
"""Phased workloads with a planted bottleneck, and the events that they raise.

A phase is a division of the pipeline's slots between causes.  The rates of the
events follow from it, in events for each cycle, under their vendors' names.
"""

import math
import random
from collections import defaultdict
from dataclasses import dataclass

Mix = dict[str, float]

CYCLES_PER_US = 3000
STALLS = ("icache", "itlb", "resteer", "decode", "mispredict", "clear", "l1", "l2", "l3", "dram",
          "store", "divider", "ports", "microcode")
PHASE_US = (2_000, 120_000)  # lengths are even on a logarithmic scale
JITTER = 0.25  # between phases of one kind


@dataclass(frozen=True)
class Phase:
    us: int
    mix: Mix  # the stalls and "light", which add up to 1


def normalised(mix: Mix) -> Mix:
    return {cause: weight / sum(mix.values()) for cause, weight in mix.items()}


def kind_of_phase(rng: random.Random, cause: str, weight: float) -> Mix:
    rest = normalised({stall: rng.expovariate(1) for stall in STALLS})
    mix = {stall: 0.4 * (1 - weight) * part for stall, part in rest.items()}
    mix["light"] = 0.6 * (1 - weight)
    mix[cause] += weight
    return mix


def workload(rng: random.Random, cause: str, us: int) -> list[Phase]:
    """The cause leads three kinds of phase, a decoy a fourth, and useful work a fifth."""
    decoy = rng.choice([stall for stall in STALLS if stall != cause])
    kinds = [kind_of_phase(rng, leader, rng.uniform(0.4, 0.8))
             for leader in (cause, cause, cause, decoy, "light")]
    phases = []
    while us > 0:
        length = min(us, round(math.exp(rng.uniform(*map(math.log, PHASE_US)))))
        mix = {c: w * rng.lognormvariate(0, JITTER) for c, w in rng.choice(kinds).items()}
        phases.append(Phase(length, normalised(mix)))
        us -= length
    return phases


def level_2(m: Mix) -> Mix:
    """The shares of levels 1 and 2, under pmcd's names."""
    parts = {
        "frontend-bound": {"fetch-latency": m["icache"] + m["itlb"] + m["resteer"],
                           "fetch-bandwidth": m["decode"]},
        "bad-speculation": {"branch-mispredicts": m["mispredict"], "machine-clears": m["clear"]},
        "backend-bound": {"memory-bound": m["l1"] + m["l2"] + m["l3"] + m["dram"] + m["store"],
                          "core-bound": m["divider"] + m["ports"]},
        "retiring": {"light-operations": m["light"], "heavy-operations": m["microcode"]},
    }
    return ({parent: sum(children.values()) for parent, children in parts.items()}
            | {name: share for children in parts.values() for name, share in children.items()})


def mean_level_2(phases: list[Phase]) -> Mix:
    """The same in percent, over a whole run."""
    sums: Mix = defaultdict(float)
    for phase in phases:
        for name, share in level_2(phase.mix).items():
            sums[name] += 100 * share * phase.us / sum(p.us for p in phases)
    return sums


def intel_rates(m: Mix, width: int) -> Mix:
    s = level_2(m)
    retired, fused = width * s["retiring"], 0.1 * width * m["light"]
    issued = retired + 0.7 * width * s["bad-speculation"]
    instructions = width * m["light"] + fused
    beyond = {"L3": m["dram"], "L2": m["dram"] + m["l3"], "L1D": m["dram"] + m["l3"] + m["l2"]}
    loads = beyond["L1D"] + m["l1"]
    misses = m["l2"] / 10 + m["l3"] / 40 + m["dram"] / 200
    rates = {
        "CPU_CLK_UNHALTED.THREAD": 1, "TOPDOWN.SLOTS": width, "INST_RETIRED.ANY": instructions,
        "UOPS_RETIRED.RETIRE_SLOTS UOPS_RETIRED.SLOTS UOPS_EXECUTED.THREAD": retired,
        "UOPS_ISSUED.ANY": issued, "UOPS_RETIRED.MACRO_FUSED INST_RETIRED.MACRO_FUSED": fused,
        "UOPS_RETIRED.HEAVY": width * m["microcode"],
        "UOPS_RETIRED.MS": 0.9 * width * m["microcode"],
        "IDQ.MS_UOPS": 0.9 * width * m["microcode"] * issued / retired,
        "MEM_INST_RETIRED.ANY MEM_UOP_RETIRED.ANY": 0.3 * instructions,
        "BR_INST_RETIRED.ALL_BRANCHES": 0.15 * instructions,
        "IDQ_UOPS_NOT_DELIVERED.CORE": width * s["frontend-bound"],
        "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE": s["fetch-latency"],
        "ICACHE_16B.IFDATA_STALL": 0.9 * m["icache"],
        "ICACHE_16B.IFDATA_STALL:c1:e1": 0.05 * m["icache"],
        "ICACHE_DATA.STALLS": m["icache"], "ICACHE_TAG.STALLS": m["itlb"],
        "INT_MISC.CLEAR_RESTEER_CYCLES": m["resteer"],
        "IDQ.ALL_MITE_CYCLES_ANY_UOPS IDQ.MITE_CYCLES_ANY": 1.1 * m["decode"] + 0.1 * m["light"],
        "IDQ.ALL_MITE_CYCLES_4_UOPS IDQ.MITE_CYCLES_OK": 0.1 * m["light"],
        "IDQ.DSB_CYCLES_ANY": 0.9 * m["light"], "IDQ.DSB_CYCLES_OK": 0.8 * m["light"],
        "INT_MISC.RECOVERY_CYCLES": 0.3 * s["bad-speculation"],
        "TOPDOWN.BR_MISPREDICT_SLOTS": width * m["mispredict"],
        "BR_MISP_RETIRED.ALL_BRANCHES": m["mispredict"] / 20,
        "MACHINE_CLEARS.COUNT": m["clear"] / 20, "MACHINE_CLEARS.MEMORY_ORDERING": m["clear"] / 21,
        "INT_MISC.CLEARS_COUNT": m["mispredict"] / 19 + m["clear"] / 20,
        "TOPDOWN.BACKEND_BOUND_SLOTS": width * s["backend-bound"],
        "TOPDOWN.MEMORY_BOUND_SLOTS": width * s["memory-bound"],
        "CYCLE_ACTIVITY.STALLS_MEM_ANY EXE_ACTIVITY.BOUND_ON_LOADS": loads,
        "CYCLE_ACTIVITY.STALLS_TOTAL": loads + 0.8 * m["divider"] + 0.1 * m["ports"],
        "EXE_ACTIVITY.BOUND_ON_STORES": m["store"],
        "MEM_LOAD_RETIRED.L1_MISS": misses, "MEM_LOAD_RETIRED.FB_HIT": misses / 5,
        "MEM_LOAD_RETIRED.L2_HIT": m["l2"] / 10,
        "L1D_PEND_MISS.FB_FULL:c1": m["dram"] / 2000 + m["l2"] / 200,
        "ARITH.DIVIDER_ACTIVE ARITH.DIV_ACTIVE": m["divider"],
        "EXE_ACTIVITY.EXE_BOUND_0_PORTS": 0.1 * m["ports"],
        "EXE_ACTIVITY.1_PORTS_UTIL": 0.8 * m["ports"],
        "EXE_ACTIVITY.2_PORTS_UTIL EXE_ACTIVITY.2_3_PORTS_UTIL": 0.2 * m["ports"],
    }
    for cache, stalls in beyond.items():
        rates[f"CYCLE_ACTIVITY.STALLS_{cache}_MISS MEMORY_ACTIVITY.STALLS_{cache}_MISS"] = stalls
    return {name: rate for names, rate in rates.items() for name in names.split()}


def zen_rates(m: Mix, width: int) -> Mix:
    s = level_2(m)
    return {
        "ls_not_halted_cyc": 1,
        "de_no_dispatch_per_slot.no_ops_from_frontend": width * s["frontend-bound"],
        "de_no_dispatch_per_slot.no_ops_from_frontend:c6": s["fetch-latency"],
        "de_no_dispatch_per_slot.backend_stalls": width * s["backend-bound"],
        "de_no_dispatch_per_slot.smt_contention": 0,
        "de_src_op_disp.all": width * (s["retiring"] + s["bad-speculation"]),
        "ex_ret_ops": width * s["retiring"], "ex_ret_ucode_ops": width * m["microcode"],
        "ex_ret_brn_misp": m["mispredict"] / 20, "resyncs_or_nc_redirects": m["clear"] / 20,
        "ex_no_retire.not_complete": s["backend-bound"],
        "ex_no_retire.load_not_complete": s["memory-bound"],
    }

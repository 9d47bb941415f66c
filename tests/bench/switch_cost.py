# SPDX-License-Identifier: BSD-2-Clause
"""What counting adds to a context switch, in the guest: pmcd's module against perf.

Two processes hand one CPU back and forth (tests/guest/programs/rally.c).  The emulator
counts every instruction that the kernel runs meanwhile, and every rdmsr, wrmsr and rdpmc
of the PMU.  A figure is what a switch takes beyond the same rally before any tool has run,
as the mean of both directions.  The guest's clock counts instructions, so the host's load
does not matter.

One process is watched and the other is not, with switches back to back or far apart: the
module checks its registers at a switch if it has not for a millisecond.  Then both are
watched together, which perf knows as a special case.  Last, each is watched by a session
of its own for other events, so that every switch must reprogram the counters.

The emulator counts each turn of a `rep` as an instruction, which adds about 100 to perf's.
That is in pmcd's favour, by up to 0.04 in the ratios for one event.
Arguments name the PMU models to use.
"""

import re
import sys
from dataclasses import dataclass

import cache
import inside
from guest import Guest, Options

MODELS = ["skx", "zen2", "zen4"]
EVENTS = ["cycles", "instructions", "branches", "branch-misses"]
TARGET = 0.5


@dataclass(frozen=True)
class Case:
    name: str
    rounds: int
    pause: int = 0
    partner: bool = False  # is the tool's too
    rival: bool = False  # but for other events

    def play(self, guest: Guest, tool: str = "") -> tuple[float, float]:
        other = re.sub(r"(,|$)", r":u\1", tool) if tool and self.rival else ""
        rally = inside.rally(guest, self.rounds, self.pause, self.partner, tool, other)
        # Both tools leave their hooks in the scheduler for a second after their last use.
        guest.sh("sleep 2")
        # Timer interrupts would blur the mean of a few slow rounds.
        return rally.cheapest if self.pause else rally.instructions, rally.accesses


FAST = Case("back to back", 1000)
CASES = [FAST, Case("1.2 ms apart", 40, pause=6), Case("both watched", 1000, partner=True),
         Case("other events", 1000, partner=True, rival=True)]


def verdict(met: bool) -> str:
    return "" if met else "  MISSED"


def watched(guest: Guest, case: Case, count: int, bare: float) -> bool:
    arguments = f"stat -e {','.join(EVENTS[:count])}"
    ours, our_accesses = case.play(guest, f"pmcctl {arguments}")
    perfs, perfs_accesses = case.play(guest, f"perf {arguments}")
    ratio = (ours - bare) / (perfs - bare)
    met = ratio <= TARGET and our_accesses <= perfs_accesses
    print(f"  {case.name:16}{count:6}  {ours - bare:5.0f} {perfs - bare:5.0f} {ratio:5.2f}"
          f"     {our_accesses:5.2f} {perfs_accesses:5.2f}{verdict(met)}", flush=True)
    return met


def unwatched(guest: Guest, name: str, tool: str, bare: float) -> bool:
    rally = inside.rally(guest, FAST.rounds, tool=tool)
    met = rally.cheapest <= bare and rally.accesses == 0
    print(f"  {name:22}  {rally.cheapest - bare:5.0f} {'':15} {rally.accesses:5.2f}{verdict(met)}")
    return met


def compare(guest: Guest) -> bool:
    inside.start_rally(guest)
    bare = {case: case.play(guest)[0] for case in CASES}
    cheapest = inside.rally(guest, FAST.rounds).cheapest
    guest.sh("insmod /pmcd.ko")
    inside.start_daemon(guest, "backend=kmod")
    print(f"{guest.options.model:27}instructions         MSR accesses\n"
          f"{'events':>24}   pmcd  perf ratio      pmcd  perf")
    met = [watched(guest, case, count, bare[case]) for case in CASES for count in (1, 2, 4)]
    return all([*met, unwatched(guest, "no session", "", cheapest),
                unwatched(guest, "a whole-CPU session", "pmcctl stat -a -e cycles", cheapest)])


def main() -> int:
    met = True
    print(f"Added to a switch.  Target: at most {TARGET} of perf's instructions and no more"
          " accesses;\nnothing when no process is watched.")
    try:
        for model in sys.argv[1:] or MODELS:
            with Guest(Options(model=model, icount=True)) as guest:
                met &= compare(guest)
    except cache.Unavailable as reason:
        print(f"skipped: {reason}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

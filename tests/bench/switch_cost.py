# SPDX-License-Identifier: BSD-2-Clause
"""What counting adds to a context switch, in the guest: pmcd's module against perf.

Two processes hand one CPU back and forth (tests/guest/programs/rally.c), and only one
is watched.  The emulator counts every instruction that the kernel runs meanwhile, and
every rdmsr, wrmsr and rdpmc of the PMU.  A figure is what a switch takes beyond the same
rally before any tool has run, as the mean of switching in and switching out.  The guest's
clock counts instructions, so the host's load does not matter.

The module checks its registers at a switch if it has not for a millisecond.  So each
case runs twice: with switches back to back, and 2 ms apart, when every one is checked.

Arguments name the PMU models to use.
"""

import sys

import cache
import inside
from guest import Guest, Options

MODELS = ["skx", "zen2", "zen4"]
EVENTS = ["cycles", "instructions", "branches", "branch-misses"]
PACES = {"back to back": (1000, 0), "2 ms apart": (25, 1)}
TARGET = 0.5

# Both tools leave their hooks in the scheduler for a second after their last use.
SETTLE = "sleep 2"


def verdict(met: bool) -> str:
    return "" if met else "  MISSED"


def watched(guest: Guest, count: int, pace: str, bare: inside.Rally) -> bool:
    added = []
    for tool in "pmcctl", "perf":
        command = f"{tool} stat -e {','.join(EVENTS[:count])}"
        rally = inside.rally(guest, *PACES[pace], command)
        added.append((rally.instructions - bare.instructions, rally.accesses - bare.accesses))
        guest.sh(SETTLE)
    (ours, our_accesses), (perfs, perfs_accesses) = added
    met = ours <= TARGET * perfs and our_accesses <= perfs_accesses
    print(f"  {count} events, {pace:12}  {ours:5.0f} {perfs:5.0f} {ours / perfs:5.2f}"
          f"     {our_accesses:5.2f} {perfs_accesses:5.2f}{verdict(met)}", flush=True)
    return met


def unwatched(guest: Guest, title: str, command: str, bare: inside.Rally) -> bool:
    """Compares the cheapest rounds, which no timer's interrupt has blurred."""
    rally = inside.rally(guest, *PACES["back to back"], command)
    instructions = rally.cheapest - bare.cheapest
    met = instructions <= 0 and rally.accesses == 0
    print(f"  {title:22}  {instructions:5.0f} {'':15} {rally.accesses:5.2f}{verdict(met)}")
    return met


def compare(guest: Guest) -> bool:
    inside.start_rally(guest)
    bare = {pace: inside.rally(guest, *PACES[pace]) for pace in PACES}
    guest.sh("insmod /pmcd.ko")
    inside.start_daemon(guest, "backend=kmod")
    print(f"{guest.options.model:26}instructions          MSR accesses\n"
          f"{'':26} pmcd  perf ratio      pmcd  perf")
    met = [watched(guest, count, pace, bare[pace]) for count in (2, 4) for pace in PACES]
    for title, command in (("no session", ""),
                           ("a whole-CPU session", "pmcctl stat -a -e cycles,instructions")):
        met.append(unwatched(guest, title, command, bare["back to back"]))
    return all(met)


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

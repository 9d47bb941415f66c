# SPDX-License-Identifier: BSD-2-Clause
"""What a context switch costs, in the emulator's counts.  `make bench-switch` has perf's."""

import inside

ROUNDS = 200


def test_a_switch_pays_only_for_what_is_watched(boot):
    guest = boot(model="zen4", icount=True)
    inside.start_rally(guest)
    bare = inside.rally(guest, ROUNDS)
    guest.sh("insmod /pmcd.ko")
    inside.start_daemon(guest, "backend=kmod")

    # One read of each counter, and a check of the selects each millisecond.
    watched = inside.rally(guest, ROUNDS, tool="pmcctl stat -e cycles,instructions")
    assert 2 <= watched.accesses < 2.2
    assert watched.cheapest > bare.cheapest

    # Where anyone can read them, counters are stopped and started: a write more for each.
    setting = "/sys/bus/event_source/devices/cpu/rdpmc"
    guest.sh(f"echo 2 >{setting}")
    assert inside.rally(guest, ROUNDS, tool="pmcctl stat -e cycles,instructions").accesses >= 4
    guest.sh(f"echo 1 >{setting}")

    guest.sh("sleep 2")  # of the guest's clock: the hooks linger for one
    for tool in "", "pmcctl stat -a -e cycles,instructions":
        unwatched = inside.rally(guest, ROUNDS, tool=tool)
        assert (unwatched.accesses, unwatched.cheapest) == (0, bare.cheapest)

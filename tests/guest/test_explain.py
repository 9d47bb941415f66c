# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl explain for a user without root, with the built-in tree, on both sources."""

import json

import pytest

import inside


def test_a_users_stalls_on_memory_are_named(boot):
    """The clock counts instructions, so that the host's load cannot stretch a turn."""
    guest = boot(model="spr,counters=4", kernel="6.12", icount=True)
    guest.sh("echo 0 >/proc/sys/kernel/nmi_watchdog; insmod /pmcd.ko")
    # Four fifths of the back end's slots are TOPDOWN.MEMORY_BOUND_SLOTS.
    guest.sh(f"pmu raise {0x10a4} backend-slots 800000")
    for select in 0x8a4, 0x1c2, 0x600019c:
        guest.sh(f"pmu raise {select} cycles 1000")
    for backend in "kmod", "perf":
        inside.start_daemon(guest, f"backend={backend}")
        found = json.loads(guest.sh("su user -c 'pmcctl explain --json work phases 1'"))
        truth = inside.truth(guest)
        assert (found["path"], found["doubt"]) == (["backend-bound", "memory-bound"], None)
        (node,) = (node for node in found["nodes"] if node["name"] == "memory-bound")
        assert node["state"] == "estimated"
        assert node["share"] == pytest.approx(80 * truth["backend-slots"] / truth["slots"], abs=5)
        assert "wrote" in guest.sh(f"cd /tmp; su user -c '{found['command']}' 2>&1")
        inside.stop_daemon(guest)

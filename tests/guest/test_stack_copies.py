# SPDX-License-Identifier: BSD-2-Clause
"""Stack copies from the emulated PMU's interrupt, through the module and through perf."""

import pytest

import cache
import inside


@pytest.mark.parametrize("model, kernel, backend", [("skx", "6.1", "kmod"), ("zen4", "newest", "kmod"), ("skx", "6.1", "perf")])
def test_copies_hold_the_users_stack_in_either_mode(boot, model, kernel, backend):
    # On the real clock, perf finds the emulator's interrupts slow and throttles them.
    guest = boot(model=model, kernel=kernel, cpus=1, icount=True,
                 files={"/usr/bin/copier": cache.TOP / "tests/programs/copier"})
    guest.sh("insmod /pmcd.ko")
    inside.start_daemon(guest, f"backend={backend}")
    for event in "instructions/period=2003/u", "instructions/period=20011/k":
        right, lost, wrong = map(int, guest.sh(f"copier {event} 5 20").split())
        assert right >= 10 and (lost, wrong) == (0, 0), event

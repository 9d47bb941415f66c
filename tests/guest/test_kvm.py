# SPDX-License-Identifier: BSD-2-Clause
"""pmcd beside a guest of KVM, whose counters are perf events of the host."""

import cache
import inside
import pytest

LOOP = 20_000_000
SLACK = 1000  # for the instructions at which the guest is interrupted


def active(guest):
    return inside.ask(guest, "info")["backend"]["active"]


def is_loop(count):
    return LOOP <= int(count) <= LOOP + SLACK


def beside(guest, kind):
    """What the guest of KVM printed, and pmcd's rows for the time that it ran."""
    said = guest.sh(f"pmcctl reset held >/dev/null; vm {kind} {LOOP}")
    return said, inside.ask(guest, "read held")["counts"]


@pytest.mark.parametrize("kernel", ["6.1", "newest"])
def test_both_sources_live_beside_a_guest(boot, kernel):
    guest = boot(model="zen4", kernel=kernel, kvm=True)
    guest.sh("".join(f"insmod /kvm/{name}.ko\n" for name in cache.KVM_MODULES) + "insmod /pmcd.ko")
    faults = inside.faults(guest)
    inside.start_daemon(guest)
    guest.sh("pmcctl start held -a -e instructions:G")

    # A guest that counts nothing leaves the module in place.
    _, rows = beside(guest, "plain")
    assert active(guest) == "kmod" and is_loop(*inside.exact(rows))

    said, (row,) = beside(guest, "counted")
    assert is_loop(said) and active(guest) == "perf"
    assert row["state"] == "partial" and "handed over" in row["reason"]

    said, rows = beside(guest, "counted")
    assert is_loop(said) and active(guest) == "perf" and is_loop(*inside.exact(rows))

    # Only this keeps the guest out.  KVM itself counts the hlt, which it emulates.
    guest.sh("pmcctl backend kmod")
    said, rows = beside(guest, "counted")
    assert int(said) <= 1 and is_loop(*inside.exact(rows))
    assert inside.faults(guest) == faults

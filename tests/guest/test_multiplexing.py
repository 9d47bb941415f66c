# SPDX-License-Identifier: BSD-2-Clause
"""Estimates under a real kernel, from either source, against the model's true counts."""

import pytest

import inside

SIGNALS = [
    "branches", "branch-misses", "conditionals", "calls", "returns", "loads", "stores",
    "l1d-misses", "l1i-misses", "dtlb-misses", "cache-references", "cache-misses",
]


@pytest.mark.parametrize("backend", ["kmod", "perf"])
def test_estimates_hold_the_truth_and_pins_are_exact(boot, backend):
    guest = boot(model="skx,counters=4", icount=True)
    guest.sh("insmod /pmcd.ko")
    inside.start_daemon(guest, f"backend={backend}")
    raw = inside.raw_events(guest)
    events = [f"{raw[signal]}:u" for signal in SIGNALS]

    before = inside.truth(guest)
    pinned, *rows = inside.stat(guest, [f"{events[0]}D", *events[1:]], "work phases 1")
    after = inside.truth(guest)
    first, *truth = [after[signal] - before[signal] for signal in SIGNALS]
    assert inside.exact([pinned]) == [pytest.approx(first, rel=1e-4)]
    assert {row["state"] for row in rows} == {"estimated"}
    assert sum(int(row["low"]) <= n <= int(row["high"]) for row, n in zip(rows, truth)) >= 9

    pins = [f"{event}D" for event in events]
    too_many = guest.run(f"pmcctl start five -p 1 -e {','.join(pins[:5])}")
    assert too_many.status != 0 and "do not all fit" in too_many.output
    for held, wanted in ("-a", "-a"), ("-a", "-p 1"), ("-p 1", "-a"), ("-p 1", "-p 1"):
        guest.sh(f"pmcctl start holder {held} -e {','.join(pins[:4])}")
        refusal = guest.run(f"pmcctl start late {wanted} -e {pins[4]}")
        assert refusal.status != 0 and "held by root/holder" in refusal.output
        guest.sh("pmcctl delete holder")
    guest.sh(f"pmcctl start holder -a -e '{{{','.join([*events[:3], pins[3]])}}}'")
    refusal = guest.run(f"pmcctl start late -p 1 -e {pins[4]}")
    assert refusal.status != 0 and "held by root/holder" in refusal.output

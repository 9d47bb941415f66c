# SPDX-License-Identifier: BSD-2-Clause
"""The perf source on hybrid CPUs, and the events that need its help."""

import pytest

import inside

MILLION = 1_000_000
SHARES = ["topdown-be-bound", "topdown-retiring", "topdown-fe-bound", "topdown-bad-spec"]


def serve(boot, **options):
    guest = boot(**options)
    inside.start_daemon(guest, "backend=perf")
    return guest


def millions(rows):
    """Starting `work` takes far less than half a million instructions."""
    return [round(int(row["value"]) / MILLION) for row in rows]


def loops(*counts):
    return "work " + " ".join(f"cpu {cpu} loop {n * MILLION}" for cpu, n in enumerate(counts))


# Linux 6.1 knows Alder Lake but not Lunar Lake, and 6.12 does not know Arrow Lake-H.
@pytest.mark.parametrize("model, kernel, pmus", [
    ("lnl", "6.1", "cpu"), ("adl", "6.1", "cpu_atom cpu_core"),
    ("arl_h", "6.12", "cpu"), ("arl_h", "newest", "cpu_atom cpu_core cpu_lowpower")])
def test_each_core_type_is_counted_once(boot, model, kernel, pmus):
    work, expected = ((2, 4, 0, 8), [14, 2, 4, 8]) if model == "arl_h" else ((2, 4), [6, 2, 4])
    guest = serve(boot, model=model, kernel=kernel, cpus=len(work))
    assert guest.sh("cd /sys/bus/event_source/devices; echo cpu*").strip() == pmus
    events = ["instructions:u", "cpu_core/instructions/u", "cpu_atom/instructions/u", "cpu_lowpower/instructions/u"]
    events = events[:len(expected)]
    for target in ("", "-a "):
        rows = inside.stat(guest, events, target + loops(*work))
        assert millions(rows) == expected and rows[0]["state"] == "exact", rows

    # The types have different codes for the first, and E-cores lack the second.
    before = inside.truth(guest)
    rows = inside.stat(guest, ["{dTLB-load-misses,L1-dcache-load-misses}:u"], "taskset 2 work phases 1")
    assert [row["event"] for row in rows] == ["dTLB-load-misses", "cpu_core/L1-dcache-load-misses/"]
    assert inside.exact(rows[:1]) == [pytest.approx(inside.truth(guest)["dtlb-misses"] - before["dtlb-misses"], 0.01)]


def test_alder_lake_without_e_cores(boot):
    guest = serve(boot, model="adl,no-e-cores")
    rows = inside.stat(guest, ["instructions:u", "cpu_core/instructions/u", "topdown-retiring:u"], loops(2, 4))
    assert len(inside.exact(rows)) == 4 and millions(rows[:2]) == [6, 6]


def test_offline_e_cores_do_not_stop_the_others(boot):
    guest = serve(boot, model="adl")
    guest.sh("echo 0 >/sys/devices/system/cpu/cpu1/online")
    rows = inside.stat(guest, ["instructions:u"], loops(2))
    assert millions(rows) == [2] and rows[0]["state"] == "exact"


def test_an_event_that_the_kernel_has_for_one_core_type(boot):
    guest = serve(boot, model="adl")
    for target in ("", "-a "):
        (row,) = inside.stat(guest, ["L1-icache-loads"], target + "taskset 2 " + "work loop 2000000")
        assert row["event"] == "cpu_atom/L1-icache-loads/" and int(row["value"]) > MILLION, row


@pytest.mark.parametrize("model", ["icx", "spr"])
def test_topdown_events_agree_with_perf(boot, model):
    guest = serve(boot, model=model)
    shares = SHARES + ["topdown-mem-bound"] * (model == "spr")
    # One CPU: Linux gives a task that moves before its first instruction in user mode the
    # slots that were left on the new CPU (docs/pmus.md, Limits).
    guest.sh("echo 0 >/sys/devices/system/cpu/cpu1/online")
    slots, *perfs = inside.perf_stat(guest, ["'{slots", *shares[:-1], shares[-1] + "}:u'"], "work phases 1")
    loose = [f"{name}:u" for name in shares]
    for events in (loose, [*loose, "slots:u"], ["'{" + loose[0], *loose[1:], "slots:u}'"]):
        rows = inside.stat(guest, events, "work phases 1")
        assert [row["event"] for row in rows] == ["slots:u", *loose]
        assert inside.exact(rows) == pytest.approx([slots, *perfs], abs=slots / 100)
    guest.sh("echo 1 >/sys/devices/system/cpu/cpu1/online")
    assert len(inside.exact(inside.stat(guest, shares, "-a work loop 2000000"))) == len(shares) + 1
    listed = inside.ask(guest, "events topdown-retiring")["events"]
    assert listed and all(event["available"] for event in listed)
    assert inside.faults(guest).split() == ["0", "0"]

    # The model has no PEBS, so a kernel that claims it refuses every level but 0.
    guest.sh("echo 3 >/tmp/three; mount --bind /tmp/three /sys/bus/event_source/devices/cpu/caps/max_precise")
    guest.sh("pmcctl record -e instructions:uP -c 100000 -o /tmp/data work loop 2000000")

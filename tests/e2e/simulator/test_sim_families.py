# SPDX-License-Identifier: BSD-2-Clause
"""The real daemon and the module's core count every family right, through the strict model."""

import pytest

from simulator import MS, SECOND, USER_RATES

INTEL = """p6 coreduo core2 nhm nhm,smt wsm snb snb,counters=8 snb,smt ivb hsw hsw,narrow bdw
    skx skx,narrow skx,tfa skx,version=2 skx,version=3 icx icx,narrow spr gnr srf adl adl,no-e-cores
    mtl lnl arl_h future""".split()
AMD = "k7 k8b k8c k8d k8e k8f k8g k10b k10c k10d k10e fam15h zen1 zen2 zen3 zen4 zen5 zen6".split()
GENERIC = "instructions cycles branches branch-misses cache-references cache-misses".split()
ALL_CPUS = {"cpus": "all"}

every_model = pytest.mark.parametrize("model", INTEL + AMD)


def count(sim, events, target=ALL_CPUS, ns=10 * MS):
    """The rows of a session that lasts so long, and the true counts over that time."""
    before = sim.truth(target["cpus"].replace("all", sim.cpus))
    session = sim.client.open(events, target)
    sim.advance(ns)
    rows = sim.rows(session)
    sim.client.call("session.close", session=session)
    after = sim.truth(target["cpus"].replace("all", sim.cpus))
    return rows, {signal: after[signal] - before[signal] for signal in after}


def exact(row):
    assert row["state"] == "exact", row
    return int(row["value"])


@every_model
def test_family(start_sim, workload, model):
    """One daemon serves all of these checks, as starting it takes most of the time."""
    sim = start_sim(model)
    assert sim.client.call("info")["backend"]["active"] == "kmod"
    check_generic_events(sim)
    check_raw_events(sim)
    check_rings(sim)
    check_rotation(sim)
    check_process(sim, sim.adopt(workload()))
    check_wraps(sim)
    status = sim.status()
    assert [status[key] for key in ("programmed", "timers", "reservations")] == [0, 0, 0]


def test_three_core_types_count_apart_and_together(start_sim, workload):
    sim = start_sim("arl_h", "0-3")
    pmu = sim.client.call("info")["pmu"]
    assert [each["general"] for each in (pmu, pmu["e_cores"], pmu["low_power_cores"])] == [10, 8, 8]
    pid = sim.adopt(workload())
    events = ["instructions:u", *(f"cpu_{name}/instructions/u" for name in ("core", "atom", "lowpower"))]
    session = sim.client.open(events, {"pid": pid})
    for cpu, ms in ((0, 1), (1, 2), (3, 4)):
        sim.do("switch", cpu, pid)
        sim.advance(ms * MS)
    assert sim.exact(session) == [ms * 1000 * USER_RATES["instructions"] for ms in (7, 1, 2, 4)]


def test_a_member_that_one_core_type_lacks_takes_no_cpus_from_the_others(start_sim):
    sim = start_sim("adl")
    rows, truth = count(sim, ["{instructions,L1-dcache-load-misses}"])
    assert [(row["event"], exact(row)) for row in rows] == [
        ("instructions", truth["instructions"]), ("cpu_core/L1-dcache-load-misses/", truth["l1d-misses"] // 2)]


def test_the_module_gets_no_code_whose_counters_are_unknown(start_sim):
    """On this model only counter 2 counts the code, and no table says so."""
    sim = start_sim("future", settings=["backend=kmod"])
    assert "only perf can place it" in sim.client.refused_open("r0148", ALL_CPUS).message


def check_generic_events(sim):
    for event in GENERIC:
        (row,), truth = count(sim, [event])
        assert exact(row) == truth[event], event


def check_raw_events(sim):
    for signal, event in sim.raw_events().items():
        if signal == "slots" and sim.client.call("info")["pmu"]["name"] == "ix86arch":
            continue  # left to perf, as are all codes but the generic events'
        if signal != "memory-reads":  # the northbridge's, tested apart
            (row,), truth = count(sim, [event], {"cpus": "0"})
            assert exact(row) == truth[signal], (signal, event)


def check_rings(sim):
    (user, kernel), truth = count(sim, ["branches:u", "branches:k"])
    assert exact(user) == 2 * 10_000 * USER_RATES["branches"]
    assert exact(user) + exact(kernel) == truth["branches"]


def check_rotation(sim):
    """The rates are steady, so any sound estimate is close."""
    events = [f"{event}:{ring}" for event in GENERIC for ring in ("u", "k", "uk")]
    rows, truth = count(sim, events, ns=SECOND)
    assert any(row["state"] == "estimated" for row in rows)
    for event, row in zip(GENERIC, rows[2::3]):
        assert int(row["value"]) == pytest.approx(truth[event], rel=1e-3), row


def check_process(sim, pid):
    session = sim.client.open(["instructions", "branches"], {"pid": pid})
    for command in (("switch", 0, pid), ("idle", 0), ("switch", 1, pid), ("exit", pid)):
        sim.do(*command)
        sim.advance(3 * MS)
    truth = sim.truth(task=pid)
    assert sim.exact(session) == [truth["instructions"], truth["branches"]]
    sim.client.call("session.close", session=session)


def check_wraps(sim):
    """Nobody reads while a fixed and a general counter wrap several times."""
    narrow = sim.client.call("info")["pmu"]["width"] < 48
    rate = 10**6 if narrow else 10**9
    sim.set_rates({"user": {"instructions": rate + 1, "branches": rate}})
    rows, truth = count(sim, ["instructions", "branches"], ns=3 * SECOND)
    assert [exact(row) for row in rows] == [truth["instructions"], truth["branches"]]

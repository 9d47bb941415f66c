# SPDX-License-Identifier: BSD-2-Clause
"""What single families add to the PMU, and their errata, on the strict model."""

import itertools

import pytest

from client import Refusal
from simulator import MS, SECOND, USER_RATES

CPU_0 = {"cpus": "0"}


def after_a_millisecond(sim, events, target=CPU_0):
    """Each event's exact count in a microsecond."""
    session = sim.client.open(events, target)
    sim.advance(MS)
    values = sim.exact(session)
    sim.client.call("session.close", session=session)
    return [value / 1000 for value in values]


def estimates(sim, session):
    return [int(row["value"]) for row in sim.rows(session)]


def offcore(code, requests):
    """The model counts "offcore" once for each request bit."""
    return f"cpu/event={code:#x},umask=1,offcore_rsp={0x8000 | (1 << requests) - 1:#x}/u"


@pytest.mark.parametrize("model", ["core2", "skx", "zen2"])
def test_threshold_invert_and_edge(start_sim, model):
    sim = start_sim(model)
    cycles = USER_RATES["cycles"]
    busy = USER_RATES["instructions"] - cycles  # cycles with two instructions
    for terms, count in (("", busy), (",inv", cycles - busy), (",edge", busy)):
        assert after_a_millisecond(sim, [f"cpu/event=0xc0,cmask=2{terms}/u"]) == [count]


def test_any_thread_sees_the_sibling(start_sim):
    sim = start_sim("skx,smt")
    events = ["cpu/event=0xc4,any/u", "cpu/event=0xc4/u"]
    assert after_a_millisecond(sim, events) == [2 * USER_RATES["branches"], USER_RATES["branches"]]


def test_tsx_filters(start_sim):
    """The model runs no transactions, and faults on in_tx_cp outside counter 2."""
    sim = start_sim("hsw")
    events = ["cpu/event=0x3c,in_tx/u", "cpu/event=0x3c,in_tx_cp/u"]
    assert after_a_millisecond(sim, events) == [0, USER_RATES["cycles"]]


def test_an_extra_register_that_ignores_writes_is_not_taken_to_count(start_sim):
    sim = start_sim("skx,hyperv,writes=dropped", script=["writes work"])
    session = sim.client.open([offcore(0xB7, 1), "branches:u"], CPU_0)
    sim.advance(MS)
    extra, plain = sim.rows(session)
    assert extra["state"] == "unsupported" and "hypervisor" in extra["reason"]
    assert int(plain["value"]) == 1000 * USER_RATES["branches"]
    assert after_a_millisecond(start_sim("skx,hyperv"), [offcore(0xB7, 1)]) == [USER_RATES["offcore"]]


@pytest.mark.parametrize("model,code", [("wsm", 0xB7), ("snb", 0xB7), ("skx", 0xB7), ("spr", 0x2A)])
def test_two_offcore_values_take_a_register_each(start_sim, model, code):
    sim = start_sim(model)
    events = [offcore(code, 1), offcore(code, 3)]
    assert after_a_millisecond(sim, events) == [USER_RATES["offcore"] * n for n in (1, 3)]


@pytest.mark.parametrize("model", ["nhm", "skx"])
def test_more_offcore_values_than_registers_take_turns(start_sim, model):
    sim = start_sim(model)
    session = sim.client.open([offcore(0xB7, n) for n in (1, 2, 3)], CPU_0)
    sim.advance(SECOND)
    truth = [10**6 * USER_RATES["offcore"] * n for n in (1, 2, 3)]
    assert estimates(sim, session) == pytest.approx(truth, rel=1e-3)


def test_siblings_that_share_an_offcore_register_are_not_miscounted(start_sim):
    sim = start_sim("nhm,smt")
    first = sim.client.open(offcore(0xB7, 1), CPU_0)
    try:
        second = sim.client.open(offcore(0xB7, 3), {"cpus": "1"})
    except Refusal as refusal:
        assert refusal.name == "busy"
        second = None
    sim.advance(SECOND)
    assert estimates(sim, first) == pytest.approx([10**6 * USER_RATES["offcore"]], rel=1e-3)
    if second is not None:
        assert estimates(sim, second) == pytest.approx([3e6 * USER_RATES["offcore"]], rel=1e-3)


@pytest.mark.parametrize("model", ["snb,smt", "ivb,smt", "hsw,smt"])
def test_a_memory_event_does_not_corrupt_the_sibling(start_sim, model):
    sim = start_sim(model)
    loads = sim.client.open("r81d0:u", CPU_0)
    signals = ["branches", "branch-misses", "cache-references", "cache-misses"]
    others = sim.client.open([f"{signal}:u" for signal in signals], {"cpus": "1"})
    sim.advance(SECOND)
    assert estimates(sim, loads) + estimates(sim, others) == pytest.approx(
        [10**6 * USER_RATES[signal] for signal in ["loads", *signals]], rel=1e-3
    )


def test_nehalem_without_its_branch_miss_event(start_sim):
    sim = start_sim("nhm,missing=6")
    assert after_a_millisecond(sim, ["branch-misses:u"]) == [USER_RATES["branch-misses"]]


@pytest.mark.parametrize("model", ["nhm", "wsm"])
def test_the_nehalem_uncore_is_counted_once_for_the_package(start_sim, model):
    sim = start_sim(model)
    session = sim.client.open("uncore/event=0x2c,umask=0xf/", {"cpus": "all"})
    sim.advance(10 * MS)
    assert sim.exact(session) == [sim.truth()["memory-reads"]]
    sim.client.call("session.close", session=session)
    assert sim.status()["programmed"] == 0


@pytest.mark.parametrize("model", ["k8g", "k10c"])
def test_a_northbridge_event_is_counted_once_for_the_node(start_sim, model):
    sim = start_sim(model, "0-5")
    session = sim.client.open("r1e0", {"cpus": "all"})
    sim.advance(10 * MS)
    assert sim.exact(session) == [sim.truth()["memory-reads"]]


def test_family_15h_fits_overlapping_sets_in_every_order(start_sim):
    sim = start_sim("fam15h")
    # Counters 0 or 3; 0-2, three times; and 3-5.
    signals = {"r2e": "other", "r76": "cycles", "r81": "l1i-misses", "r77d": "cache-references"}
    for order in itertools.permutations(signals):
        events = [f"{event}:u" for event in (*order, "r100")]
        truth = [USER_RATES[signals[event]] for event in order] + [USER_RATES["flops"]]
        assert after_a_millisecond(sim, events) == truth


@pytest.mark.parametrize("model", ["zen1", "zen4"])
def test_zen_pairs_two_counters_for_flops(start_sim, model):
    sim = start_sim(model)
    signals = ["branches", "instructions", "cycles", "branch-misses"]
    events = [f"{event}:u" for event in (*signals, "rff03")]
    assert after_a_millisecond(sim, events) == [USER_RATES[s] for s in (*signals, "flops")]


def test_amd_host_only_and_guest_only(start_sim):
    sim = start_sim("zen2")
    assert after_a_millisecond(sim, ["branches:uH", "branches:uG"]) == [USER_RATES["branches"], 0]


def test_when_everything_fits_no_timer_runs(start_sim):
    sim = start_sim()
    sim.client.open(["instructions", "cycles", "branches"], {"cpus": "all"})
    sim.advance(SECOND)
    assert sim.status()["ticks"] == 0

# SPDX-License-Identifier: BSD-2-Clause
"""The module yields to the simulated profiler.  The perf source cannot reach the simulated PMU,
so the counters wait until the module can have it again.  tests/guest has the move to perf."""

from pathlib import Path

import pytest

from harness import wait_for
from simulator import MS

ALL = {"cpus": "all"}


@pytest.fixture
def no_host_pmu():
    if any(Path("/sys/bus/event_source/devices").glob("cpu*")):
        pytest.skip("the sessions would move to this machine's own PMU")


def perf_gets_the_pmu(sim):
    opened = bool(sim.do("perf", 1)["opened"])
    if not opened:
        sim.do("perf", 0)
    return opened


def is_held(sim):
    return sim.status()["reservations"] > 0


@pytest.mark.parametrize("model, event, signal", [
    ("skx", "branches", "branches"), ("zen2", "branches", "branches"), ("adl", "branches", "branches"),
    ("nhm", "uncore/event=0x2c,umask=0xf/", "memory-reads")])
def test_a_yield_keeps_the_total_and_owns_up_to_the_gap(start_sim, no_host_pmu, model, event, signal):
    sim = start_sim(model)
    session, stopped = sim.client.open(event, ALL), sim.client.open(event, ALL)
    sim.advance(5 * MS)
    sim.client.call("session.stop", session=stopped)
    sim.advance(5 * MS)
    counted = sim.truth()[signal]
    assert perf_gets_the_pmu(sim)
    sim.advance(7 * MS)
    (row,) = sim.rows(session)
    assert (row["state"], int(row["raw"]), int(row["value"])) == ("partial", counted, counted)
    assert "handed over" in row["reason"]
    assert sim.exact(stopped) == [counted // 2]

    sim.daemon.wait_for_log("handed the PMU over")
    sim.do("perf", 0)
    wait_for(lambda: is_held(sim), "the counter to be opened again")
    sim.advance(10 * MS)
    (row,) = sim.rows(session)
    assert (row["state"], int(row["raw"])) == ("partial", 2 * counted)


def test_only_backend_kmod_keeps_perf_out(start_sim):
    sim = start_sim()
    session = sim.client.open("branches", ALL)
    sim.advance(MS)
    sim.client.call("backend.set", backend="kmod")
    assert not perf_gets_the_pmu(sim)
    sim.advance(MS)
    sim.client.call("backend.set", backend="auto")
    sim.advance(MS)
    assert int(sim.rows(session)[0]["raw"]) == sim.truth()["branches"]
    assert perf_gets_the_pmu(sim)


def test_a_reload_changes_the_terms_of_a_held_pmu(start_sim, folder):
    config = folder / "pmcd.conf"
    config.write_text("backend kmod\n")
    sim = start_sim(config=config)
    sim.client.open("branches", ALL)
    assert not perf_gets_the_pmu(sim)
    config.write_text("backend auto\n")
    sim.daemon.reload()
    assert is_held(sim) and perf_gets_the_pmu(sim)


def test_auto_does_not_use_a_module_that_cannot_yield(start_sim):
    sim = start_sim(script=["can-yield 0"])
    session = sim.client.open("branches", ALL)
    backend = sim.client.call("info")["backend"]
    assert backend["active"] == "perf" and "give way" in backend["reason"] and not is_held(sim)
    sim.client.call("session.close", session=session)

    sim.client.call("backend.set", backend="kmod")
    sim.client.open("branches", ALL)
    assert is_held(sim)
    sim.client.call("backend.set", backend="auto")
    assert not is_held(sim)


def test_info_and_listings_do_not_take_the_pmu(start_sim):
    sim = start_sim(settings=["backend=kmod", "log-level=debug"])
    assert sim.client.call("info")["backend"]["active"] == "kmod"
    assert {row["state"] for row in sim.client.call("counters.list")["hardware"]} == {"free"}
    sim.client.call("events.list")
    sim.client.call("metrics.list")
    assert "took the PMU" not in sim.daemon.log()
    sim.client.open("branches", ALL)
    assert "took the PMU" in sim.daemon.log()


def test_a_request_that_perf_cannot_serve_leaves_the_others_on_the_module(start_sim, no_host_pmu):
    sim = start_sim()
    session = sim.client.open("branches", ALL)
    sim.advance(MS)
    other = sim.client.open("branches:H", ALL)
    assert sim.rows(other)[0]["state"] == "unsupported"
    assert sim.exact(session) == [sim.truth()["branches"]]

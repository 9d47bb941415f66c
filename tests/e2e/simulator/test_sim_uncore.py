# SPDX-License-Identifier: BSD-2-Clause
"""Nehalem's uncore, which the daemon drives through the module's batches."""

from simulator import MS, SECOND

READS = "uncore/event=0x2c,umask=0xf/"
WRITES = "uncore/event=0x2f,umask=0xf/"
ALL = {"cpus": "all"}


def test_it_counts_the_package_beside_the_cores_and_only_while_started(start_sim):
    sim = start_sim("nhm", "0-3")
    session = sim.client.open(["{%s,%s}" % (READS, WRITES), "instructions"], ALL)
    sim.advance(5 * MS)
    truth = sim.truth()
    sim.client.call("session.stop", session=session)
    sim.advance(5 * MS)
    sim.client.call("session.start", session=session)
    sim.advance(5 * MS)
    assert sim.exact(session) == [2 * truth[name] for name in ("memory-reads", "memory-writes", "instructions")]
    assert "U0" in [row["counter"] for row in sim.client.call("counters.list")["hardware"]]
    sim.client.call("session.close", session=session)
    assert sim.peek(0, 0x3c0) == sim.peek(0, 0x391) == 0


def test_a_wrap_loses_nothing(start_sim):
    sim = start_sim("nhm")
    sim.do("poke", 0, 0x3b0, (1 << 48) - 16)
    session = sim.client.open(READS, ALL)
    sim.advance(SECOND)
    assert sim.exact(session) == [sim.truth()["memory-reads"]]


def test_a_ninth_event_waits_for_a_free_counter(start_sim):
    sim = start_sim("wsm")
    sessions = [sim.client.open(f"uncore/event=0x2c,umask={n}/", ALL) for n in range(1, 9)]
    sim.client.open("uncore/event=0xff/", ALL)
    assert sim.client.refused_open(READS, ALL).name == "busy"
    sim.client.call("session.close", session=sessions[3])
    session = sim.client.open(READS, ALL)
    sim.advance(MS)
    assert sim.exact(session) == [sim.truth()["memory-reads"]]


def test_a_stolen_counter_is_reported_and_left_alone(start_sim):
    sim = start_sim("nhm")
    session = sim.client.open([READS, "cycles"], ALL)
    sim.advance(MS)
    before = sim.exact(session)[0]
    sim.do("poke", 0, 0x3c0, 0x400f2f)
    sim.advance(MS)
    row = sim.rows(session)[0]
    assert (row["state"], int(row["value"])) == ("partial", before)
    keeper = sim.client.open("cycles", ALL)
    sim.client.call("session.close", session=session)
    assert sim.peek(0, 0x3c0) == 0x400f2f
    sim.do("poke", 0, 0x3c0, 0)
    sim.client.call("session.close", session=keeper)


def test_a_process_cannot_be_charged_a_packages_events(start_sim, workload):
    for model, event in [("nhm", READS), ("k10c", "r01e0")]:
        sim = start_sim(model)
        (row,) = sim.rows(sim.client.open(event, {"pid": sim.adopt(workload())}))
        assert row["state"] == "unsupported" and "CPUs" in row["reason"]

# SPDX-License-Identifier: BSD-2-Clause
"""A session's life: start, stop, reset, laps, names and subscriptions."""

import os
import socket

import pytest
from client import request
from harness import about, wait_for

FAULTS = "page-faults:u"


@pytest.fixture(params=["pid", "cgroup"])
def watched(request, workload):
    """A workload and a target that counts it alone: on its own counter, or a shared one."""
    if request.param == "pid":
        process = workload()
        return process, {"pid": process.pid}
    cgroup = request.getfixturevalue("cgroup")
    process = workload()
    process.join(cgroup)
    return process, {"cgroup": cgroup.name}


@pytest.fixture
def process(workload):
    return workload()


@pytest.fixture
def session(client, process):
    return client.open(FAULTS, {"pid": process.pid})


def test_stop_keeps_the_total_and_start_adds_to_it(client, watched):
    process, target = watched
    session, other = client.open(FAULTS, target), client.open(FAULTS, target)
    process.do("touch", 1000)
    for _ in range(2):
        client.call("session.stop", session=session)
    stopped = client.read(session)
    process.do("touch", 2000)
    later = client.read(session)
    assert later == {**stopped, "time_ns": later["time_ns"], "running": False}
    for _ in range(2):
        client.call("session.start", session=session)
    process.do("touch", 4000)
    assert client.read(session)["epoch"] == stopped["epoch"]
    assert [client.value(session), client.value(other)] == [about(5000), about(7000)]


def test_a_manual_session_waits_to_be_started(client, watched):
    process, target = watched
    session = client.open(FAULTS, target, start="manual")
    process.do("touch", 1000)
    reading = client.read(session)
    assert (reading["running"], reading["elapsed_ns"]) == (False, "0")
    assert reading["counts"][0]["state"] == "uncounted"
    client.call("session.start", session=session)
    process.do("touch", 2000)
    assert client.value(session) == about(2000)


def test_reset_starts_a_new_epoch_for_that_session_alone(client, watched):
    process, target = watched
    session, other = client.open(FAULTS, target), client.open(FAULTS, target)
    process.do("child", 1000)
    # After a fork it takes more faults on its way back to its input.
    process.do("touch", 1)
    epochs = [client.read(each)["epoch"] for each in (session, other)]
    total = client.value(other)
    client.call("session.reset", session=session)
    process.do("touch", 2000)
    assert client.value(session) == client.value(other) - total == pytest.approx(2000, abs=100)
    assert client.read(session)["epoch"] != epochs[0]
    assert client.read(other)["epoch"] == epochs[1]


def test_reset_leaves_a_stopped_session_stopped(client, process, session):
    process.do("touch", 1000)
    client.call("session.stop", session=session)
    client.call("session.reset", session=session)
    process.do("touch", 1000)
    reading = client.read(session)
    assert not reading["running"] and reading["counts"][0]["raw"] == "0"


def test_laps_add_up_to_the_total(client, watched):
    process, target = watched
    session = client.open(FAULTS, target)
    laps = []
    for pages in 1000, 0, 3000:
        process.do("touch", pages)
        assert "lap" not in client.row(session)
        row = client.row(session, lap=True)
        laps.append(int(row["lap"]["value"]))
    assert laps == [about(1000), about(0), about(3000)]
    assert sum(laps) == int(row["value"])


def test_only_a_named_session_outlives_its_connection(daemon, client, connect, process):
    first = connect(daemon)
    first.open(FAULTS, {"pid": process.pid})
    named = first.open(FAULTS, {"pid": process.pid}, name="bäuen 1")
    first.close()
    process.do("touch", 3000)
    wait_for(lambda: len(client.sessions()) == 1, "the unnamed session to end")
    assert client.value("bäuen 1") == client.value(named) == about(3000)
    assert client.refused_open(FAULTS, {"pid": process.pid}, name="bäuen 1").name == "exists"
    client.call("session.close", session="bäuen 1")
    assert daemon.perf_descriptors() == 0


@pytest.mark.parametrize("method", ["read", "start", "stop", "reset", "close", "subscribe"])
def test_a_closed_session_is_gone(client, session, method):
    client.call("session.close", session=session)
    for key in session, "never-was":
        refusal = client.refused(f"session.{method}", session=key)
        assert refusal.name == "no-session" and str(key) in refusal.message


def test_an_id_is_never_used_again_even_after_a_restart(start_daemon, connect, process, can_count):
    ids = []
    for _ in range(3):
        daemon = start_daemon()
        client = connect(daemon)
        for _ in range(20):
            ids.append(client.open(FAULTS, {"pid": process.pid}))
            client.call("session.close", session=ids[-1])
        daemon.kill()
    assert len(set(ids)) == len(ids)


def test_a_request_without_an_id_takes_effect(client, session):
    client.send({"jsonrpc": "2.0", "method": "session.stop", "params": {"session": session}})
    assert not client.read(session)["running"]


def test_the_list_gives_every_session_and_its_reading(client, process, session):
    named = client.open("cs,faults:u", {"tid": process.pid}, name="build", public=True, start="manual")
    process.do("touch", 3000)
    first, second = client.sessions(readings=True)
    assert (first["session"], first["name"], first["uid"]) == (session, None, os.geteuid())
    assert int(first["reading"]["counts"][0]["value"]) == about(3000)
    expected = {"session": named, "name": "build", "public": True, "running": False, "events": ["cs", "faults:u"]}
    assert {key: second[key] for key in expected} == expected
    assert second["target"] in ({"tid": process.pid}, {"tid": [process.pid]})
    assert "reading" not in client.sessions()[0]


def until_ended(client):
    """The last reading of a subscription, and the reason that it ended."""
    last = None
    while (message := client.notification())["method"] == "session.reading":
        last = message["params"]
    return int(last["counts"][0]["value"]), message["params"]["reason"]


def test_subscriptions_push_cumulative_readings(client, process, session):
    client.call("session.subscribe", session=session, interval_ms=5)
    process.tell("touch", 50_000)
    values = []
    while len(values) < 3 or values[-1] < 50_000:
        reading = client.notification()["params"]
        assert reading["session"] == session
        values.append(int(reading["counts"][0]["value"]))
    assert values == sorted(values) and values[-1] == about(50_000)
    process.answer()


@pytest.mark.parametrize("reason", ["closed", "exited", "shutdown"])
def test_the_end_is_announced_after_a_last_reading(daemon, client, connect, process, reason):
    client.open(FAULTS, {"pid": process.pid}, name="job")
    listener = connect(daemon)
    listener.call("session.subscribe", session="job", interval_ms=10 if reason == "exited" else 86_400_000)
    process.do("touch", 3000)
    ends = {"closed": lambda: client.call("session.close", session="job"), "exited": process.finish,
            "shutdown": daemon.stop}
    ends[reason]()
    assert until_ended(listener) == (about(3000), reason)


@pytest.mark.parametrize("method, params", [("unsubscribe", {}), ("subscribe", {"interval_ms": 86_400_000})])
def test_a_subscription_is_ended_or_replaced(client, process, session, method, params):
    client.call("session.subscribe", session=session, interval_ms=1)
    client.notification()
    client.call(f"session.{method}", session=session, **params)
    clock = client.open(FAULTS, {"pid": process.pid})
    client.call("session.subscribe", session=clock, interval_ms=5)
    client.notifications.clear()
    assert {client.notification()["params"]["session"] for _ in range(10)} == {clock}


@pytest.mark.parametrize("interval", [0, -1, 86_400_001, 2**32 + 5, 1.5, "10"])
def test_a_bad_interval(client, session, interval):
    refusal = client.refused("session.subscribe", session=session, interval_ms=interval)
    assert refusal.name == "invalid-params" and "interval_ms" in refusal.message


def test_a_half_closed_client_keeps_its_subscription_until_it_closes(daemon, client, process, session):
    client.send(request("session.subscribe", session=session, interval_ms=2))
    client.sock.shutdown(socket.SHUT_WR)
    assert client.reply()["result"] == {}
    process.do("touch", 3000)
    wait_for(lambda: int(client.notification()["params"]["counts"][0]["value"]) >= 3000, "the pages")
    client.close()
    wait_for(lambda: daemon.perf_descriptors() == 0, "the session to end")

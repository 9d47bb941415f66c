# SPDX-License-Identifier: BSD-2-Clause
"""What ordinary use must not do to a count: it goes on where it can, and is exact only if it is true."""

import pytest

from cli import Pmcctl
from client import request
from harness import wait_for
from perf_host import host, new_host  # fixtures
from perf_truth import FAULT_EVENTS, STRAY_FAULTS
from simulator import MS, USER_RATES

USERS = pytest.mark.parametrize("user", ["root", "nobody"])
RESTARTS = pytest.mark.parametrize("kill", [False, True], ids=["restart", "kill"])


def faults(pages):
    return pytest.approx(pages + STRAY_FAULTS / 2, abs=STRAY_FAULTS / 2)


def outcome(row):
    assert row["state"] == "exact" or row["reason"]
    return row["state"], row["value"] and int(row["value"])


def touch_in(host, cgroup, pages):
    pid = host.order("new")
    host.join_cgroup(pid, cgroup)
    host.touch(pid, pages)
    host.order("exit", pid)


def declare(host, line):
    host.configure(f"session s -e page-faults {line}\n")
    host.daemon.reload()
    return "system/s"


def open_on_cgroup(host, kind, name):
    if kind == "standing":
        return declare(host, f"-G {host.cgroup_name(name)}")
    params = {"name": "s"} if kind == "named" else {}
    return host.client().open("page-faults", {"cgroup": host.cgroup_name(name)}, **params)


@pytest.mark.parametrize("kind", ["unnamed", "named", "standing"])
def test_a_session_follows_a_cgroup_that_is_made_again(host, kind):
    client = host.client()
    host.make_cgroup("a")
    session = open_on_cgroup(host, kind, "a")
    epoch = client.read(session)["epoch"]
    touch_in(host, "a", 1000)
    host.remove_cgroup("a")
    host.make_cgroup("a")
    client.read(session)
    touch_in(host, "a", 2000)
    assert (client.value(session), client.read(session)["epoch"]) == (faults(3000), epoch)


def test_a_life_of_a_cgroup_that_the_daemon_never_saw_is_owned_up_to(host):
    host.make_cgroup("a")
    session = open_on_cgroup(host, "named", "a")
    touch_in(host, "a", 1000)
    with host.stalled():
        host.remove_cgroup("a")
        host.make_cgroup("a")
        touch_in(host, "a", 2000)
        host.remove_cgroup("a")
        host.make_cgroup("a")
    assert outcome(host.client().row(session)) == ("partial", faults(1000))


def test_a_new_cgroup_under_a_pattern_is_exact_only_if_nothing_had_run_in_it(host):
    session = declare(host, f"-G {host.cgroup_name('*')}")
    with host.stalled():
        host.make_cgroup("busy")
        host.make_cgroup("idle")
        touch_in(host, "busy", 2000)
    wait_for(lambda: len(host.client().read(session)["counts"]) == 3, "both rows, and the rest")
    touch_in(host, "busy", 100)
    touch_in(host, "idle", 300)
    rows = host.client().read(session)["counts"]
    assert [outcome(row) for row in rows] == [("exact", faults(2000)), ("partial", faults(100)), ("exact", faults(300))]


@pytest.mark.parametrize("kind", ["named", "standing"])
def test_a_session_waits_for_its_cgroup(host, kind):
    client = host.client()
    assert client.refused_open("page-faults", {"cgroup": host.cgroup_name("a")}).name == "no-target"
    session = open_on_cgroup(host, kind, "a")
    assert outcome(client.row(session)) == ("uncounted", None)
    host.make_cgroup("a")
    client.read(session)
    touch_in(host, "a", 1000)
    assert client.value(session) == faults(1000)


def test_a_session_waits_for_a_cgroup_that_is_absent_at_a_restart(host):
    host.make_cgroup("a")
    session = open_on_cgroup(host, "named", "a")
    touch_in(host, "a", 1000)
    host.stop_daemon()
    host.remove_cgroup("a")
    host.start_daemon()
    host.make_cgroup("a")
    host.client().read(session)
    touch_in(host, "a", 2000)
    assert outcome(host.client().row(session)) == ("partial", faults(3000))


def test_a_session_waits_for_its_cpu(start_sim):
    sim = start_sim(script=["offline 1"])
    assert sim.client.refused_open("branches:u", {"cpus": "1"}).name == "no-target"
    session = sim.client.open("branches:u", {"cpus": "1"}, name="s")
    assert outcome(sim.client.row(session)) == ("uncounted", None)
    sim.do("online", 1)
    sim.client.read(session)
    sim.advance(MS)
    assert int(sim.client.row(session)["value"]) == 1000 * USER_RATES["branches"]


@USERS
@RESTARTS
@pytest.mark.parametrize("orphan", [False, True], ids=["child", "orphan"])
def test_children_are_counted_across_a_restart(host, user, kill, orphan):
    """The elder child was there before the sessions, so it is none of theirs."""
    parent = host.order("new")
    elder = host.order("fork", parent)
    names = ["running", "stopped", "reset"]
    for name in names:
        host.client(user).open("page-faults", {"pid": parent}, name=name)
    child = host.order("fork", parent)
    if orphan:
        host.order("exit", parent)
    host.touch(child, 1000)
    host.call(user, "session.stop", session="stopped")
    assert [host.client(user).value(name) for name in names] == [faults(1000)] * 3

    host.restart(kill)
    host.call(user, "session.start", session="stopped")
    host.call(user, "session.reset", session="reset")
    host.touch(child, 2000)
    host.touch(elder, 500)
    readings = [host.client(user).read(name) for name in names]
    assert [outcome(reading["counts"][0]) for reading in readings] == [
        ("partial", faults(3000)), ("exact", faults(3000)), ("exact", faults(2000))]
    assert not any(reading.get("exited") for reading in readings)


@USERS
def test_every_event_covers_the_same_children(host, user):
    pid = host.order("new")
    host.add_threads(pid, 200)
    host.order("storm", pid, 0, 500, 0, 2000)
    # The events between the faults give a child time to be born.
    events = ["page-faults", "task-clock", "cpu-clock", "minor-faults", "major-faults"]
    session = host.client(user).open(events, {"pid": pid})
    host.order("calm")
    host.order("release", host.cpus[0], 10)
    rows = [outcome(row) for row in host.client(user).read(session)["counts"]]
    (every, _, _, minor, major) = [value for _, value in rows]
    assert {state for state, _ in rows} == {"exact"}
    assert every == minor + major >= 2000


@RESTARTS
def test_duration_time_is_partial_after_a_restart(host, kill):
    host.client().open(["duration_time", "page-faults"], {"pid": host.order("new")}, name="s")
    host.restart(kill)
    assert [outcome(row)[0] for row in host.client().read("s")["counts"]] == ["partial", "partial"]


@pytest.mark.parametrize("restart", [False, True], ids=["at once", "after a restart"])
def test_a_reset_session_with_no_target_is_uncounted(host, restart):
    pid = host.order("new")
    host.client().open("page-faults", {"pid": pid}, name="s")
    host.touch(pid, 1000)
    host.order("exit", pid)
    if restart:
        host.restart()
    wait_for(lambda: host.client().read("s").get("exited"), "the end")
    host.call("root", "session.reset", session="s")
    assert outcome(host.client().row("s")) == ("uncounted", None)


@pytest.mark.parametrize("flags", [["--csv"], ["-x", ","]], ids=["csv", "x"])
def test_a_session_that_was_stopped_for_idleness_says_so(host, program, cleanup, flags):
    host.stop_daemon()
    host.start_daemon("perf", "idle-stop=1")
    pid = host.order("new")
    host.client().open("page-faults", {"pid": pid}, name="s")
    host.daemon.wait_for_log("nobody has read")
    host.touch(pid, 1000)
    result = Pmcctl(program("pmcctl/pmcctl"), host.daemon.socket, cleanup)("read", "s", *flags)
    assert "partial" in result.stdout + result.stderr
    assert outcome(host.client().row("s")) == ("partial", faults(0))


@USERS
@pytest.mark.parametrize("restart", [False, True], ids=["one daemon", "two daemons"])
def test_exited_means_that_the_totals_are_final(host, user, restart):
    parent = host.order("new")
    host.client(user).open(["page-faults", "task-clock", "duration_time"], {"pid": parent}, name="s")
    child = host.order("fork", parent)
    grandchild = host.order("fork", child)
    host.order("exit", parent)
    host.order("exit", child)
    if restart:
        host.restart()
    assert "exited" not in host.client(user).read("s")
    host.touch(grandchild, 1000)
    host.order("exit", grandchild)

    def final_values():
        reading = host.client(user).read("s")
        return reading.get("exited") and [int(row["value"]) for row in reading["counts"]]

    values = wait_for(final_values, "the end")
    assert values[0] == faults(1000) and final_values() == values
    host.restart()
    assert final_values() == values


def test_a_doubt_from_a_restart_ends_with_a_reset(host):
    pid = host.order("new")
    host.client().open(["page-faults", "duration_time"], {"pid": pid}, name="s")
    host.restart()
    host.call("root", "session.reset", session="s")
    host.touch(pid, 1000)
    counted, duration = host.client().read("s")["counts"]
    assert (outcome(counted), duration["state"]) == (("exact", faults(1000)), "exact")


@USERS
def test_a_doubt_from_lost_records_ends_with_a_reset(host, user):
    """While the daemon stands still, more tasks come and go than the kernel has room to tell it of."""
    pid, stranger = host.order("new"), host.order("new")
    client = host.client(user)
    session = client.open("page-faults", {"pid": pid})
    with host.stalled():
        host.touch(stranger, 0)  # which keeps it, and so the records, to one CPU
        for _ in range(3):
            host.order("storm", stranger, 1, 0, 1, 3000)
            wait_for(lambda: host.order("born") == 3000, "the threads")
            host.order("calm")
    client.read(session)
    client.call("session.reset", session=session)
    host.touch(pid, 1000)
    assert client.value(session) == faults(1000)


def test_a_counter_that_lost_its_source_is_reopened(start_sim, folder):
    """Perf cannot count on the model, and holds the PMU just when the counter should go back to the module."""
    (folder / "pmcd.conf").write_text("backend kmod\nsession s -e instructions:u -a\n")
    sim = start_sim(config=folder / "pmcd.conf")
    per_ms = 2 * 1000 * USER_RATES["instructions"]
    sim.advance(MS)
    logged = len(sim.daemon.log())
    sim.do("perf", 1)
    sim.client.refused("backend.set", backend="perf")
    sim.do("perf", 0)

    new = sim.client.open("instructions:u", {"cpus": "all"})
    sim.advance(MS)
    assert sim.exact(new) == [per_ms]

    def grows():
        before = int(sim.client.row("system/s")["value"])
        sim.advance(MS)
        return int(sim.client.row("system/s")["value"]) == before + per_ms

    wait_for(grows, "the standing session to count again")
    assert sim.client.row("system/s")["state"] == "partial"
    assert "instructions" in sim.daemon.log()[logged:]


def test_a_read_in_steps_survives_a_change_of_period(host):
    """The period opens the counters again while the other client's reads are half done."""
    pid = host.order("new")
    host.add_threads(pid, 600)
    client, poller = host.client(), host.connect(host.daemon)
    session = client.open("page-faults", {"pid": pid}, sample={"period": 1_000_000})
    for period in range(1_000_001, 1_000_013):
        host.touch(pid, 1000)
        for _ in range(30):
            poller.send(request("session.read", 1, session=session))
        client.call("session.period", session=session, period=period)
        assert all("result" in poller.reply() for _ in range(30))
        assert int(client.row(session)["value"]) == faults(1000)
        client.call("session.reset", session=session)


def start_server(host):
    pid = host.order("new")
    host.add_threads(pid, 300)
    return pid


def start_churn(host, pid):
    """It starts 200 threads a second, which live for 20 ms."""
    host.order("storm", pid, 1, 5000, 20_000, 10**6)
    wait_for(lambda: host.order("born") > 10, "the first threads to end")


def test_a_user_attaches_to_a_server_whose_threads_come_and_go(host):
    pid = start_server(host)
    start_churn(host, pid)
    client = host.client("nobody")
    sessions = [client.open(FAULT_EVENTS, {"pid": pid}) for _ in range(5)]
    host.order("calm")
    host.order("release", host.cpus[0], 10)
    for session in sessions:
        assert [outcome(row) for row in client.read(session)["counts"]] == [
            ("exact", faults(3000)), ("exact", faults(3000)), ("exact", faults(0))]


def test_a_users_sessions_on_such_a_server_outlast_a_restart(host):
    pid = start_server(host)
    for name in "abc":
        host.client("nobody").open(FAULT_EVENTS, {"pid": pid}, name=name)
    start_churn(host, pid)
    host.restart()
    assert not any(host.client("nobody").read(name).get("exited") for name in "abc")
    host.order("calm")
    host.order("release", host.cpus[0], 10)
    for name in "abc":
        assert outcome(host.client("nobody").read(name)["counts"][0]) == ("partial", faults(3000))


def test_a_bystander_stays_exact_beside_an_attach_to_4000_threads(host, workload):
    """Meanwhile a program keeps making code, and the kernel has a record for the daemon of each piece."""
    idle, big = host.order("new"), host.order("new")
    host.add_threads(big, 4000)
    bystander = host.client("nobody").open("page-faults", {"pid": idle})
    compiler = workload()
    compiler.do("pin", host.cpus[0])
    compiler.tell("compile", 10**9)
    try:
        for user in "root", "nobody":
            session = host.client(user).open(["task-clock", "page-faults"], {"pid": big})
            host.call(user, "session.close", session=session)
            assert host.client("nobody").value(bystander) == faults(0)
    finally:
        compiler.process.kill()
    host.touch(idle, 1000)
    assert host.client("nobody").value(bystander) == faults(1000)


def test_events_that_cannot_be_counted_use_up_no_descriptors(host):
    pid = host.order("new")
    host.add_threads(pid, 99)
    absent = [event["name"] for event in host.call("root", "events.list")["events"]
              if event["kind"] in ("hardware", "cache") and not event["available"]][:4]
    if not absent:
        pytest.skip("this machine can count every generic event")
    host.stop_daemon()
    host.start_daemon("perf", "max-descriptors=150")
    client = host.client("nobody")
    session = client.open(["page-faults", *absent], {"pid": pid})
    assert [row["state"] for row in client.read(session)["counts"]] == ["exact"] + ["unsupported"] * len(absent)
    assert client.refused_open("minor-faults", {"pid": pid}).name == "limit"

# SPDX-License-Identifier: BSD-2-Clause
"""Identical requests cost one counter.  The kernel's descriptor table is the witness."""

import grp
import os
import signal
import time
from pathlib import Path

import pytest
from client import request
from harness import about, wait_for

pytestmark = pytest.mark.usefixtures("can_count_cpus")

ALL = {"cpus": "all"}
CPUS = os.cpu_count()


def open_200(daemon, connect, process, target):
    """Open them on ten connections, with 100 pages touched after each.  Returns their totals."""
    clients = [connect(daemon) for _ in range(10)]
    sessions = []
    for client in clients * 20:
        sessions.append((client, client.open("page-faults:u", target)))
        process.do("touch", 100)
        assert daemon.perf_descriptors() == CPUS
    (counter,) = clients[0].call("counters.list")["counters"]
    assert counter["descriptors"] == CPUS
    assert {each["session"] for each in counter["clients"]} == {id for _, id in sessions}
    return [client.value(id) for client, id in reversed(sessions)]


def test_200_sessions_on_cpus_hold_the_descriptors_of_one(daemon, connect, workload):
    totals = open_200(daemon, connect, workload(), ALL)
    # The rest of the machine adds faults, but cannot take any away.
    assert all(older >= newer + 100 for newer, older in zip([0, *totals], totals))


def test_200_sessions_on_a_cgroup_each_read_from_their_own_start(cgroup, daemon, connect, workload):
    process = workload()
    process.join(cgroup)
    totals = open_200(daemon, connect, process, {"cgroup": cgroup.name})
    assert totals == [about(100 * age) for age in range(1, 201)]


@pytest.mark.parametrize("first, second, counters", [
    ("page-faults", "faults", 1),
    ("page-faults", "software/config=2/", 1),
    ("page-faults", "page-faults:u", 2),
    ("cs,faults", "faults,migrations", 3),
    ("{cs,faults}", "{context-switches,page-faults}", 2),
    ("{cs,faults}", "{cs,migrations}", 4),
])
def test_sharing_goes_by_encoding(daemon, client, first, second, counters):
    client.open(first, ALL)
    client.open(second, ALL)
    # Groups that share a CPU have a dummy event to lead them.
    assert daemon.perf_descriptors() == (counters + (len(client.call("counters.list")["counters"]) > 1)) * CPUS
    assert sum(each["descriptors"] for each in client.call("counters.list")["counters"]) == counters * CPUS


def test_overlapping_cpu_lists_share_the_overlap(daemon, client):
    client.open("cs", {"cpus": "0"})
    client.open("cs", ALL)
    assert daemon.perf_descriptors() == CPUS


def test_the_counter_lasts_as_long_as_its_last_session(daemon, client, workload):
    first, second = client.open("faults", ALL), client.open("faults", ALL)
    client.call("session.close", session=first)
    workload().do("touch", 20_000)
    assert client.value(second) >= 20_000
    client.call("session.close", session=second)
    assert daemon.perf_descriptors() == 0
    assert client.call("counters.list")["counters"] == []


def test_users_share_without_seeing_each_other(start_daemon, connect):
    daemon = start_daemon("group=users")
    root = connect(daemon)
    member = connect(daemon, user="nobody", groups=[grp.getgrnam("users").gr_gid])
    root.open("faults", ALL, name="secret")
    own = member.open("faults", ALL)
    assert daemon.perf_descriptors() == CPUS
    (counter,) = member.call("counters.list")["counters"]
    # Listing root's private session here would tell what it counts.
    assert counter["clients"] == [{"session": own, "name": None, "owner": "nobody"}]
    assert len(root.call("counters.list")["counters"][0]["clients"]) == 2


def test_a_killed_client_holds_nothing(daemon, client, connect, workload):
    victim = connect(daemon)
    victim.open("cs,faults", ALL)
    holder = workload(pass_fds=[victim.sock.fileno()])
    victim.close()
    assert len(client.sessions()) == 1
    holder.process.kill()
    wait_for(lambda: daemon.perf_descriptors() == 0, "its counters to be released")
    assert client.sessions() == []
    client.open("cs,faults", ALL)


def kernel_reads(daemon):
    """The daemon uses read(2) for counters alone."""
    return int(Path(f"/proc/{daemon.pid}/io").read_text().split("syscr:")[1].split()[0])


def test_readers_that_arrive_together_share_one_read(daemon, connect):
    clients = [connect(daemon) for _ in range(25)]
    sessions = [client.open(["cs", "faults"], ALL) for client in clients]
    clients[0].read(sessions[0])  # The first read also learns which CPUs there can be.
    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        wait_for(lambda: ") T " in Path(f"/proc/{daemon.pid}/stat").read_text(), "it to stop")
        before = kernel_reads(daemon)
        for client, session in zip(clients, sessions):
            client.send(request("session.read", 1, session=session))
        asked = time.monotonic_ns()
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
    (when,) = {client.reply()["result"]["time_ns"] for client in clients}
    assert int(when) >= asked
    # If more CPUs could come online, one more read lists them.
    possible, online = (Path(f"/sys/devices/system/cpu/{name}").read_text() for name in ("possible", "online"))
    assert kernel_reads(daemon) - before == CPUS + (possible != online)


def test_events_join_and_leave_a_pack_without_costing_the_others_a_count(cgroup, daemon, client, workload):
    process = workload()
    process.join(cgroup)
    target = {"cgroup": cgroup.name}
    first, stays = client.open("minor-faults:u", target), client.open(["page-faults:u", "cs"], target)
    process.do("touch", 1000)
    late = client.open(["minor-faults", "{page-faults,major-faults}"], target)
    client.call("session.close", session=first)
    process.do("touch", 2000)
    client.call("session.stop", session=late)
    process.do("touch", 4000)
    client.call("session.start", session=late)
    process.do("touch", 8000)
    for session, pages in (stays, 15_000), (late, 10_000):
        rows = client.read(session)["counts"]
        assert {row["state"] for row in rows} == {"exact"} and int(rows[0]["value"]) == about(pages)


def test_a_clock_that_joins_a_running_pack_runs(daemon, client, workload):
    """The clocks have PMUs of their own, which the kernel does not start under another's leader."""
    client.open(["cs", "faults"], ALL)
    late = client.open("cpu-clock", ALL)
    workload().do("touch", 20_000)
    before = kernel_reads(daemon)
    row = client.row(late)
    assert kernel_reads(daemon) - before <= CPUS + 1
    assert row["state"] == "exact" and int(row["value"]) == pytest.approx(int(row["enabled_ns"]), rel=0.5)


def test_no_reader_gets_a_value_older_than_its_request(cgroup, daemon, connect, workload):
    """Another client keeps reads of the same counter queued, so there is always one to share."""
    process = workload()
    process.join(cgroup)
    busy, client = connect(daemon), connect(daemon)
    theirs, ours = (each.open("page-faults:u", {"cgroup": cgroup.name}) for each in (busy, client))
    for _ in range(20):
        before = client.value(ours)
        busy.send([request("session.read", n, session=theirs) for n in range(2000)])
        process.do("touch", 10)
        assert client.value(ours) - before >= 10
        assert busy.stream.readline().endswith(b"]\n")

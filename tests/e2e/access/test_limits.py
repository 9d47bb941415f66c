# SPDX-License-Identifier: BSD-2-Clause
"""No client can use up the daemon, or hold up another."""

import contextlib
import json
import os
import re
import select
import subprocess

import pytest
from client import Refusal, request
from harness import about, wait_for
from sampling import Sampling
from syscall_tracer import SyscallTracer

pytestmark = pytest.mark.usefixtures("can_count")

MIB = 1 << 20
SIX = "task-clock,faults,minor-faults,major-faults,alignment-faults,emulation-faults"


@pytest.mark.parametrize("key, events", [("sessions", "cs"), ("events", "cs,faults"), ("descriptors", "cs")])
def test_a_limit_covers_all_of_one_users_connections(start_daemon, connect, key, events):
    daemon = start_daemon(f"max-{key}=2" if key != "descriptors" else "max-descriptors=1000")
    first, second = connect(daemon, user="nobody"), connect(daemon, user="nobody")
    target = {"pid": first.process.pid}
    sessions = [first.open(events, target)]
    info = second.call("info")
    limit, each = info["limits"][key], info["usage"][key]
    sessions += [first.open(events, target) for _ in range(limit // each - 1)]
    held = daemon.perf_descriptors()
    refusal = second.refused_open(events, target)
    assert refusal.name == "limit" and f"max-{key}" in refusal.message
    assert daemon.perf_descriptors() == held

    other = connect(daemon, user="daemon")
    other.open(events, {"pid": other.process.pid})
    root = connect(daemon)
    assert root.call("info")["limits"][key] is None
    for _ in range(len(sessions) + 1):
        root.open(events, target)

    first.call("session.close", session=sessions[0])
    second.open(events, target)


def test_subscriptions_are_limited(start_daemon, connect):
    client = connect(start_daemon("max-subscriptions=1"), user="nobody")
    first, second = (client.open("cs", {"pid": client.process.pid}) for _ in range(2))
    for _ in range(2):
        client.call("session.subscribe", session=first)
    refusal = client.refused("session.subscribe", session=second)
    assert refusal.name == "limit" and "max-subscriptions" in refusal.message
    client.call("session.close", session=first)
    client.call("session.subscribe", session=second)


def test_named_sessions_stay_on_the_account(start_daemon, connect, workload):
    daemon = start_daemon("max-sessions=1")
    target = {"pid": workload(user="nobody").pid}
    first, root = connect(daemon, user="nobody"), connect(daemon)
    first.open("cs", target, name="kept")
    first.close()
    root.sessions()
    assert connect(daemon, user="nobody").refused_open("cs", target).name == "limit"


def test_a_connection_over_the_limit_is_told_and_closed(start_daemon, connect):
    daemon = start_daemon("max-connections=2")
    first, second, third = (connect(daemon, user="nobody") for _ in range(3))
    reply = third.receive()
    assert reply["id"] is None and reply["error"]["data"]["name"] == "limit"
    assert "max-connections" in reply["error"]["message"]
    assert third.receive() is None
    first.close()
    wait_for(lambda: second.call("info")["usage"]["connections"] == 1, "the close")
    connect(daemon, user="nobody").call("info")


def test_a_low_soft_limit_on_descriptors_is_raised(start_daemon, connect, workload):
    client = connect(start_daemon(prefix=["prlimit", "--nofile=1024:4096"]))
    process = workload()
    process.do("hire", 223)
    session = client.open(SIX, {"pid": process.pid}, inherit=False)
    process.do("work", 1000)
    assert 223_000 <= int(client.read(session)["counts"][1]["value"]) < 224_000


def test_a_low_hard_limit_refuses_with_the_number_needed(start_daemon, connect, workload):
    daemon = start_daemon(prefix=["prlimit", "--nofile=1024:1024"])
    client, other = connect(daemon), connect(daemon)
    process, small = workload(), workload()
    process.do("hire", 223)
    session = other.open("faults", {"pid": small.pid})

    def counters():
        return sum("perf_event" in each or "/proc/" in each for each in daemon.descriptors())

    before = counters()
    refusal = client.refused_open(SIX, {"pid": process.pid})
    assert refusal.name == "resources"
    assert any(int(number) >= 6 * 224 for number in re.findall(r"\d+", refusal.message)), refusal.message
    wait_for(lambda: counters() == before, "the counters to be closed")
    small.do("touch", 3000)
    assert other.value(session) == about(3000)
    connect(daemon).open(SIX, {"pid": small.pid})


def test_the_daemon_recovers_when_connections_use_every_descriptor(start_daemon, connect, workload):
    daemon = start_daemon(prefix=["prlimit", "--nofile=64:64"])
    first, process = connect(daemon), workload()
    session = first.open("faults", {"pid": process.pid})
    crowd = [connect(daemon) for _ in range(80)]
    wait_for(lambda: len(daemon.descriptors()) == 64, "the crowd to be let in")
    process.do("touch", 3000)
    assert first.value(session) == about(3000)
    for client in crowd:
        client.close()
    wait_for(lambda: len(daemon.descriptors()) < 32, "the crowd to leave")
    assert len(connect(daemon).sessions()) == 1


def test_a_client_that_stops_reading_costs_little_and_loses_nothing(daemon, client, connect):
    slow = connect(daemon)
    line = json.dumps(request("info")).encode() + b"\n"
    client.call("info")
    before = daemon.peak_memory()
    sent = 0
    # Until the daemon has stopped taking requests, though it serves the other client.
    while sent < 100 * MIB:
        for _ in range(0 if select.select([], [slow.sock], [], 0)[1] else 50):
            client.sessions()
        if not select.select([], [slow.sock], [], 0)[1]:
            break
        slow.send(line * 100)
        sent += len(line) * 100
    assert sent < 16 * MIB
    assert all("result" in json.loads(slow.stream.readline()) for _ in range(sent // len(line)))
    slow.call("info")
    daemon.assert_memory_below(before + 32 * MIB)


def test_a_batch_cannot_ask_for_unbounded_output(daemon, client, connect):
    greedy = connect(daemon)
    before = daemon.peak_memory()
    greedy.send([{"jsonrpc": "2.0", "id": 1, "method": "events.list"}] * 8000)
    wait_for(lambda: client.call("info") and select.select([greedy.sock], [], [], 0)[0], "the reply to begin")
    daemon.assert_memory_below(before + 32 * MIB)


def test_a_slow_subscriber_skips_ahead(daemon, client, connect, workload):
    process = workload()
    session = client.open(["faults:u"] * 100, {"pid": process.pid}, name="wide")
    slow = connect(daemon)
    slow.call("session.subscribe", session=session, interval_ms=1)
    # The same readings, taken promptly, measure out more than any buffer holds.
    client.call("session.subscribe", session=session, interval_ms=1)
    received = 0
    while received < 20 * MIB:
        received += len(client.stream.readline())
    process.do("touch", 3000)
    backlog = 0
    while b'"skipped"' not in (line := slow.stream.readline()):
        backlog += len(line)
        assert backlog < 17 * MIB
    assert json.loads(line)["params"]["skipped"] > 0
    wait_for(lambda: int(slow.notification()["params"]["counts"][0]["value"]) >= 3000, "the current total")


def test_one_users_unread_output_is_limited(start_daemon, connect):
    daemon = start_daemon(f"max-buffered={MIB}")
    root = connect(daemon)
    before = daemon.peak_memory()
    requests = (json.dumps(request("events.list")).encode() + b"\n") * 500
    for _ in range(100):
        with contextlib.suppress(ConnectionError):
            connect(daemon, user="nobody").send(requests)
        root.sessions()
    assert connect(daemon, user="daemon").call("info")["limits"]["buffered_bytes"] == MIB
    daemon.assert_memory_below(before + 16 * MIB)


def test_a_client_that_leaves_before_its_replies(daemon, client, connect):
    for _ in range(20):
        hasty = connect(daemon)
        hasty.send((json.dumps(request("info")).encode() + b"\n") * 50)
        hasty.close()
    wait_for(lambda: client.call("info")["usage"]["connections"] == 1, "them to be dropped")


def test_a_process_named_many_times_is_listed_once(nobody, workload):
    # Listed each time, these would be more threads than a target may have.
    process = workload(user="nobody")
    tid = process.do("hire", 300)
    nobody.open("faults", {"pid": [process.pid, tid] * 128})
    assert nobody.call("info")["usage"]["descriptors"] == 301


def test_a_leftover_byte_does_not_keep_a_long_lines_memory(daemon, connect):
    before = daemon.peak_memory()
    for _ in range(50):
        client = connect(daemon)
        client.send(json.dumps(request("info")).encode() + b" " * 1_000_000 + b"\n{")
        assert "result" in client.receive()
    daemon.assert_memory_below(before + 16 * MIB)


def test_one_user_cannot_take_all_of_a_low_hard_limit(start_daemon, connect):
    daemon = start_daemon(prefix=["prlimit", "--nofile=1024:1024"])
    greedy, other = connect(daemon, user="nobody"), connect(daemon, user="daemon")
    target = {"pid": greedy.process.pid}
    greedy.open(["faults"] * 32, target)
    greedy.process.do("hire", 479)
    greedy.open("faults", target)
    assert greedy.refused_open("faults", target).name == "limit"
    other.open(SIX, {"pid": other.process.pid})


def test_a_session_without_counters_follows_no_forks(client, cleanup):
    shell = subprocess.Popen(["sh", "-c", "exec 3<&0; read line; cat <&3 &"], stdin=subprocess.PIPE, bufsize=0)
    cleanup.callback(shell.stdin.close)
    counting, idle = (client.open(event, {"pid": shell.pid}) for event in ("faults", "duration_time"))
    shell.stdin.write(b"\n")
    shell.wait()
    assert client.read(idle).get("exited") and not client.read(counting).get("exited")


def test_a_member_pays_once_for_each_event_on_each_cpu(start_daemon, connect, can_count_cpus, cgroup):
    cpus = os.cpu_count()
    daemon = start_daemon("group=nogroup", f"max-descriptors={3 * cpus}")
    member, root = connect(daemon, user="nobody"), connect(daemon)

    def charged():
        return member.call("info")["usage"]["descriptors"]

    root.open("faults", {"cpus": "all"})
    twins = [member.open("faults,cs,faults", {"cpus": "all"}) for _ in range(3)]
    last = member.open("faults", {"cgroup": cgroup.name})
    assert charged() == 3 * cpus
    assert "max-descriptors" in member.refused_open("cpu-clock", {"cpus": "0"}).message
    # One more on each CPU leads the pack.
    wait_for(lambda: daemon.perf_descriptors() == (3 + 1) * cpus, "the refused session's descriptor to close")
    for session, left in zip([*twins, last], [3, 3, 1, 0]):
        member.call("session.close", session=session)
        assert charged() == left * cpus


def test_a_change_of_period_pays_for_new_threads(start_daemon, connect, can_count_cpus):
    nobody = connect(start_daemon(f"max-descriptors={50 * os.cpu_count()}"), user="nobody")
    sampling = Sampling(nobody, "faults:u", {"pid": nobody.process.pid}, period=100)
    before = nobody.call("info")["usage"]["descriptors"]
    nobody.process.do("hire", 5)
    sampling.call("period", period=200)
    assert nobody.call("info")["usage"]["descriptors"] > before
    nobody.process.do("hire", 50)
    assert "max-descriptors" in nobody.refused("session.period", session=sampling.id, period=300).message
    sampling.call("close")
    assert nobody.call("info")["usage"]["descriptors"] == 0


def test_events_that_cannot_be_counted_take_nothing_from_the_others(start_daemon, connect):
    nobody = connect(start_daemon("max-events=2", "max-unsupported=3"), user="nobody")
    target, absent = {"pid": nobody.process.pid}, "msr/tsc/u"  # the TSC knows no modes

    def used():
        usage = nobody.call("info")["usage"]
        return usage["events"], usage["unsupported_events"], usage["descriptors"]

    session = nobody.open("faults", target)
    _, _, descriptors = used()
    nobody.call("session.close", session=session)
    session = nobody.open(f"{absent},faults,{absent}", target)
    assert [row["state"] for row in nobody.read(session)["counts"]][::2] == ["unsupported"] * 2
    assert used() == (1, 2, descriptors)
    assert "max-unsupported" in nobody.refused_open(f"faults,{absent},{absent}", target).message
    assert "max-events" in nobody.refused_open(f"faults,task-clock,{absent}", target).message
    nobody.call("session.close", session=session)
    assert used() == (0, 0, 0)


def test_public_rows_are_limited(start_daemon, connect):
    nobody = connect(start_daemon("max-public=3"), user="nobody")
    target = {"pid": nobody.process.pid}
    nobody.open("task-clock", target, name="first", public=True, metrics=["cpus-utilized"])
    assert "max-public" in nobody.refused_open("cs,faults", target, name="second", public=True).message
    nobody.open(SIX, target, name="private")
    nobody.call("session.close", session="first")
    nobody.open("cs,faults,task-clock", target, name="second", public=True)


def test_many_users_together_have_a_limit(start_daemon, connect):
    daemon = start_daemon("max-sessions=2", "max-shares=2")
    *early, late = (connect(daemon, user=user) for user in ("nobody", "daemon", "bin"))
    sessions = [each.open("cs", {"pid": each.process.pid}) for each in early * 2]
    target = {"pid": late.process.pid}
    refusal = late.refused_open("cs", target)
    assert refusal.name == "limit" and "max-shares" in refusal.message
    connect(daemon).open("cs", target)
    early[0].call("session.close", session=sessions[0])
    late.open("cs", target)


def test_users_together_leave_root_a_quarter_of_the_descriptors(start_daemon, connect, workload):
    daemon = start_daemon(prefix=["prlimit", "--nofile=256:256"])
    users = [connect(daemon, user=user) for user in ("nobody", "daemon", "bin")]
    for user in users:
        user.call("info")
    for user in users:
        with pytest.raises(Refusal) as refused:
            while user.open("faults", {"pid": user.process.pid}):
                continue
    assert refused.value.name == "resources"
    with pytest.raises(Refusal, match="kept for root"):
        while True:
            late = connect(daemon, user="sys")
            with contextlib.suppress(BrokenPipeError):
                late.send(request("session.list", standing=True))
            if error := late.receive().get("error"):
                raise Refusal(error)
    root, process = connect(daemon), workload()
    sessions = [root.open("faults", {"pid": process.pid}) for _ in range(40)]
    process.do("touch", 3000)
    assert root.value(sessions[-1]) == about(3000)


def test_forks_that_outrun_the_daemon_make_everyone_partial(daemon, nobody, workload, can_count_cpus):
    """A known gap: the rings are the machine's.  What matters is that no count is called exact."""
    session = nobody.open("faults", {"pid": nobody.process.pid})
    stranger = workload(user="daemon")
    stranger.do("pin", min(os.sched_getaffinity(0)))
    with SyscallTracer(daemon.pid, nobody.sock):
        for _ in range(4000):
            stranger.do("thread", 0)
    row = nobody.row(session)
    assert row["state"] == "partial" and "missed some forks" in row["reason"]


def test_replies_shrink_when_all_users_together_have_buffered_enough(start_daemon, connect):
    daemon = start_daemon(f"max-buffered={MIB}", "max-shares=1")
    reader, holder = connect(daemon, user="nobody"), connect(daemon, user="daemon")
    wide = reader.open(["faults"] * 1000, {"pid": reader.process.pid})
    reader.send(request("session.read", session=wide))
    assert b'"result"' in reader.stream.readline()
    holder.send(b" " * (MIB - 20_000))
    watcher = connect(daemon, user="daemon")
    wait_for(lambda: watcher.call("info")["usage"]["buffered_bytes"] >= MIB - 20_000, "the unfinished line")
    assert "max-shares" in reader.refused("session.read", session=wide).message

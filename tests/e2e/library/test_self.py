# SPDX-License-Identifier: BSD-2-Clause
"""A thread that reads its own counters, and what the daemon hands it for that."""

import contextlib
import fcntl
import json
import os
import resource
import socket
import struct
import threading

import pytest
import schema
from cli import objects
from client import request
from harness import about, needs_root, run, wait_for
from inside_program import pages, paused, steps

RESET, DISABLE, PERIOD = 0x2403, 0x2401, 0x40082404


@pytest.fixture
def measure(daemon, program, monkeypatch):
    monkeypatch.setenv("PMCD_CONTROL", str(daemon.socket))
    return lambda text, **options: run(*steps(program, text), **options)


def grant(client, cleanup, events, tid=None):
    """The result of self.open, and the descriptors that came with it."""
    target = {"tid": tid or threading.get_native_id()}
    client.send(request("self.open", events=events, target=target))
    line, fds, _, _ = socket.recv_fds(client.sock, 65536, 32)
    for fd in fds:
        cleanup.callback(os.close, fd)
    result = json.loads(line)["result"]
    schema.check("self.open.result", result)
    assert len(fds) == sum(each["descriptors"] for each in result["grants"])
    return result, fds


def count(fd):
    return struct.unpack("3Q", os.read(fd, 24))[0]


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (8, 8))


@pytest.mark.parametrize("user", [None, "nobody"])
def test_pages_are_counted_without_the_daemon(measure, user):
    text = "open task-clock,page-faults,duration_time touch 1 read 0 touch 1000 read 0"
    clock, faults, duration = objects(measure(text, user=user).stdout)[1]
    assert faults["path"] == "syscall" and faults["count"] == pages(1000)
    assert faults["running"] == faults["enabled"] > 0
    assert clock["count"] > 0 and duration["count"] > 0


def test_threads_share_a_connection_and_nothing_else(measure):
    result = measure("open cs threads 16 open page-faults touch 1 read 0 touch 300 read 0 "
                     "close 0 join 0")
    counts = sorted(row["count"] for (row,) in objects(result.stdout))
    assert len(counts) == 32 and counts[16:] == [pages(300)] * 16


def test_a_program_short_of_descriptors_uses_the_socket(measure):
    text = "open page-faults,cs touch 1 read 0 touch 1000 read 0"
    faults, _ = objects(measure(text, preexec_fn=few_descriptors).stdout)[1]
    assert faults["path"] == "socket" and faults["count"] == pages(1000)


def test_a_child_may_close_the_handle(measure):
    text = "open page-faults,cs child 1 close 0 join 0 read 0 touch 1000 read 0"
    result = measure(text, preexec_fn=few_descriptors)
    # The fork makes the parent fault again on its own pages, of which ASan adds many.
    assert 1000 <= objects(result.stdout)[1][0]["count"] < 1100


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_counting_outlasts_the_daemon(daemon, measure, program, cleanup, end):
    text = "open cs,page-faults pause 0 touch 1 read 0 touch 1000 read 0 close 0"
    with paused(cleanup, steps(program, text)) as process:
        getattr(daemon, end)()
    assert objects(process.output)[1][1]["count"] == pages(1000)


def test_the_socket_says_when_the_daemon_is_lost(daemon, measure, program, cleanup):
    command = steps(program, "open page-faults,cs pause 0 read 0 close 0")
    with paused(cleanup, command, preexec_fn=few_descriptors) as process:
        daemon.kill()
    assert objects(process.output) == ["connection"]


def test_closing_gives_everything_back(daemon, client, measure, program, cleanup):
    with paused(cleanup, steps(program, "open page-faults,cs close 0 pause 0")):
        wait_for(lambda: client.sessions() == [], "the session's end")
        assert daemon.perf_descriptors() == 0


@pytest.mark.parametrize("events, name", [
    ("nonsense", "unknown-event"), (",".join(["cs"] * 17), "invalid-params")])
def test_bad_events_are_refused(measure, events, name):
    result = measure(f"open {events}")
    assert result.returncode == 1 and name in result.stderr


def test_software_events_take_one_read(client, cleanup):
    result, _ = grant(client, cleanup, ["{cs,page-faults}", "duration_time", "task-clock"])
    assert result["grants"] == [{"kind": "perf", "descriptors": 3, "rows": [0, 1, 3]}]


def test_a_holder_disturbs_no_other_session(client, daemon, connect, workload, cleanup):
    target = workload()
    other = connect(daemon)
    session = other.open("page-faults", {"tid": target.pid}, inherit=False)
    (_, (first,)), (_, (second,)) = (
        grant(client, cleanup, ["page-faults"], target.pid) for _ in range(2))
    target.do("touch", 500)
    fcntl.ioctl(first, DISABLE)
    fcntl.ioctl(first, RESET)
    with pytest.raises(OSError):
        fcntl.ioctl(first, PERIOD, struct.pack("Q", 1))
    target.do("touch", 500)
    assert count(first) == 0 and [count(second), other.value(session)] == [about(1000)] * 2


@needs_root
def test_a_grant_has_the_checks_of_a_session(nobody):
    own = {"tid": nobody.process.pid}
    for events, target in [("page-faults", {"tid": os.getpid()}), ("page-faults:k", own)]:
        assert nobody.refused("self.open", events=[events], target=target).name == "denied"


@pytest.mark.parametrize("target", [{"cpus": "all"}, {"pid": 1}, {"tid": [1, 2]}, {}])
def test_only_one_thread_is_granted(client, target):
    assert client.refused("self.open", events=["cs"], target=target).name == "bad-target"


@needs_root
def test_a_breakpoint_is_not_handed_out(start_daemon, can_count, connect, cleanup):
    nobody = connect(start_daemon("allow-pmu=breakpoint"), user="nobody")
    result, _ = grant(nobody, cleanup, ["{mem:0x1000,cs}"], nobody.process.pid)
    assert [each["rows"] for each in result["grants"]] == [[1]]


@needs_root
def test_grants_count_as_sessions(start_daemon, can_count, connect, cleanup):
    nobody = connect(start_daemon("max-sessions=1"), user="nobody")
    grant(nobody, cleanup, ["cs"], nobody.process.pid)
    target = {"tid": nobody.process.pid}
    assert nobody.refused("self.open", events=["cs"], target=target).name == "limit"


@needs_root
def test_descriptors_that_outlive_their_sessions_stay_within_the_limit(
        start_daemon, can_count, connect):
    nobody = connect(start_daemon("max-descriptors=4"), user="nobody")

    def borrow(holder):
        result, fds = grant(nobody, holder, ["cs,page-faults"], nobody.process.pid)
        nobody.call("session.close", session=result["session"])
        return len(fds)

    with contextlib.ExitStack() as holder:
        assert [borrow(holder) for _ in range(4)] == [2, 2, 0, 0]
    with contextlib.ExitStack() as holder:
        wait_for(lambda: borrow(holder) == 2, "a grant, now that the others are closed")

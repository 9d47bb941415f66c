# SPDX-License-Identifier: BSD-2-Clause
"""Sampling through perf.  Page faults at a period of 1 give a truth to count against."""

import collections
import os
import re
import shutil
import signal
import socket
import sys

import pytest
from client import request
from harness import Workload, about, needs_root, run, wait_for
from sampling import KERNEL, Sampling


@pytest.fixture(scope="module")
def function_at(workload_path):
    """Names a place in the workload, from what binutils say of the file."""
    headers = run("readelf", "-lW", workload_path).stdout
    offset, address = (int(each, 16) for each in re.search(r"LOAD +(\S+) (\S+) .* R E", headers).groups())
    symbols = re.findall(r"^(\w+) (\w+) [tT] (\w+)", run("nm", "-S", workload_path).stdout, re.M)

    def find(place):
        at = place[1] - offset + address
        if place[0] == str(workload_path):
            return next((name for start, size, name in symbols if 0 <= at - int(start, 16) < int(size, 16)), None)

    return find


def in_touch(sampling, function_at):
    """How many samples each thread has in the function that takes the faults."""
    sampling.flush()
    return collections.Counter(
        sample.tid for sample, places in sampling.places() if places and function_at(places[0]) == "touch")


@pytest.mark.parametrize("kind", ["pid", "tid", "cpus", "cgroup"])
def test_each_fault_is_a_sample_in_the_right_function(client, workload, function_at, request, kind):
    cgroup = request.getfixturevalue("cgroup") if kind == "cgroup" else None
    process = workload()
    process.do("touch", 1)
    target = {kind: process.pid}
    if kind == "cpus":
        request.getfixturevalue("can_count_cpus")
        target = {kind: "all"}
    elif kind == "cgroup":
        process.join(cgroup)
        target = {kind: cgroup.name}
    sampling = Sampling(client, "faults:u", target, period=1)
    process.do("touch", 3000)
    sampling.call("stop")
    assert in_touch(sampling, function_at)[process.pid] == 3000
    # Other programs fault between the count's last reading and the stop.
    assert kind == "cpus" or sampling.figure("delivered") == client.value(sampling.id)
    assert {(sample.mode, sample.period, len(sample.stack)) for sample in sampling.of("sample")} == {("user", 1, 1)}
    assert (process.pid, "workload") in [(comm.tid, comm.name) for comm in sampling.of("comm")]


def test_a_sample_gives_its_time_cpu_and_callers(client, workload, function_at):
    process, cpu = workload(), max(os.sched_getaffinity(0))
    process.do("pin", cpu)
    sampling = Sampling(client, "faults:u", {"pid": process.pid}, period=100, callers=True)
    before = int(client.read(sampling.id)["time_ns"])
    process.do("touch", 5050)
    after = int(client.read(sampling.id)["time_ns"])
    assert len(sampling.flush()) == 50
    for sample, places in sampling.places():
        assert before < sample.time < after and (sample.cpu, sample.period) == (cpu, 100)
        assert function_at(places[0]) == "touch" and function_at(places[1]) in ("run", "obey_input", "main")


def test_tasks_that_have_ended_can_still_be_named(client, workload, workload_path, function_at):
    process = workload()
    sampling = Sampling(client, "faults:u", {"pid": process.pid}, {"start": "exec"})
    process.do("touch", 100)
    process.become(workload_path)
    process.do("child", 300)
    process.do("thread", 500)
    process.finish()
    assert sorted(in_touch(sampling, function_at).values()) == [300, 500]
    assert [(each.pid, each.name) for each in sampling.of("exec")] == [(process.pid, "workload")]
    child, thread = sampling.of("fork")
    assert (child.parent_pid, child.pid, thread.pid) == (process.pid, child.tid, process.pid)
    assert {each.tid for each in sampling.of("exit")} == {child.tid, thread.tid, process.pid}
    old, new = (each for each in sampling.of("map") if each.name == str(workload_path))
    assert old.inode == workload_path.stat().st_ino
    assert new.inode == old.inode or new.build_id in run("readelf", "-n", workload_path).stdout


def test_any_bytes_in_a_path_come_through(client, workload, folder):
    path = shutil.copy(shutil.which("true"), folder / os.fsdecode(b'"\\%41 \xff\x01\xc3\xa9'))
    process = workload()
    sampling = Sampling(client, "faults:u", {"pid": process.pid})
    process.process.stdin.write(b"spawn " + os.fsencode(path) + b"\n")
    process.answer()
    sampling.flush()
    assert str(path) in [each.name for each in sampling.of("map")]
    assert [each.name for each in sampling.of("exec")] == [path.name]


def test_events_have_their_own_periods(client, workload):
    process = workload()
    process.do("pin", min(os.sched_getaffinity(0)))
    process.do("touch", 1)
    sampling = Sampling(client, "{faults/period=1000/u,minor-faults:u},faults:u,faults/period=1000/u",
                        {"pid": process.pid}, period=100)
    process.do("touch", 5050)
    assert collections.Counter((each.event, each.period) for each in sampling.flush()) == {
        (0, 1000): 5, (1, 100): 50, (2, 100): 50, (3, 1000): 5}


@pytest.mark.parametrize("sample, period", [({}, 250_000), ({"frequency": 1000}, 1_000_000), ({"period": "500000"}, 500_000)])
def test_the_clock_samples_at_its_pace(client, workload, sample, period):
    process = workload()
    sampling = Sampling(client, "cpu-clock", {"pid": process.pid}, **sample)
    wait_for(lambda: process.do("spin", 50) or len(sampling.flush()) >= 100, "samples")
    assert {each.period for each in sampling.flush()} == {period}
    assert len(sampling.of("sample")) * period <= client.value(sampling.id) + period


@pytest.mark.parametrize("user", [None, "nobody"])
def test_the_default_event_works_with_or_without_privilege(start_daemon, connect, perf_refusal, user):
    if reason := perf_refusal("-e", "page-faults:u", user=user):
        pytest.skip(reason)
    client = connect(start_daemon(user=user), user=user)
    sampling = Sampling(client, None, {"pid": client.process.pid}, frequency=4000, callers=True)
    assert sampling.rows[0]["event"] == ("cycles" if client.call("info")["pmu"]["present"] else "cpu-clock")
    wait_for(lambda: client.process.do("touch", 5000) or len(sampling.flush()) >= 10, "samples")


def test_requests_are_clamped_to_the_listed_limits(client, workload):
    target = {"pid": workload().pid}
    (limits,) = (each["period"] for each in client.call("events.list", pattern="cpu-clock")["events"]
                 if each["name"] == "cpu-clock")
    for sample, key in ({}, "default"), ({"period": 1}, "min"), ({"period": str(2**64 - 1)}, "max"):
        assert Sampling(client, "cpu-clock", target, **sample).rows[0]["period"] == limits[key]
    assert Sampling(client, "cpu-clock", target, frequency=10**9).figure("frequency") <= 100_000


def test_a_change_of_period_reaches_children_and_makes_no_sample(client, workload):
    process = workload()
    process.do("pin", min(os.sched_getaffinity(0)))
    sampling = Sampling(client, "faults:u,minor-faults:u", {"pid": process.pid}, period=1000)
    tid = process.do("hire", 1)
    process.do("work", 2500)
    before = len(sampling.flush())
    assert sampling.call("period", event=0, period=200)["sampling"][0]["period"] == "200"
    process.do("work", 150)
    assert before > 0 and [each for each in sampling.flush()[before:] if each.event == 0] == []
    process.do("work", 900)
    assert [(each.tid, each.period) for each in sampling.flush()[before:] if each.event == 0] == [(tid, 200)] * 5
    assert sampling.figure("period", 1) == 1000
    assert [int(row["value"]) for row in client.read(sampling.id)["counts"]] == [about(3560)] * 2


def test_only_a_running_session_samples(client, workload, function_at):
    process = workload()
    sampling = Sampling(client, "faults:u", {"pid": process.pid}, {"start": "manual"})
    for method, pages in (None, 100), ("start", 200), ("stop", 400), ("start", 800):
        if method:
            sampling.call(method)
        process.do("touch", pages)
    assert in_touch(sampling, function_at) == {process.pid: 1000}


def test_samples_come_unasked_even_after_a_shutdown(client, workload):
    process = workload()
    Sampling(client, "faults:u", {"pid": process.pid})
    client.sock.shutdown(socket.SHUT_WR)
    process.do("touch", 10)
    while not any(record[0] == "sample" for record in client.notification()["params"]["records"]):
        pass


def test_what_a_stalled_daemon_misses_is_counted(daemon, client, workload, cleanup):
    process = workload()
    sampling = Sampling(client, "faults:u,minor-faults:u", {"pid": process.pid})
    cleanup.callback(os.kill, daemon.pid, signal.SIGCONT)
    os.kill(daemon.pid, signal.SIGSTOP)
    process.do("pin", min(os.sched_getaffinity(0)))
    process.do("touch", 50_000)
    os.kill(daemon.pid, signal.SIGCONT)
    sampling.flush()
    for event, row in enumerate(client.read(sampling.id)["counts"]):
        assert sampling.figure("lost", event) > 0
        assert sampling.figure("delivered", event) + sampling.figure("lost", event) == int(row["value"]) == about(50_000)


def test_a_slow_reader_loses_samples_and_keeps_its_mappings(start_daemon, can_count, connect, workload):
    daemon = start_daemon("max-buffered=300000")
    client, process = connect(daemon), workload()
    sampling = Sampling(client, "faults:u", {"pid": process.pid})
    process.do("touch", 200_000)
    process.do("spawn", shutil.which("true"))
    sampling.flush()
    assert sampling.figure("lost") > 100_000
    assert sampling.figure("delivered") + sampling.figure("lost") == client.value(sampling.id)
    assert [each.name for each in sampling.of("exec")] == ["true"]
    daemon.assert_memory_below(16 << 20)


@pytest.mark.parametrize("user", [None, "nobody"])
def test_stuck_readers_cost_another_nothing(start_daemon, can_count, connect, workload, user):
    daemon = start_daemon("max-buffered=1000000")
    noisy, quiet = workload(user=user), workload(user=user)
    for _ in range(4):
        Sampling(connect(daemon, user=user), "faults:u", {"pid": noisy.pid})
    noisy.do("touch", 50_000)
    client = connect(daemon, user=user)
    sampling = Sampling(client, "faults:u", {"pid": quiet.pid})
    quiet.do("touch", 1000)
    assert len(sampling.flush()) == about(1000) and sampling.figure("lost") == 0
    assert client.call("events.list")


def test_unread_samples_keep_their_rings_charged(daemon, client, connect, workload):
    stuck, process = connect(daemon), workload()
    sampling = Sampling(stuck, "faults:u", {"pid": process.pid})
    process.do("touch", 20_000)
    stuck.send(request("session.close", session=sampling.id))
    wait_for(lambda: client.sessions() == [], "the session to close")
    assert client.call("info")["usage"]["ring_bytes"] > 0
    stuck.reply()
    assert client.call("info")["usage"]["ring_bytes"] == 0


@needs_root
def test_ring_memory_is_limited_and_given_back(start_daemon, can_count, connect):
    daemon = start_daemon("max-rings=262144")
    nobody = connect(daemon, user="nobody")
    target = {"pid": nobody.process.pid}
    sessions = [Sampling(nobody, "faults", target) for _ in range(2)]
    refusal = nobody.refused_open("faults", target, sample={})
    assert refusal.name == "limit" and "max-rings" in refusal.message
    for each in sessions:
        each.call("close")
    assert nobody.call("info")["usage"]["ring_bytes"] == daemon.perf_descriptors() == 0


@pytest.mark.parametrize("event, params, name, words", [
    ("faults", {"sample": {"period": 0}}, "invalid-params", "above 0"),
    ("faults", {"sample": {"period": "-1"}}, "invalid-params", "above 0"),
    ("faults", {"sample": {"period": 1, "frequency": 1}}, "invalid-params", "not both"),
    ("faults", {"sample": {"chain": True}}, "invalid-params", "callers"),
    ("faults", {"sample": {"callers": 1}}, "invalid-params", "true or false"),
    ("faults", {"sample": {}, "name": "kept"}, "invalid-params", "connection"),
    ("faults/period=1,freq=1/", {"sample": {}}, "bad-event", "one period"),
    ("faults/period=1/", {}, "bad-event", "is for sampling"),
    ("cycles:pppp", {"sample": {}}, "bad-event", ":ppp"),
    ("faults:p", {"sample": {}}, "unsupported", "precise"),
    ("faults,duration_time", {"sample": {}}, "unsupported", "duration_time"),
], ids=str)
def test_bad_requests_leave_nothing(daemon, client, workload, event, params, name, words):
    refusal = client.refused_open(event, {"pid": workload().pid}, **params)
    assert refusal.name == name and words in refusal.message
    assert client.call("info")["usage"]["ring_bytes"] == daemon.perf_descriptors() == 0


def test_an_event_that_cannot_be_counted_is_refused(daemon, client, workload):
    if client.call("info")["pmu"]["present"]:
        pytest.skip("this machine has a PMU")
    assert "PMU" in client.refused_open("faults,cycles", {"pid": workload().pid}, sample={}).message
    assert daemon.perf_descriptors() == 0


def test_a_counting_session_has_no_period(client, workload):
    session = client.open("faults", {"pid": workload().pid})
    assert "only counts" in client.refused("session.period", session=session, period=5).message
    assert "only counts" in client.refused("session.flush", session=session).message


def test_root_sees_the_kernel_and_where_it_was_entered(client, workload, can_count_cpus):
    process = workload()
    sampling = Sampling(client, "cs", {"pid": process.pid}, callers=True)
    process.do("nap", 20)
    assert len(sampling.flush()) >= 10
    for sample, places in sampling.places():
        assert sample.mode == "kernel" and min(sample.stack[:sample.kernel]) >= KERNEL
        assert places[0][0] is not None


def test_a_huge_list_of_mappings_is_cut_short_and_owned_up_to(start_daemon, can_count, connect, folder, cleanup):
    path = folder.joinpath(*["d" * 250] * 15)
    path.parent.mkdir(parents=True)
    path.write_bytes(b"x")
    script = """if True:
        import ctypes, mmap, os, sys
        fd, libc = os.open(sys.argv[1], os.O_RDONLY), ctypes.CDLL(None)
        for _ in range(6000):
            libc.mmap(None, 1, mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE, fd, 0)
        print("ready", flush=True)
        sys.stdin.read()"""
    process = Workload([sys.executable, "-c", script, path])
    cleanup.callback(process.finish)
    sampling = Sampling(connect(start_daemon("max-buffered=100000000")), "faults:u", {"pid": process.pid})
    sampling.flush()
    assert 1000 < len(sampling.of("map")) < 3000
    assert [each.event for each in sampling.of("lost")] == [-1]

# SPDX-License-Identifier: BSD-2-Clause
"""Snapshots: through libpmcd, and as the bare descriptor that the daemon passes."""

import contextlib
import ctypes
import fcntl
import json
import mmap
import os
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
import schema
from client import Refusal, request
from harness import PATIENCE, about, identity, needs_root, proc_status, run, wait_for
from simulator import SECOND

FIELDS = ("event", "state", "value", "low", "high", "raw", "enabled_ns", "running_ns")
LIVE, DROPPED = 0, 3
PAGE = mmap.PAGESIZE


class Poller:
    """A running tests/programs/poller."""

    def __init__(self, process):
        self.process = process

    def read(self):
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the read hangs"
        return json.loads(self.process.stdout.readline())

    def until(self, condition):
        return wait_for(lambda: condition(read := self.read()) and read, "the snapshot")

    def until_status(self, status):
        return self.until(lambda read: read["status"] == status)

    def after(self, reading):
        return self.until(lambda read: int(read["time_ns"]) > int(reading["time_ns"]))


@pytest.fixture
def poll(program, cleanup):
    def start(daemon, session, ms=1, user=None, prefix=()):
        process = cleanup.enter_context(subprocess.Popen(
            [*prefix, program("tests/programs/poller"), str(session), str(ms)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=os.environ | {"PMCD_CONTROL": str(daemon.socket)}, **identity(user)))
        poller = Poller(process)
        poller.read()
        return poller

    return start


def fetch(client, session, **params):
    """The id and the descriptor, as a file, of a new snapshot."""
    message = request("snapshot.open", session=session, **params)
    client.send(message)
    line, fds, _, _ = socket.recv_fds(client.sock, 65536, 2)
    reply = json.loads(line)
    if "error" in reply:
        assert not fds
        raise Refusal(reply["error"])
    schema.check("request", message)
    schema.check("snapshot.open.result", reply["result"])
    (fd,) = fds
    return reply["result"]["snapshot"], open(fd, "rb", buffering=0)


def head(file):
    names = ("version", "id", "nrows", "opened_ns", "status", "sequence", "due_ns")
    return dict(zip(names, struct.unpack("7Q", os.pread(file.fileno(), 56, 0))))


def faults(read):
    return int(read["counts"][0]["value"])


def rows(reading):
    return [{key: row[key] for key in FIELDS} for row in reading["counts"]]


def test_it_follows_the_pages_touched_to_the_targets_end(daemon, client, workload, poll):
    process = workload()
    session = client.open("faults:u", {"pid": process.pid}, name="job")
    poller = poll(daemon, "job")
    process.do("touch", 3000)
    first = poller.after(client.read(session))
    assert faults(first) == about(3000) and first["running"]

    client.call("session.reset", session=session)
    process.do("touch", 500)
    second = poller.after(reading := client.read(session))
    assert faults(second) == about(500) and first["epoch"] != second["epoch"] == reading["epoch"]

    process.finish()
    assert rows(poller.until_status("exited")) == rows(client.read(session))
    assert client.call("info")["usage"]["subscriptions"] == 0


def test_every_state_is_as_session_read_gives_it(start_sim, poll):
    sim = start_sim("skx,counters=4")
    raw = sim.raw_events()
    many = [raw[name] for name in ("branches", "calls", "returns", "loads", "stores", "l1d-misses")]
    sim.client.open([*many, "instructions:D", "ibs-op"], {"cpus": "all"}, name="job", start="manual")
    poller = poll(sim.daemon, "job")
    states = set()

    def compare():
        reading = sim.client.read("job")
        read = poller.until(lambda read: read["time_ns"] == reading["time_ns"])
        assert rows(read) == rows(reading)
        assert [read[key] for key in ("epoch", "elapsed_ns", "running")] == [
            reading[key] for key in ("epoch", "elapsed_ns", "running")]
        states.update(row["state"] for row in read["counts"])

    compare()
    sim.client.call("session.start", session="job")
    sim.advance(SECOND)
    compare()
    assert states == {"uncounted", "unsupported", "exact", "estimated"}


def test_a_killed_daemon_leaves_totals_that_never_fall(start_daemon, connect, workload, poll, folder, can_count):
    process = workload()
    daemon = start_daemon(f"state-dir={folder}/state")
    connect(daemon).open("faults:u", {"pid": process.pid}, name="job")
    poller = poll(daemon, "job")
    process.do("touch", 3000)
    poller.until(lambda read: faults(read) >= 3000)
    daemon.kill()
    last = poller.until_status("stale")
    assert faults(last) == about(3000) and poller.read() == last

    restored = poll(start_daemon(f"state-dir={folder}/state"), "job").read()
    (row,) = restored["counts"]
    assert (row["state"], row["high"]) == ("partial", None)
    assert faults(restored) >= faults(last) and int(restored["gap_ns"]) > 0


def test_a_daemon_killed_in_the_middle_of_a_write(daemon, client, poll, cleanup):
    nrows = 1000
    client.open(["duration_time"] * nrows, {"pid": os.getpid()}, name="job")
    poller = poll(daemon, "job")
    process = Path(f"/proc/{poller.process.pid}")
    start = int(re.search(r"(?m)^(\w+)-.*pmcd-snapshot", (process / "maps").read_text())[1], 16)
    memory = cleanup.enter_context((process / "mem").open("rb", buffering=0))
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)

    def word(index):
        return struct.unpack("Q", os.pread(memory.fileno(), 8, start + 8 * index))[0]

    def stopped_half_way():
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, daemon.pid, os.WSTOPPED)
        spare = 8 + (word(5) + 1) % 2 * (5 + 7 * nrows)
        if word(spare + 2) != word(spare + 5 + 7 * (nrows - 1) + 1):
            return True
        daemon.process.send_signal(signal.SIGCONT)
        return False

    wait_for(stopped_half_way, "a stop between a bank's first word and its last")
    daemon.kill()
    read = poller.read()
    assert {row["value"] for row in read["counts"]} == {read["elapsed_ns"]}


def test_a_daemon_that_is_held_up_is_stale_until_it_goes_on(daemon, client, poll, cleanup):
    client.open("faults:u", {"pid": os.getpid()}, name="job")
    poller = poll(daemon, "job")
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
    daemon.process.send_signal(signal.SIGSTOP)
    poller.until_status("stale")
    daemon.process.send_signal(signal.SIGCONT)
    poller.until_status("live")


def test_no_read_is_torn_or_makes_a_system_call(daemon, client, program, folder):
    if shutil.which("strace") is None:
        pytest.skip("needs strace")
    client.open(["duration_time"] * 1000, {"pid": os.getpid()}, name="job")
    # LeakSanitizer cannot work under a tracer.
    env = os.environ | {"PMCD_CONTROL": str(daemon.socket), "ASAN_OPTIONS": "detect_leaks=0"}
    result = run("strace", "-o", folder / "calls", program("tests/programs/poller"), "job", 1, 1000, env=env)
    assert (result.returncode, result.stderr) == (0, "")
    calls = (folder / "calls").read_text().splitlines()
    begin = next(i for i, line in enumerate(calls) if '"begin' in line)
    assert '"end' in calls[begin + 1]


@pytest.mark.parametrize("status", ["closed", "dropped"])
def test_the_end_comes_with_the_last_totals(daemon, client, workload, poll, status):
    process = workload()
    client.open("faults:u", {"pid": process.pid}, name="job")
    poller = poll(daemon, "job", ms=86_400_000)
    process.do("touch", 3000)
    assert (poller.read()["status"], faults(poller.read())) == ("live", about(0))
    if status == "closed":
        client.call("session.close", session="job")
        assert faults(poller.until_status(status)) == about(3000)
    else:
        daemon.stop()
        poller.until_status(status)


@needs_root
@pytest.mark.parametrize("shift", [100000, -1])
def test_a_reader_in_another_time_namespace(daemon, client, poll, shift):
    prefix = ["unshare", "--time", f"--monotonic={shift}", "--fork"]
    if run(*prefix, "true").returncode != 0:
        pytest.skip("needs time namespaces")
    client.open("faults:u", {"pid": os.getpid()}, name="job")
    poller = poll(daemon, "job", prefix=prefix)
    poller.until_status("live")
    daemon.kill()
    poller.until_status("stale")


def test_the_holder_can_only_read(client):
    id, file = fetch(client, client.open("faults:u", {"pid": os.getpid()}), interval_ms=1)
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    size, punch_hole = ctypes.c_long(PAGE), 3
    with file, open(f"/proc/self/fd/{file.fileno()}", "r+b", buffering=0) as reopened:
        for fd in file.fileno(), reopened.fileno():
            for attempt in (lambda: os.pwrite(fd, b"x", 0), lambda: os.pwrite(fd, b"x", PAGE),
                            lambda: os.ftruncate(fd, 0), lambda: os.ftruncate(fd, 2 * PAGE),
                            lambda: os.posix_fallocate(fd, 0, 2 * PAGE),
                            lambda: mmap.mmap(fd, PAGE), lambda: fcntl.fcntl(fd, fcntl.F_ADD_SEALS, 0),
                            lambda: os.open(f"/proc/self/fd/{fd}", os.O_RDWR | os.O_TRUNC)):
                with pytest.raises(PermissionError):
                    attempt()
            assert libc.fallocate(fd, punch_hole, ctypes.c_long(0), size) == -1
            page = ctypes.c_void_p(libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, fd, ctypes.c_long(0)))
            assert ctypes.c_uint64.from_address(page.value).value == 1
            assert libc.mprotect(page, size, mmap.PROT_READ | mmap.PROT_WRITE) == -1
            assert libc.madvise(page, size, mmap.MADV_REMOVE) == -1
            assert libc.munmap(page, size) == 0
        before = head(file)
        wait_for(lambda: head(file)["sequence"] > before["sequence"], "a refresh")
        assert [before[key] for key in ("version", "id", "nrows", "status")] == [1, id, 1, LIVE]


def test_others_get_a_public_session_once_a_second(daemon, client, nobody, poll):
    target = {"pid": os.getpid()}
    private = client.open("faults:u", target, name="private")
    for session in private, "root/private":
        assert nobody.refused("snapshot.open", session=session).name == nobody.refused(
            "session.subscribe", session=session).name
    client.open("faults:u", target, name="open", public=True)
    poller = poll(daemon, "root/open", user="nobody")
    first = poller.read()
    assert int(poller.after(first)["time_ns"]) - int(first["time_ns"]) >= SECOND


def test_snapshots_end_one_by_one_and_leave_the_daemon_idle(daemon, client, connect, cleanup):
    session = client.open("faults:u", {"pid": os.getpid()})
    other = connect(daemon)
    descriptors = other.call("info") and len(daemon.descriptors())
    (first, one), (_, two) = (fetch(other, session, interval_ms=1) for _ in range(2))
    cleanup.enter_context(one), cleanup.enter_context(two)
    client.call("snapshot.close", snapshot=first)
    other.call("session.unsubscribe", session=session)
    assert (head(one)["status"], head(two)["status"]) == (LIVE, LIVE)
    assert len(daemon.descriptors()) == descriptors
    other.call("snapshot.close", snapshot=first)
    assert (head(one)["status"], head(two)["status"]) == (DROPPED, LIVE)
    other.close()
    wait_for(lambda: head(two)["status"] == DROPPED, "the end of the second")

    def slept_through_a_pause():
        before = proc_status(daemon.pid)["voluntary_ctxt_switches"]
        select.select([], [], [], 0.2)
        return proc_status(daemon.pid)["voluntary_ctxt_switches"] == before

    wait_for(slept_through_a_pause, "the daemon to stop waking")
    assert "pmcd-snapshot" not in Path(f"/proc/{daemon.pid}/maps").read_text()


def test_each_counts_as_a_subscription(start_daemon, connect, can_count):
    nobody = connect(start_daemon("max-subscriptions=1"), user="nobody")
    session = nobody.open("faults:u", {"pid": nobody.process.pid})
    assert nobody.refused("snapshot.open", session=session, interval_ms=0).name == "invalid-params"
    id = nobody.call("snapshot.open", session=session)["snapshot"]
    assert nobody.call("info")["usage"]["buffered_bytes"] >= PAGE
    for method in "snapshot.open", "session.subscribe":
        assert "max-subscriptions" in nobody.refused(method, session=session).message
    nobody.call("snapshot.close", snapshot=id)
    assert nobody.call("info")["usage"]["buffered_bytes"] < PAGE
    nobody.call("session.subscribe", session=session)


def test_memory_counts_until_its_holder_lets_go(start_daemon, connect, can_count):
    nobody = connect(start_daemon(f"max-buffered={256 * PAGE}"), user="nobody")
    session = nobody.open("faults:u", {"pid": nobody.process.pid})
    for _ in range(2):
        with contextlib.ExitStack() as held:
            for _ in range(256):
                id, file = fetch(nobody, session)
                held.enter_context(file)
                nobody.call("snapshot.close", snapshot=id)
            with pytest.raises(Refusal, match="still mapped or open"):
                fetch(nobody, session)


def test_a_pattern_of_cgroups_has_none(start_daemon, connect, cgroup):
    client = connect(start_daemon(f"session=s -e faults -G {cgroup.name}/*"))
    assert "subscribe" in client.refused("snapshot.open", session="system/s").message
    assert "snapshot" in client.call("info")["features"]

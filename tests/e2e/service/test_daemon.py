# SPDX-License-Identifier: BSD-2-Clause
"""The daemon as a service: its config, signals, socket and privileges."""

import os
import signal
import stat
import time
import types
from pathlib import Path

import pytest
from harness import IS_ROOT, PATIENCE, ROOT, about, needs_root, proc_status, run, wait_for


@pytest.fixture
def config(folder):
    return folder / "pmcd.conf"


@pytest.fixture
def pmcd(program, folder):
    """Runs pmcd until it exits or detaches, with every path in the test's folder."""

    def start(*flags):
        return run(program("pmcd/pmcd"), "-f", os.devnull, "-o", f"state-dir={folder}",
                   "-P", folder / "pmcd.pid", "-s", folder / "pmcd.sock", *flags)

    return start


@pytest.fixture
def limits(connect):
    """The limits that a daemon applies to an ordinary user."""
    who = {"user": "nobody"} if IS_ROOT else {}
    return lambda daemon: connect(daemon, **who).call("info")["limits"]


def test_the_sample_config_parses_with_its_examples_switched_on(pmcd, config):
    sample = ROOT / "pmcd/pmcd.conf.sample"
    lines = sample.read_text().splitlines()
    examples = [line[1:] for line in lines if line[:1] == "#" and line[1:2].isalpha()]
    assert examples
    config.write_text("\n".join(examples))
    for path in sample, config:
        result = pmcd("-n", "-f", path)
        assert result.returncode == 0, result.stderr


def test_checking_the_config_starts_nothing(pmcd, folder):
    assert pmcd("-n").returncode == 0
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("text", [
    b"max-sessions 7\nmax-events 9\n",
    b"max-sessions 7\r\nmax-events 9\r\n",
    b"\xef\xbb\xbfmax-sessions 7\nmax-events 9\n",
    b"\tmax-sessions\t\t7\t\nmax-events 9\n",
    b"max-sessions 7\nmax-events 9",
    b"# caf\xe9\n\nmax-sessions 7 # seven\n  # more\nmax-events 9\n",
], ids=["plain", "CRLF", "byte-order mark", "tabs", "no last newline", "comments"])
def test_config_forms(start_daemon, limits, config, text):
    config.write_bytes(text)
    found = limits(start_daemon(config=config))
    assert (found["sessions"], found["events"]) == (7, 9)


@pytest.mark.parametrize("line, cause", [
    ("colour red", "colour"), ("backend", "backend"), ("backend fast", "fast"), ("log-level loud", "loud"),
    ("max-sessions -1", "-1"), ("max-sessions 4kjunk", "4kjunk"), ("max-sessions 1 2", "max-sessions"),
    ("max-events " + "9" * 30, "max-events"), ("max-events 1\0002", ""),
])
@pytest.mark.parametrize("mode", ["-n", "-d"])
def test_a_bad_line_is_reported_with_file_and_line(pmcd, config, line, cause, mode):
    config.write_text(f"# a comment\n\n{line}\nbackend perf\n")
    result = pmcd(mode, "-f", config)
    assert result.returncode != 0
    assert f"{config}:3: " in result.stderr and cause in result.stderr


@pytest.mark.parametrize("flags, cause", [
    (["-o", "colour=red"], "colour"), (["-o", "backend"], "backend"), (["-z"], "usage"), (["extra"], "usage"),
    (["-f", "/nonexistent/pmcd.conf"], "/nonexistent/pmcd.conf"), (["-f", "/"], "directory"),
    (["-s", "/tmp/" + "x" * 200], "long"),
], ids=lambda value: str(value)[:30])
def test_a_bad_command_line_is_explained_before_detaching(pmcd, folder, flags, cause):
    result = pmcd(*flags)
    assert result.returncode != 0 and cause in result.stderr
    assert not (folder / "pmcd.pid").exists()


def test_a_reload_keeps_sessions_and_a_bad_one_keeps_the_config(
        start_daemon, connect, limits, workload, config, can_count):
    config.write_text("max-sessions 7\nmax-events 100\nmax-connections 50\n")
    daemon = start_daemon("max-events=9", config=config)
    client, process = connect(daemon), workload()
    session = client.open("faults:u", {"pid": process.pid})
    epoch = client.read(session)["epoch"]
    process.do("touch", 1000)

    config.write_text("max-sessions 8\nmax-events 100\n")
    daemon.reload()
    good = limits(daemon)
    assert (good["sessions"], good["events"]) == (8, 9) and good["connections"] != 50

    config.write_text("max-sessions 20\ncolour red\n")
    daemon.reload("keeping the old configuration")
    assert f"{config}:2: " in daemon.log()
    config.unlink()
    daemon.reload("keeping the old configuration")
    assert limits(daemon) == good

    process.do("touch", 2000)
    assert client.value(session) == about(3000) and client.read(session)["epoch"] == epoch


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_end_cleans_up(start_daemon, connect, folder, number):
    daemon = start_daemon(flags=["-P", folder / "pmcd.pid"])
    client = connect(daemon)
    assert client.call("info")["pid"] == int((folder / "pmcd.pid").read_text()) == daemon.pid
    daemon.process.send_signal(number)
    assert client.receive() is None
    assert daemon.process.wait(60) == 0
    assert not daemon.socket.exists() and not (folder / "pmcd.pid").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_more_signals_do_not_cut_the_exit_short(start_daemon, folder, number):
    daemon = start_daemon(flags=["-P", folder / "pmcd.pid"])
    daemon.process.terminate()
    deadline = time.monotonic() + PATIENCE
    while daemon.process.poll() is None and time.monotonic() < deadline:
        daemon.process.send_signal(number)
        time.sleep(0.0001)  # an unbroken flood could keep it in its handler
    assert daemon.process.returncode == 0 and not (folder / "pmcd.pid").exists()


def test_a_killed_daemon_is_replaced_without_force(start_daemon, connect, workload, folder, can_count):
    process = workload()
    for _ in range(2):
        daemon = start_daemon(socket=folder / "pmcd.sock", flags=["-P", folder / "pmcd.pid"])
        client = connect(daemon)
        client.open("faults:u", {"pid": process.pid}, name="job")
        process.do("touch", 3000)
        assert client.value("job") == about(3000)
        daemon.kill()
        assert daemon.socket.exists()


def test_a_live_socket_is_left_alone(start_daemon, connect, pmcd):
    daemon = start_daemon()
    result = pmcd("-d", "-s", daemon.socket)
    assert result.returncode != 0 and str(daemon.socket) in result.stderr
    assert connect(daemon).call("info")["pid"] == daemon.pid


def test_a_file_that_is_no_socket_is_left_alone(pmcd, folder):
    (folder / "pmcd.sock").write_text("precious")
    result = pmcd("-d")
    assert result.returncode != 0 and "socket" in result.stderr
    assert (folder / "pmcd.sock").read_text() == "precious"


def test_it_listens_before_it_detaches(program, pmcd, connect, limits, folder, config):
    config.write_text("max-sessions 7\n")
    pidfile, daemon = folder / "pmcd.pid", types.SimpleNamespace(socket=folder / "pmcd.sock")
    # Relative paths must keep their meaning after the daemon leaves this folder.
    result = run(program("pmcd/pmcd"), "-f", config.name, "-o", f"state-dir={folder}", "-P", pidfile.name,
                 "-s", daemon.socket.name, cwd=folder)
    assert result.returncode == 0, result.stderr
    pid = connect(daemon).call("info")["pid"]
    try:
        assert int(pidfile.read_text()) == pid
        assert os.getsid(pid) != os.getsid(0)
        second = pmcd("-s", folder / "second.sock")
        assert second.returncode != 0 and str(pid) in second.stderr
        config.write_text("max-sessions 8\n")
        os.kill(pid, signal.SIGHUP)
        wait_for(lambda: limits(daemon)["sessions"] == 8, "the reload")
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_for(lambda: list(folder.iterdir()) == [config], "the socket and pidfile to go")


@needs_root
def test_root_keeps_only_the_capabilities_that_counting_needs(daemon, client):
    dac_read_search, ipc_lock, sys_ptrace, sys_admin, perfmon = 2, 14, 19, 21, 38
    needed = sum(1 << bit for bit in (dac_read_search, ipc_lock, sys_ptrace, sys_admin, perfmon))
    client.call("info")
    status = proc_status(daemon.pid)
    for key in "CapEff", "CapPrm", "CapInh":
        assert int(status[key], 16) & ~needed == 0, f"{key} is {status[key]}"
    assert status["NoNewPrivs"] == "1"
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o666


def test_an_ordinary_users_daemon_does_what_the_kernel_allows(start_daemon, connect, workload, perf_refusal):
    who = {"user": "nobody"} if IS_ROOT else {}
    daemon = start_daemon(**who)
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o600
    client, process = connect(daemon, **who), workload(**who)
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if not perf_refusal("-e", "page-faults:u", **who):
        session = client.open("page-faults", {"pid": process.pid})
        process.do("touch", 3000)
        assert client.value(session) == about(3000)
    if paranoid > 0:
        refusal = client.refused_open("page-faults", {"cpus": "all"})
        causes = ["perf_event_paranoid"] + ["seccomp"] * (proc_status("self")["Seccomp"] != "0")
        assert refusal.name == "denied" and any(cause in refusal.message for cause in causes)


def test_seccomp_is_named_as_the_cause(start_daemon, connect, workload, program):
    client = connect(start_daemon(prefix=[program("tests/programs/noperf")]))
    refusal = client.refused_open("page-faults:u", {"pid": workload().pid})
    assert refusal.name == "denied" and "seccomp" in refusal.message

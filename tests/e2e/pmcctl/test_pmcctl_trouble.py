# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl when the daemon shuts down or is stuck, and when its input has no end."""

import os
import re
import signal
import socket
import struct
from pathlib import Path

import pytest
import schema
from cli import Pmcctl, finish, objects, offline, pmcctl, records  # noqa: F401
from harness import PATIENCE, about, proc_status, wait_for

FAULTS = ("stat", "-e", "page-faults,duration_time")
REASON = "pmcd was stopped or restarted"
MIB = 1 << 20

# This is less than the minute after which pmcctl gives up on any request.
SOONER = 45


def await_subscriber(client, count=1):
    wait_for(lambda: client.call("info")["usage"]["subscriptions"] == count, "pmcctl to subscribe")


def order(process, line):
    process.stdin.write(line + "\n")
    process.stdin.flush()
    process.stdout.readline()


def freeze(daemon, cleanup):
    daemon.process.send_signal(signal.SIGSTOP)
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
    wait_for(lambda: proc_status(daemon.pid)["State"][0] == "T", "pmcd to stop")


def catches_sigterm(process):
    return int(proc_status(process.pid)["SigCgt"], 16) >> (signal.SIGTERM - 1) & 1


@pytest.mark.parametrize("flags, pattern", [
    ([], rf">= ([\d,]+) +page-faults .*>= [\d,]+ +ns +duration_time.*partial: {REASON}"),
    (["--csv"], rf"page-faults,partial,(\d+),\d+,,.*{REASON}.*duration_time,partial"),
    (["-x,"], rf"(\d+),,page-faults,\d+,99\.99,.*duration_time,\d+,99\.99.*is partial: {REASON}"),
    (["--json"], rf'"page-faults","state":"partial","value":"(\d+)".*{REASON}'),
])
def test_shutdown_leaves_a_partial_count(pmcctl, daemon, client, workload, flags, pattern):
    target = workload()
    stat = pmcctl.spawn(*FAULTS, *flags, "-p", target.pid)
    await_subscriber(client)
    target.do("touch", 3000)
    daemon.stop()
    status, report = finish(stat)
    assert status == 125
    assert int(re.search(pattern, report, re.S)[1].replace(",", "")) == about(3000)


@pytest.mark.parametrize("flags", [[], ["-I", 20]])
def test_shutdown_leaves_each_threads_count(pmcctl, daemon, client, workload, flags):
    target = workload()
    worker = target.do("hire", 1)
    stat = pmcctl.spawn("stat", "-e", "faults", "--per-thread", "--json", *flags, "-p", target.pid,
                        "sh", "-c", "echo; exec cat")
    stat.stdout.readline()
    target.do("touch", 1000)
    lines = stat.stderr.readline() if flags else ""
    target.do("work", 3000)
    await_subscriber(client, 1 + len(os.listdir(f"/proc/{target.pid}/task")))
    daemon.stop()
    stat.stdin.close()
    readings = objects(lines + stat.stderr.read())
    assert stat.wait() == 125
    assert [(row["tid"], row["state"], int(row["value"])) for row in readings[-1]["counts"]
            if row["tid"] == worker] == [(worker, "partial", about(3000))]
    for row in readings[-1]["counts"] if flags else []:
        assert int(row["value"]) == sum(int(each["lap"]["value"]) for reading in readings
                                        for each in reading["counts"] if each["tid"] == row["tid"])


def test_shutdown_during_a_repeated_command(pmcctl, daemon, client, workload_path, folder):
    script = f"test -e {folder}/ran && exec {workload_path}; touch {folder}/ran"
    stat = pmcctl.spawn(*FAULTS, "--json", "-r3", "sh", "-c", script)
    assert stat.stdout.readline() == "ready\n"
    await_subscriber(client)
    order(stat, "touch 3000")
    daemon.stop()
    status, report = finish(stat)
    first, second = (each["counts"][0] for each in objects(report))
    assert (status, first["state"], second["state"]) == (125, "exact", "partial")
    assert int(second["value"]) > 3000


def test_laps_add_up_after_a_shutdown(pmcctl, daemon, can_count_cpus):
    stat = pmcctl.spawn("stat", "--json", "-a", "-A", "-I", 200, "-e", "cpu-clock", "-M", "cpus-utilized")
    lines = stat.stderr.readline()
    daemon.stop()
    readings = objects(lines + stat.stderr.read())
    schema.check("session.read.result", readings[-1])
    for pick in (lambda each: each["counts"][0]), (lambda each: each["counts"][0]["cpus"][0]):
        rows = [pick(each) for each in readings]
        assert sum(int(row["lap"]["value"]) for row in rows) == int(rows[-1]["value"])
        assert rows[-1]["lap"]["state"] == "partial"
    assert readings[-1]["metrics"][0]["state"] == "partial" and finish(stat)[0] == 125


def test_shutdown_keeps_every_sample(pmcctl, daemon, client, workload, folder):
    target = workload()
    record = pmcctl.spawn("record", "-j", "-e", "faults:u", "-c1", "-p", target.pid, "-o", folder / "data")
    await_subscriber(client)
    record.send_signal(signal.SIGSTOP)
    target.do("touch", 15_000)
    daemon.process.terminate()
    wait_for(lambda: not daemon.socket.exists(), "the shutdown")
    record.send_signal(signal.SIGCONT)
    status, report = finish(record)
    assert status == 125 and "ended early" in report
    assert int(objects(report.splitlines()[-1])[0]["samples"]) == about(15_000)
    daemon.process.wait(PATIENCE)


def test_signals_end_every_command_while_the_daemon_is_stuck(pmcctl, daemon, client, workload, folder, cleanup):
    target, script = workload(), ("sh", "-c", "echo $$; exec sleep 600")
    wrappers = [pmcctl.spawn(*FAULTS, *script), pmcctl.spawn("record", "-o", folder / "a", *script)]
    commands = [int(each.stdout.readline()) for each in wrappers]
    others = [pmcctl.spawn("record", "-o", folder / "b", "-p", target.pid), pmcctl.spawn("top", "-I", 10)]
    others[-1].stdout.readline()
    wait_for((folder / "b").exists, "the recording")
    freeze(daemon, cleanup)
    others.append(pmcctl.spawn(*FAULTS, "touch", folder / "ran"))
    for each in wrappers + others:
        wait_for(lambda: catches_sigterm(each), "pmcctl to begin")
        each.terminate()
    assert [each.wait(SOONER) for each in wrappers + others] == [-signal.SIGTERM] * 2 + [125, 0, 125]
    assert "did not answer" in wrappers[0].stderr.read()
    assert not any(Path(f"/proc/{pid}").exists() for pid in commands) and not (folder / "ran").exists()


def test_a_slow_daemon_still_gives_the_last_counts(pmcctl, daemon, client, workload, cleanup):
    target = workload()
    stat = pmcctl.spawn(*FAULTS, "--csv", "-p", target.pid)
    await_subscriber(client)
    target.do("touch", 3000)
    freeze(daemon, cleanup)
    stat.send_signal(signal.SIGINT)
    wait_for(lambda: int(proc_status(stat.pid)["ShdPnd"], 16) == 0, "the signal to arrive")
    daemon.process.send_signal(signal.SIGCONT)
    status, report = finish(stat)
    row = records(report)[0]
    assert (status, row["state"], int(row["value"])) == (0, "exact", about(3000))


def test_a_signal_ends_the_wait_to_be_accepted(program, folder, cleanup):
    path = str(folder / "full.sock")
    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(path)
    listener.listen(0)
    cleanup.enter_context(socket.socket(socket.AF_UNIX)).connect(path)
    trace = Pmcctl(program("pmcctl/pmcctl"), path, cleanup).spawn("trace", "-e", "cs", "-o", folder / "data", "true")
    wait_for(lambda: catches_sigterm(trace), "pmcctl to begin")
    trace.terminate()
    assert trace.wait(SOONER) == 125 and "not accepting" in trace.stderr.read()
    assert os.listdir(folder) == ["full.sock"]


PROFILE = b"PMCDPROF" + struct.pack("<II", 1, 1)


@pytest.mark.parametrize("command, start, junk, cause", [
    ("report", b"", b"y\n", "not a pmcd profile"),
    ("report", b"", b"\0", "not a pmcd profile"),
    ("report", PROFILE, b"y\n", "bad size"),
    ("report", PROFILE, b"\0", "bad size"),
    ("compare", b"", b"y\n", "not a reading"),
    ("compare", b"", b"\0", "binary"),
    ("compare", b"", b"\n", "too long"),
    ("compare", b"[", b"1,", "not a reading"),
    ("compare", b'{"a":"', b"y", "too long"),
    ("compare", b'{"counts":[', b"1,", "too long"),
])
def test_endless_junk_is_refused(offline, command, start, junk, cause):
    process = offline.spawn(command, "-", *([os.devnull] if command == "compare" else []))
    with pytest.raises(BrokenPipeError):
        os.write(process.stdin.fileno(), start)
        for _ in range(20):
            os.write(process.stdin.fileno(), junk * (MIB // len(junk)))
    status, message = finish(process)
    assert status in (1, 2) and cause in message

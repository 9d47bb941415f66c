# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl record on this kernel, with cpu-clock: what is sampled, and the file."""

import json
import os
import pty
import resource
import select
import shutil
import signal
import subprocess
import sys

import pytest
from cli import finish, objects, offline, pmcctl
from harness import PATIENCE, about, identity, needs_root, run, wait_for
from profiles import folded, rows, share

CLOCK = ["-e", "cpu-clock"]
FOREVER = 10**9


@pytest.fixture
def split(program):
    return program("tests/programs/split")


@pytest.fixture
def data(folder):
    return folder / "test.data"


@pytest.fixture
def spinning(split, cleanup):
    """spinning(user) is a split that runs until the test ends."""

    def start(user=None):
        process = subprocess.Popen([split, str(FOREVER)], **identity(user))
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        return process

    return start


def wait_for_samples(pmcctl, path, function="thirty"):
    wait_for(lambda: function in run(*pmcctl.command, "report", path).stdout, "samples")


def test_seventy_and_thirty_with_their_callers(pmcctl, split, data):
    pmcctl("record", "-e", "cpu-clock:u", "-g", "-o", data, split, 100)
    table = rows(pmcctl, data)
    assert table["seventy"]["self_percent"] == pytest.approx(70, abs=3)
    assert table["thirty"]["self_percent"] == pytest.approx(30, abs=3)
    assert table["main"]["total_percent"] > 97
    stacks = folded(pmcctl("report", data, "--format", "folded").stdout)
    assert share(stacks, "main;left;seventy") == pytest.approx(70, abs=3)
    assert share(stacks, "main;right;thirty") == pytest.approx(30, abs=3)


def test_defaults_and_a_private_daemon(program, can_count, split, folder, monkeypatch):
    if os.path.exists("/var/run/pmcd/pmcd.sock"):
        pytest.skip("this machine runs a pmcd, so there would be no private one")
    monkeypatch.delenv("PMCD_CONTROL")
    program("pmcd/pmcd")
    recorded = run(program("pmcctl/pmcctl"), "record", split, 10, cwd=folder)
    assert recorded.returncode == 0 and "private daemon" in recorded.stderr
    assert "wrote pmcd.data: " in recorded.stderr
    assert (folder / "pmcd.data").stat().st_mode & 0o777 == 0o600
    assert "seventy" in run(program("pmcctl/pmcctl"), "report", cwd=folder).stdout.splitlines()[3]


def test_every_overflow_of_each_event_is_in_the_file(pmcctl, workload_path, data):
    def record(pages):
        result = pmcctl("record", "-e", "page-faults:u,minor-faults/period=10/", "-c", 1,
                        "--json", "-o", data, workload_path, "touch", pages)
        summary = json.loads(result.stderr.splitlines()[-1])
        samples = objects(pmcctl("report", data, "--format", "samples").stdout)
        assert (len(samples), summary["lost"]) == (int(summary["samples"]), "0")
        assert len({sample["event"] for sample in samples}) == 2
        return sum(sample["event"] == "page-faults:u" for sample in samples)

    assert record(3000) - record(1000) == about(2000)


def test_children_that_have_exited_are_told_apart(pmcctl, split, folder, data):
    shutil.copy(split, folder / "twin")
    pmcctl("record", *CLOCK, "-o", data, "sh", "-c", f"{split} 5 & {folder}/twin 5; wait")
    report = pmcctl("report", data, "--json", "--sort", "comm,dso,sym").stdout
    assert {(row["command"], row["library"]) for row in objects(report)
            if row["function"] == "seventy"} == {("split", "split"), ("twin", "twin")}


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_a_running_process_until_an_interrupt(pmcctl, spinning, data, flag):
    target = spinning()
    recording = pmcctl.spawn("record", *CLOCK, flag, target.pid, "-o", data)
    wait_for_samples(pmcctl, data)
    recording.send_signal(signal.SIGINT)
    assert finish(recording)[0] == 0
    assert "cut short" not in pmcctl("report", data).stderr
    assert list(rows(pmcctl, data, "--sort", "pid", key="process")) == [f"{target.pid}:split"]


def test_it_ends_with_its_target(pmcctl, spinning, data):
    target = spinning()
    recording = pmcctl.spawn("record", *CLOCK, "-p", target.pid, "-o", data)
    wait_for_samples(pmcctl, data)
    target.kill()
    assert finish(recording)[0] == 0


def test_whole_cpus_and_the_kernel(pmcctl, can_count_cpus, split, data):
    copy = "dd if=/dev/zero of=/dev/null bs=1M count=3000"
    pmcctl("record", *CLOCK, "-a", "-g", "-o", data, "sh", "-c", f"{split} 5; {copy}")
    table = rows(pmcctl, data)
    assert table["seventy"]["library"] == "split"
    with open("/proc/kallsyms") as symbols:
        if int(symbols.readline().split()[0], 16) == 0:
            pytest.skip("the kernel hides its symbols from this user")
    assert table["vfs_read"]["library"] == "[kernel]"


@needs_root
def test_an_ordinary_user_gets_no_kernel_address_and_nothing_of_others(
        pmcctl, spinning, folder):
    other = spinning()
    (folder / "own").mkdir()
    shutil.chown(folder / "own", "nobody")
    data = folder / "own/test.data"
    pmcctl("record", *CLOCK, "-g", "-o", data, "dd", "if=/dev/urandom", "of=/dev/null", "bs=4k",
           "count=30000", user="nobody")
    samples = objects(pmcctl("report", data, "--format", "samples").stdout)
    assert {sample["command"] for sample in samples} == {"dd"}
    assert max(int(frame["address"], 16) for s in samples for frame in s["stack"]) < 2**47
    assert b"split" not in data.read_bytes()
    for target in (["-a"], ["-p", other.pid]):
        pmcctl("record", *CLOCK, *target, "-o", data, "true", user="nobody", status=125)


def test_a_failed_start_keeps_the_earlier_profile(pmcctl, folder, data):
    data.write_text("earlier")
    before = set(folder.iterdir())
    pmcctl("record", "-e", "no-such-event", "-o", data, "true", status=125)
    pmcctl("record", *CLOCK, "-o", data, "no-such-command", status=127)
    assert data.read_text() == "earlier" and set(folder.iterdir()) == before
    pmcctl("record", *CLOCK, "-o", data, "sh", "-c", "exit 3", status=3)
    assert (folder / "test.data.old").read_text() == "earlier"


def test_failed_runs_keep_the_earlier_profile_and_its_old(pmcctl, program, daemon, split, spinning, data):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    def interrupt(how):
        partial.unlink()
        recording = pmcctl.spawn("record", *CLOCK, "-p", target.pid, "-o", data)
        wait_for_samples(pmcctl, partial)
        how(recording)
        assert finish(recording)[0] != 0

    old, partial = (data.with_name(data.name + end) for end in (".old", ".partial"))
    program("pmcctl/pmcd-probe.so")
    old.write_text("older")
    data.write_text("earlier")
    for _ in range(2):
        assert "left as it was" in pmcctl("trace", "-o", data, "true", status=125).stderr
    assert not partial.exists()
    full = pmcctl("record", *CLOCK, "-o", data, split, 20, preexec_fn=limit, status=125)
    assert f"{partial} holds what was recorded" in full.stderr
    target = spinning()
    interrupt(lambda recording: recording.kill())
    interrupt(lambda _: daemon.kill())
    assert (old.read_text(), data.read_text()) == ("older", "earlier")


def test_two_recordings_to_one_name_both_survive(pmcctl, spinning, data):
    data.write_text("earlier")
    first = pmcctl.spawn("record", *CLOCK, "-p", spinning().pid, "-o", data)
    wait_for_samples(pmcctl, f"{data}.partial")
    pmcctl("record", *CLOCK, "-o", data, "true")
    first.send_signal(signal.SIGINT)
    assert finish(first)[0] == 0
    assert "seventy" in rows(pmcctl, data) and "seventy" not in rows(pmcctl, f"{data}.old")
    assert sorted(path.name for path in data.parent.glob("test.*")) == ["test.data", "test.data.old"]


def test_a_killed_recording_opens_with_names(pmcctl, spinning, data):
    recording = pmcctl.spawn("record", *CLOCK, "-p", spinning().pid, "-o", data)
    wait_for_samples(pmcctl, data)
    recording.kill()
    finish(recording)
    result = pmcctl("report", data)
    assert "seventy" in result.stdout and "cut short" in result.stderr


def test_a_full_disk_leaves_a_profile_and_lets_the_command_finish(pmcctl, split, data):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    result = pmcctl("record", *CLOCK, "-o", data, split, 50, preexec_fn=limit, status=125)
    assert f"cannot write to {data}" in result.stderr and result.stdout != ""
    report = pmcctl("report", data)
    assert "seventy" in report.stdout and "cut short" in report.stderr


def test_a_lost_daemon_leaves_a_profile(pmcctl, daemon, spinning, data):
    recording = pmcctl.spawn("record", *CLOCK, "-p", spinning().pid, "-o", data)
    wait_for_samples(pmcctl, data)
    daemon.kill()
    assert finish(recording)[0] == 125
    report = pmcctl("report", data)
    assert "thirty" in report.stdout and "the recording ended early" in report.stderr


def test_dead_processes_are_forgotten(pmcctl, split, data):
    script = """if True:
        import ctypes, mmap, os, sys
        fd, libc = os.open(sys.argv[1], os.O_RDONLY), ctypes.CDLL(None)
        def map_one():
            libc.mmap(None, 1, mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE, fd, 0)
        def recorder(name):
            return open(f"/proc/{os.getppid()}/{name}").read()
        for _ in range(1500):
            map_one()
        for _ in range(1000):
            if os.fork() == 0:
                map_one()
                os._exit(0)
            os.wait()
        print("asan" if "libasan" in recorder("maps") else recorder("status").split("RssAnon:")[1].split()[0])"""
    kibibytes = pmcctl("record", *CLOCK, "-F", 100, "-o", data, sys.executable, "-c", script, split).stdout
    if kibibytes == "asan\n":
        pytest.skip("ASan holds on to freed memory, so its use cannot be measured")
    # All the children's mappings, at 32 bytes each, would take 46 MiB.
    assert int(kibibytes) < 28 << 10


def test_a_process_keeps_its_mappings_after_its_first_thread_ends(pmcctl, data):
    script = """if True:
        import ctypes, os, threading, time
        def work():
            while time.thread_time() < 0.6:
                sum(range(10000))
            os._exit(0)
        threading.Thread(target=work).start()
        ctypes.CDLL(None).pthread_exit(None)"""
    pmcctl("record", "-e", "cpu-clock:u", "-o", data, sys.executable, "-c", script)
    last = objects(pmcctl("report", data, "--format", "samples").stdout)[-100:]
    assert sum("python" in sample["stack"][0]["library"] for sample in last) > 50


def test_a_terminal_gets_a_progress_line(pmcctl, spinning, data, cleanup):
    ours, its = pty.openpty()
    cleanup.callback(os.close, ours)
    cleanup.callback(os.close, its)
    command = [*pmcctl.command, "record", *CLOCK, "-p", spinning().pid, "-o", data]
    with subprocess.Popen(map(str, command), stderr=its, env={"TERM": "xterm"}) as recording:
        ready = select.select([ours], [], [], PATIENCE)[0]
        recording.terminate()
    assert ready and os.read(ours, 100).startswith(b"\rrecording: ")


def test_a_clamped_period_is_announced(pmcctl, data):
    assert "sampled with a period of" in pmcctl("record", *CLOCK, "-c", 1, "-o", data, "true").stderr
    assert pmcctl("record", *CLOCK, "-c", 10**6, "-q", "-o", data, "true").stderr == ""


@pytest.mark.parametrize("flags, words", [
    ([], "name a command"),
    (["-c", 5, "-F", 5, "true"], "not both"),
    (["-c", "-1", "true"], "a whole number above 0"),
    (["-F", 0, "true"], "a whole number above 0"),
    (["--call-graph", "frames", "true"], "takes fp, dwarf or dwarf,BYTES"),
    (["--call-graph", "dwarf,0", "true"], "a number of bytes from 1"),
    (["--call-graph", "dwarf,8kb", "true"], "a number of bytes from 1"),
    (["--off-cpu", "-C", 0, "true"], "use -a instead of -C"),
])
def test_mistakes(offline, flags, words):
    assert words in offline("record", *flags, status=2).stderr


@pytest.mark.parametrize("path", ["/dev/full", "/tmp", "/no/such/folder/file"])
def test_the_command_is_not_run_if_there_can_be_no_profile(pmcctl, path):
    result = pmcctl("record", *CLOCK, "-o", path, "echo", "ran", status=125)
    assert path in result.stderr and result.stdout == ""

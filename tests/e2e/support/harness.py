# SPDX-License-Identifier: BSD-2-Clause
"""The processes that the tests run: daemons, workloads and commands."""

import os
import pwd
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]

# How long to wait for something that should happen at once.
PATIENCE = 60

# A page-fault count may be off by this much: a program's own start-up varies.
SLACK = 20

IS_ROOT = os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")


def about(faults):
    return pytest.approx(faults, abs=SLACK)


def wait_for(condition, what):
    """Return the first true result of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def identity(user, groups=()):
    """The Popen arguments that run a process as user; None is ourselves."""
    if user is None:
        return {}
    if not IS_ROOT:
        pytest.skip("needs root, to act as another user")
    entry = pwd.getpwnam(user)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": list(groups), "cwd": "/"}


def run(*command, user=None, **options):
    """Run a command to its end, capturing its output as text."""
    defaults = {"capture_output": True, "text": True, "timeout": PATIENCE, **identity(user)}
    return subprocess.run([str(word) for word in command], **{**defaults, **options})


def proc_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def journals(state):
    """The shared memory of the daemons that have used a state-dir."""
    identity = state.stat()
    return list(Path("/dev/shm").glob(f"pmcd-{identity.st_dev:x}-{identity.st_ino:x}-*"))


def remove_journals(top):
    """Clears up after the daemons that were killed with a state-dir in this tree."""
    for path, _, _ in os.walk(top):
        for journal in journals(Path(path)):
            if IS_ROOT or journal.stat().st_uid == os.geteuid():
                journal.unlink()


class Workload:
    """A running tests/programs/workload, which stands still between orders."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options
        )
        self.pid = self.process.pid
        assert self.answer() == "ready"
        self.settle()

    def answer(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the workload hangs"
        return self.process.stdout.readline().decode().strip()

    def tell(self, verb, argument):
        self.process.stdin.write(f"{verb} {argument}\n".encode())

    def do(self, verb, argument):
        """Give an order and wait until it is done."""
        self.tell(verb, argument)
        number = int(self.answer())
        self.settle()
        return number

    def settle(self):
        """It can still take a fault on the way from its answer back to its input."""

        def still():
            try:
                return proc_status(self.pid)["State"][0] not in "RD"
            except (FileNotFoundError, ProcessLookupError):
                return True

        wait_for(still, "the workload to stand still")

    def become(self, workload_path):
        """Have it execute a new workload."""
        self.tell("become", workload_path)
        assert self.answer() == "ready"
        self.settle()

    def join(self, cgroup):
        (cgroup / "cgroup.procs").write_text(str(self.pid))

    def finish(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)
        self.process.stdout.close()


class Daemon:
    """A pmcd in the foreground, with its socket and log in its own folder."""

    def __init__(self, command, folder, socket, **options):
        self.folder = folder
        self.socket = socket
        self.log_path = folder / "log"
        self.killed = False
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command], stdin=subprocess.DEVNULL, stderr=log, **options
            )
        self.pid = self.process.pid

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, text, times=1):
        def logged():
            alive = self.process.poll() is None
            found = self.log().count(text) >= times
            assert found or alive, f"pmcd exited:\n{self.log()}"
            return found

        wait_for(logged, f"{text!r} in the log")

    def reload(self, expect="reloaded"):
        before = self.log().count(expect)
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_log(expect, before + 1)

    def descriptors(self):
        """What each open descriptor is, as the kernel tells it."""
        links = []
        for entry in Path(f"/proc/{self.pid}/fd").iterdir():
            try:
                links.append(os.readlink(entry))
            except FileNotFoundError:
                continue
        return links

    def perf_descriptors(self):
        return self.descriptors().count("anon_inode:[perf_event]")

    def peak_memory(self):
        return int(proc_status(self.pid)["VmHWM"].split()[0]) * 1024

    def assert_memory_below(self, size):
        """Call it last, so that a sanitizer still sees the rest of the test."""
        if "libasan" in Path(f"/proc/{self.pid}/maps").read_text():
            pytest.skip("ASan holds on to freed memory, so its use cannot be measured")
        assert self.peak_memory() < size

    def kill(self):
        self.killed = True
        self.process.kill()
        self.process.wait(PATIENCE)

    def stop(self):
        """End it, and fail if it crashed or a sanitizer complained."""
        if self.killed:
            return
        self.process.terminate()
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.kill()
        log = self.log()
        assert status == 0, f"pmcd ended with {status}:\n{log}"
        assert "Sanitizer" not in log and "runtime error" not in log, log

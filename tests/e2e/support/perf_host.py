# SPDX-License-Identifier: BSD-2-Clause
"""The host's kernel, with a daemon that can be restarted, cgroups, and tasks whose counts are known."""

import contextlib
import errno
import os
import pwd
import select
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import IS_ROOT, PATIENCE, proc_status, wait_for


class Host:
    TROUBLES = ["cgroups", "haste", "restarts", "storms", "endings", "absence", "stalls"]
    USERS = ["root", "nobody"]
    SESSIONS_MAX = 6
    SHARES_CLOCK = True
    hardware_event = None
    wait_for = staticmethod(wait_for)

    def __init__(self, tasks_path, launch, connect, cgroup, folder):
        self.launch, self.connect, self.cgroup = launch, connect, cgroup
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.config = self.folder / "pmcd.conf"
        self.config.touch()
        self.cpus = sorted(os.sched_getaffinity(0))[:4]
        self.daemon, self.clients = None, {}
        self.tasks = subprocess.Popen([tasks_path, str(pwd.getpwnam("nobody").pw_uid)], bufsize=0,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        # Tasks that leave a test's cgroup wait in this one, which no pattern matches.
        self.outside = cgroup.with_name("outside")

    def close(self):
        self.tasks.communicate(timeout=PATIENCE)
        if self.daemon:
            self.daemon.stop()

    def order(self, *words):
        """tests/programs/tasks.c lists the orders.  Its tasks are nobody's."""
        self.tasks.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        assert select.select([self.tasks.stdout], [], [], PATIENCE)[0], "the tasks hang"
        return int(self.tasks.stdout.readline())

    def touch(self, tid, pages):
        self.order("work", tid, self.cpus[0], pages)

    def add_threads(self, tid, count):
        self.order("storm", tid, 1, 0, 0, count)
        wait_for(lambda: self.order("born") == count, "the threads")
        self.order("calm")

    def configure(self, text):
        self.config.write_text(text)

    def start_daemon(self, backend="perf", *settings):
        self.daemon = self.launch(f"state-dir={self.folder}/state", f"backend={backend}", *settings,
                                  config=self.config)
        self.clients = {}

    def stop_daemon(self, kill=False):
        (self.daemon.kill if kill else self.daemon.stop)()

    def restart(self, kill=False):
        self.stop_daemon(kill)
        self.start_daemon()

    @contextlib.contextmanager
    def stalled(self):
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: proc_status(self.daemon.pid)["State"][0] == "T", "the daemon to stop")
            yield
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def client(self, user="root"):
        if user not in self.clients:
            self.clients[user] = self.connect(self.daemon, **({} if user == "root" else {"user": user}))
        return self.clients[user]

    def call(self, user, method, **params):
        return self.client(user).call(method, **params)

    def cgroup_name(self, name):
        return f"{self.cgroup.parent.name}/{self.cgroup.name}/{name}"

    def make_cgroup(self, name):
        (self.cgroup / name).mkdir()

    def remove_cgroup(self, name):
        """A task that has just ended can keep it busy for a moment."""

        def removed():
            try:
                (self.cgroup / name).rmdir()
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
                return False
            return True

        wait_for(removed, "an empty cgroup")

    def join_cgroup(self, pid, name):
        ((self.cgroup / name if name else self.outside) / "cgroup.procs").write_text(str(pid))


@pytest.fixture
def new_host(program, start_daemon, connect, cgroup, folder):
    """`with new_host() as host` has no daemon yet."""
    if not IS_ROOT:
        pytest.skip("needs root, to act as two users")
    (cgroup / "outside").mkdir()

    def make():
        own = Path(tempfile.mkdtemp(dir=cgroup))
        own.chmod(0o755)
        return contextlib.closing(Host(program("tests/programs/tasks"), start_daemon, connect, own, folder))

    return make


@pytest.fixture
def host(new_host):
    """A Host whose daemon is running."""
    with new_host() as made:
        made.start_daemon()
        yield made

# SPDX-License-Identifier: BSD-2-Clause
"""Fixtures.  Each daemon has its own socket, and each fixture cleans up."""

import contextlib
import os
import shutil
import signal
import socket
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))
pytest.register_assert_rewrite("client", "harness", "naming", "sampling", "schema", "simulator",
                               "random_run", "random_machine", "random_truth", "perf_run", "perf_truth")

from client import Client
from harness import ROOT, Daemon, Workload, identity, proc_status, remove_journals, run, wait_for
from simulator import start_sim  # a fixture

# A shell starts its background jobs with this ignored, and programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@contextlib.contextmanager
def open_folder():
    """Unlike tmp_path, every user can reach it, and a socket's path fits."""
    with tempfile.TemporaryDirectory(prefix="pmcd-test.", dir="/tmp") as name:
        os.chmod(name, 0o755)
        yield Path(name)
        remove_journals(name)


@pytest.fixture
def folder():
    with open_folder() as path:
        yield path


@pytest.fixture
def cleanup(folder):
    """An ExitStack that unwinds before the test's folder is removed."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(autouse=True)
def no_default_socket(monkeypatch, folder):
    """Keeps a client that names no socket away from the machine's daemon."""
    monkeypatch.setenv("PMCD_CONTROL", str(folder / "absent.sock"))


@pytest.fixture(autouse=True)
def no_debug_server(monkeypatch):
    """Some systems name a public debuginfod server in every user's environment."""
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture(scope="session")
def program():
    """program("pmcctl/pmcctl") is a copy that any user can run, laid out as in the tree."""
    with open_folder() as copies:

        def copy(name):
            path = copies / name
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(ROOT / name, path)
                for each in [path, *(copies / parent for parent in Path(name).parents)]:
                    each.chmod(0o755)
            return path

        yield copy


@pytest.fixture(scope="session")
def workload_path(program):
    return program("tests/programs/workload")


@pytest.fixture
def workload(workload_path, cleanup):
    """workload() starts one.  prefix is a command to run it under."""

    def start(user=None, groups=(), prefix=(), **options):
        started = Workload([*prefix, workload_path], **identity(user, groups), **options)
        cleanup.callback(started.finish)
        return started

    return start


@pytest.fixture(scope="session")
def perf_refusal(workload_path):
    """perf_refusal(*flags) is why the kernel keeps perf(1) from counting so, or None."""

    def ask(*flags, user=None):
        if shutil.which("perf") is None:
            return "perf is not installed to say what the kernel allows"
        result = run("perf", "stat", "-x,", *flags, workload_path, "touch", 0, user=user)
        if result.returncode == 0 and "<not " not in result.stderr:
            return None
        return f"the kernel does not allow `perf stat {' '.join(flags)}` to {user or 'this user'}"

    return ask


@pytest.fixture(scope="session")
def can_count(perf_refusal):
    """Skips the test unless this user can count its own processes."""
    if reason := perf_refusal("-e", "page-faults:u"):
        pytest.skip(reason)


@pytest.fixture(scope="session")
def can_count_cpus(perf_refusal):
    """Skips the test unless this user can count whole CPUs."""
    if reason := perf_refusal("-a", "-e", "page-faults:k"):
        pytest.skip(reason)


@pytest.fixture(scope="session")
def with_tracefs():
    """A prefix that runs a command where tracefs is mounted.  Skips the test if there can be none."""
    script = 'cd /sys/kernel/tracing; test -d events || mount -t tracefs none "$PWD"; exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    if run(*prefix, "test", "-d", "/sys/kernel/tracing/events/sched").returncode != 0:
        pytest.skip("cannot mount tracefs")
    return prefix


@pytest.fixture(scope="session")
def has_kprobes():
    """Skips the test unless the kernel has the kprobe PMU."""
    if not Path("/sys/bus/event_source/devices/kprobe").exists():
        pytest.skip("this kernel has no kprobe PMU")


@pytest.fixture
def require(request):
    """require("has_kprobes") uses that fixture, for a test of which only some cases need it."""
    return request.getfixturevalue


@pytest.fixture
def start_daemon(program, folder, cleanup):
    """start_daemon("max-sessions=2") runs a daemon with those -o settings."""

    def start(*settings, config=os.devnull, user=None, socket=None, flags=(), prefix=(),
              binary="pmcd/pmcd", **options):
        options.update(identity(user))
        home = Path(tempfile.mkdtemp(dir=folder))
        home.chmod(0o755)
        if user is not None:
            shutil.chown(home, user)
        socket = socket or home / "pmcd.sock"
        command = [*prefix, program(binary), "-d", "-f", config, "-s", socket, *flags]
        for setting in (f"state-dir={home}", *settings):
            command += ["-o", setting]
        started = Daemon(command, home, socket, **options)
        cleanup.callback(started.stop)
        started.wait_for_log("listening on")
        return started

    return start


@pytest.fixture
def daemon(start_daemon, can_count):
    return start_daemon()


@pytest.fixture
def connect(workload, cleanup):
    """connect(daemon) is a Client; it takes workload()'s arguments to be someone else."""

    def dial(daemon, **who):
        sock = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        if who:
            process = workload(pass_fds=[sock.fileno()], **who)
            process.do("dial", f"{sock.fileno()} {daemon.socket}")
        else:
            process = None
            sock.connect(str(daemon.socket))
        return cleanup.enter_context(contextlib.closing(Client(sock, process)))

    return dial


@pytest.fixture
def client(daemon, connect):
    return connect(daemon)


@pytest.fixture
def nobody(daemon, connect):
    """A client of the same daemon as user nobody.  nobody.process is its own."""
    return connect(daemon, user="nobody")


@pytest.fixture
def setuid_program(folder):
    """A copy of true(1) that runs as another ordinary user."""
    if os.statvfs(folder).f_flag & os.ST_NOSUID or proc_status("self")["NoNewPrivs"] == "1":
        pytest.skip("setuid programs do not work here")
    path = Path(shutil.copy(shutil.which("true"), folder))
    shutil.chown(path, "daemon", "daemon")
    path.chmod(0o4755)
    return path


@pytest.fixture
def cgroup(can_count_cpus, cleanup):
    """A new cgroup's folder.  Its name is its path from the cgroup2 root."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
    if root is None or not os.access(root, os.W_OK):
        pytest.skip("needs a cgroup2 file system that this user can write to")
    path = Path(tempfile.mkdtemp(prefix="pmcd-test.", dir=root))
    path.chmod(0o755)

    def remove():
        wait_for(lambda: "populated 0" in (path / "cgroup.events").read_text(), "an empty cgroup")
        for each, _, _ in os.walk(path, topdown=False):
            os.rmdir(each)

    cleanup.callback(remove)
    return path

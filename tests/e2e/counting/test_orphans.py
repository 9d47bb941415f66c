# SPDX-License-Identifier: BSD-2-Clause
"""A process that is born and orphaned while the daemon is not watching is counted, or else owned up to."""

import contextlib
import subprocess
import sys

import pytest

from harness import wait_for
from perf_host import host, new_host  # fixtures

PAGES = 5000

# Only the latest descendant takes orders.  All of them end when the input does.
PROGRAM = f"""
import mmap, os, select, sys, threading, time

# Each CPU has its own ring, and a fork is missed only if it meets the full one.
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

def leave_parent():
    parent = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == parent:
        time.sleep(0.001)

while order := os.read(0, 100).decode():
    if order in ("orphan", "daemon"):
        if child := os.fork():
            os.waitpid(child, 0)
            hangup = select.poll()
            hangup.register(0, 0)
            hangup.poll()
            break
        if order == "daemon":
            os.setsid()
        leave_parent()
    elif order == "succeed":
        leave_parent()
    elif order == "overflow":
        for _ in range(9000):
            (thread := threading.Thread()).start()
            thread.join()
    elif order == "touch":
        with mmap.mmap(-1, {PAGES} * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            memory[::mmap.PAGESIZE] = bytes({PAGES})
    os.write(1, b".")
"""


class Family(subprocess.Popen):
    def __init__(self, **options):
        super().__init__([sys.executable, "-c", PROGRAM], bufsize=0, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, **options)
        self.order("nothing")

    def order(self, word):
        self.stdin.write(word.encode())
        assert self.stdout.read(1) == b"."


@contextlib.contextmanager
def stopped(host):
    host.stop_daemon()
    yield
    host.start_daemon()


def after_reset(host, family):
    host.call("root", "session.reset", session="s")
    family.order("touch")
    return host.client().row("s")


@pytest.mark.parametrize("absence", ["restart", "overflow"])
@pytest.mark.parametrize("order, leads, counted", [
    ("orphan", True, True), ("orphan", False, False), ("daemon", True, False)])
def test_an_unseen_orphan_is_never_missed_in_silence(host, absence, order, leads, counted):
    with Family(start_new_session=leads) as family:
        host.client().open("page-faults", {"pid": family.pid}, name="s")
        with stopped(host) if absence == "restart" else host.stalled():
            if absence == "overflow":
                family.order("overflow")
            family.order(order)
        row = after_reset(host, family)
    if counted:
        assert row["state"] == "exact" and PAGES <= int(row["value"]) < 1.2 * PAGES
    else:
        assert row["state"] == "partial" and "may have created" in row["reason"]


def test_a_doubt_outlasts_a_second_restart(host):
    with Family() as family:
        host.client().open("page-faults", {"pid": family.pid}, name="s")
        with stopped(host):
            family.order("orphan")
        host.restart()
        assert after_reset(host, family)["state"] == "partial"


def test_a_stranger_in_the_targets_process_group_is_not_counted(host):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as target, \
            Family(process_group=target.pid) as stranger:
        host.client().open("page-faults", {"pid": target.pid}, name="s")
        with stopped(host):
            stranger.order("succeed")
            target.communicate()
        assert after_reset(host, stranger)["state"] == "uncounted"


def test_a_stopped_session_keeps_its_doubt_when_its_known_tasks_end(host):
    with Family() as family:
        host.client().open("page-faults", {"pid": family.pid}, name="s")
        host.call("root", "session.stop", session="s")
        with host.stalled():
            family.order("overflow")
            family.order("succeed")
            family.wait()
        wait_for(lambda: host.client().read("s").get("exited"), "the known tasks to end")
        host.call("root", "session.start", session="s")
        family.order("touch")
        assert host.client().row("s")["state"] == "partial"

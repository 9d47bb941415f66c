# SPDX-License-Identifier: BSD-2-Clause
"""The daemon really runs out of descriptors, at each point of a request in turn."""

import contextlib
import itertools
import os
import resource

import pytest

from client import request
from harness import needs_root, wait_for
from injected_daemon import FAULTS, RawClient, check_error, check_shape, shape, start_injected

pytestmark = needs_root


@contextlib.contextmanager
def leaving(injected, spare):
    """Lowers the daemon's limit, so that it can open just so many more."""
    pid = injected.daemon.pid
    injected.resources()
    used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    limit = next(itertools.islice((fd for fd in itertools.count() if fd not in used), spare, None))
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


@pytest.mark.parametrize("source", ["perf", "module"])
def test_what_is_open_goes_on_with_none_to_spare(start_injected, source):
    injected = start_injected(source)
    injected.watch(injected.event)
    with leaving(injected, 0), contextlib.closing(RawClient(injected.daemon.socket)) as waiting:
        assert injected.observer.call("info")["pid"] == injected.daemon.pid
        assert injected.observer.call("counters.list")["counters"]
        injected.begin_watch()
        injected.work()
        for session, target in injected.watched:
            (row,) = injected.observer.call("session.read", session=session)["counts"]
            assert row["state"] == "exact"
            injected.check_count(row, target, 1)
        injected.daemon.wait_for_log("cannot accept connections for now")
        injected.settle()
        with leaving(injected, 1):
            assert waiting.call("session.list")["sessions"]
    assert injected.observer.call("info")["caller"]["user"] == "root"


REQUESTS = {
    "cpus": ("session.open", "cpus", {"name": "kept"}),
    "pid": ("session.open", "pid", {"name": "kept"}),
    "cgroup": ("session.open", "cgroup", {"events": [FAULTS]}),
    "sampling": ("session.open", "pid", {"sample": {"period": 1_000_000}}),
    "sysfs": ("session.open", "cpus", {"events": ["software/config=2/u"]}),
    "tracepoint": ("session.open", "pid", {"events": ["sched:sched_switch"]}),
    "self": ("self.open", "tid", {}),
}


@pytest.mark.parametrize("source", ["perf", "module"])
@pytest.mark.parametrize("name", REQUESTS)
def test_an_opening_fails_cleanly_until_there_are_enough(start_injected, require, source, name):
    if name == "tracepoint":
        require("with_tracefs")
    model, injected = start_injected(source), start_injected(source)
    method, target, more = REQUESTS[name]
    asked = request(method, **{"events": [injected.event], "target": injected.targets[target], **more})
    reply = model.observer.exchange(asked)
    assert "result" in reply, reply
    wanted = shape(model.observer.call("session.read", session=reply["result"]["session"]))
    # The first round also opens what the daemon keeps, such as tracefs.
    for first in True, False:
        held = injected.resources().descriptors
        for spare in itertools.count():
            with leaving(injected, spare):
                reply = injected.observer.exchange(asked)
            if "result" in reply:
                break
            check_error(reply)
        assert spare > 0
        session = reply["result"]["session"]
        check_shape(shape(injected.observer.call("session.read", session=session)), wanted)
        injected.observer.call("session.close", session=session)
        wait_for(lambda: first or injected.resources().descriptors <= held, "descriptors to close")

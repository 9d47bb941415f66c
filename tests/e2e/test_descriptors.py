# SPDX-License-Identifier: BSD-2-Clause
"""The daemon really runs out of descriptors, at each point of a request in turn."""

import contextlib
import itertools
import os
import resource

import pytest

from client import request
from harness import needs_root, wait_for
from ordeal import FAULTS, Line, check_excuse, check_shape, shape, start_ordeal

pytestmark = needs_root


@contextlib.contextmanager
def leaving(ordeal, spare):
    """Lowers the daemon's limit, so that it can open just so many more."""
    pid = ordeal.daemon.pid
    ordeal.holdings()
    used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    limit = next(itertools.islice((fd for fd in itertools.count() if fd not in used), spare, None))
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


@pytest.mark.parametrize("source", ["perf", "module"])
def test_what_is_open_goes_on_with_none_to_spare(start_ordeal, source):
    ordeal = start_ordeal(source)
    ordeal.watch(ordeal.event)
    with leaving(ordeal, 0), contextlib.closing(Line(ordeal.daemon.socket)) as waiting:
        assert ordeal.witness.call("info")["pid"] == ordeal.daemon.pid
        assert ordeal.witness.call("counters.list")["counters"]
        ordeal.begin_watch()
        ordeal.work()
        for session, target in ordeal.watched:
            (row,) = ordeal.witness.call("session.read", session=session)["counts"]
            assert row["state"] == "exact"
            ordeal.check_count(row, target, 1)
        ordeal.daemon.wait_for_log("cannot accept connections for now")
        ordeal.settle()
        with leaving(ordeal, 1):
            assert waiting.call("session.list")["sessions"]
    assert ordeal.witness.call("info")["caller"]["user"] == "root"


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
def test_an_opening_fails_cleanly_until_there_are_enough(start_ordeal, source, name):
    model, ordeal = start_ordeal(source), start_ordeal(source)
    method, target, more = REQUESTS[name]
    asked = request(method, **{"events": [ordeal.event], "target": ordeal.targets[target], **more})
    if "error" in (reply := model.witness.exchange(asked)) and name == "tracepoint":
        pytest.skip(reply["error"]["message"])
    wanted = shape(model.witness.call("session.read", session=reply["result"]["session"]))
    # The first round also opens what the daemon keeps, such as tracefs.
    for first in True, False:
        held = ordeal.holdings().descriptors
        for spare in itertools.count():
            with leaving(ordeal, spare):
                reply = ordeal.witness.exchange(asked)
            if "result" in reply:
                break
            check_excuse(reply)
        assert spare > 0
        session = reply["result"]["session"]
        check_shape(shape(ordeal.witness.call("session.read", session=session)), wanted)
        ordeal.witness.call("session.close", session=session)
        wait_for(lambda: first or ordeal.holdings().descriptors <= held, "descriptors to close")

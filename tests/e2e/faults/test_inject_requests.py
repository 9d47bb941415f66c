# SPDX-License-Identifier: BSD-2-Clause
"""Each call that the daemon makes for a request fails in turn."""

import contextlib
import dataclasses
import re

import pytest

from client import request
from harness import needs_root
from injected_daemon import FAULTS, RawClient, check_error, check_shape, shape, start_injected

pytestmark = needs_root

BOTH, PERF, MODULE = ("perf", "module"), ("perf",), ("module",)
NAME = "the-session-on-trial"
ROTATING = [f"{name}:u" for name in
            ("branches", "branch-misses", "cache-references", "cache-misses", "L1-dcache-loads",
             "L1-dcache-stores", "dTLB-load-misses")]


@dataclasses.dataclass
class Step:
    """A request.  A work is done before it and another after it."""

    method: str
    params: dict = dataclasses.field(default_factory=dict)
    session: dict | None = None  # to open beforehand, for the request to act on
    first: tuple = ()  # methods to call on that session beforehand
    works: tuple = (2, 2)  # that the session counts if the request succeeds, and if it fails
    sources: tuple = BOTH
    alone: bool = False  # no other client holds the PMU


def on(target, *events, **params):
    """{} in an event stands for the source's own."""
    return {"target": target, "events": list(events or ["{}"]), **params}


def opening(params, method="session.open", **options):
    return Step(method, params, works=(1, None), **options)


def sampled(target):
    return on(target, sample={"period": 1_000_000, "callers": True})


def copied(target):
    return on(target, sample={"period": 1_000_000, "stack_copy": 512})


GROUP = "{{},minor-faults:u}"
STEPS = {
    "info": Step("info"),
    "events.list": Step("events.list", {"pattern": "*faults"}),
    "events.plan": Step("events.plan", {"events": ["cycles,inst_retired.any_p"], "pmu": "skx",
                                        "metrics": ["ipc"]}, sources=PERF),
    "events.reload": Step("events.reload"),
    "metrics.list": Step("metrics.list", {"pattern": "ipc"}),
    "counters.list": Step("counters.list", session=on("cpus")),
    "session.list": Step("session.list", {"readings": True}, on("cpus", name=NAME)),
    "open-cpus": opening(on("cpus", GROUP, per_cpu=True)),
    "open-pid": opening(on("pid", GROUP)),
    "open-cgroup": opening(on("cgroup", FAULTS), sources=PERF),
    "open-named-cpus": opening(on("cpus", name=NAME, public=True)),
    "open-named-pid": opening(on("pid", name=NAME)),
    "open-metrics": opening(on("pid", metrics=["ipc,cpus-utilized"])),
    "open-first": opening(on("cpus"), sources=MODULE, alone=True),
    "open-rotating": opening(on("cpus", *ROTATING), sources=MODULE),
    "open-tracepoint": opening(on("pid", "sched:sched_switch"), sources=PERF),
    "open-sampling-pid": opening(sampled("pid")),
    "open-sampling-cpus": opening(sampled("cpus")),
    "open-copies": opening(copied("pid"), sources=MODULE),
    "self.open": opening(on("tid"), "self.open"),
    "read-cpus": Step("session.read", {"per_cpu": True, "lap": True}, on("cpus", GROUP, name=NAME)),
    "read-pid": Step("session.read", session=on("pid", metrics=["cpus-utilized"])),
    "read-cgroup": Step("session.read", session=on("cgroup", FAULTS), sources=PERF),
    "start": Step("session.start", session=on("pid", start="manual"), works=(1, 0)),
    "start-named": Step("session.start", {}, on("cpus", name=NAME, start="manual"), works=(1, 0)),
    "stop": Step("session.stop", session=on("pid", name=NAME), works=(1, 2)),
    "stop-sampling": Step("session.stop", session=sampled("pid"), works=(1, 2)),
    "reset": Step("session.reset", session=on("pid", name=NAME), works=(1, 2)),
    "close": Step("session.close", session=on("pid", name=NAME), works=(None, 2)),
    "close-last": Step("session.close", {}, on("cpus"), works=(None, 2), sources=MODULE, alone=True),
    "subscribe": Step("session.subscribe", {"interval_ms": 60_000}, on("pid")),
    "unsubscribe": Step("session.unsubscribe", session=on("pid"), first=("session.subscribe",)),
    "snapshot.open": Step("snapshot.open", {"interval_ms": 60_000}, on("pid")),
    "snapshot.close": Step("snapshot.close", {"snapshot": 1}),
    "focus": Step("session.focus", session=on("pid", metrics=["cpus-utilized"])),
    "period": Step("session.period", {"period": "2000000"}, sampled("pid")),
    "flush": Step("session.flush", session=on("pid", sample={"period": 16})),
    "release": Step("session.release", {"position": "0"}, copied("pid"), sources=PERF),
    "trace": Step("session.trace", {"functions": ["do_exit"], "events": ["page-faults"]},
                  on("cpus", "dummy", sample={}), sources=PERF),
    "backend.set": Step("backend.set", {"backend": "kmod"}, on("cpus"), sources=MODULE),
}


def spell(injected, params):
    if "target" not in params:
        return params
    events = [event.replace("{}", injected.event) for event in params["events"]]
    return {**params, "events": events, "target": injected.targets[params["target"]]}


def check_session(injected, line, session, target, works):
    reply = line.exchange(request("session.read", session=session))
    assert reply is not None, "the connection was dropped afterwards"
    if works is None:
        assert reply.get("error", {}).get("data") == {"name": "no-session"}, f"it lives: {reply}"
        return
    assert "result" in reply, reply
    for row in reply["result"]["counts"]:
        injected.check_count(row, target, works)


def attempt(injected, step, wanted=None):
    """Make the request on a new connection, and check all that can be seen afterwards."""
    with contextlib.ExitStack() as stack:
        line = stack.enter_context(contextlib.closing(RawClient(injected.daemon.socket)))
        params = spell(injected, step.params)
        opened = spell(injected, step.session) if step.session else params
        target, session = opened.get("target"), opened.get("name")
        if session:
            stack.callback(injected.observer.exchange, request("session.close", session=session))
        line.call("session.list", standing=True)
        if step.session:
            session = line.call("session.open", **opened)["session"]
            if step.method.split(".")[1] not in ("list", "set"):
                params = {**params, "session": session}
        for method in step.first:
            line.call(method, session=session)
        injected.begin_watch()
        injected.work()

        injected.with_failures(lambda: line.send(request(step.method, **params)))
        reply = line.reply()
        assert reply is not None, "the connection was dropped without a word"
        result = reply.get("result")
        if wanted is None:
            return reply
        if result is None:
            assert injected.injector.triggered, reply
            check_error(reply)
        else:
            check_shape(shape(result), wanted)
            session = session or result.get("session")
            for row in result.get("counts", ()) if step.session else ():
                injected.check_count(row, target, 1)
        injected.work()
        injected.end_watch(2)
        if session:
            check_session(injected, line, session, target, step.works[result is None])
        line.call("session.list", standing=True)
        return reply


@pytest.mark.parametrize(
    "name, source", [(name, source) for name, step in STEPS.items() for source in step.sources]
)
def test_request(start_injected, require, name, source):
    step = STEPS[name]
    if name == "open-tracepoint":
        require("with_tracefs")
    elif name == "trace":
        require("has_kprobes")
    # The right answer comes from another daemon, so that this one's caches start cold.
    model, injected = start_injected(source), start_injected(source)
    for each in model, injected:
        each.watch(FAULTS if step.alone else each.event)
    reply = attempt(model, step)
    assert "result" in reply, reply
    wanted = shape(reply["result"])
    injected.injector.sweep(lambda: attempt(injected, step, wanted), injected.resources, thorough=100)

    # Again with cold caches, which a lasting failure keeps from ever being filled.
    cold = start_injected(source)
    cold.watch(FAULTS if step.alone else cold.event)
    # A daemon that cannot allocate its very first timer has no way to wait, and drops the client.
    cold.observer.call("session.subscribe", session=cold.watched[0][0], interval_ms=3_600_000)
    cold.injector.sweep(lambda: attempt(cold, step, wanted), cold.resources, lasting=[True])


def test_every_method_is_tried(client):
    methods = client.refused("?").message.partition("there are ")[2]
    assert set(re.findall(r"[\w.]+", methods)) == {step.method for step in STEPS.values()}

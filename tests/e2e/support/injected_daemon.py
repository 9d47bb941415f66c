# SPDX-License-Identifier: BSD-2-Clause
"""A daemon under the injector, with work whose true counts are known."""

import contextlib
import json
import re
import select
import socket

import pytest

from client import check_row, request
from harness import PATIENCE
from injector import Injector
from simulator import MS, USER_RATES

PAGES = 64
FAULTS = "page-faults:u"
SIM_CPUS = 2

# The errors that are true of a daemon whose calls fail.
RESOURCE_ERRORS = ("resources", "internal")


class RawClient:
    """A connection that is quicker than a Client, as it consults no schema."""

    def __init__(self, path):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE)
        self.sock.connect(str(path))
        self.stream = self.sock.makefile("rb")
        self.notifications = []

    def close(self):
        self.stream.close()
        self.sock.close()

    def receive(self):
        try:
            line = self.stream.readline()
        except ConnectionResetError:
            return None
        return json.loads(line) if line.endswith(b"\n") else None

    def peek(self):
        """What has come and is still in the socket."""
        ready = select.select([self.sock], [], [], 0)[0]
        return self.sock.recv(1 << 16, socket.MSG_PEEK) if ready else b""

    def send(self, message):
        with contextlib.suppress(BrokenPipeError):
            self.sock.sendall(json.dumps(message).encode() + b"\n")

    def exchange(self, message):
        self.send(message)
        return self.reply()

    def reply(self):
        """None if the connection is closed."""
        while (reply := self.receive()) is not None and "method" in reply:
            self.notifications.append(reply)
        return reply

    def call(self, method, **params):
        reply = self.exchange(request(method, **params))
        assert reply is not None and "result" in reply, f"{method} then gave {reply}"
        return reply["result"]


def shape(value):
    """What two right answers have in common: all but their numbers."""
    if isinstance(value, list):
        return [shape(item) for item in value]
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    if isinstance(value, str):
        return re.sub(r"\d+", "0", value)
    return 0 if type(value) in (int, float) else value


def check_shape(got, wanted, path="the reply"):
    """A row may report a gap.  Grants may be left out, and a reason may be the failure."""
    if path in ("the reply.grants", "the reply.backend.reason"):
        return
    if isinstance(got, dict) and isinstance(wanted, dict):
        if got.get("state") == "partial" and got.get("reason"):
            return
        assert got.keys() == wanted.keys(), f"{path} has {list(got)}, not {list(wanted)}: {got}"
        for key in got:
            check_shape(got[key], wanted[key], f"{path}.{key}")
    elif isinstance(got, list) and isinstance(wanted, list):
        assert len(got) == len(wanted), f"{path} has {len(got)} items, not {len(wanted)}"
        for index, pair in enumerate(zip(got, wanted)):
            if pair[0] != pair[1]:
                check_shape(*pair, f"{path}[{index}]")
    else:
        assert got == wanted, f"{path} is {got!r}, not {wanted!r}"


def check_error(reply):
    error = reply["error"]
    assert error["data"]["name"] in RESOURCE_ERRORS, f"a misleading error: {error}"


class InjectedDaemon:
    """Each work() adds a known amount to every count, on the host and in the simulator."""

    def __init__(self, injector, daemon, sim, worker, cgroup):
        self.injector, self.daemon, self.sim, self.worker = injector, daemon, sim, worker
        self.event = "instructions:u" if sim else FAULTS
        self.targets = {
            "cpus": {"cpus": "all"},
            "pid": {"pid": worker.pid},
            "tid": {"tid": worker.pid},
            "cgroup": {"cgroup": cgroup.name},
        }
        if sim:
            sim.do("switch", 0, sim.adopt(worker))
        self.observer = RawClient(daemon.socket)
        self.watched = []
        self.work()

    def work(self):
        self.worker.tell("touch", PAGES)
        self.worker.answer()
        if self.sim:
            self.sim.advance(MS)

    def settle(self):
        self.injector.settle(self.daemon.pid)

    def with_failures(self, action):
        """The calls fail from before the action until the daemon has nothing left to do."""
        self.settle()
        self.injector.arm()
        result = action()
        self.settle()
        self.injector.disarm()
        return result

    def resources(self):
        """The reply shows that the daemon has seen all that went before."""
        self.settle()
        self.observer.call("session.list", standing=True)
        self.settle()
        return self.injector.resources(self.daemon.pid)

    def check_count(self, row, target, works):
        """An exact row must hold that many works, and no row more than were done."""
        check_row(row)
        name = row["event"].split(":")[0]
        if row["state"] != "exact":
            assert row["state"] != "unsupported" or (name != "page-faults" and not self.sim), row
        elif name == "page-faults":
            done = round(int(row["value"]) / PAGES)
            assert done >= works if "cpus" in target else done == works, f"not {works} works: {row}"
        elif self.sim and name in USER_RATES and row["event"].endswith(":u"):
            truth = works * USER_RATES[name] * 1000 * (SIM_CPUS if "cpus" in target else 1)
            assert int(row["value"]) == truth, f"not {truth}: {row}"

    def watch(self, event):
        """Have another client count beside each trial, on a counter that it may share."""
        for target in self.targets["cpus"], self.targets["pid"]:
            opened = self.observer.call("session.open", events=[event], target=target)
            self.watched.append((opened["session"], target))

    def begin_watch(self):
        for session, _ in self.watched:
            self.observer.call("session.reset", session=session)

    def end_watch(self, works):
        for session, target in self.watched:
            (row,) = self.observer.call("session.read", session=session)["counts"]
            assert row["state"] != "uncounted", f"another client's session suffered: {row}"
            self.check_count(row, target, works)


@pytest.fixture
def start_injected(start_daemon, start_sim, workload, cgroup, folder, cleanup):
    """start_injected("perf") or ("module"), with start_sim's options."""
    worker = workload()
    worker.join(cgroup)

    def start(source, checked=True, **options):
        if source == "module":
            injector = Injector(folder, "tests/sim/pmcd-sim")
            sim = start_sim(cpus=f"0-{SIM_CPUS - 1}", checked=checked, prefix=injector.prefix,
                            **options)
            daemon = sim.daemon
        else:
            injector, sim = Injector(folder, "pmcd/pmcd"), None
            daemon = start_daemon(prefix=injector.prefix, **options)
        injected = InjectedDaemon(injector, daemon, sim, worker, cgroup)
        cleanup.callback(injected.observer.close)
        return injected

    return start

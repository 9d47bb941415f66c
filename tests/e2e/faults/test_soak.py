# SPDX-License-Identifier: BSD-2-Clause
"""Seeded churn, after which a daemon must hold no more than it did.

"make soak" runs it for ten minutes under ASan.  The injector counts the live
heap, as ASan's quarantine makes the resident size grow whatever pmcd does.
"""

import os
import random
import time

import pytest

from client import request
from harness import needs_root, wait_for
from injected_daemon import FAULTS, RawClient, start_injected
from simulator import MS

pytestmark = needs_root

SECONDS = float(os.environ.get("SOAK_SECONDS", 3))
SEED = int(os.environ.get("SOAK_SEED", 1))
ROUNDS = 20
PAUSE = 0.01 if SECONDS > 30 else 0  # after each step, to leave the machine to others

# A context or two of the module's may be waiting for the next commit.
SLACK = {"bytes": 8192, "blocks": 16, "mappings": 0, "descriptors": 0}

CLIENTS_MAX, TARGETS_MAX, SESSIONS_MAX = 8, 4, 24
SOFTWARE = [FAULTS, "task-clock", "{minor-faults:u,major-faults:u}", "context-switches"]
HARDWARE = ["instructions:u", "cycles:u", "{branches:u,branch-misses:u}", "cache-misses:u",
            "cache-references:u", "L1-dcache-loads:u", "L1-dcache-stores:u", "ref-cycles:u"]
JUNK = [b"{\n", b"[]\n", b"\xff\xfe\n", b"[" * 40 + b"\n", b'"' + b"x" * 1_100_000 + b"\n"]


class Churn:
    """Random steps on one daemon, beside sessions that last from beginning to end."""

    def __init__(self, injected, rng, config, cgroup, workload):
        self.injected, self.rng, self.config, self.cgroup = injected, rng, config, cgroup
        self.workload, self.sim = workload, injected.sim
        self.clients, self.targets, self.sessions = [], [], []
        self.opened = 0
        injected.watch(injected.event)
        # libevent keeps a record of every descriptor number and timer that it has seen.
        for _ in range(400):
            self.clients.append(RawClient(injected.daemon.socket))
            self.clients[-1].call("session.subscribe", session=injected.watched[0][0],
                                  interval_ms=60_000)
        # Shared memory and cgroups are each watched through a descriptor that stays from its first use.
        self.clients[-1].call("snapshot.open", session=injected.watched[0][0], interval_ms=60_000)
        self.clients[-1].call("session.open", events=["task-clock"], target={"cgroup": f"{cgroup.name}*"})
        self.reset()

    def client(self):
        if not self.clients:
            self.connect()
        return self.rng.choice(self.clients)

    def ask(self, line, method, **params):
        """The result, or None for a refusal: sessions and targets vanish all the time."""
        reply = line.exchange(request(method, **params))
        line.notifications.clear()
        assert reply is not None, f"{method} {params} lost its connection:\n{self.injected.daemon.log()}"
        assert reply.get("error", {}).get("data", {}).get("name") not in ("internal", "resources")
        return reply.get("result")

    def connect(self):
        if len(self.clients) < CLIENTS_MAX:
            self.clients.append(RawClient(self.injected.daemon.socket))

    def kill_client(self):
        """With replies unread, or in the middle of a line."""
        line = self.client()
        self.clients.remove(line)
        line.send([request("session.list", readings=True)] * self.rng.randrange(1, 20))
        line.sock.send(b'{"jsonrpc":"2.0","me'[:self.rng.randrange(20)])
        line.close()

    def start_target(self):
        if len(self.targets) < TARGETS_MAX:
            self.targets.append(self.workload())
            self.targets[-1].join(self.cgroup)
            self.targets[-1].do("hire", self.rng.randrange(3))
            if self.sim:
                self.sim.do("switch", 1, self.sim.adopt(self.targets[-1]))

    def kill_target(self):
        if self.targets:
            target = self.targets.pop(self.rng.randrange(len(self.targets)))
            target.process.kill()
            target.finish()
            if self.sim:
                self.sim.do("reap", target.pid)

    def work(self):
        self.injected.work()
        if self.targets:
            self.rng.choice(self.targets).do(self.rng.choice(["touch", "child", "thread"]), 50)
        if self.sim:
            self.sim.advance(self.rng.randrange(20 * MS))

    def open(self):
        rng = self.rng
        pid = rng.choice([self.injected.worker, *self.targets]).pid
        target = rng.choice([{"cpus": "all"}, {"cpus": "0"}, {"pid": pid}, {"tid": pid},
                             {"cgroup": self.cgroup.name}])
        pool = SOFTWARE + (HARDWARE if self.sim and "cgroup" not in target else [])
        params = {"events": rng.sample(pool, rng.randint(1, len(pool))), "target": target}
        params |= rng.choice([
            {}, {"start": "manual"}, {"inherit": False}, {"metrics": ["ipc,cpus-utilized"]},
            {"name": f"name-{rng.randrange(8)}", "public": True},
            {"events": params["events"][:1], "sample": {"period": 5_000_000, "callers": True}},
        ])
        method = "session.open"
        if "tid" in target and rng.random() < 0.5:
            method, params = "self.open", {"events": params["events"][:2], "target": target}
        if result := self.ask(self.client(), method, **params):
            self.opened += 1
            self.sessions.append(result["session"])
        if len(self.sessions) > SESSIONS_MAX:
            self.ask(self.client(), "session.close", session=self.sessions.pop(0))

    def use(self):
        method, params = self.rng.choice([
            ("session.read", {}), ("session.read", {"lap": True}), ("session.start", {}),
            ("session.stop", {}), ("session.reset", {}), ("session.close", {}),
            ("session.subscribe", {"interval_ms": 50}), ("session.unsubscribe", {}),
            ("snapshot.open", {"interval_ms": 50}), ("session.flush", {}),
            ("session.period", {"period": 7_000_000}), ("session.focus", {}),
        ])
        if self.sessions:
            self.ask(self.client(), method, session=self.rng.choice(self.sessions), **params)

    def browse(self):
        method, params = self.rng.choice([
            ("info", {}), ("counters.list", {}), ("session.list", {"readings": True}),
            ("metrics.list", {"pattern": "ipc"}), ("events.plan", {"events": ["cycles"]}),
        ])
        self.ask(self.client(), method, **params)

    def send_junk(self):
        line = self.client()
        line.sock.sendall(self.rng.choices(JUNK, [10, 10, 10, 10, 1])[0])
        assert "error" in line.reply()

    def reload(self, most=2):
        declared = [f"session machine -e {FAULTS} -a\n",
                    f"session services -e task-clock -G {self.cgroup.name}*\n"]
        self.config.write_text("".join(self.rng.sample(declared, self.rng.randint(0, most))))
        self.injected.daemon.reload()

    def step(self):
        weights = {self.connect: 6, self.kill_client: 4, self.start_target: 3, self.kill_target: 2,
                   self.work: 10, self.open: 30, self.use: 35, self.browse: 6, self.send_junk: 3,
                   self.reload: 1}
        self.rng.choices(list(weights), weights.values())[0]()

    def reset(self):
        """Leaves only the sessions that watch from beginning to end."""
        observer = self.injected.observer
        while self.clients:
            self.clients.pop().close()
        while self.targets:
            self.kill_target()
        self.reload(most=0)
        self.sessions.clear()
        for number in range(8):
            self.ask(observer, "session.close", session=f"name-{number}")
        wait_for(lambda: observer.call("info")["health"]["connections"] == 1 + bool(self.sim),
                 "the connections to close")
        self.injected.begin_watch()
        self.injected.work()
        self.injected.end_watch(1)

    def measure(self):
        return self.injected.resources()._asdict() | {"bytes": self.injected.injector.panel.bytes}


def growth(history):
    """From the second quarter of the run to the last.  The least of each leaves out caches."""
    quarter = len(history) // 4
    early, late = history[quarter:2 * quarter], history[-quarter:]
    grown = {key: min(each[key] for each in late) - min(each[key] for each in early)
             for key in SLACK}
    return {key: amount for key, amount in grown.items() if amount > SLACK[key]}


@pytest.fixture
def soak(start_injected, folder, cgroup, workload):
    """soak(seconds) gives what has grown in each daemon."""

    def run(seconds, leak=0):
        churns, histories = {}, {}
        for source in "perf", "module":
            config = folder / f"{source}.conf"
            config.touch()
            injected = start_injected(source, config=config, checked=not leak)
            injected.injector.panel.leak = leak
            churns[source] = Churn(injected, random.Random(SEED), config, cgroup, workload)
        began, steps = time.monotonic(), 0
        for number in range(1, ROUNDS + 1):
            while steps < 20 * number or time.monotonic() < began + seconds * number / ROUNDS:
                for churn in churns.values():
                    churn.step()
                steps += 1
                time.sleep(PAUSE)
            for source, churn in churns.items():
                churn.reset()
                histories.setdefault(source, []).append(churn.measure())
                if not leak:
                    print(f"{time.monotonic() - began:4.0f} s, {steps} steps, {churn.opened} sessions,",
                          f"{source}: {histories[source][-1]}", flush=True)
        for churn in churns.values():
            assert churn.opened > steps / 10, "most sessions were refused"
            if leak:
                churn.injected.daemon.kill()
        return {source: growth(history) for source, history in histories.items()}

    return run


def test_nothing_grows(soak):
    assert soak(SECONDS) == {"perf": {}, "module": {}}


def test_a_planted_leak_is_seen(soak):
    assert all("blocks" in grown for grown in soak(0, leak=200).values())

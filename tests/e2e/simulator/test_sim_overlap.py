# SPDX-License-Identifier: BSD-2-Clause
"""Sessions that overlap on processes: what they count, and what the kernel holds for them."""

import itertools
import random

import pytest

from client import Refusal
from simulator import MS, USER_RATES

EVENT = "instructions:u"
PER_MS = 1000 * USER_RATES["instructions"]


@pytest.fixture
def sim(start_sim):
    return start_sim()


def run_for_a_ms(sim, tid):
    sim.do("switch", 0, tid)
    sim.advance(MS)
    sim.do("idle", 0)


@pytest.mark.parametrize("start", ["now", "exec"])
def test_passing_sessions_leave_nothing_in_a_lasting_one(sim, workload, start):
    pid = sim.adopt(workload())
    lasting = sim.client.open(EVENT, {"pid": pid})
    held = []
    for _ in range(40):
        passing = sim.client.open(EVENT, {"pid": pid}, start=start)
        sim.do("exec", pid, 0)
        run_for_a_ms(sim, pid)
        sim.client.call("session.close", session=passing)
        held.append(sim.status()["allocations"])
    assert max(held[20:]) <= max(held[:20])
    assert sim.exact(lasting) == [40 * PER_MS]


def test_many_sessions_on_a_process_cost_the_kernel_as_little_as_two(sim, workload):
    pid = sim.adopt(workload())
    sessions, held = [], []
    for _ in range(30):
        sessions.append(sim.client.open(EVENT, {"pid": pid}))
        run_for_a_ms(sim, pid)
        held.append(sim.status()["allocations"])
    assert held[-1] == held[1]
    assert [sim.exact(each) for each in sessions] == [[n * PER_MS] for n in range(30, 0, -1)]


def test_an_exec_at_any_point_of_an_opening_is_not_lost(sim, workload):
    pid = sim.adopt(workload())
    for delay in itertools.count():
        waiting = sim.client.open(EVENT, {"pid": pid}, start="exec")
        due = sim.status()["requests"] + delay
        sim.do("exec-before", pid, due)
        session = sim.client.open(EVENT, {"pid": pid})
        if sim.status()["requests"] <= due:
            break
        run_for_a_ms(sim, pid)
        assert sim.exact(session) == sim.exact(waiting) == [PER_MS], delay
        for each in (session, waiting):
            sim.client.call("session.close", session=each)
    assert delay > 5


def test_an_exec_that_only_the_module_saw_ends_the_wait(sim, workload):
    pid = sim.adopt(workload())
    session = sim.client.open(EVENT, {"pid": pid}, start="exec")
    run_for_a_ms(sim, pid)
    assert sim.client.row(session)["state"] == "uncounted"
    sim.do("exec", pid, 0)
    run_for_a_ms(sim, pid)
    assert sim.exact(session) == [PER_MS]


def test_an_escape_that_only_the_module_saw_outlasts_a_reset(sim, workload):
    """As under fs.suid_dumpable=1, where perf's sideband shows an ordinary exec."""
    pid = sim.adopt(workload())
    session = sim.client.open(EVENT, {"pid": pid})
    sim.do("exec", pid, 1)
    sim.client.call("session.reset", session=session)
    run_for_a_ms(sim, pid)
    assert sim.client.row(session)["state"] == "partial"


def test_one_user_cannot_fill_the_kernel(sim, workload, connect):
    """Each child is left behind with another set of sessions, and so in a context of its own."""
    root_pid = sim.adopt(workload())
    nobody = connect(sim.daemon, user="nobody")
    pids = [sim.adopt(workload("nobody")) for _ in range(64)]
    watching = sim.client.open(EVENT, {"pid": [root_pid, *pids]})
    children, sessions, dice = itertools.count(5_000_000), [], random.Random(1)
    with pytest.raises(Refusal, match="too many.*overlap") as refused:
        for _ in range(200):
            chosen = dice.sample(pids, 32)
            sessions.append(nobody.open(EVENT, {"pid": chosen}))
            for pid in chosen:
                sim.do("fork", pid, next(children))
    assert refused.value.name == "limit"

    others = sim.client.open(EVENT, {"pid": root_pid})
    run_for_a_ms(sim, root_pid)
    assert sim.exact(others) == sim.exact(watching) == [PER_MS]
    for session in sessions:
        nobody.call("session.close", session=session)
    nobody.open(EVENT, {"pid": pids})


def test_users_together_leave_root_a_quarter_of_the_events(sim, connect):
    codes = (f"r{threshold:02x}00{mask:02x}c4:u" for threshold in range(1, 256) for mask in range(8))

    def fill(client, target):
        """How many different events it is granted."""
        granted = 0
        for step in 64, 8, 1:
            with pytest.raises(Refusal, match="different events"):
                while client.open(list(itertools.islice(codes, step)), target, start="manual"):
                    granted += step
        return granted

    users = [connect(sim.daemon, user=user) for user in ("nobody", "daemon", "bin", "sys")]
    assert [fill(each, {"pid": sim.adopt(each.process)}) for each in users] == [256, 256, 256, 0]
    assert fill(sim.client, {"cpus": "0"}) == 256

# SPDX-License-Identifier: BSD-2-Clause
"""The simulator's own controls, on which the other tests rely."""

import pytest

from harness import wait_for
from simulator import MS, USER_RATES


def test_the_daemon_sees_the_simulated_cpus_and_clock(start_sim):
    sim = start_sim(cpus="0-2,4-255")
    assert sim.client.call("info")["cpus"] == "0-2,4-255"
    start = sim.status()["now"]
    sim.advance(7 * MS)
    assert sim.status()["now"] == start + 7 * MS
    assert sim.truth(rings=["user"])["loads"] == 255 * 7000 * USER_RATES["loads"]


def test_the_clock_can_follow_real_time(start_sim):
    sim = start_sim()
    start = sim.status()["now"]
    sim.do("follow", 1)
    wait_for(lambda: sim.status()["now"] > start + MS, "the clock to move")
    sim.do("follow", 0)
    assert sim.status()["now"] == sim.status()["now"]


def test_tasks_are_charged_while_they_run(start_sim):
    sim = start_sim()
    sim.do("spawn", 100, 100)
    sim.do("clone", 100, 101)
    sim.do("switch", 1, 101)
    sim.advance(MS)
    sim.do("exit", 101)
    sim.advance(MS)
    assert sim.truth(task=100)["calls"] == 0
    assert sim.truth(task=101, rings=["user"])["calls"] == 1000 * USER_RATES["calls"]


@pytest.mark.parametrize("line", ["dance", "advance", "advance soon", "idle 9", "exit 1", "peek 0 1"])
def test_bad_commands_are_refused(start_sim, line):
    with pytest.raises(AssertionError, match="usage|not a command"):
        start_sim().do(line)

# SPDX-License-Identifier: BSD-2-Clause
"""Faults that other counter tools have had, and that take a PMU to show."""

import itertools

import pytest

from simulator import MS, RATES, SECOND, USER_RATES

CPU_0 = {"cpus": "0"}
INTEL_AND_AMD = pytest.mark.parametrize("model", ["skx", "k10c", "zen2", "zen4"])


def per_ms(signal):
    return 1000 * sum(rates[signal] for rates in RATES.values())


def test_offline_cpus(start_sim):
    sim = start_sim(cpus="0-2,4-7")
    session = sim.client.open("branches", {"cpus": "all"}, per_cpu=True)
    refusal = sim.client.refused_open("branches", {"cpus": "3"})
    assert refusal.name == "no-target" and "CPU 3" in refusal.message

    sim.advance(10 * MS)
    sim.do("offline", 5)
    sim.advance(20 * MS)
    row = sim.client.row(session)
    values = {each["cpu"]: int(each["value"]) for each in row["cpus"]}
    assert list(values) == [0, 1, 2, 4, 5, 6, 7]
    assert values[5] == 10 * per_ms("branches")
    assert int(row["value"]) == sim.truth()["branches"]

    sim.do("online", 5)
    sim.advance(5 * MS)
    assert int(sim.client.row(session)["value"]) == sim.truth()["branches"]


@pytest.mark.parametrize("cpus", ["all", "0-2"])
@pytest.mark.parametrize("machine", [{"cpus": "0-2", "script": ["offline 2"]}, {"cpus": "0-1,3"}],
                         ids=["known to the module", "new to the module"])
def test_a_cpu_that_is_offline_at_a_restart_goes_on_when_it_returns(start_sim, folder, cpus, machine):
    settings = [f"state-dir={folder}/state"]
    sim = start_sim(cpus="0-2", settings=settings, checked=False)
    sim.client.open("branches", {"cpus": cpus}, name="job", per_cpu=True)
    sim.advance(10 * MS)
    sim.daemon.stop()

    sim = start_sim(settings=settings, **machine)
    sim.set_rates(RATES, 2)
    for ms in 10, 15:
        sim.advance(5 * MS)
        values = {each["cpu"]: int(each["value"]) for each in sim.client.row("job")["cpus"]}
        assert (values[0], values[2]) == ((ms + 5) * per_ms("branches"), ms * per_ms("branches"))
        sim.do("online", 2)


def test_a_cpu_counts_from_its_return_without_waiting_for_the_daemon(start_sim, workload):
    sim = start_sim(script=["offline 1"])
    session = sim.client.open("branches", {"pid": (pid := sim.adopt(workload()))})
    for command in "pause 0", "online 1", f"switch 1 {pid}", f"advance {MS}", "resume":
        sim.do(command)
    assert sim.exact(session) == [per_ms("branches")]


@pytest.mark.parametrize("privileged, state", [(0, "exact"), (1, "partial")])
def test_the_module_has_the_last_word_on_whether_an_exec_gained_privilege(
        start_sim, workload, setuid_program, privileged, state):
    """The host's records say that it did, as they can of any exec just after hotplug."""
    sim, process = start_sim(), workload()
    sim.do("switch", 0, pid := sim.adopt(process))
    session = sim.client.open("branches", {"pid": pid})
    sim.advance(MS)
    sim.do("exec", pid, privileged)
    process.tell("become", setuid_program)
    process.process.wait()
    row = sim.client.row(session)
    assert (row["state"], int(row["value"])) == (state, per_ms("branches"))


@INTEL_AND_AMD
def test_a_counter_wraps(start_sim, model):
    sim = start_sim(model)
    session = sim.client.open("branches:u", CPU_0)
    (n,) = [n for n in range(6 if "zen" in model else 4) if sim.peek(0, f"select{n}")]
    sim.set_rates({"user": {"branches": 0xFFFFFFFFFFF0 - sim.peek(0, f"counter{n}")}})
    sim.advance(1000)
    (before,) = sim.exact(session)
    assert sim.peek(0, f"counter{n}") == 0xFFFFFFFFFFF0
    sim.set_rates({"user": {"branches": 32}})
    sim.advance(1000)
    assert sim.exact(session) == [before + 32]


@pytest.mark.parametrize("model", ["adl", "lnl"])
def test_a_task_moves_between_kinds_of_core(start_sim, workload, model):
    sim = start_sim(model)
    sim.set_rates({"user": {"instructions": 700}}, cpus=1)
    pid = sim.adopt(workload())
    session = sim.client.open(["instructions:u", "cpu_core/instructions/u"], {"pid": pid})
    for cpu, ms in ((0, 10), (1, 30), (0, 5)):
        sim.do("switch", cpu, pid)
        sim.advance(ms * MS)
    on_p_cores = 15_000 * USER_RATES["instructions"]
    assert sim.exact(session) == [on_p_cores + 30_000 * 700, on_p_cores]


def test_firmware_holds_a_counter(start_sim):
    sim = start_sim("icx,firmware=0")
    firmware = sim.peek(0, "select0")
    signals = ["loads", "stores", "l1d-misses", "dtlb-misses"]  # on counters 0-3 only
    events = [sim.raw_events()[signal] for signal in signals]

    refusal = sim.client.refused_open("{%s}" % ",".join(events), CPU_0)
    assert refusal.name == "busy" and "counter 0" in refusal.message

    session = sim.client.open(events, CPU_0)
    sim.advance(SECOND)
    rows = sim.rows(session)
    assert "estimated" in [row["state"] for row in rows]
    truth = sim.truth(0)
    assert [int(row["value"]) for row in rows] == [
        pytest.approx(truth[signal], rel=1e-3) for signal in signals
    ]
    sim.client.call("session.close", session=session)
    assert sim.peek(0, "select0") == firmware
    assert sim.peek(0, "counter0") == truth["cycles"]


def test_firmware_holds_a_fixed_counter(start_sim):
    sim = start_sim("skx,firmware=F1")
    session = sim.client.open(["cycles:u", "instructions"], CPU_0)
    sim.advance(10 * MS)
    assert sim.exact(session) == [10_000 * USER_RATES["cycles"], 10 * per_ms("instructions")]
    assert sim.peek(0, 0x30A) == 10 * per_ms("cycles")


@pytest.mark.parametrize("together", [True, False], ids=["one session", "four sessions"])
def test_an_event_tied_to_a_counter_fits_in_every_order(start_sim, together):
    sim = start_sim("snb")
    signals = {"r148": "other"} | {name: name for name in ("branches", "branch-misses", "cache-misses")}
    for order in itertools.permutations(signals):
        lists = [list(order)] if together else [[event] for event in order]
        sessions = [sim.client.open(events, CPU_0) for events in lists]
        sim.advance(20 * MS)
        values = [value for session in sessions for value in sim.exact(session)]
        assert values == [20 * per_ms(signals[event]) for event in order]
        for session in sessions:
            sim.client.call("session.close", session=session)


@INTEL_AND_AMD
def test_another_agent_takes_a_counter(start_sim, model):
    sim = start_sim(model)
    session = sim.client.open("branches", CPU_0)
    (n,) = [n for n in range(6 if "zen" in model else 4) if sim.peek(0, f"select{n}")]
    sim.advance(10 * MS)
    assert sim.exact(session) == [10 * per_ms("branches")]

    theirs = 0x4300C0
    sim.do("poke", 0, f"select{n}", theirs)
    sim.advance(10 * MS)
    row = sim.client.row(session)
    assert row["state"] == "partial" and "another" in row["reason"]
    assert int(row["raw"]) == 10 * per_ms("branches")

    sim.client.call("session.close", session=session)
    assert sim.peek(0, f"select{n}") == theirs


@pytest.mark.parametrize("model", ["skx", "zen2"])
@pytest.mark.parametrize("writes", ["refused", "dropped"])
def test_writes_that_do_not_work(start_sim, model, writes):
    sim = start_sim(f"{model},writes={writes}")
    session = sim.client.open("branches", CPU_0)
    backend = sim.client.call("info")["backend"]
    assert backend["active"] == "perf" and "write" in backend["reason"]
    assert sim.status()["reservations"] == 0
    sim.client.call("session.close", session=session)


def test_late_word_of_an_exit_does_not_turn_the_clock_back(start_sim, workload):
    """The simulated clock stands still, so a real exit is dated before the first reading."""
    sim, process = start_sim(), workload()
    session = sim.client.open(["duration_time", "faults:u"], {"pid": sim.adopt(process)})
    sim.advance(10**9)
    before = sim.rows(session)[0]
    process.finish()
    after = sim.client.read(session)
    assert after["exited"] and after["counts"][0] == before

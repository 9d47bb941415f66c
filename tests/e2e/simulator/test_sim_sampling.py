# SPDX-License-Identifier: BSD-2-Clause
"""Sampling through the module, against the model's true counts."""

import collections

import pytest
from copies import Copying
from sampling import KERNEL, Sampling
from simulator import MS, RATES, USER_RATES

# tests/sim/sim.h and tests/sim/model/pmu.h have these.
USER_STACK = [0x401000, 0x401001, 0x401002, 0x401003]
KERNEL_STACK = [0xFFFFFFFF81000000, 0xFFFFFFFF81000001, 0xFFFFFFFF81000002]
USER_FRAME = 0x7FFD0000
USER_SP = USER_FRAME - 0x1008
IBS_USER, IBS_KERNEL = 0x402000, 0xFFFFFFFF82000000

CPU0 = {"cpus": "0"}


def overflows(sampling, event=0):
    return sampling.figure("delivered", event) + sampling.figure("lost", event)


@pytest.mark.parametrize("model", ["core2", "nhm", "bdw", "skx,narrow", "adl", "k8f", "zen2", "zen4"])
def test_each_event_gets_exactly_its_own_overflows(start_sim, model):
    sim = start_sim(model)
    periods = {"instructions": 1_000_000, "branches": 70_000, "cycles": 2003 * 100}
    events = ",".join(f"{event}/period={period}/u" for event, period in periods.items())
    sampling = Sampling(sim.client, events, {"cpus": "all"})
    sim.advance(40_010_000)
    assert collections.Counter((each.cpu, each.event, each.period) for each in sampling.flush()) == {
        (cpu, index, period): 40_010 * USER_RATES[event] // period
        for cpu in (0, 1) for index, (event, period) in enumerate(periods.items())}
    assert sim.exact(sampling.id) == [2 * 40_010 * USER_RATES[event] for event in periods]
    assert not sampling.of("lost") and not sampling.of("throttle")


def test_counting_shares_the_counter_and_a_second_sampler_gets_its_own(start_sim):
    sim = start_sim("zen2")

    def in_use():
        return sorted(len(line["clients"]) for line in sim.client.call("counters.list")["hardware"] if line["clients"])

    counting = sim.client.open("branches:u", CPU0)
    first = Sampling(sim.client, "branches:u", CPU0, period=601 * 100)
    assert in_use() == [2]
    second = Sampling(sim.client, "branches:u", CPU0, period=601 * 250)
    assert in_use() == [1, 2]
    sim.advance(10 * MS)
    assert (len(first.flush()), len(second.flush())) == (100, 40)
    first.call("close")
    second.call("stop")
    nmis = sim.status()["nmis"]
    sim.advance(10 * MS)
    assert sim.status()["nmis"] == nmis
    assert sim.exact(counting) == [20_000 * 601]


def test_a_thread_keeps_its_progress_across_switches_and_cpus(start_sim, workload):
    sim = start_sim()
    mine, other = sim.adopt(workload()), sim.adopt(workload())
    sampling = Sampling(sim.client, "instructions:u", {"pid": mine}, period=1_000_000)
    for turn in range(400):
        sim.do("switch", turn % 2, mine)
        sim.do("execute", turn % 2, "user", 500_000)
        sim.do("switch", turn % 2, other)
        sim.do("execute", turn % 2, "user", 700_000)
    assert [sample.tid for sample in sampling.flush()] == [mine] * 200


@pytest.mark.parametrize("user", [None, "nobody"])
def test_call_chains_cross_into_the_kernel_for_those_who_may_see_it(start_sim, connect, user):
    sim = start_sim()
    client = connect(sim.daemon, user=user)
    sim.do("switch", 0, sim.adopt(client.process))
    sampling = Sampling(client, "instructions", {"pid": client.process.pid}, period=1000, callers=True)
    sim.do("execute", 0, "user", 1000)
    sim.do("execute", 0, "kernel", 1000)
    assert [(each.mode, each.kernel, each.stack) for each in sampling.flush()] == [
        ("user", 0, USER_STACK), ("kernel", 3, KERNEL_STACK + USER_STACK)][:1 if user else 2]


def test_nothing_is_sampled_after_an_exec_that_gains_privilege(start_sim, connect):
    sim = start_sim()
    client = connect(sim.daemon, user="nobody")
    sim.do("switch", 0, pid := sim.adopt(client.process))
    sampling = Sampling(client, "instructions", {"pid": pid}, period=1000)
    for privileged in 0, 1:
        sim.do("exec", pid, privileged)
        sim.do("execute", 0, "user", 5000)
    assert len(sampling.flush()) == 5


def test_a_new_period_starts_from_zero(start_sim):
    sim = start_sim()
    sampling = Sampling(sim.client, "instructions:u", CPU0, period=100_000)
    sim.do("execute", 0, "user", 290_000)
    assert sampling.call("period", period=1)["sampling"][0]["period"] == "1000"
    sim.do("execute", 0, "user", 999)
    assert len(sampling.flush()) == 2
    sim.do("execute", 0, "user", 2001)
    assert [each.period for each in sampling.flush()] == [100_000] * 2 + [1000] * 3
    assert sim.exact(sampling.id) == [293_000]


def test_a_frequency_is_kept_when_the_rate_changes(start_sim):
    sim = start_sim()
    sampling = Sampling(sim.client, "branches:u", CPU0, frequency=4000)
    for rate in 601, 30, 9000:
        before = len(sampling.flush())
        sim.do("rate", 0, "user", "branches", rate)
        sim.advance(500 * MS)
        samples = sampling.flush()[before:]
        assert len(samples) == pytest.approx(2000, rel=0.05)
        assert samples[-1].period == pytest.approx(rate * 250, rel=0.02)
    assert sum(each.period for each in sampling.of("sample")) == pytest.approx(sim.exact(sampling.id)[0], rel=0.001)


def test_sampled_events_take_turns_on_the_counters(start_sim):
    sim = start_sim("k10c")
    signals = ["branches", "branch-misses", "instructions", "cycles", "cache-misses", "cache-references"]
    sampling = Sampling(sim.client, "".join(f"{each}:u," for each in signals)[:-1], CPU0, period=200_000)
    sim.advance(200 * MS)
    sampling.flush()
    for event, row in enumerate(sim.rows(sampling.id)):
        assert row["state"] == "estimated" and overflows(sampling, event) == int(row["raw"]) // 200_000 > 0


@pytest.mark.parametrize("model, event", [("skx", "cycles:u"), ("zen4,ibs", "ibs-op")])
def test_a_storm_is_throttled_and_every_overflow_accounted_for(start_sim, model, event):
    sim = start_sim(model)
    sampling = Sampling(sim.client, event, CPU0, period=1024)
    sim.advance(50 * MS)
    sampling.call("stop")
    sampling.flush()
    assert overflows(sampling) == sim.exact(sampling.id)[0] // 1024
    assert sampling.figure("delivered") < overflows(sampling) / 4
    assert sampling.figure("throttled") == len(sampling.of("throttle")) >= 2


def test_what_a_full_ring_drops_is_counted(start_sim):
    sim = start_sim()
    sampling = Sampling(sim.client, "instructions:u", CPU0, period=3001 * 20)
    sim.do("stall", 500 * MS)
    sampling.flush()
    assert sampling.figure("lost") > 0 and overflows(sampling) == 25_000


def test_precision_is_refused_with_the_reason(start_sim):
    sim = start_sim("skx")
    refusal = sim.client.refused_open("cycles:p", CPU0, sample={})
    assert refusal.name == "unsupported" and sim.client.call("info")["pmu"]["pebs_reason"] in refusal.message
    Sampling(sim.client, "cycles:P", CPU0)
    assert Sampling(sim.client, None, CPU0).rows[0]["event"] == "cycles"


@pytest.mark.parametrize("model, event, asked, given", [
    ("bdw", "r01c0", 100_001, 99_968), ("skx", "r01c0", 100_001, 100_001), ("hsw", "r01c0", 100, 1000),
    ("k10c,ibs", "ibs-op", 1 << 30, 0xFFFF0), ("zen2,ibs", "ibs-op", 1 << 30, 0x7FFFFF0),
    ("zen2,ibs", "ibs-fetch", 1 << 30, 0xFFFF0), ("zen2,ibs", "ibs-fetch", 100_001, 100_000),
])
def test_periods_are_clamped_to_what_the_cpu_allows(start_sim, model, event, asked, given):
    sim = start_sim(model)
    sampling = Sampling(sim.client, event, CPU0, period=asked)
    sim.do("execute", 0, "user", 3 * given)
    assert sampling.figure("period") == given and [each.period for each in sampling.flush()] == [given] * 3


@pytest.mark.parametrize("model", ["k10b", "k10c", "fam15h", "zen2", "zen3", "zen5"])
def test_ibs_samples_are_decoded_and_take_no_counter(start_sim, model):
    sim = start_sim(f"{model},ibs")
    raw = sim.raw_events()
    signals = ["instructions", "cycles", "branches", "branch-misses"]
    counting = sim.client.open([f"{raw[each]}:u" for each in signals], CPU0)
    sampling = Sampling(sim.client, "ibs-fetch,randomize,ibs-op", CPU0, period=1600)
    sim.do("execute", 0, "user", 3 * 1600)
    sampling.flush()
    fetches, ops = ([each.details for each in sampling.of("sample") if each.event == event] for event in (0, 1))
    l2, l3 = 0x8 * model.startswith("zen"), 0x10 * (model == "zen5")
    missed = {"flags": 0x824 | l2 | l3, "latency": 300}
    assert fetches == [missed, {"flags": 0x800, "latency": 4}, missed]
    assert ops == [
        {"flags": 0x65 | l2, "latency": 350, "miss_latency": 300, "data_address": IBS_USER + 0x1000},
        {"flags": 0x2, "latency": 12, "data_address": IBS_USER + 0x1000},
        {"flags": 0x380, "latency": 20, **({} if model.startswith("k10") else {"branch_target": IBS_USER + 0x40})}]
    assert {(each.mode, *each.stack) for each in sampling.of("sample")} == {("user", IBS_USER)}
    assert sim.exact(counting) == [4800, 4800, 0, 0]
    sampling.call("close")
    assert sim.peek(0, "0xc0011030") == sim.peek(0, "0xc0011033") == 0


@pytest.mark.parametrize("event, signal, share", [
    ("ibs-op", "cycles", 1), ("ibs-op,opcount", "uops", 1), ("ibs_op/cnt_ctl=1/", "uops", 1),
    ("ibs-fetch", "instructions", 1), ("ibs-fetch,l3miss", "instructions", 1 / 2),
    ("ibs-op,l3miss", "cycles", 1 / 3), ("ibs-op,ldlat=256", "cycles", 1 / 3), ("ibs-op,ldlat=384", "cycles", 0),
])
def test_ibs_counts_and_filters_as_asked(start_sim, event, signal, share):
    sim = start_sim("zen5,ibs")
    sampling = Sampling(sim.client, event, CPU0, period=800_000)
    sim.advance(100 * MS)
    tagged = 100_000 * (RATES["user"][signal] + RATES["kernel"][signal]) / 800_000
    assert len(sampling.flush()) == pytest.approx(share * tagged, rel=0.02)


@pytest.mark.parametrize("model, event, words", [
    ("zen2", "ibs-op", "no IBS"), ("skx", "ibs-fetch", "no IBS"), ("k10b,ibs", "ibs-op,opcount", "only cycles"),
    ("zen3,ibs", "ibs-op,l3miss", "Zen 4"), ("zen4,ibs", "ibs-op,ldlat=128", "Zen 5"),
    ("zen5,ibs", "ibs-op,ldlat=100", "multiple of 128"), ("zen5,ibs", "ibs-fetch,opcount", "no term"),
])
def test_what_ibs_lacks_is_refused_with_the_reason(start_sim, model, event, words):
    assert words in start_sim(model).client.refused_open(event, CPU0, sample={}).message


@pytest.mark.parametrize("event", ["ibs-op", "ibs-fetch"])
@pytest.mark.parametrize("user", [None, "nobody"])
def test_ibs_follows_a_thread_and_shows_the_kernel_only_to_those_allowed(start_sim, connect, workload, event, user):
    sim = start_sim("zen2,ibs")
    client = connect(sim.daemon, user=user)
    mine, other = sim.adopt(client.process), sim.adopt(workload())
    sampling = Sampling(client, event, {"pid": mine}, period=16_000, callers=True)
    for ring in ["user"] * 10 + ["kernel"] * 10:
        for task in mine, other:
            sim.do("switch", 0, task)
            sim.do("execute", 0, ring, 8000)
    samples = sampling.flush()
    assert [(each.tid, each.stack[0]) for each in samples] == [(mine, IBS_USER)] * 5 + [(mine, IBS_KERNEL)] * (0 if user else 5)
    assert not user or all(value < KERNEL for each in samples for value in [*each.stack, *each.details.values()])


def test_ibs_that_another_agent_runs_is_left_alone(start_sim):
    sim = start_sim("zen4,ibs")
    theirs = 1 << 17 | 0xFFFF
    sim.do("poke", 0, "0xc0011033", hex(theirs))
    sampling = Sampling(sim.client, "ibs-op", CPU0)
    sim.set_rates({ring: {"cycles": 0} for ring in RATES})
    sim.advance(MS)
    assert sim.rows(sampling.id)[0]["state"] == "uncounted"
    sampling.call("close")
    assert sim.peek(0, "0xc0011033") == theirs


def simulated_stack():
    """As tests/sim/sim.h describes it, from the stack pointer to the top."""
    words = {address: address for address in range(USER_SP, USER_FRAME + 0x1000, 8)}
    for index, caller in enumerate(USER_STACK[1:]):
        frame = USER_FRAME + 32 * index
        words.update({frame: min(frame + 32, USER_FRAME + 64), frame + 8: caller})
    return b"".join(word.to_bytes(8, "little") for word in words.values())


@pytest.mark.parametrize("size", [8, 4200, 61440])
def test_a_copy_holds_the_users_registers_and_only_the_stack(start_sim, cleanup, workload, size):
    sim = start_sim()
    sim.do("switch", 0, pid := sim.adopt(workload()))
    sampling = Copying(sim.client, cleanup, "instructions", {"cpus": "all"}, size, period=1000, callers=True)
    for cpu, mode in (0, "user"), (0, "kernel"), (1, "kernel"):
        sim.do("execute", cpu, mode, 1000)
    *running, idle = sorted(sampling.flush(), key=lambda sample: sample.cpu)
    assert [(each.pid, each.stack) for each in running] == [(pid, USER_STACK), (pid, KERNEL_STACK + USER_STACK)]
    assert idle.copy is None
    for copy in (each.copy for each in running):
        assert (copy.abi, copy.pc, copy.sp, copy.truncated) == (0, USER_STACK[0], USER_SP, size < 61440)
        assert list(copy.registers.values()) == [0, 3, 2, 1, 4, 5, USER_FRAME, USER_SP, *range(9, 17), USER_STACK[0]]
        assert copy.stack == simulated_stack()[:size]


def test_an_ibs_sample_has_its_details_and_a_copy(start_sim, cleanup, workload):
    sim = start_sim("zen2,ibs")
    sim.do("switch", 0, pid := sim.adopt(workload()))
    sampling = Copying(sim.client, cleanup, "ibs-op", {"pid": pid}, period=4096, callers=True)
    sim.do("execute", 0, "user", 20_000)
    assert sampling.flush() and all(each.details and each.copy.stack == simulated_stack() for each in sampling.flush())


def test_a_flood_of_copies_is_counted_and_displaces_no_other_sample(start_sim, connect, cleanup, workload):
    sim = start_sim("zen2")
    sim.do("switch", 0, sim.adopt(workload()))
    flooded = Copying(connect(sim.daemon), cleanup, "branches:u", CPU0, period=USER_RATES["branches"] * 100)
    plain = Sampling(sim.client, "instructions:u", CPU0, period=USER_RATES["instructions"] * 100)
    sim.do("stall", 100 * MS)
    assert len(plain.flush()) == 1000
    assert 400 < len(flooded.flush()) < 1000 == overflows(flooded)
    assert all(each.copy.stack == simulated_stack() for each in flooded.flush())


def test_time_off_the_cpu_comes_from_perf_while_the_module_samples(start_sim, cleanup, workload):
    sim = start_sim()
    process = workload()
    sim.do("switch", 0, sim.adopt(process))
    sampling = Copying(sim.client, cleanup, "instructions:u", {"pid": process.pid}, period=1000, off_cpu=True)
    sim.do("execute", 0, "user", 3000)
    process.do("nap", 5)
    copied = collections.Counter(sample.event for sample in sampling.flush() if sample.copy)
    assert copied[0] == 3 and copied[1] == len(sampling.of("switch-out")) >= 5
    assert sim.client.call("info")["backend"]["active"] == "kmod"

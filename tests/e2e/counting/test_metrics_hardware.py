# SPDX-License-Identifier: BSD-2-Clause
"""The built-in hardware metrics, against the model's true counts."""

import json
import re
from pathlib import Path

import pytest
from cli import pmcctl
from harness import ROOT, run
from simulator import MS, SECOND

OLD = "snb snb_ep ivb ivb_ep hsw hsw_ep bdw bdw_ep skl skx clx".split()
ZEN = ["amd64_fam19h_zen4", "amd64_fam1ah_zen5", "amd64_fam1ah_zen6"]
TOPDOWN = OLD + ZEN + "icl icx spr gnr adl adl_n mtl lnl arl arl_h ptl srf grr".split()
OTHERS = """p6 coreduo core nhm wsm atom glm ix86arch amd64_k7 amd64_k8_revg amd64_fam10h_istanbul
    amd64_fam15h_interlagos amd64_fam17h_zen1 amd64_fam17h_zen2 amd64_fam19h_zen3""".split()
SHARES = ["retiring", "bad-speculation", "frontend-bound", "backend-bound"]
BIG_CORES = ZEN + "skl skx clx icl icx spr gnr adl mtl lnl arl arl_h ptl".split()
E_CORES = ["adl_n", "srf", "grr"]
LEVEL_2 = {"light-operations": "retiring", "heavy-operations": "retiring",
           "branch-mispredicts": "bad-speculation", "machine-clears": "bad-speculation",
           "fetch-latency": "frontend-bound", "fetch-bandwidth": "frontend-bound",
           "memory-bound": "backend-bound", "core-bound": "backend-bound"}
TSC = Path("/sys/bus/event_source/devices/msr/events/tsc")


def open_metrics(sim, metrics, cpus="0", **params):
    params.update(metrics=[metrics], target={"cpus": cpus})
    return sim.client.call("session.open", **params)["session"]


def exact(rows):
    assert all(row["state"] == "exact" for row in rows), rows
    return {row["metric"]: row["value"] for row in rows}


def measure(sim, metrics, cpus="0"):
    """Their values over a period of time, and the true counts of the same."""
    session = open_metrics(sim, metrics, cpus)
    before = sim.truth(cpus)
    sim.advance(10 * MS)
    values = exact(sim.client.read(session)["metrics"])
    sim.client.call("session.close", session=session)
    return values, {name: n - before[name] for name, n in sim.truth(cpus).items()}


@pytest.mark.parametrize("model", ["skx", "spr", "zen4"])
def test_ratios_are_true(start_sim, model):
    sim = start_sim(model)
    for metric, factor, top, bottom in [
        ("ipc", 1, "instructions", "cycles"),
        ("cpi", 1, "cycles", "instructions"),
        ("turbo-ratio", 1, "cycles", "ref-cycles"),
        ("branch-miss-rate", 100, "branch-misses", "branches"),
        ("branch-mpki", 1000, "branch-misses", "instructions"),
        ("cache-miss-rate", 100, "cache-misses", "cache-references"),
        ("cache-mpki", 1000, "cache-misses", "instructions"),
        ("l1d-miss-rate", 100, "l1d-misses", "loads"),
        ("l1d-mpki", 1000, "l1d-misses", "instructions"),
        ("l1i-mpki", 1000, "l1i-misses", "instructions"),
        ("dtlb-mpki", 1000, "dtlb-misses", "instructions"),
        ("itlb-mpki", 1000, "itlb-misses", "instructions"),
    ]:
        values, truth = measure(sim, metric)
        assert values == {metric: pytest.approx(factor * truth[top] / truth[bottom])}


def test_a_metric_keeps_to_the_core_types_that_have_all_its_events(start_sim):
    sim = start_sim("adl")
    sim.set_rates({"user": {"instructions": 70_000}}, cpus=1)
    session = open_metrics(sim, "l1d-mpki", "0-1")
    sim.advance(10 * MS)
    reading, truth = sim.client.read(session), sim.truth("0")
    assert [row["event"] for row in reading["counts"]] == ["cpu_core/L1-dcache-load-misses/", "cpu_core/instructions/"]
    assert exact(reading["metrics"]) == {"l1d-mpki": pytest.approx(1000 * truth["l1d-misses"] / truth["instructions"])}


def test_busy_frequency_is_the_tscs_rate_times_the_turbo_ratio(start_sim, workload, workload_path):
    """The model gives the cycles and the kernel the TSC, whose rate perf measures too."""
    if not TSC.exists():
        pytest.skip("this kernel has no msr PMU")
    sim = start_sim("skx")
    process = workload()
    pid = sim.adopt(process)
    session = sim.client.call("session.open", metrics=["busy-frequency"], target={"pid": pid})["session"]
    sim.do("switch", 0, pid)
    sim.advance(10 * MS)
    process.do("spin", 100)
    truth = sim.truth(task=pid)
    fields = run("perf", "stat", "-x,", "-e", "msr/tsc/", workload_path, "spin", 100).stderr.split(",")
    ghz = int(fields[0]) / int(fields[3])
    assert exact(sim.client.read(session)["metrics"]) \
        == {"busy-frequency": pytest.approx(ghz * truth["cycles"] / truth["ref-cycles"], rel=0.05)}


@pytest.mark.parametrize("model, width", [
    ("snb", 4), ("ivb", 4), ("hsw", 4), ("bdw", 4), ("skx", 4), ("icx", 5), ("spr", 6),
    ("adl", 6), ("lnl", 8), ("zen4", 6), ("zen5", 8), ("gnr", 6), ("srf", 6), ("arl_h", 8), ("zen6", 8),
])
def test_topdown_finds_how_the_slots_were_spent(start_sim, model, width):
    sim = start_sim(model)
    # Of each hundred slots 41 retire, 13 are wasted, 17 starve and 29 stall.
    one = 20 * width
    recovery = 25 if width == 4 else 0
    work = {"cycles": 2000, "slots": 100 * one, "uops": 41 * one, "frontend-slots": 17 * one,
            "backend-slots": 29 * one, "recovery-cycles": recovery,
            "uops-issued": (41 + 13) * one - width * recovery}
    sim.set_rates({"user": work, "kernel": work})
    values, _ = measure(sim, "TopdownL1")
    assert list(values) == SHARES + ["smt-contention"] * model.startswith("zen")
    assert [values[name] for name in SHARES] == pytest.approx([41, 13, 17, 29])


def level_2_rates(model, width):
    """Events in a million cycles, by select, that split level 1 as in the test below."""
    points = width * 10_000
    if model.startswith("zen"):
        return {0x1000001a0 | width << 24: 110_000, 0xc3: 900, 0x96 if model == "zen4" else 0x19f: 400,
                0xa2d6: 21_000, 0x2d6: 29_000, 0x1000000c2: 6 * points}
    if model == "srf":
        return {0x7271: 11 * points, 0x473: 9 * points, 0x174: 8 * points, 0x1c2: 6 * points}
    rates = {0x49c if model == "lnl" else 0x19c | width << 24: 110_000}
    if model not in ("skx", "icx"):
        return rates | {0x8a4: 9 * points, 0x10a4: 21 * points, 0x1c2: 6 * points}
    # Of 290,000 slow cycles, 210,000 wait for memory.
    rates |= {0xc5: 900, 0x10401c3: 400, 0x140014a3: 200_000, 0x40004a3: 219_000, 0x2a6: 20_000,
              0x4a6: 100_000, 0x40a6 | (2 << 24) * (model == "icx"): 10_000}
    if model == "skx":
        return rates | {0x4c2: 100_000}
    return rates | {0x3079: 54 * points * 2 // 41, 0x156: 50_000, 0x1000156: 10_000, 0x479: 410_000}


@pytest.mark.parametrize("model, width", [
    ("skx", 4), ("icx", 5), ("spr", 6), ("gnr", 6), ("mtl", 6), ("lnl", 8), ("srf", 6),
    ("zen4", 6), ("zen5", 8), ("zen6", 8),
])
def test_level_2_needs_no_file(start_sim, model, width):
    sim = start_sim(model)
    one = 20 * width
    work = {"cycles": 2000, "slots": 100 * one, "uops": 41 * one, "frontend-slots": 17 * one,
            "backend-slots": 29 * one, "recovery-cycles": 0, "uops-issued": 54 * one, "instructions": 3000}
    sim.set_rates({"user": work, "kernel": work})
    for select, rate in level_2_rates(model, width).items():
        sim.do("raise", select, "cycles", rate)
    session = open_metrics(sim, "TopdownL2")
    sim.advance(200 * MS)
    rows = {row["metric"]: row for row in sim.client.read(session)["metrics"] if row["level"] == 2}
    names = ["resource-bound" if model == "srf" and name == "memory-bound" else name for name in LEVEL_2]
    assert [rows[name]["value"] for name in names] == pytest.approx([35, 6, 9, 4, 11, 6, 21, 8], abs=0.1)
    assert [rows[name]["parent"] for name in names] == list(LEVEL_2.values())
    assert {name for name, row in rows.items() if row["over"]} == {"fetch-latency", names[6]}


def test_stat_shows_the_tree_and_says_where_it_ends(start_sim):
    sim = start_sim("spr")
    sim.do("follow", 1)
    table = run(ROOT / "pmcctl/pmcctl", "stat", "-s", sim.daemon.socket, "-a", "--topdown", "--td-level", 3,
                "sleep", 0.02).stderr
    assert re.search(r"%  +backend-bound +over threshold.*\n.*%  +  memory-bound", table), table
    assert re.search(r"not supported +TopdownL3 +\[", table) and "events --install" in " ".join(table.split())


def test_a_share_is_never_shown_above_100(start_sim):
    sim = start_sim()
    work = {"loads": 1000, "l1d-misses": 1070}
    sim.set_rates({"user": work, "kernel": work})
    session = open_metrics(sim, "l1d-miss-rate")
    sim.advance(MS)
    (row,) = sim.client.read(session)["metrics"]
    assert (row["low"], row["value"], row["high"]) == (100, 100, 100) and "more than 100%" in row["reason"]
    sim.do("follow", 1)
    table = run(ROOT / "pmcctl/pmcctl", "stat", "-s", sim.daemon.socket, "-a",
                "-e", "L1-dcache-loads,L1-dcache-load-misses,branches,branch-misses", "sleep", 0.01).stderr
    assert table.count("missed") == 1 and re.search(r"L1-dcache-load-misses +[\d.]+ ./s", table), table


def test_a_thread_gets_its_cores_slots_unless_whole_cores_are_counted(start_sim):
    sim = start_sim("skx,smt")
    # The first thread works, and the second is halted.
    for cpu, busy in enumerate([1, 0]):
        work = {"cycles": 2000 * busy, "uops": 3280 * busy}
        sim.set_rates({"user": work, "kernel": work}, cpu)
    for cpus, unreliable in ("0", True), ("all", None):
        session = open_metrics(sim, "retiring", cpus)
        sim.advance(MS)
        (row,) = sim.client.read(session)["metrics"]
        assert (row["value"], row.get("smt_unreliable")) == (pytest.approx(41), unreliable)


@pytest.mark.parametrize("model", ["hsw,smt", "skx,smt"])
def test_two_threads_share_their_cores_slots(start_sim, model):
    sim = start_sim(model)
    # The model adds up the threads' cycles, so one thread has them all.
    for cpu, cycles in enumerate([2000, 0]):
        work = {"cycles": cycles, "uops": 1640, "frontend-slots": 680, "uops-issued": 2160,
                "recovery-cycles": 0}
        sim.set_rates({"user": work, "kernel": work}, cpu)
    session = open_metrics(sim, "topdown-smt", "0-1")
    sim.advance(SECOND)
    values = [row["value"] for row in sim.client.read(session)["metrics"]]
    assert values == pytest.approx([41, 13, 17, 29], rel=0.01)


def test_frequency_is_cycles_over_the_targets_time(start_sim, can_count_cpus):
    sim = start_sim()
    session = open_metrics(sim, "effective-frequency")
    sim.advance(MS)
    got = sim.client.read(session)
    cycles, nanoseconds = (int(row["value"]) for row in got["counts"])
    assert exact(got["metrics"]) == {"frequency": pytest.approx(cycles / nanoseconds)}


def test_each_cpu_and_lap_has_its_own_value(start_sim):
    sim = start_sim()
    session = open_metrics(sim, "ipc", "0-1", per_cpu=True)
    for ipcs in (1, 2), (3, 6):
        for cpu, ipc in enumerate(ipcs):
            work = {"cycles": 1000, "instructions": 1000 * ipc}
            sim.set_rates({"user": work, "kernel": work}, cpu)
        sim.advance(MS)
        (row,) = sim.client.read(session, lap=True)["metrics"]
    assert (row["value"], row["lap"]["value"]) == (3, 4.5)
    assert [(cpu["value"], cpu["lap"]["value"]) for cpu in row["cpus"]] == [(2, 3), (4, 6)]


def test_a_metrics_events_take_turns_together_and_its_interval_holds(start_sim):
    sim = start_sim()
    raw = sim.raw_events()
    others = [raw[name] for name in "calls returns loads stores divides flops uops".split()]
    session = open_metrics(sim, "branch-miss-rate", events=["branches", *others])
    # The pace changes, but one branch in twenty is always missed.
    for pace in [1, 9, 2, 7, 1, 1, 8, 3] * 4:
        work = {"branches": 100 * pace, "branch-misses": 5 * pace}
        sim.set_rates({"user": work, "kernel": work})
        sim.advance(SECOND // 37)
    got = sim.client.read(session)
    first, *_, last = got["counts"]
    assert (first["event"], last["event"]) == ("branches", "branch-misses")
    assert (first["group"], first["running_ns"]) == (last["group"], last["running_ns"])
    (row,) = got["metrics"]
    assert row["state"] == "estimated"
    assert row["low"] < 5 < row["high"]
    assert row["value"] == pytest.approx(5, rel=0.01)


def test_a_group_takes_in_only_what_fits(start_sim):
    sim = start_sim("zen4")
    session = open_metrics(sim, "ipc,branch,cache")
    sim.advance(SECOND)
    got = sim.client.read(session)
    groups = [row["group"] for row in got["counts"]]
    assert [groups.count(group) for group in dict.fromkeys(groups)] == [6, 2]
    assert {row["state"] for row in got["metrics"]} == {"estimated"}


@pytest.mark.parametrize("pmu", TOPDOWN + OTHERS)
def test_every_metric_resolves_on_the_pmus_that_it_claims(client, pmcctl, pmu):
    # The TSC and the uncore are the running kernel's to offer, whichever PMU is planned for.
    names = [row["name"] for row in client.call("metrics.list")["metrics"]
             if (row["name"] != "busy-frequency" or TSC.exists())
             and row["groups"] not in (["bandwidth"], ["energy"])]
    plan = json.loads(pmcctl("plan", "--pmu", pmu, "-M", ",".join(names), "--json").stdout)
    lacking = {row["metric"]: row["reason"] for row in plan["metrics"] if "reason" in row}
    assert all("no formula" in reason for reason in lacking.values()), lacking
    assert set(lacking) == set(
        SHARES * (pmu not in TOPDOWN) + ["smt-contention"] * (pmu not in ZEN)
        + [f"{name}-smt" for name in SHARES] * (pmu not in OLD)
        + [name for name in LEVEL_2 if pmu not in BIG_CORES + E_CORES * (name != "memory-bound")]
        + ["resource-bound"] * (pmu not in E_CORES))
    for row in json.loads(pmcctl("plan", "--pmu", pmu, "--topdown", "--json").stdout)["events"]:
        assert row["counter"] is not None and "multiplexed" not in row, row

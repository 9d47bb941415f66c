# SPDX-License-Identifier: BSD-2-Clause
"""Metric files in Intel's and Linux's formats, made up here, on the model."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any

import pytest
from harness import ROOT, run
from simulator import MS

# Each is a code that the model raises as it is told to.
CODES = {"STALL.ANY": 0x1e1, "STALL.NEAR": 0x2e1, "STALL.FAR": 0x4e1, "WORK.DONE": 0x1e2}
CYCLES = "CPU_CLK_UNHALTED.THREAD"


def intel_metric(name: str, formula: str, events: list[str], level: int = 1, **more: Any) -> Any:
    return {"MetricName": name, "LegacyName": f"metric_{name}(%)", "Level": level, "Category": "TMA",
            "UnitOfMeasure": "percent", "Formula": formula, "MetricGroup": "", "Constants": [],
            "Events": [{"Name": event, "Alias": alias} for event, alias in zip(events, "abcd")]} | more


def above(limit: int, *names: str) -> Any:
    return {"Formula": " & ".join(f"( {alias} > {limit} )" for alias, _ in zip("ab", names)),
            "ThresholdMetrics": [{"Alias": alias, "Value": f"metric_{name}(%)"} for alias, name in zip("ab", names)]}


INTEL = [
    intel_metric("Backend_Bound", "100 * ( a / b )", ["STALL.ANY", CYCLES], Threshold=above(20, "Backend_Bound")),
    intel_metric("Near", "100 * a / b", ["STALL.NEAR", CYCLES], 2, Threshold=above(20, "Near", "Backend_Bound")),
    intel_metric("Far", "100 * max( 0 , a - b ) / c", ["STALL.ANY", "STALL.NEAR", CYCLES], 2,
                 Threshold=above(20, "Far", "Backend_Bound"), LocateWith=" STALL.FAR;STALL.ANY "),
    intel_metric("Bursts", "100 * a * b / c", ["STALL.FAR:c2:e1", "STALL.FAR:retire_latency", CYCLES], 3),
    intel_metric("Retiring", "100 * a / ( ( b / 2 ) if smt else c )", ["WORK.DONE", f"{CYCLES}_P_ANY", CYCLES],
                 Constants=[{"Name": "HYPERTHREADING_ON", "Alias": "smt"}],
                 Threshold={"Formula": "metric_Retiring(%) >0.75"}),
    intel_metric("Info_Kernel", "a / b", [f"{CYCLES}:SUP", CYCLES], UnitOfMeasure="", MetricGroup="OS;Mine"),
    intel_metric("Info_Rate", "a / DURATIONTIMEINSECONDS", ["WORK.DONE"], UnitOfMeasure="", MetricGroup="Mine"),
]
LINUX = [
    {"MetricName": "near_stalls", "MetricExpr": "waiting * d_ratio(stall.near, stall.any)", "ScaleUnit": "100%",
     "MetricGroup": "PipelineL2;waiting_group", "MetricThreshold": "near_stalls > 0.25"},
    {"MetricName": "waiting", "MetricExpr": "d_ratio(stall.any, ls_not_halted_cyc)", "ScaleUnit": "100%slots",
     "MetricGroup": "PipelineL1"},
    {"MetricName": "bursts", "ScaleUnit": "1e-3k/s",
     "MetricExpr": r"(cpu@stall.far\,cmask\=2\,edge@ if #num_packages < 2 else absent) / duration_time"},
    {"MetricName": "cpi", "MetricExpr": "7", "MetricGroup": "mine"},
]


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value, indent=1))


def entries(spell: Any) -> list[Any]:
    return [{"EventName": spell(name), "EventCode": hex(code % 256), "UMask": hex(code // 256)}
            for name, code in CODES.items()]


@pytest.fixture
def intel(folder):
    write(folder / "i/mapfile.csv", "Family-model,Version,Filename,EventType\n" + "".join(
        f"GenuineIntel-6-55,V1,/X/{name}.json,{kind}\n"
        for name, kind in [("core", "core"), ("metrics", "metrics"), ("latency", "retire latency")]))
    write(folder / "i/X/core.json", {"Events": entries(str)})
    write(folder / "i/X/metrics.json", {"Metrics": INTEL})
    write(folder / "i/X/latency.json", {"Data": {"STALL.FAR": {"MEAN": 2.5}}})
    return folder / "i"


@pytest.fixture
def linux(folder):
    write(folder / "l/mapfile.csv", "Family-model,Version,Filename,EventType\nAuthenticAMD-25-[[:xdigit:]]+,v1,z,core\n")
    write(folder / "l/z/a.json", entries(str.lower) + LINUX[:1])
    write(folder / "l/z/b.json", LINUX[1:])
    return folder / "l"


def measure(sim: Any, metrics: str) -> dict[str, Any]:
    """Of each hundred cycles 60 stall, 15 of them nearby, and 80 do some work."""
    for select, rate in {0x1e1: 60, 0x2e1: 15, 0x20404e1: 2, 0x1e2: 80}.items():
        sim.do("raise", select, "cycles", rate * 10_000)
    session = sim.client.call("session.open", metrics=[metrics], target={"cpus": "0"})["session"]
    sim.advance(100 * MS)
    rows = sim.client.read(session)["metrics"]
    sim.client.call("session.close", session=session)
    return {row["metric"]: row for row in rows}


def test_intels_tree_takes_perfs_names(start_sim, intel):
    sim = start_sim("skx", settings=[f"event-dir={intel}"])
    rows = measure(sim, "TopdownL3")
    assert [(name, row["level"], row.get("parent"), row.get("threshold"), row.get("over"), round(row["value"], 2))
            for name, row in rows.items()] == [
        ("tma_backend_bound", 1, None, 20, True, 60),
        ("tma_near", 2, "tma_backend_bound", 20, False, 15),
        ("tma_far", 2, "tma_backend_bound", 20, True, 45),
        ("tma_bursts", 3, "tma_far", None, None, 5),
        ("tma_retiring", 1, None, 75, True, 80)]
    assert rows["tma_far"]["locate"] == ["STALL.FAR", "STALL.ANY"]
    assert list(measure(sim, "topdownl1")) == ["tma_backend_bound", "tma_retiring"]
    assert list(measure(sim, "tma_backend_bound_group")) == ["tma_near", "tma_far"]
    assert measure(sim, "tma_far")["tma_far"]["over"]
    assert list(measure(sim, "retiring,tma_retiring")) == ["retiring", "tma_retiring"]
    assert measure(sim, "OS")["tma_info_kernel"]["value"] == pytest.approx(200 / 2203)
    # Another CPU has no file.
    planned = sim.client.call("events.plan", pmu="spr", metrics=["tma_retiring"])["metrics"]
    assert [row["metric"] for row in planned] == ["retiring"]
    assert "events --install" in sim.client.refused("events.plan", pmu="spr", metrics=["tma_far"]).message


def test_a_user_gets_the_tree_of_their_process_with_smt_on(start_sim, intel):
    sim = start_sim("skx,smt", settings=[f"event-dir={intel}"])
    report = run(ROOT / "pmcctl/pmcctl", "stat", "-s", sim.daemon.socket, "--json", "-M", "TopdownL1,Mine",
                 "true", user="nobody").stderr
    rows = {row["metric"]: row for row in json.loads(report)["metrics"]}
    assert [name for name, row in rows.items() if row.get("smt_unreliable")] == ["tma_retiring"]
    assert [name for name, row in rows.items() if row["state"] == "unsupported"] == ["tma_info_kernel"]
    assert "kernel mode needs" in rows["tma_info_kernel"]["reason"]


def test_linuxs_metrics_are_scaled_only_when_shown(start_sim, linux, folder):
    write(folder / "own/a.metrics", "pmcd-metrics 1\nmetric rest\nvalue 100 - $waiting\n")
    sim = start_sim("zen4", settings=[f"event-dir={linux}", f"metric-dir={folder}/own"])
    rows = measure(sim, "PipelineL2,waiting,bursts,rest")
    assert [(row["value"], row.get("unit")) for row in rows.values()] == [
        (pytest.approx(15), "%"), (pytest.approx(60), "%"), (pytest.approx(0.02 * 2203e3), "k/s"),
        (pytest.approx(40), None)]
    assert [rows["near_stalls"][key] for key in ("level", "parent", "threshold", "over")] == [2, "waiting", 25, False]
    assert measure(sim, "mine")["cpi"]["value"] == pytest.approx(2203 / 3301)
    assert "memory-bound" in measure(sim, "TopdownL2")


def check(model: str, *settings: str) -> Any:
    return subprocess.run(
        [ROOT / "tests/sim/pmcd-sim", "-n", "-f", "/dev/null", *(f"-o{setting}" for setting in settings)],
        env={"PMCD_SIM_MODEL": model}, capture_output=True, text=True, timeout=30)


@pytest.mark.parametrize("change, message", [
    ({"Formula": "100 * ( a / b"}, 'tma_near: Formula: expected an operator or ")" at the end'),
    ({"Formula": "a / z"}, 'tma_near: Formula: "z" is not among its Events'),
    ({"Formula": 7}, "tma_near: Formula: expected a number"),
    ({"Threshold": above(1, "Nobody")}, "tma_near: Threshold: no metric has the LegacyName"),
    ({"Level": 3}, "tma_near: Level: no metric of level 2 comes before it"),
    ({"MetricName": "\x1b[2J"}, r'MetricName: "tma_\x1b[2j" is not a name'),
])
def test_a_broken_entry_is_reported_and_the_rest_loads(start_sim, intel, change, message):
    write(intel / "X/metrics.json", {"Metrics": [INTEL[0], INTEL[1] | change, *INTEL[2:]]})
    result = check("skx", f"event-dir={intel}")
    assert result.returncode == 1 and f"{intel}/X/metrics.json: {message}" in result.stderr
    sim = start_sim("skx", settings=[f"event-dir={intel}"])
    (warning,) = sim.client.call("metrics.list", pattern="none such")["warnings"]
    assert message in warning
    assert measure(sim, "TopdownL2")["tma_far"]["value"] == pytest.approx(45)


def test_checking_fails_for_each_kind_of_broken_file(intel, linux, folder):
    assert check("skx", f"event-dir={intel}").returncode == check("zen4", f"event-dir={linux}").returncode == 0
    for model, setting, path, text, message in [
        ("skx", f"event-dir={intel}", intel / "X/metrics.json", '{"Metrics":\n[', "metrics.json:2:"),
        ("skx", f"event-dir={intel}", intel / "X/metrics.json", "[]", 'metrics.json: it has no array "Metrics"'),
        ("zen4", f"event-dir={linux}", linux / "z/b.json", [LINUX[1] | {"MetricExpr": "near_stalls"}],
         "b.json: waiting: MetricExpr: it refers to itself, by way of near_stalls"),
        ("zen4", f"event-dir={linux}", linux / "z/b.json", [LINUX[1] | {"ScaleUnit": "%"}], "waiting: ScaleUnit: "),
        ("zen4", f"metric-dir={folder}", folder / "a.metrics", "pmcd-metrics 1\nmetric m\nvalue 1 +", "a.metrics:3: "),
        ("zen4", f"metric-dir={folder}", folder / "a.metrics", "pmcd-metrics 1\nmetric m\nvalue 1\nthreshold $n > 1",
         "a.metrics:2: the threshold of m names n"),
    ]:
        write(path, text)
        result = check(model, setting)
        assert result.returncode == 1 and result.stderr.count(message) == 1 and "valid" not in result.stderr, result


def test_a_reload_reads_the_files_again(start_sim, intel):
    sim = start_sim("skx", settings=[f"event-dir={intel}"])
    assert measure(sim, "tma_near")["tma_near"]["value"] == pytest.approx(15)
    write(intel / "X/metrics.json", "\ufeff" + json.dumps(
        {"Metrics": [INTEL[0], INTEL[1] | {"Formula": "200 * a / b"}]}, indent=1).replace("\n", "\r\n"))
    sim.daemon.reload()
    assert measure(sim, "tma_near")["tma_near"]["value"] == pytest.approx(30)


def test_intervals_hold_and_parents_agree_with_children_in_phased_work(start_sim, intel):
    """Sixteen other events make the tree's take turns."""
    sim = start_sim("skx", "0", settings=[f"event-dir={intel}"], repeatable=True)
    others = [f"r{umask:x}e3" for umask in range(1, 17)]
    rng, held, widths = random.Random(1), [], []
    for _ in range(15):
        session = sim.client.call("session.open", events=others, metrics=["TopdownL2"], target={"cpus": "0"})["session"]
        phases = [(rng.randint(5, 80), rng.randint(0, 20), rng.randint(20, 60)) for _ in range(25)]
        for ms, near, far in phases:
            sim.do("raise", 0x1e1, "cycles", (near + far) * 10_000)
            sim.do("raise", 0x2e1, "cycles", near * 10_000)
            sim.advance(ms * MS)
        near, far = (sum(phase[0] * phase[n] for phase in phases) / sum(phase[0] for phase in phases) for n in (1, 2))
        parent, *children, _ = sim.client.read(session)["metrics"]
        sim.client.call("session.close", session=session)
        for row, truth in zip([parent, *children], [near + far, near, far]):
            assert row["state"] == "estimated"
            held.append(row["low"] <= truth <= row["high"])
            widths.append(row["high"] - row["low"])
        assert parent["low"] <= sum(row["value"] for row in children) <= parent["high"]
        assert children[0]["high"] < children[1]["low"]
    assert sum(held) >= 0.93 * len(held) and max(widths) < 15


@pytest.mark.parametrize("change", [{"Formula": "100 * ("}, {"Events": [{"Name": "ABSENT", "Alias": "a"}], "Formula": "a"}])
def test_a_formula_that_cannot_be_used_hides_no_other(start_sim, intel, change):
    near = intel_metric("Near", "100 * a / b", ["STALL.NEAR", CYCLES])
    write(intel / "X/metrics.json", {"Metrics": [
        INTEL[0] | change, INTEL[1] | change, INTEL[2] | change,
        near | {"UnitOfMeasure": "", "Formula": "7"}, near | {"Level": 0}]})
    rows = measure(start_sim("skx", settings=[f"event-dir={intel}"]), "TopdownL2,backend-bound")
    assert rows["tma_backend_bound"]["value"] == rows["backend-bound"]["value"] > 0
    assert (rows["tma_near"]["value"], rows["tma_near"]["parent"]) == (pytest.approx(15), "tma_backend_bound")
    assert rows["tma_far"]["state"] == "unsupported" and "X/metrics.json" in rows["tma_far"]["reason"]

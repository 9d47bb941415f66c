# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl explain on the model, with a made-up vendor's tree whose shares the test sets."""

import json
import random
import re
import shlex
from xml.etree import ElementTree

import pytest

from cli import Pmcctl
from client import Refusal
from event_files import event, write_tree
from harness import PATIENCE, ROOT
from simulator import MS, SECOND

# Each node is one event over cycles: its level and threshold.  There are 16 events for 4 counters.
TREE = {
    "Frontend_Bound": (1, 15), "Fetch_Latency": (2, 10), "ICache_Misses": (3, 5), "ITLB_Misses": (3, 5),
    "Fetch_Bandwidth": (2, 20), "Bad_Speculation": (1, 15), "Branch_Mispredicts": (2, 10),
    "Backend_Bound": (1, 20), "Memory_Bound": (2, 20), "L2_Bound": (3, 5), "DRAM_Bound": (3, 10),
    "MEM_Latency": (4, 10), "Core_Bound": (2, 10), "Divider": (3, 20), "Retiring": (1, 70),
    "Light_Operations": (2, 60),
}
CODES = {name: 0x50 + n for n, name in enumerate(TREE)}
DRAM = {"Frontend_Bound": 8, "Fetch_Latency": 5, "Bad_Speculation": 4, "Backend_Bound": 66,
        "Memory_Bound": 54, "L2_Bound": 2, "DRAM_Bound": 48, "MEM_Latency": 40, "Core_Bound": 12,
        "Retiring": 22}
PATH = ["tma_backend_bound", "tma_memory_bound", "tma_dram_bound"]


def metric(name):
    level, threshold = TREE[name]
    return {
        "MetricName": name, "LegacyName": name, "Level": level, "UnitOfMeasure": "percent",
        "Category": "TMA", "Formula": "100 * a / b", "LocateWith": f"MY.{name.upper()}",
        "Events": [{"Name": f"MY.{name.upper()}", "Alias": "a"},
                   {"Name": "CPU_CLK_UNHALTED.THREAD", "Alias": "b"}],
        "Threshold": {"Formula": f"a > {threshold}", "ThresholdMetrics": [{"Alias": "a", "Value": name}]},
    }


@pytest.fixture
def sim(start_sim, folder):
    files = write_tree(folder / "vendor", {
        "mapfile.csv": "GenuineIntel-6-55-.*,V1,/events.json,core\nGenuineIntel-6-55-.*,V1,/metrics.json,metrics\n",
        "events.json": [event(f"MY.{name.upper()}", hex(code), Counter="0,1,2,3") for name, code in CODES.items()],
        "metrics.json": {"Metrics": [metric(name) for name in TREE]}})
    return start_sim("skx,counters=4", "0", [f"event-dir={files}"], repeatable=True)


def play(sim, shares, ns, jitter=0.0, seed=1):
    """Phases of 10 ms, in which each share varies by up to that part.  Returns the mean shares."""
    rng, phases = random.Random(seed), ns // (10 * MS) if jitter else 1
    means = dict.fromkeys(TREE, 0)
    for _ in range(phases):
        for name, code in CODES.items():
            rate = round(shares.get(name, 1) * 10_000 * rng.uniform(1 - jitter, 1 + jitter))
            sim.do("raise", 0x100 | code, "cycles", rate)
            means[name] += rate / 10_000 / phases
        sim.advance(ns // phases)
    return {f"tma_{name.lower()}": mean for name, mean in means.items()}


@pytest.fixture
def explain(sim, cleanup):
    """Returns what explain wrote about CPU 0 while the work went on, and the work's result."""

    def run(work, *options):
        pmcctl = Pmcctl(ROOT / "pmcctl/pmcctl", sim.daemon.socket, cleanup)
        process = pmcctl.spawn("explain", *options, "-o", "-", "-C", 0, "sh", "-c", "echo >&2; cat")
        process.stderr.readline()
        truth = work()
        output, errors = process.communicate(timeout=PATIENCE)
        assert (process.returncode, errors) == (0, "")
        return json.loads(output) if "--json" in options else output, truth

    return run


def test_the_planted_bottleneck_is_named_and_the_intervals_hold_the_truth(sim, explain):
    found, truth = explain(lambda: play(sim, DRAM, 2 * SECOND, 0.3), "--json")
    assert (found["method"], found["path"], found["doubt"]) == ("top-down", PATH, None)
    assert found["seconds"] == pytest.approx(2)
    assert {node["name"] for node in found["nodes"]} == set(truth) - {"tma_mem_latency"}
    assert sum(node["low"] <= truth[node["name"]] <= node["high"] for node in found["nodes"]) >= 13
    assert all(node["high"] - node["low"] < 5 for node in found["nodes"])
    assert "main memory" in found["sentence"]
    assert shlex.split(found["command"])[:5] == ["pmcctl", "record", "-g", "-e", "MY.DRAM_BOUND"]


def test_the_level_is_as_asked(sim, explain):
    for level in 1, 4:
        found, _ = explain(lambda: play(sim, DRAM, SECOND), "--json", "--level", level)
        assert found["path"] == [*PATH, "tma_mem_latency"][:level]


def test_quiet_branches_are_folded_and_the_path_is_marked(sim, explain):
    table, _ = explain(lambda: play(sim, DRAM, SECOND))
    assert re.findall(r"^> +(\w+)", table, re.M) == PATH
    assert re.search(r"tma_dram_bound +48\.0% +48\.0 - 48\.0 +<== bottleneck", table), table
    assert "tma_frontend_bound [+]" in table and "tma_fetch_latency" not in table
    assert "tma_fetch_latency" in explain(lambda: play(sim, DRAM, SECOND), "--unfold")[0]


def test_the_picture_has_a_bar_for_each_share(sim, explain):
    picture, _ = explain(lambda: play(sim, DRAM, SECOND), "--format", "svg")
    bars = [float(e.get("width")) for e in ElementTree.fromstring(picture).iter() if e.get("fill") == "#e4572e"]
    assert [bar / bars[0] for bar in bars] == pytest.approx([1, 54 / 66, 48 / 66], abs=0.01)


def test_a_close_call_is_owned_up_to_and_a_longer_run_settles_it(sim, explain):
    close = DRAM | {"L2_Bound": 25, "DRAM_Bound": 29}
    found, _ = explain(lambda: play(sim, close, 500 * MS, 0.8), "--json")
    doubt = found["doubt"]
    assert (doubt["kind"], {doubt["node"], doubt["rival"]}) == ("overlap", {"tma_dram_bound", "tma_l2_bound"})
    assert "likeliest" in found["sentence"] and "s longer would settle it" in doubt["text"]
    assert 0 < doubt["more_seconds"] < 10
    longer = round(2 * (0.5 + doubt["more_seconds"])) * SECOND
    found, _ = explain(lambda: play(sim, close, longer, 0.8), "--json")
    assert (found["path"], found["doubt"]) == (PATH, None)


def test_the_path_ends_above_a_node_that_may_be_under_its_threshold(sim, explain):
    found, _ = explain(lambda: play(sim, DRAM | {"DRAM_Bound": 10.2}, SECOND, 0.5), "--json")
    assert found["path"] == PATH[:2]
    assert (found["doubt"]["kind"], found["doubt"]["node"]) == ("threshold", "tma_dram_bound")


def test_no_bottleneck_is_made_up(sim, explain):
    found, _ = explain(lambda: play(sim, {"Retiring": 65, "Backend_Bound": 15}, SECOND), "--json")
    assert (found["bottleneck"], found["doubt"]) == (None, None) and "no one bottleneck" in found["sentence"]
    found, _ = explain(lambda: play(sim, DRAM, MS), "--json")
    assert found["doubt"]["kind"] == "too-short"


def test_counter_time_moves_to_the_path_and_every_event_keeps_some(sim):
    def parts_of_time(focus):
        session = sim.client.call("session.open", metrics=["TopdownL3"], target={"cpus": "0"})["session"]
        if focus:
            sim.client.call("session.focus", session=session)
        play(sim, DRAM, 4 * SECOND, 0.1)
        rows = sim.rows(session)
        sim.client.call("session.close", session=session)
        return {row["event"]: int(row["running_ns"]) / int(row["enabled_ns"]) for row in rows}

    even, focused = parts_of_time(False), parts_of_time(True)
    assert all(focused[name] > 2 * even[name] for name in ("MY.BACKEND_BOUND", "MY.MEMORY_BOUND", "MY.DRAM_BOUND"))
    assert all(focused[name] > even[name] / 4 for name in even)


def test_only_a_session_with_metrics_can_be_focused(sim):
    session = sim.client.call("session.open", events=["cycles"], target={"cpus": "0"})["session"]
    with pytest.raises(Refusal, match="no metrics to focus on"):
        sim.client.call("session.focus", session=session)


def test_with_smt_and_no_files_it_says_what_it_cannot_tell(start_sim, cleanup):
    sim = start_sim("skx,smt")
    sim.do("follow", 1)
    pmcctl = Pmcctl(ROOT / "pmcctl/pmcctl", sim.daemon.socket, cleanup)
    for target, unreliable in (["-C", 0], True), (["-a"], False):
        found = json.loads(pmcctl("explain", "--json", *target, "--timeout", 20).stderr)
        assert any(node["smt_unreliable"] for node in found["nodes"]) == unreliable
        assert any("SMT is on" in note for note in found["notes"]) == unreliable
        assert any("events --install" in note for note in found["notes"])
        assert max(node["level"] for node in found["nodes"]) == 2 and "TopdownL3" not in str(found["nodes"])

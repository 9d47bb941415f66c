# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl explain where it has no vendor's files, or cannot see all of the work."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cli import Pmcctl, pmcctl  # pmcctl is a fixture
from event_files import event, write_tree
from harness import PATIENCE, ROOT, wait_for
from simulator import MS, SECOND


def explain(pmcctl, work, *target):
    process = pmcctl.spawn("explain", "--json", "-o", "-", *target, "sh", "-c", "echo; cat")
    process.stdout.readline()
    work()
    return json.loads(process.communicate(timeout=PATIENCE)[0])


@pytest.fixture
def on_model(cleanup):
    return lambda sim, *rest: explain(Pmcctl(ROOT / "pmcctl/pmcctl", sim.daemon.socket, cleanup), *rest)


@pytest.fixture
def no_pmu(client):
    if client.call("info")["pmu"]["present"]:
        pytest.skip("this machine has a PMU")


def test_the_built_in_tree_gets_its_plain_sentence_and_has_only_real_nodes(start_sim, on_model):
    sim = start_sim("zen4", repeatable=True)
    found = on_model(sim, lambda: sim.advance(SECOND), "-C", 0)
    assert found["bottleneck"] == "memory-bound" and "waits for data" in found["sentence"]
    assert all(node["share"] is not None for node in found["nodes"])
    assert ["events --install" in note for note in found["notes"]] == [True]


def test_time_on_e_cores_is_not_called_waiting(start_sim, on_model, cleanup):
    sim = start_sim("adl", repeatable=True)
    pid = sim.adopt(cleanup.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE)))

    def work(*turns):
        for cpu, ms in turns:
            sim.do("switch", cpu, pid)
            sim.advance(ms * MS)
            sim.do("idle", cpu)

    notes = " ".join(on_model(sim, lambda: work((0, 100), (1, 900)), "-p", pid)["notes"])
    assert "90% of the time on CPUs was on E-cores" in notes and "--off-cpu" not in notes
    assert "E-cores" not in " ".join(on_model(sim, lambda: work((0, 500)), "-p", pid)["notes"])
    found = on_model(sim, lambda: sim.advance(100 * MS), "-C", 1)
    assert found["doubt"]["kind"] == "unsupported" and "Too little" not in found["sentence"]


@pytest.mark.parametrize("share, path, doubted", [(5, [], True), (30, ["tma_known"], True), (60, ["tma_known"], False)])
def test_a_node_that_cannot_be_measured_is_a_doubt_if_it_could_be_the_largest(
        start_sim, on_model, folder, share, path, doubted):
    files = write_tree(folder / "vendor", {
        "mapfile.csv": "GenuineIntel-6-55,V1,/events.json,core\nGenuineIntel-6-55,V1,/metrics.json,metrics\n",
        "events.json": [event("Known")],
        "metrics.json": {"Metrics": [
            {"MetricName": name, "Level": 1, "UnitOfMeasure": "percent", "Category": "TMA", "Formula": "100 * a / b",
             "Events": [{"Name": name, "Alias": "a"}, {"Name": "cycles", "Alias": "b"}]}
            for name in ("Absent", "Known")]}})
    sim = start_sim("skx", settings=[f"event-dir={files}"], repeatable=True)
    sim.do("raise", 0x142, "cycles", share * 10_000)
    found = on_model(sim, lambda: sim.advance(100 * MS), "-C", 0)
    assert found["path"] == path
    assert (found["doubt"] or {}).get("rival") == ("tma_absent" if doubted else None)
    assert "no one bottleneck" not in found["sentence"]
    assert found["notes"] == ["The tree ends at level 1: the formulas for this CPU do not reach level 3."]


def test_the_work_of_an_orphan_is_not_called_sleep(no_pmu, pmcctl):
    spin = "import time\nwhile time.process_time() < 0.3: sum(range(9999))"
    script = '("$@" &) | cat'
    found = json.loads(pmcctl("explain", "--json", "sh", "-c", script, "sh", sys.executable, "-S", "-c", spin).stderr)
    shares = {node["name"]: node["share"] for node in found["nodes"]}
    assert (100 - shares["blocked"]) / 100 * found["seconds"] > 0.25


def test_a_process_that_joins_the_cgroup_does_not_bring_its_past(no_pmu, pmcctl, cgroup, cleanup):
    """Two processes have waited for each other on one CPU, and now both sleep."""
    script = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True)\ntime.sleep(600)"
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), sys.executable, "-S", "-c", script]
    pair = [cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(2)]
    for process in pair:
        cleanup.callback(process.kill)
    for process in pair:
        process.stdout.readline()
        stat = Path(f"/proc/{process.pid}/stat")
        wait_for(lambda: ") S " in stat.read_text(), "it to sleep")
    found = explain(pmcctl, lambda: (cgroup / "cgroup.procs").write_text(str(pair[0].pid)), "-G", cgroup.name)
    assert found["path"] == ["blocked", "sleeping"]
    assert next(node["share"] for node in found["nodes"] if node["name"] == "blocked") > 99

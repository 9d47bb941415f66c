# SPDX-License-Identifier: BSD-2-Clause
"""Metrics of software events on this kernel, and the files that define them."""

import json
import re

import pytest
from cli import count, objects, offline, pmcctl, reading, records
from harness import IS_ROOT, ROOT, about

OWN = """pmcd-metrics 1
metric kib
    alias touched
    unit KiB
    group mine
    value 4 * page-faults:u
metric never
    group mine
    value page-faults:u / dummy:u
metric in-kernel
    value page-faults:k
metric faults
    value page-faults
metric elsewhere
    group mine
    pmu p6
    value cycles
"""


@pytest.fixture
def files(folder):
    path = folder / "metrics"
    path.mkdir(mode=0o755)
    (path / "own.metrics").write_text(OWN)
    return path


@pytest.fixture
def daemon(start_daemon, files, can_count):
    return start_daemon(f"metric-dir={files}")


def open_metrics(client, target, *metrics, **params):
    params.update(metrics=list(metrics), target={"pid": target.pid})
    return client.call("session.open", **params)["session"]


def figures(reading):
    return {row["metric"]: row for row in reading["metrics"]}


def test_a_metric_follows_known_work_in_total_and_by_lap(client, workload):
    target = workload()
    session = open_metrics(client, target, "Touched")
    for pages, total in (3000, 3000), (5000, 8000):
        target.do("touch", pages)
        (row,) = client.read(session, lap=True)["metrics"]
        assert (row["metric"], row["unit"], row["state"]) == ("kib", "KiB", "exact")
        assert row["low"] == row["value"] == row["high"]
        assert row["value"] / 4 == about(total)
        assert row["lap"]["value"] / 4 == about(pages)


def test_rates_are_over_the_elapsed_time(client, workload):
    target = workload()
    session = open_metrics(client, target, "software")
    target.do("touch", 3000)
    got = client.read(session)
    elapsed = int(got["elapsed_ns"])
    (clock,) = (int(row["value"]) for row in got["counts"] if row["event"] == "task-clock")
    assert figures(got)["faults-per-second"]["value"] * elapsed / 1e9 == about(3000)
    assert figures(got)["cpus-utilized"]["value"] == pytest.approx(clock / elapsed)


def test_no_event_is_counted_twice(client, workload):
    session = open_metrics(client, workload(), "kib,mine", "KIB", events=["faults:u"])
    got = client.read(session)
    assert [row["event"] for row in got["counts"]] == ["faults:u", "dummy:u"]
    assert list(figures(got)) == ["kib", "never"] == client.sessions()[0]["metrics"]


@pytest.mark.parametrize("metric, start, state, reason", [
    ("never", "now", "uncounted", "divisor is zero"),
    ("kib", "manual", "uncounted", "page-faults:u: "),
    ("elsewhere", "now", "unsupported", "no formula for this CPU"),
])
def test_what_is_not_known_is_null_with_a_reason(client, workload, metric, start, state, reason):
    (row,) = client.read(open_metrics(client, workload(), metric, start=start))["metrics"]
    assert (row["state"], row["value"]) == (state, None)
    assert reason in row["reason"]


@pytest.mark.parametrize("params, name, message", [
    ({"metrics": ["ipcc"]}, "unknown-metric", "did you mean ipc?"),
    ({"metrics": ["topdwon"]}, "unknown-metric", "did you mean topdown?"),
    ({"metrics": ["seconds"]}, "unknown-metric", "no metric"),
    ({"metrics": ["x" * 100]}, "unknown-metric", "no metric"),
    ({"metrics": [","]}, "invalid-params", "empty"),
    ({"metrics": ["ipc"] * 2000}, "invalid-params", "4096 bytes"),
    ({}, "invalid-params", '"events" or "metrics"'),
])
def test_bad_requests_are_refused(client, workload, params, name, message):
    refusal = client.refused("session.open", target={"pid": workload().pid}, **params)
    assert refusal.name == name and message in refusal.message
    assert client.sessions() == []


@pytest.mark.skipif(not IS_ROOT, reason="needs root, to act as another user")
def test_rights_apply_to_a_metrics_events(pmcctl):
    def stat(*args, **options):
        return pmcctl("stat", "--json", *args, "true", user="nobody", **options).stderr

    assert "counting kernel mode needs" in stat("-M", "in-kernel", status=125)
    got = json.loads(stat("-M", "faults,kib"))
    assert len(got["counts"]) == 1
    assert [row.get("narrowed") for row in got["metrics"]] == [True, None]


def test_a_reload_changes_new_sessions_only(daemon, client, files, workload):
    target = workload()
    old = open_metrics(client, target, "kib")
    (files / "site.metrics").write_text("pmcd-metrics 1\nmetric kib\nvalue 7\nmetric ipc\nvalue 8")
    daemon.reload()
    new = open_metrics(client, target, "kib,ipc")
    target.do("touch", 1000)
    assert client.read(old)["metrics"][0]["value"] / 4 == about(1000)
    assert [row["value"] for row in client.read(new)["metrics"]] == [7, 8]


def test_a_broken_file_is_reported_and_the_rest_loads(daemon, client, files, workload, pmcctl):
    (files / "a.metrics").write_text(
        "pmcd-metrics 1\nmetric bad\nvalue (1 +\nmetric good\nvalue 2\nmetric typo\nvalue fualts\n")
    (files / "b.metrics").write_bytes(b"\x7fELF\0")
    (files / "c.metrics").mkdir()
    (files / "notes.txt").write_text("not read")
    daemon.reload()
    warnings = client.call("metrics.list")["warnings"]
    assert len(warnings) == 3
    for warning, place in zip(warnings, ["a.metrics:3: ", "b.metrics:1: ", "c.metrics"]):
        assert f"{files}/{place}" in warning and warning in daemon.log()
    assert warnings[0] in pmcctl("events", "--metrics").stderr
    got = figures(client.read(open_metrics(client, workload(), "bad,good,typo,kib")))
    assert got["bad"]["reason"] == warnings[0]
    assert "did you mean faults" in got["typo"]["reason"] and ":6" in got["typo"]["reason"]
    assert (got["good"]["value"], got["kib"]["state"]) == (2, "exact")


def test_the_manual_is_true(daemon, client, files):
    manual = (ROOT / "pmcd/metrics/pmcd-metrics.5").read_text()
    for metric in client.call("metrics.list")["metrics"]:
        if metric["origin"].startswith("builtin"):
            assert metric["name"].removesuffix("-smt") in manual
    (files / "example.metrics").write_text(re.search(r"-literal\n(.*?)\.Ed", manual, re.S)[1])
    daemon.reload()
    assert client.call("metrics.list")["warnings"] == []
    for pmu in "skx", "amd64_fam19h_zen3":
        planned = client.call("events.plan", pmu=pmu, metrics=["memory,upi"])["metrics"]
        assert [len(row["events"]) for row in planned] == [2, 2]


def test_the_list_says_what_works_here(client, pmcctl):
    listed = client.call("metrics.list", pattern="MINE")["metrics"]
    assert [(row["name"], row["available"]) for row in listed] == [
        ("kib", True), ("never", True), ("elsewhere", False)]
    assert re.search(r"kib +KiB +in mine", pmcctl("events", "--metrics", "touched").stdout)


def test_every_format_shows_metrics(pmcctl, workload_path):
    def stat(*flags):
        return pmcctl("stat", "-M", "mine", *flags, workload_path, "touch", 2000).stderr

    event, _, kib, never = records(stat("--csv"))
    assert (kib["event"], kib["unit"], kib["raw"]) == ("kib", "KiB", "")
    assert float(kib["value"]) == float(kib["high"]) == 4 * int(event["value"]) > 8000
    assert (never["value"], never["reason"]) == ("", "its divisor is zero")

    event, _, kib, never = (line.split(";") for line in stat("-x;", "-r2").splitlines())
    assert len(event) == len(kib) == len(never)
    assert (float(kib[-2]), kib[-1]) == (pytest.approx(4 * int(event[0]), abs=2), "KiB  kib")

    table = stat()
    faults = int(re.search(r"([\d,]+) +page-faults", table)[1].replace(",", ""))
    assert re.search(rf"{4 * faults:,}\.00 KiB +kib\n +not counted +never +\[1\]", table)

    laps = [got["metrics"][0] for got in objects(stat("--json", "-I1"))]
    assert sum(row["lap"]["value"] or 0 for row in laps) == laps[-1]["value"]


def test_require_applies_to_metrics(pmcctl):
    result = pmcctl("stat", "--require", "counted", "-M", "elsewhere", "true", status=125)
    assert "elsewhere is unsupported" in result.stderr


def test_a_named_session_keeps_its_metrics(pmcctl, workload):
    target = workload()
    result = pmcctl("start", "job", "-M", "kib,elsewhere", "-p", target.pid)
    assert "cannot give elsewhere" in result.stderr
    target.do("touch", 1000)
    assert figures(json.loads(pmcctl("read", "job", "--json").stdout))["kib"]["value"] / 4 == about(1000)


def test_compare_judges_a_metric_only_when_it_is_chosen(offline, folder):
    paths = [folder / "old.json", folder / "new.json"]
    for path, value in zip(paths, [0.5, 0.75]):
        row = {"metric": "ipc", "state": "exact", "value": value, "low": value, "high": value}
        path.write_text(json.dumps(reading(count("cycles", 10)) | {"metrics": [row]}))
    table = offline("compare", "--fail-above", 5, *paths).stdout
    assert re.search(r"ipc +0\.500 +0\.750 +\+50\.00%", table)
    result = offline("compare", "--fail-above", 5, "-M", "IPC", "--json", *paths, status=1)
    assert json.loads(result.stdout)["metric"] == "ipc"

# SPDX-License-Identifier: BSD-2-Clause
"""The accuracy of multiplexing on traces.  A replay is seeded, and times nothing."""

import json
import sys
from statistics import geometric_mean

import pytest
from harness import ROOT, run

BENCH = ROOT / "tests/bench"
TRACES = ROOT.parent / "shared/data/traces"


def replay(*args):
    result = run(BENCH / "mux", "--json-all", *args)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def mean(rows, key, per=None):
    return geometric_mean(row[key] / (row[per] if per else 1) for row in rows)


def write(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [["name"] * 9, *rows]))
    return path


@pytest.fixture(params=["synthetic", "supplied"])
def traces(request, folder):
    if request.param == "supplied":
        found = [path for path in TRACES.glob("*.csv") if "periodic" not in path.name]
        return found or pytest.skip(f"no trace files in {TRACES}")
    for kind in "phased", "bursty":
        (folder / kind).write_text(run(sys.executable, BENCH / "synthesize.py", kind, 9).stdout)
    return [folder / "phased", folder / "bursty"]


def test_half_the_error_of_round_robin_and_bounds_that_hold(traces):
    rows = replay("--trials", 20, *traces)
    assert [row["events"] for row in rows] == [8, 12, 24] * len(traces)
    assert mean(rows, "error", "baseline_error") <= 0.55
    assert max(row["error"] / row["baseline_error"] for row in rows) <= 0.9
    assert 0.94 <= mean(rows, "coverage") <= 0.97
    assert min(row["coverage"] for row in rows) >= 0.89
    assert mean(rows, "half_width", "p95_error") <= 1.2
    assert mean(rows, "perf_error", "baseline_error") <= 0.72
    assert mean(rows, "perf_coverage") >= 0.94
    assert mean(replay("--trials", 10, "--slice", 1, *traces), "error", "baseline_error") <= 0.35


def test_packs_do_not_fall_into_step_with_a_square_wave(folder):
    """Two packs take 8 ms for a round, so without shifts one sees all of this wave and the other none."""
    wave = write(folder / "wave", [[1] + [100 + 100 * (ms < 4)] * 8 for ms in range(8)])
    (row,) = replay("--trials", 20, wave)
    assert row["perf_error"] < 0.03 and row["perf_coverage"] >= 0.85


def test_a_line_of_json_has_five_keys(folder):
    steady = write(folder / "steady", [[1] * 9])
    assert json.loads(run(BENCH / "mux", "--json", "--trials", 1, steady).stdout) == {
        "trace": str(steady), "events": 8, "error": 0, "baseline_error": 0, "coverage": 1}


def test_the_baseline_aliases_as_arithmetic_says(folder):
    """With 8 events, each is on for 16 ms in 32, and sees all or none of a blip in that period."""
    blips = write(folder / "blips", [[1] + [100 * (ms == 0)] * 8 for ms in range(32)])
    (row,) = replay("--window", 320, blips)
    assert row["baseline_error"] == 1 and row["error"] < 0.7


@pytest.mark.parametrize("row, message", [
    ([1] * 8, "2: the count in column 9 is missing"),
    ([1] * 10, "2: more columns"),
    ([1] * 8 + [-1], "2: the count in column 9 is too small"),
    ([0] * 9, "too few events or counts"),
])
def test_a_bad_trace_is_refused(folder, row, message):
    result = run(BENCH / "mux", "--trials", 1, write(folder / "bad", [row]))
    assert result.returncode == 1 and message in result.stderr

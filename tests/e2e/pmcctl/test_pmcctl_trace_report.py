# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl report, on traces whose contents are known exactly."""

import json
import random
import struct

import pytest
from cli import objects, offline
from harness import ROOT
from profiles import END, EVENT, TASK, Profile, block, folded, record, rows

THREAD, STEPS, DROPPED = 14, 15, 16
CALL, RETURN, GAP, RESUME = range(4)
HEADER = b"PMCDPROF" + struct.pack("<II", 1, 2)
AWKWARD = 'a "b"\\\n;<c>'

# From "pmcctl trace -D 3 -e page-faults traced touch 100".  Never regenerate it.
VERSION_1 = ROOT / "tests/e2e/data/trace-version-1.data"


class Calls(Profile):
    """Writes a trace from pmcd.data(5) alone."""

    def __init__(self):
        super().__init__("time", "faults")
        self.records[1] = record(EVENT, "time", "ns")

    def step(self, kind, level, ns, faults, callee=None, caller="start", task=(7, 7, "prog")):
        thread = self.define(THREAD, self.define(TASK, *task))
        frames = [] if callee is None else [self.frame(callee), self.frame(caller)]
        counts = [] if faults is None else [faults]
        first = kind | len(counts) << 2 | level << 6
        self.records.append(record(STEPS, thread, first, *frames, ns, *counts))
        return self

    def write(self, path):
        path.write_bytes(HEADER + b"".join(map(block, [*self.records, record(END, 10**9)])))
        return path


@pytest.fixture
def known(folder):
    calls, worker = Calls(), (7, 8, "worker")
    calls.step(CALL, 1, 5000, None, "main").step(CALL, 2, 10, 1, "f", "main")
    calls.step(CALL, 3, 20, 2, "f", "f").step(CALL, 1, 6001, None, AWKWARD, task=worker)
    calls.step(CALL, 4, 40, 0, "g", "f").step(RETURN, 4, 80, 8).step(RETURN, 2, 160, 16)
    calls.step(RETURN, 1, 7, None, task=worker).step(RETURN, 1, 320, 32)
    return calls.write(folder / "known.data")


def figures(row):
    [count] = row["counts"]
    return [row["calls"], row["inclusive_ns"], row["exclusive_ns"],
            count["state"], count["inclusive"], count["exclusive"]]


def test_inclusive_and_exclusive_with_recursion_counted_once(offline, known):
    assert {name: figures(row) for name, row in rows(offline, known).items()} == {
        "main": ["1", "630", "330", "exact", "59", "33"],
        "f": ["2", "300", "220", "exact", "26", "18"],
        "g": ["1", "80", "80", "exact", "8", "8"],
        AWKWARD.replace("\n", r"\x0a"): ["1", "7", "7", "uncounted", None, None]}


def test_the_table_and_the_tree_show_every_event(offline, known):
    top = [line.split() for line in offline("report", known, "-e", "faults").stdout.splitlines()]
    assert top[4] == "2 300 ns 220 ns 26 18 f prog".split() and top[6][5:7] == ["-", "-"]
    tree = offline("report", known, "--format", "tree", "--percent-limit", 20).stdout.splitlines()
    assert [line.split() for line in tree[3:]] == [
        row.split() for row in ("1 630 ns 330 ns 59 33 main", "1 300 ns 20 ns 26 2 f",
                                "1 280 ns 200 ns 24 16 f")]


def test_stacks_are_weighed_by_any_event(offline, known):
    def stacks(*flags):
        return folded(offline("report", known, "--format", "folded", *flags).stdout)

    assert stacks("-e", "faults") == {"main": 33, "main;f": 2, "main;f;f": 16, "main;f;f;g": 8}
    assert stacks()["main;f;f"] == 200 and sum(stacks().values()) == 637
    assert "faults: 59 in" in offline("report", known, "--format", "svg", "-e", "faults").stdout


def test_a_gap_is_charged_to_nobody(offline, folder):
    calls = Calls().step(CALL, 1, 1, None, "main").step(CALL, 2, 10, 1, "f")
    calls.step(GAP, 0, 9000, 900).step(RESUME, 1, 0, 0, "main").step(RETURN, 1, 20, 2)
    calls.records.append(record(DROPPED, 1234))
    path = calls.write(folder / "gap.data")
    assert figures(rows(offline, path)["main"]) == ["1", "30", "30", "partial", "3", "3"]
    assert "1,234 entries and returns were dropped" in offline("report", path).stderr


def test_chrome_trace_events(offline, known):
    events = json.loads(offline("report", known, "--format", "chrome").stdout)["traceEvents"]
    assert [(each["ph"], each["name"], each["ts"]) for each in events
            if each["tid"] == 7 and each["ph"] != "M"] == [
        ("B", "main", 5), ("B", "f", 5.01), ("B", "f", 5.03), ("B", "g", 5.07),
        ("E", "g", 5.15), ("E", "f", 5.31), ("E", "f", 5.31), ("E", "main", 5.63)]
    assert {(each["name"], each["pid"], each["tid"], each["args"]["name"])
            for each in events if each["ph"] == "M"} == {
        ("process_name", 7, 7, "prog"), ("thread_name", 7, 7, "prog"),
        ("thread_name", 7, 8, "worker")}
    assert events[-1]["args"] == {"counts": {"faults": 59}, "caller": "start"}


def test_each_call_as_json(offline, known):
    assert objects(offline("report", known, "--format", "calls").stdout)[0] == {
        "function": "g", "caller": "f", "pid": 7, "tid": 7, "depth": 4, "time_ns": "5070",
        "duration_ns": "80", "counts": {"faults": "8"}, "resumed": False}


def test_formats_of_the_other_kind_of_file_are_refused(offline, known, folder):
    assert "pmcctl trace" in offline("report", known, "--format", "samples", status=1).stderr
    samples = Profile().add(["main"]).write(folder / "samples.data")
    assert "pmcctl trace" in offline("report", samples, "--format", "chrome", status=1).stderr


def test_a_file_of_version_1_opens(offline):
    table = rows(offline, VERSION_1)
    assert {name: row["calls"] for name, row in table.items()} == dict.fromkeys(
        ["main", "run_touch", "touch", "fib"], "1")
    assert table["touch"]["counts"][0]["exclusive"] == "100"


def test_any_leading_part_opens(offline, known, folder):
    data, seen = known.read_bytes(), set()
    for size in range(120, len(data) - 20, 7):
        (folder / "cut").write_bytes(data[:size])
        result = offline("report", folder / "cut", "--json")
        assert "cut short" in result.stderr
        seen.add(sum(int(row["calls"]) for row in objects(result.stdout)))
    assert seen == set(range(6))


@pytest.mark.parametrize("bad", [
    record(STEPS, 9), record(THREAD, 9), record(STEPS, 0, CALL | 1 << 6, 99, 0, 1),
    record(STEPS, 0, RETURN | 2 << 2 | 1 << 6, 1, 1), record(STEPS, 0, RETURN | 1 << 40, 1),
    record(STEPS, 0, RETURN), record(EVENT, "more", "") * 4])
def test_a_malformed_record_is_refused_by_name(offline, folder, bad):
    calls = Calls().step(CALL, 1, 1, None, "main")
    calls.records.append(bad)
    assert "bad.data is corrupt" in offline("report", calls.write(folder / "bad.data"), status=1).stderr


def test_steps_in_any_order_give_a_report(offline, folder):
    chance, calls = random.Random(1), Calls()
    for _ in range(3000):
        kind = chance.choice([CALL, CALL, RETURN, RESUME, GAP])
        calls.step(kind, chance.randrange(9), chance.randrange(99), chance.choice([None, 3]),
                   chance.choice("abc") if kind in (CALL, RESUME) else None,
                   task=(1, chance.randrange(3), "prog"))
    path = calls.write(folder / "random.data")
    for name in ("top", "tree", "folded", "svg", "chrome", "calls"):
        assert offline("report", path, "--format", name).stdout


@pytest.mark.parametrize("flags, calls, own", [
    (["--tid", "7", "--symbols", "f,g"], ["f", "f", "g"], 300),
    (["--focus", "f"], ["f", "f", "g"], 300),
    (["--comms", "prog", "--time", "+0.000000025,"], ["f", "g"], 280),
])
def test_filters_choose_calls_in_every_format(offline, known, flags, calls, own):
    def report(name):
        return offline("report", known, "--format", name, *flags).stdout

    assert sorted(call["function"] for call in objects(report("calls"))) == calls
    for phase in "BE":
        assert sorted(each["name"] for each in json.loads(report("chrome"))["traceEvents"]
                      if each["ph"] == phase) == calls
    assert sum(folded(report("folded")).values()) == own
    assert f"time: {own} ns in {len(calls)} calls" in report("top")
    assert f"filtered to {100 * own / 637:.2f}%" in report("tree")


def test_callers_count_their_calls(offline, known):
    assert {name: (row["calls"], row["total"]) for name, row in
            rows(offline, known, "--callers", "f", "-e", "time").items()} == {
        "main": ("1", "300"), "f": ("1", "280")}

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl compare, against intervals worked out from a table of Student's t."""

import json
from math import sqrt

import pytest
import schema
from cli import count, objects, offline, pmcctl, reading  # noqa: F401
from harness import ROOT


def runs(*values, **fields):
    return "".join(json.dumps(reading(count("cs", value, **fields))) + "\n" for value in values)


@pytest.fixture
def compare(offline, folder):
    def run_on(old, new, *flags, status=0):
        for name, text in ("old", old), ("new", new):
            (folder / name).write_bytes(text.encode())
        return offline("compare", *flags, "old", "new", status=status, cwd=folder)

    return run_on


@pytest.mark.parametrize("old, new, difference, margin", [
    ((100, 100), (110, 112), 11, 12.7062),  # one degree of freedom
    ((99, 101), (109, 111), 10, 4.30265 * sqrt(2)),  # two
    ((98, 99, 100, 101, 102), (88, 89, 90, 91, 92), -10, 2.30600),  # eight
    ((100, 100), (101, 101), 1, 0),
])
def test_welch_interval(compare, old, new, difference, margin):
    change, _elapsed = objects(compare(runs(*old), runs(*new), "--json").stdout)
    expected = {"value": difference, "low": difference - margin, "high": difference + margin}
    assert change["difference"] == change["percent"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("old, new, verdict, status", [
    ((99, 100, 101), (109, 110, 111), "more", 1),
    ((100, 100), (105, 105), "more", 0),
    ((50, 150), (60, 170), "same", 0),
    ((100, 100), (50, 50), "fewer", 0),
    ((100,), (110,), "untested", 1),
    ((0, 0), (3, 3), "more", 1),
    ((0, 0), (0, 0), "same", 0),
])
def test_gate(compare, old, new, verdict, status):
    args = runs(*old), runs(*new), "--fail-above", 5
    change, _elapsed = objects(compare(*args, "--json", status=status).stdout)
    assert (change["verdict"], change["exceeds"]) == (verdict, status == 1)
    assert (change["percent"] is None) == (old[0] == 0)
    assert (change["difference"]["low"] is None) == (len(old) == 1)
    table = compare(*args, status=status).stdout
    assert "inf" not in table and "nan" not in table


@pytest.mark.parametrize("new, reason", [
    (runs(None, None, state="unsupported", reason="no PMU"), "no PMU"),
    (runs(100) + runs(5, state="partial", reason="setuid"), "setuid"),
    (runs(100, 100, narrowed=True), "user mode"),
    (json.dumps(reading(count("cycles", 1))), "not in the new file"),
])
def test_gate_that_cannot_look_does_not_pass(compare, new, reason):
    assert reason in compare(runs(100, 100), new).stdout
    assert reason in compare(runs(100, 100), new, "--fail-above=5%", status=2).stderr


def test_choosing_events(compare):
    old, new = (json.dumps(reading(count("a/x=1,y=2/", 1), count("b", n))) for n in (1, 9))
    compare(old, new, "--fail-above=5", "-e", "a/x=1,y=2/")
    compare(old, new, "--fail-above=5", "-e", "a/x=1,y=2/,b", status=1)
    assert '"c"' in compare(old, new, "-e", "b,c", status=2).stderr


@pytest.mark.parametrize("respell", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n").rstrip(),
    lambda text: "".join(json.dumps(each, indent="\t") for each in objects(text)),
    lambda text: json.dumps(objects(text)),
])
def test_other_spellings(compare, respell):
    old, new = runs(1, 2, 3), runs(4, 5)
    assert compare(respell(old), new).stdout == compare(old, new).stdout


@pytest.mark.parametrize("text, cause", [
    ("", "holds no runs"),
    (runs(1) + "make: Nothing to be done\n", "old:2:"),
    (runs(1, 2)[:-20], "old:2:"),
    (runs(1) + '{"counter-value": "5"}\n', "old:2: not a reading"),
    (runs("1.5"), '"value"'),
    (runs(1, lap={"state": "exact"}), "without -I"),
    ("{\0}\0", "UTF-16"),
])
def test_bad_files(compare, text, cause):
    assert cause in compare(text, runs(1), status=2).stderr


def test_real_regression(pmcctl, workload_path, folder):
    for pages in 10000, 12000:
        pmcctl("stat", "-r4", "--json", "-e", "page-faults,cycles", "-o", folder / str(pages),
               workload_path, "touch", pages)
    files = "-e", "page-faults", folder / "10000", folder / "12000"
    (change,) = objects(pmcctl("compare", "--json", "--fail-above", 10, *files, status=1).stdout)
    assert change["difference"]["value"] == pytest.approx(2000, abs=20)
    pmcctl("compare", "--fail-above", 25, *files)


def test_each_cgroup_is_compared_with_itself(compare):
    def session(**values):
        return json.dumps(reading(*(count("cs", value, cgroup=name) for name, value in values.items())))

    result = compare(session(a=100, b=500), session(b=550, c=100), "--json", "-e", "cs")
    assert [(change["cgroup"], (change["difference"] or {}).get("value")) for change in objects(result.stdout)] \
        == [("a", None), ("b", 50), ("c", None)]


def timed(*milliseconds, counts=(count("page-faults", 50),), **members):
    return "".join(json.dumps(reading(*counts) | {"elapsed_ns": f"{ms}000000", **members}) + "\n"
                   for ms in milliseconds)


@pytest.mark.parametrize("old, new, flags, margin, status", [
    ((100, 100), (1000, 1000), [], 10, 1),
    ((100, 100), (108, 108), [], 10, 0),
    ((100, 100), (108, 108), ["--drift=5"], 5, 1),
    ((100, 100), (130, 132), [], 22.7062, 1),
    ((100,), (108,), [], None, 0),
    ((100,), (112,), [], None, 1),
])
def test_times_get_an_allowance_for_drift(compare, old, new, flags, margin, status):
    args = timed(*old), timed(*new), "--fail-above=2", *flags
    faults, elapsed = objects(compare(*args, "--json", status=status).stdout)
    assert "drift" not in faults and (elapsed["event"], elapsed["exceeds"]) == ("elapsed", status == 1)
    if margin is not None:
        assert elapsed["percent"]["high"] - elapsed["percent"]["value"] == pytest.approx(margin, abs=1e-3)
    table = compare(*args, status=status).stdout
    assert f"allowed {elapsed['drift']:g}% more" in table and "pmcctl bench" in table


def test_the_schedulers_events_are_judged_on_request(compare):
    old, new = (timed(1, 1, counts=[count("page-faults", 5), count("context-switches", n)]) for n in (1, 9))
    compare(old, new, "--fail-above=2")
    compare(old, new, "--fail-above=2", "-e", "context-switches", status=1)
    compare(*(timed(1, 1, counts=[count("context-switches", n)]) for n in (1, 9)), "--fail-above=2", status=1)


def test_files_of_different_events(compare):
    done = compare(runs(1, 1), timed(2000, 2000), "--fail-above=2", status=2)
    assert "different events: old has cs, and new has page-faults" in done.stderr


@pytest.mark.parametrize("words, status, ending, cause", [
    (["sh", "-c", "exit 3"], 3, {"how": "exit", "status": 3}, "exited with status 3"),
    (["sh", "-c", "kill -9 $$"], -9, {"how": "signal", "signal": 9}, "killed by signal 9"),
    (["--timeout=10", "sleep", "60"], 0, {"how": "timeout"}, "ran out of time"),
])
def test_runs_that_failed_are_refused(pmcctl, compare, words, status, ending, cause):
    good = pmcctl("stat", "--json", "-e", "cs", "true").stderr
    bad = pmcctl("stat", "--json", "-e", "cs", *words, status=status).stderr
    schema.check("session.read.result", json.loads(bad))
    assert json.loads(bad)["ending"] == ending
    assert "how its runs ended" not in compare(good, good).stdout
    refusal = compare(good, good + bad, status=2)
    assert "new:2:" in refusal.stderr and cause in refusal.stderr and refusal.stdout == ""
    compare(good, bad, "--ignore-failure")


def test_regions_are_judged_and_their_threads_added_up(pmcctl, program, compare):
    old, new = (pmcctl("stat", "--json", "-r2", "-e", "page-faults", *flags, program("tests/programs/inside"),
                       *f"threads 2 begin work touch {pages} end work join 0".split()).stderr
                for flags, pages in (([], 1000), (["--regions-by-thread"], 1500)))
    done = compare(old, new, "--json", "--fail-above=20", status=1)
    changes = {change["event"]: change for change in objects(done.stdout)}
    assert changes["region:work:page-faults"]["percent"]["value"] == pytest.approx(50, abs=5)
    assert changes["region:work"]["drift"] == 10 and "region:work:page-faults rose" in done.stderr


def test_a_file_from_release_0_1_0(pmcctl, program, compare):
    """That release's pmcctl wrote it, of libpmcd/example_regions."""
    old = (ROOT / "tests/e2e/data/stat-0.1.0.json").read_text()
    new = pmcctl("stat", "--json", "-r2", "-e", "task-clock,page-faults,cycles",
                 program("libpmcd/example_regions")).stderr
    changes = {change["event"]: change for change in objects(compare(old, new, "--json").stdout)}
    assert changes["elapsed"]["old"]["mean"] == pytest.approx(
        sum(int(run["elapsed_ns"]) for run in objects(old)) / 3e6)
    assert changes["region:solve/fill:page-faults"]["old"]["mean"] == 1953
    assert [name for name, change in changes.items() if change["verdict"] == "unknown"
            and "cycles" not in name] == []
    assert "old does not say how its runs ended" in compare(old, old, "--fail-above=2").stdout


def test_a_narrowed_event_can_be_named_as_it_is_shown(compare):
    old, new = runs(100, 100, narrowed=True), runs(200, 200, narrowed=True)
    assert "cs:u" in compare(old, new).stdout
    for name in "cs", "cs:u":
        compare(old, new, "--fail-above=5", "-e", name, status=1)

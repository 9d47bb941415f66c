# SPDX-License-Identifier: BSD-2-Clause
"""Named regions, as pmcctl stat reports them."""

import json
import os
import random
import re
import shlex
import signal
from pathlib import Path

import pytest
import schema
from cli import alone, objects, pmcctl, records
from harness import needs_root, run
from inside_program import pages, paused, steps

FAULTS = ["stat", "--json", "-e", "page-faults"]
NESTED = "touch 1 begin parent begin child touch 1000 end child end parent"


def regions(text):
    """By path, from the only reading."""
    reading = json.loads(text)
    schema.check("session.read.result", reading)
    return {"/".join(region["path"]): region for region in reading["regions"]}


def faults(region):
    """Inclusive and exclusive, which must be exact."""
    rows = [region[extent]["counts"][0] for extent in ("inclusive", "exclusive")]
    assert [row["state"] for row in rows] == ["exact"] * 2
    return [int(row["value"]) for row in rows]


def check_nested(found):
    assert faults(found["parent/child"]) == [pages(1000), pages(1000)]
    assert faults(found["parent"]) == [pages(1000), pages(0)]


@pytest.fixture
def stat(pmcctl, program):
    return lambda text, **options: regions(pmcctl(*FAULTS, *steps(program, text), **options).stderr)


@pytest.mark.parametrize("user", [None, "nobody"])
def test_pages_are_charged_to_the_region_that_touched_them(stat, user):
    found = stat(NESTED, user=user)
    check_nested(found)
    inclusive, exclusive = (int(found["parent"][e]["time_ns"]) for e in ("inclusive", "exclusive"))
    assert inclusive > exclusive and int(found["parent/child"]["inclusive"]["time_ns"]) > 0


def test_no_clock_exceeds_the_elapsed_time(pmcctl, program):
    """The system calls that read the clocks cost far more than these regions."""
    text = "begin outer empty 20000 end outer threads 4 empty 5000 join 0"
    result = pmcctl("stat", "--json", "-r3", "--regions-by-thread", "-e", "task-clock,cpu-clock",
                    *steps(program, text))
    for reading in objects(result.stderr):
        assert len(reading["regions"]) == 6
        for extent in (region[name] for region in reading["regions"] for name in ("inclusive", "exclusive")):
            assert max(int(row["value"]) for row in extent["counts"]) <= int(extent["time_ns"]) \
                <= int(reading["elapsed_ns"])


def test_with_a_private_daemon(alone, program):
    check_nested(regions(alone(*FAULTS, *steps(program, NESTED)).stderr))


def test_below_a_shell_in_another_folder(daemon, program):
    script = f"cd /; env -i {shlex.join(map(str, steps(program, NESTED)))}; true"
    result = run(program("pmcctl/pmcctl"), "-s", daemon.socket.name, *FAULTS, "sh", "-c", script,
                 cwd=daemon.socket.parent)
    check_nested(regions(result.stderr))


def test_the_probes_own_pages_are_charged_to_nobody(stat):
    found = stat("names 1 begin parent names 2000 end parent")
    assert len(found) == 2002 and faults(found["parent"])[0] == pages(0)


def test_threads_nest_apart_and_add_up(pmcctl, program, stat):
    text = "touch 1 begin main threads 8 begin work touch 100 end work empty 50 join 0 end main"
    found = stat(text)
    assert sorted(found) == ["empty", "main", "work"]
    assert (found["empty"]["calls"], found["work"]["threads"]) == ("400", 8)
    assert faults(found["work"])[0] == pages(800) and faults(found["main"])[0] < 800
    apart = json.loads(pmcctl(*FAULTS, "--regions-by-thread", *steps(program, text)).stderr)
    work = [region for region in apart["regions"] if region["region"] == "work"]
    assert len({region["tid"] for region in work}) == 8
    assert [faults(region)[0] for region in work] == [pages(100)] * 8


@needs_root
def test_a_thread_that_ends_gives_its_session_back(start_daemon, can_count, program):
    text = "threads 1 begin work end work join 0 " * 10
    result = run(program("pmcctl/pmcctl"), "-s", start_daemon("max-sessions=2").socket, *FAULTS,
                 *steps(program, text), user="nobody")
    assert faults(regions(result.stderr)["work"])[0] == pages(0)


def test_a_child_carries_on_within_its_parents_regions(stat):
    found = stat("begin outer child 2 begin inner touch 500 end inner end outer join 0 end outer")
    assert [found["outer"][key] for key in ("calls", "unended", "unbegun")] == ["1", "0", "0"]
    assert found["outer/inner"]["calls"] == "2"
    assert 1000 <= faults(found["outer/inner"])[0] < 1100 and faults(found["outer"])[0] < 500


def test_recursion_is_one_region_and_counted_once(stat):
    found = stat("touch 1 nest 500 begin deep begin deep touch 1000 end deep end deep")
    assert list(found) == ["deep"] and found["deep"]["calls"] == "502"
    assert faults(found["deep"]) == [pages(1000), pages(1000)]


def test_mistakes_are_reported_and_change_no_count(pmcctl, program, stat):
    text = ("touch 1 end - begin parent end stray begin leak begin child touch 1000 end child "
            "end parent begin last")
    found = stat(text)
    assert faults(found["parent"]) == [pages(1000), pages(0)]
    assert faults(found["parent/leak/child"])[0] == pages(1000)
    assert {path: (r["unended"], r["unbegun"]) for path, r in found.items() if r["calls"] == "0"} \
        == {"(unnamed)": ("0", "1"), "parent/stray": ("0", "1"),
            "parent/leak": ("1", "0"), "last": ("1", "0")}
    assert found["last"]["inclusive"]["counts"][0]["value"] is None
    table = pmcctl("stat", *steps(program, text)).stderr
    assert '"last" was left open' in table and '"stray" was ended 1 time without a begin' in table


def test_a_crash_keeps_the_calls_that_ended(stat):
    found = stat(f"{NESTED} begin doomed raise 9", status=-signal.SIGKILL)
    check_nested(found)
    assert found["doomed"]["unended"] == "1"


def test_what_does_not_fit_is_counted(pmcctl, program):
    text = "begin a begin b " * 40 + "end - " * 80
    reading = json.loads(pmcctl(*FAULTS, *steps(program, text)).stderr)
    assert (len(reading["regions"]), reading["probe"]["lost"]) == (64, "16")


def test_formats(pmcctl, program):
    command = ["-e", "page-faults:u", *steps(program, NESTED)]
    rows = {row["event"]: row["value"] for row in records(pmcctl("stat", "--csv", *command).stderr)}
    assert int(rows["region:parent/child:exclusive:page-faults:u"]) == pages(1000)
    lines = [line.split(",") for line in pmcctl("stat", "-x,", "-r2", *command).stderr.splitlines()]
    assert [line[0] for line in lines if line[2] == "region:parent:calls"] == ["1"]
    for flags in ([], ["-r3"], ["-I", "10000"]):
        table = pmcctl("stat", *flags, *command).stderr
        found = re.search(r"^   child +1 .* elapsed\n +([\d,]+) .* page-faults", table, re.M)
        assert int(found[1].replace(",", "")) == pages(1000) and "its end cost" in table
    runs = objects(pmcctl("stat", "--json", "-r2", *command).stderr)
    assert [reading["regions"][0]["calls"] for reading in runs] == ["1", "1"]
    assert int(runs[0]["probe"]["time_ns"]) > 0


def test_names_stay_text(pmcctl, program):
    names = [b"\x1b[2J\xff", b'a",\n=b', "é".encode() * 100]
    command = steps(program, "") + [os.fsdecode(word) for name in names
                                    for word in (b"begin", name, b"end", name)]
    found = regions(pmcctl(*FAULTS, *command).stderr)
    assert [region["calls"] for region in found.values()] == ["1"] * 3
    assert all(name.isprintable() for name in found)
    assert "\x1b" not in pmcctl("stat", *command).stderr


def test_nothing_is_added_or_done_without_regions_or_pmcctl(pmcctl, program):
    assert "regions" not in json.loads(pmcctl(*FAULTS, "true").stderr)
    result = run(*steps(program, f"{NESTED} end stray begin open"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_too_many_events_leave_the_time(pmcctl, program):
    result = pmcctl("stat", "--json", "-e", ",".join(["cs"] * 17), *steps(program, NESTED))
    assert "at most 16" in json.loads(result.stderr)["probe"]["reason"]
    assert int(regions(result.stderr)["parent"]["inclusive"]["time_ns"]) > 0


def test_a_dead_daemon_does_not_stop_the_program(daemon, pmcctl, program, cleanup):
    text = "begin a pause 0 threads 4 empty 9 join 0 child 1 empty 9 join 0 end a"
    with paused(cleanup, [*pmcctl.command, *FAULTS, "sh", "-c", '"$@" && echo done', "sh",
                          *steps(program, text)]) as process:
        daemon.kill()
    assert process.output == "done\n"


def test_a_stuck_daemon_costs_the_counts_and_no_more(daemon, pmcctl, program, cleanup):
    text = "begin a pause 0 threads 40 empty 9 join 0 end a pause 0"
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
    with paused(cleanup, [*pmcctl.command, *FAULTS, *steps(program, text)]) as process:
        daemon.process.send_signal(signal.SIGSTOP)
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "paused\n"
        daemon.process.send_signal(signal.SIGCONT)
    found = regions(process.errors)
    row = found["empty"]["inclusive"]["counts"][0]
    assert (found["empty"]["calls"], row["state"]) == ("360", "uncounted")
    assert "did not answer" in row["reason"] and faults(found["a"])[0] > 0


@pytest.mark.parametrize("seed", range(6))
def test_a_scribbled_table_is_survived(pmcctl, program, cleanup, seed):
    chance = random.Random(seed)
    flags = [["--json"], [], ["-x,"]][seed % 3]
    text = "threads 4 nest 3 names 3 join 0 pause 0"
    with paused(cleanup, [*pmcctl.command, "stat", *flags, *steps(program, text)]) as process:
        (path,) = [fd for fd in Path(f"/proc/{process.pid}/fd").iterdir()
                   if "pmcd-regions" in os.readlink(fd)]
        with path.open("r+b", buffering=0) as table:
            for _ in range(4000):
                table.seek(chance.randrange(0, 24000, 4))
                table.write(chance.choice([chance.randbytes(4), b"\1\0\0\0", b"\2\0\0\0"]))
    assert process.returncode == 0, process.errors
    assert flags != ["--json"] or json.loads(process.errors)["probe"]["damaged"]


def test_the_example(pmcctl, program):
    found = regions(pmcctl(*FAULTS, program("libpmcd/example_regions")).stderr)
    assert {path: region["calls"] for path, region in found.items()} == {
        "solve": "1", "solve/fill": "1", "solve/sum": "10"}

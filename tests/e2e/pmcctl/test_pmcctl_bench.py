# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl bench, on commands whose counts and order are known.

tests/unit/bench_gate.c tests its statistics against noise.
"""

import os
import pty
import re
import shlex
import signal
import statistics

import pytest
from cli import alone, finish, objects, offline, pmcctl, records  # noqa: F401
from harness import run, wait_for
from inside_program import pages


def results(text):
    return [{each["name"]: each for each in command["results"]} for command in objects(text)]


@pytest.fixture
def bench(offline, folder):
    """With no daemon, in the test's folder."""
    return lambda *words, **options: offline("bench", "--no-counters", *words, cwd=folder, **options)


def test_known_counts_and_memory(pmcctl, workload_path):
    # A child's peak starts at its parent's size, which is several MiB under ASan.
    commands = (f"{workload_path} touch {count}" for count in (2000, 4000))
    done = pmcctl("bench", "-r4", "--json", "--fail-above=50", *commands, status=1)
    old, new = results(done.stdout)
    assert new["page-faults"]["difference"]["value"] == pytest.approx(2000, abs=60)
    assert new["peak-memory"]["median"] - old["peak-memory"]["median"] \
        == pytest.approx(2000 * 4096, abs=1 << 20)
    assert new["page-faults"]["exceeds"] and old["page-faults"]["percent"] is None
    assert "page-faults of command 2 rose by more than 50%" in done.stderr
    assert [name for name in ("elapsed", "user", "cpu-time", "page-faults", "context-switches")
            if new[name]["judged"]] == ["elapsed", "cpu-time", "page-faults"]
    for each in new["elapsed"], new["user"], new["task-clock"]:
        assert (each["unit"], len(each["values"]), each["least"]) == ("s", 4, min(each["values"]))
        assert each["median"] == pytest.approx(statistics.median(each["values"]))


def test_only_a_judged_rise_fails(pmcctl, workload_path):
    small, large = (f"{workload_path} touch {count}" for count in (1000, 1200))
    gate = "bench", "-r4", "--judge", "page-faults", "--fail-above"
    assert "FAILS" in pmcctl(*gate, 10, small, large, status=1).stdout
    pmcctl(*gate, 25, small, large)
    pmcctl(*gate, 10, large, small)


def test_a_slower_sleep_fails(bench):
    done = bench("-r8", "-w0", "--json", "--fail-above=2", "--judge=elapsed", "sleep 0.01",
                 "sleep 0.2", status=1)
    old, new = results(done.stdout)
    assert old["elapsed"]["least"] >= 0.01 and new["elapsed"]["least"] >= 0.2


def test_regions_and_metrics(pmcctl, program):
    commands = (f"{program('tests/programs/inside')} touch 1 begin a begin b touch {count} end b end a"
                for count in (500, 1000))
    old, new = results(pmcctl("bench", "-r3", "-j", "-e", "page-faults", "-M", "ipc", *commands).stdout)
    assert [each["region:a/b:page-faults"]["median"] for each in (old, new)] == [pages(500), pages(1000)]
    assert 0 < new["region:a/b"]["median"] < new["elapsed"]["median"] and new["region:a"]["judged"]
    assert (new["ipc"]["kind"], new["ipc"]["judged"]) == ("metric", False)


def test_what_is_missing_does_not_pass(bench, program):
    inside = program("tests/programs/inside")
    done = bench("-r2", "--fail-above=1000", "--judge=region:a", f"{inside} begin a end a",
                 f"{inside} begin b end b", status=2)
    assert "region:a of command 2 cannot be judged" in done.stderr
    assert "region:b could not be measured for command 1" in done.stdout


def test_rounds_are_shuffled_and_each_run_is_prepared(bench, folder):
    """Fifty rounds miss one of the two orders once in 2^49."""
    bench("-r50", "-w2", "-p", "printf p >>log", "-p", "printf q >>log",
          "printf a >>log", "printf b >>log")
    rounds = re.findall("....", (folder / "log").read_text())
    assert len(rounds) == 52 and set(rounds) == {"paqb", "qbpa"}


def test_preparation_is_not_measured(pmcctl, workload_path):
    (found,) = results(pmcctl("bench", "-jr2", "-p", f"{workload_path} touch 5000", "true").stdout)
    assert found["page-faults"]["most"] < 1000


@pytest.mark.parametrize("flags, why, rounds", [
    (["--precision=1e9"], "precision", 10), (["--time-limit=1us"], "time", 2), (["-r12"], "rounds", 12)])
def test_stopping(bench, flags, why, rounds):
    for commands in ["true"], ["true", "true"]:
        found = objects(bench("--json", *flags, *commands).stdout)[0]
        assert (found["stopped_by"], found["rounds"]) == (why, rounds)


@pytest.mark.parametrize("words, shell", [
    ("a  'b  $c' \"d 'e'\"f '' g=h", None), ("$HOME", "/bin/sh"), ('"\\""', "/bin/sh"),
    ("~ {a,b} /de? #c", "/bin/sh")])
def test_words_are_split_as_the_shell_would(bench, words, shell):
    direct = bench("-jr2", "-w0", "--show-output", f"printf '<%s>' {words}")
    assert objects(direct.stdout)[0]["shell"] == shell
    assert direct.stderr == bench("-r2", "-w0", "--show-output", "-S", "sh", f"printf '<%s>' {words}").stderr


@pytest.mark.parametrize("words, messages", [
    (["echo out; printf 'e\\033rr' >&2; exit 3"], ["exited with status 3", "out\ne\\x1brr\n"]),
    (["seq 100000; kill -9 $$"], ["killed by signal 9", "end of its output:\n99901\n", "100000\n"]),
    (["-p", "echo unready; false"], ["the preparation", "unready\n"]),
    (["no-such-command"], ["no-such-command: command not found"]),
    (["-i", "no-such-command >/dev/null"], ["could not be run", "not found"]),
    (["/dev/null"], ["cannot run /dev/null: Permission denied"]),
    (["echo 'open"], ["exited with status 2", "quote"]),
    (["-r1"], ["one round"]),
    ([" "], ["command 2 is empty"]),
    (["--fail-above=2"], ["two or more"]),
    (["-r3", "--time-limit=1"], ["cannot be used with"]),
    (["--time-limit=soon"], ['not "soon"']),
    (["-p", "a", "-p", "b"], ["once for each command"]),
    (["--judge=elapsed,speed"], ['called "speed"']),
    (["--json", "--markdown"], ["one format"]),
    (["--export-csv=./kept"], ["two reports"]),
    (["-S", "none"], ["leave out -S none"]),
    (["--export-csv=/dev/null/x"], ["cannot write to /dev/null/x"]),
])
def test_trouble_stops_it_and_keeps_the_last_report(bench, folder, words, messages):
    (folder / "kept").write_text("earlier")
    done = bench("-o", "kept", "--export-json=new", "true", *words, status=2)
    assert not (folder / "new").exists()
    assert all(message in done.stderr for message in messages), done.stderr
    assert (folder / "kept").read_text() == "earlier"


def test_a_time_limit_leaves_the_gate_its_ten_rounds(bench):
    done = bench("--json", "--time-limit=1us", "--fail-above=1e9", "--precision=1e-9", "true", "true")
    assert [each["rounds"] for each in objects(done.stdout)] == [10, 10]


def test_hyperfines_output_is_not_taken_for_a_file(bench, folder):
    assert "--show-output" in bench("--output=pipe", "true", status=2).stderr and not (folder / "pipe").exists()


def test_hyperfines_setup_is_not_taken_for_a_socket(program):
    done = run(program("pmcctl/pmcctl"), "bench", "--no-counters", "-s", "make all", "true")
    assert done.returncode == 2 and "-s names pmcd's socket" in done.stderr


def test_ignored_failures_are_counted(bench):
    assert [each["failures"] for each in objects(bench("-ijr3", "true", "false").stdout)] == [0, 3]


def test_an_unknown_event_is_refused_before_any_run(pmcctl, folder):
    assert "nonsense" in pmcctl("bench", "-e", "nonsense", "touch ran", cwd=folder, status=2).stderr
    assert not (folder / "ran").exists()


def test_commands_stay_text(bench, folder):
    command = "=1 2>/dev/null; : '``<b>|@me, \"\x1b\n' # `"
    shown = command.replace("\x1b", "\\x1b").replace("\n", "\\x0a")
    (folder / "md").write_text("x" * 9999)
    done = bench("-r2", "--export-json=json", "--export-csv=csv", "--export-markdown=md", command)
    assert f"Command 1: {shown}\n" in done.stdout
    assert objects((folder / "json").read_text())[0]["command"] == shown
    assert {row["command"] for row in records((folder / "csv").read_text())} == {"'" + shown}
    assert (folder / "md").read_text().startswith(f"**Command 1:** ``` {shown} ```\n")


def test_markdown_rows_keep_their_cells(bench, program):
    command = shlex.join([str(program("tests/programs/inside")), "begin", "a|b", "end", "a|b"])
    text = bench("-r2", "--markdown", "-n", "old", command, command).stdout
    assert text.startswith("**Command 1:** `old`") and "| `region:a\\|b` |" in text
    widths = [len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line[:1] == "|"]
    assert widths == [6] * 8 + [9] * 8


def test_an_interrupt_reports_the_complete_rounds(offline, folder):
    command = "echo >>log; [ $(wc -l <log) -le 3 ] || { touch waiting; exec sleep 60; }"
    process = offline.spawn("bench", "--no-counters", "-w0", "-r9", "-jo", "out", command, cwd=folder)
    wait_for((folder / "waiting").exists, "the fourth run")
    process.terminate()
    assert finish(process)[0] == -signal.SIGTERM
    (found,) = objects((folder / "out").read_text())
    assert (found["rounds"], found["stopped_by"]) == (3, "interrupt")


def test_a_terminal_gets_a_progress_line_that_is_erased(offline, cleanup, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    for fd in ours, theirs:
        cleanup.callback(os.close, fd)
    script = f'exec "$@" 2>{os.ttyname(theirs)}'
    offline.command = ["sh", "-c", script, "sh", *offline.command]
    offline("bench", "--no-counters", "-w0", "-r3", "sleep 0.11")
    os.write(theirs, b"end\n")
    shown = b""
    while b"end" not in shown:
        shown += os.read(ours, 4096)
    assert re.search(rb"round 1 of 3.*round \d of 3.*\r\x1b\[Kend", shown)


def test_with_a_private_daemon(alone):
    assert "page-faults" in alone("bench", "-r2", "true").stdout

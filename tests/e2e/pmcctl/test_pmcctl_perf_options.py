# SPDX-License-Identifier: BSD-2-Clause
"""perf's options under pmcctl's own name: the table of them, and what those that are implemented do."""

import json
import os
import re
import shutil
import subprocess

import pytest
from cli import finish, first_value, objects, offline, pmcctl, records, Pmcctl
from detailed_profiles import DetailedProfile
from harness import about, run, wait_for

COMMANDS = "stat", "record", "report", "script", "diff", "list"


@pytest.fixture
def table(offline):
    """Each row of "help perf": the command, letter, name, verdict and the rest."""
    return re.findall(r"(?m)^(\w+) +(?:-(\w), )?--(\S+) +(implemented|accepted|refused)(.*)",
                      offline("help", "perf").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_table_has_every_option_of_the_real_perf(table, command):
    if shutil.which("perf") is None or not run("perf", "--version").stdout.startswith("perf version 6.1."):
        pytest.skip("needs perf 6.1")
    usage = run("perf", command, "-h")
    theirs = set(re.findall(r"(?m)^ {4}(?:-(\w), | {4})--([\w-]+)", usage.stdout + usage.stderr))
    assert len(theirs) >= 5
    assert theirs - {(letter, name) for its, letter, name, *_ in table if its == command} == set()


def test_each_row_does_what_it_says(offline, table, folder):
    """--help ends the run after the options have been taken."""
    link = folder / "perf"
    link.symlink_to(offline.command[0])
    for command in COMMANDS:
        own = set(re.findall(r"(?m)^  (?:-\w, | {4})--(\S+)", offline(command, "--help").stdout))
        for its, _, name, verdict, rest in table:
            if its == command and verdict == "implemented":
                assert set(re.findall(r"--([\w-]+)", rest) or [name]) <= own, (command, name)
    for command, _, name, _, rest in [row for row in table if row[3] == "refused"][::7]:
        result = run(link, command, f"--{name}", "x", "--help")
        assert result.returncode == 2 and result.stderr.endswith(f"is not supported{rest}\n"), name


@pytest.mark.parametrize("words, message", [
    ("stat --per-core true", "needs CPUs to count on"),
    ("stat -a --per-core -A true", "choose one of -A and the --per options"),
    ("stat -D soon true", "-D takes milliseconds"),
    ("stat -D -1 true", "needs --control"),
    ("stat --control fd:99 true", "not an open descriptor"),
    ("stat --log-fd 1 -o f true", "choose -o or --log-fd"),
    ("stat --filter x -e a:b true", "must follow the -e"),
    ("stat --all-user --all-kernel true", "not both"),
    ("stat -e user_time -I 10 true", "only for a whole command"),
    ("stat -e cs -G a,b -a true", "more cgroups than there are events"),
    ("stat -e cs -G a -e user_time -a true", "user_time cannot be used when -G divides"),
    ("stat --per true", "--per is the start of several options"),
    ("stat --no-such true", "unknown option --no-such"),
    ("record --no-period true", "perf record --no-period is not supported: every sample has it"),
    ("record -e cs -G a -e faults -a true", "takes one target"),
    ("record -m 3X true", "-m takes a number of pages"),
    ("record --off-cpu -D 5 true", "cannot be used with -D"),
    ("record -a --switch-output=1s -o -", "cannot be used with -D, --control or -o -"),
    ("report -s /run/pmcd.sock", "cannot sort by"),
    ("report -C 1-", "not a list of CPUs"),
    ("script --reltime --deltatime", "not both"),
    ("diff -c ratio", "perf diff -c ratio is not supported"),
], ids=str)
def test_mistakes(offline, words, message):
    assert message in offline(*words.split(), status=2).stderr


class Switched:
    """A workload under stat or record, which start off and take requests through fifos."""

    def __init__(self, pmcctl, folder, cleanup, workload_path, *words):
        for name in "in", "ack":
            os.mkfifo(folder / name)
        self.requests, self.acks = (cleanup.enter_context(open(folder / name, "r+b", buffering=0))
                                    for name in ("in", "ack"))
        self.process = pmcctl.spawn(*words, "-D", "-1", f"--control=fifo:{folder}/in,{folder}/ack", workload_path)
        assert self.process.stdout.readline() == "ready\n"

    def ask(self, request):
        self.requests.write(f"{request}\n".encode())
        assert self.acks.read(5) == b"ack\n\0"

    def touch(self, pages):
        print("touch", pages, file=self.process.stdin, flush=True)
        self.process.stdout.readline()

    def work(self):
        """Takes 500 page faults while it is on, and then stops."""
        for pages, request in (1000, "enable"), (200, "disable"), (1000, "enable"), (300, "stop"):
            self.touch(pages)
            self.ask(request)
        assert self.process.wait() == 0
        return self.process.stderr.read()


def test_a_timeout_begins_after_the_delay(pmcctl):
    report = pmcctl("stat", "--json", "-e", "duration_time", "-D", 300, "--timeout", 200, "sleep", 60).stderr
    assert first_value(report) > 0


def test_stat_counts_only_while_it_is_enabled(pmcctl, folder, cleanup, workload_path):
    report = Switched(pmcctl, folder, cleanup, workload_path, "stat", "--json", "-e", "page-faults").work()
    assert first_value(report) == about(500)


def test_record_samples_only_while_it_is_enabled(pmcctl, folder, cleanup, workload_path):
    Switched(pmcctl, folder, cleanup, workload_path, "record", "-e", "page-faults:u", "-c", 1,
             "-o", folder / "p").work()
    samples = objects(pmcctl("script", "--json", folder / "p").stdout)
    assert len(samples) == about(500)
    assert sum(sample["stack"][0]["library"] == "workload" for sample in samples) == about(500)


def test_a_delay_that_outlasts_the_command_counts_nothing(pmcctl, workload_path):
    row = json.loads(pmcctl("stat", "--json", "-D", 600000, "-e", "faults", workload_path, "touch", 99).stderr)
    assert (row["counts"][0]["state"], row["counts"][0]["value"]) == ("uncounted", None)


def test_a_delay_ends_by_itself(pmcctl, folder, workload):
    busy = workload()
    process = pmcctl.spawn("stat", "-D", 5, "-I", 10, "-x,", "-e", "faults", "-p", busy.pid, "-o", folder / "out")
    wait_for(lambda: busy.do("touch", 10) is not None and (folder / "out").exists()
             and re.search(r"(?m)^[ \d.]+,[1-9]\d*,,faults", (folder / "out").read_text()), "a count")
    process.terminate()
    finish(process)


def test_scripts_run_round_each_run_and_are_not_counted(pmcctl, workload_path):
    words = "stat", "--json", "-r", 2, "-e", "faults"
    plain = objects(pmcctl(*words, workload_path, "touch", 0).stderr)
    result = pmcctl(*words, "--pre", f"echo pre; {workload_path} touch 999", "--post", "echo post",
                    workload_path, "touch", 0)
    assert result.stdout == "pre\npost\n" * 2
    assert [int(each["counts"][0]["value"]) for each in objects(result.stderr)] == about(
        [int(each["counts"][0]["value"]) for each in plain])
    failed = pmcctl("stat", "--pre", "false", "echo", "ran", status=125)
    assert failed.stdout == "" and "--pre failed" in failed.stderr
    assert "task-clock" in pmcctl("stat", "--post", "false", "true", status=125).stderr


def test_the_summary_is_the_sum_of_the_intervals(pmcctl, workload_path):
    text = pmcctl("stat", "-I", 10, "--summary", "-x,", "-e", "faults", workload_path,
                  "touch", 500, "nap", 30, "touch", 500).stderr
    *laps, total = [line.split(",") for line in text.splitlines()]
    assert total[0].strip() == "summary" and int(total[1]) == sum(int(lap[1]) for lap in laps) > 1000


def test_compare_refuses_areas(pmcctl, can_count_cpus, folder):
    pmcctl("stat", "--json", "-o", folder / "a", "-a", "--per-socket", "-e", "cpu-clock", "true")
    assert "without --per-core" in pmcctl("compare", folder / "a", folder / "a", status=2).stderr


def test_user_and_system_time_keep_their_places(pmcctl, workload_path):
    rows = json.loads(pmcctl("stat", "--json", "-e", "user_time,task-clock,system_time",
                             workload_path, "spin", 30).stderr)["counts"]
    assert [row["event"] for row in rows] == ["user_time", "task-clock", "system_time"]
    assert int(rows[0]["value"]) + int(rows[2]["value"]) > 25e6


def test_metrics_alone(pmcctl, workload_path):
    text = pmcctl("stat", "--metric-only", "-x,", "-M", "faults-per-second", workload_path, "touch", 100).stderr
    heading, values = (line.split(",") for line in text.splitlines())
    assert "faults-per-second" in heading[0] and float(values[0]) > 0 and len(heading) == len(values) == 2


@pytest.mark.parametrize("area", ["core", "socket", "node"])
def test_each_area_has_the_work_of_its_own_cpus(pmcctl, can_count_cpus, workload_path, area):
    cpu = min(os.sched_getaffinity(0))
    rows = records(pmcctl("stat", "--csv", "-C", cpu, f"--per-{area}", "-e", "page-faults",
                          "taskset", "-c", cpu, workload_path, "touch", 3000).stderr)
    assert len(rows) == 1 and int(rows[0]["value"]) >= 3000
    assert re.fullmatch({"core": r"S\d+-D\d+-C\d+", "socket": r"S\d+", "node": r"N\d+"}[area], rows[0]["area"])


def test_a_cgroup_is_only_for_the_events_before_it(pmcctl, cgroup, workload_path):
    rows = records(pmcctl("stat", "--csv", "-e", "page-faults", "-G", cgroup.name, "-e", "page-faults", "-a",
                          workload_path, "touch", 3000).stderr)
    assert [row["cgroup"] for row in rows] == [cgroup.name, ""]
    assert int(rows[0]["value"] or 0) == 0 and int(rows[1]["value"]) >= 3000


def test_a_filter_is_for_the_tracepoint_before_it(start_daemon, with_tracefs, program, cleanup, folder):
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), start_daemon(prefix=with_tracefs).socket, cleanup)
    event = "-e", "sched:sched_process_exec"
    words = *event, "--filter", "filename ~ '*/true'", *event, "sh", "-c", "/bin/true; /bin/true; /bin/echo"
    assert [row["value"] for row in records(pmcctl("stat", "--csv", *words).stderr)] == ["2", "4"]
    pmcctl("record", "-o", folder / "p", *words)
    assert "a tracepoint's fields" in pmcctl("script", folder / "p").stderr
    assert sorted(each["command"] for each in objects(pmcctl("script", "-j", folder / "p").stdout)) == [
        "echo", "sh", *["true"] * 4]


def test_a_profile_goes_through_a_pipe_and_the_commands_output_does_not(pmcctl):
    recorded = pmcctl("record", "-q", "-o", "-", "-e", "faults:u", "-c", 1, "echo", "hello", text=False)
    assert recorded.stderr == b"hello\n"
    assert b" echo " in pmcctl("script", "-i", "-", input=recorded.stdout, text=False).stdout


def test_a_profile_is_not_sent_to_a_terminal(offline, cleanup):
    for end in (ends := os.openpty()):
        cleanup.callback(os.close, end)
    assert "name a file" in offline("record", "-o", "-", "true", status=2, capture_output=False,
                                    stdout=ends[1], stderr=subprocess.PIPE).stderr


def test_strict_frequency(pmcctl, folder):
    words = "record", "-o", folder / "p", "-e", "cpu-clock", "-F", 10 ** 9
    assert "is sampled at a frequency of" in pmcctl(*words, "true").stderr
    assert "leave out --strict-freq" in pmcctl(*words, "--strict-freq", "true", status=125).stderr


@pytest.fixture
def known(folder):
    profile = DetailedProfile().at(10, "main;f", cpu=0).at(10.5, "main;libz.so!g", cpu=1)
    return profile.at(12, "main;libz.so!g", cpu=3).write(folder / "pmcd.data")


def test_report_sorts_by_s_and_filters_by_cpu(offline, known):
    assert [line.split()[2:] for line in offline("report", known, "-q", "-s", "dso").stdout.splitlines()] == [
        ["2", "libz.so"], ["1", "prog"]]
    assert offline("script", known, "-C", "1-2,7", "-F", "cpu").stdout == "[001] \n"


@pytest.mark.parametrize("flag, times", [("--reltime", [0, 0.5, 2]), ("--deltatime", [0, 0.5, 1.5])])
def test_scripts_times(offline, known, flag, times):
    assert [float(word[:-1]) for word in offline("script", known, flag, "-F", "time").stdout.split()] == times


def test_the_last_of_a_flag_and_its_opposite_counts(offline, folder):
    path = DetailedProfile().at(1, "main;f").at(2, "main;g").write(folder / "p")
    plain, by_total = (offline("report", path, *flags).stdout for flags in ([], ["--children"]))
    assert offline("report", path, "--children", "--no-children").stdout == plain != by_total
    assert offline("report", path, "--no-children", "--children").stdout == by_total
    assert offline("report", path, "--quiet", "--no-quiet").stdout == plain


def test_scripts_header(offline, known):
    header = offline("script", known, "--header-only")
    assert "# time of first sample : 10.000000\n" in header.stdout and header.stderr == ""
    assert offline("script", known, "--header").stdout == header.stdout + offline("script", known).stdout


def test_diff_takes_the_last_two_recordings(offline, known, folder):
    old = DetailedProfile().at(1, "main;f").write(folder / "pmcd.data.old")
    assert offline("diff", cwd=folder).stdout == offline("report", known, "--base", old).stdout != ""


def test_a_pipe_that_is_not_read_gets_a_note(offline, known, folder):
    assert "not the pipe; -i - reads" in offline("script", cwd=folder, input="").stderr
    assert offline("script", cwd=folder, stdin=subprocess.DEVNULL).stderr == ""


def test_meanings_of_its_own_are_labelled(pmcctl):
    text = pmcctl("stat", "-r", 2, "-e", "page-faults", "true").stderr
    assert "std dev" in text and re.search(r"/s\w* elapsed", text)
    assert json.loads(pmcctl("stat", "-j", "-e", "page-faults", "true").stderr)["format"] == "pmcd"
    assert "list shows sessions" in pmcctl("list").stderr
    assert "[Software event]" in pmcctl("list", "sw").stdout

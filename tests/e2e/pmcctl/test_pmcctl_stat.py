# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl stat: its counts, its options, and how little a command notices it."""

import os
import pty
import pwd
import re
import signal

import pytest
from cli import alone, finish, first_value, objects, offline, pmcctl, records  # noqa: F401
from harness import about, needs_root, run, wait_for

FAULTS = ("stat", "--json", "-e", "page-faults")


def await_counting(client):
    def started():
        return any(each["running"] for each in client.call("session.list")["sessions"])

    wait_for(started, "the session to start")


@pytest.mark.parametrize("verb, flags, seen", [
    ("touch", [], 50000), ("thread", [], 50000), ("child", [], 50000), ("child", ["-i"], 0)])
def test_counts_a_command(pmcctl, workload_path, verb, flags, seen):
    less, more = (first_value(pmcctl(*FAULTS, *flags, workload_path, verb, pages).stderr)
                  for pages in (1000, 51000))
    assert more - less == about(seen)


def test_pid_is_counted_until_it_exits(pmcctl, client, workload):
    target = workload()
    stat = pmcctl.spawn(*FAULTS, "-p", target.pid)
    await_counting(client)
    target.do("touch", 5000)
    target.finish()
    status, report = finish(stat)
    assert (status, first_value(report)) == (0, about(5000))


def test_cgroup_is_counted_round_a_command(pmcctl, client, workload, cgroup):
    target = workload()
    target.join(cgroup)
    stat = pmcctl.spawn("stat", "-x,", "-e", "page-faults", "-G", cgroup.name, "cat")
    await_counting(client)
    target.do("touch", 5000)
    value, _, event, path = finish(stat)[1].split(",")[:4]
    assert (int(value), event, path) == (about(5000), "page-faults", cgroup.name)


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM), ("kill -KILL $$", -9)])
def test_ends_as_the_command_did(pmcctl, script, status):
    assert first_value(pmcctl(*FAULTS, "sh", "-c", script, status=status).stderr) > 0


@pytest.mark.parametrize("command, status", [("no-such-command", 127), ("/dev/null", 126)])
def test_command_that_cannot_run(pmcctl, command, status, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin")  # a folder that cannot be searched would give 126
    stderr = pmcctl(*FAULTS, command, status=status).stderr
    assert command in stderr and "counts" not in stderr


def odd_signals():
    for number in signal.SIGINT, signal.SIGCHLD, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGUSR1])


@pytest.mark.parametrize("prepare", [None, odd_signals, lambda: os.close(0)])
@pytest.mark.parametrize("probe", [
    ["env"], ["ls", "/proc/self/fd"], ["grep", "^Sig[BIC]", "/proc/self/status"]])
def test_command_sees_no_difference(pmcctl, folder, probe, prepare):
    wrapped = pmcctl("stat", "-o", folder / "out", *probe, preexec_fn=prepare)
    assert (wrapped.stdout, wrapped.stderr) == (run(*probe, preexec_fn=prepare).stdout, "")


def test_input_and_options_belong_to_the_command(pmcctl):
    assert pmcctl("stat", "cat", "-A", input="x\n").stdout == "x$\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_is_passed_on(pmcctl, workload_path, number):
    stat = pmcctl.spawn(*FAULTS, workload_path)
    assert stat.stdout.readline() == "ready\n"
    stat.send_signal(number)
    assert first_value(stat.stderr.readline()) > 0
    assert finish(stat) == (-number, "")


def test_ctrl_c_reports_even_if_the_command_goes_on(pmcctl, cleanup):
    terminal, slave = pty.openpty()
    cleanup.callback(os.close, terminal)
    cleanup.callback(os.close, slave)
    script = "trap '' INT; echo ready; read line; exit 3"
    stat = pmcctl.spawn(*FAULTS, "sh", "-c", script, start_new_session=True,
                        preexec_fn=lambda: os.close(os.open(os.ttyname(slave), os.O_RDWR)))
    assert stat.stdout.readline() == "ready\n"
    os.write(terminal, b"\x03")
    assert first_value(stat.stderr.readline()) > 0
    assert finish(stat) == (3, "")


def test_interrupt_ends_counting_without_a_command(pmcctl, client, workload):
    target = workload()
    stat = pmcctl.spawn(*FAULTS, "-t", target.pid)
    await_counting(client)
    target.do("touch", 3000)
    stat.send_signal(signal.SIGINT)
    status, report = finish(stat)
    assert (status, first_value(report)) == (0, about(3000))


def test_interrupt_between_runs_ends_the_repeats(pmcctl):
    script = 'trap "" INT; trap "kill -INT $PPID; exit 0" TERM; while :; do sleep 0.01; done'
    stat = pmcctl.spawn(*FAULTS, "-r", 0, "--timeout", 200, "sh", "-c", script)
    # Sooner than pmcctl would give up waiting for a reply.
    assert objects(stat.communicate(timeout=45)[1]) and stat.returncode == 0


def test_command_outlives_the_daemon(pmcctl, daemon):
    stat = pmcctl.spawn("stat", "sh", "-c", "echo ready; read line; echo done")
    assert stat.stdout.readline() == "ready\n"
    daemon.kill()
    assert "the counts are lost" in stat.stderr.readline()
    assert stat.communicate("\n") == ("done\n", "")
    assert stat.returncode == 125


def test_laps_add_up_to_the_total(pmcctl, workload_path):
    stat = pmcctl.spawn(*FAULTS, "-I", 5, workload_path)
    lines = [stat.stderr.readline() for _ in range(3)]
    stat.stdin.write("touch 20000\n")
    stat.stdin.close()
    counts = [each["counts"][0] for each in objects("".join(lines) + stat.stderr.read())]
    total = int(counts[-1]["value"])
    assert sum(int(each["lap"]["value"] or 0) for each in counts) == total > 20000


@pytest.mark.parametrize("flags, lines", [
    (["--timeout", 20], 1), (["-I", 10, "--interval-count", 3], 3)])
def test_time_limits_end_the_command(pmcctl, flags, lines):
    assert len(objects(pmcctl(*FAULTS, *flags, "sleep", 1000).stderr)) == lines


def test_every_run_is_printed_and_the_first_failure_is_kept(pmcctl, folder):
    script = f"test -e {folder}/ran || {{ touch {folder}/ran; exit 4; }}"
    assert len(objects(pmcctl(*FAULTS, "-r", 3, "sh", "-c", script, status=4).stderr)) == 3


def test_csv_columns_never_move(pmcctl, can_count_cpus):
    event = "software/config=2,config1=0/"
    modes = [[], ["-r", 2], ["-I", 1000], ["-a", "-A"], ["-a", "-A", "-I", 1000, "-r", 2]]
    tables = [records(pmcctl("stat", "--csv", "-e", event, *mode, "true").stderr) for mode in modes]
    assert len({tuple(row) for table in tables for row in table}) == 1
    assert all(row["event"] == event and row["value"].isdigit() for t in tables for row in t)
    assert [row["run"] for row in tables[1]] == ["1", "2"]
    assert len({row["cpu"] for row in tables[3]}) == os.cpu_count()


def test_append_keeps_one_header(pmcctl, folder):
    for _ in range(2):
        pmcctl("stat", "--csv", "-e", "cs", "-o", folder / "out", "--append", "true")
    assert [row["event"] for row in records((folder / "out").read_text())] == ["cs", "cs"]


@pytest.mark.parametrize("flags", [[], ["-r", 3], ["-I", 5000], ["-a"], ["-a", "-A"]])
def test_x_has_the_layout_of_perf(pmcctl, can_count_cpus, flags):
    def shape(text):
        text = re.sub(r"[KMG]/sec", "/sec", text)
        return [re.sub(r"\d+(\.\d+)?", lambda m: "N" + "." * len(m[1] or ""), line)
                for line in text.splitlines()]

    args = ["stat", "-x,", "-e", "cpu-clock,page-faults", *flags, "sleep", "0.2"]
    perf = run("perf", *args, env={**os.environ, "LC_ALL": "C"})
    assert shape(pmcctl(*args).stderr) == shape(perf.stderr)


@needs_root
def test_narrowing_is_shown(pmcctl):
    table = pmcctl("stat", "-e", "page-faults", "true", user="nobody").stderr
    assert "page-faults:u" in table and table.count("narrowed to user mode") == 1


def test_require(pmcctl):
    pmcctl(*FAULTS, "--require", "exact", "false", status=1)
    absent = [each["name"] for each in objects(pmcctl("events", "--json").stdout)[0]["events"]
              if each["kind"] in ("hardware", "cache") and not each["available"]]
    if not absent:
        pytest.skip("this machine can count every generic event")
    result = pmcctl(*FAULTS, "-e", absent[0], "--require", "counted", "true", status=125)
    assert f"{absent[0]} is unsupported" in result.stderr


@pytest.mark.parametrize("flags, cause", [
    (["-e", "cpu-cylces"], "cpu-cycles"), (["-o", "/no/such/file"], "/no/such/file")])
def test_command_is_not_run_if_it_cannot_be_counted(pmcctl, flags, cause):
    result = pmcctl("stat", *flags, "echo", "ran", status=125)
    assert result.stdout == "" and cause in result.stderr


def test_write_errors_are_reported(pmcctl):
    assert "/dev/full" in pmcctl("stat", "-o", "/dev/full", "true", status=125).stderr
    with open("/dev/full", "w") as full:
        pmcctl("info", status=1, capture_output=False, stdout=full, stderr=full)


@pytest.mark.parametrize("args, cause", [
    ("frobnicate", "unknown command"), ("stat -Z", "-Z"), ("stat --bogus", "--bogus"),
    ("stat -e", "needs an argument"), ("stat -I 0 true", "whole number"),
    ("stat -r -1 true", "whole number"), ("stat -r 2 -a", "needs a command"),
    ("stat -p 1,x", "process ids"), ("stat -p 4294967297", "process ids"),
    ("stat -a -p 1", "one target"), ("stat -A true", "-A needs"),
    ("stat --json --csv true", "one format"), ("stat --require most true", "exact or counted"),
    ("start x -e cs", "-a, -C"), ("read", "too few"), ("info x", "too many")])
def test_bad_usage(offline, args, cause):
    assert cause in offline(*args.split(), status=2).stderr


def test_named_socket_is_never_replaced(offline):
    assert "absent.sock" in offline("stat", "true", status=125).stderr


def test_help_fits_the_screen(offline):
    commands = re.findall(r"^  (\w+)", offline("help").stdout, re.MULTILINE)
    assert "stat" in commands
    for command in commands:
        lines = offline(command, "--help").stdout.splitlines()
        assert command in lines[0] and max(map(len, lines)) <= 80


def test_private_daemon_says_so_in_one_line(alone, folder, workload_path):
    result = alone(*FAULTS, "-o", folder / "out", workload_path, "touch", 9000)
    assert len(result.stderr.splitlines()) == 1 and "private daemon" in result.stderr
    quiet = alone(*FAULTS, workload_path, "touch", 1000).stderr
    assert first_value((folder / "out").read_text()) - first_value(quiet) == about(8000)
    assert "private daemon" in alone("stat", "true").stderr


def test_private_daemon_outlasts_a_signal_to_the_group(alone, workload_path):
    stat = alone.spawn(*FAULTS, workload_path, start_new_session=True)
    assert stat.stdout.readline() == "ready\n"
    with open(f"/proc/{stat.pid}/task/{stat.pid}/children") as listing:
        children = listing.read().split()
    os.killpg(stat.pid, signal.SIGTERM)
    status, report = finish(stat)
    assert status == -signal.SIGTERM and first_value(report) > 0
    assert len(children) == 2 and not any(os.path.exists(f"/proc/{pid}") for pid in children)


def test_private_daemon_names_seccomp(alone, program):
    alone.command.insert(-1, program("tests/programs/noperf"))
    assert "seccomp" in alone("stat", "--require", "counted", "true", status=125).stderr


def test_private_daemon_names_the_paranoid_setting(alone, perf_refusal):
    if perf_refusal("-a", "-e", "page-faults:k", user="nobody") is None:
        pytest.skip("the kernel lets anyone count whole CPUs")
    nobody = pwd.getpwnam("nobody")
    alone.command[-1:-1] = [
        "setpriv", "--reuid", nobody.pw_uid, "--regid", nobody.pw_gid, "--clear-groups"]
    assert "perf_event_paranoid" in alone("stat", "-a", "true", status=125).stderr

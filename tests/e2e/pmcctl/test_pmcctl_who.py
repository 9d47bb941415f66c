# SPDX-License-Identifier: BSD-2-Clause
"""Who is it?  stat --per-thread, and top by process, CPU and cgroup."""

import json
import os
import re
import signal
import subprocess

import pytest
from cgroups import tree  # noqa: F401
from cli import Pmcctl, finish, objects, pmcctl, records  # noqa: F401
from harness import about, identity, needs_root, proc_status, run, wait_for
from simulator import USER_RATES


def count_round(pmcctl, work, *options, **who):
    """What stat prints for work that is done while its command waits."""
    stat = pmcctl.spawn("stat", "--per-thread", *options, "sh", "-c", "echo; exec cat", **who)
    assert stat.stdout.readline(), stat.stderr.read()
    work()
    status, report = finish(stat)
    assert status == 0, report
    return report


def test_each_thread_has_its_own_count(pmcctl, workload):
    target = workload(user="nobody")
    worker = target.do("hire", 1)

    def work():
        target.do("touch", 1000)
        target.do("work", 3000)
        target.do("thread", 500)  # A new thread is charged to its creator.

    options = ["-p", target.pid, "-e", "faults,cycles:u", "-M", "cpus-utilized"]
    reading = json.loads(count_round(pmcctl, work, "--json", *options, **identity("nobody")))
    rows = [row for row in reading["counts"] if row["event"] == "faults"]
    assert [(row["tid"], int(row["value"])) for row in rows] == [(worker, about(3000)), (target.pid, about(1500))]
    assert {(row["pid"], row["state"]) for row in rows} == {(target.pid, "exact")}
    assert {row["thread"] for row in reading["metrics"]} == {f"workload-{worker}", f"workload-{target.pid}"}

    lines = [line.split(",") for line in count_round(pmcctl, work, "-x,", "-t", worker, "-e", "faults").splitlines()]
    assert [(line[0], int(line[1]), line[3]) for line in lines] == [(f"workload-{worker}", about(3000), "faults")]
    assert [row["thread"] for row in records(count_round(pmcctl, work, "--csv", "-p", target.pid, "-e", "faults"))] \
        == [f"workload-{worker}", f"workload-{target.pid}"]
    assert re.search(rf"workload-{worker} +3,0\d\d +page-faults", count_round(pmcctl, work, "-p", target.pid))


def test_threads_are_counted_until_the_target_ends(pmcctl, workload, folder):
    target = workload()
    worker = target.do("hire", 1)
    stat = pmcctl.spawn("stat", "--per-thread", "--json", "-I", 20, "-p", target.pid, "-e", "faults")
    first = stat.stderr.readline()
    target.do("work", 2000)
    target.finish()
    laps = objects(first + stat.stderr.read())
    assert stat.wait() == 0 and laps[-1]["exited"]
    assert sum(int(row["lap"]["value"]) for lap in laps for row in lap["counts"] if row["tid"] == worker) == about(2000)
    (folder / "runs").write_text(pmcctl("stat", "--per-thread", "--json", "-p", os.getpid(), "true").stderr)
    assert "without --per-thread" in pmcctl("compare", folder / "runs", folder / "runs", status=2).stderr


@pytest.mark.parametrize("words, message", [
    (["stat", "--per-thread", "true"], "use it with -p, -t or -a"),
    (["stat", "--per-thread", "-C", "0"], "use it with -p, -t or -a"),
    (["top", "--by", "user"], "takes process, cgroup or cpu"),
    (["top", "--sort", "cs"], "need --by"),
    (["top", "--by", "cpu", "-G", "*"], "-G is for --by cgroup"),
])
def test_bad_options_name_the_cure(pmcctl, words, message):
    assert message in pmcctl(*words, status=2).stderr


def number(text):
    return float(text.strip("~KMG")) * 1000 ** ("KMG".find(text[-1]) + 1)


def next_frame(top):
    """The rows of the next frame that top prints, each a dict by heading."""
    while not (line := top.stdout.readline()).startswith("Rates"):
        assert line, top.stderr.read()
    top.stdout.readline()
    headings = top.stdout.readline().split()
    return [dict(zip(headings, line.split())) for line in iter(top.stdout.readline, "\n")]


def frame_round(top, work):
    """The frame for work that is done within one lap, while top is held still."""
    next_frame(top)
    top.send_signal(signal.SIGSTOP)
    wait_for(lambda: proc_status(top.pid)["State"][0] == "T", "top to stop")
    work()
    top.send_signal(signal.SIGCONT)
    return wait_for(lambda: (rows := next_frame(top)) and number(rows[0]["faults"]) > 2000 and rows, "the work")


def test_a_user_sees_their_own_processes_in_order(pmcctl, workload):
    big, small, parent, stranger = workload(user="nobody"), workload(user="nobody"), workload(user="nobody"), workload()
    top = pmcctl.spawn("top", "--by", "process", "--sort", "FAULTS", "-I", 200, **identity("nobody"))

    def work():
        stranger.do("touch", 30000)
        big.do("thread", 24000)
        parent.do("child", 12000)  # A child that has come and gone is charged to its parent.
        small.do("touch", 6000)

    rows = frame_round(top, work)
    assert {row["USER"] for row in rows} == {"nobody"}
    ours = [row for row in rows if int(row["PID"]) in (big.pid, parent.pid, small.pid, stranger.pid)]
    assert [(int(row["PID"]), row["COMMAND"]) for row in ours] == [(each.pid, "workload") for each in (big, parent, small)]
    assert [number(row["faults"]) / number(ours[2]["faults"]) for row in ours] == pytest.approx([4, 2, 1], rel=0.25)
    assert "needs root" in pmcctl("top", "--by", "cpu", user="nobody", status=1).stderr
    assert "PID, %CPU, " in pmcctl("top", "--by", "process", "--sort", "x", user="nobody", status=2).stderr


def test_a_process_that_ends_is_rated_over_the_whole_lap(pmcctl, workload):
    leaver, stayer = workload(user="nobody"), workload(user="nobody")
    top = pmcctl.spawn("top", "--by", "process", "--sort", "faults", "-I", 200, **identity("nobody"))

    def work():
        leaver.do("touch", 12000)
        leaver.finish()
        stayer.do("touch", 12000)
        stayer.do("spin", 400)

    rates = {int(row["PID"]): number(row["faults"]) for row in frame_round(top, work)}
    assert rates[leaver.pid] == pytest.approx(rates[stayer.pid], rel=0.3)


def shell(cleanup, script, **options):
    """A shell of user nobody, once it has printed a line."""
    process = subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                               **identity("nobody"), **options)
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    process.stdout.readline()
    return process


def test_an_orphan_is_not_counted_twice(pmcctl, workload_path, cleanup):
    parent = shell(cleanup, f"echo; read x; exec 3<&0; ({workload_path} <&3 & echo $!); exec sleep 100")
    top = pmcctl.spawn("top", "--by", "process", "--sort", "faults", "-I", 100, **identity("nobody"))
    next_frame(top)
    print(file=parent.stdin, flush=True)
    orphan = min(parent.stdout.readline(), parent.stdout.readline()).strip()
    wait_for(lambda: orphan in [row["PID"] for row in next_frame(top)], "the orphan's row")

    def work():
        print("touch 20000", file=parent.stdin, flush=True)
        parent.stdout.readline()

    rates = {row["PID"]: number(row["faults"]) for row in frame_round(top, work)}
    assert rates[orphan] > 2000 and rates[str(parent.pid)] == 0


def test_a_busy_process_is_found_among_hundreds(pmcctl, workload, cleanup):
    crowd = shell(cleanup, "for i in $(seq 300); do sleep 100 & done; echo; read x", start_new_session=True)
    cleanup.callback(os.killpg, crowd.pid, signal.SIGKILL)
    top = pmcctl.spawn("top", "--by", "process", "-I", 100, **identity("nobody"))
    assert len(next_frame(top)) == 256
    # There is no room for a newcomer until an idle process gives way.
    newcomer = workload(user="nobody")
    newcomer.tell("spin", 300)
    wait_for(lambda: str(newcomer.pid) in [row["PID"] for row in next_frame(top)[:3]], "the busy one")


@needs_root
def test_root_sees_every_user(pmcctl, workload_path):
    inside = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if run(*inside, "true").returncode != 0:
        pytest.skip("needs a pid namespace, to have a known set of processes")
    script = f"""sleep 100 & setpriv --reuid nobody {workload_path} nap 60000 &
        "$@" top --by process --sort user -I 50 --interval-count 3; "$@" stat --per-thread -a -e cs -x, sleep 0.1"""
    result = run(*inside, "sh", "-c", script, "sh", *pmcctl.command)
    rows = [line.split()[-2:] for line in result.stdout.split("USER\n")[-1].splitlines() if line]
    assert rows == [["workload", "nobody"], ["sh", "root"], ["sleep", "root"], ["pmcctl", "root"]]
    # The busiest comes first, and those that slept throughout have no line.
    assert result.stderr.startswith("workload-3,") and "sleep-2," not in result.stderr


@needs_root
def test_tasks_outside_the_daemons_pid_namespace_are_not_idle(can_count_cpus, program, workload, folder):
    inside = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if run(*inside, "true").returncode != 0:
        pytest.skip("cannot make a pid namespace")
    outside = workload()
    script = """mount -t tmpfs none /var/run; unset PMCD_CONTROL
        "$0" record -a -e page-faults -c 20 sh -c 'echo begun; cat' && "$0" report --sort command --json"""
    program("pmcd/pmcd")
    with subprocess.Popen([*inside, "sh", "-c", script, program("pmcctl/pmcctl")], cwd=folder, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as record:
        assert record.stdout.readline() == "begun\n"
        outside.do("touch", 10_000)
        rows = objects(record.communicate()[0])
    samples = {row["command"]: int(row["samples"]) for row in rows}
    assert samples["[hidden]"] >= 400 and "[idle]" not in samples


def test_hardware_columns_are_the_models_rates(start_sim, program, workload, cleanup):
    sim = start_sim()
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), sim.daemon.socket, cleanup)
    sim.set_rates({"kernel": dict.fromkeys(USER_RATES, 0)})
    sim.set_rates({"user": {"instructions": 1000, "cache-misses": 170}}, cpus="1")
    fast, slow = (sim.adopt(workload(user="nobody")) for _ in range(2))
    sim.do("switch", 0, fast)
    sim.do("switch", 1, slow)
    sim.do("follow", 1)

    def figures(label, *options, **who):
        top = pmcctl.spawn("top", "--sort", "cache-misses", "-I", 200, "--interval-count", 1, *options, **who)
        rows = [row for row in next_frame(top) if row[label] != "all"][:2]
        assert finish(top) == (0, "")
        return [[number(row[key]) for key in (label, "ipc", "cache-misses", "branch-misses")] for row in rows]

    def expected(first, second):
        return [pytest.approx([first, 1000 / 2003, 170e6, 29e6], rel=0.01),
                pytest.approx([second, 3001 / 2003, 17e6, 29e6], rel=0.01)]

    assert figures("CPU", "--by", "cpu") == expected(1, 0)
    assert figures("PID", "--by", "process", **identity("nobody")) == expected(slow, fast)


def test_cgroups_are_ranked_as_they_come_and_go(pmcctl, tree):
    tree.make("a", "b/c", "idle")
    top = pmcctl.spawn("top", "--by", "cgroup", "-G", tree("**"), "--sort", "faults", "-I", 200)
    next_frame(top)
    tree.make("late")
    wait_for(lambda: tree("late") in [row["CGROUP"] for row in next_frame(top)], "the new cgroup")

    def work():
        for path, faults in ("a", 6000), ("b", 6000), ("b/c", 12000), ("late", 24000), ("", 3000):
            tree.work(path, faults)
        tree.remove("late")

    rows = frame_round(top, work)
    assert [row["CGROUP"] for row in rows] == list(map(tree, ["late", "b", "b/c", "a", "(rest)", "idle"]))
    shares = [number(row["faults"]) / number(rows[3]["faults"]) for row in rows]
    assert shares == pytest.approx([4, 3, 2, 1, 0.5, 0], rel=0.02)
    assert len(next_frame(top)) == 5
    assert "no cgroup" in pmcctl("top", "--by", "cgroup", "-G", tree("x*"), status=1).stderr


@pytest.mark.parametrize("pattern, row", [("/", "/"), ("*", "(rest)")])
def test_the_root_cgroups_idle_time_is_no_cpu_time(pmcctl, tree, pattern, row):
    top = pmcctl.spawn("top", "--by", "cgroup", "-G", pattern, "-e", "cpu-clock,cs", "-I", 50)
    [root] = [each for each in next_frame(top) if each["CGROUP"] == row]
    assert root["%CPU"] == "-" and number(root["cs"]) >= 0

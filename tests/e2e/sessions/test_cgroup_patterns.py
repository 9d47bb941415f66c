# SPDX-License-Identifier: BSD-2-Clause
"""Sessions on patterns of cgroups: what they match, and that no count is lost as cgroups come and go."""

import grp
import json
import os
import re
import resource
import signal
import time
from pathlib import Path

import pytest
from cgroups import tree  # noqa: F401
from cli import pmcctl, records  # noqa: F401
from harness import ROOT, about, needs_root, proc_status, run, wait_for

ID, UID = "0123456789abcdef" * 4, "7c9e6679-7425-40de-944b-e07fc1f90ae7"
SLICE_UID = UID.replace("-", "_")
REST = "(rest)"


@pytest.fixture
def state(folder):
    return f"state-dir={folder}/state"


def hold_still(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: proc_status(daemon.pid)["State"][0] == "T", "the daemon to stop")


def watches(daemon):
    return sum(path.read_text().count("inotify wd:") for path in Path(f"/proc/{daemon.pid}/fdinfo").iterdir())


@pytest.mark.parametrize("patterns, expected", [
    (["*"], "(rest) a b,c"),
    (["**"], "(rest) a a/x.scope a/y a/y/z.scope b,c"),
    (["**/*.scope"], "(rest) a/x.scope a/y/z.scope"),
    (["a/**/*.scope", "a/*.scope"], "a/(rest) a/x.scope a/y/z.scope"),
    (["**/y/**"], "(rest) a/y/z.scope"),
    (["!a/y", "**", "!b*"], "(rest) a a/x.scope"),
    (["a/y", "b[,]c", "./a//y/"], "a/y b,c"),
])
def test_what_patterns_match(tree, client, patterns, expected):
    tree.make("a/x.scope", "a/y/z.scope", "b,c", REST)
    session = client.open("faults", {"cgroup": [tree(each) for each in patterns]})
    assert list(tree.rows(client, session)) == expected.split()


def test_mistakes_are_refused_or_reported(tree, client, nobody):
    tree.make("a,b")
    for pattern, advice in [(f"/sys/fs/cgroup/{tree('*')}", "leave out the folder"), ("/sys/fs/cgroup/a", "leave out"),
                            (tree("{a,b}*"), "braces"), (tree("{a,b}"), "braces"), (tree("a*,b*"), "commas"),
                            (tree("c,d"), "commas"), (tree("a**"), "stand alone"), (tree("[a"), "not closed"),
                            (tree("!a"), "needs a pattern"), ([], "no cgroup is chosen"), ([1], "string"),
                            (tree("[.][.]/*"), '".."'), (["*"] * 65, "fewer")]:
        assert advice in client.refused_open("faults", {"cgroup": pattern}, name="n").message
    assert client.refused_open("faults", {"cgroup": tree("absent/*")}).name == "no-target"
    assert "one cgroup" in client.refused_open("faults", {"cgroup": tree("*")}, sample={}).message
    assert nobody.refused_open("faults", {"cgroup": tree("*")}).name == "denied"
    assert client.sessions() == []
    assert client.value(client.open("faults", {"cgroup": tree("a,b")})) == 0
    health = client.read(client.open("faults", {"cgroup": tree("*.scope")}))["cgroups"]
    assert health["matched"] == 0 and "no cgroup matches" in health["reason"]


def test_labels_in_each_runtimes_spelling(tree, client):
    pod = f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{SLICE_UID}.slice"
    expected = {
        "system.slice/cron.service/sub": ("cron.service", None, None),
        "system.slice/_cpu.service": ("cpu.service", None, None),
        f"system.slice/docker-{ID}.scope": (f"docker-{ID}.scope", None, ID),
        f"docker/{ID}": (None, None, ID),
        f"{pod}/cri-containerd-{ID}.scope": (f"cri-containerd-{ID}.scope", UID, ID),
        f"{pod}/crio-{ID}.scope/container": (f"crio-{ID}.scope", UID, ID),
        f"{pod}/crio-conmon-{ID}.scope": (f"crio-conmon-{ID}.scope", UID, None),
        f"kubepods/besteffort/pod{UID}/{ID}": (None, UID, ID),
        f"kubepods/pod{ID[:32]}/crio-{ID}": (None, ID[:32], ID),
        f"containerd.service/kubepods-pod{SLICE_UID}.slice:cri-containerd:{ID}": ("containerd.service", UID, ID),
        f"machine.slice/libpod-{ID}.scope": (f"libpod-{ID}.scope", None, ID),
        f"machine.slice/machine-libpod_pod_{ID}.slice": (f"machine-libpod_pod_{ID}.slice", None, None),
        f"libpod_parent/libpod-{ID}": (None, None, ID),
        f"podman/{ID[1:]}": (None, None, None),
    }
    tree.make(*expected)
    entries = tree.entries(client, client.open("faults", {"cgroup": [tree(path) for path in expected]}))
    assert {path: (each.get("unit"), each.get("pod_uid"), each.get("container_id"))
            for path, each in entries.items()} == expected


def test_a_row_is_kept_through_its_lives_and_timed_only_during_them(tree, client):
    session = client.open("faults,duration_time", {"cgroup": tree("*")})
    epochs, lived = set(), 0
    for _ in range(5):
        began = time.monotonic_ns()
        tree.make("s")
        tree.wait_until_counted(client, session, "s")
        tree.work("s", 1000)
        tree.remove("s")
        wait_for(lambda: "removed" in tree.entries(client, session)["s"], "the removal")
        lived += time.monotonic_ns() - began
        epochs.add(tree.entries(client, session)["s"]["epoch"])
    rest, _, faults, duration = client.read(session)["counts"]
    assert (int(faults["value"]), faults["state"], len(epochs)) == (about(5000), "exact", 1)
    assert (rest["value"], rest["state"]) == ("0", "exact")
    assert 0 < int(faults["elapsed_ns"]) == int(duration["value"]) <= lived
    assert client.read(session)["counts"][2]["elapsed_ns"] == faults["elapsed_ns"]


def test_what_no_row_has_is_in_the_rest(tree, daemon, client):
    tree.make("a/x", "a/skip", "b")
    session = client.open("faults", {"cgroup": [tree("*"), tree("a/*"), tree("!a/skip")]})
    for path, faults in ("a/x", 1000), ("a/skip", 2000), ("b", 4000):
        tree.work(path, faults)
    hold_still(daemon)
    tree.life("unseen", 8000)
    tree.make("late")
    tree.work("late", 16000)
    daemon.process.send_signal(signal.SIGCONT)
    tree.wait_until_counted(client, session, "late")
    tree.work("late", 500)
    assert tree.values(client, session) == {REST: about(24000), "a": about(3000), "a/(rest)": about(2000),
                                            "a/x": about(1000), "b": about(4000), "late": about(500)}
    assert [path for path, row in tree.rows(client, session).items() if row["state"] != "exact"] == ["late"]
    assert [path for path, each in tree.entries(client, session).items() if "nested" in each] == ["a/(rest)", "a/x"]


def test_a_rest_never_falls_or_takes_from_busy_rows(tree, client, workload):
    tree.make("busy")
    session = client.open("faults", {"cgroup": tree("*")})
    tree.work("", 700)
    before = tree.values(client, session)[REST]
    process = workload()
    process.join(tree.top / "busy")
    seen = 0
    for _ in range(5):
        process.tell("touch", 20000)
        for _ in range(10):
            rest = tree.rows(client, session)[REST]
            assert seen <= int(rest["value"]) <= before <= int(rest["high"])
            seen = int(rest["value"])
        process.answer()
    process.settle()
    assert tree.values(client, session) == {REST: about(700), "busy": about(100000)}


def test_stop_start_lap_and_reset_reach_every_row(tree, client):
    tree.make("a")
    session = client.open("faults", {"cgroup": tree("*")}, start="manual")

    def work(faults):
        tree.work("a", faults)
        tree.work("", 2 * faults)

    work(100)
    client.call("session.start", session=session)
    work(1000)
    client.read(session, lap=True)
    client.call("session.stop", session=session)
    work(100)
    client.call("session.start", session=session)
    work(300)
    rest, row = client.read(session, lap=True)["counts"]
    assert [int(each["value"]) for each in (rest, row, rest["lap"], row["lap"])] == about([2600, 1300, 600, 300])
    client.call("session.reset", session=session)
    work(500)
    assert tree.values(client, session) == {REST: about(1000), "a": about(500)}


def test_a_row_that_goes_unread_is_left_to_the_rest_and_nothing_leaks(tree, start_daemon, connect):
    daemon = start_daemon("cgroup-linger=0")
    client = connect(daemon)
    session = client.open("faults", {"cgroup": tree("**")}, name="n")
    held = daemon.perf_descriptors(), watches(daemon)
    tree.make("a")
    tree.wait_until_counted(client, session, "a")
    tree.work("a", 1000)
    assert tree.values(client, session)["a"] == about(1000)
    tree.work("a", 3000)
    tree.remove("a")
    wait_for(lambda: len(client.call("counters.list")["counters"]) == 1, "the row to go")
    assert tree.values(client, session) == {REST: about(3000)}
    wait_for(lambda: (daemon.perf_descriptors(), watches(daemon)) == held, "its descriptors and watches to go")
    client.call("session.close", session=session)
    assert watches(daemon) == 0


def test_at_most_1000_rows_linger(tree, client):
    names = [f"c{n}" for n in range(1010)]
    tree.make(*names)
    session = client.open("faults", {"cgroup": tree("*"), "cpus": "0"})
    for name in names:
        tree.remove(name)
    wait_for(lambda: len(client.call("counters.list")["counters"]) == 1001, "ten rows to go")


def test_a_row_that_was_read_outlasts_a_storm_of_others(tree, client):
    names = [f"c{n}" for n in range(1010)]
    tree.make("read")
    session = client.open("faults", {"cgroup": tree("*"), "cpus": "0"}, name="n")
    assert "read" in tree.rows(client, session)
    tree.make(*names)
    wait_for(lambda: len(client.call("counters.list")["counters"]) == 1012, "the others to be counted")
    for name in "read", *names:
        tree.remove(name)
    wait_for(lambda: len(client.call("counters.list")["counters"]) == 1001, "eleven rows to go")
    assert "read" in tree.rows(client, session)


def test_names_that_would_look_alike_get_one_row(tree, client):
    tree.make("a\udcff", "a\\xff")
    session = client.open("faults", {"cgroup": tree("*")})
    for name in "a\udcff", "a\\xff":
        tree.work(name, 1000)
    assert len(client.read(session)["counts"]) == 2
    assert tree.values(client, session) == {REST: about(1000), "a\\xff": about(1000)}


def test_the_patterns_of_the_page_on_containers(tree, client):
    pod = f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{SLICE_UID}.slice"
    wanted = {
        "systemd service": ["system.slice/cron.service", "system.slice/system-getty.slice/getty@tty1.service"],
        "Kubernetes container, with the systemd driver":
            [f"{pod}/crio-{ID}.scope", f"kubepods.slice/kubepods-pod{SLICE_UID}.slice/cri-containerd-{ID}.scope"],
        "Kubernetes container, with the cgroupfs driver": [f"kubepods/besteffort/pod{UID}/{ID}", f"kubepods/pod{UID}/{ID}"],
        "Docker container, with the systemd driver": [f"system.slice/docker-{ID}.scope"],
        "Docker container, with the cgroupfs driver": [f"docker/{ID}"],
        "Podman container": [f"machine.slice/libpod-{ID}.scope", f"libpod_parent/libpod-{ID}",
                             f"machine.slice/machine-libpod_pod_{ID}.slice/libpod-{ID}.scope"],
    }
    tree.make(*sum(wanted.values(), []), f"{pod}/crio-{ID}.scope/init.scope", f"{pod}/crio-conmon-{ID}.scope",
              f"system.slice/docker-{ID}.scope/system.slice/cron.service", "docker/buildkit",
              f"machine.slice/libpod-conmon-{ID}.scope")
    page = (ROOT / "docs/containers.md").read_text()
    for title, paths in wanted.items():
        patterns = re.findall("`(.*?)`", re.search(rf"(?m)^\| {title} \|(.*)", page)[1])
        session = client.open("faults", {"cgroup": [tree(each) for each in patterns]}, name="n")
        assert {path for path in tree.rows(client, session) if not path.endswith(REST)} == set(paths), title
        client.call("session.close", session=session)


@pytest.mark.parametrize("standing", [True, False])
def test_rows_and_the_rest_outlast_a_kill(tree, start_daemon, connect, state, standing):
    odd = "caf\udce9 \\x2d"
    tree.make("gone", "kept", odd)
    settings = [state] + [f"session=n -e faults -G {tree('*')}"] * standing
    session = "system/n" if standing else "n"
    daemon = start_daemon(*settings)
    client = connect(daemon)
    if not standing:
        client.open("faults", {"cgroup": tree("*")}, name="n")
    wait_for(lambda: len(tree.rows(client, session)) == 4, "the rows")
    for path, faults in ("gone", 1000), ("kept", 2000), ("", 4000), (odd, 8000):
        tree.work(path, faults)
    tree.remove("gone")
    before = tree.rows(client, session)
    daemon.kill()
    tree.remove("kept")
    tree.make("kept")

    client = connect(start_daemon(*settings))
    wait_for(lambda: len(tree.rows(client, session)) == 4, "the rows")
    tree.make("gone")
    tree.wait_until_counted(client, session, "gone")
    for path in "gone", "kept", "", odd:
        tree.work(path, 500)
    for path, row in tree.rows(client, session).items():
        assert int(row["value"]) - int(before[path]["value"]) == about(500), path
        assert (row["epoch"], row["state"]) == (before[path]["epoch"], "partial")


def test_failures_are_counted_logged_once_and_tried_again(tree, start_daemon, connect):
    names = [f"c{n}" for n in range(100)]
    os.sched_setaffinity(tree.process.pid, {0})
    tree.make(*names)
    daemon = start_daemon(f"session=s -e faults -C 0 -G {tree('*')}",
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    client = connect(daemon)

    def health():
        return client.read("system/s")["cgroups"]

    now = wait_for(lambda: (now := health())["opened"] + now["failed"] == 100 and now, "every cgroup to be tried")
    assert now["matched"] == 100 and 0 < now["failed"] < 100 and "descriptors" in now["reason"]
    tree.work(min(set(names) - set(tree.rows(client, "system/s"))), 1000)
    assert tree.values(client, "system/s")[REST] == about(1000)
    daemon.reload()
    assert daemon.log().count("cannot count cgroup") == 1
    for name in names[:-10]:
        tree.remove(name)
    wait_for(lambda: health()["matched"] == 10, "the removals")
    wait_for(lambda: daemon.reload() or health()["opened"] == 10, "another try")
    assert health()["failed"] == 0 and "reason" not in health()

    # The cgroups that come back must leave room for clients, as new ones do.
    tree.make(*names)
    wait_for(lambda: (now := health())["opened"] + now["failed"] == 100, "every cgroup to be tried")
    wait_for(lambda: len(daemon.descriptors()) < 200 * 3 // 4, "room for users")


@needs_root
def test_a_patterns_cgroups_are_charged_only_for_what_they_count(tree, start_daemon, connect):
    tree.make(*"ab")
    daemon = start_daemon("group=daemon", "max-events=4")
    member = connect(daemon, user="nobody", groups=[grp.getgrnam("daemon").gr_gid])
    health = member.read(member.open("faults,msr/tsc/u,msr/tsc/k", {"cgroup": tree("*")}))["cgroups"]
    assert (health["opened"], health["failed"]) == (2, 0)


@needs_root
def test_a_members_patterns_are_private_and_within_their_limits(tree, start_daemon, connect):
    tree.make(*"abcde")
    daemon = start_daemon("group=daemon", "max-events=4")
    member = connect(daemon, user="nobody", groups=[grp.getgrnam("daemon").gr_gid])
    session = member.open("faults", {"cgroup": tree("*")})
    health = member.read(session)["cgroups"]
    assert (health["matched"], health["opened"], health["failed"]) == (5, 2, 3) and "max-events" in health["reason"]
    assert tree.name not in json.dumps(connect(daemon, user="bin").call("counters.list"))
    member.call("session.close", session=session)
    assert member.call("info")["usage"]["events"] == member.call("info")["usage"]["descriptors"] == 0


def test_stat_and_start_take_patterns(tree, pmcctl, workload_path):
    tree.make("a", "b")
    script = f"for c in a b; do echo $$ >{tree.top}/$c/cgroup.procs; {workload_path} touch 5000; done"
    result = pmcctl("stat", "--csv", "-e", "faults", "-G", tree("*"), "-G", tree("!b"), "sh", "-c", script)
    counted = {path: int(row["value"]) for path, row in tree.by_path(records(result.stderr)).items()}
    assert counted == {REST: pytest.approx(5000, rel=0.1), "a": pytest.approx(5000, rel=0.1)}
    assert "no cgroup matches" in pmcctl("stat", "-G", tree("x*"), "true").stderr
    assert "no cgroup matches" in pmcctl("start", "n", "-e", "faults", "--no-rest", "-G", tree("x*")).stderr
    assert "no cgroup matches" in pmcctl("read", "n").stderr
    assert "no cgroup matches" in pmcctl("stat", "--for-each-cgroup", tree("x.*y"), "true", status=125).stderr


@pytest.mark.parametrize("words", [["a", "b"], ["a.*"], ["[ab]$", "a/"]])
def test_for_each_cgroup_chooses_as_perf_does(tree, pmcctl, words):
    tree.make("a/x", "a*1", "b")
    arguments = ["stat", "-x", ";", "-a", "-e", "faults", "--for-each-cgroup", ",".join(map(tree, words)), "true"]

    def cgroups(result):
        return sorted(line.split(";")[3] for line in result.stderr.splitlines())

    assert cgroups(pmcctl(*arguments)) == cgroups(run("perf", *arguments)) != []

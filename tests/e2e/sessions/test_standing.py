# SPDX-License-Identifier: BSD-2-Clause
"""Sessions that pmcd.conf declares, and patterns of cgroups."""

import os
import random

import pytest
from harness import about, run, wait_for

CPUS = os.sysconf("SC_NPROCESSORS_ONLN")


@pytest.fixture
def config(folder):
    return folder / "pmcd.conf"


@pytest.fixture
def serve(start_daemon, connect, config, folder, can_count_cpus):
    def start(*lines):
        config.write_text("".join(f"{line}\n" for line in lines))
        daemon = start_daemon(f"state-dir={folder}/state", config=config)
        return daemon, connect(daemon)

    return start


def rows(client, name="system/s"):
    return {row["cgroup"]: row for row in client.read(name)["counts"] if not row["cgroup"].endswith("(rest)")}


def test_anyone_reads_and_nobody_changes(serve, connect):
    daemon, root = serve("session machine -e faults -M cpus-utilized -a")
    nobody = connect(daemon, user="nobody")
    (listed,) = nobody.sessions(readings=True, per_cpu=True)
    assert (listed["owner"], listed["name"], listed["public"]) == ("system", "machine", True)
    assert len(listed["reading"]["counts"][0]["cpus"]) == CPUS
    assert listed["reading"]["metrics"][0]["value"] == pytest.approx(CPUS, rel=0.5)
    for client, methods in (root, ("start", "stop", "close")), (nobody, ("start", "stop", "reset", "close")):
        for method in methods:
            assert "pmcd.conf" in client.refused(f"session.{method}", session="system/machine").message
    assert nobody.refused("session.read", session="system/other").name == "no-session"


def test_a_restricted_session_is_for_the_group(cgroup, serve, connect):
    (cgroup / "secret").mkdir()
    daemon, root = serve("group daemon", f"session s --restricted -e faults -G {cgroup.name}/*")
    member, outsider = connect(daemon, user="daemon"), connect(daemon, user="nobody")
    assert list(rows(member)) == list(rows(root)) and f"{cgroup.name}/secret" in rows(member)
    assert cgroup.name in str(member.call("counters.list"))
    assert member.refused("session.reset", session="system/s").name == "denied"
    (listed,) = member.sessions()
    for method in "session.read", "session.subscribe", "snapshot.open":
        assert "restricted to group daemon" in outsider.refused(method, session="system/s").message
        assert outsider.refused(method, session=listed["session"]).name == "denied"
    assert outsider.sessions(readings=True) == [{"owner": "another user"}]
    assert not any(word in str(outsider.call("counters.list")) for word in (cgroup.name, "faults"))


@pytest.mark.parametrize("pattern", ["a", "*"])
def test_root_resets_and_that_outlasts_a_restart(cgroup, serve, workload, pattern):
    (cgroup / "a").mkdir()
    line, path = f"session s -e faults -G {cgroup.name}/{pattern}", f"{cgroup.name}/a"
    daemon, client = serve(line)
    process = workload()
    process.join(cgroup / "a")
    process.do("touch", 3000)
    daemon.stop()
    daemon, client = serve(line)
    before = rows(client)[path]
    assert before["state"] == "partial"

    client.call("session.reset", session="system/s")
    process.do("touch", 1000)
    after = rows(client)[path]
    assert (int(after["value"]), after["state"]) == (about(1000), "exact")
    assert after["epoch"] != before["epoch"] and "gap_ns" not in client.read("system/s")
    daemon.kill()
    kept = rows(serve(line)[1])[path]
    assert (kept["value"], kept["epoch"]) == (after["value"], after["epoch"])


def test_a_reload_keeps_a_session_however_its_cpus_are_spelled(serve):
    daemon, client = serve("session s -e faults -C 0,0")
    epoch = client.read("system/s")["epoch"]
    daemon.reload()
    assert client.read("system/s")["epoch"] == epoch


def test_a_reload_changes_only_what_changed(serve, config, folder):
    daemon, client = serve("session same -e faults -a", "session other -e faults -a", "session gone -e cs -a")
    before = {each["name"]: each for each in client.sessions(readings=True)}
    config.write_text("session new -e cs -C 0\nsession other -e cs -a\nsession same   -a -e 'faults' # as it was\n")
    daemon.reload()
    after = {each["name"]: each for each in client.sessions(readings=True)}
    assert sorted(after) == ["new", "other", "same"]
    assert after["same"]["session"] == before["same"]["session"]
    assert after["same"]["reading"]["counts"][0]["state"] == "exact"
    assert after["other"]["events"] == ["cs"]
    assert after["other"]["reading"]["epoch"] != before["other"]["reading"]["epoch"]
    wait_for(lambda: len(list((folder / "state").glob("*.session"))) == 3, "a file for each")

    config.write_text("\nsession same -e faults:zz -a\n")
    daemon.reload("keeping the old")
    assert f"{config}:2: " in daemon.log() and len(client.sessions()) == 3


@pytest.mark.parametrize("line, complaint", [
    ("-e cs -a", "name is missing"),
    ("s -a", "events are missing"),
    ("s -e cs", "target is missing"),
    ("s -e", "-e needs a value"),
    ("s -e cs -p 1", "not an option"),
    ("s -e cs -C 3-1", "backwards"),
    ("s -e cs -a -C 0", "twice"),
    ("s -e cs -G a/../b", "not a cgroup's path"),
    ("s -e cs -G /sys/fs/cgroup/system.slice/*", "leave out the folder"),
    ("s -e cs -G system.slice/{a,b}.service", "braces are not expanded"),
    ("s -e cs -G a.slice/*,b.slice/*", "commas do not separate"),
    ("s -e cs -G !a.slice", "an exclusion needs a pattern"),
    ("s -e 'cs -a", "closing '"),
    ("s -e faults:zz -a", "zz"),
    ("s -e {cs,faults -a", "}"),
    ("a/b -e cs -a", "cannot name a session"),
    ("first -e cs -a", "already a session"),
])
def test_a_bad_declaration_is_reported_with_its_line(program, config, line, complaint):
    config.write_text(f"session first -e cs -a\nsession {line}\n")
    result = run(program("pmcd/pmcd"), "-n", "-f", config)
    assert result.returncode == 1 and f"{config}:2: " in result.stderr and complaint in result.stderr


def test_rows_come_and_go_with_their_cgroups(cgroup, serve, workload):
    (cgroup / "old.service").mkdir()
    (cgroup / "other.scope").mkdir()
    daemon, client = serve("cgroup-linger 0", f"session s -e faults -M cpus-utilized -A --no-rest -G {cgroup.name}/*.service")
    old, new = f"{cgroup.name}/old.service", f"{cgroup.name}/new.service"
    (cgroup / "new.service").mkdir()
    wait_for(lambda: list(rows(client)) == [new, old], "both rows")

    process = workload()
    process.join(cgroup / "new.service")
    process.do("touch", 3000)
    reading = client.read("system/s")
    faults = {row["cgroup"]: row for row in reading["counts"] if row["event"] == "faults"}
    assert (int(faults[new]["value"]), int(faults[old]["value"])) == (about(3000), 0)
    assert sum(int(cpu["value"]) for cpu in faults[new]["cpus"]) == int(faults[new]["value"])
    assert [metric["cgroup"] for metric in reading["metrics"]] == [new, old]
    assert len(client.sessions()) == client.call("info")["health"]["sessions"] == 1
    assert {counter["source"] for counter in client.call("counters.list")["counters"]} == {"perf"}

    process.finish()
    wait_for(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "an empty cgroup")
    (cgroup / "new.service").rmdir()
    wait_for(lambda: list(rows(client)) == [old], "the row to go")
    (cgroup / "new.service").mkdir()
    wait_for(lambda: rows(client).get(new, faults[new])["epoch"] != faults[new]["epoch"], "a new epoch")
    for name in ("new.service", "old.service"):
        (cgroup / name).rmdir()
    wait_for(lambda: not rows(client) and daemon.perf_descriptors() == 0, "no rows")


def test_a_pattern_waits_for_its_folders_and_odd_names_stay_text(cgroup, serve):
    _, client = serve(f'session s -e faults -G "{cgroup.name}/a b/*/leaf"')
    assert rows(client) == {}
    for odd in (b'q"uo\\te', b"\xff\x1b"):
        os.makedirs(os.fsencode(cgroup) + b"/a b/" + odd + b"/leaf")
    expected = [f'{cgroup.name}/a b/q"uo\\te/leaf', f"{cgroup.name}/a b/\\xff\\x1b/leaf"]
    wait_for(lambda: list(rows(client)) == sorted(expected), "the rows")


def test_a_pattern_leaves_whole_cpus_to_be_counted(cgroup, serve, workload):
    _, client = serve(f"session s -e faults -G {cgroup.name}/*")
    session = client.open("faults", {"cpus": "all"})
    workload().do("touch", 2000)
    assert client.value(session) >= 2000


def test_each_cgroup_keeps_its_total_across_a_kill(cgroup, serve, workload, folder):
    for name in "ab":
        (cgroup / name).mkdir()
    lines = "cgroup-linger 0", f"session s -e faults --no-rest -G {cgroup.name}/*"
    daemon, client = serve(*lines)
    wait_for(lambda: len(rows(client)) == 2, "both rows")
    process = workload()
    process.join(cgroup / "a")
    process.do("touch", 3000)
    before = rows(client)[f"{cgroup.name}/a"]
    daemon.kill()
    (cgroup / "b").rmdir()

    _, client = serve(*lines)
    wait_for(lambda: list(rows(client)) == [before["cgroup"]], "the other's row to go")
    process.do("touch", 1000)
    (after,) = rows(client).values()
    assert (int(after["value"]), after["state"], after["epoch"]) == (about(4000), "partial", before["epoch"])
    wait_for(lambda: len(list((folder / "state").glob("*.session"))) == 2, "the other's file to go")
    process.finish()


def test_500_cgroups_under_churn(cgroup, serve, folder):
    chance = random.Random(500)
    alive = {f"c{n}" for n in range(500)}
    for name in alive:
        (cgroup / name).mkdir()
    daemon, client = serve("cgroup-linger 0", f"session s -e faults --no-rest -G {cgroup.name}/*")

    for turn in range(10):
        for name in chance.sample(sorted(alive), 50):
            (cgroup / name).rmdir()
            alive.remove(name)
            name = chance.choice([name, f"{name}.{turn}"])
            (cgroup / name).mkdir()
            alive.add(name)
        listed = [row["cgroup"] for row in client.read("system/s")["counts"]]
        assert listed == sorted(set(listed))
    expected = sorted(f"{cgroup.name}/{name}" for name in alive)
    wait_for(lambda: daemon.perf_descriptors() == 500 * CPUS and list(rows(client)) == expected,
             "a row for each cgroup, and nothing else held")
    wait_for(lambda: len(list((folder / "state").glob("*.session"))) == 501, "a file for each")
    assert "trying again" not in daemon.log()

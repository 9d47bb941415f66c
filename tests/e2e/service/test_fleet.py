# SPDX-License-Identifier: BSD-2-Clause
"""One configuration for many hosts, and a service that stays up when things go wrong."""

import os
from pathlib import Path

import pytest
from cli import Pmcctl
from harness import about, needs_root, run, wait_for


@pytest.fixture
def config(folder):
    (folder / "d").mkdir()
    return folder / "pmcd.conf"


@pytest.fixture
def check(program, config):
    def run_check(text):
        config.write_text(text)
        return run(program("pmcd/pmcd"), "-n", "-f", config, cwd="/")

    return run_check


@pytest.fixture
def limits(connect):
    return lambda daemon: connect(daemon, user="nobody").call("info")["limits"]


@pytest.mark.parametrize("path", ["d", "d/", "{folder}/d", "d/*.conf"])
def test_a_folder_is_included_in_place_and_in_order(start_daemon, limits, config, folder, path):
    config.write_text(f"max-sessions 1\ninclude {path.format(folder=folder)}\nmax-public 5\ninclude absent/*\n")
    (folder / "d/20.conf").write_bytes(b"\xef\xbb\xbfmax-sessions 3\r\ninclude ../more\r\n")
    (folder / "d/10.conf").write_text("max-sessions 2\nmax-public 2\n")
    (folder / "more").write_text("max-events 4")
    for ignored in ".30.conf", "30.conf~", "30.conf.dpkg-old":
        (folder / "d" / ignored).write_text("nonsense\n")
    daemon = start_daemon(config=config)
    found = limits(daemon)
    assert (found["sessions"], found["events"], found["public_rows"]) == (3, 4, 5)
    (folder / "d/20.conf").unlink()
    daemon.reload()
    assert limits(daemon)["sessions"] == 2


@pytest.mark.parametrize("line, complaint", [
    ("colour red", "colour"), ("session s -e cs", "target is missing"), ("session first -e cs -a", "already"),
    ("include", "needs a value"), ("include absent", "d/absent: No such file"), ("include .", "include itself"),
    ("include ../pmcd.conf", "include itself"), ("include ../fifo", "not a plain file"),
    ("include */x.conf", "last part"), ('include "x"', "without quotes"),
])
def test_a_mistake_in_an_included_file_is_reported_there(check, folder, line, complaint):
    os.mkfifo(folder / "fifo")
    (folder / "d/a.conf").write_text(f"\n{line}\n")
    result = check("session first -e cs -a\ninclude d\n")
    assert result.returncode == 1 and f"{folder}/d/a.conf:2: " in result.stderr and complaint in result.stderr


def test_sizes_take_suffixes(start_daemon, limits):
    found = limits(start_daemon("max-buffered=3M", "max-rings=512 kiB", "max-copies=1G"))
    assert (found["buffered_bytes"], found["ring_bytes"], found["copy_bytes"]) == (3 << 20, 512 << 10, 1 << 30)


@pytest.mark.parametrize("most, too_many, unit", [
    (2147483647, 2147483648, ""), (2147483647000, 2147483648000, "ms"), (2147483647, 2147483648, "s"),
    (35791394, 35791395, "m"), (35791394, 35791395, " min"), (596523, 596524, "h"), (24855, 24856, "d"),
    (3550, 3551, "w"),
])
def test_times_take_suffixes(check, most, too_many, unit):
    """The limit is 2^31 - 1 seconds, so where it lies shows what a unit is worth."""
    assert check(f"idle-stop {most}{unit}\nslice-ms 10ms").returncode == 0
    assert check(f"idle-stop {too_many}{unit}").returncode == 1


@pytest.mark.parametrize("line", [
    "max-rings 1.5M", "max-rings M", "max-rings -1K", "max-rings 4kjunk", "max-rings 1d", "max-rings 16777216T",
    "idle-stop 1M", "idle-stop 1h30m", "idle-stop 1500ms", "idle-stop 18446744073709551615d",
])
def test_a_bad_size_or_time_is_shown_a_good_one(check, line):
    result = check(line)
    assert result.returncode == 1 and "such as" in result.stderr and line.split()[1] in result.stderr


def test_a_check_points_out_a_likely_misspelling(check, config):
    result = check("session a -e cs -a\nsession b -e cylces -M cpus-utilzied -a\n")
    event, metric, verdict = result.stderr.splitlines()
    assert result.returncode == 0 and "valid" in verdict
    assert f"{config}:2: " in event and "did you mean cycles" in event and "cpus-utilized" in metric


def test_what_the_host_lacks_is_unsupported_and_logged_once(cgroup, start_daemon, connect, workload):
    absent = ["no_such.event", "no_such_pmu/event=1/", "nosuch:tracepoint", "cpu/no_such_term=1/", "software/config=99/"]
    for name in "ab":
        (cgroup / name).mkdir()
    daemon = start_daemon(f"session=s -e {{{absent[0]},faults}} -e {','.join(absent[1:])} -M no-such-metric "
                          f"-G {cgroup.name}/*")
    client, process = connect(daemon), workload()
    wait_for(lambda: client.read("system/s")["cgroups"]["opened"] == 2, "both rows")
    process.join(cgroup / "a")
    process.do("touch", 2000)
    reading = client.read("system/s")
    rows = {row.get("event", row.get("metric")): row for row in reading["counts"] + reading["metrics"]
            if row["cgroup"] == f"{cgroup.name}/a"}
    assert int(rows.pop("faults")["value"]) == about(2000)
    assert {name: row["state"] for name, row in rows.items()} == dict.fromkeys([*absent, "no-such-metric"], "unsupported")
    assert all(daemon.log().count(f" {name} is unsupported here: ") == 1 for name in rows), daemon.log()
    assert client.refused_open(absent[0], {"cpus": "all"}).name == "unknown-event"


def test_a_restart_with_a_mistake_keeps_the_last_settings(start_daemon, connect, limits, program, config, folder,
                                                          cleanup, can_count_cpus):
    def start(*settings):
        return start_daemon(f"state-dir={folder}/state", *settings, config=config, flags=["-k", folder / "copy"])

    def status(daemon):
        return Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)("status").stdout

    config.write_text("max-sessions 7\ninclude d\n")
    daemon = start("max-events=9")
    (folder / "d/a.conf").write_text("session s -e faults -a\n")
    daemon.reload()
    before = connect(daemon).read("system/s")
    for mistake in "colour red", "session t -e cs":
        daemon.stop()
        (folder / "d/a.conf").write_text(f"max-sessions 8\n{mistake}\n")
        assert run(program("pmcd/pmcd"), "-n", "-f", config, "-k", folder / "copy").returncode == 1
        daemon = start()
        assert "a.conf:2: " in daemon.log() and "refused its configuration" in status(daemon)
        assert connect(daemon).read("system/s")["epoch"] == before["epoch"]
        assert (limits(daemon)["sessions"], limits(daemon)["events"]) == (7, 4096)

    (folder / "d/a.conf").write_text("max-sessions 8\n")
    daemon.reload()
    assert limits(daemon)["sessions"] == 8 and "refused" not in status(daemon)


def test_health_counts_the_descriptors(start_daemon, connect, workload, can_count):
    daemon = start_daemon(prefix=["prlimit", "--nofile=100:300"])
    client = connect(daemon)
    client.open(["faults:u"] * 7, {"pid": workload().pid})
    wait_for(lambda: client.call("info")["health"]["descriptors"] == len(daemon.descriptors()), "the true count")
    assert client.call("info")["health"]["max_descriptors"] == 300


@needs_root
def test_standing_sessions_leave_room_to_connect(cgroup, start_daemon, connect, program, cleanup):
    for number in range(200):
        (cgroup / f"c{number}").mkdir()
    daemon = start_daemon(f"session=s -e faults -G {cgroup.name}/*", prefix=["prlimit", "--nofile=256:256"])
    daemon.wait_for_log("standing sessions may use 5/8")
    users = [connect(daemon, user="nobody") for _ in range(8)]
    session = users[-1].open("faults", {"pid": users[-1].process.pid})
    users[-1].process.do("touch", 2000)
    assert users[-1].value(session) == about(2000)
    page = Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)("export", "--once", user="daemon").stdout
    assert "\npmcd_up 1\n" in page and 'event="faults"' in page


@pytest.mark.parametrize("lacking", ["blocks", "inodes"])
def test_it_starts_and_counts_on_a_full_disk(cgroup, start_daemon, connect, workload, folder, lacking):
    disk = folder / "disk"
    disk.mkdir()
    fill = {"blocks": "head -c 99999 /dev/zero >filler", "inodes": "touch $(seq -f filler%g 20)"}[lacking]
    mount = ["unshare", "-m", "sh", "-c",
             f'mount -t tmpfs -o size=64k,nr_inodes=16 none {disk} && cd {disk} && ({fill} || :) 2>&- && exec "$@"', "sh"]
    if run(*mount, "true").returncode != 0:
        pytest.skip("needs the privilege to mount a small file system")
    daemon = start_daemon(f"state-dir={disk}", f"session=s -e faults -G {cgroup.name}/*", prefix=mount,
                          flags=["-k", disk / "copy"])
    client, process = connect(daemon), workload()

    def faults():
        return [int(row["value"]) for row in client.read("system/s")["counts"] if row["cgroup"].endswith("/new")]

    def unsaved():
        return client.call("info")["health"]["unsaved_sessions"]

    (cgroup / "new").mkdir()
    wait_for(faults, "the new cgroup's row")
    process.join(cgroup / "new")
    process.do("touch", 2000)
    daemon.reload()
    wait_for(unsaved, "the failure to save")
    assert faults() == [about(2000)]
    for filler in Path(f"/proc/{daemon.pid}/root{disk}").glob("filler*"):
        filler.unlink()
    process.do("touch", 1000)
    wait_for(lambda: faults() == [about(3000)] and not unsaved(), "every session to be saved")

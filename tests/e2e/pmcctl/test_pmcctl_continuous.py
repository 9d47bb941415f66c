# SPDX-License-Identifier: BSD-2-Clause
"""record --switch-output, samples' cgroups, and reports of several files."""

import gzip
import itertools
import json
import os
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from cli import Pmcctl, finish, objects, offline, pmcctl  # noqa: F401
from harness import about, needs_root, run, wait_for
from profiles import INFO, LOSS, Profile, folded, record, rows
from sampling import Sampling

SECOND = 10**9
THREE = 1798686000 * SECOND  # 2026-12-31 03:00:00 UTC


def series(folder):
    return sorted(folder.glob("data." + "[0-9]" * 16))


def start_recording(pmcctl, folder, cgroup, *options):
    """Samples every page fault of a cgroup."""
    recording = pmcctl.spawn("record", "-e", "faults", "-c", 1, "-G", cgroup.name, "-o", folder / "data", *options)
    wait_for(lambda: series(folder) or recording.poll() is not None, "the first file")
    return recording


def samples_by(key, pmcctl, path, *flags):
    return {name: int(row["samples"]) for name, row in rows(pmcctl, path, "--sort", key, *flags, key=key).items()}


def test_a_switch_leaves_no_gap_and_no_overlap(pmcctl, client, workload, cgroup, folder):
    """The two sessions give one fault two times, and a switch must not fall between those."""
    target = workload()
    target.join(cgroup)
    throughout = client.open("faults", {"cgroup": cgroup.name})
    recording = start_recording(pmcctl, folder, cgroup, "--switch-output=100ms", "--json")
    session = client.open("faults", {"cgroup": cgroup.name})
    while len(series(folder)) < 5:
        target.do("touch", 100)
    truth = int(client.read(session)["counts"][0]["value"])
    recording.terminate()
    status, stderr = finish(recording)
    summaries = objects(stderr)
    assert status == 0 and {each["file"] for each in summaries} == set(map(str, series(folder)))
    kept = sum(int(each["samples"]) for each in summaries)
    assert truth <= kept <= int(client.read(throughout)["counts"][0]["value"])
    result = pmcctl("script", "--json", *reversed(series(folder)), series(folder)[0])
    times = [int(sample["time_ns"]) for sample in objects(result.stdout)]
    assert len(times) == kept and times == sorted(times) and result.stderr == ""
    assert samples_by("function", pmcctl, folder)["touch"] == about(truth)


def test_only_the_latest_files_are_kept(pmcctl, cgroup, folder):
    others = [folder / name for name in ("data", "data.old", "data2.2020010100000000", "data.2020010100000000.gz")]
    for path in *others, folder / "data.2020010100000000":
        path.touch()
    recording = start_recording(pmcctl, folder, cgroup, "--switch-output=signal", "--switch-max-files", 2, "-q", "cat")
    made = []
    for _ in range(4):
        made.append(wait_for(lambda: [path for path in series(folder)[-1:] if path not in made and
                                      not path.name.startswith("data.2020")], "a new file")[0])
        if len(made) < 4:
            recording.send_signal(signal.SIGUSR2)
    assert finish(recording) == (0, "")
    assert series(folder) == made[-2:] and all(path.exists() for path in others)


def test_a_file_ends_at_a_size(pmcctl, workload, cgroup, folder):
    target = workload()
    target.join(cgroup)
    recording = start_recording(pmcctl, folder, cgroup, "--switch-output=20K")
    target.do("touch", 3000)
    wait_for(lambda: len(series(folder)) == 2, "a second file")
    recording.terminate()
    assert finish(recording)[0] == 0
    assert [path.stat().st_size > 20480 for path in series(folder)] == [True, False]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_it_rides_out_a_restart(start_daemon, program, workload, cgroup, folder, cleanup, end):
    daemon = start_daemon(socket=folder / "pmcd.sock")
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)
    target = workload()
    target.join(cgroup)
    recording = start_recording(pmcctl, folder, cgroup, "--switch-output=1h")
    target.do("touch", 1000)
    wait_for(lambda: sum(samples_by("command", pmcctl, folder).values()) >= 1000, "the samples")
    getattr(daemon, end)()
    lines = [recording.stderr.readline() for _ in range(3)]
    assert any("ended early" in line for line in lines) and any("pmcd.sock" in line for line in lines)
    start_daemon(socket=daemon.socket)
    assert "recording again" in recording.stderr.readline()
    target.do("touch", 500)
    recording.terminate()
    assert finish(recording)[0] == 0
    assert samples_by("command", pmcctl, folder) == {"workload": about(1500)}
    assert pmcctl("report", folder).stderr.count("nothing was recorded from") == 1


def test_workers_that_keep_dying_are_started_ever_later(pmcctl, cgroup, folder):
    """Each leaves a file, and a quick run of those would push the good ones out."""
    recording = start_recording(pmcctl, folder, cgroup, "--switch-output=1h", "sh", "-c", "echo >&2; cat")
    assert recording.stderr.readline() == "\n"
    workers = Path(f"/proc/{recording.pid}/task/{recording.pid}/children")
    pauses = []
    for _ in range(5):
        killed = time.monotonic()
        os.kill(int(workers.read_text().split()[-1]), signal.SIGKILL)
        assert any("recording again" in line for line in recording.stderr)
        pauses.append(time.monotonic() - killed)
    assert finish(recording)[0] == 0
    assert all(pause >= 0.05 * 2**number for number, pause in enumerate(pauses))


@needs_root
def test_it_rides_out_a_full_disk(pmcctl, workload, cgroup, folder):
    (folder / "disk").mkdir()
    mounted = ["unshare", "--mount", "sh", "-c", f'mount -n -t tmpfs -o size=2m none {folder}/disk && exec "$@"', "sh"]
    if run(*mounted, "true").returncode != 0:
        pytest.skip("needs a mount namespace, for a small file system")
    holder, target = workload(prefix=mounted), workload()
    disk = Path(f"/proc/{holder.pid}/root{folder}/disk")
    target.join(cgroup)
    recording = start_recording(pmcctl, disk, cgroup, "--switch-output=1h", "--switch-max-files", 2)
    target.do("touch", 1000)
    wait_for(lambda: sum(samples_by("command", pmcctl, disk).values()) >= 1000, "the samples")
    with pytest.raises(OSError, match="No space"):
        (disk / "hog").write_bytes(bytes(2 << 20))
    target.do("touch", 2000)
    lines = list(itertools.takewhile(lambda line: "under 1 MiB free" not in line, recording.stderr))
    assert any("No space left" in line for line in lines)
    (disk / "hog").unlink()
    assert "recording again" in recording.stderr.readline()
    target.do("touch", 500)
    recording.terminate()
    assert finish(recording)[0] == 0
    before, after = (samples_by("function", pmcctl, path)["touch"] for path in series(disk))
    assert 1000 <= before < 3000 and after == about(500)
    assert "was cut short" in pmcctl("report", disk).stderr


def test_workers_end_with_their_parent(pmcctl, client, cgroup, folder):
    recording = start_recording(pmcctl, folder, cgroup, "--switch-output=1h")
    recording.kill()
    assert "wrote" in finish(recording)[1]
    wait_for(lambda: not client.call("session.list")["sessions"], "the session's end")


@pytest.mark.parametrize("flags, status, message", [
    (["-C0", "--switch-output=10"], 2, "such as 30s or 10m"),
    (["-C0", "--switch-output=0s"], 2, "from 100ms"),
    (["-C0", "--switch-max-files=3"], 2, "needs --switch-output"),
    (["--switch-output=1m"], 2, "add -a, -C or -G"),
    (["-a", "--switch-output=1m", "--off-cpu"], 2, "--off-cpu"),
    (["-C0", "--switch-output=1m", "-e", "cylces"], 125, "did you mean cycles"),
])
def test_a_mistake_ends_it_at_once(pmcctl, folder, flags, status, message):
    assert message in pmcctl("record", "-o", folder / "data", *flags, "touch", folder / "data.ran", status=status).stderr
    assert not list(folder.glob("data*"))


def test_samples_have_their_cgroup(pmcctl, workload, workload_path, cgroup, folder):
    """A thread moves between cgroups, and a short job has one that is gone before the end."""
    one, two, job = (cgroup / name for name in ("one", "one/t w\"o", "one-job"))
    for each in one, two, job:
        each.mkdir()
    target = workload()
    target.join(one)
    recording = pmcctl.spawn("record", "-e", "faults", "-c", 1, "-G", cgroup.name, "-o", folder / "data", "cat")
    wait_for((folder / "data").exists, "the recording")

    def sampled(place, count):
        wait_for(lambda: samples_by("cgroup", pmcctl, folder / "data").get(path(place), 0) >= count, "the samples")

    def path(place):
        return f"/{place.relative_to(cgroup.parent)}"

    for place, total in (one, 1000), (two, 1000):
        target.join(place)
        target.do("touch", 1000)
        sampled(place, total)
    # The samples of cgroups that are known are told apart however soon the thread moves on.
    for place, pages in (one, 300), (two, 700), (one, 200):
        target.join(place)
        target.do("touch", pages)
    short = workload(prefix=["sh", "-c", f'echo $$ >{job}/cgroup.procs; exec "$0"'])
    sampled(job, 1)
    short.do("touch", 400)
    short.finish()
    job.rmdir()
    assert finish(recording)[0] == 0
    assert samples_by("cgroup", pmcctl, folder / "data", "-S", "touch") \
        == {path(one): about(1500), path(two): about(1700), path(job): about(400)}
    assert samples_by("cgroup", pmcctl, folder / "data", "--cgroups", f"{cgroup.name}/one/").keys() == {path(one), path(two)}
    assert {each["cgroup"] for each in objects(pmcctl("script", "--json", folder / "data").stdout)} \
        == {path(one), path(two), path(job)}
    pmcctl("report", folder / "data", "--format", "pprof", "-o", folder / "pprof")
    assert path(two).encode() in gzip.decompress((folder / "pprof").read_bytes())
    if shutil.which("go") is not None:
        tags = run("go", "tool", "pprof", "-tags", folder / "pprof").stdout
        assert " cgroup: Total" in tags and f": {path(job)}\n" in tags


def test_a_slow_profile_names_what_starts_during_it(pmcctl, workload, cgroup, folder):
    """At this rate the news of a process waits in the daemon for others to join it."""
    (cgroup / "job").mkdir()
    recording = pmcctl.spawn("record", "-e", "cpu-clock", "-gF19", "-G", cgroup.name, "-o", folder / "data", "cat")
    wait_for((folder / "data").exists, "the recording")
    job = workload(prefix=["sh", "-c", f'echo $$ >{cgroup}/job/cgroup.procs; exec "$0"'])
    job.do("spin", 400)
    job.finish()
    assert finish(recording)[0] == 0
    assert samples_by("cgroup", pmcctl, folder / "data", "--comms", "workload").keys() == {f"/{cgroup.name}/job"}
    assert "spin" in pmcctl("report", folder / "data", "--format", "folded").stdout


def cgroups_of(sampling):
    """How many samples each cgroup has, by the records before them."""
    sampling.flush()
    where, counts = {}, Counter()
    for each in sampling.records:
        if each.kind == "cgroup":
            where[each.tid] = each.name
        elif each.kind == "sample":
            counts[where.get(each.tid)] += 1
    return counts


def test_the_modules_samples_have_their_cgroup(start_sim, workload, cgroup):
    sim = start_sim(cpus="0")
    target = workload()
    sim.do("switch", 0, sim.adopt(target))
    sampling = Sampling(sim.client, "instructions:u", {"cpus": "0"}, period=3001 * 1000, cgroups=True)
    for name, ms in ("a", 10), ("b", 30):
        (cgroup / name).mkdir()
        target.join(cgroup / name)
        sim.advance(ms * 10**6)
        counts = cgroups_of(sampling)
    assert counts == {f"/{cgroup.name}/a": pytest.approx(10, abs=1), f"/{cgroup.name}/b": pytest.approx(30, abs=1)}


def test_cgroups_are_told_only_of_tasks_that_the_client_may_see(start_daemon, connect, workload, cgroup):
    daemon = start_daemon("group=daemon")
    member, stranger = connect(daemon, user="nobody", groups=[1]), workload()
    for task in member.process, stranger:
        task.join(cgroup)
    sampling = Sampling(member, "faults", {"cgroup": cgroup.name}, period=1, cgroups=True)
    sampling.flush()
    member.process.do("touch", 300)
    stranger.do("touch", 500)
    assert cgroups_of(sampling) == {f"/{cgroup.name}": about(300), None: about(500)}
    assert {each.pid for each in sampling.of("cgroup")} == {member.process.pid}


def test_cgroups_are_in_the_clients_namespace(daemon, connect, workload, cgroup):
    (cgroup / "inside/deeper").mkdir(parents=True)
    enter = ["sh", "-c", f'echo $$ >{cgroup}/inside/cgroup.procs; exec unshare --cgroup "$0"']
    client, inside, outside = connect(daemon, prefix=enter), workload(), workload()
    inside.join(cgroup / "inside/deeper")
    outside.join(cgroup)
    sampling = Sampling(client, "faults", {"cpus": "all"}, period=50, cgroups=True)
    for task in inside, outside:
        task.do("touch", 500)
    sampling.flush()
    told = {each.pid: each.name for each in sampling.of("cgroup")}
    assert (told[inside.pid], told[outside.pid]) == ("/deeper", "")


def minute(folder, number, boot, monotonic, functions, lost=0):
    """A profile that starts so many minutes after 03:00, with its samples in the first nanoseconds."""
    profile = Profile()
    profile.records[0] = record(INFO, THREE + number * 60 * SECOND, "host", boot, "all CPUs", *monotonic)
    for name, samples in functions.items():
        profile.add(["main", (f"lib{name}.so", name)], samples)
    profile.records.append(record(LOSS, 0, lost, 0))
    path = profile.write(folder / f"data.{number + 2000:016}")
    os.utime(path, ns=(0, THREE + (number * 60 + 1) * SECOND))
    return path


@pytest.fixture
def night(folder):
    """The second file is as release 0.1.0 wrote them, and the others are of later boots."""
    return [minute(folder, -24 * 60, "a", [1], {"yesterday": 1}, lost=5),
            minute(folder, 0, "a", [], {"backup": 4, "idle": 2}),
            minute(folder, 1, "b", [2], {"other": 16}, lost=7),
            minute(folder, 2, "c", [3], {"late": 32})]


@pytest.mark.parametrize("span, zone, expected", [
    ("03:00,03:01", "UTC", {"backup": 4, "idle": 2}),
    ("2:59:59.5,3:01:01", "UTC", {"backup": 4, "idle": 2, "other": 16}),
    ("04:01,", "CET-1", {"other": 16, "late": 32}),
    ("03:01Z,03:02Z", "CET-1", {"other": 16}),
    ("23:00,03:00:30", "UTC", {"backup": 4, "idle": 2}),
    ("2026-12-30 03:00,03:05", "UTC", {"yesterday": 1}),
    (",2026-12-31T03:00:00Z", "CET-1", {"yesterday": 1}),
    ("2026-12-30,2026-12-31", "UTC", {"yesterday": 1}),
    ("+86430,", "UTC", {"other": 16, "late": 32}),
])
def test_a_span_of_clock_time(offline, night, folder, span, zone, expected):
    result = offline("report", folder, "--time", span, "--format", "folded", env=os.environ | {"TZ": zone})
    assert folded(result.stdout) == {f"main;{name}": count for name, count in expected.items()}


def test_several_files_are_one_profile(offline, night, folder):
    for number, left in enumerate([b"", b"PMCDPROF", bytes(4096)]):  # as by a power cut
        (folder / f"data.{3000 + number:016}").write_bytes(left)
    result = offline("report", "--json", "--children", *series(folder), env=os.environ | {"TZ": "UTC"})
    assert json.loads(result.stdout.splitlines()[0])["total"] == "550"
    assert "12 samples of cycles were lost" in result.stderr and result.stderr.count("never written") == 2
    assert "nothing was recorded from 2026-12-31 03:00:01.000 UTC to 2026-12-31 03:01:00.000 UTC" in result.stderr
    alone = offline("report", night[1], "--time", "02:30,04:00", env=os.environ | {"TZ": "UTC"})
    assert "backup" in alone.stdout and "but the profile runs from 2026-12-31 03:00:00.000 UTC" in alone.stderr
    assert "would write over" in offline("report", folder, "-o", night[2], status=2).stderr
    night[0].write_bytes(night[0].read_bytes()[:-1] + b"?")
    assert f"{night[0]} is corrupt" in offline("report", folder, status=1).stderr


@pytest.mark.parametrize("span, status, message", [
    ("03:00", 2, "has no stop"), ("25:00,26:00", 2, "is malformed"), ("03:00,03:05 UTC", 2, "is malformed"),
    ("2026-02-30,", 2, "its month lacks"), ("2026-12-31,2026-12-30", 2, "stops before it starts"),
    ("2020-01-01,2020-01-02", 1, "they run from 2026-12-"),
])
def test_a_bad_span_of_clock_time(offline, night, folder, span, status, message):
    assert message in offline("report", folder, "--time", span, status=status).stderr

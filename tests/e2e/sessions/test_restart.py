# SPDX-License-Identifier: BSD-2-Clause
"""Named sessions across restarts, kills, reboots and bad state files."""

import contextlib
import json
import os
import random
import shutil
import struct
import threading
import time
from pathlib import Path

import pytest
from client import Refusal
from harness import ROOT, about, run, wait_for

ALL = {"cpus": "all"}


@pytest.fixture
def state(folder):
    return folder / "state"


@pytest.fixture
def boot(start_daemon, connect, state, can_count):
    """boot() is a daemon on this test's state folder, and a client of it."""

    def start(*settings, **options):
        daemon = start_daemon(f"state-dir={state}", *settings, **options)
        return daemon, connect(daemon)

    return start


def fnv(data):
    total = 0xCBF29CE484222325
    for byte in data:
        total = (total ^ byte) * 0x100000001B3 % 2**64
    return total


def redescribe(path, change):
    """Rewrite a file's description, by the format in pmcd.session(5)."""
    data = path.read_bytes()
    first, second, _ = data.split(b"\n", 2)
    records = data[(len(first) + len(second) + 9) // 8 * 8:]
    description = json.loads(second)
    change(description)
    text = json.dumps(description).encode()
    head = b"%s %016x\n%s" % (first.rsplit(b" ", 1)[0], fnv(text), text)
    path.write_bytes(head + b"\n" * (8 - len(head) % 8) + records)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_session_resumes_and_owns_up_to_the_gap(boot, workload, end):
    process = workload()
    daemon, client = boot()
    session = client.open("faults:u", {"pid": process.pid}, name="job", public=True)
    process.do("touch", 3000)
    before = client.read("job")
    getattr(daemon, end)()
    down_at = time.monotonic_ns()
    process.do("touch", 5000)
    down_for = time.monotonic_ns() - down_at

    _, client = boot()
    process.do("touch", 1000)
    after = client.read(session)
    (row,) = after["counts"]
    assert int(row["value"]) == about(4000)
    assert (row["state"], row["high"], after["epoch"]) == ("partial", None, before["epoch"])
    assert down_for <= int(after["gap_ns"]) <= int(after["time_ns"]) - int(before["time_ns"])
    assert f"{int(after['gap_ns']) / 1e9:.3f} s" in row["reason"]
    (listed,) = client.sessions()
    assert (listed["name"], listed["public"], listed["target"]) == ("job", True, {"pid": process.pid})

    client.call("session.reset", session="job")
    assert client.row("job")["state"] == "exact" and "gap_ns" not in client.read("job")


def test_what_was_never_read_is_saved_at_shutdown(boot, workload):
    process = workload()
    daemon, client = boot()
    client.open("faults:u", {"pid": process.pid}, name="job")
    process.do("touch", 3000)
    daemon.stop()
    assert int(boot()[1].row("job")["value"]) == about(3000)


def test_stopped_deleted_and_unnamed_sessions(boot, workload):
    process = workload()
    daemon, client = boot()
    for name in ("stopped", "deleted"):
        client.open("faults:u", {"pid": process.pid}, name=name)
    client.open("faults:u", {"pid": process.pid})
    process.do("touch", 2000)
    client.call("session.stop", session="stopped")
    client.call("session.close", session="deleted")
    daemon.kill()

    _, client = boot()
    assert [(each["name"], each["running"]) for each in client.sessions()] == [("stopped", False)]
    assert client.value("stopped") == about(2000)
    client.call("session.start", session="stopped")
    process.do("touch", 1000)
    assert client.value("stopped") == about(3000)


def test_values_by_cpu_and_metrics_come_back(boot, can_count_cpus):
    daemon, client = boot()
    client.open("cpu-clock", ALL, name="all", metrics=["cpus-utilized"])
    client.call("session.stop", session="all")
    before = client.read("all", per_cpu=True)
    daemon.kill()
    after = boot()[1].read("all", per_cpu=True)
    assert (after["counts"], after["metrics"]) == (before["counts"], before["metrics"])
    assert all(int(cpu["value"]) > 0 for cpu in after["counts"][0]["cpus"])


def test_the_owner_and_its_rights_come_back(boot, connect):
    daemon, _ = boot()
    nobody = connect(daemon, user="nobody")
    nobody.open("faults", {"pid": nobody.process.pid}, name="mine")
    daemon.kill()
    daemon, _ = boot()
    assert connect(daemon, user="nobody").row("mine")["narrowed"]
    assert connect(daemon, user="daemon").refused("session.read", session="nobody/mine").name == "denied"


def test_a_process_that_ended_meanwhile_keeps_its_totals(boot, workload):
    process = workload()
    daemon, client = boot()
    client.open("faults:u", {"pid": process.pid}, name="job")
    process.do("touch", 2000)
    daemon.stop()
    process.finish()
    for _ in range(2):
        daemon, client = boot()
        reading = client.read("job")
        assert reading["exited"] and reading["counts"][0]["state"] == "partial"
        assert int(reading["counts"][0]["value"]) == about(2000)
        daemon.stop()


def test_a_session_that_lost_its_process_leaves_whole_cpus_to_be_counted(boot, workload, can_count_cpus):
    process = workload()
    daemon, client = boot()
    client.open("faults:u", {"pid": process.pid}, name="job")
    daemon.stop()
    process.finish()
    _, client = boot()
    session = client.open("faults:u", ALL)
    workload().do("touch", 2000)
    assert client.value(session) >= 2000


@pytest.mark.parametrize("cpus_first", [False, True])
@pytest.mark.parametrize("kind", ["pid", "cgroup"])
def test_a_session_that_lost_its_target_gets_no_whole_cpu_counts(boot, workload, connect, cgroup, kind, cpus_first):
    """Inside the daemon it has neither tasks nor a cgroup, and nor has a session on whole CPUs."""
    settings = ["group=nogroup"] if kind == "cgroup" else []
    (service := cgroup / "service").mkdir()
    daemon, client = boot(*settings)
    if cpus_first:
        client.open("faults:u", ALL, name="cpus")
    nobody = connect(daemon, user="nobody")
    nobody.process.join(service)
    nobody.open("faults:u", {kind: nobody.process.pid if kind == "pid" else f"{cgroup.name}/service"}, name="job")
    nobody.process.do("touch", 500)
    before = nobody.value("job")
    daemon.stop()
    nobody.process.finish()
    wait_for(lambda: "populated 0" in (service / "cgroup.events").read_text(), "an empty cgroup")
    service.rmdir()

    daemon, client = boot(*settings)
    nobody = connect(daemon, user="nobody")
    with contextlib.suppress(Refusal):
        nobody.call("session.start", session="job")
    fresh = client.open("faults:u", ALL)
    workload().do("touch", 2000)
    assert int(nobody.row("job")["value"]) == before == about(500)
    assert client.value(fresh) >= 2000


def test_a_change_of_backend_passes_over_a_session_that_lost_its_process(start_sim, workload, state):
    process = workload()
    sim = start_sim(settings=[f"state-dir={state}"], checked=False)
    sim.adopt(process)
    sim.client.open("instructions", {"pid": process.pid}, name="job")
    sim.daemon.stop()
    process.finish()
    sim = start_sim(settings=[f"state-dir={state}"], checked=False)
    sim.client.open("branches", ALL)
    # Without a PMU the move to perf fails, and the counters move back.
    for backend in "perf", "kmod":
        with contextlib.suppress(Refusal):
            sim.client.call("backend.set", backend=backend)
    assert [counter["events"] for counter in sim.client.call("counters.list")["counters"]] == [["branches"]]


@pytest.mark.parametrize("stopped", [False, True])
def test_what_was_unsupported_does_not_come_back_as_zero(boot, workload, stopped):
    process = workload()
    daemon, client = boot()
    client.open("r00c0:u", {"pid": process.pid}, name="job")
    if client.row("job")["state"] != "unsupported":
        pytest.skip("needs a machine without a PMU")
    if stopped:
        client.call("session.stop", session="job")
    process.finish()
    for _ in range(2):
        daemon.stop()
        daemon, client = boot()
        assert client.row("job")["value"] is None


def test_a_session_that_has_ended_takes_no_quota_from_a_live_one(boot, connect, workload):
    daemon, _ = boot("max-events=2", "max-unsupported=2")
    nobody, process = connect(daemon, user="nobody"), workload(user="nobody")
    if nobody.call("info")["pmu"]["present"]:
        pytest.skip("needs a machine without a PMU")
    nobody.open("faults,r00c0:u,r00c4:u", {"pid": process.pid}, name="ended")
    nobody.open("faults", {"pid": workload(user="nobody").pid}, name="live")
    process.finish()
    daemon.stop()
    daemon, _ = boot("max-events=2", "max-unsupported=2")
    nobody = connect(daemon, user="nobody")
    usage = nobody.call("info")["usage"]
    assert (usage["sessions"], usage["events"], usage["unsupported_events"]) == (2, 1, 3)
    assert "set aside" not in daemon.log() and nobody.call("session.read", session="live")["running"]


def test_an_event_that_becomes_countable_has_missed_its_past(start_sim, boot, state, can_count_cpus):
    daemon, client = boot()
    client.open("r00c0", {"cpus": "0"}, name="job")
    if client.row("job")["state"] != "unsupported":
        pytest.skip("needs a machine without a PMU")
    client.call("session.stop", session="job")
    daemon.stop()
    sim = start_sim(settings=[f"state-dir={state}"])
    assert sim.client.row("job")["state"] == "uncounted"
    sim.client.call("session.start", session="job")
    sim.advance(10**9)
    row = sim.client.row("job")
    assert row["state"] == "partial" and row["value"] == row["raw"] != "0"


def test_an_event_that_a_metric_has_come_to_need_has_missed_its_past(boot, workload, state):
    daemon, client = boot()
    client.open("faults:u", {"pid": workload().pid}, name="job")
    client.call("session.stop", session="job")
    daemon.stop()
    (path,) = state.iterdir()
    redescribe(path, lambda description: description["params"].update(metrics=["cpus-utilized"]))
    reading = boot()[1].read("job")
    assert reading["counts"][0]["state"] == "exact"
    assert reading["metrics"][0]["state"] == "uncounted"


def test_a_cgroup_that_is_missing_after_a_reboot_is_not_an_exact_zero(boot, cgroup, state):
    (cgroup / "job").mkdir()
    daemon, client = boot()
    client.open("faults", {"cgroup": f"{cgroup.name}/job"}, name="job")
    daemon.stop()
    (cgroup / "job").rmdir()
    (path,) = state.iterdir()
    redescribe(path, lambda description: description.update(boot="another"))
    assert boot()[1].row("job")["state"] == "uncounted"


def test_a_session_waits_for_a_cgroup_that_went_while_the_daemon_was_down(boot, cgroup, workload):
    (cgroup / "job").mkdir()
    daemon, client = boot()
    client.open("faults:u", {"cgroup": f"{cgroup.name}/job"}, name="job")
    client.call("session.stop", session="job")
    daemon.stop()
    (cgroup / "job").rmdir()
    _, client = boot()
    client.call("session.start", session="job")
    assert client.value("job") == 0
    (cgroup / "job").mkdir()
    client.read("job")
    process = workload()
    process.join(cgroup / "job")
    process.do("touch", 3000)
    assert client.value("job") == about(3000)


def test_one_kind_of_core_keeps_its_total_when_the_process_is_gone(start_sim, workload, state):
    process = workload()
    sim = start_sim("adl", settings=[f"state-dir={state}"], checked=False)
    sim.adopt(process)
    sim.client.open("cpu_core/instructions/", {"pid": process.pid}, name="job")
    sim.client.call("session.stop", session="job")
    before = sim.client.row("job")
    sim.daemon.stop()
    process.finish()
    assert before["state"] == "exact"
    assert start_sim("adl", settings=[f"state-dir={state}"]).client.row("job") == before


def test_an_older_session_does_not_take_the_module_from_under_a_cgroups(start_sim, cgroup, state):
    sim = start_sim(settings=[f"state-dir={state}"], checked=False)
    sim.client.call("backend.set", backend="perf")
    sim.client.open("instructions", ALL, name="older")
    sim.client.open(["instructions", "faults"], {"cgroup": cgroup.name}, name="job")
    sim.daemon.stop()
    sim = start_sim(settings=[f"state-dir={state}"])
    assert [(each["name"], each["running"]) for each in sim.client.sessions()] == [("older", True), ("job", True)]
    for name in "older", "job":
        sim.client.call("session.close", session=name)
    assert sim.client.call("info")["backend"]["active"] == "kmod"


def test_a_recycled_pid_is_not_attached(boot, workload, state):
    first = workload()
    daemon, client = boot()
    client.open("faults:u", {"pid": first.pid}, name="job")
    first.do("touch", 2000)
    daemon.stop()

    (path,) = state.iterdir()
    ((_, born_by, *_),) = json.loads(path.read_bytes().split(b"\n")[1])["tasks"]

    def born_later():
        candidate = workload()
        start = int(Path(f"/proc/{candidate.pid}/stat").read_text().split()[21])
        return candidate if start > born_by else None

    # As if the first had ended, and the second had got its number.
    second = wait_for(born_later, "a later starting time")
    redescribe(path, lambda description: description["tasks"][0].__setitem__(0, second.pid))
    daemon, client = boot()
    second.do("touch", 5000)
    assert client.read("job")["exited"] and int(client.row("job")["value"]) == about(2000)
    assert daemon.perf_descriptors() == 0


def test_a_reboot_starts_a_new_epoch(boot, workload, state, can_count_cpus):
    daemon, client = boot()
    client.open("faults", ALL, name="all")
    client.open("faults", {"pid": workload().pid}, name="job")
    client.call("session.stop", session="all")
    client.call("session.start", session="all")
    workload().do("touch", 2000)
    client.call("session.stop", session="all")
    before = client.read("all")
    assert int(before["counts"][0]["value"]) >= 2000
    daemon.stop()
    for path in state.iterdir():
        redescribe(path, lambda description: description.update(boot="another"))

    _, client = boot()
    after = client.read("all")
    assert after["epoch"] != before["epoch"] and client.value("all") == 0
    assert [each["name"] for each in client.sessions()] == ["all"]
    wait_for(lambda: len(list(state.glob("*.session"))) == 1, "the other's file to go")


def test_a_total_outlasts_a_run_that_cannot_count_it(start_sim, boot, state):
    def simulate():
        return start_sim(settings=[f"state-dir={state}"], checked=False)

    sim = simulate()
    sim.client.open(sim.raw_events()["loads"], {"cpus": "0"}, name="job")
    sim.advance(10**9)
    before = sim.client.value("job")
    sim.daemon.kill()
    daemon, client = boot()
    if client.row("job")["state"] != "unsupported":
        pytest.skip("needs a machine without a PMU")
    daemon.kill()
    assert int(simulate().client.row("job")["value"]) == before > 0


def test_200_kills_never_lower_a_total_or_damage_a_file(boot, state, can_count_cpus):
    chance = random.Random(8)
    seen = {}

    def note(key, value):
        assert int(value) >= seen.get(key, 0), key
        seen[key] = int(value)

    for kill in range(201):
        daemon, client = boot()
        if kill == 0:
            client.open("cpu-clock,faults", ALL, name="all")
        assert "aside" not in daemon.log()
        for entry in client.sessions():
            if entry["name"] != "all":
                client.call("session.close", session=entry["session"])
        killer = threading.Timer(chance.uniform(0, 0.01), daemon.kill)
        for turn in range(1_000_000):
            try:
                per_cpu = chance.random() < 0.5
                for row in client.read("all", per_cpu=per_cpu)["counts"]:
                    note(row["event"], row["value"])
                    for cpu in row.get("cpus", []):
                        note((row["event"], cpu["cpu"]), cpu["value"])
                if turn == 0:
                    # Saves follow one another without a pause until the kill.
                    client.call("session.subscribe", session="all", interval_ms=1)
                    killer.start()
                client.open("faults", ALL, name=f"s{turn}")
            except (OSError, EOFError, AssertionError):
                if not daemon.killed:
                    raise
                break
        killer.join()
        client.close()
    assert seen["cpu-clock"] > 0 and not list(state.glob("*.aside-*"))


def test_a_torn_record_falls_back_to_the_one_before(boot, workload, state):
    process = workload()
    daemon, client = boot()
    client.open("faults:u", {"pid": process.pid}, name="job")
    process.do("touch", 1000)
    client.read("job")
    process.do("touch", 1000)
    daemon.stop()
    (path,) = state.iterdir()
    data = bytearray(path.read_bytes())
    newest = max((len(data) - 112, len(data) - 224), key=lambda at: struct.unpack_from("<Q", data, at + 8))
    data[newest + 65] ^= 0xFF
    path.write_bytes(data)
    assert int(boot()[1].row("job")["value"]) == about(1000)


@pytest.mark.parametrize("damage, complaint", [
    (lambda data: b"", "not a state file"),
    (lambda data: random.Random(1).randbytes(len(data)), "not a state file"),
    (lambda data: data[:-1], "damaged"),
    (lambda data: data.replace(b'"job"', b'"joy"'), "damaged"),
    (lambda data: data[:-224] + bytes(224), "damaged"),
    (lambda data: data.replace(b"pmcd-session 1 1 1", b"pmcd-session 1 99999999999 1"), "damaged"),
    (lambda data: data.replace(b"pmcd-session 1", b"pmcd-session 2"), "newer pmcd"),
])
def test_a_bad_file_is_set_aside(boot, workload, state, damage, complaint):
    daemon, client = boot()
    bad = state / f"{client.open('faults:u', {'pid': workload().pid}, name='job')}.session"
    client.open("faults:u", {"pid": workload().pid}, name="other")
    daemon.stop()
    damaged = damage(bad.read_bytes())
    for attempt in (1, 2):
        bad.write_bytes(damaged)
        daemon, client = boot()
        assert f"{bad} " in daemon.log() and complaint in daemon.log()
        assert [each["name"] for each in client.sessions()] == ["other"]
        assert [path.read_bytes() for path in state.glob("*.aside-*")] == [damaged] * attempt
        daemon.stop()


def test_a_file_that_others_could_write_is_not_trusted(boot, workload, state):
    daemon, client = boot()
    client.open("faults:u", {"pid": workload().pid}, name="job")
    daemon.stop()
    next(state.iterdir()).chmod(0o666)
    daemon, client = boot()
    assert client.sessions() == [] and "set aside" in daemon.log()


def test_version_1_still_opens(boot, state, can_count_cpus):
    """The sample was written by the first release, and must never be remade."""
    (sample,) = (ROOT / "tests/data/state-1").iterdir()
    state.mkdir()
    copy = Path(shutil.copy(sample, state))
    copy.chmod(0o600)
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    redescribe(copy, lambda description: (description.update(boot=boot_id),
                                          description["peer"].update(uid=os.getuid())))
    reading = boot()[1].read("sample", per_cpu=True)
    expected = json.loads((ROOT / "tests/data/state-1.json").read_text())
    assert {key: reading[key] for key in expected} == expected


@pytest.mark.parametrize("pattern", ["a", "*"])
def test_a_cgroup_that_was_saved_by_its_inode_keeps_its_totals(boot, state, folder, cgroup, workload, pattern):
    """That is how the first release saved those of standing sessions."""
    (cgroup / "a").mkdir()
    config = folder / "pmcd.conf"
    config.write_text(f"session s --no-rest -e faults -G {cgroup.name}/{pattern}\n")
    daemon, client = boot(config=config)
    process = workload()
    process.join(cgroup / "a")
    process.do("touch", 3000)
    daemon.stop()
    keys = []

    def by_inode(description):
        key, blank, _ = description["standing"].partition("} ")
        if blank:
            description["standing"] = f"{key}{blank}{(cgroup / 'a').stat().st_ino}"
            keys.append(key)

    for path in state.glob("*.session"):
        redescribe(path, by_inode)
    assert len(keys) == 1
    assert int(boot(config=config)[1].row("system/s")["value"]) == about(3000)


def test_a_full_disk_is_logged_and_counting_goes_on(boot, workload, state):
    state.mkdir()
    mount = ["unshare", "-m", "sh", "-c",
             f'mount -t tmpfs -o size=4k none {state} && echo >{state}/filler && exec "$@"', "sh"]
    if run(*mount, "true").returncode != 0:
        pytest.skip("needs the privilege to mount a small file system")
    process = workload()
    daemon, client = boot(prefix=mount)
    client.open("faults:u", {"pid": process.pid}, name="job")
    process.do("touch", 2000)
    assert client.value("job") == about(2000)
    daemon.wait_for_log("No space left on device")
    assert daemon.log().count("No space left on device") == 1

    inside = Path(f"/proc/{daemon.pid}/root{state}")
    (inside / "filler").unlink()
    wait_for(lambda: client.read("job", per_cpu=False) and list(inside.glob("*.session")), "a save")


def test_any_reading_retries_a_failed_save(boot, state, can_count_cpus):
    daemon, client = boot()
    (state / "draft").mkdir()
    client.open("faults", ALL, name="all", start="manual")
    wait_for(lambda: client.call("info")["health"]["unsaved_sessions"] == 1, "the failure")
    (state / "draft").rmdir()
    wait_for(lambda: client.read("all") and list(state.glob("*.session")), "a save")
    wait_for(lambda: client.call("info")["health"]["unsaved_sessions"] == 0, "the failure to be forgotten")


def test_totals_are_not_taken_from_a_file_that_cannot_keep_up(boot, workload, state):
    process = workload()
    daemon, client = boot()
    client.open("faults:u", {"pid": process.pid}, name="job")
    daemon.stop()
    read_only = ["unshare", "-m", "sh", "-c", f'mount -o bind,ro {state} {state} && exec "$@"', "sh"]
    if run(*read_only, "true").returncode != 0:
        pytest.skip("needs the privilege to mount a file system")
    daemon, client = boot(prefix=read_only)
    assert client.sessions() == [] and "is left alone" in daemon.log()
    daemon.stop()
    assert [each["name"] for each in boot()[1].sessions()] == ["job"]


@pytest.mark.parametrize("padded", ["{0}faults", "{{faults,{0}cs}}", "{{faults}}{0}"])
def test_blanks_cannot_swell_a_file(boot, padded):
    refusal = boot()[1].refused_open(padded.format(" " * 100_000), {"pid": os.getpid()}, name="job")
    assert "too long" in refusal.message or "out of place" in refusal.message


def test_two_daemons_do_not_share_a_folder(boot):
    boot()
    assert "another pmcd is using state-dir" in boot()[0].log()


def test_an_unread_session_is_stopped(boot, workload):
    process = workload()
    daemon, client = boot("idle-stop=1")
    client.open("faults:u", {"pid": process.pid}, name="forgotten")
    unnamed = client.open("faults:u", {"pid": process.pid})
    daemon.wait_for_log("forgotten, which nobody has read")
    process.do("touch", 2000)
    reading = client.read("forgotten")
    assert reading["idle"] and not reading["running"]
    row = client.row("forgotten")
    assert (row["state"], int(row["value"])) == ("partial", about(0)) and "nobody read it" in row["reason"]
    assert client.value(unnamed) == about(2000)
    client.call("session.start", session="forgotten")
    assert "idle" not in client.read("forgotten")

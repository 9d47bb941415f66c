# SPDX-License-Identifier: BSD-2-Clause
"""Who may count what.  The daemon is root, so its own check is the only one."""

import grp
import pwd
import shutil
import time
from pathlib import Path

import pytest
from harness import about, needs_root, proc_status, run, wait_for

pytestmark = [needs_root, pytest.mark.usefixtures("can_count_cpus")]

NOBODY = pwd.getpwnam("nobody")
OTHER = pwd.getpwnam("daemon")
AS_NOBODY = ["setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"]


def own(client):
    return {"pid": client.process.pid}


def assert_denied(refusal, cure):
    assert refusal.name == "denied" and cure in refusal.message, refusal.message


def test_info_gives_the_callers_identity_and_rights(client, nobody):
    assert nobody.call("info")["caller"] == {"uid": NOBODY.pw_uid, "user": "nobody", "rights": ["own-processes"]}
    assert {"all-users", "tracepoints", "cpus"} <= set(client.call("info")["caller"]["rights"])


def test_nobody_counts_its_own_process_narrowed_to_user_mode(nobody, workload):
    process = workload(user="nobody")
    opened = nobody.call("session.open", events=["page-faults,faults:u,cs,task-clock"], target={"pid": process.pid})
    process.do("touch", 50_000)
    process.do("nap", 50)
    rows = nobody.read(opened["session"])["counts"]
    assert opened["narrowed"] == ["page-faults"]
    assert [row.get("narrowed") for row in rows] == [True, None, None, None]
    assert int(rows[0]["value"]) == about(50_000)
    # A context switch happens in the kernel, so narrowing would have made this 0.
    assert int(rows[2]["value"]) >= 25


@pytest.mark.parametrize("kind", ["pid", "tid"])
@pytest.mark.parametrize("owner", ["root", "daemon"])
def test_another_users_process_is_refused(daemon, nobody, workload, kind, owner):
    theirs = workload(user=owner).pid
    for tasks in theirs, [nobody.process.pid, theirs]:
        refusal = nobody.refused_open("faults:u", {kind: tasks})
        assert_denied(refusal, "root")
        assert str(theirs) in refusal.message
    assert daemon.perf_descriptors() == 0


@pytest.mark.parametrize("prefix", [
    [*AS_NOBODY, "--inh-caps=+net_bind_service", "--ambient-caps=+net_bind_service"],
    [*AS_NOBODY[:2], f"--regid={OTHER.pw_gid}", "--clear-groups"],
    [AS_NOBODY[0], f"--ruid={NOBODY.pw_uid}", f"--euid={OTHER.pw_uid}", *AS_NOBODY[2:]],
    [AS_NOBODY[0], f"--ruid={OTHER.pw_uid}", f"--euid={NOBODY.pw_uid}", *AS_NOBODY[2:]],
], ids=["capability", "gid", "effective uid", "real uid"])
def test_a_process_with_more_privilege_is_not_ones_own(nobody, workload, prefix):
    process = workload(prefix=prefix)
    process.do("dumpable", 1)
    assert_denied(nobody.refused_open("faults:u", {"pid": process.pid}), "root")


def test_a_process_that_is_not_dumpable_is_refused(nobody):
    nobody.process.do("dumpable", 0)
    assert_denied(nobody.refused_open("faults:u", own(nobody)), "dumpable")
    nobody.process.do("dumpable", 1)
    nobody.open("faults:u", own(nobody))


@pytest.mark.parametrize("event, target", [
    ("faults:u", {"cpus": "all"}), ("faults:u", {"cpus": "0"}), ("faults:u", {"cgroup": "/"}),
    ("faults:k", None), ("faults:uk", None), ("{cs,faults}:k", None), ("software/config=2/k", None),
    ("faults:uD", None),
], ids=str)
def test_what_takes_the_group(start_daemon, connect, event, target):
    daemon = start_daemon("group=users")
    outsider = connect(daemon, user="nobody")
    assert_denied(outsider.refused_open(event, target or own(outsider)), "users")
    member = connect(daemon, user="nobody", groups=[grp.getgrnam("users").gr_gid])
    assert member.read(member.open(event, target or own(member)))["counts"][0]["state"] == "exact"


def test_a_primary_group_counts_but_does_not_make_one_root(start_daemon, connect, workload):
    member = connect(start_daemon(f"group={grp.getgrgid(NOBODY.pw_gid).gr_name}"), user="nobody")
    assert member.call("info")["caller"]["rights"] == ["own-processes", "cpus", "kernel", "pinned"]
    assert_denied(member.refused_open("faults", {"pid": workload().pid}), "root")


def test_the_cure_includes_making_a_group_that_is_missing(start_daemon, connect):
    nobody = connect(start_daemon("group=no-such-group"), user="nobody")
    assert_denied(nobody.refused_open("faults", {"cpus": "all"}), "groupadd no-such-group")


def test_other_pmus_are_roots_unless_listed(start_daemon, connect, nobody):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this kernel has no msr PMU")
    for spelling in "msr/tsc/", "msr/event=0/":
        session = nobody.open(spelling, own(nobody))
        nobody.process.do("spin", 5)
        assert nobody.value(session) > 0
    assert_denied(nobody.refused_open("msr/event=4/", own(nobody)), "allow-pmu")
    allowed = connect(start_daemon("allow-pmu=msr"), user="nobody")
    allowed.open("msr/event=4/", own(allowed))


def test_a_listed_breakpoint_is_narrowed_to_user_mode(start_daemon, connect):
    allowed = connect(start_daemon("allow-pmu=breakpoint"), user="nobody")
    assert allowed.row(allowed.open("mem:0x10000:w", own(allowed)))["narrowed"]


def test_not_even_root_supplies_probe_pointers(client, workload):
    if not Path("/sys/bus/event_source/devices/uprobe").exists():
        pytest.skip("this kernel has no uprobe PMU")
    assert "uprobe" in client.refused_open("uprobe/config1=0x1000/", {"pid": workload().pid}).message


@pytest.mark.parametrize("method", ["read", "start", "stop", "reset", "close", "subscribe"])
def test_another_users_private_session_is_refused(client, nobody, workload, method):
    session = client.open("faults", {"pid": workload().pid}, name="secret")
    refusal = nobody.refused(f"session.{method}", session=session)
    assert_denied(refusal, "root")
    assert "secret" not in refusal.message
    # A guess at a name must not tell whether it is right.
    right, wrong = (nobody.refused(f"session.{method}", session=name) for name in ("root/secret", "root/terces"))
    assert (right.name, right.message) == (wrong.name, wrong.message.replace("terces", "secret"))
    assert client.read(session)["running"]


def test_a_private_session_shows_only_as_another_user(client, nobody):
    client.open("faults", {"cpus": "all"}, name="secret")
    assert nobody.sessions(readings=True) == [{"owner": "another user"}]
    (counter,) = nobody.call("counters.list")["counters"]
    assert counter["clients"] == [{"owner": "another user"}]
    assert not {"events", "target", "descriptors"} & set(counter)


def test_names_are_per_user_and_root_reaches_all(client, nobody, workload):
    roots = client.open("faults", {"pid": workload().pid}, name="job")
    theirs = nobody.open("faults", own(nobody), name="job")
    nobody.process.do("touch", 3000)
    assert client.value("nobody/job") == nobody.value("job") == about(3000)
    assert client.value("job") == 0
    assert [(each["session"], each["owner"]) for each in client.sessions()] == [(roots, "root"), (theirs, "nobody")]
    client.call("session.close", session="nobody/job")
    assert nobody.refused("session.read", session="job").name == "no-session"


def test_a_public_session_is_read_by_all_and_changed_by_none(client, nobody, workload):
    process = workload()
    client.open("faults:u", {"pid": process.pid}, name="shown", public=True)
    process.do("touch", 3000)
    assert nobody.value("root/shown") == about(3000)
    assert nobody.sessions()[0]["name"] == "shown"
    for method in "start", "stop", "reset", "close":
        assert_denied(nobody.refused(f"session.{method}", session="root/shown"), "root")
    assert nobody.refused("session.read", session="root/shown", lap=True).name == "denied"


def test_others_see_a_public_session_change_once_a_second(client, nobody):
    session = client.open("cpu-clock", {"cpus": "all"}, name="shown", public=True)
    nobody.call("session.subscribe", session=session, interval_ms=10)
    began = time.monotonic()
    seen = set()
    while len(seen) < 3:
        client.read(session)  # the owner's fresh reading must not leak
        readings = [nobody.read(session), nobody.read(session, per_cpu=True),
                    nobody.sessions(readings=True)[0]["reading"]]
        while nobody.notifications:
            readings.append(nobody.notification()["params"])
        seen |= {reading["counts"][0]["value"] for reading in readings}
        assert len(seen) <= 2 + time.monotonic() - began < 60


@pytest.mark.parametrize("verb", ["become", "spawn"])
@pytest.mark.parametrize("start", ["now", "exec"])
@pytest.mark.parametrize("setuid", [True, False])
def test_a_setuid_exec_reads_partial(nobody, workload, workload_path, setuid_program, verb, start, setuid):
    process = workload(user="nobody")
    session = nobody.open("faults", {"pid": process.pid}, start=start)
    process.become(workload_path)
    process.do("touch", 3000)
    process.tell(verb, setuid_program if setuid else shutil.which("true"))
    process.finish()
    row = nobody.row(session)
    assert 3000 <= int(row["value"]) < 3500
    assert row["state"] == ("partial" if setuid else "exact")
    assert not setuid or "setuid" in row["reason"]


def test_a_command_that_is_itself_setuid_is_never_exact(nobody, workload, setuid_program):
    process = workload(user="nobody")
    session = nobody.open("faults", {"pid": process.pid}, start="exec")
    process.tell("become", setuid_program)
    process.finish()
    row = nobody.row(session)
    assert row["state"] in ("partial", "uncounted") and "setuid" in row["reason"]


def test_the_stretch_in_which_an_escaped_process_ends_is_partial(nobody, workload, setuid_program):
    shutil.copyfile(shutil.which("cat"), setuid_program)
    setuid_program.chmod(0o4755)
    process = workload(user="nobody")
    session = nobody.open("faults", {"pid": process.pid})
    process.tell("become", setuid_program)
    wait_for(lambda: "libc" in Path(f"/proc/{process.pid}/maps").read_text()
             and proc_status(process.pid)["Name"] == setuid_program.name, "the exec")
    nobody.call("session.reset", session=session)
    process.finish()
    assert nobody.row(session)["state"] == "partial"


def test_one_setuid_child_among_many_is_noticed(nobody, workload, setuid_program):
    process = workload(user="nobody")
    session = nobody.open("faults", {"pid": process.pid})
    for _ in range(300):
        process.do("spawn", shutil.which("true"))
    assert nobody.row(session)["state"] == "exact"
    process.do("spawn", setuid_program)
    for _ in range(300):
        process.do("spawn", shutil.which("true"))
    assert nobody.row(session)["state"] == "partial"


@pytest.mark.parametrize("become_user", [[], AS_NOBODY], ids=["root", "nobody"])
def test_pids_are_in_the_callers_namespace(daemon, connect, workload, become_user):
    unshare = ["unshare", "--pid", "--fork"]
    if run(*unshare, "true").returncode != 0:
        pytest.skip("cannot make a pid namespace")
    inside = connect(daemon, prefix=unshare + become_user)
    tid = inside.process.do("hire", 1)
    whole, thread = inside.open("faults:u", {"pid": 1}), inside.open("faults:u", {"tid": tid})
    inside.process.do("touch", 3000)
    inside.process.do("work", 1000)
    assert [inside.value(whole), inside.value(thread)] == [about(4000), about(1000)]
    assert inside.refused_open("faults:u", {"pid": workload(user="nobody").pid}).name == "no-target"


def test_others_see_the_daemons_health_change_once_a_second(client, nobody):
    began = time.monotonic()
    seen = {nobody.call("info")["health"]["requests"] for _ in range(20)}
    assert len(seen) <= time.monotonic() - began + 2
    assert len({client.call("info")["health"]["requests"] for _ in range(3)}) == 3
    wait_for(lambda: nobody.call("info")["health"]["requests"] not in seen, "a fresh figure")

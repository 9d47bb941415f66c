# SPDX-License-Identifier: BSD-2-Clause
"""Who is root, and what a cgroup's path means to a client in a container."""

import contextlib
import grp
import os
import shutil
import signal
import socket
import struct

import pytest
from client import Client
from harness import about, needs_root, proc_status, run, wait_for

pytestmark = [needs_root, pytest.mark.usefixtures("can_count_cpus")]

CAP_PERFMON = 38
CPUS = {"cpus": "all"}


def holding(*capabilities):
    return ["setpriv", "--bounding-set=" + ",".join(["-all", *(f"+{each}" for each in capabilities)])]


CONFINED = {
    "no capability": holding(),
    "other capabilities": holding("chown", "dac_override", "setuid", "sys_ptrace"),
    "a user namespace": ["unshare", "--user", "--map-root-user"],
}


def usable(prefix):
    if run(*prefix, "true").returncode != 0:
        pytest.skip(f"cannot run {' '.join(map(str, prefix))}")
    return prefix


def rights(client):
    return client.call("info")["caller"]["rights"]


@pytest.fixture
def connect_unseen(daemon, workload, cleanup):
    """Connects, and does something to the process before the daemon can look at it."""

    def dial(change, **who):
        sock = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        process = workload(pass_fds=[sock.fileno()], **who)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: proc_status(daemon.pid)["State"][0] == "T", "the daemon to stop")
            process.do("dial", f"{sock.fileno()} {daemon.socket}")
            change(process)
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        return cleanup.enter_context(contextlib.closing(Client(sock, process)))

    return dial


@pytest.mark.parametrize("how", CONFINED)
def test_uid_0_without_the_capabilities_is_a_stranger(daemon, client, connect, workload, how):
    confined = connect(daemon, prefix=usable(CONFINED[how]))
    info = confined.call("info")
    assert info["caller"] == {"uid": 0, "user": "confined-root", "rights": ["own-processes"]}
    assert info["limits"]["sessions"] is not None
    hosts = client.open("faults", CPUS, name="web")
    assert confined.sessions() == [{"owner": "another user"}]
    for session in hosts, "root/web":
        assert confined.refused("session.close", session=session).name == "denied"
    assert "CAP_PERFMON" in confined.refused_open("faults", CPUS).message
    assert confined.refused_open("faults:k", {"pid": confined.process.pid}).name == "denied"
    assert confined.refused_open("faults:u", {"pid": workload().pid}).name == "denied"
    assert confined.open("faults", {"pid": confined.process.pid}, name="web") != hosts
    confined.process.do("touch", 3000)
    assert confined.value("web") == about(3000) == client.value("confined-root/web")
    assert [each["uid"] == 0 for each in client.sessions()] == [True, False]


@pytest.mark.parametrize("capability", ["perfmon", "sys_admin"])
def test_either_capability_makes_root(daemon, connect, capability):
    assert "all-users" in rights(connect(daemon, prefix=holding(capability)))


def test_group_0_does_not_make_a_member_but_another_group_does(start_daemon, connect):
    daemon = start_daemon(f"group={grp.getgrgid(0).gr_name}")
    assert rights(connect(daemon, prefix=holding())) == ["own-processes"]
    prefix = [*holding(), f"--groups={grp.getgrnam('users').gr_gid}"]
    assert rights(connect(start_daemon("group=users"), prefix=prefix)) == ["own-processes", "cpus", "kernel", "pinned"]


def test_root_need_not_be_dumpable(connect_unseen):
    assert "all-users" in rights(connect_unseen(lambda process: process.do("dumpable", 0)))


def test_root_may_have_exited(connect_unseen):
    def end(process):
        process.process.stdin.close()
        wait_for(lambda: proc_status(process.pid)["State"][0] == "Z", "a zombie")

    assert "all-users" in rights(connect_unseen(end))


def test_uid_0_whose_process_is_gone_is_told_why_it_is_refused(connect_unseen):
    error = connect_unseen(lambda process: process.finish()).reply()["error"]
    assert error["data"]["name"] == "denied" and "keep the process running" in error["message"]


def test_a_programs_file_capabilities_do_not_make_root(connect_unseen, workload_path, folder):
    capable = shutil.copy(workload_path, folder)
    try:
        os.setxattr(capable, "security.capability", struct.pack("<5I", 0x2000001, 0, 0, 1 << CAP_PERFMON - 32, 0))
    except OSError as error:
        pytest.skip(f"cannot give a file capabilities: {error}")
    client = connect_unseen(lambda process: process.become(capable), prefix=["setpriv", "--securebits=+noroot"])
    if int(proc_status(client.process.pid)["CapPrm"], 16) != 1 << CAP_PERFMON:
        pytest.skip("file capabilities do not work here")
    assert rights(client) == ["own-processes"]


@pytest.mark.parametrize("how", CONFINED)
def test_a_confined_daemon_serves_its_operator_and_root(start_daemon, connect, how):
    daemon = start_daemon(prefix=usable(CONFINED[how]))
    same = ["nsenter", "--user", "--preserve-credentials", f"--target={daemon.pid}"]
    operator = connect(daemon, prefix=same if how == "a user namespace" else CONFINED[how])
    assert "all-users" in rights(operator) and "all-users" in rights(connect(daemon))


def test_each_uid_0_gets_its_own_sessions_back(start_daemon, connect, folder):
    state = f"state-dir={folder / 'state'}"
    daemon = start_daemon(state)
    confined = connect(daemon, prefix=holding())
    theirs = confined.open("faults", {"pid": confined.process.pid}, name="web")
    roots = connect(daemon).open("faults", CPUS, name="web")
    daemon.stop()
    daemon = start_daemon(state)
    assert [(each["session"], each["owner"]) for each in connect(daemon).sessions()] == [
        (theirs, "confined-root"), (roots, "root")]


def within(cgroup):
    return ["sh", "-c", 'echo $$ >"$0"/cgroup.procs && exec "$@"', cgroup]


def container(cgroup):
    return usable([*within(cgroup), "unshare", "--cgroup"])


@pytest.mark.parametrize("daemon_in", ["", "service/pmcd", "box/job"])
def test_cgroup_paths_are_in_the_callers_namespace(cgroup, start_daemon, connect, workload, folder, daemon_in):
    for path in "box/job", "box/client", "service/pmcd":
        (cgroup / path).mkdir(parents=True)
    box, state = cgroup / "box", f"state-dir={folder / 'state'}"
    daemon = start_daemon(state, prefix=within(cgroup / daemon_in) if daemon_in else [])
    inside = connect(daemon, prefix=[*container(box), *within(box / "client")])
    job, beside, outside = (workload(prefix=within(path)) for path in (box / "job", box / "client", cgroup))

    def touch():
        for process, pages in (job, 10_000), (beside, 20_000), (outside, 40_000):
            process.do("touch", pages)

    def totals(client):
        """The daemon may be in the cgroup, and takes a few faults of its own."""
        return [round(int(client.row(name)["value"]), -4) for name in ("all", "job")]

    inside.open("faults", {"cgroup": "/"}, name="all")
    inside.open("faults", {"cgroup": "job"}, name="job")
    touch()
    assert totals(inside) == [30_000, 10_000]
    for path in "..", "/../service", "job/../..":
        assert inside.refused_open("faults", {"cgroup": path}).name == "bad-target"
    assert [each["target"] for each in inside.sessions()] == [{"cgroup": "/"}, {"cgroup": "/job"}]
    daemon.stop()
    host = connect(start_daemon(state))
    touch()
    assert totals(host) == [60_000, 20_000]
    assert [each["target"]["cgroup"] for each in host.sessions()] == [f"/{cgroup.name}/box", f"/{cgroup.name}/box/job"]


def test_a_client_outside_its_namespaces_root_is_refused_cgroups(cgroup, daemon, connect):
    (cgroup / "box").mkdir()
    client = connect(daemon, prefix=usable([*container(cgroup / "box"), *within(cgroup)]))
    assert "cgroup namespace" in client.refused_open("faults", {"cgroup": "/"}).message
    client.open("faults", CPUS)

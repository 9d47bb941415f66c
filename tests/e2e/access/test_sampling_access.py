# SPDX-License-Identifier: BSD-2-Clause
"""What samples may show.  The daemon is root, so its own filter is the only one."""

import grp
import shutil

import pytest
from client import request
from harness import about, needs_root, run, wait_for
from sampling import KERNEL, Sampling
from syscall_tracer import OPENAT, PERF_EVENT_OPEN, SyscallTracer

pytestmark = [needs_root, pytest.mark.usefixtures("can_count_cpus")]


@pytest.fixture
def member(start_daemon, connect):
    return connect(start_daemon("group=users"), user="nobody", groups=[grp.getgrnam("users").gr_gid])


@pytest.fixture
def setuid_workload(setuid_program, workload_path):
    setuid_program.write_bytes(workload_path.read_bytes())
    return setuid_program


@pytest.mark.parametrize("callers", [False, True])
def test_an_ordinary_user_gets_no_kernel_address_and_no_stranger(nobody, workload, callers):
    own, stranger = nobody.process, workload()
    sampling = Sampling(nobody, "cpu-clock,cs,faults", {"pid": own.pid}, callers=callers)

    def work():
        for process in own, stranger:
            process.do("touch", 2000)
            process.do("nap", 5)
        return {sample.event for sample in sampling.flush()} == {0, 1, 2}

    wait_for(work, "samples of each event")
    assert {record.pid for record in sampling.records} == {own.pid}
    assert all(each.address < KERNEL for each in sampling.of("map"))
    for sample in sampling.of("sample"):
        assert sample.kernel == 0 and all(address < KERNEL for address in sample.stack)
        # A switch happens in the kernel, so all that is left is the way in.
        assert (sample.mode, bool(sample.stack)) == (("kernel", callers) if sample.event == 1 else ("user", True))


def test_nothing_follows_a_setuid_exec(nobody, workload, setuid_workload):
    process = workload(user="nobody")
    sampling = Sampling(nobody, "faults", {"pid": process.pid})
    process.do("touch", 100)
    process.become(setuid_workload)
    process.do("child", 3000)
    process.do("touch", 3000)
    assert 100 <= len(sampling.flush()) < 200
    assert sampling.records[-1].kind == "exit"
    assert str(setuid_workload) not in [each.name for each in sampling.of("map")]


@pytest.mark.parametrize("stranger", ["root", "setuid", "undumpable"])
def test_a_member_sees_only_its_own_processes_on_a_cpu(cgroup, member, workload, setuid_workload, stranger):
    own, other = workload(user="nobody"), workload(user=None if stranger == "root" else "nobody")
    if stranger == "undumpable":
        other.do("dumpable", 0)
    for process in own, other:
        process.join(cgroup)
    sampling = Sampling(member, "faults:u,cs", {"cgroup": cgroup.name}, callers=True)
    sampling.flush()
    if stranger == "setuid":
        other.become(setuid_workload)
        sampling.flush()
    seen = len(sampling.records) if stranger == "setuid" else 0
    own.do("child", 1000)
    other.do("child", 1000)
    other.do("touch", 1000)
    other.do("nap", 10)
    samples = sampling.flush()
    assert other.pid not in [record.pid for record in sampling.records[seen:]]
    assert str(setuid_workload) not in [each.name for each in sampling.of("map")]
    hidden = [sample for sample in samples if sample.pid == -1]
    assert sum(sample.event == 0 for sample in hidden) >= 2000
    assert all(sample.tid == -1 and len(sample.stack) == sample.kernel for sample in hidden)
    assert any(sample.kernel > 0 for sample in hidden)
    (child,) = (fork.pid for fork in sampling.of("fork") if fork.parent_pid == own.pid)
    assert sum(sample.pid == child and places[0][0] is not None for sample, places in sampling.places()) >= 1000


def test_pids_are_in_the_callers_namespace(daemon, connect, workload):
    unshare = ["unshare", "--pid", "--fork"]
    if run(*unshare, "true").returncode != 0:
        pytest.skip("cannot make a pid namespace")
    inside, outside = connect(daemon, prefix=unshare), workload()
    tasks, cpus = (Sampling(inside, "faults:u", target) for target in ({"pid": 1}, {"cpus": "all"}))
    tid = inside.process.do("hire", 1)
    inside.process.do("work", 500)
    outside.do("touch", 700)
    for sampling in tasks, cpus:
        assert 500 <= sum((sample.pid, sample.tid) == (1, tid) for sample in sampling.flush()) < 520
    assert {record.pid for record in cpus.records} == {1, -1}
    inside.process.do("spawn", shutil.which("true"))
    tasks.flush()
    (started,) = tasks.of("exec")
    assert started.pid == tid + 1 or started.pid >= 1 << 22


@pytest.mark.parametrize("afterwards", ["ends", "renounces"])
def test_a_setuid_program_that_slips_into_a_change_of_period(daemon, nobody, workload, setuid_workload, afterwards):
    """It starts after the check of the tasks, and is gone before the check that follows their attachment."""
    process = workload(user="nobody")
    sampling = Sampling(nobody, "faults:u", {"pid": process.pid}, period=2)
    process.do("touch", 40)
    nobody.call("session.reset", session=sampling.id)
    process.do("touch", 20)
    before = nobody.value(sampling.id)
    sampling.flush()
    with SyscallTracer(daemon.pid, nobody.sock) as tracer:
        nobody.send(request("session.period", 0, session=sampling.id, period=1))
        assert tracer.run_to(PERF_EVENT_OPEN, process.pid)
        process.become(setuid_workload)
        tracer.run_to(OPENAT)
        process.do("touch", 3000)
        process.finish() if afterwards == "ends" else process.do("renounce", 1)
    nobody.reply()
    assert len(sampling.flush()) < 100
    row = nobody.row(sampling.id)
    assert row["state"] == "partial" and 20 <= before <= int(row["value"]) < 100


@pytest.mark.parametrize("moment", ["before the watch", "after it"])
def test_a_setuid_program_that_slips_into_an_opening(daemon, nobody, workload, setuid_workload, moment):
    """It is privileged only while it is being attached."""
    process = workload(user="nobody")
    with SyscallTracer(daemon.pid, nobody.sock) as tracer:
        nobody.send(request("session.open", 0, events=["faults:u"], target={"pid": process.pid}))
        assert tracer.run_to(PERF_EVENT_OPEN, process.pid if moment == "after it" else None)
        process.become(setuid_workload)
        if moment == "after it" or tracer.run_to(PERF_EVENT_OPEN, process.pid):
            tracer.run_to(OPENAT)
        process.do("touch", 3000)
        process.do("renounce", 1)
    reply = nobody.reply()
    if "result" in reply:
        assert nobody.value(reply["result"]["session"]) == about(0)
    else:
        assert reply["error"]["data"]["name"] == ("busy" if moment == "after it" else "denied")

# SPDX-License-Identifier: BSD-2-Clause
"""Stack copies and time off the CPU, through perf.  ptrace and /proc give the truth."""

import ctypes
import grp
import mmap
import os
import platform
import signal
import time
from pathlib import Path

import pytest
from copies import Copying
from harness import needs_root, proc_status, run, wait_for
from sampling import KERNEL, Sampling

PTRACE_GETREGS, PTRACE_ATTACH, PTRACE_DETACH = 12, 16, 17
USER_REGS = "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs flags rsp".split()
DWARF = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split()

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it names the registers of x86-64")


def traced_registers(pid):
    ptrace, words = ctypes.CDLL(None).ptrace, (ctypes.c_uint64 * 27)()
    assert ptrace(PTRACE_ATTACH, pid, None, None) == 0
    os.waitpid(pid, 0)
    assert ptrace(PTRACE_GETREGS, pid, None, words) == 0 and ptrace(PTRACE_DETACH, pid, None, None) == 0
    return dict(zip(USER_REGS, words))


def stack_of(pid, sp=0):
    """The main thread's stack, from sp upwards."""
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        (span,) = (line.split()[0] for line in maps if line.endswith("[stack]\n"))
        bottom, top = (int(address, 16) for address in span.split("-"))
        start = max(sp, bottom)
        return os.pread(memory.fileno(), top - start, start)


def copies_of(sampling, pid):
    return [sample.copy for sample in sampling.flush() if sample.pid == pid]


@needs_root
@needs_x86
@pytest.mark.parametrize("kind, size", [("pid", 32768), ("pid", 61), ("cgroup", 1 << 20)])
def test_a_copy_is_the_threads_registers_and_stack(client, cleanup, workload, request, kind, size):
    cgroup = request.getfixturevalue("cgroup") if kind == "cgroup" else None
    process = workload(env={})
    # A copy ends at a page that is not in memory, as exec's random gap can be until it is read.
    stack_of(process.pid)
    target = {"pid": process.pid}
    if kind == "cgroup":
        process.join(cgroup)
        target = {"cgroup": cgroup.name}
    sampling = Copying(client, cleanup, "dummy", target, stack_copy=size, off_cpu=True)
    assert sampling.stack_copy == {32768: 32768, 61: 64, 1 << 20: 61440}[size]
    process.do("nap", 1)
    wait_for(lambda: Path(f"/proc/{process.pid}/syscall").read_text().startswith("0 "), "the workload to wait for input")
    copy = copies_of(sampling, process.pid)[-1]
    truth = traced_registers(process.pid)
    assert (copy.abi, copy.pc, copy.sp) == (0, truth["rip"], truth["rsp"])
    # The tracer interrupts the call, which changes rax.
    assert {**copy.registers, 0: truth["rax"]} == {number: truth[name] for number, name in enumerate(DWARF)}
    stack = stack_of(process.pid, copy.sp)
    assert copy.stack[:len(stack)] == stack[:sampling.stack_copy] and copy.truncated == (size == 61)
    assert len(copy.stack) < 32768


@needs_x86
def test_a_32_bit_thread_has_its_own_numbering(client, cleanup, workload, folder):
    """The program pushes a word, sets each register, and faults once on its data."""
    values = {"eax": 10, "ecx": 11, "edx": 12, "ebx": 0, "ebp": 15, "esi": 16, "edi": 17}
    moves = "".join(f"mov ${value}, %{name}\n" for name, value in values.items())
    source = f".globl _start\n_start: push $0x5eed\n{moves}mov %eax, word\nmov $1, %eax\nint $0x80\n.lcomm word, 4\n"
    assert run("as", "--32", "-o", folder / "p.o", input=source).returncode == 0
    assert run("ld", "-m", "elf_i386", "-o", folder / "p", folder / "p.o").returncode == 0
    if run("sh", "-c", folder / "p").returncode != 0:
        pytest.skip("the kernel runs no 32-bit programs")
    process = workload()
    sampling = Copying(client, cleanup, "faults:u", {"pid": process.pid})
    process.do("spawn", folder / "p")
    copy = [sample.copy for sample in sampling.flush() if sample.copy.abi == 1][-1]
    assert list(copy.registers.values()) == [10, 11, 12, 0, copy.sp, 15, 16, 17, copy.pc]
    assert copy.stack[:4] == (0x5EED).to_bytes(4, "little")


@needs_root
def test_a_daemon_without_privilege_makes_copies_in_the_memory_it_may_lock(start_daemon, connect, cleanup, perf_refusal):
    if reason := perf_refusal("-e", "page-faults:u", user="nobody"):
        pytest.skip(reason)
    client = connect(start_daemon(user="nobody"), user="nobody")
    sampling = Copying(client, cleanup, "faults:u", {"pid": client.process.pid}, period=10)
    client.process.do("touch", 30)
    assert sampling.flush() and all(sample.copy.pc == sample.stack[0] for sample in sampling.flush())
    if perf_refusal("-e", "context-switches:k", user="nobody"):
        refusal = client.refused_open("faults:u", {"pid": client.process.pid}, sample={"off_cpu": True})
        assert refusal.name == "unsupported" and "off the CPU" in refusal.message and "paranoid" in refusal.message


def test_the_chain_stays_beside_the_copy(client, cleanup, workload):
    process = workload()
    process.do("touch", 1)
    sampling = Copying(client, cleanup, "faults:u", {"pid": process.pid}, callers=True)
    process.do("touch", 50)
    samples = sampling.flush()
    assert len(samples) == 50
    for sample in samples:
        assert sample.copy.pc == sample.stack[0] and sample.stack[1].to_bytes(8, "little") in sample.copy.stack


@needs_root
def test_a_full_buffer_loses_only_copies_until_it_is_released(start_daemon, connect, cleanup):
    nobody = connect(start_daemon("max-copies=262144"), user="nobody")
    process = nobody.process
    process.do("touch", 1)
    sampling = Copying(nobody, cleanup, "faults:u", {"pid": process.pid}, stack_copy=1024)
    for _ in range(3):
        sampling.records.clear()
        process.do("touch", 300)
        sampling.call("flush")
        sampling.take()
        samples = sampling.of("sample")
        fit = 262144 // samples[0].length
        assert [sample.length > 0 for sample in samples] == [True] * fit + [False] * (300 - fit)
        assert all(sample.copy.pc == sample.stack[0] for sample in samples[:fit])
        sampling.release()
    assert sampling.figure("lost") == 0


@needs_root
def test_copies_that_are_not_released_survive_a_wrap(start_daemon, connect, cleanup):
    nobody = connect(start_daemon("max-copies=262144"), user="nobody")
    sampling = Copying(nobody, cleanup, "faults:u", {"pid": nobody.process.pid}, stack_copy=1000)
    nobody.process.do("touch", 150)
    held = sampling.flush()[100:]
    before = [sampling.read(sample) for sample in held]
    sampling.call("release", position=held[0].position)
    nobody.process.do("thread", 300)
    assert any(sample.position >= 262144 for sample in sampling.flush())
    assert sampling.flush()[-1].length == 0 and [sampling.read(sample) for sample in held] == before


def test_samples_that_overflow_the_kernels_ring_are_counted(daemon, client, cleanup, workload):
    process = workload()
    process.do("touch", 1)
    sampling = Copying(client, cleanup, "faults:u", {"pid": process.pid})
    os.kill(daemon.pid, signal.SIGSTOP)
    wait_for(lambda: proc_status(daemon.pid)["State"][0] == "T", "the daemon to stop")
    process.do("touch", 2000)
    os.kill(daemon.pid, signal.SIGCONT)
    assert 0 < len(sampling.flush()) == 2000 - sampling.figure("lost") < 2000


def test_the_memory_cannot_be_changed(client, cleanup, workload):
    sampling = Copying(client, cleanup, "faults:u", {"pid": workload().pid})
    with open(f"/proc/self/fd/{sampling.fd}", "r+b", buffering=0) as again:
        for change in (lambda: again.write(b"x"), lambda: again.truncate(0), lambda: mmap.mmap(again.fileno(), 0)):
            with pytest.raises(PermissionError):
                change()


def test_bad_requests_are_refused(client, cleanup, workload):
    target = {"pid": workload().pid}
    for sample in {"stack_copy": 0}, {"stack_copy": -8}, {"stack_copy": True}, {"off_cpu": 1}:
        refusal = client.refused_open("faults:u", target, sample=sample)
        assert refusal.name == "invalid-params" and next(iter(sample)) in refusal.message
    sampling = Copying(client, cleanup, "faults:u", target)
    assert "beyond" in client.refused("session.release", session=sampling.id, position="8").message
    for position in -1, "x", "-1":
        assert "whole number" in client.refused("session.release", session=sampling.id, position=position).message
    plain = Sampling(client, "faults:u", target)
    assert "stack_copy" in client.refused("session.release", session=plain.id, position="8").message


@needs_root
def test_copies_stay_within_the_users_quota(start_daemon, connect, cleanup):
    daemon = start_daemon("max-copies=524288")
    nobody = connect(daemon, user="nobody")
    target, sample = {"pid": nobody.process.pid}, {"stack_copy": 8192}
    first, second = (Copying(connect(daemon, user="nobody"), cleanup, "faults:u", target) for _ in range(2))
    usage = nobody.call("info")["usage"]
    assert usage["copy_bytes"] == 524288 and 6 << 20 < usage["ring_bytes"] <= 8 << 20
    assert "max-copies" in nobody.refused_open("faults:u", target, sample=sample).message
    for sampling in first, second:
        sampling.call("close")
    assert nobody.call("info")["usage"]["copy_bytes"] == 0
    assert "still mapped" in nobody.refused_open("faults:u", target, sample=sample).message
    first.unmap()
    nobody.open("faults:u", target, sample=sample)


@needs_root
@pytest.mark.parametrize("stranger", ["root", "setuid", "undumpable", "undumpable later"])
def test_a_member_gets_no_copy_of_a_stranger(start_daemon, connect, cleanup, cgroup, workload, workload_path,
                                             setuid_program, stranger):
    member = connect(start_daemon("group=users"), user="nobody", groups=[grp.getgrnam("users").gr_gid])
    own, other = workload(user="nobody"), workload(user=None if stranger == "root" else "nobody")
    if stranger == "undumpable":
        other.do("dumpable", 0)
    for process in own, other:
        process.join(cgroup)
    sampling = Copying(member, cleanup, "faults:u", {"cgroup": cgroup.name}, stack_copy=512, off_cpu=True)
    sampling.flush()
    if stranger == "setuid":
        setuid_program.write_bytes(workload_path.read_bytes())
        other.become(setuid_program)
    elif stranger == "undumpable later":
        other.do("dumpable", 0)
    seen = len(sampling.flush())
    for process in own, other:
        process.do("touch", 100)
        process.do("child", 100)
    samples = sampling.flush()[seen:]
    family = {own.pid} | {fork.pid for fork in sampling.of("fork") if fork.parent_pid == own.pid}
    strangers = [sample for sample in samples if sample.pid not in family]
    assert len(strangers) >= 200 and not any(hasattr(sample, "position") for sample in strangers)
    assert sum(sample.copy is not None for sample in samples) >= 200
    assert all(switch.pid > 0 for switch in sampling.of("switch-in") + sampling.of("switch-out"))


@needs_root
def test_copies_end_when_ones_own_process_becomes_undumpable(nobody, cleanup, workload):
    process = workload(user="nobody")
    sampling = Copying(nobody, cleanup, "faults:u", {"pid": process.pid}, stack_copy=512)
    process.do("touch", 100)
    seen = len(copies_of(sampling, process.pid))
    process.do("dumpable", 0)
    process.do("touch", 100)
    copies = copies_of(sampling, process.pid)
    assert seen >= 100 and all(copies[:seen]) and not any(copies[-100:])


@needs_root
@pytest.mark.parametrize("verb", ["thread", "child"])
def test_short_tasks_of_an_undumpable_process_give_no_copies(daemon, nobody, cleanup, workload, verb):
    process = workload(user="nobody")
    # With this period the parent, which touches few pages, is never sampled itself.
    sampling = Copying(nobody, cleanup, "faults:u", {"pid": process.pid}, period=100, stack_copy=512)
    process.do(verb, 1000)
    seen = len(sampling.flush())
    process.do("dumpable", 0)
    daemon.process.send_signal(signal.SIGSTOP)
    process.do(verb, 1000)
    daemon.process.send_signal(signal.SIGCONT)
    copies = [sample.copy for sample in sampling.flush()]
    assert seen >= 8 and all(copies[:seen])
    assert len(copies) >= seen + 8 and not any(copies[seen:])


@needs_root
def test_an_ordinary_user_learns_when_and_where_a_thread_blocked(nobody, cleanup):
    process = nobody.process
    sampling = Copying(nobody, cleanup, "cpu-clock", {"pid": process.pid}, period=10 ** 9, callers=True, off_cpu=True)
    assert [(row["event"], row.get("off_cpu")) for row in sampling.rows] == [("cpu-clock", None), ("context-switches", True)]
    assert [row["period"] for row in sampling.call("period", period=10 ** 10)["sampling"]] == [str(10 ** 10), "1"]
    assert "off_cpu" in nobody.refused("session.period", session=sampling.id, event=1, period=2).message
    began = time.monotonic_ns()
    process.do("nap", 20)
    elapsed = time.monotonic_ns() - began
    sampling.flush()
    records = [record for record in sampling.records if record.kind in ("sample", "switch-out", "switch-in")]
    turns = len(records) // 3
    assert [record.kind for record in records] == ["switch-in", "sample", "switch-out"] * turns
    naps = [(sample, back.time - out.time) for sample, out, back in zip(records[1::3], records[2::3], records[3::3])
            if not out.preempted]
    assert len(naps) >= 20 and sum(length >= 10 ** 6 * 0.9 for _, length in naps) >= 19
    assert sum(length for _, length in naps) < elapsed
    for sample, _ in naps:
        assert sample.kernel == 0 and sample.copy.pc == sample.stack[0] < KERNEL


def test_preemption_is_told_from_blocking(client, workload, perf_refusal):
    if reason := perf_refusal("-e", "context-switches:k"):
        pytest.skip(reason)
    process, rival = workload(), workload()
    for each in process, rival:
        each.do("pin", min(os.sched_getaffinity(0)))
    sampling = Sampling(client, "dummy", {"pid": process.pid}, off_cpu=True)

    def switches():
        return [int(proc_status(process.pid)[f"{kind}_ctxt_switches"]) for kind in ("voluntary", "nonvoluntary")]

    before = switches()
    rival.tell("spin", 50)
    process.do("spin", 50)
    rival.answer()
    process.do("nap", 7)

    def agree():
        sampling.flush()
        return [sum(out.preempted == flag for out in sampling.of("switch-out")) for flag in (0, 1)] == [
            now - then for now, then in zip(switches(), before)]

    wait_for(agree, "the kernel's counts of voluntary and involuntary switches")
    assert {out.preempted for out in sampling.of("switch-out")} == {0, 1}


def test_a_mapping_is_sent_without_waiting_for_a_batch(client, workload):
    """The daemon's timer would send mappings at most twenty times a second."""
    process = workload()
    sampling = Sampling(client, "dummy", {"pid": process.pid})
    sampling.flush()
    began, mappings = time.monotonic(), 0

    def outruns_the_timer():
        nonlocal began, mappings
        if mappings == 10:
            began, mappings = time.monotonic(), 0
        process.tell("compile", 1)
        assert [record[0] for record in client.notification()["params"]["records"]] == ["map"]
        process.answer()
        mappings += 1
        return mappings == 10 and time.monotonic() - began < 0.4

    wait_for(outruns_the_timer, "ten mappings, each before the next")


@pytest.mark.parametrize("user", [None, pytest.param("nobody", marks=needs_root)])
def test_libpmcd_keeps_copies_for_the_life_of_their_messages(start_daemon, program, user):
    """For the user, the copies are several times the size of the shared memory.  That must hold
    any one round, to which ASan's allocator may add over a hundred faults."""
    daemon = start_daemon("max-copies=16M")
    result = run(program("tests/programs/copier"), "faults:u", 480, 20, user=user,
                 env={"PMCD_CONTROL": str(daemon.socket)})
    right, lost, wrong = map(int, result.stdout.split())
    assert right >= 480 * 20 and (lost, wrong) == (0, 0), result.stderr

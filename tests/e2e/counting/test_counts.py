# SPDX-License-Identifier: BSD-2-Clause
"""Counts of real programs, against what they are known to do."""

import json
import os
import signal
import struct
import time
from pathlib import Path

import pytest
from client import request
from harness import about, run, wait_for

PAGES = 50_000
FAULTS = "page-faults:u"


@pytest.mark.parametrize("verb", ["touch", "thread", "child"])
def test_more_pages_read_as_many_more_faults_as_in_perf(client, workload, workload_path, verb):
    def by_pmcd(pages):
        target = workload()
        session = client.open(FAULTS, {"pid": target.pid}, start="exec")
        target.do("touch", 1000)  # before the exec, so not counted
        target.become(workload_path)
        target.do(verb, pages)
        target.finish()
        return client.value(session)

    def by_perf(pages):
        result = run("perf", "stat", "-x,", "-e", FAULTS, workload_path, input=f"{verb} {pages}\n")
        return int(result.stderr.split(",")[0])

    few, many = by_pmcd(1000), by_pmcd(1000 + PAGES)
    assert many - few == about(PAGES)
    assert few == about(by_perf(1000))
    assert many == about(by_perf(1000 + PAGES))


def test_nothing_is_counted_before_the_exec(client, workload):
    target = workload()
    session = client.open(FAULTS, {"pid": target.pid}, start="exec")
    target.do("touch", 1000)
    assert client.row(session)["state"] == "uncounted"


def test_without_inherit_new_threads_and_children_are_left_out(client, workload):
    target = workload()
    session = client.open(FAULTS, {"pid": target.pid}, inherit=False)
    for verb in "touch", "thread", "child":
        target.do(verb, 5000)
    assert 5000 <= client.value(session) < 5100


def test_a_running_process_with_all_its_threads(client, workload):
    target = workload()
    target.do("hire", 5)
    target.do("work", 777)
    session = client.open(FAULTS, {"pid": target.pid})
    target.do("work", PAGES // 5)
    assert client.value(session) == about(PAGES)


def test_an_event_named_twice_counts_each_thread_once(client, workload):
    target = workload()
    target.do("hire", 5)
    session = client.open([FAULTS, FAULTS], {"pid": target.pid})
    target.do("work", PAGES // 5)
    assert [int(row["value"]) for row in client.read(session)["counts"]] == [about(PAGES)] * 2


def test_tids_count_only_those_threads(client, workload):
    target = workload()
    tids = [target.do("hire", 1) for _ in range(4)]
    one, two = client.open(FAULTS, {"tid": tids[0]}), client.open(FAULTS, {"tid": tids[2:]})
    target.do("work", 3000)
    target.do("touch", 500)
    assert [client.value(one), client.value(two)] == [about(3000), about(6000)]


def test_several_pids_are_summed_and_none_twice(client, workload):
    first, second, bystander = workload(), workload(), workload()
    session = client.open(FAULTS, {"pid": [first.pid, second.pid, first.pid]})
    for target, pages in (first, 1000), (second, 2000), (bystander, 4000):
        target.do("touch", pages)
    assert client.value(session) == about(3000)


def test_lost_news_casts_doubt_on_live_targets_only(daemon, client, workload, can_count_cpus):
    live, ended = workload(), workload()
    doubted, final = (client.open("faults", {"pid": each.pid}) for each in (live, ended))
    ended.finish()
    assert client.read(final)["exited"]
    # Each change of name is a record, and the stopped daemon takes none.
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        with open("/proc/self/comm", "r+b", buffering=0) as comm:
            name = comm.read().strip()
            for _ in range(10_000 * os.cpu_count()):
                comm.write(name)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert client.row(doubted)["state"] == "partial"
    assert client.row(final)["state"] == "exact"


def test_a_target_that_dies_within_an_exec_has_exited(client, workload, workload_path, folder):
    # The kernel sees that a segment is too small only after the point of no return.
    image = bytearray(workload_path.read_bytes())
    (header,) = struct.unpack_from("Q", image, 32)
    while struct.unpack_from("I", image, header) != (1,):
        header += 56
    struct.pack_into("Q", image, header + 40, 1)
    broken = folder / "broken"
    broken.write_bytes(image)
    broken.chmod(0o755)
    process = workload()
    session = client.open("faults", {"pid": process.pid})
    process.tell("become", broken)
    assert process.process.wait() == -signal.SIGSEGV
    wait_for(lambda: client.read(session).get("exited"), "the exit")


def test_totals_outlast_the_target(client, workload):
    target = workload()
    session = client.open(FAULTS, {"pid": target.pid})
    target.do("touch", PAGES)
    assert "exited" not in client.read(session)
    target.finish()
    wait_for(lambda: client.read(session).get("exited"), "the exit")
    final = client.row(session)
    assert int(final["value"]) == about(PAGES) and final["state"] == "exact"
    assert client.row(session) == final


@pytest.mark.parametrize("kind", ["pid", "tid"])
def test_an_unknown_task_is_named(daemon, client, workload, kind):
    absent = int(Path("/proc/sys/kernel/pid_max").read_text())
    refusal = client.refused_open(FAULTS, {kind: [workload().pid, absent]})
    assert refusal.name == "no-target" and str(absent) in refusal.message
    assert daemon.perf_descriptors() == 0


def test_task_clock_is_the_cpu_time_used(client, workload):
    target = workload()
    began = time.monotonic_ns()
    session = client.open("task-clock", {"pid": target.pid})
    target.do("spin", 200)
    reading = client.read(session)
    (row,) = reading["counts"]
    assert 190e6 <= int(row["value"]) <= int(reading["time_ns"]) - began
    assert int(reading["time_ns"]) <= time.monotonic_ns()
    assert row["scale"] == {"msec": 1e-6, "ns": 1}[row["unit"]]


def test_the_total_does_not_depend_on_polling(client, workload):
    target = workload()
    # A new workload may still take a fault between the two openings.
    target.do("touch", 1)
    polled, left_alone = (client.open(FAULTS, {"pid": target.pid}) for _ in range(2))
    target.tell("touch", PAGES)
    values = []
    while not values or values[-1] < PAGES:
        values.append(client.value(polled))
    target.answer()
    assert values == sorted(values)
    assert client.value(polled) == client.value(left_alone) == about(PAGES)


def test_each_cpu_has_its_own_value(client, workload, can_count_cpus):
    cpu = max(os.sched_getaffinity(0))
    target = workload()
    target.do("pin", cpu)
    session = client.open(FAULTS, {"cpus": "all"}, per_cpu=True)
    target.do("touch", PAGES)
    row = client.row(session)
    values = {each["cpu"]: int(each["value"]) for each in row["cpus"]}
    assert len(values) == os.cpu_count()
    assert values[cpu] >= PAGES
    assert sum(values.values()) == int(row["value"])
    assert "cpus" not in client.row(session, per_cpu=False)


def test_an_absent_cpu_is_named(client, can_count_cpus):
    absent = os.sysconf("SC_NPROCESSORS_CONF") + 3
    refusal = client.refused_open(FAULTS, {"cpus": f"0,{absent}"})
    assert refusal.name == "no-target" and f"CPU {absent}" in refusal.message


def test_a_cgroup_counts_what_is_in_it_and_below(cgroup, client, workload):
    (cgroup / "below").mkdir()
    inside, below, outside = workload(), workload(), workload()
    inside.join(cgroup)
    below.join(cgroup / "below")
    whole = client.open(FAULTS, {"cgroup": cgroup.name})
    part = client.open(FAULTS, {"cgroup": f"/{cgroup.name}/below"})
    for target, pages in (inside, PAGES), (below, 2000), (outside, 4000):
        target.do("touch", pages)
    assert [client.value(whole), client.value(part)] == [about(PAGES + 2000), about(2000)]


def test_a_cgroup_on_some_cpus(cgroup, client, workload):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    target = workload()
    target.join(cgroup)
    everywhere = client.open(FAULTS, {"cgroup": cgroup.name}, per_cpu=True)
    second = client.open(FAULTS, {"cgroup": cgroup.name, "cpus": str(cpus[1])})
    for cpu, pages in zip(cpus, (1000, 3000)):
        target.do("pin", cpu)
        target.do("touch", pages)
    values = {each["cpu"]: int(each["value"]) for each in client.row(everywhere)["cpus"]}
    assert [values[cpu] for cpu in cpus] == [about(1000), about(3000)]
    assert client.value(second) == about(3000)


def test_a_cgroup_made_again_is_counted_by_old_and_new_sessions(cgroup, client, workload):
    (cgroup / "job").mkdir()
    old = client.open(FAULTS, {"cgroup": f"{cgroup.name}/job"})
    (cgroup / "job").rmdir()
    (cgroup / "job").mkdir()
    client.read(old)
    target = workload()
    target.join(cgroup / "job")
    new = client.open(FAULTS, {"cgroup": f"{cgroup.name}/job"})
    target.do("touch", 3000)
    assert client.value(new) == about(3000)
    assert client.value(old) == about(3000)


@pytest.mark.parametrize("path, name", [
    ("{}/absent", "no-target"), ("{}/cgroup.procs", "no-target"), ("{}/../..", "bad-target"),
])
def test_a_path_that_is_no_cgroup(cgroup, client, path, name):
    refusal = client.refused_open(FAULTS, {"cgroup": path.format(cgroup.name)})
    assert refusal.name == name and cgroup.name in refusal.message


def test_socat_alone_opens_and_reads_a_session(daemon, workload):
    def socat(message):
        result = run("socat", "-t", 60, "-", f"UNIX-CONNECT:{daemon.socket}", input=json.dumps(message) + "\n")
        return json.loads(result.stdout)["result"]

    target = workload()
    socat(request("session.open", events=[FAULTS], target={"pid": target.pid}, name="shell"))
    target.do("touch", PAGES)
    assert int(socat(request("session.read", session="shell"))["counts"][0]["value"]) == about(PAGES)

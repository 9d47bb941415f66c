# SPDX-License-Identifier: BSD-2-Clause
"""Event names as they reach the kernel."""

from pathlib import Path

import pytest
from client import Refusal
from harness import about, needs_root, run, wait_for

SOFTWARE = """task-clock cpu-clock page-faults faults minor-faults major-faults context-switches cs
    cpu-migrations migrations alignment-faults emulation-faults""".split()
HARDWARE = "cycles instructions branches branch-misses L1-dcache-load-misses LLC-loads r00c0".split()
PMUS = Path("/sys/bus/event_source/devices")


@pytest.fixture
def measure(client, workload):
    """measure(events, verb, argument) is the rows that one order produces."""

    def rows(events, verb="touch", argument=3000, by=client):
        process = workload()
        session = by.open(events, {"pid": process.pid})
        process.do(verb, argument)
        return by.read(session)["counts"]

    return rows


def test_every_software_event_counts(measure, perf_refusal):
    # These happen in the kernel, and a daemon that may not see it must not call them 0.
    hidden = ["context-switches", "cs", "cpu-migrations", "migrations"] if perf_refusal("-e", "cs:k") else []
    rows = measure(SOFTWARE)
    assert [(row["event"], row["state"]) for row in rows] == [
        (name, "unsupported" if name in hidden else "exact") for name in SOFTWARE]
    values = {row["event"]: int(row["raw"]) for row in rows}
    assert values["page-faults"] == values["faults"] == about(3000)
    assert values["minor-faults"] == about(3000) and values["major-faults"] == about(0)


@pytest.mark.parametrize("event", HARDWARE)
def test_a_hardware_event_counts_exactly_where_perf_can(measure, perf_refusal, event):
    hardware, clock = measure(f"{event}:u,task-clock")
    assert clock["state"] == "exact" and int(clock["value"]) > 0
    assert hardware["event"] == f"{event}:u"
    assert (hardware["state"] == "unsupported") == bool(perf_refusal("-e", f"{event}:u"))


def test_without_a_pmu_cycles_keeps_its_row_and_says_why(client, measure):
    if list(PMUS.glob("cpu*")):
        pytest.skip("this machine has a PMU")
    assert not client.call("info")["pmu"]["present"]
    cycles, clock = measure("cycles,task-clock")
    assert cycles["value"] is None and "PMU" in cycles["reason"]
    assert int(clock["value"]) > 0


def test_commas_inside_an_event(measure):
    events = ["cpu/event=0xa3,umask=0x14,cmask=0x14/u", "instructions"]
    assert [row["event"] for row in measure(",".join(events))] == events


def test_terms_choose_the_event_and_name_its_row(measure):
    named, _ = measure("software/config=2,name=mine/u, cs")
    assert (named["event"], int(named["value"])) == ("mine", about(3000))


def test_spelling(client, workload, measure):
    assert len(measure("cpu_cycles,CPU-CYCLES")) == 2
    assert int(measure("PAGE_FAULTS")[0]["value"]) == about(3000)
    refusal = client.refused_open("cs,cpu-cylces", {"pid": workload().pid})
    assert refusal.name == "unknown-event"
    assert "cpu-cylces" in refusal.message and "cpu-cycles" in refusal.message


@pytest.mark.parametrize("event, cause", [
    ("{cs,faults", "}"), ("cs:z", "z"), ("cs:b", "b"), ("software/colour=1/", "colour"),
    ("software/config=two/", "two"), ("{cs,{faults}}", "group"),
])
def test_a_malformed_event_names_the_cause(client, workload, event, cause):
    refusal = client.refused_open(event, {"pid": workload().pid})
    assert refusal.name == "bad-event" and cause in refusal.message.replace(event, "")


def test_modifiers_split_user_from_kernel(measure, can_count_cpus):
    user, kernel, both = (int(row["value"]) for row in measure("faults:u,faults:k,faults"))
    assert (user, kernel) == (about(3000), about(0)) and user + kernel == both


def test_a_group_counts_together(measure):
    first, second, alone = measure("{page-faults,minor-faults}:u,cs", "child")
    assert first["group"] == second["group"] and "group" not in alone
    assert 3000 <= int(first["value"]) == int(second["value"]) < 3100
    assert (first["enabled_ns"], first["running_ns"]) == (second["enabled_ns"], second["running_ns"])


def test_the_tsc_ticks_as_it_does_for_perf(measure, workload_path, can_count_cpus):
    if not (PMUS / "msr/events/tsc").exists():
        pytest.skip("this kernel has no msr PMU")
    (row,) = measure("msr/tsc/", "spin", 200)
    fields = run("perf", "stat", "-x,", "-e", "msr/tsc/", workload_path, "spin", 200).stderr.split(",")
    assert int(row["value"]) / int(row["running_ns"]) == pytest.approx(int(fields[0]) / int(fields[3]), rel=0.05)


@needs_root
def test_tracepoints_count_for_root_alone(start_daemon, connect, measure, with_tracefs):
    daemon = start_daemon(prefix=with_tracefs)
    root, nobody = connect(daemon), connect(daemon, user="nobody")
    event = "sched:sched_process_fork"
    assert measure(event, "hire", 7, by=root)[0]["value"] == "7"
    assert [each["kind"] for each in root.call("events.list", pattern=event)["events"]] == ["tracepoint"]
    assert nobody.call("events.list", pattern=event)["events"] == []
    refusal = nobody.refused_open(event, {"pid": nobody.process.pid})
    assert refusal.name == "denied" and "root" in refusal.message
    # They are closed in the background, but they are closed.
    held = daemon.perf_descriptors()
    root.call("session.close", session=root.open("sched:sched_process_*", {"cpus": "all"}))
    wait_for(lambda: daemon.perf_descriptors() == held, "the tracepoints to be closed")


def test_the_list_says_truly_what_is_available(client, measure):
    events = [each for each in client.call("events.list")["events"] if each["kind"] == "software"]
    assert set(SOFTWARE) <= {name for each in events for name in (each["name"], each.get("alias"))}
    events += client.call("events.list", pattern="cycles")["events"][:1]
    rows = measure([each["name"] for each in events])
    assert [row["state"] != "unsupported" for row in rows] == [each["available"] for each in events]


@pytest.mark.parametrize("pattern", ["M??OR-faults", "OR-FAULTS"])
def test_the_list_takes_a_glob_or_a_substring(client, pattern):
    names = {each["name"] for each in client.call("events.list", pattern=pattern)["events"]}
    assert {"minor-faults", "major-faults"} <= names and "page-faults" not in names


def test_cgroup_switches_are_never_narrowed_to_nothing(nobody, can_count_cpus):
    row = nobody.row(nobody.open("cgroup-switches", {"pid": nobody.process.pid}))
    assert row["state"] == "exact" and not row.get("narrowed")


def test_breakpoints_beyond_the_hardware_are_explained(client, workload, perf_refusal):
    if reason := perf_refusal("-e", "mem:0x1000:w:u"):
        pytest.skip(reason)
    target = {"pid": workload().pid}
    assert "reads alone" in client.row(client.open("mem:0x1000:r:u", target))["reason"]
    five = [f"mem:0x{page}000:w:u" for page in range(1, 6)]
    refusal = client.refused_open(five, target)
    assert refusal.name == "busy" and "four debug registers" in refusal.message
    client.open(five[:4], target)


def test_the_limit_on_locked_memory_is_named(start_daemon, connect, perf_refusal):
    # The kernel's allowance is by user, and no other test samples as this one.
    if reason := perf_refusal("-e", "page-faults:u", user="daemon"):
        pytest.skip(reason)
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() == "-1":
        pytest.skip("this kernel sets no limit")
    client = connect(start_daemon(user="daemon", prefix=["prlimit", "--memlock=0"]), user="daemon")
    with pytest.raises(Refusal, match="perf_event_mlock_kb"):
        for _ in range(100):
            client.open("faults", {"pid": client.process.pid}, sample={})

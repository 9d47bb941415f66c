# SPDX-License-Identifier: BSD-2-Clause
"""Counting on arm64, with QEMU's own PMU.  It counts instructions exactly, and little else."""

import json
import random

import pytest

import arm64
import inside
from conftest import on_arm64

LOOP = 20_000_000
# QEMU's counters take these numbers, and count nothing.
FILLERS = [f"r{0x100 + n:x}:u" for n in range(11)]


@on_arm64("6.1", "6.12")
@pytest.mark.parametrize("user", ["root", "user"])
def test_a_longer_loop_reads_that_many_more(arm, user):
    refused = arm.run(f"su {user} -c 'perf stat -e instructions:u true'").status != 0
    assert refused == (user != "root")
    (short,), (long,) = (inside.exact(inside.stat(arm, ["instructions:u"], f"inside loop {n}", user))
                         for n in (LOOP, 2 * LOOP))
    assert long - short == LOOP
    if not refused:
        perfs = inside.perf_stat(arm, ["instructions:u"], f"inside loop {LOOP}")
        assert [short] == pytest.approx(perfs, rel=1e-3)


@on_arm64("6.1")
@pytest.mark.parametrize("target", ["", "-a"])
def test_an_estimates_interval_holds(arm, target):
    """Twelve events take turns on six counters, in packs, while the rate changes."""
    held = 0
    for seed in range(5):
        chance = random.Random(seed)
        work = f"{target} inside" + "".join(
            f" loop {chance.randrange(2, 8_000_000)} touch {chance.randrange(100, 2000)}" for _ in range(25))
        (truth,) = inside.exact(inside.stat(arm, ["instructions:u"], work))
        row, *others = inside.stat(arm, ["instructions:u", *FILLERS], work)
        assert {each["state"] for each in (row, *others)} == {"estimated"}
        assert len({each["running_ns"] for each in (row, *others)}) <= 3
        assert int(row["high"]) - int(row["low"]) < truth
        held += int(row["low"]) <= truth <= int(row["high"])
    assert held >= 4


@on_arm64("6.1")
def test_the_smoke_test_passes(machine):
    lines = machine.sh("cd /src && sh tests/smoke.sh").splitlines()
    assert lines[-1] == f"1..{len(lines) - 1}" and all(line.startswith("ok ") and "SKIP" not in line for line in lines[:-1])


@on_arm64("6.1")
def test_the_pmu_is_learnt_from_the_kernel(arm):
    pmu = inside.ask(arm, "info")["pmu"]
    assert f"with {pmu['general'] + pmu['fixed']} counters" in arm.sh("dmesg").replace(
        "PMU driver,", "PMU driver with")
    too_many = arm.run(f"pmcctl stat -e '{{{','.join(FILLERS[:7])}}}' true")
    assert too_many.status != 0 and "counters" in too_many.output
    inside.exact(inside.stat(arm, [f"'{{cycles,{','.join(FILLERS[:6])}}}'"], "true"))
    # A counter would take the number of this event, which the core lacks, and read 0.
    assert inside.stat(arm, ["cycles", "r3"], "true")[1]["state"] == "unsupported"
    refusal = arm.run("pmcctl backend kmod")
    assert refusal.status != 0 and "only for x86-64" in refusal.output


@on_arm64("6.1")
def test_every_spelling_of_an_event_shares_one_counter(arm):
    names = ["instructions:u", "r8:u", "INST_RETIRED:u", "armv8_pmuv3/inst_retired/u",
             "armv8_pmuv3/event=0x8/u", "cpu/event=8/u", "perf::instructions:u"]
    for n, name in enumerate(names):
        arm.sh(f"pmcctl start s{n} -a -e {name}")
    arm.sh(f"inside loop {LOOP}")
    for n in range(len(names)):
        (count,) = inside.exact(inside.ask(arm, f"read s{n}")["counts"])
        assert LOOP < count < 2 * LOOP


@on_arm64("6.1")
def test_a_named_session_survives_a_restart_and_is_exported(arm):
    arm.sh(f"pmcctl start kept --public -a -e instructions:u,cycles:u -M ipc; inside loop {LOOP}")
    inside.stop_daemon(arm)
    inside.start_daemon(arm, afresh=False)
    arm.sh(f"inside loop {LOOP}")
    reading = inside.ask(arm, "read kept")
    assert 2 * LOOP < int(reading["counts"][0]["value"]) < 3 * LOOP
    values = {row["event"]: int(row["value"]) for row in reading["counts"]}
    assert reading["metrics"][0]["value"] == pytest.approx(values["instructions"] / values["cycles"])
    (line,) = [line for line in arm.sh("pmcctl export --once").splitlines()
               if line.startswith("pmcd_events_total{") and "instructions:u" in line]
    assert 2 * LOOP < float(line.split()[-1]) < 3 * LOOP


@on_arm64("6.1")
@pytest.mark.parametrize("user, error", [("member", 100), ("user", 50_000)])
def test_a_region_holds_its_loop(arm, user, error):
    command = f"pmcctl stat --json -e instructions:u inside timed {LOOP}"
    reading = json.loads(arm.sh(f"su {user} -c '{command}'"))
    assert inside.exact(reading["regions"][0]["inclusive"]["counts"]) == [pytest.approx(LOOP, abs=error)]


@on_arm64("6.1")
def test_a_trace_gives_instructions_to_the_function_that_ran_them(arm):
    def exclusive(turns):
        output = arm.sh(f"pmcctl trace -q -e instructions:u traced spin {turns} && pmcctl report --json 2>/dev/null")
        return {row["function"]: int(row["counts"][0]["exclusive"]) for row in map(json.loads, output.splitlines())}

    small, large = exclusive(1000), exclusive(101_000)
    assert large["run_spin"] - small["run_spin"] == pytest.approx(200_000, abs=100)
    assert large["main"] == pytest.approx(small["main"], abs=100)


@on_arm64("6.1")
def test_the_selftest_passes(arm):
    checks = json.loads(arm.sh("pmcctl selftest --json"))["checks"]
    passed = {check["check"] for check in checks if check["result"] == "passed"}
    assert passed >= {"count", "instructions", "cycles", "modes", "samples", "multiplexing"}


@on_arm64("6.1")
def test_a_vendors_events_and_metrics(arm):
    """Of QEMU's core, whose MIDR is 0x000f0510, in a revision that the first line is not for."""
    files = {
        "mapfile.csv": "0x00000000001f0510,v1,later,core\n0x00000000000f0510,v1,maker/core,core",
        "common.json": json.dumps([
            {"EventName": "STEPS", "EventCode": "0x08"},
            {"MetricName": "pace", "MetricExpr": "0", "ScaleUnit": "10steps"}]),
        "maker/core/all.json": json.dumps([
            {"ArchStdEvent": "STEPS"},
            {"ArchStdEvent": "pace", "MetricExpr": "(STEPS if strcmp_cpuid_str(0x001f0510) | "
             "strcmp_cpuid_str(0x000f0510) ^ 1 else 4 * STEPS) / CPU_CYCLES"},
            {"MetricName": "Group;width", "MetricExpr": "STEPS / #slots"}]),
    }
    arm.sh("mkdir -p files/maker/core\n" + "".join(f"echo '{text}' >files/{name}\n" for name, text in files.items()))
    arm.sh("pmcctl events --install files")
    try:
        reading = json.loads(arm.sh(f"pmcctl stat --json -e steps:u -M pace,width inside loop {LOOP}"))
    finally:
        arm.sh("rm -r files /usr/local/share/pmcd")
    assert inside.exact(reading["counts"][:1]) == [pytest.approx(LOOP, rel=0.02)]
    pace, width = reading["metrics"]
    assert pace["value"] == pytest.approx(20, rel=0.01)
    assert width["state"] == "unsupported" and "how many slots" in width["reason"]


def test_big_little(boot):
    """Without a clock of instructions, QEMU has only cycles."""
    guest = boot(model=arm64.BIG_LITTLE)
    inside.start_daemon(guest)
    types = inside.ask(guest, "info")["pmu"]["core_types"]
    assert [(each["name"], each["cpus"]) for each in types] == [
        ("armv8_cortex_a72", "1"), ("armv8_cortex_a53", "0")]
    events = ["cycles", "armv8_cortex_a72/cpu_cycles/", "armv8_cortex_a53/cpu_cycles/", "task-clock"]
    work = f"inside loop {10 * LOOP}"
    rows = inside.stat(guest, events, f"sh -c 'taskset 1 {work}; taskset 2 {work}'")
    assert [row["state"] for row in rows] == ["exact", "partial", "partial", "exact"]
    both, big, little, clock = (int(row["value"]) for row in rows)
    assert both == pytest.approx(big + little, rel=0.01) and min(big, little) > 0
    assert both == pytest.approx(clock, rel=0.1)
    on_little = json.loads(guest.sh(f"taskset 1 pmcctl stat --json -e {','.join(events)} {work}"))["counts"]
    assert int(on_little[0]["value"]) > 0 and int(on_little[1]["value"] or 0) == 0
    guest.sh(f"pmcctl record -q -e cycles -c 10000000 sh -c 'taskset 1 {work}; taskset 2 {work}'")
    samples = map(json.loads, guest.sh("pmcctl report --format samples 2>/dev/null").splitlines())
    assert {sample["cpu"] for sample in samples} == {0, 1}

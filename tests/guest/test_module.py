# SPDX-License-Identifier: BSD-2-Clause
"""The shipping module under a real kernel, driven through /dev/pmcd without the daemon."""

import json
import os

import pytest

import inside
from conftest import MACHINES, NEWEST, only_on
from guest import STOCK

pytestmark = only_on(*MACHINES, *NEWEST)

MORE = 20_000_000
ROUNDS = int(os.environ.get("PMCD_HANDOVERS", "40"))
SELECT_0 = {"skx": 0x186, "k10c": 0xC0010000, "zen2": 0xC0010200, "zen4": 0xC0010200}
CPU_1 = "/sys/devices/system/cpu/cpu1/online"
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"
WORKLOAD = range(0x70000000, 0x71000000)


def drive(guest, arguments):
    return json.loads(guest.sh(f"drive {arguments}", 120).splitlines()[-1])


def exact(report, slot=0):
    assert report["slots"][slot]["running_ns"] == report["time_ns"] > 0
    return report["slots"][slot]["count"]


def growth(guest, arguments):
    """How much more is counted when each {} is MORE larger."""
    small, large = (exact(drive(guest, arguments.replace("{}", str(n))))
                    for n in (10_000_000, 10_000_000 + MORE))
    return large - small


def test_bad_input_is_refused_and_changes_nothing(guest):
    guest.sh(f"refuse {SELECT_0[guest.options.model]}")


def test_a_task_is_counted_from_its_exec_to_the_instruction(guest):
    before = inside.truth(guest)["instructions"]
    report = drive(guest, f"work cpu 0 loop {MORE} cpu 1 thread {MORE} child {MORE}")
    assert exact(report) == inside.truth(guest)["instructions"] - before > 3 * MORE
    assert report["threads"] == report["missed"] == report["privileged"] == 0


def test_other_programs_are_not_charged_to_a_task(guest):
    guest.sh("for i in 1 2; do work loop 99999999999 >/dev/null & echo $!; done >rivals")
    try:
        assert growth(guest, "work loop {} exec /usr/bin/work loop {}") == 2 * MORE
    finally:
        guest.sh("kill $(cat rivals); for p in $(cat rivals); do "
                 "while grep -qs '^State:.R' /proc/$p/status; do :; done; done")


def test_cpus_are_counted(guest):
    more = growth(guest, "-a work cpu 0 loop {} cpu 1 loop {}")
    assert more == pytest.approx(2 * MORE, rel=1e-4)


def test_attaching_does_not_race_with_new_threads(guest):
    guest.sh("swarm")


def test_an_exec_that_gains_privilege_is_let_go(guest):
    guest.sh("cp /usr/bin/work other; chown user other; chmod 4755 other")
    report = drive(guest, f"work loop {MORE} exec /tmp/other loop {10 * MORE}")
    assert report["privileged"] == 1
    assert MORE < exact(report) < 2 * MORE


@pytest.mark.parametrize("target", ["", "-a"], ids=["task", "cpus"])
def test_rotation_loses_nothing(guest, target):
    report = drive(guest, f"{target} -r work loop {5 * MORE} cpu 1 loop {5 * MORE}")
    first, second, steady, _ = report["slots"]
    assert first["count"] > 0 and second["count"] > 0 and report["finished"] > 1
    assert first["count"] + second["count"] == exact(report, 2) > 10 * MORE
    assert first["running_ns"] + second["running_ns"] == report["time_ns"]
    if not target and report["lost"] == 0:
        assert all(slot["logged"] == slot["count"] for slot in report["slots"])
        assert report["logged_ns"] == report["time_ns"]


def test_overflows_reach_the_ring(guest):
    report = drive(guest, "-c 1000000 work cpu 0 loop 100500000 cpu 1 loop 99500000")
    assert report["slots"][0]["samples"] == pytest.approx(200, abs=1)
    assert report["slots"][0]["overflows"] == exact(report) // 1_000_000 == 200
    assert report["address"] in WORKLOAD and report["user"]
    assert report["pid"] == report["target"]


def test_a_storm_is_throttled_and_its_overflows_are_counted(guest):
    report = drive(guest, f"-k -c 1000 work loop {5 * MORE}")
    slot = report["slots"][0]
    assert report["throttled"] > 0 and report["wakeups"] > 0
    assert slot["samples"] < slot["overflows"] == exact(report) // 1000


def test_a_view_is_exact_read_only_and_revocable(guest):
    guest.sh("view")


def test_a_stolen_counter_is_reported_and_not_written_back(guest):
    theirs = 0x4100C4
    try:
        report = drive(guest, f"-a pmu poke 0 select0 {theirs}")
        assert report["stolen"] == 1
        assert report["slots"][0]["running_ns"] < report["time_ns"]
        assert int(guest.sh("pmu peek 0 select0"), 0) == theirs
    finally:
        guest.sh("pmu poke 0 select0 0")


def test_perf_and_the_module_exclude_each_other(guest):
    assert "busy" in guest.run("drive -a perf stat -e instructions true").output
    assert "PMK_ACQUIRE: Device or resource busy" in guest.run(
        "perf stat -e instructions drive -a true").output


def check_the_watchdog_takes_over(guest):
    try:
        report = drive(guest, f"-g -a -r sh -c 'work loop {MORE}; echo 1 >{WATCHDOG}'")
        assert report["slots"][2]["count"] > MORE and report["yielded_ns"] > 0
        assert guest.sh("pmu programmed") == "2\n"
        for cpus in (1, 2):
            assert "busy" in guest.run(f"taskset {cpus} drive true").output
    finally:
        guest.sh(f"echo 0 >{WATCHDOG}")
    guest.sh("drive true")


def test_the_pmu_is_handed_to_the_watchdog(guest):
    check_the_watchdog_takes_over(guest)


def test_the_pmu_is_handed_to_perf_at_any_moment(guest):
    guest.sh(f"handover {ROUNDS} 1")


@only_on("skx-6.1", "zen4-newest")
def test_the_pmu_is_handed_over_amid_hotplug(guest):
    guest.sh(f"""
        rm -f enough
        until [ -e enough ]; do echo 0 >{CPU_1}; echo 1 >{CPU_1}; usleep 20000; done &
        handover {ROUNDS // 2} 2 || failed=1
        : >enough; wait $!; [ ! "$failed" ]""")


def test_a_version_6_pmu_is_shared_as_any_other(boot):
    """Its perf takes no reservation.  The watchdog was there before the module."""
    guest = boot(model="lnl", kernel="newest", arguments="nmi_watchdog=1 preempt=full")
    guest.sh("insmod /pmcd.ko")
    assert "busy" in guest.run("drive true").output
    guest.sh(f"echo 0 >{WATCHDOG}; handover {ROUNDS} 3")
    check_the_watchdog_takes_over(guest)
    assert "busy" in guest.run("drive -a perf stat -e cpu_core/instructions/ true").output
    assert inside.faults(guest).split() == ["0", "0"]


@only_on("skx-6.1", "zen4-newest")
def test_giving_way_is_refused_while_probes_are_off(guest):
    guest.sh("drive true; mkdir -p debug; mount -t debugfs none debug")
    try:
        probes = guest.sh("cat debug/kprobes/list; echo 0 >debug/kprobes/enabled")
        assert "not supported" in guest.run("drive -g true").output
        guest.sh("drive true")
    finally:
        guest.sh("echo 1 >debug/kprobes/enabled; umount debug")
    guest.sh("drive -g true")
    assert "stop_this_cpu" in probes and "crash_save_cpu" in probes


def test_a_killed_opener_leaves_nothing_behind(guest):
    guest.sh("""
        drive -a -r -c 100000 sh -c 'echo $$ >busy; exec work loop 99999999999' >/dev/null 2>&1 &
        until [ -s busy ] && [ $(pmu programmed) != 0 ]; do :; done
        kill -9 $!; wait $! || :
        [ $(pmu programmed) = 0 ]
        kill $(cat busy); rm busy""")
    assert inside.perf_stat(guest, ["instructions:u"], f"work loop {MORE}")[0] > MORE


def test_cpus_go_offline_and_return_mid_count(guest):
    guest.sh(f"""echo '
        work cpu 1 loop $1; echo 0 >{CPU_1}; work loop $1
        echo 1 >{CPU_1}; work cpu 1 loop $1' >hotplug""")
    assert growth(guest, "-a sh hotplug {}") == pytest.approx(3 * MORE, rel=1e-4)
    report = drive(guest, f"-r -c 100000 sh -c 'work cpu 1 loop {10 * MORE} & "
                          f"sleep 0.05; echo 0 >{CPU_1}; echo 1 >{CPU_1}; wait'")
    assert report["slots"][2]["count"] > 10 * MORE and report["stolen"] == 0


def test_many_loads_and_unloads(guest):
    loads = 10 if guest.options.kernel == "newest" else 100  # it is slow to load a module
    guest.sh(f"""
        echo 1 >/sys/kernel/rcu_expedited
        while :; do work thread 100000 child 100000; done >/dev/null 2>&1 &
        for i in $(seq {loads}); do
            [ $((i % 10)) != 0 ] || drive -r -k -c 50000 -p $! work loop 2000000
            rmmod pmcd; insmod /pmcd.ko
        done
        kill $!; wait $! || :
        echo 0 >/sys/kernel/rcu_expedited
        [ $(pmu programmed) = 0 ]
        drive sh -c '! rmmod pmcd'""")


def test_counting_resumes_after_sleep_and_lockdown_is_respected(boot):
    # This goes through every step of sleep but the firmware's, and needs no alarm to end it.
    guest = boot(arguments="suspend.pm_test_delay=0")
    guest.sh("""insmod /pmcd.ko; echo core >/sys/power/pm_test
        echo 'work loop $1; echo mem >/sys/power/state; work cpu 0 loop $1 cpu 1 loop $1' >nap""")
    report = drive(guest, f"-a sh nap {10 * MORE}")
    assert exact(report) == pytest.approx(30 * MORE, rel=0.005)
    assert "suspend debug: Waiting" in guest.sh("dmesg")

    guest.sh("chmod 666 /dev/pmcd; mount -t securityfs none /sys/kernel/security")
    assert "not permitted" in guest.run("su user -c 'drive true'").output
    guest.sh("echo integrity >/sys/kernel/security/lockdown")
    assert "not permitted" in guest.run("drive true").output


def test_a_machine_without_a_pmu_is_refused(boot):
    guest = boot(model=STOCK)
    assert "No such device" in guest.run("insmod /pmcd.ko").output
    assert "pmcd: CPU 0 has no performance counters" in guest.sh("dmesg")
    guest.sh("[ ! -e /dev/pmcd ]")

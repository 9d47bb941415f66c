# SPDX-License-Identifier: BSD-2-Clause
"""With backend auto, the daemon leaves the module whenever perf or a request needs the PMU."""

import os
import random
import re

import inside
from conftest import only_on

ROUNDS = int(os.environ.get("PMCD_HANDOVERS", "5"))
# As in "lnl-newest,zen4-6.1".
MACHINES = os.environ.get("PMCD_HANDOVER_MACHINES", "skx-newest,zen4-6.1").split(",")
LOOP = 2_000_000
SLACK = 50_000  # for start-up
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"

on_one = only_on("skx-6.1")


def active(guest):
    return inside.ask(guest, "info")["backend"]["active"]


def read(guest, name):
    return inside.ask(guest, f"read {name}")["counts"]


@only_on(*MACHINES)
def test_hand_overs_at_random_moments(serve):
    guest, chance = serve(), random.Random(ROUNDS)
    events = ",".join(["branches", "branch-misses", "cycles"][n % 3] + ":" + ["u", "k", "uk", "uh"][n // 3]
                      for n in range(9))
    guest.sh(f"""
        rm -f go enough /tmp/data; mkfifo go enough
        pmcctl start rotating -a -e {events},instructions:k,cache-misses,cache-references
        pmcctl record -a -e instructions:u -c 1000003 -o /tmp/data cat enough >record.log 2>&1 &
        exec 4>enough; sleep 99999 >/dev/null 2>&1 & echo $! >holder""")
    totals, states = None, set()
    for _ in range(ROUNDS):
        output = guest.sh(f"""
            pmcctl backend kmod >/dev/null
            pmcctl backend auto | grep -q 'hands it over'
            work cpu 0 wait go loop {LOOP} & job=$!
            exec 3>go
            handover -p {chance.randrange(100_000)} 3>&- & rival=$!
            pmcctl start job -p $job -e instructions:uD >/dev/null 3>&-
            usleep {chance.randrange(20_000)}
            exec 3>&-
            pmcctl read rotating --json
            wait $job; wait $rival
            pmcctl read job --json; pmcctl delete job >/dev/null
            pmcctl read rotating --json
            pmcctl info --json | grep -q '"active":"perf"'""")
        before, (job,), after = inside.readings(output)
        states.add(job["state"])
        assert int(job["raw"]) <= LOOP + SLACK, job
        assert job["state"] != "exact" or int(job["value"]) >= LOOP, job
        assert all(row["state"] in ("partial", "uncounted") for row in after), after
        for rows in before, after:
            now = [int(row[key] or 0) for row in rows for key in ("raw", "value")]
            assert all(new >= old for new, old in zip(now, totals or now)), (totals, now)
            totals = now
    print("the job's states:", states)
    said = guest.sh("""
        kill $(cat holder)
        until grep -q 'wrote\\|pmcctl:' record.log; do usleep 20000; done; cat record.log""")
    assert re.search(r"wrote /tmp/data: [1-9]", said), said
    assert "cannot" not in guest.sh("cat /tmp/pmcd.log")


@on_one
def test_perf_and_the_watchdog_take_over_and_the_module_returns(serve):
    guest = serve()
    guest.sh("pmcctl start held -a -e instructions:u; pmcctl start idle -a -e branches:u; pmcctl stop idle")
    assert active(guest) == "kmod"
    (before,) = inside.exact(read(guest, "held"))
    for modifier in "u", "uD":
        (count,) = inside.perf_stat(guest, [f"instructions:{modifier}"], f"work loop {LOOP}")
        assert LOOP <= count <= LOOP + SLACK
    (row,) = read(guest, "held")
    assert row["state"] == "partial" and "handed over" in row["reason"]
    assert int(row["raw"]) > before + LOOP and active(guest) == "perf"
    inside.exact(read(guest, "idle"))

    guest.sh("pmcctl delete held; pmcctl delete idle")
    guest.sh("until pmcctl info --json | grep -q '\"active\":\"kmod\"'; do usleep 20000; done")
    guest.sh("pmcctl start held -a -e instructions:u")
    try:
        assert guest.sh(f"echo 1 >{WATCHDOG}; cat {WATCHDOG}") == "1\n"
        assert active(guest) == "perf"
    finally:
        guest.sh(f"echo 0 >{WATCHDOG}")


@on_one
def test_a_request_moves_the_others_only_if_it_needs_perf(serve):
    guest = serve()
    guest.sh("pmcctl start held -a -e instructions:u")
    guest.sh("pmcctl info; pmcctl events; pmcctl events -M; pmcctl counters")
    guest.sh("pmcctl stat -e stalled-cycles-backend,instructions true")
    assert guest.run("su user -c 'pmcctl stat -a -e instructions:uH true'").status != 0
    inside.exact(read(guest, "held"))

    # On Intel, only perf tells the host from its guests.
    (count,) = inside.exact(inside.stat(guest, ["instructions:uH"], f"work loop {LOOP}", "user"))
    assert LOOP <= count <= LOOP + SLACK
    (row,) = read(guest, "held")
    assert "another session" in row["reason"] and int(row["raw"]) > LOOP


def test_a_precise_event_moves_the_others_and_gets_the_kernels_answer(boot):
    guest = boot(model="zen4,ibs")
    guest.sh("insmod /pmcd.ko")
    inside.start_daemon(guest)
    guest.sh("pmcctl start held -a -e instructions:u")
    assert active(guest) == "kmod"

    # Linux does not drive this IBS, as QEMU's APIC has no entry for its interrupt.
    assert guest.run("perf record -e cycles:p -o /tmp/data true").status != 0
    guest.sh("pmcctl backend kmod; pmcctl backend auto; pmcctl reset held")
    assert "the kernel has no PEBS or IBS" in guest.sh("! pmcctl record -e cycles:p -o /tmp/data true 2>&1")
    guest.sh(f"work loop {LOOP}")
    (row,) = read(guest, "held")
    assert "another session" in row["reason"] and int(row["raw"]) > LOOP and active(guest) == "perf"


@on_one
def test_a_reload_that_adds_a_cgroup_moves_the_others(guest):
    guest.sh(": >/tmp/pmcd.conf")
    inside.start_daemon(guest, config="/tmp/pmcd.conf")
    try:
        guest.sh("""
            pmcctl start held -a -e instructions:u
            pmcctl info --json | grep -q '"active":"kmod"'
            echo 'session all -e instructions:u -G /' >/tmp/pmcd.conf
            kill -HUP $(cat /tmp/pmcd.pid)
            until grep -q reloaded /tmp/pmcd.log; do usleep 20000; done""")
        guest.sh(f"work loop {LOOP}")
        assert active(guest) == "perf"
        for name in "held", "system/all":
            assert int(read(guest, name)[0]["raw"]) > LOOP
    finally:
        inside.stop_daemon(guest)


@on_one
def test_auto_leaves_the_module_alone_beside_a_mediated_pmu(serve):
    guest = serve()
    parameters = "/sys/module/kvm_intel/parameters"
    guest.sh(f"mount -t tmpfs none /sys/module; mkdir -p {parameters}")
    try:
        guest.sh(f"echo N >{parameters}/enable_mediated_pmu")
        assert active(guest) == "kmod"
        guest.sh(f"echo Y >{parameters}/enable_mediated_pmu")
        backend = inside.ask(guest, "info")["backend"]
        assert backend["active"] == "perf" and "enable_mediated_pmu" in backend["reason"]
    finally:
        guest.sh("umount /sys/module")

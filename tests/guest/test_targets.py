# SPDX-License-Identifier: BSD-2-Clause
"""Targets that only a real kernel has: cgroups, and trees that fork while the backend changes."""

import pytest

import inside
from conftest import only_on

LOOP = 1_000_000

pytestmark = only_on("skx-6.1")


def test_a_cpu_that_is_offline_at_a_restart_goes_on_when_it_returns(serve):
    """One row is the module's and the other perf's."""
    guest, switch = serve(), "/sys/devices/system/cpu/cpu1/online"

    def values():
        return [int(row["value"]) for row in inside.ask(guest, "read job")["counts"]]

    guest.sh(f"pmcctl start job -C 1 -e instructions:u,page-faults; work cpu 1 loop {LOOP}; echo 0 >{switch}")
    before = values()
    inside.stop_daemon(guest)
    inside.start_daemon(guest, afresh=False)
    assert values() == before
    guest.sh(f"echo 1 >{switch}; pmcctl read job; work cpu 1 loop {LOOP}; taskset 2 ls")
    instructions, faults = values()
    assert instructions > before[0] + LOOP and faults > before[1]


def test_a_cgroup_is_counted_by_perf_unless_root_chose_the_module(serve):
    guest = serve()
    guest.sh(f"""mkdir /sys/fs/cgroup/a
        echo 'echo $$ >/sys/fs/cgroup/a/cgroup.procs; work loop {100 * LOOP}' >enter""")
    stat = "pmcctl stat -G a -e instructions:u sh enter"
    assert "cgroup.subtree_control" in guest.run(stat).output

    guest.sh("echo +pids >/sys/fs/cgroup/cgroup.subtree_control")
    (row,) = inside.stat(guest, ["instructions:u"], "-G a sh enter")
    assert int(row["raw"]) == pytest.approx(100 * LOOP, rel=0.001)

    guest.sh("pmcctl start held -a -e branches")
    guest.sh("pmcctl backend kmod")
    assert "pmcctl backend auto" in guest.run(stat).output

    guest.sh("pmcctl backend auto")
    assert inside.ask(guest, "info")["backend"]["active"] == "kmod"
    (row,) = inside.stat(guest, ["instructions:u"], "-G a sh enter")
    assert int(row["raw"]) == pytest.approx(100 * LOOP, rel=0.001)
    assert inside.ask(guest, "info")["backend"]["active"] == "perf"


def test_a_child_born_while_the_backend_changes_is_counted_or_owned_up_to(serve):
    output = serve().sh(f"""
        rm -f go begin enough born children; mkfifo go; exec 3<>go
        sh -c 'until [ -e begin ]; do usleep 3000; done
            until [ -e enough ]; do work wait go loop {LOOP} & echo >>children; usleep 3000; done
            : >born; wait' 3>&- &
        pmcctl start tree -p $! -e instructions:u >/dev/null
        : >begin
        for backend in perf kmod perf kmod perf kmod; do pmcctl backend $backend; done >/dev/null
        : >enough
        until [ -e born ]; do usleep 3000; done
        pmcctl reset tree
        exec 3>&-
        while [ -d /proc/$! ] && ! grep -qs '^State:.Z' /proc/$!/status; do
            : <>go; usleep 10000
        done
        wc -l <children; pmcctl read tree --json""", 120)
    children, reading = output.splitlines()
    ((row,),) = inside.readings(reading)
    assert row["state"] == "partial" or int(row["value"]) >= int(children) * LOOP
    assert row["state"] == "exact" or "changed the backend" in row["reason"]

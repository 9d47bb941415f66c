# SPDX-License-Identifier: BSD-2-Clause
"""The instances of a PMU are summed.  The model has no such PMU, so sysfs describes the core's as one."""

import pytest

import inside

EVENT = "uncore_box/work/u"
SYSFS = """
    for instance in 0:0xc0 1:0xc4; do
        box=/tmp/pmus/uncore_box_${instance%:*}
        mkdir -p $box/events; echo 4 >$box/type; echo 1 >$box/cpumask
        echo config=${instance#*:} >$box/events/work
    done
    mount --bind /tmp/pmus /sys/bus/event_source/devices"""
WORK = "taskset 2 work loop 20000000"
SUM = {EVENT: 30e6}
INSTANCES = {"uncore_box_0/work/u": 20e6, "uncore_box_1/work/u": 10e6}  # the instructions and the branches


def test_instances_are_summed_unless_asked(boot):
    guest = boot()
    guest.sh(SYSFS)
    inside.start_daemon(guest, "backend=perf")

    def check(command, expected):
        (rows,) = inside.readings(guest.sh(f"taskset 1 pmcctl {command}"))
        assert dict(zip((row["event"] for row in rows), inside.exact(rows))) == pytest.approx(expected, rel=0.05)
        return rows

    (row,) = check(f"stat --json -a -A -e {EVENT} {WORK}", SUM)
    assert [(each["cpu"], each["value"]) for each in row["cpus"]] == [(1, row["value"])]
    check(f"stat --json -a --no-merge -e {EVENT} {WORK}", INSTANCES)
    check(f"stat --json -a -e {','.join(INSTANCES)} {WORK}", INSTANCES)
    guest.sh(f"""{inside.KEEP_TO_CPU_0}
        pmcctl start summed -a -e {EVENT}; pmcctl start apart -a --no-merge -e {EVENT}
        {WORK}; pmcctl stop summed; pmcctl stop apart""")
    check("read --json summed", SUM)
    check("read --json --no-merge summed", INSTANCES)
    check("read --json apart", INSTANCES)

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl trace on what the host lacks: the kprobe PMU, and hardware counters."""

import json

import pytest

from conftest import only_on

NULL_WRITES = "dd if=/dev/zero of=/dev/null bs=1 count={} 2>/dev/null"

on_each_kernel = only_on("zen4-6.12", "zen4-6.1")


def trace(guest, arguments):
    output = guest.sh(f"pmcctl trace -q {arguments} && pmcctl report --json 2>/dev/null")
    return {row["function"]: row for row in map(json.loads, output.splitlines())}


@pytest.mark.parametrize("backend", ["kmod", "perf"])
def test_instructions_go_to_the_function_that_ran_them(serve, backend):
    guest = serve(f"backend={backend}")
    small, large = (trace(guest, f"-e instructions:u traced spin {n}") for n in (1000, 101_000))
    for name, more in (("run_spin", 200_000), ("main", 0)):
        [before], [after] = small[name]["counts"], large[name]["counts"]
        assert after["state"] == "exact"
        assert int(after["exclusive"]) - int(before["exclusive"]) == pytest.approx(more, abs=100)


@pytest.fixture
def kernel(serve):
    return serve()


@on_each_kernel
def test_kernel_calls_nest_and_belong_to_the_command(kernel):
    kernel.sh("rm -f enough")
    kernel.sh(f"(until [ -e enough ]; do {NULL_WRITES.format(5)}; usleep 20000; done) >&- 2>&- &")
    rows = trace(kernel, f"-k vfs_write,write_null -e instructions:k "
                         f"sh -c '{NULL_WRITES.format(300)} status=none; :'")
    kernel.sh(": >enough")
    outer, inner = rows["vfs_write"], rows["write_null"]
    assert (outer["calls"], inner["calls"], outer["dropped"]) == ("300", "300", "0")
    assert int(outer["inclusive_ns"]) == int(outer["exclusive_ns"]) + int(inner["inclusive_ns"])
    assert "vfs_write;write_null " in kernel.sh("pmcctl report --format folded")
    [count] = inner["counts"]
    assert int(count["calls"]) > 150 and int(count["exclusive"]) > int(count["calls"])


@on_each_kernel
def test_a_call_that_sleeps_has_its_time_and_no_counts(kernel):
    row = trace(kernel, "-k hrtimer_nanosleep -e page-faults usleep 50000")["hrtimer_nanosleep"]
    assert row["calls"] == "1" and int(row["inclusive_ns"]) >= 50_000_000
    assert row["counts"][0]["state"] == "uncounted" and row["counts"][0]["inclusive"] is None


@on_each_kernel
def test_all_processes_and_starting_off(kernel):
    command = f"-k write_null sh -c '{NULL_WRITES.format(20)} status=none'"
    assert int(trace(kernel, f"-a {command}")["write_null"]["calls"]) >= 20
    assert trace(kernel, f"--disabled {command}") == {}


@on_each_kernel
def test_kernel_refusals_name_the_cure(kernel):
    for command, cure in [("pmcctl trace -k no_such_function true", "/proc/kallsyms"),
                          ("pmcctl trace -k do_int3 true", "do_int3"),
                          ("su member -c 'pmcctl trace -k vfs_read true'", "root"),
                          ("su user -c 'pmcctl trace -k vfs_read true'", "root")]:
        result = kernel.run(command)
        assert result.status == 125 and cure in result.output, result.output
    kernel.sh("pmcctl backend kmod; pmcctl start held -a -e branches")
    output = kernel.run("pmcctl trace -k vfs_read -e instructions true").output
    kernel.sh("pmcctl delete held")
    assert "pmcctl backend perf" in output

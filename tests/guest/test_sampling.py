# SPDX-License-Identifier: BSD-2-Clause
"""Samples from the emulated PMU's interrupt, through the module and through perf."""

import json
import re

import pytest

SYSCTL = "/proc/sys/kernel"


@pytest.fixture(params=["kmod", "perf"])
def either(serve, request):
    """Interrupts are so slow here that the kernel would throttle perf to a trickle."""
    guest = serve(f"backend={request.param}")
    percent = guest.sh(f"cat {SYSCTL}/perf_cpu_time_max_percent").strip()
    guest.sh(f"echo 100000 >{SYSCTL}/perf_event_max_sample_rate; echo 0 >{SYSCTL}/perf_cpu_time_max_percent")
    yield guest
    guest.sh(f"echo {percent} >{SYSCTL}/perf_cpu_time_max_percent")


def record(guest, arguments, user="root"):
    """Returns how many samples reached pmcctl, and how many were lost."""
    said = guest.sh(f"rm -f /tmp/data; su {user} -c 'pmcctl record -o /tmp/data {arguments}' 2>&1")
    figures = re.search(r"wrote /tmp/data: ([\d,]+) samples \(([\d,]+) lost", said)
    return [int(figure.replace(",", "")) for figure in figures.groups()]


def report(guest, options):
    return guest.sh(f"pmcctl report -i /tmp/data {options} 2>/dev/null").splitlines()


def test_two_hundred_periods_are_two_hundred_samples(either, request):
    guest = either
    # The kernel keeps a period for each task and CPU, so a task that moves leaves part of
    # one behind.  The module's period moves with the task.
    stay = "cpu 0" if request.node.callspec.params["either"] == "perf" else ""
    samples, lost = record(guest, f"-e instructions -c 1000000 work {stay} loop 100000000 child 100000000", "user")
    assert (samples, lost) == (pytest.approx(200, abs=1), pytest.approx(0, abs=1))
    rows = [json.loads(line) for line in report(guest, "--json")]
    assert sum(int(row["samples"]) for row in rows if row["library"] == "work") >= samples - 1


def test_only_root_sees_the_kernels_call_chains(either):
    guest = either
    arguments = "-g -e instructions -c 200003 -- dd if=/dev/zero of=/dev/null count=10000"
    record(guest, arguments)
    assert any(re.search(r"busybox.*;entry_SYSCALL_64\w*;do_syscall_64;.*vfs_read", line)
               for line in report(guest, "--format folded"))

    # A late interrupt can find the thread in the kernel, and a short period makes that common.
    # Such a sample says so, but not where.
    assert record(guest, arguments.replace("200003", "5003"), "user")[0] > 0
    rows = [json.loads(line) for line in report(guest, "--json")]
    assert {row["function"] for row in rows if row["library"] == "[kernel]"} <= {"[kernel]"}
    assert not re.search(r"\bffff[0-9a-f]{12}\b", guest.sh("pmcctl script -i /tmp/data 2>/dev/null"))


def test_a_storm_on_every_cpu_is_survived_and_owned_up_to(served):
    samples, lost = record(served, "-a -g -e cycles,branches -c 1000 work loop 20000000")
    assert samples > 0 and lost > 0 and samples + lost >= 30_000

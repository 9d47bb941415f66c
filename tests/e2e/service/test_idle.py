# SPDX-License-Identifier: BSD-2-Clause
"""What an idle daemon holds."""

import os
import re
from pathlib import Path

import pytest
from cli import pmcctl  # noqa: F401
from harness import proc_status, run, wait_for

SYS_EPOLL_WAIT = "232"
FOR_EVER = 0xFFFFFFFF


def alarm_of(daemon):
    """Whether it sleeps with a timer pending; None if it stirred while we looked."""
    proc = Path(f"/proc/{daemon.pid}")
    before = proc_status(daemon.pid)["voluntary_ctxt_switches"]
    try:
        call = (proc / "syscall").read_text().split()
        timers = [re.findall(r"it_value: \((\d+), (\d+)\)", info.read_text())
                  for info in (proc / "fdinfo").iterdir()]
    except PermissionError:
        pytest.skip("may not see which system call the daemon is in")
    except FileNotFoundError:
        return None
    after = proc_status(daemon.pid)
    if (call[0] != SYS_EPOLL_WAIT or after["State"][0] != "S"
            or after["voluntary_ctxt_switches"] != before):
        return None
    return (int(call[4], 16) & FOR_EVER != FOR_EVER
            or any(left not in ([], [("0", "0")]) for left in timers))


def wait_until_idle(daemon):
    wait_for(lambda: alarm_of(daemon) is False, "the daemon to sleep with no timer")


def test_only_a_subscription_keeps_a_timer(daemon, client, workload):
    session = client.open("faults:u", {"pid": workload().pid})
    wait_until_idle(daemon)
    client.call("session.subscribe", session=session, interval_ms=3_600_000)
    wait_for(lambda: alarm_of(daemon), "the subscription's timer")
    client.call("session.unsubscribe", session=session)
    wait_until_idle(daemon)


@pytest.mark.parametrize("watchdog, armed", [
    ({}, False), ({"WATCHDOG_USEC": "900000000", "WATCHDOG_PID": "1"}, False), ({"WATCHDOG_USEC": "900000000"}, True),
], ids=["none", "another's", "its own"])
def test_only_a_watchdog_of_its_own_keeps_a_timer(start_daemon, folder, watchdog, armed):
    daemon = start_daemon(env={**os.environ, "NOTIFY_SOCKET": str(folder / "absent"), **watchdog})
    wait_for(lambda: alarm_of(daemon) is armed, "the daemon to sleep so")


def test_ordinary_work_leaves_nothing_behind(daemon, pmcctl, folder, workload_path):
    wait_until_idle(daemon)
    pmcctl("stat", "-r", 3, "true")
    pmcctl("record", "-o", folder / "profile", workload_path, "touch", 1000)
    pmcctl("events")
    pmcctl("plan", "--pmu", "skx", "-e", "cycles")
    wait_until_idle(daemon)
    wait_for(lambda: daemon.perf_descriptors() == 0, "the last descriptor to be closed")


def test_libpfm_is_not_loaded_until_a_name_needs_it(daemon, pmcctl, folder, workload_path):
    pmcctl("stat", "true")
    pmcctl("record", "-o", folder / "profile", workload_path, "touch", 1000)
    pmcctl("plan", "--pmu", "skx", "-e", "cycles")
    assert "libpfm" not in Path(f"/proc/{daemon.pid}/maps").read_text()


def test_a_session_whose_target_has_exited_holds_no_ring(daemon, client, workload):
    maps = Path(f"/proc/{daemon.pid}/maps")
    process = workload()
    session = client.open("faults:u", {"pid": process.pid})
    process.do("touch", 1000)
    assert "perf_event" in maps.read_text()
    process.finish()
    row = client.row(session)
    assert row["state"] == "exact" and int(row["value"]) >= 1000
    assert "perf_event" not in maps.read_text()
    assert client.row(session) == row


def test_libpfm_keeps_no_timer_and_stays_usable(daemon, pmcctl):
    plan = [*pmcctl.command, "plan", "--pmu", "skx", "-e", "br_inst_retired.near_return"]
    first = run(*plan)
    if first.returncode != 0:
        pytest.skip("pmcd has no libpfm4")
    wait_until_idle(daemon)
    assert run(*plan).stdout == first.stdout

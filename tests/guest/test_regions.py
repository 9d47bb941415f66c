# SPDX-License-Identifier: BSD-2-Clause
"""A loop of known length, measured from inside, by every way that a thread can read."""

import json

import pytest

import inside
from conftest import only_on

LOOP = 10_000_000

pytestmark = only_on("zen4-6.12", "skx-6.1")


def lines(guest, user, command):
    return [json.loads(line) for line in guest.sh(f"su {user} -c '{command}'").splitlines()]


@pytest.mark.parametrize("backend, user, path", [
    ("kmod", "user", "syscall"), ("perf", "member", "rdpmc"), ("perf", "user", "socket")])
def test_the_loop(serve, backend, user, path):
    guest = serve(f"backend={backend}")
    events = "instructions:u,page-faults,branches:u"
    _, (instructions, faults, _) = lines(
        guest, user, f"inside open {events} loop 2 read 0 loop {LOOP} read 0")
    assert (instructions["path"], faults["path"]) == (path, "syscall")
    assert instructions["running"] == instructions["enabled"]
    assert instructions["count"] == pytest.approx(LOOP, rel=0.02)

    (reading,) = lines(guest, user, "pmcctl stat --json -e instructions:u,page-faults "
                       f"inside timed {LOOP}")
    (count, _) = inside.exact(reading["regions"][0]["inclusive"]["counts"])
    # A round trip runs over 100,000 instructions of its own, and not the same number each time.
    assert count == pytest.approx(LOOP, abs=50_000 if path == "socket" else 100)
    assert int(reading["probe"]["counts"][0]["value"]) > 100


def test_rdpmc_is_for_anyone_whom_the_kernel_lets_count(serve):
    guest = serve("backend=perf")
    setting = "/proc/sys/kernel/perf_event_paranoid"
    before = guest.sh(f"cat {setting}; echo 2 >{setting}").strip()
    try:
        ((row,),) = lines(guest, "user", "inside open instructions read 0")
    finally:
        guest.sh(f"echo {before} >{setting}")
    assert row["path"] == "rdpmc"


@pytest.mark.parametrize("backend", ["kmod", "perf"])
def test_turns_are_shown_and_never_scaled(serve, backend):
    guest = serve(f"backend={backend}")
    events = [f"{event}:u" for event in inside.raw_events(guest).values()][:15]
    (reading,) = lines(guest, "member", f"pmcctl stat --json -e branches:u,{','.join(events)} "
                       f"inside timed {4 * LOOP}")
    rows = reading["regions"][0]["inclusive"]["counts"]
    assert rows[0]["state"] in ("partial", "uncounted") and "turns" in rows[0]["reason"]
    assert int(rows[0]["raw"]) < 2 * LOOP


def test_a_view_ends_with_its_daemon(served):
    output = served.sh("""
        : >/tmp/out
        { until grep -q paused /tmp/out; do usleep 20000; done
          read pid </tmp/pmcd.pid; kill $pid
          while grep -qs '^State:.[^Z]' /proc/$pid/status; do usleep 10000; done; echo
        } | inside open instructions pause 0 read 0 close 0 >/tmp/out
        cat /tmp/out""")
    assert output.split() == ["paused", '"revoked"']

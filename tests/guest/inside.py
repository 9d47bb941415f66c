# SPDX-License-Identifier: BSD-2-Clause
"""What the tests ask of the programs inside a guest."""

import json
import re
from typing import Any, NamedTuple

from guest import Guest

Row = dict[str, Any]

# For a script that counts CPU 1, and wants only its own work to run there.
KEEP_TO_CPU_0 = "for pid in $$ $(cat /tmp/pmcd.pid); do taskset -p 1 $pid >/dev/null; done"


def faults(guest: Guest) -> str:
    """The model's counts of faults and misuses, and the last of them."""
    return guest.sh("pmu faults")


def truth(guest: Guest, bank: str = "workload") -> dict[str, int]:
    """Each signal's true count in user mode: of all that `work` has run, or with "user", of the rest."""
    rows = (line.split() for line in guest.sh(f"pmu truth {bank}").splitlines())
    return {signal: int(count) for signal, count in rows}


def raw_events(guest: Guest) -> dict[str, str]:
    """The raw event for each signal that this model can count."""
    rows = (line.split() for line in guest.sh("pmu events").splitlines())
    return {signal: event for signal, event in rows}


def perf_stat(guest: Guest, events: list[str], command: str) -> list[int]:
    output = guest.sh(f"perf stat -x, -e {','.join(events)} {command}")
    return [int(line.split(",")[0]) for line in output.splitlines()]


def readings(output: str) -> list[list[Row]]:
    """The rows of each reading that pmcctl printed."""
    return [json.loads(line)["counts"] for line in output.splitlines()]


def stat(guest: Guest, events: list[str], command: str, user: str = "root") -> list[Row]:
    line = f"pmcctl stat --json -e {','.join(events)} {command}"
    (rows,) = readings(guest.sh(line if user == "root" else f"su {user} -c '{line}'"))
    return rows


def exact(rows: list[Row]) -> list[int]:
    """The rows' values, which must all be exact."""
    assert all(row["state"] == "exact" for row in rows), rows
    return [int(row["value"]) for row in rows]


def ask(guest: Guest, command: str) -> Any:
    """The reply behind a pmcctl command such as info."""
    return json.loads(guest.sh(f"pmcctl {command} --json"))


def start_daemon(guest: Guest, *settings: str, afresh: bool = True,
                 config: str = "/dev/null") -> None:
    options = " ".join(f"-o {setting}" for setting in settings)
    guest.sh(f"""
        {"rm -rf /tmp/state;" * afresh} mkdir -p /tmp/state; : >/tmp/pmcd.log
        pmcd -d -f {config} -o state-dir=/tmp/state {options} >/tmp/pmcd.log 2>&1 &
        echo $! >/tmp/pmcd.pid
        until grep -q 'listening on' /tmp/pmcd.log; do
            kill -0 $! || {{ cat /tmp/pmcd.log; exit 1; }}
            usleep 20000
        done""")


def stop_daemon(guest: Guest, signal: str = "TERM") -> None:
    """Waits until it has gone.  It may have gone already."""
    guest.sh(f"""
        read pid </tmp/pmcd.pid
        kill -{signal} $pid 2>/dev/null || exit 0
        while grep -qs '^State:.[^Z]' /proc/$pid/status; do usleep 10000; done""")


class Rally(NamedTuple):
    """What the kernel did for each switch."""

    accesses: float
    instructions: float
    cheapest: float  # instructions, in the round that took fewest


def start_rally(guest: Guest) -> None:
    """Starts a partner that nothing watches.  The guest must have one CPU."""
    guest.sh("""
        echo -1 >/proc/sys/kernel/sched_rt_runtime_us
        mkdir own; mkfifo ping pong own/ping own/pong
        rally >/dev/null 2>&1 &""")


def rally(guest: Guest, rounds: int, pause: int = 0, own_partner: bool = False,
          tool: str = "", partners_tool: str = "") -> Rally:
    """A partner of its own is under the same tool, unless it has another."""
    command = f"rally {rounds} {pause}"
    if partners_tool:
        output = guest.sh(f"""(cd own
            {partners_tool} sh -c 'echo $$ >pid; exec rally' >partner.log 2>&1 &
            {tool} {command}; kill $(cat pid); wait; cat partner.log)""")
    elif own_partner:
        output = guest.sh(f"{tool} sh -c 'cd own; rally & {command}; kill $!'")
    else:
        output = guest.sh(f"{tool} {command}")
    switches, accesses, instructions, cheapest = map(int, output.split()[:4])
    # Now and then a kernel thread of higher priority cuts in.
    assert 0 <= switches - 2 * rounds <= 4, output
    assert not re.search("not counted|not supported", output), output
    return Rally(accesses / switches, instructions / switches, cheapest / 2)

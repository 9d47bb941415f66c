# SPDX-License-Identifier: BSD-2-Clause
"""tests/sim/pmcd-sim as a fixture.  docs/testing.md lists its commands."""

import json
import os
import socket
import tempfile
from pathlib import Path

import pytest

from harness import IS_ROOT, PATIENCE

MS = 1_000_000
SECOND = 1000 * MS

# Events in a microsecond of user mode.  No two are alike, so that a count of
# the wrong event, or the wrong ring, cannot pass.
USER_RATES = {
    "instructions": 3001, "branches": 601, "branch-misses": 29, "conditionals": 401,
    "calls": 83, "returns": 79, "loads": 809, "stores": 307, "l1d-misses": 61,
    "l1i-misses": 37, "dtlb-misses": 19, "itlb-misses": 13, "cache-references": 47,
    "cache-misses": 17, "multiplies": 101, "divides": 23, "flops": 503, "cycles": 2003,
    "ref-cycles": 1801, "bus-cycles": 97, "frontend-stalls": 211, "backend-stalls": 419,
    "recovery-cycles": 53, "uops": 3511, "uops-issued": 3907, "slots": 8012,
    "frontend-slots": 853, "backend-slots": 2707, "offcore": 43, "memory-reads": 31,
    "memory-writes": 11, "other": 67,
}
RATES = {"user": USER_RATES, "kernel": {name: n // 10 for name, n in USER_RATES.items()}}


class Sim:
    """The machine's clock stands still until it is advanced."""

    def __init__(self, daemon, client, control, cpus):
        self.daemon = daemon
        self.client = client
        self.cpus = cpus
        self.stream = control.makefile("rw")

    def do(self, *words):
        print(*words, file=self.stream, flush=True)
        line = self.stream.readline()
        assert line, f"the simulator died:\n{self.daemon.log()}"
        reply = json.loads(line)
        assert "error" not in reply, reply
        return reply

    def set_rates(self, rates, cpus=None):
        """rates is {ring: {signal: events in a microsecond}}."""
        for ring, signals in rates.items():
            for signal, rate in signals.items():
                self.do("rate", self.cpus if cpus is None else cpus, ring, signal, rate)

    def advance(self, ns):
        self.do("advance", ns)

    def status(self):
        return self.do("status")

    def peek(self, cpu, register):
        return int(self.do("peek", cpu, register)["value"], 16)

    def raw_events(self, cpu=0):
        """The raw event for each signal that a CPU can count."""
        return {signal: f"r{bits}" for signal, bits in self.do("events", cpu).items()}

    def truth(self, cpus=None, task=None, rings=("user", "kernel")):
        """Each signal's true count since boot, on some CPUs or in one task."""
        if task is not None:
            counts = self.do("task-truth", task)
        else:
            counts = self.do("cpu-truth", self.cpus if cpus is None else cpus)
        return {signal: sum(counts[ring][signal] for ring in rings) for signal in USER_RATES}

    def adopt(self, process):
        """Makes a task that borrows a real process's pid, so that access checks pass."""
        self.do("spawn", process.pid, process.pid)
        return process.pid

    def rows(self, session):
        return self.client.read(session)["counts"]

    def exact(self, session):
        """A session's values, which must all be exact."""
        rows = self.rows(session)
        assert all(row["state"] == "exact" for row in rows), rows
        return [int(row["value"]) for row in rows]

    def check_conduct(self):
        status = self.status()
        wrongs = [status[key] for key in ("faults", "misuses", "unknown_nmis")]
        assert wrongs == [0, 0, 0], status


@pytest.fixture
def start_sim(start_daemon, connect, folder, cleanup):
    """start_sim("zen2", "0-7") has those CPUs online, and each working at RATES.

    The test fails if the model faults or is misused, or an NMI goes unclaimed.
    One that the test kills cannot be asked about that, and needs checked=False.
    script is the commands that set the machine up before the daemon starts.
    """
    if not IS_ROOT:
        pytest.skip("needs root, as a daemon that uses the module does")

    def start(model="skx", cpus="0-1", settings=(), checked=True, script=(), repeatable=False, **options):
        path = Path(tempfile.mkdtemp(dir=folder)) / "control"
        machine = {"PMCD_SIM_MODEL": model, "PMCD_SIM_CPUS": cpus, "PMCD_SIM_CONTROL": str(path),
                   "PMCD_SIM_SCRIPT": "\n".join(script)}
        if repeatable:
            machine["PMCD_SIM_REPEATABLE"] = "1"
        daemon = start_daemon(
            *settings, binary="tests/sim/pmcd-sim", env=os.environ | machine, **options
        )
        control = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        control.settimeout(PATIENCE)
        control.connect(str(path))
        sim = Sim(daemon, connect(daemon), control, cpus)
        cleanup.enter_context(sim.stream)
        if checked:
            cleanup.callback(sim.check_conduct)
        sim.set_rates(RATES)
        return sim

    return start

# SPDX-License-Identifier: BSD-2-Clause
"""How the daemon's time and memory grow with its sessions and its CPUs.

Each size has a fresh daemon, which opens, reads and closes sessions of four events.
Time is its main thread's CPU time, the least of three runs.  Memory is its anonymous
resident set.  The simulator's figures include the module's core and the model.
"""

import contextlib
import json
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rig import Daemon, daemon, dial, need_root, verdict

SOFTWARE = ["cpu-clock", "context-switches", "cpu-migrations", "page-faults"]
HARDWARE = ["cycles", "instructions", "branches", "branch-misses"]
ALL = {"cpus": "all"}
PHASES = "open", "read", "close"
PIPELINE = 50
RUNS = 3

# Ten times the work may cost this many times as much, and be called linear.
LINEAR = 15

Params = dict[str, Any]


@dataclass(frozen=True)
class Cost:
    ns: dict[str, int]
    added_kib: int
    total_kib: int


def send_all(sock: socket.socket, method: str, params: list[Params]) -> list[Any]:
    results = []
    with sock.makefile("r") as stream:
        for first in range(0, len(params), PIPELINE):
            lines = [json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": one})
                     for one in params[first:first + PIPELINE]]
            sock.sendall("\n".join([*lines, ""]).encode())
            for _ in lines:
                reply = json.loads(stream.readline())
                if "error" in reply:
                    sys.exit(f"{method}: {reply['error']}")
                results.append(reply["result"])
    return results


def exercise(pmcd: Daemon, opens: list[Params]) -> Cost:
    with socket.socket(socket.AF_UNIX) as sock:
        sock.connect(str(pmcd.socket))
        # This one stays, so that what the first session sets up is no part of the rest.
        send_all(sock, "session.open", opens[:1])
        before, marks = pmcd.status("RssAnon"), [pmcd.cpu_ns()]
        sessions = send_all(sock, "session.open", opens[1:])
        marks.append(pmcd.cpu_ns())
        send_all(sock, "session.read", sessions)
        marks.append(pmcd.cpu_ns())
        after = pmcd.status("RssAnon")
        send_all(sock, "session.close", sessions)
        marks.append(pmcd.cpu_ns())
    return Cost({phase: marks[i + 1] - marks[i] for i, phase in enumerate(PHASES)},
                after - before, after)


def best(run: Callable[[int], Cost], size: int) -> Cost:
    costs = [run(size) for _ in range(RUNS)]
    return Cost({phase: min(cost.ns[phase] for cost in costs) for phase in PHASES},
                max(cost.added_kib for cost in costs), max(cost.total_kib for cost in costs))


def on_cpus(count: int) -> Cost:
    with daemon() as pmcd:
        return exercise(pmcd, [{"events": SOFTWARE, "target": ALL}] * (count + 1))


def named(count: int) -> Cost:
    with daemon() as pmcd:
        return exercise(pmcd, [{"events": SOFTWARE, "target": ALL, "name": f"s{n}"}
                               for n in range(count + 1)])


def simulated(count: int, cpus: int = 256) -> Cost:
    with daemon(model="skx", cpus=f"0-{cpus - 1}") as sim:
        return exercise(sim, [{"events": HARDWARE, "target": ALL}] * (count + 1))


@contextlib.contextmanager
def sleepers(count: int) -> Iterator[list[int]]:
    """The simulator's tasks need the pids of real processes."""
    with contextlib.ExitStack() as stack:
        pids = []
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen(["sleep", "600"]))
            stack.callback(process.kill)
            pids.append(process.pid)
        yield pids


def on_processes(count: int) -> Cost:
    with (sleepers(count // 10) as pids, daemon(model="skx", cpus="0-3") as sim,
          dial(sim.folder / "control") as model):
        for pid in pids:
            model(f"spawn {pid} {pid}")
        return exercise(sim, [{"events": HARDWARE, "target": {"pid": pid}}
                              for pid in [pids[0], *pids * 10]])


def judge_growth(small: Cost, large: Cost, count: int, memory: float) -> bool:
    growth = {phase: large.ns[phase] / small.ns[phase] for phase in PHASES} | {"memory": memory}
    print("  a session: " + ", ".join(f"{phase} {large.ns[phase] / count / 1000:.0f} us"
                                      for phase in PHASES))
    return verdict("from a tenth: " + ", ".join(f"{k} x{v:.1f}" for k, v in growth.items()),
                   f"at most x{LINEAR}", max(growth.values()) <= LINEAR)


def many_sessions(title: str, run: Callable[[int], Cost], holds: str = "") -> bool:
    """A session that holds more than its shares is measured, and has no limit."""
    print(f"10,000 {title}:")
    small, large = best(run, 1000), best(run, 10_000)
    size = large.added_kib * 1024 / 10_000
    if holds:
        print(f"  {size:,.0f} bytes a session, with {holds}")
    return all([holds or verdict(f"{size:,.0f} bytes a session", "under 2,048", size < 2048),
                judge_growth(small, large, 10_000, large.added_kib / small.added_kib)])


def many_cpus() -> bool:
    small, large = (best(lambda cpus: simulated(1000, cpus), cpus) for cpus in (26, 256))
    print(f"256 simulated CPUs, with 1,000 sessions, in {large.total_kib / 1024:.1f} MiB:")
    return judge_growth(small, large, 1000, large.total_kib / small.total_kib)


def main() -> None:
    need_root("to count on whole CPUs")
    sys.exit(not all([
        many_sessions("sessions on this machine's CPUs", on_cpus),
        many_sessions("sessions on 256 simulated CPUs", simulated),
        many_sessions("named sessions on this machine's CPUs", named, "its totals by CPU"),
        many_sessions("sessions on 1,000 simulated processes", on_processes,
                      "counters of its own"),
        many_cpus()]))


if __name__ == "__main__":
    main()

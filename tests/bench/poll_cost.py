# SPDX-License-Identifier: BSD-2-Clause
"""What session.read costs over the socket, for one client and for a thousand.

poll.c does the timing.  The scheduler's choice of CPU would outweigh all else, so
the client has one CPU, and every server another.
"""

import json
import os
import resource
import subprocess
import sys
from typing import Any

from rig import TOP, daemon, need_root, verdict


def measure(client_cpu: int, server_cpu: int) -> Any:
    with daemon() as pmcd:
        command = [TOP / "tests/bench/poll", pmcd.socket, pmcd.pid, client_cpu, server_cpu]
        return json.loads(subprocess.check_output([str(word) for word in command]))


def judge_one(figures: Any) -> bool:
    ours, floor, bare = (figures[way] for way in ("pmcd", "floor", "bare"))
    for name, times in ("pmcd", ours), ("the floor", floor), ("its round trip alone", bare):
        print(f"  {name}: median {times['median'] / 1000:.1f} us, "
              f"99th percentile {times['p99'] / 1000:.1f} us")
    ratio = ours["median"] / floor["median"]
    return verdict(f"{ratio:.2f} of the floor, and {ours['p99'] / floor['p99']:.2f} at the 99th",
                   "a median of at most 1.4", ratio <= 1.4)


def judge_many(figures: Any) -> bool:
    one, many = figures["one"], figures["many"]
    rates = [1e9 * traffic["replies"] / traffic["ns"] for traffic in (one, many)]
    reads = [traffic["reads"] / traffic["replies"] for traffic in (one, many)]
    stale = one["stale"] + many["stale"]
    print(f"{figures['clients']} clients, each with a session of its own:")
    return all([
        verdict(f"{rates[1]:,.0f} replies a second, {rates[1] / rates[0]:.2f} of one client's "
                f"{rates[0]:,.0f}", "at least 1", rates[1] >= rates[0]),
        verdict(f"{reads[1]:.2f} kernel reads a reply, against {reads[0]:.2f}", "shared",
                reads[1] < reads[0] / 2),
        verdict(f"{stale} replies older than their request", "none", stale == 0)])


def main() -> None:
    need_root("to count on whole CPUs")
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    cpus = sorted(os.sched_getaffinity(0))
    figures = measure(cpus[0], cpus[-1])
    print("session.read of 4 events on all CPUs:")
    sys.exit(not all([judge_one(figures), judge_many(figures)]))


if __name__ == "__main__":
    main()

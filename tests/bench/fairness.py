# SPDX-License-Identifier: BSD-2-Clause
"""How much one client that floods or drips slows another.

The victim, root, reads a session of four events on all CPUs once a millisecond.  When a reply is
late, the reads that it held back count as well, so a stall cannot hide as one slow sample.
Spells with no flooder come between those with one, and together give the usual 99th percentile.
The daemon has one CPU, and the two clients share another.

With --ordinary, the floods of requests that take milliseconds each are left out.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator

import rig

FLOOD = str(rig.TOP / "tests/bench/flood")
EVENTS = ["cpu-clock", "context-switches", "cpu-migrations", "page-faults"]
USERS = {"the same user": 0, "another user": 65534}
THREADS = 16
SPELLS = 20  # so that one stall of the machine is far from a hundredth of the time
TARGET = 10
DAEMON_CPU, CLIENT_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


def request(method: str, **params: object) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def floods(pid: int) -> dict[str, tuple[str, list[str]]]:
    """By name, a way of sending and the lines to send.  The flooder's user owns that process."""
    own = request("session.open", name="own", events=["page-faults:u"], target={"pid": pid})
    read = request("session.read", session="own")
    large = request("session.open", name="large", events=["page-faults:u"] * 256,
                    target={"pid": pid})
    ordinary = {
        "cheap reads": ("flood", [own, *[read] * 5000]),
        "a byte at a time": ("drip", [own, *[read] * 5000]),
        "no reading of replies": ("deaf", [own, *[read] * 5000]),
        "batches of 5,000 reads": ("flood", [own, f"[{','.join([read] * 5000)}]"]),
        "lines of 1 MB": ("flood", [request("info", padding="x" * 1_000_000)]),
        "lines of 30,000 values": ("flood", [request("info", padding=[{}] * 15_000)]),
    }
    return ordinary if sys.argv[1:] == ["--ordinary"] else {
        **ordinary,
        "events.list": ("flood", [request("events.list")]),
        f"256 events on {THREADS} threads":
            ("flood", [large, request("session.close", session="large")]),
    }


@contextlib.contextmanager
def running(command: list[str], text: str, uid: int = 0) -> Iterator[subprocess.Popen[str]]:
    """Gives a program that input, and waits for a line of its output."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          user=uid, group=uid) as process:
        try:
            assert process.stdin is not None and process.stdout is not None
            print(text, file=process.stdin, flush=True)
            if command[0] == FLOOD:
                process.stdin.close()
            process.stdout.readline()
            yield process
            if process.poll() is not None:
                sys.exit(f"{command[0]} ended early")
        finally:
            process.kill()


def suffer(daemon: rig.Daemon, session: int) -> list[int]:
    command = [FLOOD, str(daemon.socket), "0", str(CLIENT_CPU), "victim"]
    text = request("session.read", session=session) + "\n"
    done = subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True)
    return [int(word) for word in done.stdout.split()]


def percentile(times: list[int], rank: int) -> float:
    return sorted(times)[len(times) * rank // 100] / 1000


def measure(uid: int, pid: int, usual: list[int]) -> Iterator[tuple[str, list[int]]]:
    """Each flood gets a new daemon, which has no work left over from the last."""
    for name, (way, lines) in floods(pid).items():
        with rig.daemon() as daemon, rig.dial(daemon.socket) as client:
            os.sched_setaffinity(daemon.pid, {DAEMON_CPU})
            opened = rig.call(client, "session.open", events=EVENTS, target={"cpus": "all"})
            usual += suffer(daemon, opened["session"])
            with running([FLOOD, str(daemon.socket), str(uid), str(CLIENT_CPU), way],
                         "\n".join(lines)):
                times = [ns for _ in range(SPELLS) for ns in suffer(daemon, opened["session"])]
        yield name, times


def main() -> int:
    rig.need_root("to act as two users")
    threads = ("import sys, threading\n"
               f"for _ in range({THREADS} - 1): threading.Thread(target=threading.Event().wait).start()\n"
               "print(flush=True)")
    usual: list[int] = []
    results = {}
    for user, uid in USERS.items():
        with running([sys.executable, "-c", threads], "", uid) as target:
            results[user] = list(measure(uid, target.pid, usual))
    limit = percentile(usual, 99)
    print(f"Alone, a read takes {percentile(usual, 50):.0f} us; 99th percentile {limit:.0f} us")
    if limit > 1000:
        print("This machine is too busy for the comparison to mean anything.")
    met = limit <= 1000
    for user, rows in results.items():
        print(f"Beside a flooder of {user}:")
        for name, times in rows:
            p99 = percentile(times, 99)
            figure = (f"{name:28} median {percentile(times, 50):6.0f} us, "
                      f"99th percentile {p99:6.0f} us, {p99 / limit:6.1f} times")
            met &= rig.verdict(figure, f"at most {TARGET}", p99 <= TARGET * limit)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

# SPDX-License-Identifier: BSD-2-Clause
"""How long a poll waits beside a client that floods, drips or asks for costly work.

The poller, root, reads a session of four events on all CPUs on a fixed schedule, once a
millisecond.  Each poll is charged from when it was due, so a stall cannot hide as one slow sample.
Before each row it polls alone, and those spells together give the usual 99th percentile.
The daemon has one CPU, and the two clients share another.
"""

import argparse
import contextlib
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import rig

FLOOD = str(rig.TOP / "tests/bench/flood")
EVENTS = ["cpu-clock", "context-switches", "cpu-migrations", "page-faults"]
ALL_CPUS = {"cpus": "all"}
USERS = {"root": 0, "user": 65534}
TARGET_US = 5000
ALONE_S = 0.4
DAEMON_CPU, CLIENT_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
CLONE_NEWNS = 0x20000
PID = "the target's pid"  # stands for it in a request

THREADS = """
import sys, threading
threading.stack_size(1 << 16)
for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=threading.Event().wait).start()
print(flush=True)
threading.Event().wait()
"""


@dataclass(frozen=True)
class Row:
    name: str
    uid: int
    way: str  # of sending, as flood.c has them
    lines: list[str]
    threads: int = 16  # of the target, which the flooder's user owns
    frozen: bool = False  # the state-dir, which has the session "other"
    named: bool = False  # the poller's session


def request(method: str, **params: object) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def all_rows() -> Iterator[Row]:
    def opening(events: list[str]) -> str:
        return request("session.open", name="own", events=events, target={"pid": PID})

    own = opening(["page-faults:u"])
    read, close = request("session.read", session="own"), request("session.close", session="own")
    reads = [read] * 5000
    for who, uid in USERS.items():
        yield Row(f"{who}: cheap reads", uid, "flood", [own, *reads])
        yield Row(f"{who}: a byte at a time", uid, "drip", [own, *reads])
        yield Row(f"{who}: no reading of replies", uid, "deaf", [own, *reads])
        yield Row(f"{who}: batches of 5,000 reads", uid, "flood", [own, f"[{','.join(reads)}]"])
        yield Row(f"{who}: lines of 1 MB", uid, "flood", [request("info", padding="x" * 10**6)])
        yield Row(f"{who}: lines of 30,000 values", uid, "flood",
                  [request("info", padding=[{}] * 15_000)])
        yield Row(f"{who}: events.list", uid, "work", [request("events.list")])
        yield Row(f"{who}: plans of 1,024 events", uid, "work",
                  [request("events.plan", pmu="skx", events=["mem_load_retired.l3_miss"] * 1024)])
        yield Row(f"{who}: 256 events on 16 threads", uid, "work",
                  [opening(["page-faults:u"] * 256), close])
        yield Row(f"{who}: attaching to 4,000 threads", uid, "work",
                  [opening(["task-clock", "page-faults:u"]), read, close], threads=4000)
    other = [request("session.read", session="other")]
    yield Row("frozen state-dir, unnamed poller", 0, "work", other, frozen=True)
    yield Row("frozen state-dir, named poller", 0, "work", other, frozen=True, named=True)


@contextlib.contextmanager
def running(command: list[str], text: str = "", uid: int = 0) -> Iterator[int]:
    """Gives a program that input, waits for a line of its output, and yields its pid."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          user=uid, group=uid) as process:
        try:
            assert process.stdin is not None and process.stdout is not None
            process.stdin.write(text)
            process.stdin.close()
            process.stdout.readline()
            yield process.pid
            if process.poll() is not None:
                sys.exit(f"{command[0]} ended early")
        finally:
            process.kill()


@contextlib.contextmanager
def own_disk() -> Iterator[Path]:
    """A file system that can be frozen, and that is mounted only in this namespace."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) == -1:
        sys.exit(f"cannot make a mount namespace: {os.strerror(ctypes.get_errno())}")
    with tempfile.TemporaryDirectory(prefix="pmcd-bench.") as folder:
        subprocess.run(["sh", "-ec", "mount --make-rprivate /; mkdir disk; truncate -s 16M image\n"
                        "mkfs.ext4 -q image; mount -o loop image disk"], cwd=folder, check=True)
        try:
            yield Path(folder, "disk")
        finally:
            subprocess.run(["umount", "disk"], cwd=folder, check=True)


@contextlib.contextmanager
def frozen(disk: Path, seconds: float) -> Iterator[None]:
    """A process of its own thaws the disk, even if this one is stuck or killed."""
    script = 'trap "" PIPE; fsfreeze -f "$0" || exit; echo; sleep "$1"; fsfreeze -u "$0"'
    with subprocess.Popen(["sh", "-c", script, disk, str(seconds)], stdout=subprocess.PIPE,
                          start_new_session=True) as process:
        if process.stdout is None or not process.stdout.readline():
            sys.exit(f"cannot freeze {disk}")
        yield


def flooder(daemon: rig.Daemon, uid: int, way: str) -> list[str]:
    return [FLOOD, str(daemon.socket), str(uid), str(CLIENT_CPU), way]


def poll(daemon: rig.Daemon, session: int, seconds: float) -> list[int]:
    done = subprocess.run(flooder(daemon, 0, str(max(1, round(seconds * 1000)))), text=True,
                          input=request("session.read", session=session) + "\n",
                          stdout=subprocess.PIPE, check=True)
    return [int(word) for word in done.stdout.split()]


def measure(row: Row, seconds: float, usual: list[int]) -> list[int]:
    """Each row gets a new daemon, which has no work left over from the last."""
    with contextlib.ExitStack() as stack:
        pid = stack.enter_context(
            running([sys.executable, "-c", THREADS, str(row.threads)], uid=row.uid))
        disk = stack.enter_context(own_disk()) if row.frozen else None
        daemon = stack.enter_context(rig.daemon(state=disk))
        client = stack.enter_context(rig.dial(daemon.socket))
        os.sched_setaffinity(daemon.pid, {DAEMON_CPU})
        name = {"name": "polled"} if row.named else {}
        session = rig.call(client, "session.open", events=EVENTS, target=ALL_CPUS, **name)["session"]
        usual += poll(daemon, session, ALONE_S)
        if disk is not None:
            rig.call(client, "session.open", name="other", events=EVENTS, target=ALL_CPUS)
            stack.enter_context(frozen(disk, seconds + 0.2))
        text = "".join(f"{line}\n" for line in row.lines).replace(json.dumps(PID), str(pid))
        with running(flooder(daemon, row.uid, row.way), text):
            times = poll(daemon, session, seconds)
    return times


def percentile(times: list[int], rank: int) -> float:
    return sorted(times)[len(times) * rank // 100] / 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-t", dest="seconds", type=float, default=5, help="how long each row lasts")
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    options = parser.parse_args()
    rows = [row for row in all_rows() if any(word in row.name for word in options.words or [""])]
    if not rows or options.seconds <= 0:
        parser.error("give a time above 0, and words from these rows: "
                     + "; ".join(row.name for row in all_rows()))
    rig.need_root("to act as two users")
    usual: list[int] = []
    results = [measure(row, options.seconds, usual) for row in rows]
    alone = percentile(usual, 99)
    print(f"Alone, a poll waits {percentile(usual, 50):.0f} us; 99th percentile {alone:.0f} us; "
          f"longest {max(usual) / 1000:.0f} us")
    if alone > 1000:
        print("This machine is busy, so a miss may not be the daemon's.")
    print(f"  {'Beside, in us':34}{'median':>9}{'99th':>9}{'/ alone':>9}{'longest':>9}")
    met = True
    for row, times in zip(rows, results):
        p99 = percentile(times, 99)
        met &= rig.verdict(f"{row.name:34}{percentile(times, 50):9.0f}{p99:9.0f}{p99 / alone:9.1f}"
                           f"{max(times) / 1000:9.0f}", f"99th under {TARGET_US}", p99 < TARGET_US)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

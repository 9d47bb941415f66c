# SPDX-License-Identifier: BSD-2-Clause
"""What a scrape of pmcctl export takes, beside one of node_exporter's perf collector.

Both count the same five software events on every CPU, and read them anew for each
scrape.  pmcd's session is a named one, which is saved before every reading.

pmcd gives eleven series for a count, and node_exporter one.

One client scrapes them by turns, each over a loopback connection that is kept alive,
without compression.  A scrape lasts from the request to the body's last byte.

node_exporter is Debian's, unpacked in the cache: installing it would start a service.
"""

import contextlib
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

import cache
from rig import PMCCTL, call, daemon, dial, need_root, verdict

EVENTS = "context-switches,cpu-migrations,page-faults,minor-faults,major-faults"
PEER = "prometheus-node-exporter"
PEER_FLAGS = ("--collector.disable-defaults", "--collector.perf",
              "--web.disable-exporter-metrics", "--web.listen-address=127.0.0.1:0")
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: identity\r\n\r\n"
WARM_UP, ROUNDS = 200, 3000


def find_peer() -> str:
    try:
        folder = cache.entry("node-exporter", [], lambda into: cache.Apt().unpack(into, PEER))
    except cache.Unavailable as why:
        print(f"skipped: needs Debian 12's {PEER} ({why})")
        sys.exit(0)
    return str(folder / "usr/bin" / PEER)


@contextlib.contextmanager
def exporter(*command: str) -> Iterator[socket.socket]:
    """A connection to the port that the command says it listens on."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            for line in process.stderr or []:
                said += line
                if address := re.search(r"127\.0\.0\.1:([1-9]\d*)", line):
                    break
            else:
                sys.exit(f"an exporter did not start:\n{said}")
            with socket.create_connection(("127.0.0.1", int(address[1]))) as sock:
                yield sock
        finally:
            process.terminate()


def is_whole(head: bytes, body: bytes) -> bool:
    length = re.search(rb"Content-Length: (\d+)", head)
    return len(body) >= int(length[1]) if length else body.endswith(b"\r\n0\r\n\r\n")


def scrape(sock: socket.socket) -> tuple[int, bytes]:
    """The time that it took, and the body."""
    reply = head = body = b""
    began = ended = time.perf_counter_ns()
    sock.sendall(REQUEST)
    while not body or not is_whole(head, body):
        reply += sock.recv(1 << 16) or sys.exit("an exporter closed the connection")
        ended = time.perf_counter_ns()
        head, _, body = reply.partition(b"\r\n\r\n")
    return ended - began, b"".join(body.split(b"\r\n")[1::2]) if b"chunked" in head else body


def count_series(body: bytes) -> int:
    return sum(not line.startswith(b"#") for line in body.splitlines())


def compare(sockets: dict[str, socket.socket]) -> bool:
    """The first socket is pmcd's, and the second node_exporter's."""
    rounds, readings = [], set()
    for _ in range(WARM_UP + ROUNDS):
        times, bodies = zip(*map(scrape, sockets.values()))
        rounds.append(times)
        # The time for which a counter has been enabled grows with every true reading.
        readings.add(bodies[0].split(b"\npmcd_event_enabled_seconds_total", 2)[1])

    print(f"A scrape, over {ROUNDS:,} of each by turns:")
    medians = [statistics.median(each) for each in zip(*rounds[WARM_UP:])]
    tails = [statistics.quantiles(each, n=100)[-1] for each in zip(*rounds[WARM_UP:])]
    series = [count_series(body) for body in bodies]
    for name, size, median, tail in zip(sockets, series, medians, tails):
        print(f"  {name}: {size} series, median {median / 1000:.0f} us, "
              f"99th percentile {tail / 1000:.0f} us")
    ratio, repeats = medians[0] / medians[1], len(rounds) - len(readings)
    return all([
        verdict(f"{ratio:.2f} of node_exporter's time, and {tails[0] / tails[1]:.2f} "
                "at the 99th", "a median of at most 1", ratio <= 1),
        verdict(f"{repeats} scrapes repeated a reading", "none", repeats == 0)])


def main() -> None:
    need_root("to count on whole CPUs")
    peer = find_peer(), *PEER_FLAGS
    with daemon() as pmcd, contextlib.ExitStack() as stack:
        with dial(pmcd.socket) as client:
            call(client, "session.open", name="machine", events=[EVENTS], target={"cpus": "all"})
        ours = stack.enter_context(exporter(
            PMCCTL, "-s", str(pmcd.socket), "export", "-A", "--listen", "127.0.0.1:0"))
        theirs = stack.enter_context(exporter(*peer))
        met = compare({"pmcctl export": ours, "node_exporter": theirs})
    sys.exit(not met)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: BSD-2-Clause
"""What a standing session of six software events costs on 250 containers, and on 2,500.

The cgroups are empty, and have the long paths that Kubernetes gives them.  The exporter runs as
an ordinary user.  The daemon's CPU time is that of all its threads, over a minute with a scrape
every 15 s.  Growth compares the medians of CPU time for opening the cgroups and for a scrape.

A switch is timed by two processes in two of the cgroups, which pass a byte to and fro on one CPU,
under each tool in turn.  A time is the median of the rounds' CPU times, and a ratio is the median
of the rounds' ratios.

usage: cgroup_cost.py [scrape | growth | switch ...]
"""

import contextlib
import hashlib
import json
import os
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Iterator
from pathlib import Path

from rig import PMCCTL, TOP, Daemon, call, daemon, dial, need_root, verdict

EVENTS = "cpu-clock,context-switches,cpu-migrations,page-faults,minor-faults,major-faults"
FEW, MANY = 250, 2500
INTERVAL_S, INTERVALS = 15, 4
ROUNDS, SWITCHES = 31, 40_000
SPARE_DESCRIPTORS = 200


def skip(why: str) -> None:
    print(f"skipped: {why}")
    sys.exit(0)


@contextlib.contextmanager
def containers(count: int) -> Iterator[tuple[Path, list[Path]]]:
    """A new cgroup just below the root, and that many containers' cgroups in it."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not roots:
        skip("needs cgroup2")
    top = Path(tempfile.mkdtemp(prefix="pmcd-bench.", dir=roots[0]))
    try:
        leaves = []
        for n in range(count):
            pod = str(uuid.uuid5(uuid.NAMESPACE_OID, str(n // 2))).replace("-", "_")
            name = hashlib.sha256(str(n).encode()).hexdigest()
            leaves.append(top / f"kubepods-burstable.slice/kubepods-burstable-pod{pod}.slice/cri-containerd-{name}.scope")
            leaves[-1].mkdir(parents=True)
        yield top, leaves
    finally:
        for folder, _, _ in os.walk(top, topdown=False):
            os.rmdir(folder)


def cpu_ms(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


@contextlib.contextmanager
def watching(top: Path, count: int, options: str) -> Iterator[Daemon]:
    """A daemon whose standing session has opened every container."""
    with daemon("max-buffered=64M", f"session=s {options} -G {top.name}/**/*.scope") as pmcd:
        used = -1.0
        while used + 1 < (used := cpu_ms(pmcd.pid)):
            time.sleep(0.5)
        with dial(pmcd.socket) as client:
            health = call(client, "session.read", session="system/s")["cgroups"]
        if health["opened"] != count:
            sys.exit(f"only {health['opened']} cgroups were opened: {health.get('reason')}")
        yield pmcd


@contextlib.contextmanager
def exporter(pmcd: Daemon) -> Iterator[tuple[int, str]]:
    """Its process and its address."""
    command = [shutil.copy(PMCCTL, pmcd.folder), "-s", str(pmcd.socket), "export", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, user="nobody", cwd="/") as process:
        try:
            said = process.stderr.readline() if process.stderr else ""
            address = re.search(r"127\.0\.0\.1:\d+", said) or sys.exit(f"the exporter did not start: {said}")
            yield process.pid, f"http://{address[0]}/metrics"
        finally:
            process.terminate()


def scrape(url: str, count: int) -> tuple[float, bytes]:
    """The milliseconds that it took, and the page."""
    request = urllib.request.Request(url, headers={"X-Prometheus-Scrape-Timeout-Seconds": "10"})
    began = time.perf_counter()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        page: bytes = response.read()
    took = (time.perf_counter() - began) * 1000
    if page.count(b"\npmcd_event_seconds_total{") != count + 1:
        sys.exit("a scrape lacks some of the cgroups")
    return took, page


def reply_bytes(pmcd: Daemon) -> int:
    """The length of what the exporter asks for."""
    request = {"jsonrpc": "2.0", "id": 1, "method": "session.list", "params": {"readings": True, "recent": True}}
    with socket.socket(socket.AF_UNIX) as sock, sock.makefile("rb") as stream:
        sock.connect(str(pmcd.socket))
        sock.sendall(json.dumps(request).encode() + b"\n")
        return len(stream.readline())


def measure_scrapes() -> bool:
    with containers(FEW) as (top, _), watching(top, FEW, f"-e {EVENTS}") as pmcd, exporter(pmcd) as (pid, url):
        began, before, times = time.monotonic(), (cpu_ms(pmcd.pid), cpu_ms(pid)), []
        for _ in range(INTERVALS):
            took, page = scrape(url, FEW)
            times.append(took)
            time.sleep(INTERVAL_S - took / 1000)
        elapsed_ms = (time.monotonic() - began) * 1000
        ours, theirs = ((cpu_ms(each) - was) / elapsed_ms for each, was in zip((pmcd.pid, pid), before))
        series = sum(not line.startswith(b"#") for line in page.splitlines())
        print(f"{FEW} cgroups on {os.cpu_count()} CPUs, scraped every {INTERVAL_S} s:")
        print(f"  a scrape takes {statistics.median(times):.0f} ms, for {series:,} series in {len(page) / 1e6:.1f} MB; "
              f"the daemon's reply is {reply_bytes(pmcd) / 1e6:.2f} MB")
        print(f"  the daemon has {len(os.listdir(f'/proc/{pmcd.pid}/fd')):,} descriptors and "
              f"{pmcd.status('VmHWM') / 1024:.0f} MiB; the exporter uses {theirs:.2%} of a CPU")
        return verdict(f"the daemon uses {ours:.2%} of a CPU", "under 1%", ours < 0.01)


def costs(count: int, events: list[str]) -> dict[str, float]:
    with containers(count) as (top, _), watching(top, count, f"-e {','.join(events)} -C 0") as pmcd, \
            exporter(pmcd) as (pid, url):
        opening, scrapes = cpu_ms(pmcd.pid), []
        for _ in range(5):
            before = cpu_ms(pmcd.pid), cpu_ms(pid)
            page = scrape(url, count)[1]
            time.sleep(1.1)  # so that it is saved, and the next reading is a new one
            scrapes.append((cpu_ms(pmcd.pid) - before[0], cpu_ms(pid) - before[1]))
        ours, theirs = (statistics.median(each[n] for each in scrapes) for n in (0, 1))
        return {"ms of the daemon's to open them": opening, "ms of the daemon's for a scrape": ours,
                "ms of the exporter's": theirs, "MB in a scrape": len(page) / 1e6,
                "MiB of the daemon's memory": pmcd.status("VmHWM") / 1024}


def measure_growth() -> bool:
    """Standing sessions get 5/8 of the descriptors.  On one CPU a cgroup takes two, and one for each event."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    events = EVENTS.split(",")[:max(0, (hard * 5 // 8 - SPARE_DESCRIPTORS) // MANY - 2)]
    if not events:
        skip(f"{MANY:,} cgroups need more than {hard:,} descriptors")
    print(f"From {FEW} cgroups to {MANY:,}, on one CPU, with the {len(events)} events that {hard:,} descriptors allow:")
    small, large = costs(FEW, events), costs(MANY, events)
    growths = {what: large[what] / small[what] / (MANY / FEW) for what in small}
    return all([verdict(f"{small[what]:.1f} to {large[what]:.1f} {what}: {growth:.2f} times as much for each",
                        "at most 1.5", growth <= 1.5) for what, growth in growths.items()])


def measure_switches() -> bool:
    if shutil.which("perf") is None:
        skip("needs perf")
    with containers(FEW) as (top, leaves), daemon() as pmcd:
        work = ["taskset", "-c", "0", str(TOP / "tests/bench/switcher"), str(SWITCHES // 2), str(leaves[0]), str(leaves[-1])]
        options = ["stat", "-a", "-o", os.devnull, "-e", EVENTS]
        ours, pattern = [PMCCTL, "-s", str(pmcd.socket), *options], f"{top.name}/**/*.scope"
        theirs, expression = ["perf", *options, "--for-each-cgroup"], f"^{top.name}/.*scope$"
        commands: dict[str, list[str | Path]]
        commands = {"nothing": [], "pmcd": [*ours, "-G", pattern], "pmcd --no-rest": [*ours, "--no-rest", "-G", pattern],
                    "perf": [*theirs, expression], "perf with the parent": [*theirs, f"^{top.name}$,{expression}"]}
        rounds = [[float(subprocess.check_output([*command, *work], preexec_fn=raise_descriptor_limit))
                   for command in commands.values()] for _ in range(ROUNDS)]
    times = dict(zip(commands, zip(*rounds)))
    print(f"A switch between two of {FEW} cgroups: " +
          ", ".join(f"{statistics.median(each):,.0f} ns under {name}" for name, each in times.items()))

    def compare(ours: str, theirs: str) -> bool:
        low, ratio, high = statistics.quantiles([a / b for a, b in zip(times[ours], times[theirs])], n=4)
        return verdict(f"{ours} takes {ratio:.2f} of the time of {theirs}; the quartiles are {low:.2f} and {high:.2f}",
                       "at most 1", ratio <= 1)

    return all([compare("pmcd --no-rest", "perf"), compare("pmcd", "perf with the parent"), compare("pmcd", "perf")])


def raise_descriptor_limit() -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def main() -> None:
    need_root("to make cgroups and count them")
    parts = {"scrape": measure_scrapes, "growth": measure_growth, "switch": measure_switches}
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: BSD-2-Clause
"""How much of the work in cgroups that come and go reaches Prometheus's increase().

One process takes a known number of page faults.  It is moved into each cgroup as soon as that is made, and
nothing waits for pmcd or for a scrape.  A service has ten lives, and the daemon is restarted in the middle of
the fifth while the work goes on.  Then come jobs of 20 ms, each in a cgroup of its own.
"""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cgroup_cost import containers, exporter, skip
from rig import TOP, Daemon, daemon, need_root, verdict

LIVES, STEPS, STEP_S, STEP_FAULTS = 10, 100, 0.03, 30
JOBS, JOB_S, JOB_FAULTS = 100, 0.02, 500
SCRAPE_S = 1

Query = Callable[[str, float], float | None]


@contextlib.contextmanager
def prometheus(url: str, folder: Path) -> Iterator[Query]:
    """Gives a function that evaluates an expression at a time, or returns None if it has no value."""
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "pmcd", "scrape_interval": f"{SCRAPE_S}s",
        "static_configs": [{"targets": [urllib.parse.urlsplit(url).netloc]}]}]}))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression: str, at: float) -> float | None:
        fields = urllib.parse.urlencode({"query": expression, "time": at})
        with contextlib.suppress(OSError), direct.open(f"http://{address}/api/v1/query?{fields}") as reply:
            return next((float(each["value"][1]) for each in json.load(reply)["data"]["result"]), None)
        return None

    with subprocess.Popen(["prometheus", f"--config.file={folder}/prometheus.yml", f"--web.listen-address={address}",
                           f"--storage.tsdb.path={folder}/tsdb"], stderr=subprocess.DEVNULL) as server:
        try:
            yield query
        finally:
            server.kill()


def next_scrape(query: Query) -> float:
    """Waits for a scrape that the daemon answers, and returns its time."""
    began = time.time()
    while (scraped := query(f"timestamp(pmcd_up) > {began} and pmcd_up == 1", time.time())) is None:
        if time.time() > began + 60:
            sys.exit("Prometheus does not scrape the exporter")
        time.sleep(0.1)
    return scraped


class Worker:
    """The process that takes the faults.  Between jobs it waits in a cgroup that is not counted."""

    def __init__(self, home: Path, cleanup: contextlib.ExitStack) -> None:
        self.home = home
        self.process = cleanup.enter_context(subprocess.Popen(
            [TOP / "tests/programs/workload"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1))
        self.touch(1)

    def touch(self, pages: int) -> None:
        assert self.process.stdin and self.process.stdout
        print("touch", pages, file=self.process.stdin)
        self.process.stdout.readline()

    def live(self, cgroup: Path, steps: int, step_s: float, faults: int) -> None:
        cgroup.mkdir()
        (cgroup / "cgroup.procs").write_text(str(self.process.pid))
        for _ in range(steps):
            due = time.monotonic() + step_s
            self.touch(faults)
            time.sleep(max(0, due - time.monotonic()))
        (self.home / "cgroup.procs").write_text(str(self.process.pid))
        cgroup.rmdir()


def main() -> None:
    need_root("to make cgroups and count them")
    if shutil.which("prometheus") is None:
        skip("needs Prometheus")
    with containers(0) as (top, _), contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pmcd-bench.")))
        folder.chmod(0o755)
        for name in "home", "services", "jobs":
            (top / name).mkdir()
        sessions = [f"session={name} -e faults -G {top.name}/{name}/*" for name in ("services", "jobs")]
        running = cleanup.enter_context(contextlib.ExitStack())
        link = Daemon(0, folder)  # its socket leads to that of the daemon that is running

        def restart() -> None:
            running.close()
            link.socket.unlink(missing_ok=True)
            link.socket.symlink_to(running.enter_context(daemon(*sessions, state=folder)).socket)

        restart()
        query = cleanup.enter_context(prometheus(cleanup.enter_context(exporter(link))[1], folder))
        worker = Worker(top / "home", cleanup)
        next_scrape(query)
        with ThreadPoolExecutor(1) as pool:
            lives = [pool.submit(worker.live, top / "services/a.service", STEPS, STEP_S, STEP_FAULTS)
                     for _ in range(LIVES)]
            lives[3].result()
            time.sleep(STEPS * STEP_S / 2)
            restart()
            lives[-1].result()
        for job in range(JOBS):
            worker.live(top / f"jobs/{job}.scope", 1, JOB_S, JOB_FAULTS)
        for _ in range(3):
            end = next_scrape(query)

        def judge(what: str, labels: str, truth: int) -> bool:
            seen = query(f"sum(increase(pmcd_events_total{{{labels}}}[1h]))", end) or 0
            return verdict(f"{what}: {seen:,.0f} of {truth:,} faults, {seen / truth - 1:+.2%}", "within 2%",
                           abs(seen / truth - 1) <= 0.02)

        gap = query('pmcd_session_gap_seconds_total{session="services"}', end)
        print(f"increase(), with a scrape every {SCRAPE_S} s and a restart that took {gap:.3f} s:")
        met = [judge(f"{LIVES} lives of a service", 'session="services",unit="a.service"', LIVES * STEPS * STEP_FAULTS),
               judge(f"{JOBS} jobs of {JOB_S * 1000:.0f} ms and their parent's rest", 'session="jobs"', JOBS * JOB_FAULTS)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()

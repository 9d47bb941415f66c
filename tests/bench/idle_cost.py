# SPDX-License-Identifier: BSD-2-Clause
"""What an idle daemon costs: its threads' context switches, and its VmRSS.

A thread that wakes has to be switched out again, so no switches mean no
wake-ups.  The daemons are watched together, for ten seconds or as many as the
argument says.  One with a standing session saves its totals once a minute.
"""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import rig

RESIDENT_MAX_KIB = 5 * 1024


def pmcctl(daemon: rig.Daemon, *words: str) -> None:
    result = subprocess.run([rig.PMCCTL, "-s", daemon.socket, *words], cwd=daemon.folder,
                            capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"pmcctl {' '.join(words)}:\n{result.stderr}")


def ordinary_work(daemon: rig.Daemon) -> None:
    for _ in range(100):
        pmcctl(daemon, "stat", "true")
    pmcctl(daemon, "stat", "-a", "true")
    pmcctl(daemon, "events")
    pmcctl(daemon, "record", "-g", str(rig.TOP / "tests/programs/split"), "40")


def vendor_names(daemon: rig.Daemon) -> None:
    """Listing events loads libpfm4 only where it knows the CPU; this always does."""
    ordinary_work(daemon)
    pmcctl(daemon, "plan", "--pmu", "skx", "-e", "mem_load_retired.l3_miss")


def standing_session(daemon: rig.Daemon) -> None:
    pmcctl(daemon, "start", "standing", "-a")


HISTORIES: dict[str, Callable[[rig.Daemon], None]] = {
    "just started": lambda _: None,
    "after stat, events and record": ordinary_work,
    "after those and a vendor's event name": vendor_names,
    "with a session that nobody reads": standing_session,
}


def switches(daemon: rig.Daemon) -> int:
    return sum(int(line.split()[1])
               for status in Path(f"/proc/{daemon.pid}/task").glob("*/status")
               for line in status.read_text().splitlines() if "ctxt_switches" in line)


def main() -> None:
    rig.need_root("to count whole CPUs")
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    met = []
    with contextlib.ExitStack() as stack:
        daemons = [stack.enter_context(rig.daemon()) for _ in HISTORIES]
        for history, daemon in zip(HISTORIES.values(), daemons):
            history(daemon)
        time.sleep(0.1)  # The last client has left, but its daemon may not have seen that yet.
        before = [switches(daemon) for daemon in daemons]
        time.sleep(seconds)
        for name, daemon, start in zip(HISTORIES, daemons, before):
            woken, kib = switches(daemon) - start, daemon.status("VmRSS")
            print(name)
            met += [rig.verdict(f"{woken} wake-ups in {seconds} s", "none", woken == 0),
                    rig.verdict(f"{kib / 1024:.2f} MiB resident, of which "
                                f"{daemon.status('RssAnon') / 1024:.2f} is not shared",
                                "under 5", kib < RESIDENT_MAX_KIB)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

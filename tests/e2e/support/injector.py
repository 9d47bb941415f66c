# SPDX-License-Identifier: BSD-2-Clause
"""Drives tests/inject/inject.so, which fails a program's calls one by one."""

import collections
import ctypes
import mmap
import os
import tempfile
import time

from harness import PATIENCE, ROOT, proc_status, run, wait_for

LIBRARY = ROOT / "tests/inject/inject.so"

# Whether to fail every call, even from a place that has failed before.
EXHAUSTIVE = bool(os.environ.get("PMCD_INJECT_ALL"))

Resources = collections.namedtuple("Resources", "blocks mappings descriptors")


class Panel(ctypes.Structure):
    """As in tests/inject/inject.h."""

    _fields_ = [
        *((name, ctypes.c_int64) for name in
          "nth lasting thorough depth leak calls failures first blocks bytes mappings waiting"
          .split()),
        ("name", ctypes.c_char * 32),
        ("stack", ctypes.c_uint64 * 32),
        ("visited", ctypes.c_uint8 * 65536),
    ]


class Injector:
    """For one process at a time, which is to be run under prefix."""

    def __init__(self, folder, binary):
        descriptor, path = tempfile.mkstemp(dir=folder)
        os.ftruncate(descriptor, ctypes.sizeof(Panel))
        self.panel = Panel.from_buffer(mmap.mmap(descriptor, 0))
        os.close(descriptor)
        self.binary = binary
        self.order = 0
        self.panel.depth = 4
        sanitizer = (os.environ.get("ASAN_OPTIONS", "")
                     + ":verify_asan_link_order=0:check_malloc_usable_size=0:print_suppressions=0")
        self.prefix = ["env", f"LD_PRELOAD={LIBRARY}", f"PMCD_INJECT={path}",
                       f"ASAN_OPTIONS={sanitizer}"]

    @property
    def triggered(self):
        return self.panel.failures > 0

    def arm(self):
        self.panel.calls = self.panel.failures = 0
        self.panel.nth = self.order

    def disarm(self):
        self.panel.nth = 0

    def settle(self, pid):
        """Wait until the daemon sleeps in its loop, which one that spins never does."""
        deadline, pause = time.monotonic() + PATIENCE, 1e-5
        while True:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
                state = stat.read(512).rpartition(b") ")[2][:1]
            if state == b"S" and self.panel.waiting:
                return
            assert state != b"Z", "the daemon died"
            assert time.monotonic() < deadline, "the daemon does not go back to sleep"
            time.sleep(pause)
            pause = min(2 * pause, 0.005)

    def resources(self, pid):
        """What another thread holds in the middle of a job is left out, by counting while all sleep."""

        def threads():
            return [(status["State"][0], status["voluntary_ctxt_switches"])
                    for status in map(proc_status, os.listdir(f"/proc/{pid}/task"))]

        def count():
            before = threads()
            held = Resources(self.panel.blocks, self.panel.mappings, len(os.listdir(f"/proc/{pid}/fd")))
            return all(state in "SZ" for state, _ in before[1:]) and threads()[1:] == before[1:] and held

        return wait_for(count, "the other threads to sleep")

    def failed_call(self):
        """The call that failed first, and the program's functions that led to it."""
        if not self.triggered:
            return "no failure"
        stack = list(self.panel.stack)
        own = [hex(address - 1) for address in stack[:stack.index(0)]]
        places = run("addr2line", "-sife", ROOT / self.binary, *own).stdout.split("\n")
        path = [f"{name} ({place.split()[0]})" for name, place in zip(places[::2], places[1::2])]
        more = " and all after it" if self.panel.lasting else ""
        return f"call {self.panel.first}{more}, {self.panel.name.decode()} in {', '.join(path[:7])}"

    def sweep(self, trial, resources=lambda: (), thorough=0, lasting=(False, True)):
        """Run trial(), which arms and disarms, with call 1, 2, ... failing until none does.

        Then the same with each call failing along with all that follow it.
        Beyond call number thorough, and in that second pass, each place fails only once.
        resources() must not grow; what does so only once is a cache being filled.
        """
        complaints, trials = {}, 0
        for self.panel.lasting in lasting:
            ctypes.memset(self.panel.visited, 0, len(self.panel.visited))
            self.order, held = 1, resources()
            while self.order > 0 and len(complaints) < 12:
                self.panel.thorough = 1 << 62 if EXHAUSTIVE else thorough * (not self.panel.lasting)
                self.panel.failures = following = 0
                try:
                    try:
                        trial()
                    finally:
                        self.disarm()
                        trials += 1
                        following = self.panel.first + 1 if self.triggered else 0
                    held = self.check_for_leaks(trial, resources, held)
                except (AssertionError, OSError) as error:
                    complaints.setdefault(self.failed_call(), str(error)[:700])
                    try:
                        held = resources()
                    except (AssertionError, OSError):
                        following = 0
                self.order = following
        assert not complaints, "".join(f"\n{key}:\n  {text}" for key, text in complaints.items())
        assert trials > 2, "no call failed, so the library cannot be in place"

    def check_for_leaks(self, trial, resources, held):
        for _ in range(3):
            before, held = held, resources()
            if all(now <= then for now, then in zip(held, before)):
                return held
            self.order = self.panel.first if self.triggered else 0
            self.panel.thorough = 1 << 62
            trial()
        raise AssertionError(f"a leak: from {before} to {held}")

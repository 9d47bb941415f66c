# SPDX-License-Identifier: BSD-2-Clause
"""Holds a test's own daemon at a chosen system call, so that a race can be staged every time."""

import ctypes
import os
import select
import signal
import time
from pathlib import Path

import pytest
from harness import PATIENCE

OPENAT, PERF_EVENT_OPEN = 257, 298
DETACH, SYSCALL, SEIZE, INTERRUPT = 17, 24, 0x4206, 0x4207

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long] * 4


class SyscallTracer:
    """The process stands still within the `with`, except during run_to()."""

    def __init__(self, pid, sock):
        self.pid = pid
        self.sock = sock

    def __enter__(self):
        if libc.ptrace(SEIZE, self.pid, 0, 0) == -1:
            pytest.skip(f"cannot trace the daemon: {os.strerror(ctypes.get_errno())}")
        self.step(INTERRUPT)
        return self

    def __exit__(self, *exception):
        libc.ptrace(DETACH, self.pid, 0, 0)

    def step(self, order):
        assert libc.ptrace(order, self.pid, 0, 0) == 0
        deadline = time.monotonic() + PATIENCE
        while (status := os.waitpid(self.pid, os.WNOHANG))[0] == 0:
            assert time.monotonic() < deadline, "the daemon makes no system call"
            time.sleep(0.0001)
        assert os.WSTOPSIG(status[1]) == signal.SIGTRAP

    def run_to(self, number, second_argument=None):
        """Stops before that call.  Returns False if the socket has a reply first."""
        while not select.select([self.sock], [], [], 0)[0]:
            self.step(SYSCALL)
            call = [int(word, 0) for word in Path(f"/proc/{self.pid}/syscall").read_text().split()]
            if call[0] == number and second_argument in (None, call[2]):
                return True
        return False

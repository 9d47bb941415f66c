# SPDX-License-Identifier: BSD-2-Clause
"""Each call that libpmcd makes fails in turn."""

import os
import re

import pytest

from harness import ROOT, Workload, needs_root, wait_for
from injector import Injector

pytestmark = needs_root

PROGRAM = "tests/inject/library"


@pytest.mark.parametrize("use", ["calls", "sampling", "self", "session", "snapshot", "subscription"])
def test_use(daemon, client, folder, cleanup, use):
    injector = Injector(folder, PROGRAM)
    environment = os.environ | {"PMCD_CONTROL": str(daemon.socket)}
    user = Workload([*injector.prefix, ROOT / PROGRAM, use], env=environment)
    cleanup.callback(user.finish)

    def trial():
        wait_for(lambda: not client.sessions(), "the last trial's sessions to end")
        injector.arm()
        user.process.stdin.write(b".")
        outcome = user.answer()
        injector.disarm()
        assert outcome, "the program died"
        expected = r"(no-memory|connection|resources): .*(memory|open files|buffer space|descriptors)"
        assert outcome == "done" or injector.triggered and re.match(expected, outcome), outcome

    injector.sweep(trial, lambda: injector.resources(user.pid), thorough=200)
    user.finish()
    assert user.process.returncode == 0

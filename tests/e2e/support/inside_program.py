# SPDX-License-Identifier: BSD-2-Clause
"""Driving tests/programs/inside, which measures itself."""

import contextlib
import subprocess

import pytest
from harness import PATIENCE, ROOT

# A sanitizer's shadow memory and fake stacks take page faults of their own.
SANITIZED = b"__asan_init" in (ROOT / "tests/programs/inside").read_bytes()


def pages(count):
    return pytest.approx(count, abs=60 if SANITIZED else 2)


def steps(program, text):
    return [program("tests/programs/inside"), *text.split()]


@contextlib.contextmanager
def paused(cleanup, command, **options):
    """The body runs at the step "pause"; afterwards the process has output and errors."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process = cleanup.enter_context(
        subprocess.Popen([str(word) for word in command], text=True, **pipes, **options))
    cleanup.callback(process.kill)
    assert process.stdout.readline() == "paused\n"
    yield process
    process.output, process.errors = process.communicate("\n", timeout=PATIENCE)

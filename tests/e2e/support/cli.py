# SPDX-License-Identifier: BSD-2-Clause
"""What the tests of pmcctl share."""

import csv
import io
import json
import subprocess

import pytest
from harness import IS_ROOT, PATIENCE, run


class Pmcctl:
    """pmcctl("list") runs it against one socket."""

    def __init__(self, path, socket, cleanup):
        self.command = [path, "-s", socket]
        self.cleanup = cleanup

    def __call__(self, *args, status=0, **options):
        result = run(*self.command, *args, **options)
        assert result.returncode == status, result.stderr
        return result

    def spawn(self, *args, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        words = [str(word) for word in [*self.command, *args]]
        process = subprocess.Popen(words, text=True, **pipes, **options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process


@pytest.fixture
def pmcctl(program, daemon, cleanup):
    return Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)


@pytest.fixture
def offline(program, folder, cleanup):
    """A pmcctl whose socket has no daemon."""
    return Pmcctl(program("pmcctl/pmcctl"), folder / "absent.sock", cleanup)


@pytest.fixture
def alone(program, can_count, cleanup, monkeypatch):
    """A pmcctl that names no socket, and sees an empty /var/run of its own."""
    monkeypatch.delenv("PMCD_CONTROL")
    hide = ["unshare", "-m", "sh", "-c", 'mount -n -t tmpfs none /var/run && exec "$@"', "sh"]
    if not IS_ROOT or run(*hide, "true").returncode != 0:
        pytest.skip("needs a mount namespace, to hide the machine's own daemon")
    program("pmcd/pmcd")
    made = Pmcctl(None, None, cleanup)
    made.command = [*hide, program("pmcctl/pmcctl")]
    return made


def finish(process):
    """Its exit status and what it wrote to stderr."""
    stderr = process.communicate(timeout=PATIENCE)[1]
    return process.returncode, stderr


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def records(text):
    return list(csv.DictReader(io.StringIO(text), strict=True))


def first_value(text):
    """Of the first event, in the only reading."""
    return int(json.loads(text)["counts"][0]["value"])


def count(event, value, state="exact", **fields):
    """A row of a reading, for the tests that need values known in advance."""
    number = None if value is None else str(value)
    return {"event": event, "state": state, "value": number, "low": number, "high": number,
            "raw": number or "0", "enabled_ns": "1000", "running_ns": "1000", **fields}


def reading(*counts):
    return {"time_ns": "5", "epoch": "1", "elapsed_ns": "2000000000", "running": True,
            "counts": list(counts)}

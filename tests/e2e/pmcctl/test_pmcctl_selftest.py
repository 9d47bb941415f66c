# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl selftest on the host.  The guest's tests cover its hardware checks."""

import json
import os
import socket
from pathlib import Path

import pytest
from cli import alone, offline, pmcctl  # fixtures
from harness import run

SOFTWARE = {("software", check) for check in ("page-faults", "task-clock", "samples")}


@pytest.fixture
def no_pmu():
    if list(Path("/sys/bus/event_source/devices").glob("cpu*")):
        pytest.skip("this machine has a PMU")


def with_result(report, result):
    found = {(check["source"], check["check"]): check["detail"]
             for check in report["checks"] if check["result"] == result}
    assert len(found) == report[result]
    return found


@pytest.mark.parametrize("daemon_of", ["pmcctl", "alone"])
def test_without_a_pmu_it_checks_software_events_and_names_the_rest(no_pmu, require, daemon_of):
    result = require(daemon_of)("selftest", "--json")
    report = json.loads(result.stdout)
    assert set(with_result(report, "passed")) == SOFTWARE
    skipped = with_result(report, "skipped")
    assert set(skipped) == {("kmod", "all"), ("perf", "all"), ("both", "agreement")}
    assert "module" in skipped["kmod", "all"] and "PMU" in skipped["perf", "all"]
    assert report["machine"]["pmu"]["present"] is False and result.stderr == ""


def test_the_text_has_a_line_for_each_check_and_a_block(no_pmu, pmcctl, client):
    lines, block, rest = pmcctl("selftest").stdout.split("```")
    assert [line.split()[0] for line in lines.split("\n\n")[0].splitlines()] == ["passed"] * 3 + ["skipped"] * 3
    assert os.uname().release in block and "3 passed, 0 failed, 3 skipped" in block
    assert socket.gethostname() not in block.split() and rest == "\n"
    assert client.call("session.list")["sessions"] == []
    assert client.call("info")["backend"]["configured"] == "auto"


def test_it_fails_if_no_check_could_run(no_pmu, start_daemon, connect, program):
    daemon = start_daemon("max-sessions=1")
    holder = connect(daemon, user="nobody")
    holder.call("session.open", events=["page-faults"], target={"pid": holder.process.pid})
    result = run(program("pmcctl/pmcctl"), "-s", daemon.socket, "selftest", "--json", user="nobody")
    assert result.returncode == 1 and "no check could run" in result.stderr
    assert set(with_result(json.loads(result.stdout), "skipped")) >= SOFTWARE


def test_a_named_socket_must_answer(offline):
    assert "absent.sock" in offline("selftest", status=1).stderr

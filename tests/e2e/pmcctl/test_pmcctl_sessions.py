# SPDX-License-Identifier: BSD-2-Clause
"""Named sessions, and the commands that describe the daemon."""

import json
import re

import pytest
from cli import first_value, pmcctl, records  # noqa: F401
from harness import about, needs_root


def test_life_of_a_named_session(pmcctl, workload):
    target = workload()

    def after_touching(pages):
        target.do("touch", pages)
        return first_value(pmcctl("read", "job", "--json").stdout)

    pmcctl("start", "job", "-e", "page-faults", "-p", target.pid)
    assert after_touching(2000) == about(2000)
    pmcctl("stop", "job")
    assert after_touching(500) == about(2000)
    assert "stopped" in pmcctl("read", "job").stdout
    pmcctl("start", "job")
    assert after_touching(1000) == about(3000)
    pmcctl("reset", "job")
    assert after_touching(100) == about(100)
    assert re.search(rf"job .* running +pid {target.pid} +page-faults", pmcctl("list").stdout)
    assert "nothing" in pmcctl("delete", "nothing", "job", status=1).stderr
    assert "job" in pmcctl("read", "job", status=1).stderr
    assert "-a, -C" in pmcctl("start", "job", status=1).stderr


def test_a_session_that_can_count_nothing_is_not_kept(pmcctl, client, workload):
    target = workload()
    if client.row(probe := client.open("cycles", {"pid": target.pid}))["state"] != "unsupported":
        pytest.skip("this machine can count cycles")
    client.call("session.close", session=probe)
    for choice in ["-e", "cycles,instructions"], ["-M", "ipc"]:
        assert "no session was started" in pmcctl("start", "job", *choice, "-p", target.pid, status=1).stderr
        assert client.sessions() == []


def test_counters_shows_who_shares(pmcctl, can_count_cpus):
    for name in "one", "two":
        pmcctl("start", name, "-e", "cs", "-C", 0)
    heading, line = pmcctl("counters").stdout.splitlines()
    assert "CLIENTS" in heading and re.search(r"cpus 0 +1 ", line)
    assert sorted(re.findall(r"/(\w+)", line)) == ["one", "two"]
    assert [row["cpu"] for row in records(pmcctl("read", "-A", "--csv", "one").stdout)] == ["0"]


@needs_root
def test_only_public_sessions_show_to_others(pmcctl, can_count_cpus):
    pmcctl("start", "secret", "-e", "faults", "-a")
    pmcctl("start", "shared", "-e", "cs", "-a", "--public")
    for command in "list", "counters":
        text = pmcctl(command, user="nobody").stdout
        assert "another user" in text and "shared" in text and "secret" not in text
    pmcctl("read", "root/shared", user="nobody")
    pmcctl("read", "root/secret", user="nobody", status=1)


def test_info_and_events(pmcctl, daemon):
    assert json.loads(pmcctl("info", "--json").stdout)["pid"] == daemon.pid
    assert re.search(rf"pid +{daemon.pid}\n", pmcctl("info").stdout)
    listing = pmcctl("events", "faults").stdout
    assert "page-faults" in listing and "task-clock" not in listing
    assert "no event matches" in pmcctl("events", "xyzzy", status=1).stderr

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl explain without a PMU, and what it does alike with one: formats, statuses and errors."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from cli import finish, offline, pmcctl  # fixtures
from harness import IS_ROOT, run, wait_for

# Each script ends by printing what the kernel says of it: seconds running, and waiting for a CPU.
REPORT = "print(*(int(n) / 1e9 for n in open('/proc/self/schedstat').read().split()[:2]))"
SPIN = "import time\nwhile time.process_time() < 0.25: sum(range(9999))\n"
FAULT = """import mmap, time
while time.process_time() < 0.3:
    with mmap.mmap(-1, 1 << 20, flags=mmap.MAP_PRIVATE) as m: m[::4096] = b'x' * 256
"""


@pytest.fixture(autouse=True)
def no_pmu(client):
    if client.call("info")["pmu"]["present"]:
        pytest.skip("this machine has a PMU")


def explain(pmcctl, *args, **options):
    result = pmcctl("explain", "--json", *args, **options)
    found = json.loads(result.stderr.splitlines()[-1])
    shares = {node["name"]: node["share"] for node in found["nodes"]}
    assert sum(node["share"] for node in found["nodes"] if node["level"] == 1) == pytest.approx(100, abs=0.001)
    assert found["method"] == "software" and "There is no PMU" in found["notes"][0]
    return found, shares, result.stdout


def python(script):
    return [sys.executable, "-S", "-c", script]


def test_running_and_sleeping_are_as_the_kernel_timed_them(pmcctl):
    found, shares, output = explain(pmcctl, *python(f"{SPIN}time.sleep(0.25)\n{REPORT}"))
    running, waiting = (100 * float(word) / found["seconds"] for word in output.split())
    assert shares["running"] + shares["faulting"] == pytest.approx(running, abs=8)
    assert shares["waiting_for_cpu"] == pytest.approx(waiting, abs=8)
    assert shares["blocked"] >= 100 * 0.25 / found["seconds"] - 8
    assert shares["user_code"] > 4 * (shares["kernel_code"] + shares["faulting"])


def test_four_children_on_one_cpu_wait_for_it_while_their_parent_sleeps(pmcctl):
    script = 'for n in 1 2 3 4; do "$@" & done; wait'
    cpu = min(os.sched_getaffinity(0))
    found, shares, _ = explain(pmcctl, "taskset", "-c", cpu, "sh", "-c", script, "sh",
                               *python(SPIN.replace("0.25", "0.15")))
    assert found["path"] == ["waiting_for_cpu"] and "--off-cpu" in found["command"]
    assert shares["waiting_for_cpu"] > 2.3 * shares["running"] and shares["blocked"] < 20


def test_faults_are_told_from_system_calls(pmcctl):
    _, faults, _ = explain(pmcctl, *python(FAULT))
    assert faults["faulting"] > 0.7 * faults["running"]
    _, calls, _ = explain(pmcctl, "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=50000")
    assert calls["kernel_code"] > 10 * calls["faulting"]


def test_a_running_process_is_explained_without_its_older_children(pmcctl, cleanup):
    sleeper = cleanup.enter_context(subprocess.Popen(
        ["sh", "-c", "timeout 60 sh -c 'while :; do :; done' & echo $!; wait"], stdout=subprocess.PIPE))
    cleanup.callback(os.kill, int(sleeper.stdout.readline()), signal.SIGTERM)
    wait_for(lambda: ") S " in open(f"/proc/{sleeper.pid}/stat").read(), "the shell to wait")
    found, shares, _ = explain(pmcctl, "-p", sleeper.pid, "--timeout", 200)
    assert found["path"] == ["blocked", "sleeping"] and shares["sleeping"] > 99
    assert found["command"].endswith(f"--off-cpu -s {pmcctl.command[2]} -p {sleeper.pid}")


@pytest.mark.skipif(not IS_ROOT, reason="needs root, to become another user")
def test_it_needs_no_root(pmcctl):
    _, shares, _ = explain(pmcctl, "sleep", 0.2, user="nobody")
    assert shares["sleeping"] > 10 * shares["running"]


def test_the_command_that_it_gives_has_the_same_words(pmcctl):
    words = ["true", "", "it's", "a b", "$HOME", "tab\there\\n'", "\x1b[2J"]
    found, _, _ = explain(pmcctl, *words)
    quoted = found["command"].partition(" -- ")[2]
    assert run("bash", "-c", f"printf '%s\\0' {quoted}").stdout.split("\0")[:-1] == words
    assert "\x1b" not in pmcctl("explain", *words).stderr


def test_a_picture_has_standard_output_to_itself_and_text_stays_text(pmcctl):
    result = pmcctl("explain", "--format", "svg", "echo", "<script>&")
    picture = ElementTree.fromstring(result.stdout)
    assert result.stderr == "<script>&\n"
    assert {element.tag.partition("}")[2] for element in picture.iter()} == {
        "svg", "style", "rect", "text", "path"}
    assert "echo <script>&" in "".join(picture.itertext())


def test_the_status_is_the_commands(pmcctl):
    assert "bottleneck" in pmcctl("explain", "sh", "-c", "exit 7", status=7).stderr
    assert "bottleneck" not in pmcctl("explain", "no-such-program", status=127).stderr
    assert "bottleneck" in pmcctl("explain", "--timeout", 50, "sleep", 600).stderr
    assert "cannot write" in pmcctl("explain", "-o", "/dev/full", "true", status=125).stderr


def test_a_lost_daemon_is_reported_and_the_command_goes_on(pmcctl, daemon):
    process = pmcctl.spawn("explain", "sh", "-c", "echo; read line")
    process.stdout.readline()
    daemon.kill()
    assert "the counts are lost" in process.stderr.readline()
    assert finish(process)[0] == 125


@pytest.mark.parametrize("args, message", [
    ([], "name what to explain"),
    (["--level", "10", "true"], "--level takes 1 to 9"),
    (["--format", "png", "true"], "table, json or svg"),
    (["--json", "--format", "svg", "true"], "choose one format"),
    (["-a", "-p", "1"], "choose one target"),
    (["-G", "system.slice/*"], "one cgroup, by its path"),
    (["-G", "a.slice", "-G", "b.slice"], "one cgroup, by its path"),
])
def test_bad_usage(offline, args, message):
    assert message in offline("explain", *args, status=2).stderr


@pytest.mark.parametrize("command", [["explain"], ["stat"], ["stat", "--json"], ["stat", "-I", 100], ["report", "-i"]],
                         ids=str)
def test_a_run_with_no_results_leaves_the_last_ones(pmcctl, folder, command):
    path, earlier = folder / "out", "earlier results\n" * 1000
    path.write_text(earlier)
    name, *flags = command
    assert run(*pmcctl.command, name, "-o", path, *map(str, flags), folder / "absent").returncode != 0
    assert path.read_text() == earlier
    if name != "report":
        pmcctl(name, "-o", path, *flags, "true")
        assert path.stat().st_size > 0 and "earlier" not in path.read_text()

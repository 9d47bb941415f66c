# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl top, in a real terminal and off one."""

import hashlib
import os
import re
import shlex
import shutil
import unicodedata

import pytest
from cgroups import tree  # noqa: F401
from cli import Pmcctl, pmcctl  # noqa: F401
from harness import run, wait_for


@pytest.fixture
def terminal(folder, cleanup):
    """terminal("send-keys", "q") gives an order to a tmux of this test's own."""
    if shutil.which("tmux") is None:
        pytest.skip("tmux is not installed")
    command = ["tmux", "-u", "-f", os.devnull, "-S", folder / "tmux"]
    cleanup.callback(run, *command, "kill-server")

    def order(*words):
        result = run(*command, *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return order


def test_rates_are_those_of_the_work(pmcctl, client, can_count_cpus):
    client.open("cpu-clock", {"cpus": "0"}, name="clock")
    frame = pmcctl("top", "-e", "cpu-clock", "-I", 500, "--interval-count", 2).stdout.split("pmcd 0")[-1]

    def msec(pattern):
        number, multiple = re.search(pattern + r" +([\d.]+)(K?) ", frame.replace("\n", " \n"), re.M).groups()
        return float(number) * (1000 if multiple else 1)

    # A CPU's clock counts a thousand milliseconds a second, busy or not.
    assert msec("^all") == pytest.approx(1000 * os.cpu_count(), rel=0.2)
    assert msec("^0") == pytest.approx(1000, rel=0.2)
    assert msec(r"^\w+/clock") == pytest.approx(1000, rel=0.2)
    assert re.search(r"^perf +cpu-clock .*/clock", frame, re.M)


def test_an_ordinary_user_is_told_what_is_missing(pmcctl, client, can_count_cpus):
    client.open("faults", {"cpus": "all"}, name="secret")
    frame = pmcctl("top", "-I", 1, "--interval-count", 1, user="nobody").stdout
    assert "CPUs: counting whole CPUs needs root" in frame
    assert "1 private session" in frame and "secret" not in frame


def test_refreshing_leaves_a_free_pmu_alone(start_sim, program, cleanup):
    """Taking it for an instant could make someone's perf fail."""
    sim = start_sim()
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), sim.daemon.socket, cleanup)

    def top(frames):
        before = sim.status()["requests"]
        text = pmcctl("top", "-e", "duration_time", "-I", 1, "--interval-count", frames).stdout
        return text, sim.status()["requests"] - before

    text, requests = top(5)
    assert requests == top(1)[1] and text.count("not in use") == 5
    sim.client.open("cycles", {"cpus": "all"})
    text = top(1)[0]
    assert "through kmod" in text and "free" in text


def test_at_80_columns_while_resizing_and_restarting(start_daemon, connect, program, terminal, folder,
                                                     can_count_cpus):
    settings = {"socket": folder / "pmcd.sock"}
    daemon = start_daemon(f"state-dir={folder}/state", **settings)
    client = connect(daemon)
    for number in range(30):
        client.open("faults", {"cpus": "all"}, name=f"s{number:02}")
    top = shlex.join([str(program("pmcctl/pmcctl")), "-s", str(daemon.socket), "top", "-I", "100"])
    terminal("new-session", "-d", "-x", 80, "-y", 24, f"echo before; {top}; echo status $?; stty; read line")

    def shows(*texts, without=()):
        def look():
            screen = terminal("capture-pane", "-p")
            right = all(text in screen for text in texts) and not any(text in screen for text in without)
            return screen.splitlines() if right else None

        return wait_for(look, f"{texts} on the screen")

    lines = shows("faults/s", "/s00", "more", "CLIENTS", "q quit", without=["/s29 ", "before"])
    assert lines[0].startswith("pmcd") and "q quit" in lines[23]
    assert any(line.endswith(">") and len(line) == 80 for line in lines)
    terminal("send-keys", "2", *["j"] * 40)
    shows("SESSION", "/s29", without=["/s00", "CLIENTS", "more"])
    terminal("send-keys", "0")
    terminal("resize-window", "-x", 120, "-y", 60)
    assert "q quit" in shows("/s00 ", "/s29 ", "CLIENTS", without=["more"])[59]
    terminal("resize-window", "-x", 12, "-y", 3)
    shows("pmcd 0", "q quit")
    terminal("resize-window", "-x", 80, "-y", 24)

    daemon.kill()
    shows("q quit", without=["SESSION"])
    start_daemon(f"state-dir={folder}/state", **settings)
    shows("faults/s", "partial")
    terminal("send-keys", "q")
    shows("before", "status 0", "speed", without=["-icanon", "-echo ", "q quit"])


def test_wide_and_combining_characters_keep_their_columns(client, program, daemon, terminal, can_count_cpus):
    def cells(text):
        return sum(1 + (unicodedata.east_asian_width(each) == "W") - bool(unicodedata.combining(each)) for each in text)

    for name in "plain", "\u8a08\u6e2c" * 4, "e\u0301" * 8:
        client.open("faults", {"cpus": "0"}, name=name)
    client.open("faults", {"cpus": "0"}, name="\u5e45" * 20)
    top = shlex.join([str(program("pmcctl/pmcctl")), "-s", str(daemon.socket), "top", "-I", "100"])
    terminal("new-session", "-d", "-x", 120, "-y", 40, top)
    terminal("send-keys", "2")

    def rows(holding):
        found = [line for line in terminal("capture-pane", "-p").splitlines() if re.match(holding, line)]
        return found if len(found) == 4 else None

    assert len({cells(line.partition(" faults")[0]) for line in wait_for(lambda: rows(r"\w+/.* faults"), "rows")}) == 1
    for width in 30, 31:
        terminal("resize-window", "-x", width, "-y", 40)
        wait_for(lambda: {cells(line) for line in rows(r"\w+/.*>$") or []} in ({width}, {width, width - 1}), "the cut")


def test_250_containers_in_a_terminal(program, daemon, terminal, tree):
    ids = [hashlib.sha256(bytes([number])).hexdigest() for number in range(250)]
    paths = [f"kubepods-burstable.slice/cri-containerd-{each}.scope" for each in ids]
    tree.make(*paths)
    top = shlex.join([str(program("pmcctl/pmcctl")), "-s", str(daemon.socket), "top", "--by", "cgroup", "-I", "200",
                      "-e", "cpu-clock,cs,faults", "-G", tree("*/*"), "--no-rest"])
    terminal("new-session", "-d", "-x", 80, "-y", 24, top)

    def first_row_is(container, order, work=lambda: None):
        def look():
            work()
            lines = terminal("capture-pane", "-p").splitlines()
            return lines[2].endswith(f"250 cgroups, by {order}") and f"-{container[:12]}.scope" in lines[5] and lines

        return wait_for(look, f"{container} at the top")

    lines = first_row_is(ids[100], "%CPU", lambda: tree.work(paths[100], 100))
    assert lines[4].split() == ["%CPU", "cs", "faults", "CGROUP"] and "... 234 more" in lines
    assert all(len(line) == 80 and line.endswith(".scope") for line in lines[5:21])
    terminal("send-keys", ">", "Right")
    first_row_is(ids[200], "faults", lambda: tree.work(paths[200], 100))
    terminal("send-keys", ">", ">")
    first_row_is(min(ids), "CGROUP")
    terminal("send-keys", "r")
    first_row_is(max(ids), "CGROUP in reverse")
    terminal("send-keys", "j", "j")

    def scrolled():
        lines = terminal("capture-pane", "-p").splitlines()
        return lines[5] == "... 3 above" and f"-{sorted(ids)[-4][:12]}.scope" in lines[6] and "... 232 more" in lines

    wait_for(scrolled, "the fourth row below a count of those above it")

# SPDX-License-Identifier: BSD-2-Clause
"""docs/security.md against the tests and the daemon, and those of its rules that no other file tests."""

import re
import stat
import subprocess
from pathlib import Path

import pytest
from client import Refusal
from harness import ROOT, needs_root, run, wait_for
from simulator import MS, USER_RATES

RULES, KNOWN_GAPS = (ROOT / "docs/security.md").read_text().split("## Known gaps")
CPU_0 = {"cpus": "0"}


def rows():
    """Each row of each table, by its column's heading."""
    for table in re.findall(r"(?:^\|.*\n)+", RULES, re.M):
        head, _, *body = ([cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines())
        yield from (dict(zip(head, cells, strict=True)) for cells in body)


def list_items(text):
    return [" ".join(item.split()) for item in re.findall(r"^- (.*\n(?:  .*\n)*)", text, re.M)]


def named_tests():
    """The names of each rule's tests, by a phrase of the rule."""
    text = (ROOT / "tests/e2e/data/security_rules.txt").read_text()
    return {phrase: names.split() for phrase, names in re.findall(r"^([^#\s].*)\n((?: +\S+\n)+)", text, re.M)}


def documented_default(key):
    if key == "None":
        return int(re.search(r"A line may hold (\d+) MiB", (ROOT / "proto/protocol.md").read_text())[1]) << 20
    entry = (ROOT / "pmcd/pmcd.conf.5").read_text().split(f".It Ic {key} ")[1].split("\n.It ")[0]
    number, suffix = re.search(r"\((\d+)(M?)[);,]", entry).groups()
    return int(number) << (20 if suffix else 0)


def test_every_rule_has_a_test():
    rules = [" ".join(row.values()) for row in rows()] + list_items(RULES)
    phrases = named_tests()
    assert len(rules) > 40
    assert [rule for rule in rules if not any(phrase in rule for phrase in phrases)] == []
    statements = rules + list_items(KNOWN_GAPS)
    assert [phrase for phrase in phrases if sum(phrase in each for each in statements) != 1] == []


def test_every_test_that_is_named_exists():
    for names in named_tests().values():
        for folder, file, name in (re.fullmatch(r"(?:(\w+)/)?(\w+)\.(\w+)", each).groups() for each in names):
            (path,) = (ROOT / "tests" / (folder or "e2e")).rglob(f"test_{file}.py")
            assert f"\ndef test_{name}(" in path.read_text(), name


def test_the_limits_are_those_of_the_daemon(start_daemon, connect):
    limits = [(row["Key"].strip("`"), row["In `info`"].strip("`"), documented_default(row["Key"].strip("`")))
              for row in rows() if "Key" in row]

    def reported(*settings):
        return connect(start_daemon(*settings), user="nobody").call("info")["limits"]

    defaults = {name: default for _, name, default in limits}
    defaults["descriptors"] = min(defaults["descriptors"], int(run("sh", "-c", "ulimit -Hn").stdout) // 2)
    assert reported() == defaults
    changed = {name: default + (key != "None") for key, name, default in limits}
    assert reported(*(f"{key}={changed[name]}" for key, name, _ in limits if key != "None")) == changed


def test_only_root_changes_the_backend(start_daemon, connect):
    daemon = start_daemon("group=nogroup")
    member, root = connect(daemon, user="nobody"), connect(daemon)
    assert member.refused("backend.set", backend="perf").name == "denied"
    assert root.call("info")["backend"]["configured"] == "auto"
    assert root.call("backend.set", backend="perf")["configured"] == "perf"


@pytest.mark.parametrize("model, event", [
    ("skx,smt", "cpu/event=0xc4,any/u"), ("skx,smt", "r2000c4:u"), ("skx,smt", "cpu/config=0x2000c4/u"),
    ("k10c", "r1e0"), ("nhm", "uncore/event=0x2c,umask=0xf/"),
])
def test_the_sibling_and_the_package_are_roots(start_sim, connect, model, event):
    sim = start_sim(model, settings=["group=nogroup"])
    refusal = connect(sim.daemon, user="nobody").refused_open(event, CPU_0)
    assert refusal.name == "denied" and "needs root" in refusal.message
    sim.client.open(event, CPU_0)


@pytest.mark.parametrize("event", ["r200c4:u", "r300c4", "cpu/config=0x200c4/u"])
def test_a_raw_code_cannot_switch_on_kernel_mode(start_sim, connect, event):
    """Bit 17 of an event select counts ring 0."""
    sim = start_sim()
    nobody = connect(sim.daemon, user="nobody")
    pid = sim.adopt(nobody.process)
    assert nobody.refused_open("r200c4", {"pid": pid}).name == "denied"
    session = nobody.open(event, {"pid": pid})
    sim.do("switch", 0, pid)
    sim.advance(MS)
    assert sim.truth(task=pid, rings=["kernel"])["branches"] > 0
    assert nobody.value(session) == 1000 * USER_RATES["branches"]


def test_users_together_cannot_fill_the_kernel(start_sim, connect):
    """A session that waits for an exec takes two of the module's contexts."""
    sim = start_sim(settings=["max-sessions=2000"])

    def fill(client):
        client.process.do("hire", 1024)
        tids = [int(task.name) for task in Path(f"/proc/{client.process.pid}/task").iterdir()]
        for opened, tid in enumerate(tids):
            sim.do("spawn", client.process.pid, tid)
            try:
                client.open("branches:u", {"tid": tid}, start="exec")
            except Refusal as refusal:
                assert refusal.name == "limit" and "overlap" in refusal.message
                return opened
        return None

    assert [fill(connect(sim.daemon, user=user)) for user in ("nobody", "daemon", "bin")] == [1024, 1024, 0]
    sim.client.open("branches:u", {"pid": sim.adopt(connect(sim.daemon, user="root").process)})


def test_a_users_daemon_turns_others_away(start_daemon, connect):
    daemon = start_daemon(user="nobody")
    daemon.socket.chmod(0o666)
    assert connect(daemon, user="daemon").receive()["error"]["data"]["name"] == "denied"
    assert [connect(daemon, user=user).call("info")["caller"]["user"] for user in ("nobody", "root")] == ["nobody", "root"]


def test_the_daemon_opens_no_network_socket(daemon, client, workload):
    client.open("faults:u", {"pid": workload().pid}, name="job")
    unix = {line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()}
    sockets = set(re.findall(r"socket:\[(\d+)\]", " ".join(daemon.descriptors())))
    netlink = [line.split() for line in Path("/proc/net/netlink").read_text().splitlines()]
    uevents = {row[-1] for row in netlink if row[1] == "15"}
    assert len(sockets & unix) >= 2 and sockets <= unix | uevents and len(sockets & uevents) <= 1


def test_saved_sessions_are_private(start_daemon, connect, workload, folder, can_count):
    daemon = start_daemon(f"state-dir={folder}/state", umask=0)
    connect(daemon).open("faults:u", {"pid": workload().pid}, name="job")
    files = wait_for(lambda: list((folder / "state").glob("*.session")), "the session's file")
    assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [0o600]


@needs_root
def test_the_exporter_stays_on_the_loopback(program, cleanup):
    """In a network namespace of its own, so that the machine's port is left alone."""
    if run("unshare", "--net", "true").returncode != 0:
        pytest.skip("cannot make a network namespace")
    exporter = cleanup.enter_context(subprocess.Popen(
        ["unshare", "--net", program("pmcctl/pmcctl"), "export"], stderr=subprocess.PIPE, text=True))
    cleanup.callback(exporter.terminate)
    assert "127.0.0.1:9763" in exporter.stderr.readline()

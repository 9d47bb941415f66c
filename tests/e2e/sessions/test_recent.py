# SPDX-License-Identifier: BSD-2-Clause
"""The recent window: on the simulator's clock, against its true counts, and on the host."""

import json
import random
import re

import pytest
from cli import Pmcctl, records
from harness import ROOT, about, wait_for
from simulator import MS, SECOND, USER_RATES

ALL = {"cpus": "all"}


class History:
    """Moves the clock in steps, and remembers the truth after each."""

    def __init__(self, sim, step_ns):
        self.sim, self.step_ns, self.now = sim, step_ns, 0
        self.truths = {0: sim.truth(rings=["user"])}

    def run(self, steps):
        for _ in range(steps):
            self.sim.advance(self.step_ns)
            self.now += self.step_ns
            self.truths[self.now] = self.sim.truth(rings=["user"])

    def truth(self, signal, window):
        return self.truths[self.now][signal] - self.truths[self.now - int(window["elapsed_ns"])][signal]


def recent(client, name="s"):
    return client.row(name, recent=True)["recent"]


@pytest.mark.parametrize("scrape_s", [5, 15, 60, 200])
def test_the_window_is_true_and_about_a_minute_however_often_it_is_read(start_sim, connect, scrape_s):
    sim = start_sim(repeatable=True)
    sim.client.open("instructions:u", ALL, name="s", public=True)
    reader, history, chance = connect(sim.daemon, user="nobody"), History(sim, 5 * SECOND), random.Random(1)
    while history.now < 400 * SECOND:
        sim.do("rate", sim.cpus, "user", "instructions", chance.randrange(100, 4000))
        history.run(scrape_s // 5)
        for client in reader, sim.client:
            (row,) = client.read("root/s", recent=True, per_cpu=True)["counts"]
            window = row["recent"]
            assert min(54 * SECOND, history.now) <= int(window["elapsed_ns"]) <= 90 * SECOND
            assert (window["state"], int(window["value"])) == ("exact", history.truth("instructions", window))
            assert sum(int(cpu["recent"]["value"]) for cpu in row["cpus"]) == int(window["value"])


def test_a_scraped_session_is_read_no_more_often(start_sim, connect):
    sim = start_sim(repeatable=True, settings=["session=s -e instructions:u -a"])
    reader, history = connect(sim.daemon, user="nobody"), History(sim, 5 * SECOND)
    history.run(1)
    for _ in range(10):
        reader.read("system/s", recent=True)
        before = sim.status()["requests"]
        history.run(3)
        assert sim.status()["requests"] == before


def test_a_metric_follows_the_present_in_every_output(start_sim, program, cleanup):
    sim = start_sim(repeatable=True, settings=["session=s -M ipc,topdown -a"])
    pmcctl, history = Pmcctl(program("pmcctl/pmcctl"), sim.daemon.socket, cleanup), History(sim, 15 * SECOND)
    sim.set_rates({"kernel": dict.fromkeys(USER_RATES, 0), "user": {"instructions": 500, "cycles": 2000}})
    history.run(8)
    sim.set_rates({"user": {"instructions": 6000, "frontend-slots": 2000}})
    history.run(6)

    ipc = json.loads(pmcctl("read", "--recent", "--json", "system/s").stdout)["metrics"][0]
    assert ipc["recent"]["value"] == 3 and ipc["value"] == pytest.approx((8 * 0.25 + 6 * 3) / 14)
    seconds = int(ipc["recent"]["elapsed_ns"]) // SECOND
    table = pmcctl("read", "--recent", "system/s").stdout
    assert re.search(rf"recent window(.*\n)* +3\.00 +ipc(.*\n)* +{seconds}\.0+ s +elapsed", table), table
    (row,) = [row for row in records(pmcctl("read", "--recent", "--csv", "system/s").stdout) if row["event"] == "cycles"]
    assert (int(row["value"]), int(row["elapsed_ns"])) == (4_000_000_000 * seconds, seconds * SECOND)

    page = pmcctl("export", "--once").stdout
    values = dict(re.findall(r'^pmcd_recent_(?:metric|event_rate)\{.*"([\w-]+)"\} (\S+)$', page, re.M))
    assert (float(values["ipc"]), float(values["cycles"])) == (3, 4e9)
    assert float(values["frontend-bound"]) == pytest.approx(100 * 2000 / (4 * 2000))
    (panel,) = [panel for panel in json.loads((ROOT / "docs/prometheus/dashboard.json").read_text())["panels"]
                if panel["title"] == "Top-down"]
    graphed = re.search(r'^pmcd_recent_metric\{.*metric=~"(.*)"', panel["targets"][0]["expr"])[1]
    assert sum(float(value) for name, value in values.items() if re.fullmatch(graphed, name)) == pytest.approx(100)


def test_the_intervals_of_a_window_hold_the_truth(start_sim):
    sim = start_sim(repeatable=True, settings=["recent-window=4"])
    signals = ["loads", "stores", "calls", "returns", "l1d-misses", "l1i-misses", "multiplies", "flops", "conditionals"]
    raw = sim.raw_events()
    signals = [signal for signal in signals if signal in raw]
    sim.client.open([f"{raw[signal]}:u" for signal in signals], ALL, name="s")
    history, chance, held, widths = History(sim, 50 * MS), random.Random(2), [], []
    for step in range(600):
        signal = chance.choice(signals)
        sim.do("rate", sim.cpus, "user", signal, chance.randrange(1, 3 * USER_RATES[signal]))
        history.run(1)
        if step % 40 != 39 or step < 100:
            continue
        for signal, row in zip(signals, sim.client.read("s", recent=True)["counts"]):
            window = row["recent"]
            assert window["state"] == "estimated"
            held.append(int(window["low"]) <= history.truth(signal, window) <= int(window["high"]))
            widths.append((int(window["high"]) - int(window["low"])) / int(window["value"]))
    assert len(held) > 50 and sum(held) >= 0.9 * len(held) and sorted(widths)[len(widths) // 2] < 0.05


def test_stopping_resetting_and_a_new_cpu(start_sim):
    sim = start_sim(cpus="0,2", repeatable=True)
    history, client = History(sim, 15 * SECOND), sim.client
    client.open("instructions:u", ALL, name="s")
    history.run(10)
    client.call("session.stop", session="s")
    history.run(1)
    assert 0 < int(recent(client)["elapsed_ns"]) <= 75 * SECOND
    history.run(40)
    assert (recent(client)["state"], recent(client)["value"]) == ("uncounted", None)

    for method, steps in ("start", 2), ("reset", 1):
        client.call(f"session.{method}", session="s")
        history.run(steps)
        window = recent(client)
        assert int(window["elapsed_ns"]) == steps * 15 * SECOND
        assert int(window["value"]) == history.truth("instructions", window)

    sim.do("online", "0-2")
    history.run(8)
    (row,) = client.read("s", recent=True, per_cpu=True)["counts"]
    assert (row["state"], row["recent"]["state"]) == ("partial", "exact")
    expected = USER_RATES["instructions"] * int(row["recent"]["elapsed_ns"]) // 1000
    assert [int(cpu["recent"]["value"]) for cpu in row["cpus"]] == [expected, 0, expected]


def test_a_cgroups_window_is_exact_again_after_a_restart(cgroup, start_daemon, connect, workload, folder):
    def start():
        return start_daemon(f"state-dir={folder}/state", f"session=s -e faults -G {cgroup.name}/*")

    def read(client):
        (row,) = [row for row in client.read("system/s", recent=True)["counts"] if row["cgroup"].endswith("/a")]
        return row

    (cgroup / "a").mkdir()
    daemon, process = start(), workload()
    process.join(cgroup / "a")
    process.do("touch", 3000)
    assert int(read(connect(daemon))["recent"]["value"]) == about(3000)
    daemon.stop()
    client = connect(start())
    process.do("touch", 1000)
    row = read(client)
    assert (row["state"], int(row["value"]), row["high"]) == ("partial", about(4000), None)
    assert (row["recent"]["state"], int(row["recent"]["high"])) == ("exact", about(1000))


def test_a_gap_shows_for_as_long_as_its_cause_lasts(start_daemon, connect, workload, workload_path, setuid_program,
                                                    can_count):
    client, process = connect(start_daemon("recent-window=1")), workload()
    client.open("faults:u", {"pid": process.pid}, name="s")
    setuid_program.write_bytes(workload_path.read_bytes())
    setuid_program.chmod(0o4755)
    process.become(setuid_program)
    missed_from = int(client.read("s")["elapsed_ns"])

    def window_after_the_exec():
        reading = client.read("s", recent=True)
        return int(reading["elapsed_ns"]) - int(reading["recent_ns"]) > missed_from and reading["counts"][0]["recent"]

    window = wait_for(window_after_the_exec, "the window to move on")
    assert window["state"] == "partial" and "setuid" in window["reason"]


def test_only_named_sessions_have_a_window(start_daemon, connect, workload, can_count):
    client, target = connect(start_daemon()), {"pid": workload().pid}
    unnamed = client.open("faults:u", target)
    client.open("faults:u", target, name="s")
    assert "named" in client.refused("session.read", session=unnamed, recent=True).message
    assert ["recent_ns" in each["reading"] for each in client.sessions(readings=True, recent=True)] == [False, True]
    assert "recent" not in client.row("s")
    client.call("session.subscribe", session="s", interval_ms=1, recent=True)
    assert client.notification()["params"]["counts"][0]["recent"]["value"] == "0"

    client = connect(start_daemon("recent-window=0"))
    client.open("faults:u", target, name="s")
    assert "recent-window" in client.refused("session.read", session="s", recent=True).message

# SPDX-License-Identifier: BSD-2-Clause
"""More events than counters, through the module, against the model's true counts."""

import itertools
import random
import re

import pytest
from cli import Pmcctl
from client import Refusal, check_row
from harness import wait_for
from simulator import MS, SECOND, USER_RATES

ALL = {"cpus": "all"}

# None of these has a fixed counter.
SIGNALS = [
    "branches", "branch-misses", "conditionals", "calls", "returns", "loads", "stores",
    "l1d-misses", "l1i-misses", "dtlb-misses", "cache-references", "cache-misses",
]


@pytest.fixture
def sim(start_sim):
    return start_sim("skx,counters=4")


def events(sim, signals, suffix=":u"):
    raw = sim.raw_events()
    return [raw[name] + suffix for name in signals]


def others(count):
    """Distinct events that the model counts as "other"."""
    return [f"r{n + 1:02x}7e:u" for n in range(count)]


def truth(sim, **where):
    return sim.truth(rings=["user"], **where)


def share(row):
    return int(row["running_ns"]) / int(row["enabled_ns"])


def holds(row, count):
    return row["state"] in ("exact", "estimated") and int(row["low"]) <= count <= int(row["high"])


def run_phases(sim, rng, ns, cpus=None):
    """Each signal changes its rate every 20 to 200 ms."""
    while ns > 0:
        rates = {name: int(USER_RATES[name] * rng.uniform(0.2, 2)) for name in SIGNALS}
        sim.set_rates({"user": rates}, cpus)
        sim.advance(step := min(ns, rng.randrange(20 * MS, 200 * MS)))
        ns -= step


def running_task(sim, process, cpu=0):
    sim.do("switch", cpu, pid := sim.adopt(process))
    return pid


@pytest.mark.parametrize("form, suffix, distinct", [("{}", ":u", 4), ("{}", ":uD", 4), ("{{{}}}", ":u", 3)],
                         ids=["plain", "pinned", "group"])
def test_an_event_that_is_named_twice_fits(sim, form, suffix, distinct):
    """It takes one of the four counters, except that a group must have room for each member."""
    names = [SIGNALS[0], *SIGNALS[:distinct]]
    session = sim.client.open(form.format(",".join(events(sim, names, suffix))), ALL)
    sim.advance(SECOND)
    assert sim.exact(session) == [truth(sim)[name] for name in names]


def test_nothing_rotates_while_all_fit(sim):
    fits = sim.client.open([*events(sim, SIGNALS[:4]), "instructions", "cycles"], ALL)
    sim.advance(SECOND)
    assert (sim.status()["timers"], sim.status()["ticks"]) == (0, 0)
    assert sim.exact(fits)[:4] == [truth(sim)[name] for name in SIGNALS[:4]]

    extra = sim.client.open(events(sim, SIGNALS[4:5]), ALL)
    sim.advance(SECOND)
    assert sim.status()["timers"] == 2
    assert [row["state"] for row in sim.rows(fits)] == ["estimated"] * 4 + ["exact"] * 2

    sim.client.call("session.close", session=extra)
    sim.client.read(fits, lap=True)
    sim.advance(SECOND)
    assert sim.status()["timers"] == 0
    assert {row["lap"]["state"] for row in sim.client.read(fits, lap=True)["counts"]} == {"exact"}


@pytest.mark.parametrize("settings, ticks", [((), 250), (("slice-ms=1",), 1000)])
def test_slices_last_as_configured_and_leave_no_counter_idle(start_sim, settings, ticks):
    sim = start_sim("zen2", "0", settings)
    session = sim.client.open(others(15), ALL)
    sim.advance(SECOND)
    assert sim.status()["ticks"] == pytest.approx(ticks, rel=0.05)
    assert sum(int(row["running_ns"]) for row in sim.rows(session)) == 6 * SECOND


@pytest.mark.parametrize("target", ["cpus", "process"])
def test_totals_and_laps_of_phased_work_lie_within_their_bounds(sim, workload, target):
    rng = random.Random(1)
    pid = running_task(sim, workload().process)
    where, target = ({}, ALL) if target == "cpus" else ({"task": pid}, {"pid": pid})
    session = sim.client.open(events(sim, SIGNALS), target)
    before, hits = truth(sim, **where), []
    for lap in range(20):
        sim.do("idle", lap % 2)
        sim.do("switch", 1 - lap % 2, pid)
        run_phases(sim, rng, 500 * MS)
        rows, now = sim.client.read(session, lap=True)["counts"], truth(sim, **where)
        hits += [holds(row["lap"], now[n] - before[n]) for row, n in zip(rows, SIGNALS)]
        before = now
    assert sum(hits) >= 0.9 * len(hits)
    for row, name in zip(rows, SIGNALS):
        assert int(row["value"]) == pytest.approx(now[name], rel=0.03)
        assert int(row["high"]) - int(row["low"]) < 0.1 * now[name]


@pytest.mark.parametrize("target", ["cpus", "threads"])
def test_work_in_step_on_many_cpus_does_not_narrow_the_bounds_unduly(start_sim, workload, target):
    sim = start_sim("zen2", "0-63")
    rng = random.Random(7)
    pid = running_task(sim, workload().process)
    for cpu in range(1, 64):
        sim.do("clone", pid, tid := (1 << 22) + cpu)
        sim.do("switch", cpu, tid)
    session = sim.client.open(others(18), ALL if target == "cpus" else {"pid": pid})
    before, hits = truth(sim)["other"], []
    for _ in range(10):
        for _ in range(60):
            sim.do("rate", sim.cpus, "user", "other", rng.randrange(1000))
            sim.advance(rng.randrange(10 * MS))
        rows, now = sim.client.read(session, lap=True)["counts"], truth(sim)["other"]
        hits += [holds(row["lap"], now - before) for row in rows]
        before = now
    assert sum(hits) >= 0.85 * len(hits)


def test_what_a_cpu_missed_during_a_process_is_filled_at_that_rate(sim, workload):
    wide = sim.client.open(events(sim, ["loads"]), {"cpus": "0"})
    pid = running_task(sim, workload().process)
    sim.client.open(others(11), {"pid": pid})
    for _ in range(100):
        for rate, task in (900, ["switch", 0, pid]), (1, ["idle", 0]):
            sim.do(*task)
            sim.do("rate", 0, "user", "loads", rate)
            sim.advance(3 * MS)
    row = sim.client.row(wide)
    assert share(row) < 0.8
    assert int(row["value"]) == pytest.approx(truth(sim, cpus=0)["loads"], rel=0.001)


def test_threads_that_run_for_less_than_a_slice(sim, workload):
    pid = running_task(sim, workload().process)
    session = sim.client.open(events(sim, SIGNALS), {"pid": pid})
    for _ in range(200):
        sim.do("switch", 0, pid)
        sim.advance(700_000)
        sim.do("idle", 0)
        sim.advance(5 * MS)
    counts = truth(sim, task=pid)
    for row, name in zip(sim.rows(session), SIGNALS):
        assert int(row["value"]) == pytest.approx(counts[name], rel=0.001)


def test_instructions_show_the_work_that_was_missed(sim):
    """Bursts of 4 ms are too short to interpolate, but all signals move together."""
    rng = random.Random(2)
    session = sim.client.open(others(12), {"cpus": "0"})
    for step in range(800):
        if step == 200:
            sim.client.read(session, lap=True)
            before = truth(sim, cpus=0)["other"]
        busy = rng.choice([1, 1, 1, 30])
        sim.set_rates({"user": {"instructions": 100 * busy, "other": 20 * busy}}, 0)
        sim.advance(4 * MS)
    laps = [int(row["lap"]["value"]) for row in sim.client.read(session, lap=True)["counts"]]
    assert laps == pytest.approx([truth(sim, cpus=0)["other"] - before] * 12, rel=0.03)


def test_a_noisy_event_gets_more_time(sim):
    rng = random.Random(3)
    session = sim.client.open(events(sim, SIGNALS), {"cpus": "0"})

    def favoured():
        for _ in range(100):
            sim.do("rate", 0, "user", "loads", rng.choice([1, 1, 1000]))
            sim.advance(4 * MS)
        rows = sim.client.read(session, lap=True)["counts"]
        return share(rows[SIGNALS.index("loads")]["lap"]) > 0.8

    wait_for(favoured, "a table that favours the noisy event")


def test_an_event_of_one_kind_of_core_is_not_filled_on_the_other(start_sim, workload):
    sim = start_sim("adl")
    pid = running_task(sim, workload().process)
    wanted = [f"cpu_core/event=0x7e,umask={n}/u" for n in range(1, 13)]
    wanted += [f"cpu_atom/event=0x7e,umask={n}/u" for n in range(1, 13)]
    session = sim.client.open(wanted, {"pid": pid})
    for cpu, ms in [(0, 300), (1, 900)] * 3:
        sim.do("idle", 1 - cpu)
        sim.do("switch", cpu, pid)
        sim.advance(ms * MS)
    values = [int(row["value"]) / USER_RATES["other"] / 1000 for row in sim.rows(session)]
    assert values == pytest.approx([900] * 12 + [2700] * 12, rel=0.001)


@pytest.mark.parametrize("shared", [False, True])
def test_two_hundred_events_do_not_starve_another_users_two(start_sim, connect, shared):
    sim = start_sim("skx,counters=4", "0", ["group=nogroup"])
    many = sim.client.open(others(200), ALL)
    nobody = connect(sim.daemon, user="nobody")
    two = nobody.open(others(2) if shared else events(sim, SIGNALS[:2]), ALL)
    for _ in range(4):
        sim.advance(2 * SECOND)
    assert min(share(row) for row in nobody.read(two)["counts"]) > 0.95
    assert min(share(row) for row in sim.rows(many)) > 0.002


def test_a_users_process_has_its_share_beside_cpu_wide_events(sim, connect):
    sim.client.open(others(200), ALL)
    nobody = connect(sim.daemon, user="nobody")
    session = nobody.open(events(sim, SIGNALS[:4]), {"pid": running_task(sim, nobody.process.process)})
    sim.advance(SECOND)
    assert [share(row) for row in nobody.read(session)["counts"]] == pytest.approx([0.5] * 4, abs=0.06)


def test_forks_cannot_multiply_a_users_events_without_end(sim, connect, workload):
    """Each child that has a session of its own needs a plan with all of its parent's events."""
    nobody = connect(sim.daemon, user="nobody")
    parent = sim.adopt(nobody.process)
    groups = ["{" + ",".join(three) + "}" for three in itertools.combinations(others(13), 3)]
    large = [nobody.open(groups, {"pid": parent}) for _ in range(4)]
    with pytest.raises(Refusal, match="overlap"):
        for _ in range(20):
            sim.do("fork", parent, child := workload(user="nobody").pid)
            nobody.open(others(1), {"pid": child})
    nobody.call("session.close", session=large[0])
    nobody.open(others(1), {"pid": child})


def test_a_group_takes_its_turns_together(sim):
    group = "{" + ",".join(events(sim, SIGNALS[:3])) + "}:W"
    session = sim.client.open([group, *events(sim, SIGNALS[3:])], ALL)
    run_phases(sim, random.Random(4), SECOND)
    rows = sim.rows(session)[:3]
    assert len({row["running_ns"] for row in rows}) == 1 and 0.2 < share(rows[0]) < 0.5


def test_pinned_events_stay_exact_whatever_comes_later(sim, workload):
    pinned = sim.client.open(events(sim, SIGNALS[:2], ":uD"), ALL)
    pid = running_task(sim, workload().process)
    own = sim.client.open(events(sim, SIGNALS[2:3], ":uD"), {"pid": pid})
    crowd = [sim.client.open(others(10), target) for target in (ALL, {"pid": pid})]
    run_phases(sim, random.Random(5), SECOND)
    for target in ALL, {"pid": pid}:
        assert sim.client.refused_open(events(sim, SIGNALS[3:5], ":uD"), target).name == "busy"
        sim.advance(100 * MS)
    assert sim.exact(pinned) == [truth(sim)[name] for name in SIGNALS[:2]]
    assert sim.exact(own) == [truth(sim, task=pid)[SIGNALS[2]]]
    assert {row["state"] for session in crowd for row in sim.rows(session)} == {"estimated"}


def test_processes_that_never_meet_may_each_pin_every_counter(sim, workload):
    pids = [running_task(sim, workload().process, cpu) for cpu in (0, 1)]
    sessions = [
        sim.client.open(events(sim, SIGNALS[4 * n:4 * n + 4], ":uD"), {"pid": pids[n]})
        for n in (0, 1)
    ]
    sim.advance(SECOND)
    assert sim.exact(sessions[1]) == [truth(sim, task=pids[1])[name] for name in SIGNALS[4:8]]


def test_a_refusal_names_the_holders_that_the_caller_may_see(start_sim, connect):
    sim = start_sim("skx,counters=4", settings=["group=nogroup"])
    nobody = connect(sim.daemon, user="nobody")
    pins = events(sim, SIGNALS, ":uD")
    sim.client.open(pins[:2], {"cpus": "0"}, name="shown", public=True)
    secret = sim.client.open(pins[2:4], {"cpus": "0"}, name="secret")
    sim.client.open(pins[4:5], {"cpus": "1"}, name="elsewhere", public=True)
    assert sim.client.refused_open(pins[5], ALL).message.endswith("held by root/shown, root/secret")
    assert nobody.refused_open(pins[5], ALL).message.endswith("held by root/shown, another user")

    sim.client.call("session.stop", session=secret)
    taker = nobody.open(pins[5], ALL)
    refusal = sim.client.refused("session.start", session=secret)
    assert refusal.name == "busy" and f"session {taker} of nobody" in refusal.message


def test_beside_pins_a_weak_group_splits_and_a_strict_one_is_refused(sim):
    sim.client.open(events(sim, SIGNALS[:2], ":uD"), ALL, name="pins")
    group = "{" + ",".join(events(sim, SIGNALS[2:5])) + "}"
    assert "root/pins" in sim.client.refused_open(group, ALL).message
    session = sim.client.open(group + ":W", ALL)
    sim.advance(SECOND)
    assert [share(row) for row in sim.rows(session)] == pytest.approx([2 / 3] * 3, abs=0.03)


def test_an_event_that_pins_shut_out_is_partial_or_uncounted(sim):
    early = sim.client.open(events(sim, ["loads"]), ALL)
    sim.advance(SECOND)
    pins = sim.client.open(events(sim, SIGNALS[:4], ":uD"), ALL)
    late = sim.client.open(events(sim, ["stores"]), ALL)
    sim.advance(SECOND)
    row = sim.client.row(late)
    assert (row["state"], row["value"]) == ("uncounted", None) and "pinned" in row["reason"]
    sim.client.call("session.close", session=pins)
    sim.advance(SECOND)
    row = sim.client.row(early)
    assert (row["state"], int(row["value"])) == ("partial", truth(sim)["loads"] * 2 // 3)


def test_a_process_that_pins_every_counter_leaves_a_gap_in_the_cpus(sim, workload):
    wide = sim.client.open(events(sim, ["loads"]), ALL)
    pid = running_task(sim, workload().process)
    sim.advance(SECOND)
    pins = sim.client.open(events(sim, SIGNALS[:4], ":uD"), {"pid": pid})
    sim.advance(SECOND)
    sim.client.call("session.close", session=pins)
    assert sim.client.row(wide)["state"] == "partial"


def test_an_event_that_has_had_no_turn_is_uncounted(start_sim):
    sim = start_sim("skx,counters=4", "0")
    session = sim.client.open(events(sim, SIGNALS), ALL)
    sim.advance(MS)
    rows = sim.rows(session)
    assert sorted(row["state"] for row in rows) == ["exact"] * 4 + ["uncounted"] * 8
    assert all(row["value"] is None for row in rows if row["state"] == "uncounted")


def test_a_brief_second_watcher_does_not_disturb_the_first(sim, workload):
    pid = running_task(sim, workload().process)
    session = sim.client.open(events(sim, SIGNALS), {"pid": pid})
    sim.advance(SECOND)
    sim.client.open(others(1), {"pid": pid})
    sim.advance(MS)
    counts = truth(sim, task=pid)
    assert all(holds(row, counts[name]) for row, name in zip(sim.rows(session), SIGNALS))


@pytest.mark.parametrize("seconds, widened", [(1, False), (30, True)])
def test_a_stalled_daemon_loses_no_count(sim, seconds, widened):
    """The log holds the one second, and overflows in the thirty."""
    session = sim.client.open(events(sim, SIGNALS), ALL)
    sim.advance(SECOND)
    sim.client.read(session, lap=True)
    sim.do("stall", seconds * SECOND)
    rows = [row["lap"] for row in sim.client.read(session, lap=True)["counts"]]
    assert sum(int(row["running_ns"]) for row in rows) == 2 * 4 * seconds * SECOND
    for row, name in zip(rows, SIGNALS):
        count = 2 * USER_RATES[name] * seconds * 1_000_000
        assert int(row["raw"]) * 1000 == USER_RATES[name] * int(row["running_ns"])
        assert int(row["value"]) == pytest.approx(count, rel=0.001) and holds(row, count)
        assert (int(row["high"]) > 1.05 * count) == widened


@pytest.mark.parametrize("seed", range(6))
def test_totals_never_fall_while_sessions_come_and_go(start_sim, workload, seed):
    rng = random.Random(seed)
    sim = start_sim(["skx,counters=4", "zen2"][seed % 2], "0-2")
    pids = [running_task(sim, workload().process, cpu) for cpu in (0, 1)]
    targets = [ALL, {"cpus": "0"}, {"cpus": "1-2"}, {"pid": pids[0]}, {"pid": pids}]
    pool = events(sim, SIGNALS[:2]) + others(12)
    totals, estimates = {}, 0

    def join():
        wanted = rng.sample(pool, rng.randint(1, 7))
        wanted[0] += "D" * (rng.random() < 0.3)
        totals[sim.client.open(wanted, rng.choice(targets))] = [0] * len(wanted)

    def change(method):
        session = rng.choice(list(totals))
        sim.client.call(f"session.{method}", session=session)
        if method == "reset":
            totals[session] = [0] * len(totals[session])
        elif method == "close":
            del totals[session]

    for _ in range(120):
        try:
            if len(totals) < rng.randint(1, 8):
                join()
            else:
                change(rng.choice(["stop", "start", "start", "reset", "close"]))
        except Refusal as refusal:
            assert refusal.name == "busy"
        sim.do("rate", rng.randrange(3), "user", "other", rng.choice([0, 5, 900]))
        sim.advance(int(MS * 400 ** rng.random()) // 4)
        for session in rng.sample(list(totals), min(len(totals), 2)):
            for n, row in enumerate(sim.client.read(session, lap=True)["counts"]):
                check_row(row["lap"])
                assert int(row["value"] or 0) >= totals[session][n]
                assert row["state"] == "exact" or not row["event"].endswith("D")
                totals[session][n] = int(row["value"] or 0)
                estimates += row["state"] == "estimated"
    assert estimates > 100


def test_the_table_shows_the_margin_and_the_time_measured(sim, program, cleanup):
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), sim.daemon.socket, cleanup)
    pmcctl("start", "many", "-a", "-e", ",".join([*events(sim, SIGNALS[:8]), "instructions"]))
    run_phases(sim, random.Random(6), SECOND)
    table = pmcctl("read", "many").stdout
    assert len(re.findall(r"±[\d.]+% +[3-6]\d%", table)) == 8, table

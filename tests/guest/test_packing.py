# SPDX-License-Identifier: BSD-2-Clause
"""The perf source's packs under real kernels, against the model's true counts."""

import pytest

import inside
from conftest import start
from test_multiplexing import SIGNALS

WORK = "work phases 1"
LOOP = 2_000_000
UNTIL_SPLIT = 'until grep -q "starved packs" /tmp/pmcd.log; do usleep 100000; done'


def on(*machines):
    return pytest.mark.parametrize("host", [
        pytest.param(each, marks=pytest.mark.xdist_group(f"packing {each}")) for each in machines],
        indirect=True, scope="module")


EVERY_KERNEL = on("skx,counters=4/6.1", "skx,counters=4/6.12", "zen4/newest")


@pytest.fixture(scope="module")
def host(request):
    """Its clock counts instructions, so that turns are the same on a busy machine."""
    model, kernel = request.param.split("/")
    with start(model=model, kernel=kernel, icount=True) as guest:
        guest.counters = 6 if model == "zen4" else 4
        raw = inside.raw_events(guest)
        guest.signals = [signal for signal in SIGNALS if signal in raw]
        guest.events = [f"{raw[signal]}:u" for signal in guest.signals]
        yield guest


@pytest.fixture
def guest(host):
    inside.start_daemon(host, "backend=perf", "log-level=debug")
    yield host
    inside.stop_daemon(host)


def splits(guest):
    return guest.sh("cat /tmp/pmcd.log").count("the starved packs")


def read(guest, name):
    return inside.ask(guest, f"read {name}")["counts"]


def start_session(guest, name, target, events):
    guest.sh(f"pmcctl start {name} {target} -e {','.join(events)}")


def shares(rows):
    return [int(row["running_ns"]) / int(row["enabled_ns"]) for row in rows]


def measured(guest, action):
    """The rows that the action gives, and the truth for each of the events."""
    before = inside.truth(guest)
    rows = action()
    after = inside.truth(guest)
    return rows, [after[signal] - before[signal] for signal in guest.signals]


def assert_estimates(rows, truth, least_share):
    assert {row["state"] for row in rows} == {"estimated"}, rows
    assert min(shares(rows)) > least_share
    assert sum(int(row["low"]) <= n <= int(row["high"]) for row, n in zip(rows, truth)) >= 0.7 * len(rows)


def with_a_counter_taken(guest, command):
    """Runs it while perf has an event of its own pinned."""
    return guest.sh(f"perf stat -o /dev/null -a -e {guest.events[0]}D sh -c '{command}'")


@EVERY_KERNEL
@pytest.mark.parametrize("watchdog", [0, 1])
@pytest.mark.parametrize("target", ["", "-a"])
def test_a_pack_takes_its_turns_together_and_leaves_room_for_the_watchdog(guest, target, watchdog):
    guest.sh(f"echo {watchdog} >/proc/sys/kernel/nmi_watchdog")
    try:
        rows, truth = measured(guest, lambda: inside.stat(guest, guest.events, f"{target} {WORK}"))
    finally:
        guest.sh("echo 0 >/proc/sys/kernel/nmi_watchdog")
    assert_estimates(rows, truth, 0.25)
    assert shares(rows)[1] == pytest.approx(shares(rows)[0], abs=0.001) and splits(guest) == 0


@EVERY_KERNEL
@pytest.mark.parametrize("target", ["", "-a"])
def test_a_pack_that_never_runs_is_split(guest, target):
    """The child's copies of the packs must come apart too."""
    # Nothing is seen before the split, so the work must go on well past it.
    work = "".join(f"work phases {seed}; " for seed in range(1, 5))
    command = f'pmcctl stat --json {target} -e {",".join(guest.events)} sh -c "{work}:"'
    rows, truth = measured(guest, lambda: inside.readings(with_a_counter_taken(guest, command))[0])
    assert_estimates(rows, truth, 0.21)
    assert splits(guest) > 0


@EVERY_KERNEL
@pytest.mark.parametrize("packs", [1, 2])
def test_a_pin_on_a_process_that_runs_in_bursts_does_not_hide_it(guest, packs):
    """The packs run between the bursts, so none of them waits for long."""
    start_session(guest, "s", "-a", guest.events[:packs * guest.counters])
    bursts = f"for i in $(seq 100); do work loop {LOOP}; usleep 3000; done"
    guest.sh(f"perf stat -o /dev/null -e {guest.events[1]}D sh -c '{bursts}'")
    guest.sh(UNTIL_SPLIT)
    assert int(read(guest, "s")[0]["value"]) > 0.7 * 100 * LOOP / 2


@EVERY_KERNEL
def test_a_pack_that_fitted_is_split_though_nobody_reads_it(guest):
    start_session(guest, "s", "-a", guest.events[1:1 + guest.counters])
    guest.sh("usleep 200000")
    inside.exact(read(guest, "s"))
    with_a_counter_taken(guest, UNTIL_SPLIT)
    guest.sh("pmcctl reset s; work loop 20000000")
    inside.exact(read(guest, "s"))


@EVERY_KERNEL
def test_sessions_that_fit_come_and_go_without_costing_a_count(guest):
    branches, *others = guest.events
    start_session(guest, "first", "-a", others[:1])
    start_session(guest, "stays", "-a", [branches, "cs", "faults"])
    for n in range(3):
        start_session(guest, "late", "-a", [*others[n + 1:n + 3], "cpu-clock"])
        guest.sh(f"work loop {LOOP}")
        *_, clock = read(guest, "late")
        assert inside.exact([clock]) == [pytest.approx(int(clock["enabled_ns"]), rel=0.01)]
        guest.sh("pmcctl delete late" + "; pmcctl delete first" * (n == 0))
    assert inside.exact(read(guest, "stays"))[0] > 3 * LOOP / 2


@EVERY_KERNEL
def test_the_events_of_all_sessions_are_packed_together_as_they_come_and_go(guest):
    names = [f"s{n}" for n in range(len(guest.events))]
    for name, event in zip(names, guest.events):
        start_session(guest, name, "-a", [event])

    # A session on all CPUs also counts the commands that reset and read the others.
    def so_far(signal):
        return sum(inside.truth(guest, bank)[signal] for bank in ("workload", "user"))

    rows, truth, began = [], [], {}
    for name, signal in zip(names, guest.signals):
        guest.sh(f"pmcctl reset {name}")
        began[name] = so_far(signal)
    guest.sh(WORK)
    for name, signal in zip(names, guest.signals):
        rows += read(guest, name)
        truth.append(so_far(signal) - began[name])
    assert_estimates(rows, truth, 0.25)
    kept = names[::3]
    totals = [int(read(guest, name)[0]["value"]) for name in kept]
    for name in set(names) - set(kept):
        guest.sh(f"pmcctl delete {name}")
    assert all(int(read(guest, name)[0]["value"]) >= total for name, total in zip(kept, totals))
    guest.sh("; ".join(f"pmcctl reset {name}" for name in kept) + f"; work loop {LOOP}")
    inside.exact([read(guest, name)[0] for name in kept])


@on("skx,counters=4/6.1", "zen4/newest")
def test_a_running_process_is_packed_with_its_groups_whole(guest):
    first, second, *rest = guest.events
    guest.sh(f"rm -f go; mkfifo go; work wait go exec $(which sh) -c '{WORK}; :' >/dev/null 2>&1 & echo $! >pid")
    start_session(guest, "s", "-p $(cat pid)", [f"'{{{first},{second}}}'", *rest])

    def work():
        guest.sh(": >go; while grep -qs '^State:.[^Z]' /proc/$(cat pid)/status; do usleep 50000; done")
        return read(guest, "s")

    rows, truth = measured(guest, work)
    assert_estimates(rows, truth, 0.25)
    assert rows[0]["running_ns"] == rows[1]["running_ns"]

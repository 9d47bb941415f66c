# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl selftest passes on sound PMUs, fails on faulty ones, and leaves sessions alone."""

import json

import pytest

import inside
from conftest import only_on

SOURCES = ("kmod", "perf")
CHECKS = ("count", "instructions", "branches", "cycles", "modes", "wrap", "samples", "multiplexing")
# This is where pmcctl looks for its private daemon.
LINK_DAEMON = "mkdir -p /usr/local/sbin; ln -sf ../bin/pmcd /usr/local/sbin/pmcd"


def selftest(guest, user="root"):
    """Returns the details, by result and then by source, core type and check."""
    result = guest.run(f"{LINK_DAEMON}; su {user} -c 'pmcctl selftest --json'")
    found = {"passed": {}, "failed": {}, "skipped": {}}
    for check in json.loads(result.output)["checks"]:
        found[check["result"]][check["source"], check["core"], check["check"]] = check["detail"]
    assert result.status == (1 if found["failed"] else 0), result.output
    return found


def assert_passes(found, sources, cores):
    """A busy host can make the emulated interrupts slow enough to be throttled."""
    assert not found["failed"]
    ran = {*found["passed"], *(key for key, why in found["skipped"].items() if "throttled" in why)}
    assert ran >= {(source, core, check) for source in sources for core in cores for check in CHECKS}
    assert ran >= {(source, None, "migration") for source in sources}


def faulty(boot, model):
    """The kernel must not throttle the slow interrupts, or their check would be skipped."""
    guest = boot(model=model)
    guest.sh("insmod /pmcd.ko; echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent")
    return selftest(guest)["failed"]


@only_on("skx-6.1", "zen4-6.12")
def test_both_sources_pass_and_the_daemon_keeps_its_setting(serve):
    guest = serve("backend=perf")
    found = selftest(guest)
    assert_passes(found, SOURCES, ["cpu"])
    assert ("both", "cpu", "agreement") in found["passed"]
    general = {"skx": 4, "zen4": 6}[guest.options.model]
    for source in SOURCES:
        assert found["passed"][source, "cpu", "branches"].startswith(f"{general} of {general} ")
    assert "is set to" not in guest.sh("cat /tmp/pmcd.log")
    # This is refused unless the private daemon has let go of the PMU.
    guest.sh("pmcctl backend kmod")


def test_each_core_type_passes(boot):
    guest = boot(model="adl")
    guest.sh("insmod /pmcd.ko")
    found = selftest(guest)
    assert_passes(found, SOURCES, ["cpu_core", "cpu_atom"])
    assert found["passed"]["kmod", "cpu_core", "instructions"].startswith("9 of 9 ")
    assert found["passed"]["kmod", "cpu_atom", "instructions"].startswith("7 of 7 ")


@only_on("zen4-6.12")
def test_a_user_beside_the_watchdog_is_told_what_was_left_out(serve):
    guest = serve()
    guest.sh("echo 1 >/proc/sys/kernel/nmi_watchdog")
    try:
        found = selftest(guest, "user")
    finally:
        guest.sh("echo 0 >/proc/sys/kernel/nmi_watchdog")
    assert not found["failed"]
    assert found["passed"]["perf", "cpu", "branches"].startswith("5 of 5 ")
    assert found["skipped"]["perf", "cpu", "branches"].startswith("1 of the 6 ")
    assert "watchdog" in found["skipped"]["kmod", None, "all"]
    assert "kernel" in found["skipped"]["perf", "cpu", "modes"]


@only_on("skx-6.1")
def test_a_live_session_stays_exact(serve):
    guest = serve()
    guest.sh("pmcctl start full -a -e branches,branch-misses,cache-misses,cache-references")
    for user in ("root", "user"):
        found = selftest(guest, user)
        assert {source for source, _, _ in found["passed"]} == {"software"}
        assert all("live sessions" in found["skipped"][source, None, "all"] for source in SOURCES)
    (rows,) = inside.readings(guest.sh("pmcctl read full --json"))
    assert len(inside.exact(rows)) == 4


def test_dropped_writes_fail(boot):
    assert set(faulty(boot, "skx,writes=dropped")) == {(source, None, "all") for source in SOURCES}


def test_a_dead_counter_and_a_lost_interrupt_each_fail_their_check(boot):
    """They share a boot, as only the checks of every counter reach the last one."""
    failed = faulty(boot, "zen4,dead=5,lost-pmi=15")
    for source in SOURCES:
        for event in ("instructions", "branches"):
            assert failed[source, "cpu", event].startswith("5 of 6 ")
        assert 0 < int(failed[source, "cpu", "samples"].split()[0]) < 20


def test_a_fraction_of_the_truth_fails(boot):
    failed = faulty(boot, "skx,percent=99")
    for source in SOURCES:
        seen = failed[source, None, "migration"].split()[0].replace(",", "")
        assert int(seen) == pytest.approx(19_800_000, rel=1e-3)
        assert (source, "cpu", "count") in failed

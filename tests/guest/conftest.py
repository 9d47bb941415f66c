# SPDX-License-Identifier: BSD-2-Clause
"""Fixtures.  A boot takes seconds, so tests share a guest and leave it as they found it."""

import contextlib
import sys

import pytest

pytest.register_assert_rewrite("inside")

import arm64
import cache
import inside
from guest import Guest, Options

# Intel; AMD with four legacy counters, six extended ones, and PerfMonV2.  Each is one
# worker's, and those with most to do come first.
MACHINES = ("zen4-6.12", "skx-6.1", "zen4-6.1", "zen2-6.1", "k10c-6.1")
# These run only the tests that name them.
NEWEST = ("skx-newest", "zen4-newest")


def start(**options):
    try:
        return Guest(Options(**options))
    except cache.Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture
def boot():
    """boot(model="zen2", ...) is a guest for this test alone, without the module loaded."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(start(**options))


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group: tests that share a guest")
    config.addinivalue_line("markers", "only_on: the shared machines that a test needs")


def only_on(*names):
    """Marks a test for these shared machines, in place of MACHINES."""
    return pytest.mark.only_on(*names)


def pytest_generate_tests(metafunc):
    if "machine" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("only_on")
        # pytest keeps a guest only for the very same string.
        machines = [pytest.param(sys.intern(name), marks=pytest.mark.xdist_group(name))
                    for name in (mark.args if mark else MACHINES)]
        metafunc.parametrize("machine", machines, indirect=True, scope="session")


@pytest.fixture(scope="session")
def machine(request):
    model, kernel = request.param.split("-")
    # QEMU's own PMU counts instructions only if its clock does.
    with start(model=model, kernel=kernel, icount=model == arm64.MODEL) as booted:
        yield booted


@pytest.fixture
def bare_guest(machine):
    """Each machine in turn.  The test fails if it makes the model fault or sees it misused."""
    before = inside.faults(machine)
    yield machine
    assert inside.faults(machine) == before


@pytest.fixture
def guest(bare_guest):
    """The same, with the module loaded."""
    bare_guest.sh("[ -d /sys/module/pmcd ] || insmod /pmcd.ko")
    return bare_guest


@pytest.fixture
def serve(guest):
    """serve("backend=perf") is the guest, with a daemon that lasts for this test."""

    def start_daemon(*settings):
        inside.start_daemon(guest, *settings)
        return guest

    yield start_daemon
    inside.stop_daemon(guest)


@pytest.fixture
def served(serve):
    """The guest, with a daemon that has only the module to count hardware events."""
    return serve("backend=kmod")


def on_arm64(*kernels):
    """Marks a test that takes the fixture "arm" for these kernels."""
    return only_on(*(f"{arm64.MODEL}-{kernel}" for kernel in kernels))


@pytest.fixture
def arm(machine):
    """The arm64 guest, with a daemon that lasts for this test."""
    inside.start_daemon(machine)
    yield machine
    inside.stop_daemon(machine)

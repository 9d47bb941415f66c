# SPDX-License-Identifier: BSD-2-Clause
"""Stack copies from the emulated PMU's interrupt, through the module and through perf."""

import subprocess

import pytest

import cache
import inside


def shares(guest, options, user):
    """The percentages of split's samples that go from its entry to each of its two loops."""
    guest.sh(f"rm -f /tmp/p; su {user} -c 'pmcctl record {options} -e instructions -c 123701 -o /tmp/p split 5 100000'")
    lines = [line.rpartition(" ") for line in guest.sh("pmcctl report /tmp/p --format folded 2>/dev/null").splitlines()]
    stacks = {stack: int(count) for stack, _, count in lines if stack.endswith(("seventy", "thirty"))}
    assert sum(stacks.values()) > 150
    return [100 * sum(count for stack, count in stacks.items() if stack.startswith("_start;") and stack.endswith(calls)) /
            sum(stacks.values()) for calls in ("main;left;seventy", "main;right;thirty")]


def test_copies_are_right_and_unwind_code_without_frame_pointers(boot, tmp_path):
    programs = cache.TOP / "tests/programs"
    subprocess.run(["cc", "-O2", "-fomit-frame-pointer", "-o", tmp_path / "split", programs / "split.c"], check=True)
    # On the real clock, perf finds the emulator's interrupts slow and throttles them.
    guest = boot(model="skx", cpus=1, icount=True,
                 files={"/usr/bin/copier": programs / "copier", "/usr/bin/split": tmp_path / "split"})
    guest.sh("insmod /pmcd.ko")
    inside.start_daemon(guest, "backend=kmod")
    assert shares(guest, "--call-graph fp", "user") == [0, 0]
    for options, user in ("-g", "user"), ("-g -a", "root"):
        seventy, thirty = shares(guest, options, user)
        assert seventy == pytest.approx(70, abs=4) and seventy + thirty == pytest.approx(100)
    for backend in "kmod", "perf":
        guest.sh(f"pmcctl backend {backend}")
        for event in "instructions/period=2003/u", "instructions/period=20011/k":
            right, lost, wrong = map(int, guest.sh(f"copier {event} 5 20").split())
            assert right >= 10 and (lost, wrong) == (0, 0), (backend, event)

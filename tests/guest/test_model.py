# SPDX-License-Identifier: BSD-2-Clause
"""Linux's own PMU driver checks the model, independently of pmcd."""

import re
import subprocess

import pytest

import cache
import inside
from guest import GuestError

DRIVERS = {
    "skx": ("Skylake events, full-width counters, Intel PMU driver", 4, 4),
    "k10c": ("AMD PMU driver", 0, 4),
    "zen2": ("Fam17h+ core perfctr, AMD PMU driver", 0, 6),
    "zen4": ("Fam17h+ core perfctr, AMD PMU driver", 2, 6),
}


def test_perf_accepts_the_model(bare_guest):
    name, version, counters = DRIVERS[bare_guest.options.model]
    log = bare_guest.sh("dmesg | grep -A 4 'Performance Events'")
    assert name in log
    assert re.search(rf"version: +{version}\n", log)
    assert re.search(rf"generic \w+: +{counters}\n", log)


def test_perf_counts_the_loop(bare_guest):
    (short,) = inside.perf_stat(bare_guest, ["instructions:u"], "work loop 20000000")
    (long,) = inside.perf_stat(bare_guest, ["instructions:u"], "work loop 40000000")
    assert long - short == pytest.approx(20_000_000, rel=1e-4)


def test_perf_generic_events_match_the_truth(bare_guest):
    signals = ["cycles", "branches", "branch-misses", "cache-misses"]
    before = inside.truth(bare_guest)
    counts = inside.perf_stat(bare_guest, [f"{s}:u" for s in signals], "work phases 1")
    after = inside.truth(bare_guest)
    assert counts == [pytest.approx(after[s] - before[s], rel=1e-4) for s in signals]
    assert min(counts) > 100_000


def test_the_loop_instruction_raises_every_architectural_event(bare_guest):
    events = [f"{name}:u" for name in ("instructions", "branches", "cache-references", "cache-misses")]
    short, long = (inside.perf_stat(bare_guest, events, f"work turns {n}") for n in (1_000_000, 3_000_000))
    assert [b - a for a, b in zip(short, long)] == pytest.approx([2_000_000] * 4, rel=1e-3)


def test_a_kernel_warning_or_a_silent_end_fails_the_run(boot):
    guest = boot(cpus=1)
    with pytest.raises(GuestError, match="alarm"):
        guest.sh("echo '<4>WARNING: only a test' >/dev/kmsg")
    with pytest.raises(GuestError, match="no status"):
        guest.sh("poweroff -f")


def test_run_gives_the_output_and_status_of_a_script():
    done = subprocess.run([cache.TOP / "tests/guest/run", "-n1", "-a", "word=7", "-c", "cat /proc/cmdline; exit 3"],
                          capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 3 and done.stdout.endswith(" word=7\n"), done

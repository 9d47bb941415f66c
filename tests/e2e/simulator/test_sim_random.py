# SPDX-License-Identifier: BSD-2-Clause
"""The whole system under random use and abuse, with every total held against the truth.

PMCD_SEEDS=7,100-399 runs those seeds instead of the usual ones.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import schema
from random_run import STEPS, TROUBLES, RandomRun, numbers_in

LENGTH = 500
USUAL_SEEDS = range(10)
REPLAYED_SEED = 7
CHOSEN_SEEDS = numbers_in(os.environ.get("PMCD_SEEDS", ""))

OUTCOMES = ["estimated", "partial", "sample", "late interrupt", "theft of a running counter",
            "session that came back", "counter looked at"]


@pytest.fixture
def simulate(start_sim, connect, workload, folder, tmp_path, monkeypatch):
    """simulate(seed) gives the run's transcript, and how often each thing happened."""
    monkeypatch.setattr(schema, "check", lambda name, message: None)  # it would take most of the time

    def run(seed):
        path = tmp_path / f"seed-{seed}"
        try:
            with path.open("w") as log:
                random_run = RandomRun(seed, start_sim, connect, workload, Path(tempfile.mkdtemp(dir=folder)), log)
                for _ in range(LENGTH):
                    random_run.step()
                random_run.finish()
        except Exception as failure:
            failure.add_note(f"The transcript is {path}.  To replay it:\n"
                             f"    PMCD_SEEDS={seed} /usr/bin/python3 -m pytest tests/e2e/simulator/test_sim_random.py")
            raise
        transcript = path.read_text()
        path.unlink()
        return transcript, random_run.seen

    return run


if CHOSEN_SEEDS:

    @pytest.mark.parametrize("seed", CHOSEN_SEEDS)
    def test_seed(simulate, seed):
        simulate(seed)

else:

    def test_the_usual_seeds_try_everything_and_keep_every_rule(simulate):
        seen = sum((simulate(seed)[1] for seed in USUAL_SEEDS), Counter())
        expected = [*STEPS, *(step for trouble in TROUBLES for step in trouble), *OUTCOMES]
        assert [name for name in expected if not seen[name]] == [], seen
        assert seen["exact"] > max(2000, (seen["estimated"] + seen["partial"]) / 2), seen

    def test_a_seed_replays_exactly(simulate):
        """The transcript has every reading, down to the bounds of estimates."""
        (first, seen), (second, _) = simulate(REPLAYED_SEED), simulate(REPLAYED_SEED)
        assert all(seen[name] > 0 for name in ("estimated", "sample", "race", "kill_daemon")), seen
        for number, (line, again) in enumerate(zip(first.splitlines(), second.splitlines(), strict=True)):
            assert line == again, f"line {number + 1}"

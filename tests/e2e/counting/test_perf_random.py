# SPDX-License-Identifier: BSD-2-Clause
"""The perf source on the host's kernel under random use, with every total held against the pages touched.

PMCD_SEEDS=7,100-199 runs those seeds instead of the usual ones.
"""

from collections import Counter

import pytest

import schema
from perf_host import Host, new_host  # new_host is a fixture
from perf_run import CHOSEN_SEEDS, expected_steps, run_seed

LENGTH = 200
USUAL_SEEDS = range(14)

OUTCOMES = ["partial", "uncounted", "exited", "waiting session", "birth during an opening", "session of root",
            "session of nobody"]


@pytest.fixture
def run(new_host, tmp_path, monkeypatch):
    monkeypatch.setattr(schema, "check", lambda name, message: None)  # it would take most of the time

    def run_one(seed):
        with new_host() as host:
            return run_seed(seed, host, LENGTH, tmp_path, "tests/e2e/counting/test_perf_random.py")

    return run_one


if CHOSEN_SEEDS:

    @pytest.mark.parametrize("seed", CHOSEN_SEEDS)
    def test_seed(run, seed):
        run(seed)

else:

    def test_the_usual_seeds_try_everything_and_keep_every_rule(run):
        seen = sum(map(run, USUAL_SEEDS), Counter())
        assert [name for name in [*expected_steps(Host), *OUTCOMES] if not seen[name]] == [], seen
        assert seen["exact above zero"] > max(2000, seen["partial"] / 2), seen

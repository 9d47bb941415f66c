# SPDX-License-Identifier: BSD-2-Clause
"""Counts amid hotplug, throttling and backend moves: a case of each, and a seeded random run of them all.

PMCD_SEEDS=7,100-109 runs those seeds instead of the usual ones.
"""

import contextlib
import json
import sys
from collections import Counter

import pytest

import cache
import inside
from conftest import start

sys.path.append(str(cache.TOP / "tests/e2e/support"))
pytest.register_assert_rewrite("perf_run", "perf_truth")

from client import Refusal, request
from harness import wait_for
from perf_run import CHOSEN_SEEDS, LONG_PERIOD, SHORT_PERIOD, expected_steps, run_seed
from perf_truth import STRAY_FLOPS

LENGTH = 40
USUAL_SEEDS = [0, 1, 2, 3, 6]
OUTCOMES = ["partial", "exited", "throttled"]

CGROUPS = "/sys/fs/cgroup"
SOCKET = "/run/pmcd/pmcd.sock"
FLOPS = 1_000_000
CROWD = 30

pytestmark = pytest.mark.xdist_group("perf source")


class Machine:
    """The guest, as perf_host.Host is the host.

    Its hardware event is the model's flops, of which tests/programs/tasks raises a known number and the shell none.
    """

    TROUBLES = ["hotplug", "throttling", "moves", "restarts", "cgroups"]
    USERS = ["root"]
    SESSIONS_MAX = 3  # With one more they still fit on the counters.
    SHARES_CLOCK = False
    cpus = [0, 1, 2]
    wait_for = staticmethod(wait_for)

    def __init__(self, guest):
        self.guest = guest
        self.hardware_event = f"{inside.raw_events(guest)['flops']}:u"
        guest.sh(f"""rm -rf state orders answers; mkfifo orders answers; : >pmcd.conf; mkdir {CGROUPS}/test
            echo +pids >{CGROUPS}/test/cgroup.subtree_control
            sleep 100000 >orders 2>&1 & echo $! >holder.pid
            tasks <orders 1<>answers 2>&1 &""")

    def close(self):
        inside.stop_daemon(self.guest)
        self.guest.sh(f"""kill $(cat holder.pid) $(cat relay.pid) || :
            for cpu in /sys/devices/system/cpu/cpu[1-9]; do echo 1 >$cpu/online; done
            until rmdir $(find {CGROUPS}/test -depth -type d); do usleep 10000; done""")

    def order(self, *words):
        return int(self.guest.sh(f"echo {' '.join(map(str, words))} >orders; read -r line <answers; echo $line"))

    def call(self, user, method, **params):
        reply = json.loads(self.guest.sh(
            f"echo '{json.dumps(request(method, **params))}' >requests; exec head -n 1 replies"))
        if "error" in reply:
            raise Refusal(reply["error"])
        return reply["result"]

    def configure(self, text):
        self.guest.sh(f"printf %s '{text}' >pmcd.conf")

    def start_daemon(self, backend="perf"):
        self.guest.sh(f"""mkdir -p state; : >pmcd.log; rm -f requests replies; mkfifo requests replies
            pmcd -d -f pmcd.conf -o state-dir=/tmp/state -o backend={backend} >pmcd.log 2>&1 &
            echo $! >pmcd.pid
            until grep -q 'listening on' pmcd.log; do kill -0 $! || {{ cat pmcd.log; exit 1; }}; usleep 20000; done
            relay {SOCKET} <>requests 1<>replies 2>&1 &
            echo $! >relay.pid""")

    def stop_daemon(self, kill=False):
        inside.stop_daemon(self.guest, "KILL" if kill else "TERM")
        self.guest.sh("kill $(cat relay.pid)")

    def cgroup_name(self, name):
        return f"test/{name}"

    def make_cgroup(self, name):
        self.guest.sh(f"mkdir {CGROUPS}/test/{name}")

    def remove_cgroup(self, name):
        self.guest.sh(f"until rmdir {CGROUPS}/test/{name}; do usleep 10000; done")

    def join_cgroup(self, pid, name):
        self.guest.sh(f"echo {pid} >{CGROUPS}/{f'test/{name}' if name else ''}/cgroup.procs")

    def set_online(self, cpu, online):
        self.guest.sh(f"echo {int(online)} >/sys/devices/system/cpu/cpu{cpu}/online")

    def commands_in_moves(self, count, flops, backend):
        """The rows of so many commands, which run on CPU 0 while the backend keeps changing.  It ends as that one.

        A session on many threads makes each move long.
        """
        self.order("storm", pid := self.order("new"), 1, 0, 0, CROWD)
        wait_for(lambda: self.order("born") == CROWD, "the threads")
        self.order("calm")
        crowd = self.open({"pid": pid})
        moves = "\n".join(json.dumps(request("backend.set", backend=each)) for each in ("kmod", "perf"))
        output = self.guest.sh(f"""yes '{moves}' 2>/dev/null | relay {SOCKET} >moves 2>&1 &
            for i in $(seq {count}); do taskset 1 pmcctl stat --json -e {self.hardware_event} tasks add {flops}; done
            kill $!; wait; grep -q '"active":"kmod"' moves""")
        self.call("root", "backend.set", backend=backend)
        self.call("root", "session.close", session=crowd)
        self.order("release", 0, 0, 0)
        self.order("exit", pid)
        return [row for (row,) in inside.readings(output)]

    def open(self, target, **params):
        return self.call("root", "session.open", events=[self.hardware_event], target=target, **params)["session"]

    def outcome(self, session):
        (row,) = self.call("root", "session.read", session=session)["counts"]
        assert row["state"] == "exact" or row["reason"]
        return row["state"], row["value"] and int(row["value"])


@pytest.fixture(scope="module")
def own_guest():
    """The kernel throttles an event that interrupts more than a few times in a tick."""
    with start(cpus=len(Machine.cpus), files={"/usr/local/bin/tasks": cache.TOP / "tests/programs/tasks"}) as guest:
        guest.sh(f"""insmod /pmcd.ko; echo +pids >{CGROUPS}/cgroup.subtree_control
            echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate""")
        yield guest


@pytest.fixture
def box(own_guest):
    with contextlib.closing(Machine(own_guest)) as made:
        made.start_daemon()
        yield made


def on_whole_cpus(flops):
    return pytest.approx(flops + STRAY_FLOPS / 2, abs=STRAY_FLOPS / 2)


def test_the_model_agrees_on_what_the_tasks_do(box):
    def model():
        return int(box.guest.sh("pmu truth user | sed -n 's/^flops //p'"))

    pid = box.order("new")
    before = model()
    box.order("work", pid, 1, 0, FLOPS)
    assert model() - before == FLOPS


@pytest.mark.parametrize("target", [{"cpus": "all"}, {"cpus": "1"}, {"cgroup": "test/a"}], ids=["all", "one", "cgroup"])
def test_a_cpu_that_returns_is_counted_again(box, target):
    box.make_cgroup("a")
    box.join_cgroup(pid := box.order("new"), "a")
    session = box.open(target)
    box.order("work", pid, 1, 0, FLOPS)
    box.set_online(1, False)
    box.set_online(1, True)
    box.outcome(session)
    box.order("work", pid, 1, 0, 2 * FLOPS)
    assert box.outcome(session) == ("partial", on_whole_cpus(3 * FLOPS))
    box.call("root", "session.reset", session=session)
    box.order("work", pid, 1, 0, FLOPS)
    assert box.outcome(session) == ("exact", on_whole_cpus(FLOPS))


@pytest.mark.parametrize("target", [{"cpus": "all"}, {"cpus": "1"}, {"cgroup": "test/a"}], ids=["all", "one", "cgroup"])
def test_a_cpu_that_first_comes_online_is_counted(box, target):
    box.make_cgroup("a")
    box.join_cgroup(pid := box.order("new"), "a")
    box.set_online(1, False)
    session = box.open(target, name="s")
    box.set_online(1, True)
    box.outcome(session)
    box.order("work", pid, 1, 0, FLOPS)
    assert box.outcome(session) == ("partial", on_whole_cpus(FLOPS))


def test_a_sampling_event_is_exact_unless_the_kernel_throttles_it(box):
    pid = box.order("new")
    for period, state in (LONG_PERIOD, "exact"), (SHORT_PERIOD, "partial"):
        session = box.open({"pid": pid}, sample={"period": period})
        box.order("work", pid, 1, 0, 3 * FLOPS)
        said, value = box.outcome(session)
        assert (said, value == 3 * FLOPS) == (state, state == "exact")


def test_a_command_that_runs_while_the_backend_changes_is_counted_or_owned_up_to(box):
    for row in box.commands_in_moves(8, FLOPS, "perf"):
        assert row["state"] != "exact" or int(row["value"]) == FLOPS, row


@pytest.fixture
def run(own_guest, tmp_path):
    def run_one(seed):
        with contextlib.closing(Machine(own_guest)) as machine:
            return run_seed(seed, machine, LENGTH, tmp_path, "tests/guest/test_perf_source.py -k seed")

    return run_one


if CHOSEN_SEEDS:

    @pytest.mark.parametrize("seed", CHOSEN_SEEDS)
    def test_seed(run, seed):
        run(seed)

else:

    def test_the_usual_seeds_try_everything_and_keep_every_rule(run):
        seen = sum(map(run, USUAL_SEEDS), Counter())
        assert [name for name in [*expected_steps(Machine), *OUTCOMES] if not seen[name]] == [], seen
        assert seen["exact above zero"] > max(50, seen["partial"] / 2), seen

# SPDX-License-Identifier: BSD-2-Clause
"""record --off-cpu, against the times that a program measures for itself."""

import shutil
import signal
import subprocess

import pytest
from cli import finish, objects, pmcctl
from harness import needs_root, run, wait_for
from naming import build, stacks

pytestmark = needs_root  # A daemon that may not count the kernel sees no switches.

# It prints how long its nap took, while a thread blocks for ever.
NAPPER = r"""
    #include <pthread.h>
    #include <stdio.h>
    #include <time.h>
    #include <unistd.h>
    #define FUNCTION __attribute__((noinline)) void
    volatile long sink;
    long now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1000000000 + t.tv_nsec; }
    FUNCTION nap(void) { for (int i = 0; i < 3; i++) usleep(100000); sink++; }
    FUNCTION spin(void) { while (clock() < 100000) for (int i = 0; i < 300000; i++) sink++; }
    FUNCTION *stuck(void *arg) { pause(); return arg; }
    FUNCTION await(void) { getchar(); sink++; }
    int main(int argc, char **argv) {
        pthread_t id;
        pthread_create(&id, NULL, stuck, NULL);
        if (argc > 1) { puts(""); fflush(stdout); await(); }
        spin();
        long start = now();
        nap();
        printf("%ld\n", now() - start);
        fflush(stdout);
        if (argc > 1) await();
    }"""


@pytest.fixture
def napper(build):
    return build("napper", NAPPER, "-fomit-frame-pointer")


def time_in(folded, function):
    return sum(ns for stack, ns in folded.items() if function in stack.split(";"))


@pytest.mark.parametrize("user", [None, "nobody"])
def test_waits_have_their_lengths_and_stacks(pmcctl, napper, folder, user):
    (folder / "own").mkdir()
    shutil.chown(folder / "own", user or "root")
    data = folder / "own/test.data"
    napped = int(pmcctl("record", "--off-cpu", "-o", data, napper, user=user).stdout)
    waits = stacks(pmcctl, data, "-e", "off-cpu")
    assert 0.28e9 < time_in(waits, "nap") <= napped
    assert all(stack.startswith("_start;") and ";main;nap;" in stack for stack in waits if ";nap;" in stack)
    assert time_in(waits, "spin") < 0.02e9
    assert time_in(waits, "stuck") > 0.2e9
    wall = stacks(pmcctl, data, "-e", "wall-time")
    assert time_in(wall, "nap") >= time_in(waits, "nap") and time_in(wall, "spin") > 0.05e9
    in_libc = stacks(pmcctl, data, "-e", "off-cpu", "--dsos", "libc.so.6")
    assert time_in(in_libc, "nap") == time_in(waits, "nap")
    asleep = stacks(pmcctl, data, "-e", "off-cpu", "--symbols", "clock_nanosleep")
    assert time_in(asleep, "nap") == time_in(waits, "clock_nanosleep") > 0.28e9


def test_threads_that_are_blocked_at_the_start_and_at_the_end(pmcctl, napper, folder, cleanup):
    def asleep():
        states = run("sh", "-c", f"cat /proc/{target.pid}/task/*/stat").stdout
        return states.count(") S ") == 2

    data = folder / "test.data"
    target = cleanup.enter_context(subprocess.Popen([napper, "wait"], bufsize=0, stdin=subprocess.PIPE,
                                                    stdout=subprocess.PIPE))
    cleanup.callback(target.kill)
    target.stdout.readline()
    wait_for(asleep, "both threads to block")
    recording = pmcctl.spawn("record", "--off-cpu", "-p", target.pid, "-o", data)
    wait_for(data.exists, "the recording")
    target.stdin.write(b"\n")
    napped = int(target.stdout.readline())
    wait_for(asleep, "both threads to block")
    recording.send_signal(signal.SIGINT)
    assert finish(recording)[0] == 0
    result = pmcctl("report", data, "-e", "off-cpu", "--format", "samples")
    waits = [sample for sample in objects(result.stdout) if sample["event"] == "off-cpu"]
    own = [sample for sample in waits if sample["tid"] == target.pid]
    assert "await" in [frame["function"] for frame in own[-1]["stack"]]
    (other,) = (sample for sample in waits if sample["tid"] != target.pid)
    assert int(other["period"]) > napped and "began before the recording" in result.stderr


def test_a_thread_that_has_ended_does_not_wait(pmcctl, can_count_cpus, napper, folder):
    data, twin = folder / "test.data", shutil.copy("/bin/true", folder / "short-lived")
    pmcctl("record", "--off-cpu", "-a", "-o", data, "sh", "-c", f"{twin}; {napper}")
    samples = objects(pmcctl("report", data, "--format", "samples").stdout)
    waits = [sample for sample in samples if sample["event"] == "off-cpu"]
    naps = [int(sample["time_ns"]) for sample in waits
            if "nap" in (frame["function"] for frame in sample["stack"])]
    assert len(naps) >= 3 and all(sample["tid"] > 0 for sample in waits)
    assert all(int(sample["time_ns"]) + int(sample["period"]) < max(naps)
               for sample in waits if sample["command"] == "short-lived")

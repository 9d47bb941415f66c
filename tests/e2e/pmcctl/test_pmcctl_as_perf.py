# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl through a link called perf, beside the real perf on the same work."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, about, run

PROG = """
#include <sys/mman.h>
__attribute__((noinline)) void touch(volatile char *at) {
    for (volatile int i = 0; i < 50; i++)
        at[65536 * i] = 1;
}
int main(void) {
    touch(mmap((void *)0x10000000, 1 << 22, 3, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    return 0;
}
"""

BUSY = """
#include <stdlib.h>
#include <time.h>
__attribute__((noinline)) void spin(void) { for (volatile int i = 0; i < 1000000; i++) {} }
int main(int argc, char **argv) {
    while (clock() < CLOCKS_PER_SEC / 8 * (argc > 1 ? atoi(argv[1]) : 1))
        spin();
    return 0;
}
"""

QUICK = "perf record -q -BN --no-bpf-event"
RECORDED = f"{QUICK} -d -e page-faults:u -c 1 ./prog"


def lines(verdict):
    text = (Path(__file__).parents[1] / "data/perf_lines.txt").read_text()
    star = r"\*?" if os.environ.get("PMCD_ALL_PERF_LINES") else r"\*"
    return re.findall(rf"(?m)^{verdict}{star} +(.*)", text)


@pytest.fixture(scope="module")
def programs(program):
    """The folder of prog and busy."""
    if shutil.which("cc") is None:
        pytest.skip("needs a compiler")
    place = program("pmcctl/pmcctl").parents[1] / "perf-work"
    place.mkdir(exist_ok=True)
    for name, source in ("prog", PROG), ("busy", BUSY):
        made = run("cc", "-O1", "-g", "-no-pie", "-o", place / name, "-xc", "-", input=source)
        assert made.returncode == 0, made.stderr
    return place


class Shell:
    """Runs command lines in a folder of its own, with one perf first on PATH."""

    def __init__(self, home, perf, programs, prefix, socket):
        self.home, self.prefix = home, prefix
        (home / "bin").mkdir(parents=True)
        (home / "bin/perf").symlink_to(perf)
        for name in "prog", "busy":
            (home / name).symlink_to(programs / name)
        self.env = {**os.environ, "PATH": f"{home}/bin:{os.environ['PATH']}", "HOME": str(home),
                    "LC_ALL": "C", "PMCD_CONTROL": str(socket)}

    def __call__(self, line, status=0):
        """All that it prints.  That goes to a file, as perf record writes its profile to any pipe."""
        with open(self.home / "printed", "w+") as out:
            done = subprocess.run([*self.prefix, "sh", "-c", f"cd {self.home} || exit; {line}"],
                                  stdin=subprocess.DEVNULL, stdout=out, stderr=out, env=self.env,
                                  timeout=PATIENCE)
            out.seek(0)
            text = out.read()
        assert done.returncode == status, text
        return text


@pytest.fixture
def ours(folder, program, programs, with_tracefs, can_count_cpus, start_daemon):
    daemon = start_daemon(prefix=with_tracefs)
    return Shell(folder / "ours", program("pmcctl/pmcctl"), programs, with_tracefs, daemon.socket)


@pytest.fixture
def theirs(folder, programs, with_tracefs, can_count_cpus):
    if not run("perf", "--version").stdout.startswith("perf version 6.1."):
        pytest.skip("needs perf 6.1, whose formats these are")
    return Shell(folder / "theirs", shutil.which("perf"), programs, with_tracefs, "")


def shape(text):
    """Leaves out what differs from run to run: digits, dates, and a rate's prefix."""
    text = re.sub(r"(?m)^libtraceevent.*\n|^  \[\w+:\w+\].*\n|\( \+-.*?\)|(?<=started on).*", "", text)
    text = re.sub(r"\d+(\.\d+)?", "#", re.sub(r"[KMG]/sec", "/sec", text))
    return [" ".join(re.split(" +", line.strip(" "))) for line in text.splitlines()]


def faults(text):
    """The counts of page faults in any format of stat."""
    return [int(count) for count in
            re.findall(r'(\d+)(?:\.\d+)?(?:[ ,;\t]+|", "unit" : "", "event" : ")(?:page-|minor-)?faults', text)]


def in_touch(text):
    """script's lines for touch(), with the ids and times blanked and the program's path cut."""
    found = [re.sub(r"[ \d/]+\.(\d+):", lambda time: f" {len(time[1])} decimals:", line)
             for line in text.splitlines() if re.search(r"\btouch\b", line)]
    assert len(found) == 50, text
    return [re.sub(r"\(/\S*/", "(", line) for line in found]


def result(shell, line):
    if "perf script" in line:
        return in_touch(shell(line if "perf record" in line else f"{RECORDED} && {line}"))
    text = shell(line)
    if "perf list" in line:
        return text
    if "perf record" not in line:
        return shape(text), re.findall(r"(?m)^(\d+),,sched:", text)
    samples = shell("perf script -G -F ip,sym,period")
    if "./prog" in line:
        return in_touch(samples)
    names = re.findall(r"(?m) (spin|touch)$", samples)
    assert names, samples
    return set(names)


@pytest.mark.parametrize("line", lines("same"))
def test_the_same_result(ours, theirs, line):
    if "perf stat" in line and "faults" in line:
        mine, real = ours(line), theirs(line)
        assert shape(mine) == shape(real)
        assert faults(real) and faults(mine) == about(faults(real))
    else:
        assert result(ours, line) == result(theirs, line)


@pytest.mark.parametrize("line", lines("table"))
def test_the_same_share(ours, theirs, line):
    row = r"(?m)^ *(\d+\.\d+)%.* " + ("prog" if "-s dso" in line else "touch") + r"\b"
    recorded = RECORDED.replace(" -d ", " -g ") if "-g graph" in line else RECORDED
    mine, real = (float(re.search(row, shell(f"{recorded} && {recorded} && {line}"))[1])
                  for shell in (ours, theirs))
    assert mine == pytest.approx(real, abs=8) and real > 30


@pytest.mark.parametrize("line", lines("refused"))
def test_a_refusal_names_what_was_typed_and_another_way(ours, line):
    typed, advice = re.fullmatch(r"pmcctl: perf (.*) is not supported: (.*)\n", ours(line, status=2)).groups()
    assert set(typed.split()) <= set(line.split()) and len(advice) > 20


if lines("differs"):
    @pytest.mark.parametrize("line", lines("differs"))
    def test_what_differs_still_works(ours, line):
        assert re.search("seconds time elapsed|Software event|note: a tracepoint's fields", ours(line))


def test_cargo_flamegraph(ours, theirs):
    """It sees whether there is a perf, records, and folds the stacks that script prints."""
    ours("perf --help")
    found = []
    for shell in ours, theirs:
        shell("perf record -F 997 --call-graph dwarf,64000 -g -o perf.data ./busy")
        samples = [sample.splitlines() for sample in shell("perf script --force 2>/dev/null").split("\n\n")]
        spinning = [sample for sample in samples if sample[1:] and " spin+" in sample[1]]
        assert len(spinning) > 10
        for head, *frames in spinning:
            assert re.fullmatch(r"busy +\d+ +\d+\.\d{6}: +\d+ (cpu-clock|cycles)\S*: ", head)
            assert all(re.fullmatch(r"\t +[0-9a-f]+ \S+ \(\S+\)", frame) for frame in frames)
        found.append({tuple(re.findall(r" (spin|main|_start)\+", "".join(sample))) for sample in spinning})
    assert ("spin", "main", "_start") in found[1] and found[0] == {("spin", "main", "_start")}


def test_rustc_perf(ours, theirs):
    """It reads five fields from standard output, and wants each count to have run all the time."""
    line = ("perf stat -x';' -e instructions:u,cycles:u,task-clock,cpu-clock,faults,context-switches,"
            "branch-misses,cache-misses --log-fd 1 ./prog 2>/dev/null")
    mine, real = ([row.split(";") for row in shell(line).splitlines()] for shell in (ours, theirs))
    assert [(len(row), *row[1:3]) for row in mine] == [(len(row), *row[1:3]) for row in real]
    assert [row[0] == "<not supported>" for row in mine] == [row[0] == "<not supported>" for row in real]
    assert [row[4] for row in mine[2:6]] == ["100.00"] * 4
    assert int(mine[4][0]) == about(int(real[4][0]))


def test_an_ordinary_user_counts_through_the_daemon(ours):
    result = run(ours.home / "bin/perf", "stat", "-x,", "-e", "page-faults", ours.home / "prog",
                 user="nobody", env=ours.env)
    value, _, event = result.stderr.split(",")[:3]
    assert event == "page-faults:u" and int(value) >= 50


def test_a_process_overrides_the_cpus(ours):
    text = ours("perf stat -a -p $$ -e page-faults true")
    assert "-a is ignored, as -p names the target" in text and "stats for process id" in text


def test_sorting_by_pid_is_by_thread(ours):
    assert "Thread" in ours(f"{RECORDED} && perf report --sort pid")


def test_the_link_says_what_it_is(ours):
    assert re.fullmatch(r"perf version 6\.1 \(pmcctl \S+\)\n", ours("perf --version"))
    assert re.findall(r"(?m)^  (\w+) ", ours("perf", status=1)) == [
        "stat", "record", "report", "diff", "script", "list", "help"]
    assert re.fullmatch(r"\[ perf record: Captured and wrote \S+ MB perf.data \(\d+ samples\) \]\n",
                        ours("perf record -e page-faults ./prog"))


def test_stat_goes_on_after_a_request_to_stop(ours, theirs):
    line = ("mkfifo in ack; perf stat -o /dev/null -e page-faults --control fifo:in,ack "
            "sh -c 'echo stop >in; head -c5 ack; echo ping >in; head -c5 ack; echo alive'")
    assert "alive" in ours(line) and "alive" in theirs(line)


def test_events_outside_a_cgroup_need_whole_cpus(ours):
    assert "need -a or -C" in ours("! perf stat -e page-faults -G / -e cs true")

# SPDX-License-Identifier: BSD-2-Clause
"""The formats, fed by a scripted daemon so that every figure is known."""

import json
import socket
import threading

import pytest
from cli import Pmcctl, count, reading, records
from harness import PATIENCE

BUSY = reading(
    count("task-clock", 1_000_000_000, unit="msec", scale=1e-6),
    count("cycles", 3_000_000_000),
    count("instructions", 4_500_000_000, "estimated", low="4455000000", high="4590000000",
          running_ns="625"),
    count("branches", 800_000_000),
    count("branch-misses", 20_000_000),
    count("page-faults", 5000, "partial", high=None, reason="it ran a setuid program"),
    count("LLC-loads", None, "unsupported", reason="there is no PMU", running_ns="0"),
)


@pytest.fixture
def show(program, folder, cleanup):
    """show(readings, *args) runs pmcctl against a daemon that gives those readings in turn."""
    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(folder / "scripted.sock"))
    listener.listen()
    listener.settimeout(PATIENCE)
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), folder / "scripted.sock", cleanup)

    def serve(readings):
        with listener.accept()[0] as peer:
            for request in map(json.loads, peer.makefile()):
                result = next(readings) if request["method"] == "session.read" else {"session": 1}
                peer.sendall(json.dumps({"id": request["id"], "result": result}).encode() + b"\n")

    def run_with(readings, *args, **options):
        server = threading.Thread(target=serve, args=[iter(readings)])
        server.start()
        cleanup.callback(server.join)
        result = pmcctl(*args, **options)
        return result.stdout + result.stderr

    return run_with


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines() if line]


def test_table(show):
    table = show([BUSY], "read", "job")
    assert squeezed(table) == [
        "Counts for session job:",
        "count event error measured",
        "1,000.00 msec task-clock 0.500 CPUs",
        "3,000,000,000 cycles 3.000 GHz",
        "4,500,000,000 instructions 1.50 per cycle ±2.00% 62%",
        "800,000,000 branches 400.0 M/s elapsed",
        "20,000,000 branch-misses 2.50% missed",
        ">= 5,000 page-faults [1]",
        "not supported LLC-loads [2]",
        "2.000000 s elapsed",
        "[1] partial: it ran a setuid program",
        "[2] there is no PMU",
    ]
    assert max(map(len, table.splitlines())) <= 80


def test_perf_fields(show):
    assert show([BUSY], "read", "job", "-x;").splitlines() == [
        "1000.00;msec;task-clock;1000;100.00;0.500;CPUs utilized",
        "3000000000;;cycles;1000;100.00;3.000;GHz",
        "4500000000;;instructions;625;62.50;1.50;insn per cycle",
        "800000000;;branches;1000;100.00;800.000;M/sec",
        "20000000;;branch-misses;1000;100.00;2.50;of all branches",
        "5000;;page-faults;1000;99.99;;",
        "<not supported>;;LLC-loads;0;0.00;;",
        "pmcctl: page-faults is partial: it ran a setuid program",
    ]


@pytest.mark.parametrize("notes, status, gap, sign", [
    ({"idle": True, "running": False}, "idle", "0", "nobody read it"),
    ({"exited": True}, "exited", "0", "has exited"),
    ({"gap_ns": "1500000000"}, "running", "1500000000", "1.500 s were not measured"),
])
def test_a_readings_notes_show_in_csv_and_perf_fields(show, notes, status, gap, sign):
    noted = {**reading(count("cs", 1)), **notes}
    (row,) = records(show([noted], "read", "job", "--csv"))
    assert (row["status"], row["gap_ns"]) == (status, gap)
    assert sign in show([noted], "read", "job", "-x,")


def test_start_says_what_a_session_waits_for(show):
    rows = [count(name, None, "uncounted", reason="there is no cgroup /typo") for name in ("cs", "faults")]
    assert show([reading(*rows)], "start", "job", "-G", "/typo").count("no cgroup /typo") == 1
    queued = count("cycles", None, "uncounted", reason="it has had no turn")
    assert show([reading(count("cs", 1), queued)], "start", "job", "-a") == ""


def test_start_fails_if_nothing_can_be_counted(show):
    absent = count("cycles", None, "unsupported", reason="there is no PMU")
    assert "no PMU" in show([reading(absent, count("cs", 1))], "start", "job", "-a")
    assert "no PMU" in show([reading(absent)], "start", "job", "-a", status=1)


def test_json_is_unchanged(show):
    assert show([BUSY], "read", "job", "--json") == json.dumps(BUSY) + "\n"


def test_no_ratio_across_modes(show):
    mixed = reading(count("cycles:k", 10), count("instructions:u", 20))
    assert "per cycle" not in show([mixed], "read", "job")


def test_largest_count_is_not_rounded(show):
    assert f"{2**64 - 1:,}" in show([reading(count("cycles", 2**64 - 1))], "read", "job")


def test_spread(show):
    runs = [reading(count("cs", value)) for value in (95, 100, 105)]
    assert "±5.00%" in show(runs, "stat", "-r3", "true").splitlines()[4]
    assert show(runs, "stat", "-r3", "-x,", "true").startswith("100,,cs,2.89%,")


def test_missing_run_is_not_taken_for_zero(show):
    runs = [reading(count("cs", 100)), reading(count("cs", None, "uncounted", reason="busy"))]
    table = show(runs, "stat", "-r2", "true")
    assert " 100 " in table and "counted in 1 of 2 runs: busy" in table


@pytest.mark.parametrize("state, exact, counted", [
    ("exact", 0, 0), ("estimated", 125, 0), ("partial", 125, 125), ("newer", 125, 125)])
def test_require(show, state, exact, counted):
    for level, status in ("exact", exact), ("counted", counted):
        runs = [reading(count("cs", 1, state)), reading(count("cs", 1))]
        show(runs, "stat", "-r2", "--require", level, "true", status=status)


def test_strangers_text_stays_text(show):
    odd = reading(count('=a,"b"\x1b[2J\n', None, "unsupported", reason="\x9b0m", unit="\r"))
    for flags in [], ["-x,"], ["--csv"]:
        text = show([odd], "read", "job", *flags)
        assert "\\x1b[2J\\x0a" in text and all(line.isprintable() for line in text.split("\n"))
    assert [row["event"] for row in records(text)] == ["'=a,\"b\"\\x1b[2J\\x0a"]


def test_text_cannot_reorder_or_break_its_line(show):
    controls = "\u061c\u200e\u200f\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
    odd = reading(count(f"\u05d0{controls}", 1))
    escaped = "".join(f"\\x{byte:02x}" for byte in controls.encode())
    for flags in [], ["-x,"], ["--csv"]:
        assert f"\u05d0{escaped}" in show([odd], "read", "job", *flags)

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl report's filters, callers and callees, and its inlined, marker and off-CPU frames."""

import re

import pytest
from cli import objects, offline, records
from detailed_profiles import SECOND, DetailedProfile, flame_graph, pprof
from profiles import NOTE, folded, record, rows

# A sample a second from 100 s.  Each weighs a power of two, so a sum says which were kept.
SAMPLES = [
    ("main;f;g", (7, 7, "prog")),
    ("main;f", (7, 7, "prog")),
    ("main;h;h;g", (7, 8, "worker")),
    ("main;h;libz.so!crc", (9, 9, "child")),
    ("main;h/sum(int, int);g", (9, 9, "child")),
    ("main;f/sum(int, int)", (9, 10, "worker")),
    ("[broken stack];libz.so!crc", (9, 9, "child")),
]


@pytest.fixture
def known(folder):
    profile = DetailedProfile()
    for number, (stack, task) in enumerate(SAMPLES):
        profile.at(100 + number, stack, 1 << number, task=task)
    return profile.write(folder / "known.data")


@pytest.fixture
def waits(folder):
    profile = DetailedProfile("cpu-clock", "off-cpu").at(10, "main;work", SECOND)
    profile.at(14, "main;both", SECOND).at(11, "main;nap", 3 * SECOND, event=1)
    return profile.at(15, "main;both", 3 * SECOND, event=1).write(folder / "waits.data")


def stacks(offline, path, *flags):
    return folded(offline("report", path, "--format", "folded", *flags).stdout)


@pytest.mark.parametrize("flags, kept", [
    (["--comms", "worker"], [2, 5]),
    (["-c", "prog,worker"], [0, 1, 2, 5]),
    (["--pid", "9"], [3, 4, 5, 6]),
    (["--tid", "8", "--tid", "10"], [2, 5]),
    (["--pid", "9", "--comms", "worker"], [5]),
    (["--dsos", "libz.so"], [3, 6]),
    (["-d", "/nowhere/prog"], [0, 1, 2, 4, 5]),
    (["--symbols", "g,crc"], [0, 2, 3, 4, 6]),
    (["-S", "f"], [1, 5]),
    (["-S", "sum"], [5]),
    (["--focus", "h"], [2, 3, 4]),
    (["--focus", "sum(int, int),[broken stack]"], [4, 5, 6]),
    (["--time", "101,103"], [1, 2, 3]),
    (["--time", "101.000000001,102.999999999"], [2]),
    (["--time", "105, ,100.5 104,105"], [0, 4, 5, 6]),
    (["--time", "+1.5,+3"], [2, 3]),
    (["--time", "0%-20%,90%-100%"], [0, 1, 6]),
    (["--time", "25%/3"], [3, 4]),
], ids=str)
def test_filters_hold_in_every_format(offline, known, flags, kept):
    def report(name):
        return offline("report", known, "--format", name, *flags).stdout

    weight = sum(1 << number for number in kept)
    heading = (f"cycles: {weight} in {len(kept)} samples of 'test', "
               f"filtered to {100 * weight / 127:.2f}% of the whole")
    assert report("top").startswith(heading) and report("tree").startswith(heading)
    assert heading.replace("'", "&apos;") in report("svg")
    assert sum(folded(report("folded")).values()) == (weight if len(kept) > 1 else 1)
    assert sum(int(row["self"]) for row in records(report("csv"))) == weight
    assert sum(row["self_percent"] for row in objects(report("json"))) == pytest.approx(100, 1e-4)
    assert sum(int(sample["period"]) for sample in objects(report("samples"))) == weight
    assert sum(map(int, offline("script", known, "-F", "period", *flags).stdout.split())) == weight


def test_pprof_is_filtered(known, pprof):
    assert "of 72 total" in pprof(known, "-top", report=["--dsos", "libz.so"])


@pytest.mark.parametrize("flags, note", [
    (["--comms", "prog,nobody"], "--comms: the profile has nothing called nobody"),
    (["--dsos", "libz"], "--dsos: the profile has nothing called libz"),
    (["--symbols", "CR"], "--symbols: the profile has no function called CR; it has crc"),
    (["--pid", "1"], "has no samples that pass the filters"),
    (["--time", "1,2"], "runs from 100.000000 to 106.000000; write +SECONDS"),
], ids=str)
def test_a_filter_that_finds_nothing_says_so(offline, known, flags, note):
    assert note in offline("report", known, *flags).stderr
    assert note in offline("script", known, *flags).stderr


@pytest.mark.parametrize("flags, status, words", [
    (["--pid", "prog"], 2, "--comms takes names"),
    (["--symbols", "f,,g"], 2, "has an empty item"),
    (["--time", "5"], 2, "is malformed; give START,STOP"),
    (["--time", "1,2x"], 2, "is malformed"),
    (["--time", "+3,+1"], 2, "stops before it starts"),
    (["--time", "9" * 30 + ","], 2, "too large"),
    (["--time", "10%/0"], 2, "from 1"),
    (["--time", "50%/3"], 2, "beyond 100%"),
    (["--callers", "mai"], 1, "no function called mai; it has main"),
    (["--callers", "f", "--format", "pprof"], 2, "--focus keeps"),
    (["--callers", "f", "--callees", "f", "--format", "svg"], 2, "not both"),
    (["-F", "ip"], 2, "--format script"),
], ids=str)
def test_mistakes_leave_the_output_alone(offline, known, folder, flags, status, words):
    (folder / "out").write_text("precious")
    assert words in offline("report", known, "-o", folder / "out", *flags, status=status).stderr
    assert (folder / "out").read_text() == "precious"


def test_callers_and_callees(offline, known):
    both = offline("report", known, "--callers", "h", "--callees", "h", "--json").stdout
    assert [(row["relation"], row["function"], row["self"], row["total"])
            for row in objects(both)] == [
        ("caller", "main", "0", "28"), ("caller", "h", "0", "4"), ("callee", "sum", "0", "16"),
        ("callee", "crc", "8", "8"), ("callee", "g", "4", "4"), ("callee", "h", "0", "4")]
    assert offline("report", known, "--callers", "g").stdout.splitlines()[1:] == [
        "The callers of g, which has 16.54% self and 16.54% in total",
        "",
        "    Self   Total  Samples  Function       Library",
        "  12.60%  12.60%        1  sum (inlined)  prog",
        "   3.15%   3.15%        1  h              prog",
        "   0.79%   0.79%        1  f              prog"]
    [row] = records(offline("report", known, "--callees", "sum", "--csv").stdout)
    assert (row["relation"], row["function"]) == ("callee", "g")
    assert list(rows(offline, known, "--callers", "sum", "--sort", "line", key="line")) == [
        "f.c:10", "h.c:10"]


def test_callers_and_callees_as_trees(offline, known):
    assert stacks(offline, known, "--callers", "g") == {
        "g;f;main": 1, "g;h;h;main": 4, "g;sum;h;main": 16}
    assert stacks(offline, known, "--callees", "h") == {"h;h;g": 4, "h;crc": 8, "h;sum;g": 16}
    assert offline("report", known, "--callers", "crc", "--format", "tree").stdout.endswith("""
   Total  Callers from the innermost out
  56.69%  crc
  50.39%    [broken stack]
   6.30%    h
   6.30%      main
""")
    graph = flame_graph(offline("report", known, "--callees", "h", "--format", "svg").stdout)
    assert graph[1][:3] == ("h (22.05%, 28, 3 samples)", 0, 100)


def test_callers_need_stacks(offline, folder):
    path = DetailedProfile().at(1, "f").write(folder / "p")
    assert "no call stacks; record with -g" in offline("report", path, "--callers", "f").stderr


def test_without_stacks_only_rows_of_code_have_totals(offline, folder):
    path = DetailedProfile().at(1, "f/sum(int, int)").write(folder / "p")
    headings = [offline("report", path, "--sort", key).stdout.splitlines()[2].split() for key in ("sym", "comm")]
    assert headings == [["Self", "Total", "Samples", "Function"], ["Self", "Samples", "Command"]]


def test_inlined_functions_are_frames_of_their_own(offline, known):
    assert stacks(offline, known, "--focus", "sum") == {"main;f;sum": 32, "main;h;sum;g": 16}
    assert stacks(offline, known, "--tid", "10,7", "--no-inline") == {"main;f": 34, "main;f;g": 1}
    table = rows(offline, known)
    assert [name for name, row in table.items() if row.get("inlined")] == ["sum"]
    assert (table["sum"]["self"], table["sum"]["total"], table["f"]["self"]) == ("32", "48", "2")
    assert "      sum (inlined)\n" in offline("report", known, "--format", "tree").stdout
    assert ">sum (inlined; 25.20%" in offline("report", known, "--format", "svg").stdout
    sample = objects(offline("script", known, "--json").stdout)[5]
    assert [(frame["function"], frame.get("inlined")) for frame in sample["stack"]] == [
        ("sum", True), ("f", None), ("main", None)]


def test_full_names_on_request_and_either_name_finds_a_function(offline, known):
    assert stacks(offline, known, "--full-names", "--callees", "sum") == {
        "sum(int, int)": 32, "sum(int, int);g": 16}
    assert set(stacks(offline, known, "--callees", "sum(int, int)")) == {"sum", "sum;g"}


def test_pprof_has_the_inlined_frames_and_the_markers(known, pprof):
    traces = re.sub(r"\s+", " ", pprof(known, "-traces", "-lines"))
    assert "16 g /src/g.c:30 sum /src/sum.c:30 (inline) h /src/h.c:10 main /src/main.c:30" in (
        re.sub(r"\b0{8,}\w+ ", "", traces))
    assert "[broken stack]" in traces


@pytest.mark.parametrize("samples", [["libc.so.6!memcpy"] * 3, ["libc.so.6!f", "python3.11!g"]])
def test_pprof_takes_the_program_for_its_main_binary(pprof, folder, samples):
    profile = DetailedProfile().at(1, "pmcctl!release", task=(7, 7, "pmcctl"))
    for name in "dash", "python3.11", "ld.so", "true":
        profile.library(name)
    for stack in samples:
        profile.at(2, stack, task=(7, 7, "python3"))
    assert pprof(profile.write(folder / "p"), "-top").startswith("File: python3.11\n")


def test_waits_make_wall_time(offline, waits):
    assert stacks(offline, waits) == {
        "main;work": SECOND, "main;both": SECOND,
        "main;both;[off-cpu]": 3 * SECOND, "main;nap;[off-cpu]": 3 * SECOND}
    assert stacks(offline, waits, "-e", "cpu-clock") == {"main;work": 1, "main;both": 1}
    assert re.findall(r"^\S+: \S+ s", offline("report", waits).stdout, re.M) == [
        "cpu-clock: 2.000 s", "off-cpu: 6.000 s"]
    assert rows(offline, waits, "-e", "wall-time")["both"]["total_percent"] == 50


def test_a_flame_graph_tells_waiting_apart(offline, waits):
    text = offline("report", waits, "--format", "svg").stdout
    boxes = {title.split()[0]: (title, colour) for title, _, _, colour in flame_graph(text)}
    assert "wall-time: 8.000 s" in text and "violet" in text
    assert boxes["both"][0] == "both (50.00%, 4.000 s, 2 samples; 75.0% of it off the CPU)"
    assert boxes["nap"][1] == boxes["[off-cpu]"][1] != boxes["both"][1] != boxes["work"][1]


def test_a_span_of_time_takes_its_part_of_a_wait(offline, waits):
    assert stacks(offline, waits, "--time", "13,15.5 12,13.5") == pytest.approx(
        {"main;nap;[off-cpu]": 2 * SECOND, "main;both": SECOND, "main;both;[off-cpu]": SECOND / 2})


def test_pprof_opens_on_wall_time(waits, pprof):
    top = pprof(waits, "-top")
    assert "Type: wall-time" in top and "of 8s total" in top


def test_a_table_charges_a_wait_to_the_code_that_entered_the_kernel(offline, folder):
    profile = DetailedProfile("off-cpu").at(1, "main;read;kernel!pipe_read;kernel!schedule", 30)
    table = rows(offline, profile.at(2, "kernel!kworker;kernel!schedule", 10).write(folder / "p"))
    assert {name: (row["self"], row["total"]) for name, row in table.items()} == {
        "read": ("30", "30"), "schedule": ("10", "40"), "main": ("0", "30"),
        "pipe_read": ("0", "30"), "kworker": ("0", "10")}
    assert offline("annotate", "-i", folder / "p", status=1).stdout.startswith("read in prog: 75.00%")


def test_a_flame_graph_wraps_a_long_note(offline, folder):
    profile, note = DetailedProfile().at(1, "f"), " ".join(f"word{n}" for n in range(60))
    profile.records.append(record(NOTE, note))
    text = offline("report", profile.write(folder / "p"), "--format", "svg").stdout
    lines = re.findall(r'class="note" \S+ y="(\d+)">(.*)</text>', text)
    assert "".join(line for _, line in lines) == note and max(len(line) for _, line in lines) <= 160
    assert int(lines[-1][0]) < int(re.search(r'height="(\d+)"', text)[1])


def test_a_flame_graph_has_notes_only_on_the_files_in_it(offline, folder):
    profile = DetailedProfile().at(1, "f", 999).at(2, "libz.so!crc", 1)
    profile.records += [record(NOTE, f"/nowhere/{name} is odd") for name in ("prog", "libz.so")]
    result = offline("report", profile.write(folder / "p"), "--format", "svg", "--percent-limit", 1)
    assert re.findall(r">([^<>]*) is odd", result.stdout) == ["prog"]
    assert "/nowhere/libz.so is odd" in result.stderr

# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl report, on profiles whose contents are known exactly."""

import html
import os
import random
import re
import shutil
import struct
from collections import Counter
from xml.etree import ElementTree

import pytest
from cli import objects, offline, records
from detailed_profiles import SVG, pprof
from harness import ROOT, run
from profiles import (CHAIN, FRAME, HEADER, LOSS, NAMED, OBJECT, SAMPLE, TASK, Profile, block, folded,
                      record, rows)

# Each name, and how it must be shown.
AWKWARD = {
    "a<b>&c": "a<b>&c",
    "semi;colon": "semi;colon",
    "\"quoted\", 'twice'": "\"quoted\", 'twice'",
    "]]></text><b>": "]]></text><b>",
    "two\nlines\x1b[31m": r"two\x0alines\x1b[31m",
    "bad\udcffbyte": r"bad\xffbyte",
    "%s%n größe": "%s%n größe",
}


@pytest.fixture
def known(folder):
    profile = Profile()
    profile.add(["main", "f", "g"], 50)
    profile.add(["main", "f"], 10, cpu=1)
    profile.add(["main", "h", "h", "h"], 15, task=(7, 8, "worker"))
    profile.add(["main", "h", ("libz.so", "crc")], 25, task=(9, 9, "child"))
    return profile.write(folder / "known.data")


@pytest.fixture
def awkward(folder):
    profile = Profile("<cycles>", title="<title>\x07")
    for name in AWKWARD:
        profile.add(["main", (name.replace("/", ""), name)], task=(1, 1, name))
    return profile.write(folder / "awkward.data")


def column(table, name):
    return {key: row[name] for key, row in table.items()}


def test_self_and_total_with_recursion_counted_once(offline, known):
    table = rows(offline, known)
    assert list(column(table, "self_percent").items()) == [
        ("g", 50), ("crc", 25), ("h", 15), ("f", 10), ("main", 0)]
    assert column(table, "total") == {
        "main": "1000", "f": "600", "g": "500", "h": "400", "crc": "250"}
    assert list(rows(offline, known, "--children")) == ["main", "f", "g", "h", "crc"]
    assert list(rows(offline, known, "--limit", 2)) == ["g", "crc"]
    assert list(rows(offline, known, "--percent-limit", 15)) == ["g", "crc", "h"]


def test_the_table_and_the_tree(offline, known):
    assert offline("report", known, "--limit", 2).stdout == """\
cycles: 1,000 in 100 samples of 'test'

    Self   Total  Samples  Function  Library
  50.00%  50.00%       50  g         prog
  25.00%  25.00%       25  crc       libz.so
  and 3 more; --limit 0 shows all
"""
    tree = offline("report", known, "--format", "tree", "--percent-limit", 20).stdout
    assert tree.splitlines()[3:] == [
        "  100.00%   0.00%  main",
        "   60.00%  10.00%    f",
        "   50.00%  50.00%      g",
        "   40.00%   0.00%    h",
        "   25.00%  25.00%      crc",
    ]


@pytest.mark.parametrize("flag, key, expected", [
    ("dso", "library", {"prog": "75", "libz.so": "25"}),
    ("pid", "process", {"7:prog": "75", "9:child": "25"}),
    ("thread", "thread", {"7:prog": "60", "8:worker": "15", "9:child": "25"}),
    ("comm", "command", {"prog": "60", "worker": "15", "child": "25"}),
    ("cpu", "cpu", {"0": "90", "1": "10"}),
])
def test_sort_keys(offline, known, flag, key, expected):
    assert column(rows(offline, known, "--sort", flag, key=key), "samples") == expected


def test_folded_stacks(offline, known):
    assert offline("report", "-i", known, "--format", "folded").stdout == (
        "main;f 10\nmain;f;g 50\nmain;h;crc 25\nmain;h;h;h 15\n")
    by_command = offline("report", known, "--format", "folded", "--sort", "comm,sym").stdout
    assert folded(by_command)["worker;main;h;h;h"] == 15


def test_samples_weigh_by_their_period(offline, folder):
    path = Profile().add(["often"], 9, period=1).add(["once"], period=91).write(folder / "p")
    assert column(rows(offline, path), "self_percent") == {"once": 91, "often": 9}
    assert folded(offline("report", path, "--format", "folded").stdout) == {"once": 91, "often": 9}


def test_several_events(offline, folder):
    profile = Profile("cycles:u", "cache-misses:u").add(["a"], 3).add(["b"], 2, event=1)
    path = profile.write(folder / "p")
    assert column(rows(offline, path), "event") == {"a": "cycles:u", "b": "cache-misses:u"}
    first = offline("report", path, "--format", "folded")
    assert first.stdout == "a 3\n" and "-e chooses among cycles:u, cache-misses:u" in first.stderr
    assert offline("report", path, "--format", "folded", "-e", "cache-misses").stdout == "b 2\n"
    assert "it has cycles:u, cache" in offline("report", path, "-e", "branches", status=1).stderr


def test_details_become_events_and_are_listed(offline, folder):
    profile = Profile("ibs-op").add(["hit"], 8, details=(0b11, 0x1, 5))
    path = profile.add(["miss"], 2, details=(0b1011, 0x5, 180, 0xbeef)).write(folder / "p")
    assert column(rows(offline, path), "samples") == {"hit": "8", "miss": "2"}
    assert column(rows(offline, path, "-e", "ibs-op.l1-miss"), "self") == {"miss": "2"}
    assert column(rows(offline, path, "-e", "ibs-op.latency"), "self") == {"miss": "360", "hit": "40"}
    samples = objects(offline("report", path, "--format", "samples").stdout)
    assert [sample["time_ns"] for sample in samples] == [str(5 * n) for n in range(1, 11)]
    assert samples[-1]["stack"][0]["function"] == "miss"
    assert samples[-1]["details"] == {
        "latency": "180", "data_address": "0xbeef", "load": True, "l1_miss": True}


def test_what_changed_against_a_base(offline, folder):
    old = Profile().add(["same"], 30).add(["slower"], 60).add(["gone"], 10).write(folder / "old")
    new = Profile().add(["new"], 20).add(["slower"], 150).add(["same"], 30).write(folder / "new")
    lines = offline("report", new, "--base", old, "--sort", "function").stdout.splitlines()
    assert [line.split() for line in lines[4:]] == [
        ["60.00%", "75.00%", "+900", "+150.0%", "slower"],
        ["0.00%", "10.00%", "+200", "new", "new"],
        ["10.00%", "0.00%", "-100", "gone", "gone"],
        ["30.00%", "15.00%", "0", "+0.0%", "same"],
    ]
    slower = rows(offline, new, "--base", old)["slower"]
    assert slower["base_self"] == "600"
    assert {key[5:] for key in slower if key.startswith("base_")} < set(slower)
    assert "slower 60 150\n" in offline("report", new, "--base", old, "--format", "folded").stdout
    assert "; was 60.00%" in offline("report", new, "--base", old, "--format", "svg").stdout
    other = Profile("branches").add(["same"]).write(folder / "other")
    assert "no event called cycles" in offline("report", new, "--base", other, status=1).stderr


def test_losses_are_noted(offline, folder):
    profile = Profile().add(["f"])
    profile.records += [record(LOSS, 0, 1200, 1), record(LOSS, 0, 34, 1)]
    notes = offline("report", profile.write(folder / "p")).stderr
    assert "1,234 samples of cycles were lost" in notes and "throttled 2 times" in notes


def boxes(text):
    return [(box.find(SVG + "text").text, float(box.get("x")[:-1]), float(box.get("width")[:-1]))
            for box in ElementTree.fromstring(text).find(SVG + "svg")]


def test_the_flame_graph_is_to_scale_and_self_contained(offline, known):
    text = offline("report", known, "--format", "svg").stdout
    assert boxes(text) == [("all", 0, 100), ("main", 0, 100), ("f", 0, 60), ("g", 0, 50),
                           ("h", 60, 40), ("crc", 60, 25), ("h", 85, 15), ("h", 85, 15)]
    assert re.findall(r"\w+://[^\"]*|href|url\(", text) == ["http://www.w3.org/2000/svg"]


def test_the_flame_graph_hovers_zooms_and_searches(offline, known, folder):
    if shutil.which("chromium") is None:
        pytest.skip("needs a browser (sh mk/packages.sh viewers)")
    user = """<script>
        const box = name => [...document.querySelectorAll('#frames svg')].find(
            node => node.lastChild.textContent === name);
        const width = name => Math.round(100 * box(name).firstChild.nextSibling
            .getBoundingClientRect().width / box('all').getBoundingClientRect().width);
        const text = id => document.getElementById(id).textContent;
        box('h').dispatchEvent(new MouseEvent('click'));
        box('crc').dispatchEvent(new MouseEvent('mouseover'));
        const seen = [text('detail'), text('matched'), width('h'), width('f')];
        dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));
        document.documentElement.setAttribute('data-seen', [...seen, width('h')].join('|'));
        </script></svg>"""
    page = offline("report", known, "--format", "svg").stdout.removesuffix("</svg>\n") + user
    (folder / "flame.svg").write_text(page)
    result = run("chromium", "--headless", "--no-sandbox", "--disable-background-networking",
                 "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/browser",
                 "--dump-dom", f"file://{folder}/flame.svg#^h$", timeout=300)
    seen = re.search(r'data-seen="([^"]*)"', result.stdout)
    assert seen, result.stderr
    assert html.unescape(seen[1]) == "crc (25.00%, 250, 25 samples)|Matched: 40.00%|100|0|40"


def test_pprof_shows_the_same_top_functions(offline, known, pprof):
    top = [line.split() for line in pprof(known, "-top").splitlines()]
    assert [(line[5], line[0], line[3]) for line in top if len(line) == 6 and "%" in line[1]] == [
        (name, row["self"], row["total"]) for name, row in rows(offline, known).items()]


def test_awkward_names_stay_text(offline, awkward, folder):
    shown = {"main", *AWKWARD.values()}
    assert set(rows(offline, awkward)) == shown
    assert {row["function"] for row in records(offline("report", awkward, "--csv").stdout)} == shown
    assert set(folded(offline("report", awkward, "--format", "folded").stdout)) == {
        "main;" + name.replace(";", r"\x3b") for name in AWKWARD.values()}
    svg = offline("report", awkward, "--format", "svg").stdout
    assert {name for name, _, _ in boxes(svg)} == {"all", *shown}
    for name in ["top", "tree", "samples"]:
        text = offline("report", awkward, "--format", name, "--sort", "comm,sym,dso").stdout
        assert text.replace("\n", "").isprintable() and "two\n" not in text
    script = offline("script", awkward).stdout
    assert script.replace("\n", "").replace("\t", "").isprintable() and "two\n" not in script
    not_xml = Profile().add(["\uffff"]).write(folder / "p")
    assert boxes(offline("report", not_xml, "--format", "svg").stdout)[1][0] == r"\xef\xbf\xbf"


def test_awkward_names_stay_text_in_pprof(awkward, pprof):
    top = pprof(awkward, "-top")
    assert all(f"  {name}\n" in top for name in AWKWARD.values())


def test_a_profile_of_version_1_still_opens(offline):
    """The file is a real recording.  Never replace it; add one for each new version."""
    path = ROOT / "tests/e2e/data/version1.data"
    assert folded(offline("report", path, "--format", "folded").stdout) == {
        "__libc_start_call_main;main;left;seventy": 180,
        "__libc_start_call_main;main;right;thirty": 75}
    assert list(rows(offline, path, "--sort", "line", key="line"))[:2] == ["split.c:37", "split.c:43"]


def test_later_additions_are_skipped(offline, folder):
    profile = Profile().add(["f"], details=(0, 123, "more"))
    profile.records.append(record(99, "new", 1))
    assert list(rows(offline, profile.write(folder / "p"))) == ["f"]


def test_standard_input(offline, known):
    result = offline("report", "-i", "-", "--format", "folded", input=known.read_bytes(), text=False)
    assert b"main;f;g 50\n" in result.stdout


def test_a_profile_that_was_cut_short_opens(offline, known, folder):
    whole, found = known.read_bytes(), []
    for size in range(80, len(whole), 37):
        (folder / "cut").write_bytes(whole[:size])
        result = offline("report", folder / "cut", "--format", "folded")
        assert "cut was cut short" in result.stderr
        found.append(sum(folded(result.stdout).values()))
    assert found == sorted(found) and found[0] == 0 and found[-1] >= 95
    (folder / "cut").write_bytes(whole + bytes(5000))
    assert rows(offline, folder / "cut") == rows(offline, known)


@pytest.mark.parametrize("contents, words", [
    (b"", "not a pmcd profile: it is empty"),
    (b"PERFILE2" + bytes(100), "not a pmcd profile: it is perf's"),
    (b"\x7fELF" + bytes(100), "not a pmcd profile: it is a program"),
    (b"some text that is long enough", "not a pmcd profile"),
    (b"PMCDPROF" + struct.pack("<II", 2, 1), "a profile of version 2"),
    (b"PMCDPROF" + struct.pack("<II", 1, 77), "a profile of kind 77"),
    (HEADER + block(record(SAMPLE, 0, 0, 0, 0, 0, 0, 0)), "corrupt"),
    (HEADER + block(record(FRAME, 5, 0)), "corrupt"),
    (HEADER + block(record(CHAIN, 5000)), "corrupt"),
    (HEADER + block(record(OBJECT, 2, "/x", "../..", 0, 0, 0, 0, 0, "")), "corrupt"),
], ids=range(10))
def test_foreign_and_malformed_files_are_refused_by_name(offline, folder, contents, words):
    (folder / "bad").write_bytes(contents)
    result = offline("report", "-i", folder / "bad", status=1)
    assert f"{folder}/bad is {words}" in result.stderr and result.stdout == ""


def test_any_damaged_byte_is_refused(offline, known, folder):
    whole, chance = known.read_bytes(), random.Random(1)
    for at in [*range(28), *chance.sample(range(len(whole)), 40)]:
        damaged = bytearray(whole)
        damaged[at] ^= 1 << chance.randrange(8)
        (folder / "bad").write_bytes(damaged)
        assert f"{folder}/bad is " in offline("report", folder / "bad", status=1).stderr


def test_damage_under_a_good_checksum_never_crashes(offline, known, folder):
    contents, chance = known.read_bytes()[28:400], random.Random(2)
    for turn in range(120):
        damaged = bytearray(contents)
        damaged[chance.randrange(len(damaged))] = chance.choice([0, 1, 2, 3, 4, 12, 127, 255])
        (folder / "bad").write_bytes(HEADER + block(damaged + b"\x63\x00" * 8))
        name = ["top", "tree", "folded", "svg", "pprof", "samples", "script"][turn % 7]
        result = run(*offline.command, "report", folder / "bad", "--format", name, "-o", os.devnull)
        assert result.returncode in (0, 1) and "Sanitizer" not in result.stderr, result.stderr


def test_memory_does_not_grow_with_samples(offline, folder):
    if "libasan" in run("ldd", offline.command[0]).stdout:
        pytest.skip("ASan holds on to freed memory, so its use cannot be measured")

    def peak(samples):
        path = Profile().add(["main", "f"], samples).write(folder / "p")
        result = run("/usr/bin/time", "-f", "%M", *offline.command, "report", path)
        assert f"{samples:,} samples" in result.stdout
        return int(result.stderr.split()[-1])

    assert peak(1_000_000) < peak(1000) + 1024


def test_the_tree_of_random_stacks_adds_up_in_little_memory(offline, folder):
    chance, profile, totals = random.Random(3), Profile(), Counter()
    for _ in range(3000):
        stack, period = chance.choices("abc", k=chance.randrange(1, 80)), chance.randrange(1, 999)
        profile.add(stack, period=period)
        totals.update({"".join(stack[:depth]): period for depth in range(1, len(stack) + 1)})
    whole = sum(totals[name] for name in "abc")
    result = run("/usr/bin/time", "-f", "%M", *offline.command, "report", "--format", "tree",
                 profile.write(folder / "p"))
    path, seen, last = "", {}, {}
    for line in result.stdout.splitlines()[3:]:
        total, indent, name = re.fullmatch(r" +(\S+)% +\S+%  ( *)(.)", line).groups()
        parent = path[:len(indent) // 2]
        path = parent + name
        assert totals[path] <= last.get(parent, whole) and path not in seen
        seen[path], last[parent] = total, totals[path]
    assert seen == {path: f"{100 * total / whole:.2f}" for path, total in totals.items()}
    if "libasan" not in run("ldd", offline.command[0]).stdout:
        assert len(seen) > 100_000 and int(result.stderr.split()[-1]) < 12_000


def test_files_with_the_same_trouble_share_a_note(offline, folder):
    profile = Profile()
    troubles = {f"/nowhere/lib {n}": "is stripped" for n in range(1, 31)} | {"/nowhere/lib": "is gone"}
    for samples, (path, trouble) in enumerate(troubles.items(), 1):
        file = profile.define(OBJECT, 2, path, "", 0, 0, 0, 0, 0, "")
        profile.records.append(record(NAMED, file, trouble))
        chain = profile.define(CHAIN, 1, profile.define(FRAME, file, 64))
        profile.records += [record(SAMPLE, 0, profile.define(TASK, 7, 7, "prog"), chain, 5, 0, 10, 0)] * samples
    assert offline("report", profile.write(folder / "data")).stderr.splitlines() == [
        "pmcctl: note: /nowhere/lib 30 is stripped, so addresses stand for its functions; "
        "the same goes for /nowhere/lib 29, /nowhere/lib 28 and 27 more",
        "pmcctl: note: /nowhere/lib is gone, so addresses stand for its functions"]


def test_two_builds_at_one_path_have_one_note(offline, folder):
    profile = Profile()
    for inode in 1, 2:
        file = profile.define(OBJECT, 2, "/nowhere/lib", "", 0, 0, inode, 0, 0, "")
        profile.records.append(record(NAMED, file, "is gone"))
        chain = profile.define(CHAIN, 1, profile.define(FRAME, file, 64))
        profile.records.append(record(SAMPLE, 0, profile.define(TASK, 7, 7, "prog"), chain, 5, 0, 10, 0))
    assert offline("report", profile.write(folder / "data")).stderr.count("/nowhere/lib is gone") == 1


def test_a_mistaken_debug_dir_is_pointed_out(offline, known, folder):
    assert f"{folder}/lost: No such file" in offline("report", known, "--debug-dir", folder / "lost").stderr
    assert "name the folder" in offline("report", known, "--debug-dir", known).stderr
    assert "--debug-dir" not in offline("report", known, "--debug-dir", folder).stderr


@pytest.mark.parametrize("flags, status, words", [
    (["--sort", "colour"], 2, 'cannot sort by "colour"'),
    (["--format", "gif"], 2, 'unknown format "gif"'),
    (["--format", "svg", "--json"], 2, "choose one"),
    (["--percent-limit", "nan"], 2, "takes a percentage"),
    (["--percent-limit", "101%"], 2, "from 0 to 100"),
    (["--format", "pprof", "--base", "known.data"], 2, "cannot show --base"),
    (["-o", "known.data"], 2, "would write over the profile"),
    (["--base", "absent"], 1, "cannot open absent"),
    (["-o", "/dev/full"], 1, "cannot write to /dev/full"),
])
def test_mistakes(offline, known, folder, flags, status, words):
    assert words in offline("report", known, *flags, status=status, cwd=folder).stderr

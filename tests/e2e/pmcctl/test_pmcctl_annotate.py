# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl annotate, on a program whose page faults are at known lines."""

import os
import re
import shutil

import pytest
from cli import objects, offline, pmcctl
from detailed_profiles import DetailedProfile
from harness import ROOT
from naming import build, must
from profiles import FRAME, NAME, NAMED, OBJECT, TEXT, Profile, record

# Each store touches a new page.
SOURCE = """\
#include <sys/mman.h>
#define STORE(pages) for (volatile int i = 0; i < pages; i++) *(volatile char *)(at += 65536) = 1
static inline __attribute__((always_inline)) char *poke(char *at) {
    STORE(100); /* inlined <&> */
    return at;
}
__attribute__((noinline)) char *touch(char *at) {
    STORE(600); /* most */
    STORE(300); /* some */
    return poke(at);
}
static __attribute__((noinline)) char *twin(char *at) { STORE(70); return at; }
char *other(char *);
int main(void) {
    char *at = mmap(0, 1 << 27, 3, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    at = touch(at);
    at = poke(poke(twin(at)));
    return !other(at);
}
"""
OTHER = SOURCE.splitlines()[1] + """
static __attribute__((noinline)) char *twin(char *at) { STORE(30); return at; }
char *other(char *at) { return twin(at) + 1; }
"""


@pytest.fixture
def take(pmcctl, build, folder):
    """Builds the program, records it, and returns a way to annotate that."""
    if shutil.which("objdump") is None:
        pytest.skip("needs objdump (binutils)")

    def annotate(*flags, **options):
        return pmcctl("annotate", "-i", folder / "pmcd.data", *flags, **options)

    def take_(*flags):
        (folder / "t.c").write_text(SOURCE)
        (folder / "other.c").write_text(OTHER)
        program = build("prog", folder / "t.c", folder / "other.c", *flags)
        pmcctl("record", "-e", "page-faults:u", "-c", 1, "--call-graph", "fp", program, cwd=folder)
        return annotate

    return take_


def hot(rows, key, figure="samples"):
    return [(row[key], int(row[figure])) for row in rows if row[figure] != "0"]


def disassembly(program, function):
    text = must("objdump", "--no-show-raw-insn", f"--disassemble={function}", program)
    return [("0x" + address, code.strip()) for address, code in re.findall(r" (\w+):\t(.*)", text)]


def test_the_hottest_function_with_each_line_and_instruction(take, folder):
    annotate = take()
    [function] = objects(annotate("--json").stdout)
    assert (function["function"], function["library"], function["samples"]) == (
        "touch", "prog", "1000")
    assert [(line["line"], line["self_percent"], line["text"]) for line in function["lines"][:3]] == [
        (8, 60, "STORE(600); /* most */"), (9, 30, "STORE(300); /* some */"),
        (4, 10, "STORE(100); /* inlined <&> */")]
    code = function["instructions"]
    assert [(each["address"], each["text"]) for each in code] == disassembly(folder / "prog", "touch")
    assert hot(code, "inlined") == [(None, 600), (None, 300), ("poke", 100)]
    places = must("addr2line", "-e", folder / "prog", *(each["address"] for each in code))
    assert [f"{each['file']}:{each['line']}" for each in code] == [
        line.split()[0] for line in places.splitlines()]

    text = annotate().stdout
    assert re.match(r"touch in prog: [\d.]+% of page-faults:u in 1,000 samples\n", text)
    assert "   60.00%  t.c:8  STORE(600); /* most */\n" in text
    assert "t.c:4, inlined poke: STORE(100);" in text
    assert len(re.findall(r"(?m)^ +[136]0\.00% +[0-9a-f]+ +(mov|str)b ", text)) == 3
    brief = annotate("--percent-limit", 50).stdout
    assert "60.00%" in brief and "10.00%" not in brief and re.search(r"\.\.\. \d+ more\n", brief)


def test_calls_have_the_cost_of_their_callees(take):
    [main] = objects(take()("main", "--json").stdout)
    calls = hot(main["instructions"], "text", "total")
    assert [total for text, total in calls if re.search("<(touch|twin|other)>", text)] == [
        1000, 70, 30]
    assert sum(each["total_percent"] for each in main["instructions"]) == pytest.approx(100, 1e-4)


def test_an_inlined_function_is_shown_in_each_place(take):
    result = take()("poke", "--json")
    places = objects(result.stdout)
    assert hot(places, "inlined_into") == [("main", 200), ("touch", 100)]
    assert {line["line"] for place in places for line in place["lines"]} <= {3, 4, 5}
    assert "poke is the name of 2 pieces of code" in result.stderr


def test_functions_that_share_a_name_stay_apart(take):
    annotate = take()
    assert [(os.path.basename(twin["lines"][0]["file"]), twin["samples"])
            for twin in objects(annotate("twin", "--json").stdout)] == [
        ("t.c", "70"), ("other.c", "30")]
    assert hot(objects(annotate("twin", "-j", "--focus", "other").stdout), "function") == [
        ("twin", 30)]
    assert "no function called tou; it has touch" in annotate("tou", status=1).stderr
    assert "no samples of page-faults:u that pass" in annotate("twin", "-S", "touch", status=1).stderr


def test_a_stripped_function(take, build, folder):
    annotate = take("-s")
    truth = disassembly(build("whole", folder / "t.c", folder / "other.c"), "touch")
    result = annotate(f"prog+{truth[0][0]}", "--json")
    [function] = objects(result.stdout)
    assert [each["address"] for each in function["instructions"]] == [at for at, _ in truth]
    assert [n for _, n in hot(function["instructions"], "address")] == [600, 300, 100]
    assert "has no source lines" in result.stderr and annotate("--json").stdout == result.stdout
    main = disassembly(folder / "whole", "main")[0][0]
    assert f" <prog+{truth[0][0]}>\n" in annotate(f"prog+{main}").stdout


def test_targets_are_named_from_a_debug_file(take, folder):
    annotate = take("-rdynamic", "-Wl,--build-id")
    whole = re.findall(r"call .*<(.*)>", annotate("main").stdout)
    (folder / "debug").mkdir()
    must("objcopy", "--only-keep-debug", folder / "prog", folder / "debug/prog.debug")
    must("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/debug/prog.debug", folder / "prog")
    text = annotate("main", "--debug-dir", folder / "debug").stdout
    assert re.findall(r"call .*<(.*)>", text.replace("@@Base", "")) == whole and "twin" in whole


def test_source_that_has_moved_or_changed(take, folder):
    annotate = take()
    os.utime(folder / "t.c", (2**32, 2**32))
    assert "t.c has changed since prog was built" in annotate().stderr
    (folder / "moved").mkdir()
    (folder / "t.c").rename(folder / "moved/t.c")
    result = annotate()
    assert "60.00%  t.c:8\n" in result.stdout and "t.c cannot be read; --source-dir" in result.stderr
    assert "/* most */" in annotate("--source-dir", folder / "moved").stdout


def test_a_program_that_has_changed_is_not_disassembled(take, build, folder):
    annotate = take()
    (folder / "kept").mkdir()
    shutil.copy(folder / "prog", folder / "kept")
    build("prog", folder / "t.c", folder / "other.c", "-O0")
    result = annotate("--json", status=1)
    [function] = objects(result.stdout)
    assert hot(function["instructions"], "text") == [(None, 600), (None, 300), (None, 100)]
    assert hot(function["lines"], "line") == [(8, 600), (9, 300), (4, 100)]
    assert "only the sampled addresses of touch" in result.stderr
    assert "prog has been replaced" in function["problem"]
    assert objects(annotate("--json", "--debug-dir", folder / "kept").stdout)[0]["problem"] is None


def test_objdump_missing_or_failing(take, folder):
    annotate = take()
    result = annotate(status=1, env={**os.environ, "PATH": str(folder)})
    assert "objdump cannot be run" in result.stderr and "install binutils" in result.stderr
    assert "60.00%  t.c:8  STORE(600)" in result.stdout
    assert "false failed" in annotate("--objdump", "false", status=1).stderr
    assert "true found no instructions" in annotate("--objdump", "true", status=1).stderr


def test_a_profile_without_bounds_takes_them_from_the_file(offline, take, folder):
    take()
    truth = disassembly(folder / "prog", "touch")
    profile = Profile()
    build_id = re.search(r"Build ID: (\w+)", must("readelf", "-n", folder / "prog"))[1]
    place = profile.define(OBJECT, 2, str(folder / "prog"), build_id, 0, 0, 0, 0, 0, "")
    frame = profile.define(FRAME, place, int(truth[3][0], 16))
    profile.records += [record(NAME, frame, profile.define(TEXT, "touch") + 1, 0, 0),
                        record(NAMED, place, "")]
    profile.frame = lambda _: frame
    [function] = objects(offline("annotate", "-ji", profile.add([0]).write(folder / "old")).stdout)
    assert [(each["address"], each["text"]) for each in function["instructions"]] == truth


def test_what_has_no_code_to_show(offline, folder):
    trace = ROOT / "tests/e2e/data/trace-version-1.data"
    assert "is from pmcctl trace" in offline("annotate", "-i", trace, status=1).stderr
    assert "has no samples" in offline("annotate", "-i", Profile().write(folder / "p"), status=1).stderr
    path = DetailedProfile().at(1, "[broken stack];f").write(folder / "p")
    assert "is in no file" in offline("annotate", "-i", path, "[broken stack]", status=1).stderr
    assert "/nowhere/prog has been deleted" in offline("annotate", "-i", path, status=1).stderr

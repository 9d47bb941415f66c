# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl script, beside the real perf script and in a viewer of its text."""

import base64
import os
import re
import shutil
from pathlib import Path

import pytest
from cli import offline, pmcctl
from detailed_profiles import DetailedProfile
from harness import run
from naming import build, must

SPEEDSCOPE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pmcd/speedscope")

# Each of its 50 page faults in touch() is at the same place, so two recordings can be compared.
TOUCH = """
#include <sys/mman.h>
static inline __attribute__((always_inline)) void poke(volatile char *at) { *at = 1; }
__attribute__((noinline)) void touch(char *at) {
    volatile int i;
    for (i = 0; i < 50; i++)
        poke(at + 65536 * i);
}
int main(void) { touch(mmap(0, 1 << 22, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0)); return 0; }
"""


@pytest.fixture
def known(folder):
    profile = DetailedProfile("cycles", "faults:u")
    profile.at(12.000345678, "[stack cut short];libz.so!f/g(int)", 250, task=(7, 8, "a b"), cpu=3)
    return profile.at(123456.5, "main", event=1).write(folder / "known.data")


def test_the_default_text(offline, known):
    assert offline("script", "-i", known).stdout == (
        "a b     8    12.000345:        250   cycles: \n"
        "\t            1008 g+0x8 (inlined)\n"
        "\t            1008 f+0x8 (/nowhere/libz.so)\n"
        "\t               0 [stack cut short] ([unknown])\n\n"
        "prog     7 123456.500000:         10 faults:u: \n"
        "\t            2008 main+0x8 (/nowhere/prog)\n\n")
    assert offline("report", known, "--format", "script").stdout == offline("script", known).stdout


@pytest.mark.parametrize("flags, line", [
    (["-F", "cpu,time,pid,tid,trace", "--ns"], "    7/8     [003]    12.000345678: "),
    (["-F", "event", "-F", "+period", "-e", "faults"], "        10 faults:u: "),
    (["-GF", "ip,sym,srcline"], "             1008 f\n  g.c:30"),
    (["-F", "ip,sym", "--full-names"], "\n\t            1008 g(int) (inlined)"),
    (["-F", "ip,sym", "--no-inline"], "\n\t            1008 f"),
], ids=str)
def test_fields(offline, known, flags, line):
    assert offline("script", known, *flags).stdout.startswith(line + "\n")


def test_the_cpu_is_a_default_field_for_whole_cpus(offline, folder):
    path = DetailedProfile(title="all CPUs").at(1, "f", cpu=1).write(folder / "p")
    assert offline("script", path).stdout.startswith("            prog     7 [001]     1.000000: ")


@pytest.mark.parametrize("flags, words", [
    (["-F", "ip,brstack"], 'no field "brstack"; the fields are comm'),
    (["-F", "+pid,ip"], "every field a + or a -"),
    (["-F", "ip,"], 'no field ""'),
], ids=str)
def test_mistakes(offline, known, flags, words):
    assert words in offline("script", known, *flags, status=2).stderr


def in_common(text):
    """The samples in touch(), less what differs from run to run, and libc's choice of aliases."""
    text = re.sub(r"(?<=prog)[ \d/]+\.\d+:", lambda found: "#" * len(found[0]), text)
    text = re.sub(r"(?m)^\t.*\bmain\b.*\n(.+\n)*", lambda found: found[0].split("\n")[0], text)
    return [line for line in re.split(r"\n(?!\t|  \S+:\d)", text) if "touch" in line]


@pytest.mark.parametrize("stacks", [[], ["--call-graph", "dwarf,1024"]], ids=["flat", "stacks"])
def test_the_text_is_the_real_perfs(pmcctl, build, folder, stacks):
    if shutil.which("perf") is None:
        pytest.skip("needs perf")
    (folder / "t.c").write_text(TOUCH)
    program = build("prog", folder / "t.c", "-no-pie" if not stacks else "-pie")
    flags = ["-e", "page-faults:u", "-c", "1"]
    place = {"cwd": folder, "env": {**os.environ, "HOME": str(folder)}}
    tried = run("perf", "record", "-BN", "--no-bpf-event", "-o", "p", *flags, *stacks, program,
                **place)
    if tried.returncode != 0:
        pytest.skip(f"perf cannot record here: {tried.stderr}")
    pmcctl("record", *flags, *(["--call-graph=fp"] if stacks else []), program, cwd=folder)
    for fields in ([], ["-F", "comm,pid,tid,time,event,ip,sym,dso"], ["-F", "+pid,-period", "--ns"],
                   ["-F", "ip,sym"]):
        theirs = in_common(must("perf", "script", "-i", "p", *fields, **place))
        assert len(theirs) >= 50
        assert set(in_common(pmcctl("script", *fields, cwd=folder).stdout)) == set(theirs)


def test_speedscope_reads_it(offline, folder):
    if shutil.which("chromium") is None or not SPEEDSCOPE.exists():
        pytest.skip("needs a browser and speedscope (sh mk/packages.sh viewers; sh mk/speedscope.sh)")
    profile = DetailedProfile()
    for second, stack in enumerate(["main;idle", *["main;f/g"] * 5, *["main;libz.so!crc"] * 2,
                                    "[broken stack];h", "main;idle"]):
        profile.at(100 + second, stack)
    text = offline("script", profile.write(folder / "p"), "-F", "+pid").stdout
    (folder / "load.js").write_text(
        f"speedscope.loadFileFromBase64('profile', '{base64.b64encode(text.encode()).decode()}')")
    result = run("chromium", "--headless", "--no-sandbox", "--disable-background-networking",
                 "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/browser",
                 "--enable-unsafe-swiftshader", "--virtual-time-budget=20000", "--dump-dom",
                 f"file://{SPEEDSCOPE}/index.html#view=sandwich&localProfilePath={folder}/load.js",
                 timeout=300)
    assert "<title>prog pid: 7 tid: 7 - speedscope" in result.stdout, result.stderr
    table = [re.sub("<[^>]*>", " ", row) for row in re.findall("<tr.*?</tr>", result.stdout)]
    assert {name.strip(): (total, own) for total, own, name in
            re.findall(r"(\S+) \(\S+\) +(\S+) \(\S+\) +(.*)", "\n".join(table))} == {
        "main": ("8.00s", "0.00ns"), "f": ("5.00s", "0.00ns"), "g": ("5.00s", "5.00s"),
        "crc": ("2.00s", "2.00s"), "[broken stack]": ("1.00s", "0.00ns"), "h": ("1.00s", "1.00s"),
        "idle": ("1.00s", "1.00s")}

# SPDX-License-Identifier: BSD-2-Clause
"""Writes profiles with times, bounds, inlined calls and markers, and opens them in pprof."""

import os
import shutil
from xml.etree import ElementTree

import pytest
from harness import run
from profiles import (CHAIN, EVENT, FRAME, NAME, NAMED, OBJECT, SAMPLE, TASK, TEXT, Profile,
                      record)

INLINED = 17
KERNEL, FILE, MARKER = 1, 2, 5
MARKERS = {"[stack cut short]": 1, "[broken stack]": 2}
TIMES = ["cpu-clock", "off-cpu"]
SECOND = 10**9
SVG = "{http://www.w3.org/2000/svg}"


class DetailedProfile(Profile):
    """A frame is "library!function/inlined/inlined"; only the function is required.

    A full name has its parameters.  The nth new frame is at 0x1000 * n + 8, 8 bytes into its
    function.  Its innermost function is at line 30 of its file, and the others at line 10.
    """

    def __init__(self, *events, title="'test'"):
        super().__init__(*events, title=title)
        self.records[1:] = [record(EVENT, event, "ns" if event in TIMES else "")
                            for event in events or ["cycles"]]
        self.frames, self.now = {}, 0

    def text(self, text):
        return self.define(TEXT, text) + 1

    def names(self, full):
        """The texts of the full name, the source file and the short name."""
        short = full.partition("(")[0]
        return self.text(full), self.text(f"/src/{short}.c"), self.text(short)

    def library(self, name, kind=FILE):
        return self.define(OBJECT, kind, f"/nowhere/{name}", "", 0, 0, 0, 0, 0, "",
                           then=lambda new: self.records.append(record(NAMED, new, "")))

    def frame(self, name):
        if name in MARKERS:
            return self.define(FRAME, self.library("", MARKER), MARKERS[name])
        if name not in self.frames:
            library, _, functions = name.rpartition("!")
            chain, call = [self.names(each) for each in functions.split("/")], 0
            for caller, callee in reversed([*zip(chain, chain[1:])]):
                call = self.define(INLINED, callee[0], caller[1], 10, callee[2], call) + 1
            address = 0x1000 * (len(self.frames) + 1) + 8
            place = self.library(library or "prog", KERNEL if library == "kernel" else FILE)
            self.frames[name] = self.define(FRAME, place, address)
            self.records.append(record(NAME, self.frames[name], chain[0][0], chain[-1][1], 30,
                                       chain[0][2], 8, 64, call))
        return self.frames[name]

    def at(self, seconds, stack, period=10, event=0, task=(7, 7, "prog"), cpu=0):
        """Adds a sample.  The stack's frames are separated by semicolons, the outermost first."""
        frames = [self.frame(name) for name in reversed(stack.split(";"))]
        chain, time = self.define(CHAIN, len(frames), *frames), round(seconds * SECOND)
        self.records.append(record(SAMPLE, event, self.define(TASK, *task), chain,
                                   (time - self.now) % 2**64, cpu, period, 0))
        self.now = time
        return self


def flame_graph(text):
    """Each box's title, left edge, width and colour, with parents first."""
    return [(box.find(SVG + "title").text, float(box.get("x")[:-1]), float(box.get("width")[:-1]),
             box.find(SVG + "rect").get("fill"))
            for box in ElementTree.fromstring(text).find(SVG + "svg")]


@pytest.fixture
def pprof(offline, folder):
    if shutil.which("go") is None:
        pytest.skip("needs pprof, which comes with Go (sh mk/packages.sh viewers)")

    def show(path, *flags, report=()):
        offline("report", "-i", path, "--format", "pprof", "-o", folder / "out.pb.gz", *report)
        result = run("go", "tool", "pprof", *flags, folder / "out.pb.gz",
                     env={"HOME": str(folder), **os.environ})
        assert result.returncode == 0, result.stderr
        return result.stdout

    return show

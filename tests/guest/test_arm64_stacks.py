# SPDX-License-Identifier: BSD-2-Clause
"""Whole stacks on arm64, of programs whose calls are known, and profiles that change machines."""

import base64
import json
import subprocess

import pytest

import arm64
import cache
import inside
from conftest import start

pytestmark = pytest.mark.xdist_group("arm64-stacks")

PMCCTL = cache.TOP / "pmcctl/pmcctl"
START = ["_start", "libc", "main", "outer"]
BUILDS = {
    "bare": ["-fomit-frame-pointer"],
    "signed": ["-fomit-frame-pointer", "-mbranch-protection=pac-ret+leaf"],
    "framed": ["-mbranch-protection=standard"],
    "untabled": ["-mbranch-protection=standard", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stacks")


@pytest.fixture(scope="module")
def guest(folder):
    programs = cache.TOP / "tests/programs"
    try:
        compiler = arm64.compiler()
    except cache.Unavailable as reason:
        pytest.skip(str(reason))
    files = {}
    for name, flags in BUILDS.items():
        for source in "stacks", "split":
            files[f"/usr/bin/{source}-{name}"] = folder / f"{source}-{name}"
            cache.call(*compiler, "-O2", *flags, "-o", folder / f"{source}-{name}", programs / f"{source}.c")
    cache.call("cc", "-O2", "-fomit-frame-pointer", "-o", folder / "split-x86", programs / "split.c")
    with start(model=arm64.MODEL, icount=True, files=files) as booted:
        inside.start_daemon(booted)
        yield booted


def record(guest, command, how="dwarf", leaf="leaf"):
    """The distinct stacks that end in a function.  Runs of frames in libc are one word."""
    guest.sh(f"rm -f p; su user -c 'pmcctl record -q -e cycles:u -c 1000003 --call-graph {how} -o p {command}'")
    stacks = []
    for sample in map(json.loads, guest.sh("pmcctl report p --format samples 2>/dev/null").splitlines()):
        stack = []
        for frame in reversed(sample["stack"]):
            library = frame["library"]
            name = ("libc" if library.startswith("libc.") else library if library == "[vdso]" else
                    frame["function"] or library)
            if name not in ("libc", "[vdso]") or stack[-1:] != [name]:
                stack.append(name)
        if stack[-1] == leaf:
            stacks.append(tuple(stack))
    assert len(stacks) >= 10
    return [list(stack) for stack in set(stacks)]


def test_the_guest_signs_return_addresses(guest):
    assert " paca" in guest.sh("grep Features /proc/cpuinfo")


@pytest.mark.parametrize("build", ["bare", "signed", "framed"])
@pytest.mark.parametrize("shape, callers", [
    ("recurse 50", START + ["recurse"] * 50),
    ("realign 100", START + ["realign"]),
    ("large 20000", START + ["large", "recurse", "recurse"]),
    ("signalled", START + ["signalled", "[vdso]", "handler"]),
    ("sorting", START + ["sorting", "libc", "compare"]),
    ("threaded", ["libc", "thread"]),
], ids=lambda value: value.split()[0] if isinstance(value, str) else "")
def test_stacks_are_whole(guest, build, shape, callers):
    assert record(guest, f"stacks-{build} {shape}") == [callers + ["leaf"]]


def test_through_the_vdso(guest):
    assert record(guest, "stacks-signed in_vdso", leaf="[vdso]") == [START + ["in_vdso", "libc", "[vdso]"]]


@pytest.mark.parametrize("build, how", [
    ("bare", "dwarf"), ("signed", "dwarf"), ("framed", "fp"), ("untabled", "dwarf"), ("untabled", "fp")])
def test_a_leaf_has_its_caller_in_the_link_register(guest, build, how):
    (stack,) = record(guest, f"split-{build} 5 200000", how, "seventy")
    assert stack[-4:] == ["libc", "main", "left", "seventy"]


def test_frame_pointers_go_on_where_the_copy_ends(guest):
    (stack,) = record(guest, "stacks-framed large 200000")
    assert stack[-7:] == START[1:] + ["large", "recurse", "recurse", "leaf"]


@pytest.mark.parametrize("kind", range(3))
def test_litter_gives_no_caller(guest, kind):
    assert record(guest, f"stacks-framed litter {kind}") == [["[broken stack]", "litter", "leaf"]]


def test_a_profile_reports_alike_on_the_other_architecture(guest, folder):
    def on_host(*arguments):
        return subprocess.run([PMCCTL, *arguments], capture_output=True, text=True, check=True).stdout

    record(guest, "split-bare 5 200000", leaf="seventy")
    (folder / "arm.data").write_bytes(base64.b64decode(guest.sh("base64 p")))
    on_host("record", "-g", "-e", "cpu-clock:u", "-o", folder / "x86.data",
            folder / "split-x86", "20", "200000")
    guest.sh(f"base64 -d >x86.data <<END\n{base64.encodebytes((folder / 'x86.data').read_bytes()).decode()}END")
    for here, there in ("arm.data", "p"), ("x86.data", "x86.data"):
        folded = on_host("report", folder / here, "--format", "folded")
        assert "main;left;seventy " in folded
        assert folded == guest.sh(f"pmcctl report {there} --format folded 2>/dev/null")

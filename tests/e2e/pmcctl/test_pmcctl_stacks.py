# SPDX-License-Identifier: BSD-2-Clause
"""Whole stacks of programs whose calls are known, and the markers of those that are not whole."""

import platform
import random
import re
import shutil
import signal
import subprocess
import sys

import pytest
from cli import Pmcctl, finish, objects, pmcctl
from harness import ROOT, needs_root, run, wait_for
from naming import build, must

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 is unwound")

SOURCE = ROOT / "tests/programs/stacks.c"
BARE = ["-fomit-frame-pointer"]
NO_TABLES = ["-fno-asynchronous-unwind-tables"]
CUT, BROKEN = "[stack cut short]", "[broken stack]"
START = ["_start", "libc", "main", "outer"]


@pytest.fixture
def data(folder):
    return folder / "test.data"


def read(pmcctl, path):
    """Each sample's functions, the outermost first, and the notes.  Runs of libc are one word."""
    result = pmcctl("report", path, "--format", "samples")
    stacks = []
    for sample in objects(result.stdout):
        stacks.append([])
        for frame in reversed(sample["stack"]):
            library = frame["library"]
            name = ("libc" if library.startswith("libc.") else library if library == "[vdso]" else
                    frame["function"] or library)
            if name not in ("libc", "[vdso]") or stacks[-1][-1:] != [name]:
                stacks[-1].append(name)
    return stacks, result.stderr


@pytest.fixture
def record(pmcctl, data):
    """The distinct stacks that end in a function, and the notes."""

    def take(*command, how="dwarf", leaf="leaf", **options):
        pmcctl("record", "-e", "cpu-clock:u", "--call-graph", how, "-o", data, *command, **options)
        stacks, notes = read(pmcctl, data)
        chosen = [tuple(stack) for stack in stacks if re.fullmatch(leaf, stack[-1])]
        assert len(chosen) >= 10
        return [list(stack) for stack in set(chosen)], notes

    return take


@pytest.mark.parametrize("shape, callers", [
    (["recurse", 300], START + ["recurse"] * 300),
    (["realign", 100], START + ["realign"]),
    (["large", 20000], START + ["large", "recurse", "recurse"]),
    (["signalled"], START + ["signalled", "libc", "handler"]),
    (["threaded"], ["libc", "thread"]),
], ids=lambda value: value[0])
def test_whole_without_frame_pointers(build, record, shape, callers):
    assert record(build("p", SOURCE, *BARE), *shape)[0] == [callers + ["leaf"]]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_through_the_plt(build, record, linker):
    """lld gives its stubs no rules, and GNU ld gives them expressions."""
    if shutil.which(f"ld.{linker}") is None:
        pytest.skip(f"needs ld.{linker}")
    program = build("p", SOURCE, *BARE, f"-fuse-ld={linker}", "-fno-pic", "-no-pie", "-Wl,-z,lazy")
    assert record(program, "in_plt", leaf="getppid@plt")[0] == [START + ["in_plt", "getppid@plt"]]


def test_through_the_vdso(build, record):
    stacks, _ = record(build("p", SOURCE, *BARE), "in_vdso", leaf=r"\[vdso\]")
    assert stacks == [START + ["in_vdso", "libc", "[vdso]"]]


@pytest.mark.parametrize("separate", [False, True])
def test_by_debug_frame(build, record, folder, separate):
    program = build("p", SOURCE, *BARE, *NO_TABLES, "-gz")
    if separate:
        must("objcopy", "--only-keep-debug", program, folder / "p.debug")
        must("objcopy", "--strip-debug", f"--add-gnu-debuglink={folder}/p.debug", program)
    assert record(program, "recurse", 3)[0] == [START + ["recurse"] * 3 + ["leaf"]]


@pytest.mark.parametrize("program_flags, library_flags, expected", [
    (BARE, [], START + ["hopping", "hop", "leaf"]),
    (BARE, BARE, [BROKEN, "hop", "leaf"]),
    # The frame pointer is still that of hopping, so following it would leave hopping out.
    ([], BARE, [BROKEN, "hop", "leaf"]),
])
def test_a_library_without_tables(build, record, program_flags, library_flags, expected):
    library = build("hop.so", SOURCE, "-DLIBRARY", "-shared", "-fPIC", "-g0", *NO_TABLES,
                    *library_flags)
    stacks, notes = record(build("p", SOURCE, *program_flags, "-Wl,--no-as-needed", library),
                           "hopping")
    assert stacks == [expected]
    assert BROKEN not in expected or "mostly from hop.so" in notes


def test_frame_pointers_go_on_where_the_copy_ends(build, record):
    stacks, _ = record(build("p", SOURCE), "large", 200000)
    assert stacks == [START[1:] + ["large", "recurse", "recurse", "leaf"]]


def test_frame_pointers_lead_off_a_signal_stack(build, record):
    stacks, _ = record(build("p", SOURCE), "signalled", 1)
    assert stacks == [START[1:] + ["signalled", "libc", "handler", "leaf"]]


def test_by_frame_pointer_alone(build, record):
    program = build("p", SOURCE)
    assert record(program, "recurse", 3, how="fp")[0] == [START[1:] + ["recurse"] * 3 + ["leaf"]]
    assert record(program, "threaded", how="fp")[0] == [["libc", "thread", "leaf"]]


def test_a_chain_that_ends_in_a_call_from_libc_is_not_whole(build, record):
    """It is whole only where libc has frame pointers too."""
    [stack], _ = record(build("p", SOURCE), "sorting", how="fp")
    end = ["libc", "compare", "leaf"]
    assert stack == [BROKEN] + end or stack[-6:] == ["main", "outer", "sorting"] + end


def test_an_old_return_address_does_not_break_a_stack(build, record):
    library = build("hop.so", SOURCE, "-DLIBRARY", "-shared", "-fPIC", "-g0", *NO_TABLES)
    stacks, _ = record(build("p", SOURCE, "-Wl,--no-as-needed", library), "hopping", 1)
    assert stacks == [START + ["hopping", "hop", "cluttered", "leaf"]]


@pytest.mark.parametrize("flags, how, shape, marker, cure", [
    ([], "fp", ["recurse", 300], CUT, "record with --call-graph dwarf"),
    (BARE, "fp", ["recurse", 3], BROKEN, "record with --call-graph dwarf"),
    (BARE, "dwarf,1024", ["recurse", 300], CUT, "1024 bytes that were copied; record with"),
    (BARE, "dwarf", ["recurse", 1500], CUT, "only the innermost 1023 frames"),
])
def test_one_marker_and_a_note(build, record, flags, how, shape, marker, cure):
    stacks, notes = record(build("p", SOURCE, *flags), *shape, how=how)
    assert all(stack[0] == marker and set(stack[1:-1]) <= {"recurse"} for stack in stacks)
    share = re.search(rf"([\d.]+)% of the stacks .* end in {re.escape(marker)}: .*{cure}", notes)
    assert float(share[1]) > 80


@pytest.mark.parametrize("how", ["fp", "dwarf"])
@pytest.mark.parametrize("kind", range(3))
def test_litter_gives_no_caller(build, record, how, kind):
    assert record(build("p", SOURCE), "litter", kind, how=how)[0] == [[BROKEN, "litter", "leaf"]]


@pytest.mark.parametrize("seed", range(6))
def test_corrupt_tables_give_no_false_caller(build, record, seed):
    program = build("p", SOURCE, *BARE, "-g0")
    at, size = (int(word, 16) for word in re.search(
        r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", must("readelf", "-SW", program)).groups())
    image, chance = bytearray(program.read_bytes()), random.Random(seed)
    # One changed byte can make a well-formed rule, which nothing can tell from a true one.
    for _ in range(1 << seed):
        start = at + chance.randrange(size - 32)
        image[start:start + 32] = chance.randbytes(32)
    program.write_bytes(image)
    whole = START + ["realign", "leaf"]
    for stack in record(program, "realign", 100)[0]:
        assert stack == whole or stack == [BROKEN] + whole[1 - len(stack):]


def test_go(pmcctl, can_count_cpus, record, folder, data):
    if shutil.which("go") is None:
        pytest.skip("needs go")
    (folder / "p.go").write_text("""package main
        var sink int
        //go:noinline
        func leaf() { for i := 0; i < 100000; i++ { sink += i } }
        //go:noinline
        func middle() { leaf(); sink++ }
        func main() { for i := 0; i < 2000; i++ { middle() } }""")
    must("env", f"GOCACHE={folder}/cache", "go", "build", "-o", folder / "p", folder / "p.go")
    stacks, _ = record("env", "GODEBUG=asyncpreemptoff=1", folder / "p", leaf="main.leaf")
    assert [stack[1:] for stack in stacks] == [["runtime.main", "main.main", "main.middle", "main.leaf"]]
    assert stacks[0][0].startswith("runtime.goexit")
    # The run time's monitor sleeps often, in a thread that has its parent's frame pointer.
    pmcctl("record", "--off-cpu", "-o", data, folder / "p")
    roots = {stack[0] for stack in read(pmcctl, data)[0] if "runtime.sysmon" in stack}
    assert roots and all(re.fullmatch(r"runtime\.mstart(\.abi0)?", root) for root in roots), roots


@pytest.mark.parametrize("target", ["-p", "-a"])
def test_a_running_program_as_it_was_shipped(pmcctl, can_count_cpus, cleanup, data, target):
    script = "import json\nprint(flush=True)\nwhile True: json.dumps(list(range(999)))"
    python = cleanup.enter_context(subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE))
    cleanup.callback(python.kill)
    python.stdout.readline()
    recording = pmcctl.spawn("record", "-g", "-o", data, target, *[python.pid][:target == "-p"])

    def roots():
        samples = objects(run(*pmcctl.command, "report", data, "--format", "samples").stdout)
        return [sample["stack"][-1]["function"] for sample in samples if sample["pid"] == python.pid]

    wait_for(lambda: len(roots()) >= 300, "samples")
    recording.send_signal(signal.SIGINT)
    assert finish(recording)[0] == 0
    found = roots()
    assert found.count("_start") >= 0.99 * len(found)


def test_no_stack_contents_reach_the_file(build, record, data):
    record(build("p", SOURCE, *BARE), "large", 20000)
    assert b"\1" * 64 not in data.read_bytes() and data.stat().st_size < 100_000


@needs_root
def test_a_daemon_that_gives_no_copies(program, start_daemon, cleanup, build, folder):
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), start_daemon("max-copies=0").socket, cleanup)
    (folder / "own").mkdir()
    shutil.chown(folder / "own", "nobody")
    result = pmcctl("record", "-g", "-o", folder / "own/data", build("p", SOURCE), "recurse", 1,
                    user="nobody")
    stacks, notes = read(pmcctl, folder / "own/data")
    assert START[1:] + ["recurse", "leaf"] in stacks
    assert all("frame pointers only" in text and "max-copies" in text for text in (notes, result.stderr))

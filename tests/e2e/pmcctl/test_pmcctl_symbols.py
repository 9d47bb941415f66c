# SPDX-License-Identifier: BSD-2-Clause
"""The names in a profile, for programs that are built here in many ways."""

import ctypes.util
import http.server
import lzma
import os
import re
import shutil
import threading
from functools import partial

import pytest
from cli import offline, pmcctl
from harness import ROOT
from naming import SPIN, SPLIT, assert_addresses, build, must, names_at, record, stacks, top
from profiles import END, NAME, NAMED, rows, without

# Three functions, each inlined into the next.  Its lines are counted from 1.
NEST = """volatile long sink;
static inline __attribute__((always_inline)) void leaf(long i) { sink += i * i % 7; }
static inline __attribute__((always_inline)) void middle(void) {
    for (long i = 0; i < 30000000; i++) leaf(i); }
__attribute__((noinline)) void outer(void) {
    middle(); }
int main(void) { outer(); return 0; }
"""


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-pie", "-fPIE"]), ("gcc", ["-no-pie"]), ("gcc", ["-static"]), ("gcc", ["-gz"]),
    ("gcc", ["-Wl,--build-id=none"]), ("gcc", ["-Wl,--section-start=.text=0x500000"]),
    ("clang", []), ("gcc", ["-fuse-ld=lld"]), ("gcc", ["-gsplit-dwarf"]),
], ids=str)
def test_functions_and_lines(pmcctl, build, record, compiler, flags):
    data = record(build("prog", SPLIT, *flags, compiler=compiler), 5)
    assert top(pmcctl, data)[:2] == ("seventy", "prog")
    source = SPLIT.read_text().splitlines()
    lines = rows(pmcctl, data, "--sort", "line,function")
    for function, text in ("seventy", "\tSPIN(7 * turns);"), ("left", "\tseventy(turns);"):
        assert lines[function]["line"] == f"split.c:{source.index(text) + 1}"


def test_libraries_that_are_linked_or_opened_and_closed(pmcctl, build, record, folder):
    for name in "linked", "first", "second":
        build(f"lib{name}.so", f"void {name}(void) {SPIN}", "-shared", "-fPIC")
    # The second is mapped where the first was.
    prog = build("prog", """#include <dlfcn.h>
        void linked(void);
        int main(int argc, char **argv) {
            linked();
            for (int i = 1; i < argc; i += 2) {
                void *library = dlopen(argv[i], RTLD_NOW);
                ((void (*)(void))dlsym(library, argv[i + 1]))();
                dlclose(library);
            }
        }""", folder / "liblinked.so")
    table = rows(pmcctl, record(prog, folder / "libfirst.so", "first",
                                folder / "libsecond.so", "second"))
    for name in "linked", "first", "second":
        assert table[name]["library"] == f"lib{name}.so"


def test_a_forked_child_and_a_thread(pmcctl, build, record):
    prog = build("prog", f"""#include <pthread.h>
        #include <sys/wait.h>
        #include <unistd.h>
        __attribute__((noinline)) void child(void) {SPIN}
        void *thread(void *arg) {SPIN}
        int main(void) {{
            pthread_t id;
            if (fork() == 0) {{ child(); _exit(0); }}
            pthread_create(&id, 0, thread, 0);
            pthread_join(id, 0);
            wait(0);
        }}""", "-pthread")
    table = rows(pmcctl, record(prog), "--sort", "function,command")
    assert table["child"]["command"] == table["thread"]["command"] == "prog"


def assert_nest(pmcctl, data, *flags):
    result = pmcctl("report", data, "--format", "folded", "--sort", "function,line", *flags)
    chain = r"outer \S+:6;middle \S+:4;leaf \S+:2 \d+$"
    assert re.search(chain, result.stdout, re.M), result.stdout + result.stderr
    assert "cannot be read" not in result.stderr


def split_debug(prog, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    must("objcopy", "--only-keep-debug", prog, debug)
    must("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", prog)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4"]), ("gcc", ["-flto"]), ("gcc", ["-gsplit-dwarf"]),
    ("gcc", ["-gz=zlib-gnu"]), ("gcc", ["-Wl,--compress-debug-sections=zstd"]), ("clang", []),
], ids=str)
def test_inlined_functions_are_frames_at_their_lines(pmcctl, build, record, compiler, flags):
    assert_nest(pmcctl, record(build("prog", NEST, *flags, compiler=compiler)))


def test_a_stored_profile_has_its_inlined_calls_bounds_and_names(offline):
    data = ROOT / "tests/e2e/data/inlined.data"
    assert any(stack.endswith("geo::Grid<...>::fill;leaf") for stack in stacks(offline, data))
    table = rows(offline, data, "--full-names")
    assert "geo::Grid<std::pair<long, unsigned long> >::fill(int)" in table
    assert len([name for name in table if name.startswith("libbare.so+0x")]) == 1


def test_what_dwz_moved_to_a_shared_file(pmcctl, build, record, folder):
    # dwz moves only what the two programs have in common, if that is enough.
    source = "#include <stdio.h>\n#include <time.h>\nFILE *in; struct tm when;\n#line 1\n" + NEST
    prog = build("prog", source)
    must("dwz", "-m", folder / "common", "-M", "common", prog, build("twin", source))
    assert_nest(pmcctl, record(prog))
    # Opening a FIFO would never return.
    (folder / "common").unlink()
    os.mkfifo(folder / "common")
    function, _, notes = top(pmcctl, record(prog))
    assert function in ("outer", "middle", "leaf") and "they need common" in notes


@pytest.mark.parametrize("section, flags", [
    (".debug_info", []), (".debug_abbrev", []), (".debug_line", []), (".debug_info", ["-gz"]),
    (".debug_info", ["-Wl,--compress-debug-sections=zstd"]),
], ids=str)
def test_corrupt_debug_sections_get_a_note(pmcctl, build, record, section, flags):
    prog = build("prog", SPLIT, *flags)
    start, size = (int(word, 16) for word in re.search(
        rf"{section} +PROGBITS +\w+ (\w+) (\w+)", must("readelf", "-SW", prog)).groups())
    kept = 24 if flags else 0  # the header of a compressed section
    with prog.open("r+b") as file:
        file.seek(start + kept)
        file.write(b"\xee" * (size - kept))
    function, _, notes = top(pmcctl, record(prog, 5))
    assert function == "seventy" and "prog has debug sections that cannot be read" in notes


@pytest.mark.parametrize("symbol, short, full", [
    ("_ZN3geo4GridIiElsEPKc", "geo::Grid<int>::operator<<", None),
    ("_ZN3geo4sortISt6vectorISsSaISsEEEEiRT_", "geo::sort<...>", None),
    ("_ZZNK12_GLOBAL__N_11A4nameB5cxx11EPFviEENKUliE_clEi",
     "(anonymous namespace)::A::name::{lambda#1}::operator()", None),
    ("_ZN3geoltISt4pairIxySt4lessIyEEEEbT_S5_.cold", "geo::operator< <...>", None),
    ("_ZN46_$LT$r..Holder$LT$T$GT$$u20$as$u20$r..Work$GT$4spin17h56a3682c33ecdd69E",
     "<r::Holder<T> as r::Work>::spin", "<r::Holder<T> as r::Work>::spin::h56a3682c33ecdd69"),
    ("_RNvXCs6GmmlP4bgsG_1rINtB2_6HolderAhj4_ENtB2_4Work4spinB2_",
     "<r::Holder<[u8; 4]> as r::Work>::spin", "<r::Holder<[u8; 4]> as r::Work>::spin"),
    # Printing this one's lifetimes, or only skipping them, would take years.
    *[(symbol, symbol, symbol) for symbol in
      ("_RINvC1a1fFGzzzzzzzzz_EuE", "_RNvC1a1fINvC1a1fFGzzzzzzzzz_EuE")],
], ids=range(8))
def test_names_are_short_unless_asked_for_in_full(pmcctl, build, record, symbol, short, full):
    data = record(build("prog", f"""void f(void) __asm__("{symbol}");
        __attribute__((noinline)) void f(void) {SPIN}
        int main(void) {{ f(); }}"""))
    assert top(pmcctl, data)[0] == short
    assert top(pmcctl, data, "--full-names")[0] == (full or must("c++filt", "-i", symbol).strip())


def test_an_inlined_cxx_function_with_no_symbol_has_its_scopes(pmcctl, build, record):
    prog = build("prog", f"""namespace geo {{ namespace {{ struct Grid {{
            __attribute__((always_inline)) void fill(int) {SPIN}
        }}; }} }}
        int main() {{ geo::Grid().fill(1); }}""", compiler="g++")
    assert top(pmcctl, record(prog))[0] == "geo::(anonymous namespace)::Grid::fill"


@pytest.mark.parametrize("flags, headers", [
    ([], True), (["-static"], True), (["-fuse-ld=lld"], True), ([], False)], ids=str)
def test_a_stripped_function_is_one_row_at_its_start(pmcctl, build, record, flags, headers):
    prog = build("prog", SPLIT, *flags)
    starts = {line.split()[2]: int(line.split()[0], 16)
              for line in must("nm", "--defined-only", prog).splitlines()}
    must("strip", prog)
    if not headers:
        with prog.open("r+b") as file:
            for offset, size in (0x28, 8), (0x3c, 4):  # e_shoff; e_shnum and e_shstrndx
                file.seek(offset)
                file.write(bytes(size))
    data = record(prog, 5)
    assert top(pmcctl, data)[0] == f"prog+{starts['seventy']:#x}"
    shown = {int(name[5:], 16) for name in rows(pmcctl, data) if name.startswith("prog+")}
    assert len(shown - set(starts.values())) <= 1 < len(shown)  # A stray sample has no caller.


def test_a_symbol_with_no_size_names_only_its_own_code(pmcctl, build, record):
    prog = build("prog", rf"""void bare(long);
        __asm__(".text; .globl bare; bare: dec %rdi; jnz bare; ret");
        static __attribute__((noinline)) void hidden(void) {SPIN}
        int main(void) {{ bare(100000000); hidden(); }}""", "-rdynamic", "-fno-toplevel-reorder")
    hidden = int(re.search(r"(\w+) t hidden", must("nm", prog))[1], 16)
    assert {"bare", "hidden"} <= set(rows(pmcctl, record(prog)))
    must("strip", prog)
    assert {"bare", f"prog+{hidden:#x}"} <= set(rows(pmcctl, record(prog)))


@pytest.mark.parametrize("flags", [
    [], ["-fuse-ld=lld"], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-DTAKEN"], ["-static"],
], ids=str)
def test_plt_stubs_are_named_as_objdump_names_them(offline, build, folder, flags):
    prog = build("prog", """#include <string.h>
        #include <unistd.h>
        pid_t (*volatile taken)(void);
        int main(int argc, char **argv) {
        #ifdef TAKEN
            taken = getpid;
        #endif
            return getpid() + getuid() + strlen(argv[0]);
        }""", *flags)
    listing = must("objdump", "-d", prog)
    stubs = {int(at, 16): name for at, name in re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)}
    if flags == ["-static"]:
        call = re.search(r"<main>:.*?call +\w+ <_*getuid>.*?call +(\w+)", listing, re.S)
        stubs = {int(call[1], 16): "strlen@plt"}
    assert "strlen@plt" in stubs.values()
    assert names_at(offline, folder, prog, [at + 4 for at in stubs]) == list(stubs.values())


def test_plt_stubs_of_arm64(offline, build, folder):
    library = build("lib.so", "void a(void), b(void); void f(void) { a(); b(); }", "-shared",
                    "-nostdlib", "--target=aarch64-linux-gnu", "-fuse-ld=lld", compiler="clang")
    plt = int(re.search(r" \.plt +PROGBITS +(\w+)", must("readelf", "-SW", library))[1], 16)
    # The ABI has a header of 32 bytes, and then 16 for each function.
    assert names_at(offline, folder, library, [plt + 8, plt + 32, plt + 60]) == [
        "[plt]", "a@plt", "b@plt"]


def test_a_prelinked_library_is_not_where_its_debug_file_says(offline, build, folder):
    flags = ["-shared", "-fPIC", "-Wl,--build-id=0xabcdef01"]
    must("objcopy", "--only-keep-debug", build("lib.so", NEST, *flags), folder / "lib.so.debug")
    moved = build("lib.so", NEST, *flags, "-Wl,-Ttext-segment=0x3000000")
    outer = int(re.search(r"(\w+) T outer", must("nm", moved))[1], 16)
    must("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/lib.so.debug", moved)
    assert names_at(offline, folder, moved, [outer + 20])[0] in ("middle", "leaf")


def test_minidebuginfo(pmcctl, build, record, folder):
    prog, mini = build("prog", SPLIT), folder / "mini"
    must("objcopy", "--only-keep-debug", prog, mini)
    must("objcopy", "--strip-all", "--keep-symbol=seventy", mini)
    packed = lzma.compress(mini.read_bytes())
    mini.write_bytes(packed)
    must("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}", prog)
    assert top(pmcctl, record(prog, 5))[0] == "seventy"
    mini.write_bytes(packed[:-40])
    must("objcopy", f"--update-section=.gnu_debugdata={mini}", prog)
    assert ".gnu_debugdata is corrupt" in top(pmcctl, record(prog, 5))[2]


@pytest.mark.parametrize("flags", ["", "-linkmode=external -extldflags=-fuse-ld=lld"])
def test_stripped_go(pmcctl, record, folder, flags):
    if shutil.which("go") is None:
        pytest.skip("needs go")
    (folder / "m.go").write_text("""package main
        var sink = 1
        func leaf(i int) { sink += i % sink * i % 7 + 1 }
        //go:noinline
        func outer() {
            for i := 0; i < 20000000; i++ { leaf(i) } }
        func main() { outer() }""".replace("        //", "//"))
    must("go", "build", f"-ldflags=-s -w {flags}", "-o", folder / "prog", folder / "m.go")
    listing = "\n".join(stacks(pmcctl, record(folder / "prog"), "--sort", "function,line"))
    assert "main.outer m.go:6;main.leaf m.go:3" in listing and "runtime.main proc.go:" in listing


def test_debuginfod_is_asked_only_if_it_is_named(pmcctl, build, record, folder, cleanup,
                                                 monkeypatch):
    if ctypes.util.find_library("debuginfod") is None:
        pytest.skip("needs libdebuginfod1")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            asked.append(self.path)

    server = http.server.HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder / "www"))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    cleanup.callback(server.server_close)
    cleanup.callback(server.shutdown)
    prog = build("prog", NEST, "-Wl,--build-id=0xabcdef01")
    served = folder / "www/buildid/abcdef01/debuginfo"
    split_debug(prog, served)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(folder / "cache"))
    data = record(prog)
    assert_addresses(pmcctl, data, "is stripped")
    assert not asked and not (folder / "cache").exists()
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
    assert_nest(pmcctl, data)
    assert "/buildid/abcdef01/debuginfo" in asked
    # What a server sends must have the build id that was asked for.
    shutil.copy(build("other", NEST), served)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(folder / "cache2"))
    assert_addresses(pmcctl, data, "is stripped")


def test_a_stripped_program_gives_addresses_not_its_neighbours_names(pmcctl, build, record):
    prog = build("prog", f"""void exported(void) {{}}
        static __attribute__((noinline)) void hidden(void) {SPIN}
        int main(void) {{ hidden(); }}""", "-rdynamic", "-fno-toplevel-reorder")
    shutil.copy(prog, f"{prog}.full")
    must("strip", prog)
    data = record(prog)
    assert_addresses(pmcctl, data, "is stripped")
    assert "exported" not in rows(pmcctl, data) and "main" in rows(pmcctl, data)
    address = top(pmcctl, data)[0].partition("+")[2]
    assert must("addr2line", "-fe", f"{prog}.full", address).startswith("hidden\n")


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
def test_a_separate_debug_file_is_used_only_if_it_matches(pmcctl, build, record, flags):
    prog = build("prog", SPLIT, *flags)
    must("objcopy", "--only-keep-debug", prog, f"{prog}.dbg")
    must("objcopy", "--strip-all", f"--add-gnu-debuglink={prog}.dbg", prog)
    assert top(pmcctl, record(prog, 5))[0] == "seventy"
    must("objcopy", "--only-keep-debug", build("other", SPLIT, "-Dseventy=wrong", *flags),
         f"{prog}.dbg")
    assert_addresses(pmcctl, record(prog, 5), "is stripped")


def test_a_debug_file_can_be_given_later(pmcctl, build, record, folder):
    prog = build("prog", SPLIT, "-Wl,--build-id=0xabcdef01")
    (folder / "debug/.build-id/ab").mkdir(parents=True)
    must("objcopy", "--only-keep-debug", prog, folder / "debug/.build-id/ab/cdef01.debug")
    must("strip", prog)
    data = record(prog, 5)
    prog.unlink()
    assert top(pmcctl, data, "--debug-dir", folder / "debug")[0] == "seventy"


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
def test_a_program_that_is_replaced_or_deleted_afterwards(pmcctl, build, record, folder, flags):
    prog = build("prog", SPLIT, *flags)
    whole, bare = record(prog, 5), folder / "bare.data"
    bare.write_bytes(without(whole.read_bytes(), NAME, NAMED, END))
    assert top(pmcctl, bare)[0] == "seventy"
    for change, word in ((lambda: build("prog", SPLIT, "-Dseventy=wrongly", *flags), "replaced"),
                         (prog.unlink, "deleted")):
        change()
        assert_addresses(pmcctl, bare, f"has been {word}")
        function, _, notes = top(pmcctl, whole)
        assert function == "seventy" and f"prog has been {word}" in notes


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
def test_a_program_that_is_written_over_while_recording(pmcctl, build, record, flags):
    prog, other = build("prog", SPLIT, *flags), build("other", SPLIT, "-Dseventy=wrongly", *flags)
    script = f"{prog} 20; cp {other} {prog}; {prog} 20"
    table = rows(pmcctl, record("sh", "-c", script))
    assert {"seventy", "wrongly"} <= set(table)
    assert not any(name.startswith("prog+") for name in table)
    # An old file is not copied, and must not get the names of what replaces it.
    os.utime(build("prog", SPLIT, *flags), (1, 1))
    data = record("sh", "-c", f"{prog} 5; cp {other} {prog}")
    assert_addresses(pmcctl, data, "")
    assert "replaced" in top(pmcctl, data)[2]

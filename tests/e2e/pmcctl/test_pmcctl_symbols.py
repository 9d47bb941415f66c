# SPDX-License-Identifier: BSD-2-Clause
"""The names in a profile, for programs that are built here in many ways."""

import os
import re
import shutil
from pathlib import Path

import pytest
from cli import finish, objects, pmcctl
from harness import ROOT, needs_root, run
from profiles import END, NAME, NAMED, rows, without

SPLIT = ROOT / "tests/programs/split.c"
SPIN = "{ for (volatile long i = 0; i < 30000000; i++); }"

# Runs a loop in anonymous memory, and names it in the map if given a name.
JIT = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char path[64], *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6); /* 1: dec %rdi; jnz 1b; ret */
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "wx");
    fprintf(map, "junk\n%lx 6 earlier\n%lx 6 %s\n", (long)code, (long)code, argv[1]);
    fclose(map);
    ((void (*)(long))code)(300000000);
    puts(path);
    fflush(stdout);
    getchar();
}
"""


def must(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def build(folder):
    def compile_(name, source, *flags, compiler="gcc"):
        if shutil.which(compiler) is None:
            pytest.skip(f"needs {compiler}")
        text = source if isinstance(source, str) else None
        language = "c++" if compiler == "g++" else "c"
        must(compiler, "-O1", "-g", "-fno-omit-frame-pointer", "-o", folder / name, "-x", language,
             "-" if text else source, "-x", "none", *flags, input=text)
        return folder / name

    return compile_


@pytest.fixture
def record(pmcctl, folder):
    def take(*command):
        pmcctl("record", "-e", "cpu-clock:u", "-g", "-o", folder / "test.data", *command)
        return folder / "test.data"

    return take


def top(pmcctl, path, *flags):
    """The costliest function and its library, and the notes."""
    result = pmcctl("report", path, "--json", *flags)
    row = objects(result.stdout)[0]
    return row["function"], row["library"], result.stderr


def assert_addresses(pmcctl, path, note):
    function, library, notes = top(pmcctl, path)
    assert re.fullmatch(rf"{library}\+0x[0-9a-f]+", function) and f"/{library} {note}" in notes


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-pie", "-fPIE"]), ("gcc", ["-no-pie"]), ("gcc", ["-static"]), ("gcc", ["-gz"]),
    ("gcc", ["-Wl,--build-id=none"]), ("gcc", ["-Wl,--section-start=.text=0x500000"]),
    ("clang", []),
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


def test_cxx_is_demangled(pmcctl, build, record):
    prog = build("prog", f"""namespace geo {{ template <class T> struct Grid {{
            __attribute__((noinline)) void operator<<(const char *) {SPIN}
        }}; }}
        int main() {{ geo::Grid<int>() << ""; }}""", compiler="g++")
    assert top(pmcctl, record(prog))[0] == "geo::Grid<int>::operator<<(char const*)"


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
    data = record("sh", "-c", f"{prog} 5; cp {other} {prog}")
    assert_addresses(pmcctl, data, "")
    assert "replaced" in top(pmcctl, data)[2]


def test_a_running_program_whose_file_is_gone(pmcctl, build, record):
    prog = build("prog", SPLIT)
    data = record("sh", "-c", f"exec 3<{prog}; rm {prog}; /proc/self/fd/3 5")
    assert_addresses(pmcctl, data, "was deleted")


@pytest.mark.parametrize("tamper, note", [
    (lambda path: None, None),
    pytest.param(lambda path: shutil.chown(path, "nobody"), "does not belong", marks=needs_root),
    (lambda path: os.utime(path, (1, 1)), "is older than that process"),
    (Path.unlink, "cannot be read"),
], ids=["own", "foreign", "stale", "absent"])
def test_jit_maps(pmcctl, build, folder, cleanup, tamper, note):
    data = folder / "test.data"
    recording = pmcctl.spawn("record", "-e", "cpu-clock:u", "-o", data, build("jit", JIT),
                             "Script::run <js>")
    path = Path(recording.stdout.readline().strip())
    cleanup.callback(path.unlink, missing_ok=True)
    tamper(path)
    assert finish(recording)[0] == 0
    function, library, notes = top(pmcctl, data)
    assert library == "[jit]"
    if note is None:
        assert function == "Script::run <js>"
    else:
        assert function.startswith("0x") and note in notes

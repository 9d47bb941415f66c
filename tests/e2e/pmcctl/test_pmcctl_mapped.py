# SPDX-License-Identifier: BSD-2-Clause
"""Names for code whose file is deleted, in memory or in a container, or that has no file."""

import os
import re
import shutil
from pathlib import Path

import pytest
from cli import finish, pmcctl
from harness import needs_root, run
from naming import SPIN, build, must, record, stacks, top
from profiles import rows

# It says when it has begun, and works until it has used so many milliseconds.
BUSY = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
__attribute__((noinline, aligned(4096))) static void hot(void) {
    for (volatile long i = 0; i < 300000; i++);
}
void work(char *ms) {
#ifdef MOVE
    void *copy = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memcpy(copy, hot, 4096), 4096, 5);
    mremap(copy, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, hot);
    mprotect(hot, 4096, 7);
#endif
    puts("begun");
    fflush(stdout);
    while (clock() < atol(ms) * 1000) hot();
}
#ifndef LIBRARY
int main(int argc, char **argv) { work(argv[1]); }
#endif
"""
CALLER = "void work(char *); int main(int argc, char **argv) { work(argv[1]); }"

# A compiler that has one page, with a loop in it.  Its main() is added to this.
JIT = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
char path[64], *code;
void compile(void *at) {
    code = mmap(at, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6); /* 1: dec %rdi; jnz 1b; ret */
}
void name(char *mode, char *text) {
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, mode);
    fprintf(map, "junk\n%lx 6 %s\n", (long)code, text);
    fclose(map);
}
void spin(int ms) {
    for (long end = clock() + ms * 1000; clock() < end;) ((void (*)(long))code)(1000000);
}
__attribute__((noinline)) void early(void) { spin(200); }
__attribute__((noinline)) void late(void) { spin(200); }
"""


@pytest.fixture
def contained():
    """Words that run a command in namespaces of its own."""
    words = ["unshare", "-rmpf"]
    if run(*words, "true").returncode != 0:
        pytest.skip("needs user namespaces")
    return words


@pytest.fixture
def running(pmcctl, cleanup):
    """Starts a BUSY program, and returns its pid."""
    def start(*command):
        starter = type(pmcctl)(None, None, cleanup)
        starter.command = []
        process = starter.spawn(*command, 60000)
        assert process.stdout.readline() == "begun\n"
        return process.pid

    return start


def assert_hot(pmcctl, data, library):
    function, found, notes = top(pmcctl, data)
    # A sample may land as the program first touches a page of its stack, or in start-up code that has no
    # unwind tables.  The notes on such stacks name the program too.
    of_symbols = [note for note in notes.splitlines() if "% of the stacks" not in note]
    assert (function, found) == ("hot", library) and not any(library in note for note in of_symbols), notes


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
def test_a_program_that_is_started_from_a_deleted_file(pmcctl, build, record, flags):
    prog = build("prog", BUSY, *flags)
    data = record("sh", "-c", f"exec 3<{prog}; rm {prog}; /proc/self/fd/3 300")
    assert_hot(pmcctl, data, "prog")


@needs_root
def test_an_ordinary_user_names_a_deleted_program_and_library(pmcctl, build, folder):
    library = build("lib.so", BUSY, "-shared", "-fPIC", "-DLIBRARY")
    prog = build("prog", f"""#include <dlfcn.h>
        int main(void) {{
            {SPIN}
            ((void (*)(char *))dlsym(dlopen("/proc/self/fd/4", RTLD_NOW), "work"))("400");
        }}""")
    shutil.chown(folder, "nobody")
    must("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", *pmcctl.command,
         "record", "-e", "cpu-clock:u", "-o", folder / "test.data", "sh", "-c",
         f"exec 3<{prog} 4<{library}; rm -f {prog} {library}; /proc/self/fd/3")
    assert {"main", "hot"} <= set(rows(pmcctl, folder / "test.data"))


@pytest.mark.parametrize("name", ["prog", pytest.param("lib.so", marks=needs_root)])
def test_a_running_process_that_was_upgraded(pmcctl, build, record, running, folder, name):
    library = build("lib.so", BUSY, "-shared", "-fPIC", "-DLIBRARY")
    pid = running(build("prog", BUSY) if name == "prog" else build("prog", CALLER, library))
    build("new", BUSY, "-Dhot=wrong").rename(folder / name)
    assert_hot(pmcctl, record("-p", pid, "sleep", 0.3), name)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
@pytest.mark.parametrize("library", [False, True])
def test_code_in_a_memfd(pmcctl, build, record, flags, library):
    loader = build("loader", """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <fcntl.h>
        #include <sys/mman.h>
        #include <sys/sendfile.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            int fd = dup2(memfd_create("hidden", 0), 9);
            sendfile(fd, open(argv[1], O_RDONLY), 0, 1 << 24);
            if (argc == 3) fexecve(fd, argv + 1, environ);
            ((void (*)(char *))dlsym(dlopen("/proc/self/fd/9", RTLD_NOW), "work"))(argv[2]);
        }""")
    code = build("code", BUSY, *flags, *(["-shared", "-fPIC"] if library else []))
    assert_hot(pmcctl, record(loader, code, 300, *["library"] * library), "memfd:hidden")


@pytest.mark.parametrize("place", ["usr/lib/debug/.build-id/ab/cdef01.debug", "app/.debug/p.dbg"])
def test_a_container_with_a_debug_file(pmcctl, build, record, folder, contained, place):
    root = folder / "root"
    (root / place).parent.mkdir(parents=True)
    (root / "app").mkdir(exist_ok=True)
    prog = build("root/app/prog", BUSY, "-static", "-Wl,--build-id=0xabcdef01")
    must("objcopy", "--only-keep-debug", prog, root / "real")
    # The link is absolute, and so means nothing outside the container.
    (root / place).symlink_to("/real")
    shutil.copy(root / "real", folder / "p.dbg")
    must("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/p.dbg", prog)
    (folder / "view").mkdir()
    data = record(*contained, "sh", "-c",
                  f"mount --bind {root} {folder}/view && chroot {folder}/view /app/prog 300")
    assert_hot(pmcctl, data, "prog")


@pytest.mark.parametrize("library", [False, True])
@pytest.mark.parametrize("before", [False, pytest.param(True, marks=needs_root)])
def test_text_that_was_moved_to_anonymous_memory(pmcctl, build, record, running, library, before):
    if library:
        prog = build("prog", CALLER, build("lib.so", BUSY, "-DMOVE", "-shared", "-fPIC"))
    else:
        prog = build("prog", BUSY, "-DMOVE")
    data = record("-p", running(prog), "sleep", 0.3) if before else record(prog, 300)
    assert_hot(pmcctl, data, "lib.so" if library else "prog")


def test_jit_code_where_a_library_was(pmcctl, build, record):
    library = build("lib.so", f"void gone(void) {SPIN}", "-shared", "-fPIC")
    prog = build("jit", JIT + f"""int main(void) {{
        void *library = dlopen("{library}", RTLD_NOW), *at = dlsym(library, "gone");
        dlclose(library);
        compile((void *)((long)at & -4096));
        name("wx", "fresh"); spin(300); unlink(path); }}""")
    assert top(pmcctl, record(prog))[:2] == ("fresh", "[jit]")


def test_descriptors_follow_the_live_processes(pmcctl, build, folder):
    """Each program is deleted after it has run, and there are more than can be held."""
    prog, data = build("prog", BUSY), folder / "test.data"
    script = f"""for i in $(seq 70); do cp {prog} {prog}$i; {prog}$i 25; rm {prog}$i; done
        ls /proc/$PPID/fd | wc -l"""
    result = run("prlimit", "--nofile=96", *pmcctl.command, "record", "-e", "cpu-clock:u",
                 "-o", data, "sh", "-c", script)
    assert result.returncode == 0 and int(result.stdout.split()[-1]) < 64, result
    report = pmcctl("report", data, "--csv", "--limit", 0).stdout
    assert len(set(re.findall(r",hot,(prog\d+)", report))) > 60
    assert len(set(re.findall(r",(prog\d+)\+0x", report))) < 10  # It may end before it is opened.


@pytest.mark.parametrize("tamper, note", [
    (lambda path: None, None),
    (Path.unlink, None),
    pytest.param(lambda path: shutil.chown(path, "nobody"), "does not belong", marks=needs_root),
    (lambda path: os.utime(path, (1, 1)), "is older than that process"),
], ids=["own", "removed", "foreign", "stale"])
def test_jit_maps(pmcctl, build, folder, cleanup, tamper, note):
    prog = build("jit", JIT + r"""int main(void) {
        compile(0); name("wx", "earlier"); name("a", "Script::run <js>"); spin(400);
        puts(path); fflush(stdout); getchar(); }""")
    data = folder / "test.data"
    recording = pmcctl.spawn("record", "-e", "cpu-clock:u", "-o", data, prog)
    path = Path(recording.stdout.readline().strip())
    cleanup.callback(path.unlink, missing_ok=True)
    tamper(path)
    assert finish(recording)[0] == 0
    function, library, notes = top(pmcctl, data)
    assert library == "[jit]"
    if note is None:
        assert function == "Script::run <js>" and "map" not in notes
    else:
        assert function.startswith("0x") and note in notes


@pytest.mark.parametrize("make", ["true", "mkfifo /tmp/perf-1.map", "ln -s real /tmp/perf-1.map"])
def test_a_map_that_is_absent_or_no_file(pmcctl, build, record, contained, make):
    prog = build("jit", JIT + "int main(void) { compile(0); spin(200); }")
    data = record(*contained, "sh", "-c", f"""exec 3<{prog}; mount -t tmpfs none /tmp
        echo 0 ffffffffffff wrong >/tmp/real; {make}; exec /proc/self/fd/3""")
    function, _, notes = top(pmcctl, data)
    assert function.startswith("0x") and "cannot be read" in notes


def test_a_map_that_a_container_writes_as_it_ends(pmcctl, build, record, contained):
    prog = build("jit", JIT + 'int main(void) { compile(0); spin(300); name("w", "last"); }')
    data = record(*contained, "sh", "-c",
                  f"exec 3<{prog}; mount -t tmpfs none /tmp; exec /proc/self/fd/3")
    assert top(pmcctl, data)[0] == "last"


def assert_each_in_its_time(pmcctl, data):
    """Each function of the two that had one address has a caller of its own."""
    counts = {"right": 0, "wrong": 0}
    for stack, samples in stacks(pmcctl, data).items():
        if found := re.search(r"(early|late);.*(first|second)$", stack):
            right = found.groups() in (("early", "first"), ("late", "second"))
            counts["right" if right else "wrong"] += samples
    assert counts["right"] > 20 * counts["wrong"] and {"first", "second"} <= set(rows(pmcctl, data))


@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_map_whose_code_is_replaced(pmcctl, build, record, mode):
    prog = build("jit", JIT + f"""int main(void) {{ compile(0);
        name("wx", "first"); early(); name("{mode}", "second"); late(); unlink(path); }}""")
    assert_each_in_its_time(pmcctl, record(prog))


def test_a_jitdump_whose_code_is_replaced_and_moved(pmcctl, build, record, folder):
    prog = build("jit", JIT + r"""
        int fd;
        void put(int type, long a, long b, long c, char *text) {
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC, &now);
            struct { int type, size; long time; int pid, tid; long at, a, b, c; char text[16]; } r =
                { type, sizeof(r), now.tv_sec * 1000000000 + now.tv_nsec, 1, 1, (long)code, a, b, c };
            strcpy(r.text, text);
            write(fd, &r, sizeof(r));
        }
        int main(int argc, char **argv) {
            int header[10] = { 0x4a695444, 1, 40, 62, 0, getpid() };
            chdir(argv[1]);
            sprintf(path, "jit-%d.dump", getpid());
            write(fd = open(path, O_RDWR | O_CREAT, 0600), header, sizeof(header));
            mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
            compile(0);
            put(0, (long)code, 6, 0, "first"); put(0, 4096, 6, 1, "second"); put(2, 0, 0, 0, "");
            early();
            put(1, 4096, (long)code, 6, "");
            late();
            unlink(path);
        }""")
    data = record(prog, folder)
    assert_each_in_its_time(pmcctl, data)
    assert "map" not in top(pmcctl, data)[2]


@pytest.fixture
def probe(program):
    program("pmcctl/pmcd-probe.so")


@pytest.mark.usefixtures("probe")
@pytest.mark.parametrize("change", ['chdir("/")', 'rename("new.so", "lib.so")'])
def test_trace_names_a_library_that_its_path_no_longer_leads_to(pmcctl, build, folder, change):
    flags = ["-finstrument-functions", "-shared", "-fPIC", "-Wl,-soname,lib.so"]
    library = build("lib.so", "static void inner(void) {} void entry(void) { inner(); }", *flags)
    build("new.so", "static void wrong(void) {} void entry(void) { wrong(); }", *flags)
    prog = build("prog", f"""#include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        void entry(void);
        int main(void) {{ open("lib.so", O_RDONLY); {change}; entry(); }}""", library)
    data = folder / "test.data"
    pmcctl("trace", "-o", data, "env", "-C", folder, "LD_LIBRARY_PATH=.", prog)
    assert set(rows(pmcctl, data)) == {"entry", "inner"}


@pytest.mark.usefixtures("probe")
def test_trace_filters_by_the_names_in_a_debug_file(pmcctl, build, folder):
    prog = build("prog", "static void inner(void) {} int main(void) { inner(); }",
                 "-finstrument-functions")
    must("objcopy", "--only-keep-debug", prog, f"{prog}.dbg")
    must("objcopy", "--strip-all", f"--add-gnu-debuglink={prog}.dbg", prog)
    pmcctl("trace", "-F", "inner", "-o", folder / "test.data", prog)
    assert set(rows(pmcctl, folder / "test.data")) == {"inner"}

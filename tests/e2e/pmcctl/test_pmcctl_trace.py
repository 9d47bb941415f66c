# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl trace, on programs whose calls are known."""

import os
import pwd
import shutil
import signal
import socket

import pytest
from cli import finish, objects, offline, pmcctl
from harness import needs_root, run, wait_for

FIB = {2: 3, 5: 15, 10: 177, 18: 8361, 20: 21891, 25: 242785}  # calls in fib(n)


class Trace:
    def __init__(self, pmcctl, path, result=None):
        self.report = lambda *flags: pmcctl("report", "-i", path, *flags)
        self.result = result
        self.rows = {row["function"]: row for row in objects(self.report("--json").stdout)}
        self.calls = {name: int(row["calls"]) for name, row in self.rows.items()}

    def stacks(self):
        """Each path from an outermost call, with its number of calls."""
        stacks, path = {}, []
        head, *lines = self.report("--format", "tree").stdout.splitlines()[2:]
        for line in lines:
            name = line[head.index("Function"):]
            path[(len(name) - len(name.lstrip())) // 2:] = [name.strip()]
            stacks[";".join(path)] = int(line.split()[0].replace(",", ""))
        return stacks


@pytest.fixture
def traced(program):
    program("pmcctl/pmcd-probe.so")
    return program("tests/programs/traced")


@pytest.fixture
def trace(offline, traced, folder):
    """trace("fib", 20) is the Trace of that mode, made with no daemon."""

    def make(*mode, flags=(), command=traced, through=offline, **options):
        path = folder / "trace.data"
        return Trace(offline, path,
                     through("trace", "-o", path, *flags, "--", command, *mode, **options))

    return make


@pytest.fixture
def build(folder):
    def compile(name, source, *flags, compiler="cc"):
        if shutil.which(compiler) is None:
            pytest.skip(f"needs {compiler}")
        result = run(compiler, "-finstrument-functions", "-o", folder / name, "-x",
                     "c++" if "++" in compiler else "c", "-", *flags, input=source)
        assert result.returncode == 0, result.stderr
        return folder / name

    return compile


def test_fib_has_exactly_its_calls(trace):
    made = trace("fib", 20)
    assert made.calls == {"main": 1, "run_fib": 1, "fib": 21891}
    assert '{"function":"fib","calls":"21891",' in made.report("--json").stdout
    assert "21,893 calls" in made.result.stderr
    fib, outer = made.rows["fib"], made.rows["run_fib"]
    assert fib["inclusive_ns"] == fib["exclusive_ns"]
    assert int(outer["inclusive_ns"]) == int(outer["exclusive_ns"]) + int(fib["inclusive_ns"])


def test_eight_threads_have_eight_times_as_many(trace):
    made = trace("threads", 20)
    assert (made.calls["fib"], made.calls["worker"]) == (8 * 21891, 8)
    rows = objects(made.report("--json", "--sort", "thread,function").stdout)
    assert [row["calls"] for row in rows if row["function"] == "fib"] == ["21891"] * 8


def test_buffers_pass_from_thread_to_thread(trace):
    assert trace("relay", 1500).calls["fib"] == 1500 * FIB[2]


def test_times_are_monotonic_nanoseconds_and_callers_are_named(trace):
    made = trace("sleep", 50)
    began, ended = map(int, made.result.stdout.split())
    sleep, main = objects(made.report("--format", "calls").stdout)
    assert (sleep["function"], sleep["caller"], sleep["depth"]) == ("run_sleep", "main", 2)
    start, error = int(sleep["time_ns"]), 200_000
    assert int(main["time_ns"]) <= start <= began + error
    assert ended - error <= start + int(sleep["duration_ns"])
    assert int(sleep["duration_ns"]) < int(main["duration_ns"]) < 60e9


@pytest.mark.parametrize("user", [None, "nobody"])
def test_page_faults_go_to_the_function_that_touched(trace, pmcctl, folder, user):
    folder.chmod(0o777)
    made = trace("touch", 1000, flags=["-e", "page-faults,task-clock"], through=pmcctl, user=user)
    touch, parent, fib = (made.rows[name]["counts"][0] for name in ("touch", "run_touch", "fib"))
    assert touch["state"] == "exact"
    assert 1000 <= int(touch["exclusive"]) <= 1002
    assert int(parent["exclusive"]) <= 2 and int(fib["inclusive"]) <= 2
    assert 1000 <= int(parent["inclusive"]) <= 1004
    folded = made.report("--format", "folded", "-e", "page-faults").stdout.splitlines()
    assert f"main;run_touch;touch {touch['exclusive']}" in folded


def test_counters_in_threads_and_children(trace, pmcctl):
    for mode, calls in (("threads", 8), ("fork", 2)):
        [count] = trace(mode, 10, flags=["-e", "task-clock"], through=pmcctl).rows["fib"]["counts"]
        assert (count["state"], int(count["calls"])) == ("exact", calls * FIB[10])
        assert int(count["exclusive"]) > 0


def test_counters_from_a_private_daemon(program, traced, offline, folder, can_count, monkeypatch):
    empty_run = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /var/run && exec "$@"', "-"]
    if run(*empty_run, "true").returncode != 0:
        pytest.skip("needs a mount namespace, to hide any daemon that the machine has")
    monkeypatch.delenv("PMCD_CONTROL")
    program("pmcd/pmcd")
    result = run(*empty_run, program("pmcctl/pmcctl"), "trace", "-e", "faults", traced, "touch", 50,
                 cwd=folder)
    assert result.returncode == 0, result.stderr
    touch = Trace(offline, folder / "pmcd.data").rows["touch"]
    assert 50 <= int(touch["counts"][0]["exclusive"]) <= 52


@pytest.mark.parametrize("mode", ["signals", "altstack"])
def test_signal_handlers_lose_nothing(trace, mode):
    made = trace(mode, 200, flags=["--buffer", 1 << 23])
    signals, rounds = map(int, made.result.stdout.split())
    assert made.calls == {"main": 1, "run_signals": 1, "fib": rounds * FIB[5],
                          "handler": signals, "leaf": signals}
    for stack in made.stacks():
        assert stack.startswith("main") and stack.count("fib") <= 5
        assert "handler;fib" not in stack and stack.count("leaf") == stack.count("handler;leaf")


def test_handlers_that_jump_out_of_the_hooks(trace):
    made = trace("escapes", 20, flags=["--buffer", 1 << 24])
    assert made.calls["handler"] == int(made.result.stdout)
    assert made.stacks()["main;run_escapes;landed"] == 1


def test_longjmp_ends_the_calls_that_it_leaves(trace):
    stacks = trace("longjmp", 100).stacks()
    assert stacks["main;run_longjmp;landed"] == stacks["main;run_longjmp;dive;dive;dive;jump"] == 100
    assert len(stacks) == 7


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exceptions_and_inlining(trace, build, compiler, level):
    command = build("throws", """
        namespace n { __attribute__((noinline)) void thrower(int i) { if (i) throw i; } }
        static inline void inlined(int i) { n::thrower(i); }
        __attribute__((noinline)) void middle(int i) { inlined(i); }
        int main() { for (int i = 0; i < 50; i++) try { middle(i % 2); } catch (int) {} }
        """, level, compiler=compiler)
    assert trace(command=command).stacks() == {
        "main": 1, "main;middle": 50, "main;middle;inlined": 50,
        "main;middle;inlined;n::thrower": 50}
    assert trace(command=command, flags=["-F", "n::thrower"]).calls == {"n::thrower": 50}


def test_libraries_that_come_and_go(trace, build):
    names = [build(f"{name}.so", f"void {name}(void) {{}} void go(void) {{ {name}(); }}",
                   "-shared", "-fPIC") for name in ("one", "two")]
    command = build("loader", """
        #include <dlfcn.h>
        int main(int argc, char **argv) {
            while (*++argv) {
                void *library = dlopen(*argv, RTLD_NOW);
                ((void (*)(void))dlsym(library, "go"))();
                dlclose(library);
            }
        }""", "-no-pie")
    assert trace(*names, names[0], command=command).stacks() == {
        "main": 1, "main;go": 3, "main;go;one": 2, "main;go;two": 1}


def test_a_child_carries_on_its_parents_calls(trace):
    made = trace("fork", 10)
    assert made.calls == {"main": 1, "run_fork": 1, "fib": 2 * FIB[10]}
    assert made.stacks()["main;run_fork;fib"] == 2


def test_exec_and_programs_under_a_shell(trace, traced):
    made = trace("-c", f"{traced} exec 10; {traced} fib 2", command="sh")
    assert made.calls["fib"] == FIB[10] + FIB[5] + FIB[2]
    assert made.stacks()["main"] == 3


def test_a_crash_keeps_what_was_logged(trace):
    assert trace("crash", 20, status=-signal.SIGKILL).calls["fib"] == 21891


def test_exit_ends_the_open_calls_and_keeps_its_status(trace):
    assert int(trace("exit", 3, status=3).rows["run_exit"]["exclusive_ns"]) >= 19_000_000


def test_deep_recursion(trace):
    made = trace("deep", 5000)
    assert (made.calls["dive"], made.calls["leaf"]) == (5000, 1)
    assert "more than 1024" in made.report().stderr
    made = trace("deep", 70000)
    assert sum(made.calls.values()) + int(made.rows["main"]["dropped"]) // 2 == 70003


@pytest.mark.parametrize("flags, stacks", [
    (["-D", 2], {"main": 1, "main;run_longjmp": 1}),
    (["-N", "dive"], {"main": 1, "main;run_longjmp": 1, "main;run_longjmp;landed": 4}),
    (["-F", "jump", "-F", "land*"], {"jump": 4, "landed": 4}),
    (["-F", "dive", "-D", 2], {"dive": 4, "dive;dive": 4}),
    (["-F", "dive", "-N", "j*"], {"dive": 4, "dive;dive": 4, "dive;dive;dive": 4}),
])
def test_filters(trace, flags, stacks):
    assert trace("longjmp", 4, flags=flags).stacks() == stacks


def test_a_filter_that_matches_nothing_is_named(trace):
    assert 'no function matches "fob"' in trace("fib", 5, flags=["-F", "fob"]).result.stderr


NAPS = """
    #include <setjmp.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <unistd.h>
    jmp_buf landing;
    void quick(void) {}
    void nap(void) { usleep(30000); }
    void touch(void) { memset(mmap(0, 99 << 12, 3, MAP_PRIVATE | MAP_ANON, -1, 0), 1, 99 << 12); }
    void outer(void) { quick(); touch(); nap(); quick(); }
    void leap(void) { usleep(30000); longjmp(landing, 1); }
    int main(void) {
        for (int i = 0; i < 3; i++) { for (int j = 0; j < 5000; j++) quick(); outer(); }
        if (!setjmp(landing)) leap();
        quick();
    }"""


@pytest.mark.parametrize("flags, stacks", [
    ([], {"main": 1, "main;outer": 3, "main;outer;nap": 3, "main;leap": 1}),
    (["-F", "outer", "-N", "nap"], {"outer": 3}),
    (["-e", "page-faults", "-D", 2], {"main": 1, "main;outer": 3, "main;leap": 1}),
])
def test_short_calls_are_left_out_and_take_no_room(trace, build, pmcctl, flags, stacks):
    """A quick call is long if it is preempted, so those are checked by their time."""
    made = trace(command=build("naps", NAPS), flags=["-t", "25ms", "--buffer", 1024, *flags], through=pmcctl)
    assert {path: calls for path, calls in made.stacks().items()
            if not path.endswith(("quick", "touch"))} == stacks
    assert min(int(call["duration_ns"]) for call in objects(made.report("--format", "calls").stdout)) > 24.9e6
    assert "dropped" not in made.result.stderr and "shorter than 25ms" in made.report().stderr
    if "-e" in flags:
        assert 3 * 99 <= int(made.rows["outer"]["counts"][0]["inclusive"]) <= 3 * 99 + 20


@pytest.mark.parametrize("mode", [("fib", 18), ("threads", 10), ("longjmp", 20), ("fork", 10), ("deep", 500)])
def test_a_least_time_that_every_call_has_changes_nothing(trace, mode):
    assert trace(*mode, flags=["-t", "1ns"]).stacks() == trace(*mode).stacks()


@pytest.mark.parametrize("mode", ["signals", "altstack"])
def test_a_handlers_long_calls_are_logged_or_counted_as_dropped(trace, mode):
    made = trace(mode, 100, flags=["-t", "1ns", "--buffer", 1 << 22])
    signals, rounds = map(int, made.result.stdout.split())
    assert made.calls["fib"] == rounds * FIB[5]
    assert 4 * made.calls.get("handler", 0) + int(made.rows["fib"].get("dropped", 0)) == 4 * signals


class Server:
    """A traced program that runs fib(n) on request."""

    def __init__(self, pmcctl, traced, folder, *flags):
        self.pmcctl, self.path = pmcctl, folder / "served.data"
        self.process = pmcctl.spawn("trace", "-o", self.path, *flags, traced, "serve", 0)

    def fib(self, n):
        print(n, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline()

    def finish(self):
        status, self.stderr = finish(self.process)
        assert status == 0, self.stderr
        return Trace(self.pmcctl, self.path)


@pytest.mark.parametrize("by_signal, flags", [(False, []), (True, []), (False, ["-t", "1ns"])])
def test_switching_on_and_off(offline, traced, folder, cleanup, by_signal, flags):
    for name in ("in", "ack"):
        os.mkfifo(folder / name)
    server = Server(offline, traced, folder, *flags, "--disabled", f"--control=fifo:{folder}/in,{folder}/ack")
    server.fib(18)
    acks = cleanup.enter_context(open(folder / "ack"))
    for on, n in ((True, 10), (False, 20), (True, 5), (False, 2)):
        if by_signal:
            server.process.send_signal(signal.SIGUSR1 if on else signal.SIGUSR2)
        for word in ["ping", "ping"] if by_signal else ["enable" if on else "disable"]:
            (folder / "in").write_text(word + "\n")
            assert acks.readline() == "ack\n"
        server.fib(n)
    made = server.finish()
    assert made.calls == {"main": 0, "run_serve": 0, "fib": FIB[10] + FIB[5]}
    assert made.stacks()["main;run_serve;fib"] == 2


@pytest.mark.parametrize("flags", [[], ["-t", "1ns"]])
def test_a_full_buffer_drops_and_counts_and_never_blocks(offline, traced, folder, flags):
    server = Server(offline, traced, folder, "--buffer", 1024, *flags)
    server.fib(2)
    server.process.send_signal(signal.SIGSTOP)
    server.fib(20)
    server.process.send_signal(signal.SIGCONT)
    made = server.finish()
    dropped = int(made.rows["fib"]["dropped"])
    # Beyond those that the gap cut short, each call lost two steps.
    assert abs(2 * (FIB[2] + FIB[20] - made.calls["fib"]) - dropped) <= 22
    assert f"{dropped:,} entries and returns were dropped" in server.stderr
    assert "lower bound" in made.report().stderr
    assert all(stack.startswith("main") for stack in made.stacks())


def test_the_program_outlives_the_daemon(pmcctl, daemon, traced, folder):
    server = Server(pmcctl, traced, folder, "-e", "page-faults")
    server.fib(5)
    daemon.kill()
    server.fib(10)
    assert server.finish().calls["fib"] == FIB[5] + FIB[10]


def test_the_program_and_the_trace_outlive_pmcctl(offline, traced, folder):
    server = Server(offline, traced, folder)
    server.fib(10)
    wait_for(lambda: server.path.exists() and
             "177" in run(*offline.command, "report", "-j", server.path).stdout, "the calls")
    server.process.kill()
    server.fib(25)
    made = Trace(offline, server.path)
    assert made.calls["fib"] >= FIB[10] and "cut short" in made.report().stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_program_that_scribbles_on_its_buffer(trace, build, seed):
    command = build("scribbler", r"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            FILE *maps = fopen("/proc/self/maps", "r");
            char line[512], *at, *end;
            srand(atoi(argv[1]));
            while (fgets(line, sizeof(line), maps))
                if (strstr(line, "pmcd-trace") && sscanf(line, "%p-%p", &at, &end) == 2)
                    for (; at < end; at++)
                        *at = rand() % 4 ? 1 + rand() % 2 : rand();
            usleep(50000);
            _exit(0);
        }""")
    assert "wrote" in trace(seed, command=command, flags=["--buffer", 1024]).result.stderr


def test_a_program_that_closes_every_descriptor_keeps_its_files(trace, build, pmcctl):
    command = build("closer", """
        #include <fcntl.h>
        #include <pthread.h>
        #include <unistd.h>
        void *work(void *arg) { return arg; }
        int main(int argc, char **argv) {
            pthread_t thread;
            for (int fd = 3; fd < 1024; fd++) close(fd);
            for (int fd = 3; fd < 20; fd++) open(argv[0], O_RDONLY);
            work(0);
            pthread_create(&thread, 0, work, 0);
            pthread_join(thread, 0);
            for (int fd = 3; fd < 20; fd++)
                if (lseek(fd, 0, SEEK_CUR) != 0) return 1;
        }""", "-pthread")
    made = trace(command=command, flags=["-e", "page-faults"], through=pmcctl)
    assert made.calls == {"main": 1, "work": 2}
    assert "some threads lack counts" in made.result.stderr


@needs_root
def test_a_stranger_at_an_abstract_address_is_not_believed(program, cleanup):
    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind("")
    os.seteuid(pwd.getpwnam("nobody").pw_uid)
    try:
        listener.listen()
    finally:
        os.seteuid(0)
    address = "@" + listener.getsockname()[1:].decode()
    result = run(program("pmcctl/pmcctl"), "-s", address, "info")
    assert result.returncode != 0 and "another user listens" in result.stderr


def test_a_program_without_instrumentation(trace):
    made = trace(command="true", status=125)
    assert "-finstrument-functions" in made.result.stderr and made.calls == {}


@pytest.mark.parametrize("flags, status, message", [
    ([], 2, "name a command"),
    (["-e", "faults,cs,cpu-clock,task-clock,migrations", "true"], 2, "at most 4"),
    (["-e", "no-such-event", "true"], 125, "no-such-event"),
    (["-t", "10", "true"], 2, "such as 10us"),
    (["-D", "0", "true"], 2, "whole number"),
    (["--buffer", "999999999", "true"], 2, "at most"),
    (["--control", "pipe:3", "true"], 2, "fifo:"),
    (["--control", "fifo:/dev/null", "true"], 125, "mkfifo"),
    (["no-such-command"], 127, "not found"),
])
def test_refusals_leave_no_file(pmcctl, traced, folder, flags, status, message):
    assert message in pmcctl("trace", *flags, status=status, cwd=folder).stderr
    assert not list(folder.glob("pmcd.data*"))


@pytest.mark.parametrize("flags, status, message", [
    (["-k", "vfs_read+4"], 125, "not a function's name"),
    (["-k", "0xffffffff81000000"], 125, "not a function's name"),
    (["-k", "vfs_read,vfs_read"], 125, "named twice"),
    (["-k", ",".join(f"f{n}" for n in range(17))], 125, "at most 16"),
    (["-k", "vfs_read", "-D", "2"], 2, "own functions"),
    (["-a"], 2, "name one with -k"),
])
def test_kernel_refusals(pmcctl, can_count_cpus, folder, flags, status, message):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    assert message in pmcctl("trace", *flags, "true", status=status, cwd=folder).stderr


def test_a_kernel_without_kprobes_says_so(pmcctl, can_count_cpus, folder):
    if os.geteuid() != 0 or os.path.exists("/sys/bus/event_source/devices/kprobe"):
        pytest.skip("needs root, and a kernel without the kprobe PMU")
    result = pmcctl("trace", "-k", "vfs_read", "touch", "ran", status=125, cwd=folder)
    assert "no kprobe PMU" in result.stderr and not (folder / "ran").exists()


def test_kernel_functions_are_roots(pmcctl, folder):
    folder.chmod(0o777)
    result = pmcctl("trace", "-k", "vfs_read", "true", status=125, cwd=folder, user="nobody")
    assert "needs root" in result.stderr

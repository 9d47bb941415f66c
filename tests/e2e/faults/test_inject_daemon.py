# SPDX-License-Identifier: BSD-2-Clause
"""Each call fails in turn as the daemon accepts, notifies, reloads, starts and stops."""

import contextlib
import os
import shutil
import signal

import pytest

from client import request
from harness import PATIENCE, Daemon, needs_root, remove_journals, wait_for
from injector import Injector
from injected_daemon import FAULTS, PAGES, RawClient, check_error, check_shape, shape, start_injected

pytestmark = needs_root

SOURCES = ["perf", "module"]


def test_accept(start_injected):
    injected = start_injected("perf")

    def trial():
        with contextlib.closing(injected.with_failures(lambda: RawClient(injected.daemon.socket))) as line:
            reply = line.exchange(request("info"))
        assert reply is not None, "the connection was dropped without a word"
        if "error" in reply:
            check_error(reply)
        else:
            assert reply["result"]["caller"]["uid"] == 0
            assert "all-users" in reply["result"]["caller"]["rights"]

    injected.injector.sweep(trial, injected.resources)


@pytest.mark.parametrize("source", SOURCES)
def test_batch(start_injected, source):
    injected = start_injected(source)
    target = injected.targets["pid"]

    def trial():
        with contextlib.closing(RawClient(injected.daemon.socket)) as line:
            session = line.call("session.open", events=[injected.event], target=target)["session"]
            batch = [request("session.read", n, session=session) for n in range(1, 4)]
            injected.work()
            injected.with_failures(lambda: line.send(batch))
            replies = line.reply()
        assert replies is not None, "the connection was dropped without a word"
        if isinstance(replies, dict):
            check_error(replies)
            return
        assert [reply["id"] for reply in replies] == [1, 2, 3]
        for reply in replies:
            if "error" in reply:
                check_error(reply)
            else:
                injected.check_count(reply["result"]["counts"][0], target, 1)

    injected.injector.sweep(trial, injected.resources)


@pytest.mark.parametrize("source", SOURCES)
def test_hanging_up(start_injected, source):
    """The counts of resources show that the connection's sessions went with it."""
    injected = start_injected(source)
    injected.watch(injected.event)

    def trial():
        line = RawClient(injected.daemon.socket)
        for target in "pid", "cpus":
            opened = line.call("session.open", events=[injected.event], target=injected.targets[target])
            line.call("session.subscribe", interval_ms=60_000, **opened)
        injected.begin_watch()
        injected.with_failures(line.close)
        injected.work()
        injected.end_watch(1)
        wait_for(lambda: len(injected.observer.call("session.list")["sessions"]) == 2, "their end")

    injected.injector.sweep(trial, injected.resources)


def test_a_subscriber_hears_of_an_exit(start_injected, workload):
    injected = start_injected("perf")

    def trial():
        worker = workload()
        with contextlib.closing(RawClient(injected.daemon.socket)) as line:
            opened = line.call("session.open", events=[FAULTS], target={"pid": worker.pid})
            worker.do("touch", PAGES)
            worker.finish()
            injected.settle()
            injected.injector.arm()
            line.send(request("session.subscribe", interval_ms=1, **opened))
            wait_for(lambda: injected.injector.triggered or b"session.ended" in line.peek(), "the end")
            injected.settle()
            injected.injector.disarm()
            if "error" in (reply := line.reply()):
                check_error(reply)
                return
            while (message := line.receive())["method"] != "session.ended":
                line.notifications.append(message)
        assert line.notifications, "no last reading came"
        last = line.notifications[-1]["params"]
        assert last["exited"]
        injected.check_count(last["counts"][0], {}, 1)

    injected.injector.sweep(trial, injected.resources)


def declarations(cgroup, wildcard="*"):
    return (f"session machine -e {FAULTS} -M cpus-utilized -a\n"
            f"session services -e {FAULTS} -G {cgroup.name}{wildcard}\n")


def standing(line):
    """Each standing session by name, with its id."""
    listed = line.call("session.list", standing=True)["sessions"]
    return {each["name"]: each["session"] for each in listed}


def test_reload(start_injected, cgroup, folder):
    """Whatever fails, a session that stays declared goes on, and the next reload mends the rest."""
    config = folder / "pmcd.conf"
    kept = f"session kept -e {FAULTS} -G {cgroup.name}\n"
    # The rest of a pattern's parent is exact only while nothing runs there.
    (cgroup / "idle").mkdir()
    everything = kept + declarations(cgroup, "/*")
    config.write_text(kept)
    injected = start_injected("perf", config=config)
    before = standing(injected.observer)

    def reload(text):
        config.write_text(text)
        os.kill(injected.daemon.pid, signal.SIGHUP)

    def trial():
        injected.with_failures(lambda: reload(everything))
        during = standing(injected.observer)
        reload(everything)
        injected.settle()
        after = injected.observer.call("session.list", standing=True, readings=True)["sessions"]
        reload(kept)
        assert during.get("kept") == before["kept"], f"it was closed: {during}"
        check_shape(shape(sorted(after, key=lambda each: each["name"])), wanted)

    reload(everything)
    injected.settle()
    listed = injected.observer.call("session.list", standing=True, readings=True)["sessions"]
    wanted = shape(sorted(listed, key=lambda each: each["name"]))
    reload(kept)
    injected.injector.sweep(trial, injected.resources)


class Service:
    """A daemon that is started again and again on one folder."""

    def __init__(self, program, folder, source, config):
        binary = "pmcd/pmcd" if source == "perf" else "tests/sim/pmcd-sim"
        self.injector = Injector(folder, binary)
        self.injector.panel.depth = 1  # test_inject_requests.py follows the longer paths
        self.folder, self.socket, self.state = folder, folder / "pmcd.sock", folder / "state"
        (folder / "pmcd.conf").write_text(config)
        self.command = [program(binary), "-d", "-f", folder / "pmcd.conf", "-s", self.socket,
                        "-P", folder / "pid", "-o", f"state-dir={self.state}"]

    @contextlib.contextmanager
    def running(self, failing=False):
        """Yields a connection, or None if it said why it could not start."""
        if failing:
            self.injector.arm()
        self.daemon = Daemon([*self.injector.prefix, *self.command], self.folder, self.socket)
        try:
            wait_for(lambda: self.daemon.process.poll() is not None or "listening" in self.daemon.log(),
                     "the daemon to start or give up")
            if failing:
                self.injector.disarm()
            if "listening" in self.daemon.log():
                with contextlib.closing(RawClient(self.socket)) as line:
                    yield line
                self.daemon.stop()
            else:
                status, log = self.daemon.process.returncode, self.daemon.log()
                unbuilt = log.endswith("simulated kernel panic on CPU 0: out of memory\n")
                assert failing and log and (status == 1 or unbuilt), f"it ended with {status}: {log}"
                assert "Sanitizer" not in log and "runtime error" not in log, log
                yield None
        finally:
            self.daemon.kill()


def totals(line):
    """Of each session by name: its id, epoch and first count."""
    listed = line.call("session.list", readings=True)["sessions"]
    return {each["name"]: (each["session"], row.get("epoch", each["reading"]["epoch"]),
                           int(row["value"] or 0))
            for each in listed for row in each["reading"]["counts"][:1]}


def check_totals(now, before):
    for name in now.keys() & before.keys():
        assert now[name][:2] != before[name][:2] or now[name][2] >= before[name][2], \
            f"{name} fell from {before[name]} to {now[name]}"


@pytest.fixture(params=SOURCES)
def service(request, program, folder, cgroup, workload):
    """It has saved sessions of each kind."""
    service = Service(program, folder, request.param, declarations(cgroup))
    worker = workload()
    worker.join(cgroup)
    with service.running() as line:
        line.call("session.open", name="process", events=[FAULTS], target={"pid": worker.pid})
        line.call("session.open", name="cpus", events=[FAULTS, "cycles"], target={"cpus": "0"})
        worker.do("touch", PAGES)
        service.saved = totals(line)
    shutil.copytree(service.state, folder / "saved")
    return service


def restore(service):
    remove_journals(service.state)
    shutil.rmtree(service.state)
    shutil.copytree(service.folder / "saved", service.state)


def test_start(service):
    """A daemon that starts at all serves no lower total, and loses no session without a word."""

    def trial():
        restore(service)
        with service.running(failing=True) as line:
            if line is None:
                return
            now = totals(line)
            check_totals(now, service.saved)
            line.call("session.open", events=[FAULTS], metrics=["ipc"], target={"cpus": "0"})
            same = all(now.get(name, ())[:2] == was[:2] for name, was in service.saved.items())
            assert same or service.daemon.log().count("\n") > 1, f"it said nothing of {now}"

    service.injector.sweep(trial)


def test_start_after_a_kill(program, folder, can_count_cpus):
    """Whatever fails in the replay, no later daemon has a lower total or a deleted session."""
    service = Service(program, folder, "perf", "")

    def trial():
        remove_journals(service.state)
        shutil.rmtree(service.state, ignore_errors=True)
        with service.running() as line:
            for name in "deleted", "kept":
                line.call("session.open", name=name, events=["cpu-clock"], target={"cpus": "0"})
            line.call("session.close", session="deleted")
            given = totals(line)
            service.daemon.kill()
        for failing in True, False:
            with service.running(failing=failing) as line:
                now = totals(line) if line else {}
                check_totals(now, given)
                assert "deleted" not in now

    service.injector.sweep(trial)


def test_stop(service):
    def trial():
        restore(service)
        with service.running() as line:
            given = totals(line)
            service.injector.arm()
            service.daemon.process.terminate()
            service.daemon.process.wait(PATIENCE)
        service.injector.disarm()
        with service.running() as line:
            check_totals(totals(line), given)

    service.injector.sweep(trial)

# SPDX-License-Identifier: BSD-2-Clause
"""Each call fails in turn as the daemon accepts, notifies, reloads, starts and stops."""

import contextlib
import os
import shutil
import signal

import pytest

from client import request
from harness import PATIENCE, Daemon, needs_root, wait_for
from injector import Injector
from ordeal import FAULTS, PAGES, Line, check_excuse, check_shape, shape, start_ordeal

pytestmark = needs_root

SOURCES = ["perf", "module"]


def test_accept(start_ordeal):
    ordeal = start_ordeal("perf")

    def trial():
        with contextlib.closing(ordeal.endure(lambda: Line(ordeal.daemon.socket))) as line:
            reply = line.exchange(request("info"))
        assert reply is not None, "the connection was dropped without a word"
        if "error" in reply:
            check_excuse(reply)
        else:
            assert reply["result"]["caller"]["uid"] == 0
            assert "all-users" in reply["result"]["caller"]["rights"]

    ordeal.injector.sweep(trial, ordeal.holdings)


@pytest.mark.parametrize("source", SOURCES)
def test_batch(start_ordeal, source):
    ordeal = start_ordeal(source)
    target = ordeal.targets["pid"]

    def trial():
        with contextlib.closing(Line(ordeal.daemon.socket)) as line:
            session = line.call("session.open", events=[ordeal.event], target=target)["session"]
            batch = [request("session.read", n, session=session) for n in range(1, 4)]
            ordeal.work()
            ordeal.endure(lambda: line.send(batch))
            replies = line.reply()
        assert replies is not None, "the connection was dropped without a word"
        if isinstance(replies, dict):
            check_excuse(replies)
            return
        assert [reply["id"] for reply in replies] == [1, 2, 3]
        for reply in replies:
            if "error" in reply:
                check_excuse(reply)
            else:
                ordeal.check_count(reply["result"]["counts"][0], target, 1)

    ordeal.injector.sweep(trial, ordeal.holdings)


@pytest.mark.parametrize("source", SOURCES)
def test_hanging_up(start_ordeal, source):
    """The holdings show that the connection's sessions went with it."""
    ordeal = start_ordeal(source)
    ordeal.watch(ordeal.event)

    def trial():
        line = Line(ordeal.daemon.socket)
        for target in "pid", "cpus":
            opened = line.call("session.open", events=[ordeal.event], target=ordeal.targets[target])
            line.call("session.subscribe", interval_ms=60_000, **opened)
        ordeal.begin_watch()
        ordeal.endure(line.close)
        ordeal.work()
        ordeal.end_watch(1)
        wait_for(lambda: len(ordeal.witness.call("session.list")["sessions"]) == 2, "their end")

    ordeal.injector.sweep(trial, ordeal.holdings)


def test_a_subscriber_hears_of_an_exit(start_ordeal, workload):
    ordeal = start_ordeal("perf")

    def trial():
        worker = workload()
        with contextlib.closing(Line(ordeal.daemon.socket)) as line:
            opened = line.call("session.open", events=[FAULTS], target={"pid": worker.pid})
            worker.do("touch", PAGES)
            worker.finish()
            ordeal.settle()
            ordeal.injector.arm()
            line.send(request("session.subscribe", interval_ms=1, **opened))
            wait_for(lambda: ordeal.injector.struck or b"session.ended" in line.peek(), "the end")
            ordeal.settle()
            ordeal.injector.disarm()
            if "error" in (reply := line.reply()):
                check_excuse(reply)
                return
            while (message := line.receive())["method"] != "session.ended":
                line.notifications.append(message)
        assert line.notifications, "no last reading came"
        last = line.notifications[-1]["params"]
        assert last["exited"]
        ordeal.check_count(last["counts"][0], {}, 1)

    ordeal.injector.sweep(trial, ordeal.holdings)


def declarations(cgroup):
    return (f"session machine -e {FAULTS} -M cpus-utilized -a\n"
            f"session services -e {FAULTS} -G {cgroup.name}*\n")


def standing(line):
    """Each standing session by name, with its id."""
    listed = line.call("session.list", standing=True)["sessions"]
    return {each["name"]: each["session"] for each in listed}


def test_reload(start_ordeal, cgroup, folder):
    """Whatever fails, a session that stays declared goes on, and the next reload mends the rest."""
    config = folder / "pmcd.conf"
    kept = f"session kept -e {FAULTS} -G {cgroup.name}\n"
    config.write_text(kept)
    ordeal = start_ordeal("perf", config=config)
    before = standing(ordeal.witness)

    def reload(text):
        config.write_text(text)
        os.kill(ordeal.daemon.pid, signal.SIGHUP)

    def trial():
        ordeal.endure(lambda: reload(kept + declarations(cgroup)))
        during = standing(ordeal.witness)
        reload(kept + declarations(cgroup))
        ordeal.settle()
        after = ordeal.witness.call("session.list", standing=True, readings=True)["sessions"]
        reload(kept)
        assert during.get("kept") == before["kept"], f"it was closed: {during}"
        check_shape(shape(sorted(after, key=lambda each: each["name"])), wanted)

    reload(kept + declarations(cgroup))
    ordeal.settle()
    listed = ordeal.witness.call("session.list", standing=True, readings=True)["sessions"]
    wanted = shape(sorted(listed, key=lambda each: each["name"]))
    reload(kept)
    ordeal.injector.sweep(trial, ordeal.holdings)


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
                with contextlib.closing(Line(self.socket)) as line:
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

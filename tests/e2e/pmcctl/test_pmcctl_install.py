# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl events --install, from folders and from a server on loopback."""

import functools
import http.server
import json
import os
import shutil
import threading

import pytest
from cli import Pmcctl, alone, finish  # alone is a fixture
from event_files import event, write_tree
from harness import PATIENCE, run

OTHER = "GenuineIntel-6-FE"


def intels(cpu, code="0x42"):
    types = {"core": "core", "uncore": "uncore", "metrics": "metrics", "latency": "retire latency"}
    return {
        "mapfile.csv": "".join(f"{cpu},V1,/HERE/{name}.json,{kind},,,\n" for name, kind in types.items())
                       + f"{OTHER},V1,/OTHER/core.json,core,,,\nGenuineIntel-6-FD,V1,/ABSENT/core.json,core,,,\n",
        "HERE/core.json": {"Events": [event("MINE", code)]},
        "HERE/uncore.json": {"Events": [event("UNC_MINE", Unit="NOWHERE")]},
        "HERE/metrics.json": {"Metrics": [{"MetricName": "mine", "Formula": "1", "Events": [], "Constants": []}]},
        "HERE/latency.json": {"Data": {}},
        "OTHER/core.json": [event("THEIRS")]}


def linuxs(cpu):
    return {"mapfile.csv": f"{OTHER},v1,narrow,core\n{cpu}|{OTHER},v1,wide,core\n",
            "narrow/a.json": [event("narrow")], "wide/a.json": [event("first")], "wide/b.json": [event("second")]}


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves a folder, except that server.trouble maps a path to a function of the handler."""

    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.trouble.get(self.path, http.server.SimpleHTTPRequestHandler.do_GET)(self)

    def reply(self, text, length=None):
        self.send_response(200)
        self.send_header("Content-Length", length or len(text))
        self.end_headers()
        self.wfile.write(text.encode())

    def reply_until_closed(self, text):
        """With no length, the client cannot tell that this is only a part."""
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(folder, cleanup, monkeypatch):
    if shutil.which("curl") is None:
        pytest.skip("needs curl")
    monkeypatch.setenv("no_proxy", "*")
    made = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder / "site"))
    made.asked, made.trouble, made.url = [], {}, f"http://127.0.0.1:{made.server_port}"
    threading.Thread(target=made.serve_forever, args=[0.01]).start()
    cleanup.enter_context(made)
    cleanup.callback(made.shutdown)
    return made


class Machine:
    def __init__(self, store, client, pmcctl):
        self.store, self.client, self.pmcctl = store, client, pmcctl
        self.cpu = client.call("info")["pmu"]["cpu"]

    def install(self, where, *flags, **options):
        return self.pmcctl("events", "--install", where, *flags, **options)

    def code(self, name, **pmu):
        result = self.client.call("events.plan", events=[name], **pmu)
        assert "warnings" not in result
        return int(result["events"][0]["select"], 16) & 0xff

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.store.rglob("*")}


@pytest.fixture
def machine(start_daemon, connect, program, folder, cleanup):
    daemon = start_daemon(f"event-dir={folder}/new/store")
    return Machine(folder / "new/store", connect(daemon), Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup))


def test_a_folder_gives_all_that_it_holds_and_kinds_stay_side_by_side(machine, folder, program):
    assert "--install" in machine.client.refused("events.plan", events=["MINE"]).message
    result = machine.install(write_tree(folder / "intel", intels(machine.cpu)), umask=0o077)
    assert (result.stdout, result.stderr) == (f"Installed 5 files in {machine.store}/perfmon.\n", "")
    assert all(path.stat().st_mode & 0o044 == 0o044 for path in machine.store.rglob("*"))
    write_tree(folder / "pmu-events/arch/x86", linuxs(machine.cpu))
    write_tree(folder / "pmu-events/arch/arm64", {
        "mapfile.csv": "0x00000000410fd0c0,v1,maker/one,core", "common.json": [event("STANDARD")],
        "maker/one/a.json": [{"ArchStdEvent": "STANDARD"}]})
    assert json.loads(machine.install(folder / "pmu-events", "--json").stdout) \
        == {"folder": str(machine.store), "files": {"x86": 3, "arm64": 2}, "reloaded": True}
    shutil.rmtree(folder / "pmu-events")
    assert machine.code("MINE") == machine.code("second") == machine.code("THEIRS", pmu=OTHER) == 0x42

    machine.install(write_tree(folder / "intel", intels(machine.cpu, "0x43")))
    assert (machine.code("MINE"), machine.code("second")) == (0x43, 0x42)
    assert len(os.listdir(machine.store)) == 6
    assert run(program("pmcd/pmcd"), "-n", "-f", os.devnull, "-o", f"event-dir={machine.store}").returncode == 0


def test_a_server_gives_this_cpus_files(machine, server, folder):
    write_tree(folder / "site", intels(machine.cpu))
    machine.install(server.url)
    assert server.asked == ["/mapfile.csv", *(f"/HERE/{name}.json" for name in ("core", "uncore", "metrics", "latency"))]
    assert machine.code("MINE") == 0x42
    (listed,) = machine.client.call("events.list", pattern="UNC_MINE")["events"]
    assert "no nowhere PMU" in listed["reason"]
    assert "--install" in machine.client.refused("events.plan", pmu=OTHER, events=["THEIRS"]).message


@pytest.mark.parametrize("index", [None, '[{"name": "a.json", "path": "x86/wide/a.json"}, {"name": "b.json"}]'])
def test_linuxs_folders_are_listed_by_the_server(machine, server, folder, index):
    write_tree(folder / "site/arch/x86", linuxs(machine.cpu))
    if index:
        server.trouble["/arch/x86/wide/"] = lambda handler: handler.reply(index)
    assert "Installed 2 files" in machine.install(server.url + "/").stdout
    assert machine.code("first") == machine.code("second") == 0x42
    # The wider pattern must not take over the CPU whose folder was not fetched.
    assert "no event" in machine.client.refused("events.plan", pmu=OTHER, events=["first"]).message


@pytest.mark.parametrize("path, trouble, words", [
    ("/HERE/latency.json", lambda handler: handler.reply("{}", length=9), "cannot download"),
    ("/HERE/latency.json", lambda handler: handler.reply('{"Data":\n{'), "latency.json:2:"),
    ("/HERE/uncore.json", lambda handler: handler.reply("<html>Log in</html>"), "uncore.json:1:"),
    ("/HERE/uncore.json", lambda handler: handler.reply('{"message": "busy"}'), "no list of events"),
    ("/HERE/metrics.json", lambda handler: handler.send_error(503), "503"),
    ("/HERE/metrics.json", lambda handler: handler.send_error(404), "does not have it"),
    ("/mapfile.csv", lambda handler: handler.send_error(404), "has no mapfile.csv"),
    ("/mapfile.csv", lambda handler: handler.reply("<html>Log in</html>"), "mapfile.csv:1:"),
    ("/mapfile.csv", lambda handler: handler.reply(".*,V1,/../../out.json,core"), "leads out"),
    ("/mapfile.csv", lambda handler: handler.reply(".*,V1,/a?b.json,core"), "cannot be part of a URL"),
    ("/mapfile.csv", lambda handler: handler.reply(f"{OTHER},V1,/OTHER/core.json,core"), "matches no files")])
def test_a_bad_download_leaves_the_old_files(machine, server, folder, path, trouble, words):
    machine.install(write_tree(folder / "old", intels(machine.cpu)))
    before = machine.contents()
    write_tree(folder / "site", intels(machine.cpu, "0x43"))
    server.trouble[path] = trouble
    result = machine.install(server.url, status=1)
    assert words in result.stderr and "as they were" in result.stderr and result.stdout == ""
    assert machine.contents() == before and machine.code("MINE") == 0x42


@pytest.mark.parametrize("tree, path, part", [
    (intels, "/mapfile.csv", lambda cpu: f"{cpu},V1,/HERE/core.json,core,,,\n"),
    (linuxs, "/wide/", lambda cpu: '[{"name": "a.json"}, {"na'),
    (linuxs, "/wide/", lambda cpu: '<!DOCTYPE HTML>\n<html><a href="a.json">a.json</a>\n')])
def test_a_map_or_index_that_is_cut_short_unnoticed_leaves_the_old_files(machine, server, folder, tree, path, part):
    write_tree(folder / "site", tree(machine.cpu))
    machine.install(server.url)
    machine.install(server.url)
    before = machine.contents()
    server.trouble[path] = lambda handler: handler.reply_until_closed(part(machine.cpu))
    assert "cut short" in machine.install(server.url, status=1).stderr
    assert machine.contents() == before


def test_a_killed_install_leaves_the_old_files_and_the_next_clears_up(machine, server, folder):
    machine.install(write_tree(folder / "old", intels(machine.cpu)))
    write_tree(folder / "site", intels(machine.cpu, "0x43"))
    reached, release = threading.Event(), threading.Event()
    server.trouble["/HERE/latency.json"] = lambda handler: (reached.set(), release.wait(PATIENCE))
    process = machine.pmcctl.spawn("events", "--install", server.url)
    assert reached.wait(PATIENCE)
    assert "another pmcctl" in machine.install(folder / "old", status=1).stderr
    process.kill()
    release.set()
    finish(process)
    machine.client.call("events.reload")
    assert machine.code("MINE") == 0x42
    machine.install(folder / "site")
    assert machine.code("MINE") == 0x43 and len(os.listdir(machine.store)) == 2


def test_fetch_stands_in_for_curl(machine, server, folder):
    write_tree(folder / "site/perfmon", intels(machine.cpu))
    path = os.environ | {"PATH": str(folder / "bin")}
    assert "cannot run curl or fetch" in machine.install(server.url, env=path, status=1).stderr
    write_tree(folder, {"bin/fetch": f"""#!/bin/sh
        [ "$*" = "-q -T 60 -o - $6" ] || exit 64
        {shutil.which("curl")} -fs "$6" || {{ echo "fetch: $6: Not Found" >&2; exit 1; }}"""})
    (folder / "bin/fetch").chmod(0o755)
    machine.install(server.url, env=path)
    assert machine.code("MINE") == 0x42


def test_bad_folders_are_refused(machine, folder):
    good = write_tree(folder / "good", intels(machine.cpu))
    linked = write_tree(folder / "linked", {"mapfile.csv": ".*,V1,/a.json,core"})
    assert "none of the files" in machine.install(linked, status=1).stderr
    (linked / "a.json").symlink_to(good / "HERE/core.json")
    assert "leads out" in machine.install(linked, status=1).stderr
    assert "has no mapfile.csv" in machine.install(good / "HERE", status=1).stderr
    assert "neither a folder nor" in machine.install(good / "mapfile.csv", status=1).stderr
    assert machine.contents() == {}
    write_tree(machine.store, {"perfmon/notes": "mine"})
    before = machine.contents()
    assert "move it away" in machine.install(good, status=1).stderr
    assert machine.contents() == before


def test_the_daemons_complaints_about_new_files_are_shown(machine, folder):
    result = machine.install(write_tree(folder / "a", intels(machine.cpu, "many")))
    assert "core.json: event 1 (MINE): EventCode is not a number" in result.stderr
    result = machine.install(write_tree(folder / "b", intels(OTHER)))
    assert f"matches no files to this CPU, {machine.cpu}" in result.stderr


def test_a_user_installs_for_their_private_daemon(machine, alone, start_daemon, connect, folder):
    (home := folder / "home").mkdir()
    shutil.chown(home, "nobody")
    environment = {key: value for key, value in os.environ.items() if key != "XDG_DATA_HOME"} | {"HOME": str(home)}
    alone.command[-1:-1] = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    source = write_tree(folder / "source", intels(machine.cpu))

    result = machine.install(source, user="nobody", env=environment)
    assert f"{home}/.local/share/pmcd/events/perfmon" in result.stdout and "root must install" in result.stderr
    assert not machine.store.exists()
    assert "0x430142" in alone("plan", "-e", "MINE", env=environment).stdout
    assert alone("events", "--install", write_tree(source, intels(machine.cpu, "0x43")), env=environment).stderr == ""
    assert "0x430143" in alone("plan", "-e", "MINE", env=environment).stdout

    assert connect(start_daemon(), user="nobody").refused("events.reload").name == "denied"
    theirs = start_daemon(user="nobody", env=environment)
    assert "another user's" in run(machine.pmcctl.command[0], "-s", theirs.socket, "events", "--install", source).stderr

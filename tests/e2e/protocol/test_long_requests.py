# SPDX-License-Identifier: BSD-2-Clause
"""Requests that take many turns: others are served meanwhile, and a reload cannot split a reply."""

import json
import signal
from pathlib import Path

import pytest
from client import request
from harness import IS_ROOT, needs_root, wait_for


@pytest.mark.parametrize("message", [
    request("events.list", pattern="no such thing"),
    request("metrics.list"),
    request("events.plan", events=[",".join(["cs"] * 120)]),
    pytest.param(request("events.plan", events=["*:sched_*"]), marks=needs_root),
], ids=["events", "metrics", "plan", "glob"])
def test_others_are_served_meanwhile(start_daemon, connect, require, message):
    daemon = start_daemon(prefix=require("with_tracefs") if "*" in str(message) else ())
    slow, quick = connect(daemon), connect(daemon)
    slow.call("info")
    before = int(quick.call("info")["health"]["requests"])
    # The daemon finds both clients' requests waiting, however fast it is.
    daemon.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: ") T " in Path(f"/proc/{daemon.pid}/stat").read_text(), "the daemon to stop")
    slow.send(message)
    for _ in range(5):
        quick.send(request("info"))
    daemon.process.send_signal(signal.SIGCONT)
    finished = [int(quick.reply()["result"]["health"]["requests"]) - before for _ in range(5)]
    assert finished == [1, 2, 3, 4, 5]
    assert "result" in slow.reply()


def write_definitions(folder, version):
    """Files of many names, of which the first and the last show the version."""
    names = [f"edge_a{version}", *(f"filler{n}" for n in range(600)), f"edge_z{version}"]
    events = [{"EventName": name, "EventCode": f"0x1{version}", "UMask": "0x01", "Counter": "0,1"}
              for name in names]
    (folder / "mapfile.csv").write_text(".*,V1,core.json,core\n")
    (folder / "core.json").write_text(json.dumps({"Events": events}))
    (folder / "site.metrics").write_text(
        "pmcd-metrics 1\n" + "".join(f"metric {name}\nvalue 1\n" for name in names))


@pytest.mark.parametrize("message", [
    request("events.list", pattern="edge_[az][12]"),
    request("metrics.list", pattern="edge_[az][12]"),
    request("events.plan", pmu="skx", events=[",".join(["filler599"] * 200)]),
], ids=["events", "metrics", "plan"])
def test_a_reply_comes_from_one_version_of_the_files(start_daemon, connect, folder, message):
    write_definitions(folder, 1)
    daemon = start_daemon(f"event-dir={folder}", f"metric-dir={folder}")
    # Without the tracepoints, most of a listing is spent in these files.
    client = connect(daemon, user="nobody" if IS_ROOT else None)
    other = connect(daemon)
    old = client.call(message["method"], **message["params"])
    for delay in range(8):
        write_definitions(folder, 2 - delay % 2)
        client.send((json.dumps(message) + "\n").encode() * 8)
        # Each call gives the long requests a turn, so the reloads come at various points of them.
        for _ in range(1 + 3 * delay):
            other.call("info")
        daemon.reload()
        replies = [client.reply()["result"] for _ in range(8)]
        new = client.call(message["method"], **message["params"])
        assert new != old and all(reply in (old, new) for reply in replies)
        old = new


def test_a_long_id_comes_back_as_it_was(client):
    text = ("".join(map(chr, range(1, 200))) + "\u20ac\U0001f600") * 100
    client.send(request("info", text))
    assert client.reply()["id"] == text


@needs_root
def test_a_long_line_is_charged_for_what_it_parses_to(start_daemon, connect):
    client = connect(start_daemon("max-buffered=500000"), user="nobody")
    client.send(request("info", padding=[0] * 30_000))
    assert "max-buffered" in client.reply()["error"]["message"]
    assert client.call("info")["usage"]["buffered_bytes"] < 1000

# SPDX-License-Identifier: BSD-2-Clause
"""Framing, JSON-RPC 2.0 and bad input.  None of it needs a counter."""

import json
import os
import random
import socket

import pytest
from client import request

MIB = 1 << 20
INFO = json.dumps(request("info")).encode()
SELF = {"pid": os.getpid()}


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture
def client(daemon, connect):
    """Whatever a test sent, the connection goes on and no reply is left over."""
    client = connect(daemon)
    yield client
    client.send(request("info", id="last"))
    assert client.reply()["id"] == "last"


def summary(reply):
    if isinstance(reply, list):
        return [summary(each) for each in reply]
    return reply["id"], reply["error"]["code"] if "error" in reply else "result"


# Section 7 of the JSON-RPC 2.0 specification, with "info" as the method that exists.
@pytest.mark.parametrize("line, expected", [
    ('{"jsonrpc": "2.0", "method": "update", "params": [1,2,3,4,5]}', None),
    ('{"jsonrpc": "2.0", "method": "foobar"}', None),
    ('{"jsonrpc": "2.0", "method": "info"}', None),
    ('{"jsonrpc": "2.0", "method": "foobar", "id": "1"}', ("1", -32601)),
    ('{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]', (None, -32700)),
    ('{"jsonrpc": "2.0", "method": 1, "params": "bar"}', (None, -32600)),
    ('[{"jsonrpc": "2.0", "method": "sum", "params": [1,2,4], "id": "1"},{"jsonrpc": "2.0", "method"]',
     (None, -32700)),
    ("[]", (None, -32600)),
    ("[1]", [(None, -32600)]),
    ("[1,2,3]", [(None, -32600)] * 3),
    ('[{"jsonrpc": "2.0", "method": "info", "id": "1"},'
     '{"jsonrpc": "2.0", "method": "notify_hello", "params": [7]},'
     '{"jsonrpc": "2.0", "method": "session.list", "params": {}, "id": "2"},'
     '{"foo": "boo"},'
     '{"jsonrpc": "2.0", "method": "foo.get", "params": {"name": "myself"}, "id": "5"},'
     '{"jsonrpc": "2.0", "method": "info", "id": "9"}]',
     [("1", "result"), ("2", "result"), (None, -32600), ("5", -32601), ("9", "result")]),
    ('[{"jsonrpc": "2.0", "method": "notify_sum", "params": [1,2,4]},'
     '{"jsonrpc": "2.0", "method": "notify_hello", "params": [7]}]', None),
])
def test_json_rpc_examples(client, line, expected):
    client.send(line.encode() + b"\n")
    if expected is not None:
        assert summary(client.reply()) == expected


@pytest.mark.parametrize("id", [0, -1, 2**53 + 1, 1.5, "", "é\n\"", None])
def test_ids_come_back_unchanged(client, id):
    client.send(request("info", id=id))
    assert summary(client.reply()) == (id, "result")


@pytest.mark.parametrize("line, name", [
    (b"{", "parse-error"),
    (b"hello", "parse-error"),
    (INFO + INFO, "parse-error"),
    (INFO + b"\0", "parse-error"),
    (INFO.replace(b"info", b"in\xff\xfefo"), "parse-error"),
    (INFO.replace(b"info", b"\xc0\xaf"), "parse-error"),
    (INFO.replace(b"info", b"\\ud800"), "parse-error"),
    (b'{"jsonrpc":"2.0","id":1,"id":2,"method":"info"}', "parse-error"),
    (b"42", "invalid-request"),
    (b"null", "invalid-request"),
    (b"{}", "invalid-request"),
    (b'{"id":1,"method":"info"}', "invalid-request"),
    (b'{"jsonrpc":"1.0","id":1,"method":"info"}', "invalid-request"),
    (b'{"jsonrpc":"2.0","id":{},"method":"info"}', "invalid-request"),
    (b'{"jsonrpc":"2.0","id":1,"method":"info","params":7}', "invalid-request"),
    (b'{"jsonrpc":"2.0","id":1,"method":"session.read","params":[7]}', "invalid-params"),
])
def test_bad_lines(client, line, name):
    client.send(line + b"\n")
    assert client.reply()["error"]["data"]["name"] == name


def test_an_unknown_method_is_named(client):
    refusal = client.refused("session.raed")
    assert (refusal.code, refusal.name) == (-32601, "unknown-method")
    assert "session.raed" in refusal.message


@pytest.mark.parametrize("key, value", [
    ("events", "page-faults"), ("events", []), ("events", [7]), ("events", None),
    ("target", "all"), ("target", None),
    ("name", 7), ("name", ""), ("name", "123"), ("name", "a/b"), ("name", "a\x1b[2J"), ("name", "x" * 65),
    ("public", "yes"), ("public", True),
    ("start", "later"), ("start", True), ("inherit", 0), ("per_cpu", "true"), ("colour", "red"),
])
def test_a_bad_parameter_is_named_and_changes_nothing(client, key, value):
    params = {"events": ["page-faults"], "target": SELF, key: value}
    refusal = client.refused("session.open", **{k: v for k, v in params.items() if v is not None})
    assert refusal.code == -32602
    assert key in refusal.message
    assert client.sessions() == []


@pytest.mark.parametrize("session", [None, True, 1.5, [], {}])
def test_a_session_of_the_wrong_type(client, session):
    refusal = client.refused("session.read", session=session)
    assert refusal.name == "invalid-params" and "session" in refusal.message


@pytest.mark.parametrize("target", [
    {}, {"process": 1}, {"pid": 1, "tid": 1}, {"pid": 1, "cpus": "0"}, {"pid": "1"}, {"pid": []},
    {"pid": 0}, {"pid": -1}, {"pid": 2**32 + 1}, {"pid": [1, None]}, {"tid": 1.5}, {"cpus": 0}, {"cgroup": 1},
], ids=str)
def test_malformed_targets(client, target):
    assert client.refused_open("page-faults", target).name == "bad-target"


@pytest.mark.parametrize("cpus", ["", "-1", "3-1", "0-", "0,,1", "zero", "0x1", "1-2-3", "9" * 30])
def test_malformed_cpu_lists(client, cpus, can_count_cpus):
    refusal = client.refused_open("page-faults", {"cpus": cpus})
    assert refusal.name == "bad-target" and "CPU" in refusal.message


def test_control_characters_are_not_echoed(client):
    for refusal in client.refused("a\x1b[2J\n"), client.refused_open("é\x1b[2J" * 500, SELF):
        assert refusal.message.isprintable()


@pytest.mark.parametrize("data", [
    INFO + b"\r\n", b"\xef\xbb\xbf" + INFO + b"\n", INFO.replace(b" ", b"\t") + b"\n", b"\n\r\n \t\n" + INFO + b"\n",
], ids=["CRLF", "byte-order mark", "tabs", "blank lines"])
def test_accepted_forms(client, data):
    client.send(data)
    assert summary(client.reply()) == (1, "result")


def test_a_half_closed_client_with_no_last_newline(daemon, connect):
    client = connect(daemon)
    client.send(b"\n".join(json.dumps(request("info", id=id)).encode() for id in range(300)))
    client.sock.shutdown(socket.SHUT_WR)
    assert [summary(reply) for reply in iter(client.receive, None)] == [(id, "result") for id in range(300)]


def test_a_request_that_arrives_a_byte_at_a_time(daemon, client, connect):
    other = connect(daemon)
    for byte in b"\xef\xbb\xbf" + INFO + b"\r\n":
        client.send(bytes([byte]))
        other.sessions()
    assert summary(client.reply()) == (1, "result")


def test_a_line_at_the_limit_is_served(client):
    assert client.call("info")["limits"]["line_bytes"] == MIB
    client.send(INFO.ljust(MIB - 1) + b"\n")
    assert summary(client.reply()) == (1, "result")


@pytest.mark.parametrize("start", [
    b'"' + b"x" * (MIB + 1), b"[" * 33, b'{"a":' * 33, b"[" + b"0," * 40000,
], ids=["long", "deep array", "deep object", "many values"])
def test_too_large_is_refused_before_the_line_ends(client, start):
    client.send(start)
    assert client.reply()["error"]["data"]["name"] == "too-large"
    client.send(b"the rest is skipped " + INFO + b"\n")


def test_brackets_in_a_string_are_not_nesting(client):
    assert client.call("events.list", pattern='\\"' + "{" * 100)["events"] == []


def test_an_endless_line_takes_bounded_memory(daemon, client):
    before = daemon.peak_memory()
    for _ in range(200):
        client.send(b"x" * MIB)
    assert client.reply()["error"]["data"]["name"] == "too-large"
    client.send(b"\n")
    daemon.assert_memory_below(before + 16 * MIB)


def test_damaged_requests_never_end_the_connection(client):
    line = json.dumps(request("session.open", events=["{cs,faults}:u,software/config=2/"], target=SELF)).encode()
    dice = random.Random(2)
    for _ in range(500):
        damaged = bytearray(line)
        for _ in range(dice.randint(1, 3)):
            damaged[dice.randrange(len(damaged))] = dice.choice(b'{}[]",:/=\\0-9ae \0\xff')
        client.send(bytes(damaged) + b"\n")
        client.send(request("session.unsubscribe", id="marker", session="none"))
        while client.reply()["id"] != "marker":
            continue

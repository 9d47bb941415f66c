# SPDX-License-Identifier: BSD-2-Clause
"""A client that holds all it sends and receives against the schema."""

import collections
import json

import schema
from harness import PATIENCE


class Refusal(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]
        self.message = error["message"]
        self.name = error["data"]["name"]


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def check_row(row):
    """What the protocol promises of a row's numbers, which a schema cannot say."""
    ordered = [int(row[key]) for key in ("raw", "low", "value", "high") if row[key] is not None]
    assert ordered == sorted(ordered), row
    assert int(row["running_ns"]) <= int(row["enabled_ns"]), row
    assert row["state"] != "exact" or len(set(ordered)) == 1, row


def abridged(message):
    """The validator is too slow for every record, so it gets one of each kind and length."""
    if not isinstance(message, dict) or message.get("method") != "session.records":
        return message
    some = {(record[0], len(record)): record for record in message["params"]["records"]}
    return {**message, "params": {**message["params"], "records": list(some.values())}}


class Client:
    def __init__(self, sock, process=None):
        """process is the Workload whose identity the connection has."""
        sock.settimeout(PATIENCE)
        self.sock = sock
        self.process = process
        self.stream = sock.makefile("rb")
        self.notifications = collections.deque()
        self.last_id = 0

    def close(self):
        self.stream.close()
        self.sock.close()

    def send(self, message):
        """Send bytes as they are, and anything else as a line of JSON."""
        if not isinstance(message, bytes):
            message = json.dumps(message).encode() + b"\n"
        self.sock.sendall(message)

    def receive(self):
        """The next message, or None if the daemon has closed the connection."""
        line = self.stream.readline()
        if not line:
            return None
        assert line.endswith(b"\n")
        message = json.loads(line.decode())
        schema.check("from-daemon", abridged(message))
        return message

    def reply(self):
        """The next message that is not a notification."""
        while "method" in (message := self.receive() or {}):
            self.notifications.append(message)
        assert message, "the daemon closed the connection"
        return message

    def notification(self):
        return self.notifications.popleft() if self.notifications else self.receive()

    def call(self, method, **params):
        self.last_id += 1
        message = request(method, self.last_id, **params)
        self.send(message)
        reply = self.reply()
        if "error" in reply:
            assert reply["id"] in (self.last_id, None)
            raise Refusal(reply["error"])
        assert reply["id"] == self.last_id
        # Only what the daemon accepts has to fit the schema.
        schema.check("request", message)
        schema.check(f"{method}.result", reply["result"])
        return reply["result"]

    def refused(self, method, /, **params):
        """Make a call that must fail, and return the Refusal."""
        try:
            result = self.call(method, **params)
        except Refusal as refusal:
            return refusal
        raise AssertionError(f"{method} {params} was accepted: {result}")

    def open(self, events, target, **params):
        """Open a session on an event or a list of them, and return its id."""
        events = [events] if isinstance(events, str) else events
        return self.call("session.open", events=events, target=target, **params)["session"]

    def refused_open(self, events, target, **params):
        events = [events] if isinstance(events, str) else events
        return self.refused("session.open", events=events, target=target, **params)

    def read(self, session, **params):
        reading = self.call("session.read", session=session, **params)
        for row in reading["counts"]:
            check_row(row)
            check_row(row.get("recent", row))
        return reading

    def row(self, session, **params):
        """The only row of a session."""
        (row,) = self.read(session, **params)["counts"]
        return row

    def value(self, session):
        """The total of a session's only event, which must be exact."""
        row = self.row(session)
        assert row["state"] == "exact", row
        return int(row["value"])

    def sessions(self, **params):
        return self.call("session.list", **params)["sessions"]

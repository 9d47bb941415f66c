# SPDX-License-Identifier: BSD-2-Clause
"""A sampling session, whose records are held to what the protocol promises."""

import collections
import types
import urllib.parse

KERNEL = 1 << 63
FIELDS = {
    "sample": "event mode period kernel stack details position length",
    "map": "address length offset name build_id major minor inode",
    "comm": "name", "exec": "name", "cgroup": "name", "fork": "parent_pid parent_tid", "exit": "",
    "lost": "event count", "throttle": "event", "switch-out": "preempted", "switch-in": "",
}


def decode(raw):
    fields = dict(zip(f"kind time cpu pid tid {FIELDS[raw[0]]}".split(), raw))
    for key in fields.keys() & {"time", "period", "address", "length", "offset", "inode", "count", "position"}:
        fields[key] = int(str(fields[key]), 0)
    if "name" in fields:
        fields["name"] = urllib.parse.unquote(fields["name"], errors="surrogateescape")
    if "stack" in fields:
        fields["stack"] = [int(address, 16) for address in fields["stack"]]
        fields["details"] = {key: int(value, 16) for key, value in fields.get("details", {}).items()}
    return types.SimpleNamespace(**fields)


class Sampling:
    def __init__(self, client, events, target, options=(), **sample):
        """options are session.open's other parameters."""
        params = {"target": target, "sample": sample, **dict(options)}
        if events is not None:
            params["events"] = [events]
        opened = client.call("session.open", **params)
        self.client, self.id, self.rows = client, opened["session"], opened["sampling"]
        self.records = []

    def call(self, method, **params):
        result = self.client.call(f"session.{method}", session=self.id, **params)
        self.rows = result.get("sampling", self.rows)
        return result

    def take(self):
        """Moves its records out of the notifications that have come."""
        for message in list(self.client.notifications):
            if message["method"] == "session.records" and message["params"]["session"] == self.id:
                self.client.notifications.remove(message)
                self.records += map(decode, message["params"]["records"])

    def flush(self):
        """Returns the samples so far, having checked that the books balance."""
        self.call("flush")
        self.take()
        times = [record.time for record in self.records]
        assert times == sorted(times)
        delivered = collections.Counter(sample.event for sample in self.of("sample"))
        for event, row in enumerate(self.rows):
            assert int(row["delivered"]) == delivered[event]
            assert int(row["lost"]) == sum(loss.count for loss in self.of("lost") if loss.event == event)
        return self.of("sample")

    def of(self, kind):
        return [record for record in self.records if record.kind == kind]

    def figure(self, key, event=0):
        return int(self.rows[event][key])

    def places(self):
        """Yields each sample with a (path, offset) for each user frame, by the records before it."""
        spaces = collections.defaultdict(list)
        for record in self.records:
            if record.kind == "map":
                spaces[record.pid].insert(0, record)
            elif record.kind == "exec":
                spaces[record.pid] = []
            elif record.kind == "fork" and record.pid != record.parent_pid:
                spaces[record.pid] = list(spaces[record.parent_pid])
            elif record.kind == "sample":
                yield record, [
                    next(((each.name, address - each.address + each.offset) for each in spaces[record.pid]
                          if 0 <= address - each.address < each.length), (None, address))
                    for address in record.stack[record.kernel:]
                ]

# SPDX-License-Identifier: BSD-2-Clause
"""Writes profiles from pmcd.data(5) alone, and reads what pmcctl report prints."""

import struct
import zlib
from collections import Counter

from cli import objects

INFO, EVENT, OBJECT, FRAME, TASK, TEXT, NAME, NAMED, NOTE, END, CHAIN, SAMPLE, LOSS = range(1, 14)
HEADER = b"PMCDPROF" + struct.pack("<II", 1, 1)


def field(value):
    if isinstance(value, str):
        return value.encode(errors="surrogateescape") + b"\0"
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + field(value >> 7)


def record(kind, *values):
    fields = b"".join(map(field, values))
    return field(kind) + field(len(fields)) + fields


def block(contents):
    size = len(contents)
    return struct.pack("<III", size, size ^ 0xFFFFFFFF, zlib.crc32(contents)) + contents


def without(data, *kinds):
    """A profile less its records of those kinds."""
    kept, at = HEADER, len(HEADER)
    while at < len(data):
        end = at + 12 + struct.unpack_from("<I", data, at)[0]
        at += 12
        while at < end:
            start, size, shift = at, 0, 0
            while shift == 0 or data[at] >= 128:
                at += 1
                size |= (data[at] & 127) << shift
                shift += 7
            at += 1 + size
            kept += block(data[start:at]) if data[start] not in kinds else b""
    return kept


class Profile:
    """A stack is a list of functions, the outermost first, each perhaps (library, function)."""

    def __init__(self, *events, title="'test'"):
        self.records = [record(INFO, 0, "elsewhere", "another boot", title)]
        self.records += [record(EVENT, event, "") for event in events or ["cycles"]]
        self.ids = {}
        self.counts = Counter()

    def define(self, kind, *values, then=lambda _: None):
        if (kind, values) not in self.ids:
            self.ids[kind, values] = self.counts[kind]
            self.counts[kind] += 1
            self.records.append(record(kind, *values))
            then(self.ids[kind, values])
        return self.ids[kind, values]

    def frame(self, name):
        library, function = name if isinstance(name, tuple) else ("prog", name)
        place = self.define(OBJECT, 2, f"/nowhere/{library}", "", 0, 0, 0, 0, 0, "",
                            then=lambda new: self.records.append(record(NAMED, new, "")))
        text = self.define(TEXT, function) + 1
        return self.define(FRAME, place, text * 16,
                           then=lambda new: self.records.append(record(NAME, new, text, 0, 0)))

    def add(self, stack, samples=1, period=10, event=0, task=(7, 7, "prog"), cpu=0, details=(0,)):
        chain = self.define(CHAIN, len(stack), *map(self.frame, reversed(stack)))
        sample = record(SAMPLE, event, self.define(TASK, *task), chain, 5, cpu, period, *details)
        self.records += [sample] * samples
        return self

    def write(self, path):
        records = [*self.records, record(END, 10**9)]
        blocks = (block(b"".join(records[at:at + 1000])) for at in range(0, len(records), 1000))
        path.write_bytes(HEADER + b"".join(blocks))
        return path


def rows(pmcctl, path, *flags, key="function", **options):
    """The rows of a report, by one of their keys."""
    result = pmcctl("report", "-i", path, "--json", *flags, **options)
    return {row[key]: row for row in objects(result.stdout)}


def folded(text):
    return {stack: int(value) for stack, _, value in
            (line.rpartition(" ") for line in text.splitlines())}


def share(stacks, ending):
    """The percentage of folded stacks that end so."""
    return 100 * sum(n for stack, n in stacks.items() if stack.endswith(ending)) / sum(stacks.values())

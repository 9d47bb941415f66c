# SPDX-License-Identifier: BSD-2-Clause
"""A sampling session with stack copies, read as proto/stack_copy.h says."""

import mmap
import os
import socket
import struct
import types

import schema
from client import request
from sampling import Sampling

HEAD = struct.Struct("=BBHIQQQ")


class Copying(Sampling):
    """Gives each sample its copy, or None.  The connection must have nothing unread at the opening."""

    def __init__(self, client, cleanup, events, target, stack_copy=32768, **sample):
        message = request("session.open", 0, events=[events], target=target, sample={"stack_copy": stack_copy, **sample})
        schema.check("request", message)
        client.send(message)
        # Peeking duplicates the descriptor, and leaves the reply for the client.
        _, passed, _, _ = client.sock.recvmsg(1, socket.CMSG_SPACE(4), socket.MSG_PEEK)
        reply = client.reply()
        assert "result" in reply, reply
        opened = reply["result"]
        schema.check("session.open.result", opened)
        (self.fd,) = struct.unpack("i", passed[0][2])
        self.memory = mmap.mmap(self.fd, 0, prot=mmap.PROT_READ)
        cleanup.callback(self.unmap)
        self.client, self.id, self.rows, self.records = client, opened["session"], opened["sampling"], []
        self.stack_copy, self.end = opened["stack_copy"], 0

    def unmap(self):
        if not self.memory.closed:
            self.memory.close()
            os.close(self.fd)

    def copy_of(self, sample):
        if not getattr(sample, "length", 0):
            return None
        assert sample.position >= self.end
        self.end = sample.position + sample.length
        data = self.read(sample)
        abi, flags, count, size, pc, sp, known = HEAD.unpack_from(data)
        assert sample.length == HEAD.size + 8 * count + (size + 7) // 8 * 8
        registers = struct.unpack_from(f"={count}Q", data, HEAD.size)
        return types.SimpleNamespace(
            abi=abi, truncated=bool(flags & 1), pc=pc, sp=sp, stack=data[HEAD.size + 8 * count:][:size],
            registers={number: value for number, value in enumerate(registers) if known >> number & 1})

    def read(self, sample):
        start = sample.position % len(self.memory)
        assert start + sample.length <= len(self.memory)
        return self.memory[start:start + sample.length]

    def take(self):
        known = len(self.records)
        super().take()
        for record in self.records[known:]:
            if record.kind == "sample":
                record.copy = self.copy_of(record)

    def release(self):
        self.call("release", position=str(self.end))

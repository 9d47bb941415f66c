# SPDX-License-Identifier: BSD-2-Clause
"""Writes the guest's root file system, as a cpio archive."""

import stat
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import BinaryIO

FOLDERS = {"dev": 0o755, "proc": 0o755, "sys": 0o755, "run": 0o755, "var": 0o755,
           "tmp": 0o1777}
TEXTS = {
    "etc/passwd": "root:x:0:0::/tmp:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n"
                  "member:x:1001:1001::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nuser:x:1000:\nmember:x:1001:\npmcd:x:900:member\n",
}


class Archive:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.names = {"."}

    def add(self, name: str, mode: int, data: bytes = b"") -> None:
        if name in self.names:
            return
        self.add(str(PurePosixPath(name).parent), stat.S_IFDIR | 0o755)
        self.names.add(name)
        path = name.encode() + b"\0"
        fields = (len(self.names), mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields)
        for part in (header.encode() + path, data):
            self.file.write(part)
            self.file.write(bytes(-len(part) % 4))


def write(path: Path, files: Mapping[str, Path]) -> None:
    """`files` maps guest paths to host files."""
    with open(path, "wb") as file:
        archive = Archive(file)
        for name, mode in FOLDERS.items():
            archive.add(name, stat.S_IFDIR | mode)
        for name, text in TEXTS.items():
            archive.add(name, stat.S_IFREG | 0o644, text.encode())
        for name, source in files.items():
            archive.add(name.lstrip("/"), stat.S_IFREG | 0o755, source.read_bytes())
        archive.add("TRAILER!!!", 0)

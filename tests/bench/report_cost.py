# SPDX-License-Identifier: BSD-2-Clause
"""What each format of pmcctl report costs on a profile of many distinct deep stacks.

usage: report_cost.py [pmcctl]

The profile is made up, from a seed.  Its stacks part within a few frames of the
root, so that the call tree has a node for nearly every frame.
"""

import os
import random
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from rig import PMCCTL, verdict

STACKS, DEPTH, FUNCTIONS = 150_000, 64, 2000
MEGABYTES_MAX = 300
FORMATS = ["top", "tree", "folded", "svg", "pprof", "script", "samples"]
INFO, EVENT, OBJECT, FRAME, TASK, TEXT, NAME, NAMED, _, END, CHAIN, SAMPLE = range(1, 13)


def field(value: int | str | bytes) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return value.encode() + b"\0"
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + field(value >> 7)


def record(kind: int, *values: int | str | bytes) -> bytes:
    fields = b"".join(map(field, values))
    return field(kind) + field(len(fields)) + fields


def records() -> Iterator[bytes]:
    """As pmcd.data(5) describes them."""
    chance, frames = random.Random(1), [field(frame) for frame in range(FUNCTIONS)]
    yield record(INFO, 0, "host", "boot", "'deep'") + record(EVENT, "cpu-clock", "ns")
    yield record(OBJECT, 2, "/nowhere/deep", "", 0, 0, 0, 0, 0, "") + record(NAMED, 0, "")
    yield record(TASK, 7, 7, "deep")
    for frame in range(FUNCTIONS):
        yield record(FRAME, 0, 4096 + 16 * frame) + record(TEXT, f"function_{frame}")
        yield record(NAME, frame, frame + 1, 0, 0)
    for chain in range(STACKS):
        yield record(CHAIN, DEPTH, b"".join(chance.choices(frames, k=DEPTH - 1)), 0)
        yield record(SAMPLE, 0, 0, chain, 250_000, 0, 250_000, 0)
    yield record(END, 250_000 * STACKS)


def write_profile(path: Path) -> None:
    made = list(records())
    with path.open("wb") as file:
        file.write(b"PMCDPROF" + struct.pack("<II", 1, 1))
        for at in range(0, len(made), 1000):
            block = b"".join(made[at:at + 1000])
            file.write(struct.pack("<III", len(block), len(block) ^ 0xFFFFFFFF, zlib.crc32(block)))
            file.write(block)


def measure(*command: str) -> tuple[float, float]:
    """Its CPU seconds and its peak of memory in megabytes."""
    result = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], text=True, check=False,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)}:\n{result.stderr}")
    user, system, kilobytes = map(float, result.stderr.split()[-3:])
    return user + system, kilobytes * 1024 / 1e6


def main(pmcctl: str = PMCCTL) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "deep.data")
        write_profile(path)
        floor, _ = measure("gzip", "-1", "-c", str(path))
        print(f"report of {STACKS:,} distinct stacks of {DEPTH} frames: "
              f"{path.stat().st_size / 1e6:.0f} MB, which gzip -1 compresses in {floor:.2f} s")
        results = []
        for name in FORMATS:
            cpu, peak = measure(pmcctl, "report", str(path), "--format", name)
            results.append(verdict(
                f"{name:8}{cpu:6.2f} s of CPU, {cpu / floor:4.1f} times gzip's,{peak:6,.0f} MB",
                f"at most {MEGABYTES_MAX}", peak <= MEGABYTES_MAX))
    print(f"{os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.1f}")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])

# SPDX-License-Identifier: BSD-2-Clause
"""Checks that the folders of pmcd and pmcctl use one another in one direction.

usage: layers.py object ...

A file uses another if it needs a symbol that the other defines, or includes its
header.  It may use only its own folder and those after it in LAYERS.  Also, no
more than CIRCLE_MAX of the daemon's files may use one another in a circle.
"""

import re
import subprocess
import sys
from pathlib import Path

# Folders within one tuple may not use each other.  A subfolder that is not
# listed counts as part of its parent.
LAYERS: dict[str, list[tuple[str, ...]]] = {
    "pmcd": [("",), ("method",), ("session",), ("rpc",), ("access",), ("source",),
             ("source/kmod",), ("source/perf", "source/rusage"), ("metrics",), ("events",),
             ("x86", "arm64"), ("arch",), ("os",), ("core",), ("base",)],
    "pmcctl": [("",), ("command",), ("install",), ("selftest",), ("top",), ("export",), ("bench",),
               ("compare",), ("explain",),
               ("annotate",), ("report",), ("trace",), ("record",), ("unwind",), ("datafile",), ("symbol",),
               ("profile",), ("stat",), ("regions",), ("client",), ("text",), ("base",), ("hook",)],
}
CIRCLE_MAX = 4

# These say what every source must provide, so the sources include them.
INTERFACES = {"pmcd/source/attacher.h", "pmcd/source/grant.h", "pmcd/source/native.h",
              "pmcd/source/tracer.h", "pmcd/source/tracker.h"}

Graph = dict[str, set[str]]


def symbol_uses(objects: list[str]) -> Graph:
    """Maps each source file to the files whose symbols it needs."""
    listing = subprocess.run(["nm", "-A", "-g", "-P", *objects], check=True, text=True,
                             stdout=subprocess.PIPE).stdout
    rows = [(path[:-3] + ".c", symbol, kind)
            for path, symbol, kind, *_ in map(str.split, listing.splitlines())]
    homes = {(program(path), symbol): path for path, symbol, kind in rows if kind != "U"}
    uses: Graph = {path: set() for path, _, _ in rows}
    for path, symbol, kind in rows:
        if kind == "U" and (program(path), symbol) in homes:
            uses[path].add(homes[program(path), symbol])
    return uses


def include_uses() -> Graph:
    """Maps each file, for every OS, to the project's headers that it includes."""
    uses: Graph = {}
    for top in (*LAYERS, "proto"):
        for path in Path(top).rglob("*.[ch]"):
            names = re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
            uses[str(path)] = {str(base / name) for name in names
                               for base in (path.parent, Path(top), Path())
                               if (base / name).exists()} - INTERFACES
    return uses


def program(path: str) -> str:
    return path.split("/")[0]


def layer(path: str) -> tuple[int, str]:
    """The number and the name of a file's layer; -1 if its folder is not listed."""
    parts = path.split("/")[1:-1]
    for depth in range(len(parts), -1 if not parts else 0, -1):
        folder = "/".join(parts[:depth])
        for number, folders in enumerate(LAYERS[program(path)]):
            if folder in folders:
                return number, folder
    return -1, "/".join(parts)


def may_use(user: str, used: str) -> bool:
    if program(user) == "proto":
        return program(used) == "proto"
    if program(user) != program(used):
        return program(used) not in LAYERS
    return layer(user) == layer(used) or layer(user)[0] < layer(used)[0]


def reachable(uses: Graph, start: str) -> set[str]:
    found, todo = {start}, [start]
    while todo:
        new = uses[todo.pop()] - found
        found |= new
        todo += new
    return found


def circles(uses: Graph) -> set[tuple[str, ...]]:
    """The sets of files in which each can be reached from every other."""
    reach = {path: reachable(uses, path) for path in uses}
    return {tuple(sorted(other for other in reach[path] if path in reach[other])) for path in uses}


def main(objects: list[str]) -> int:
    symbols, includes = symbol_uses(objects), include_uses()
    problems = [f"{path}: add its folder to LAYERS in mk/layers.py" for path in includes
                if program(path) in LAYERS and layer(path)[0] == -1]
    problems += [f"{user} uses {used}, which is not below it; pass down a pointer instead"
                 for uses in (symbols, includes) for user in uses for used in uses[user]
                 if not may_use(user, used)]
    problems += [f"{len(circle)} files use one another in a circle: {' '.join(circle)}"
                 for circle in circles(symbols)
                 if len(circle) > CIRCLE_MAX and program(circle[0]) == "pmcd"]
    for problem in sorted(set(problems)):
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

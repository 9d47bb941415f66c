# SPDX-License-Identifier: BSD-2-Clause
"""Cgroups below a test's own, and work of a known size in them."""

import pytest
from harness import wait_for


class Tree:
    """Paths are relative to its top.  One process does all the work, moving from cgroup to cgroup."""

    def __init__(self, top, home, process):
        self.top, self.home, self.process = top, home, process
        self.name = f"{top.parent.name}/{top.name}"

    def __call__(self, path):
        """The path or pattern as the daemon takes it."""
        return f"!{self.name}/{path[1:]}" if path.startswith("!") else f"{self.name}/{path}"

    def make(self, *paths):
        for path in paths:
            (self.top / path).mkdir(parents=True, exist_ok=True)

    def remove(self, path):
        (self.top / path).rmdir()

    def work(self, path, faults):
        self.process.join(self.top / path)
        self.process.do("touch", faults)
        self.process.join(self.home)

    def life(self, path, faults):
        self.make(path)
        self.work(path, faults)
        self.remove(path)

    def by_path(self, rows):
        return {row["cgroup"].removeprefix(f"{self.name}/"): row for row in rows}

    def rows(self, client, session):
        return self.by_path(client.read(session)["counts"])

    def values(self, client, session):
        return {path: int(row["value"]) for path, row in self.rows(client, session).items()}

    def entries(self, client, session):
        return self.by_path(client.read(session)["cgroups"]["list"])

    def wait_until_counted(self, client, session, path):
        wait_for(lambda: "removed" not in self.entries(client, session).get(path, {"removed": True}), path)


@pytest.fixture
def tree(cgroup, workload):
    """Between its jobs the process waits in a cgroup beside the tree's top."""
    top, home = cgroup / "top", cgroup / "home"
    top.mkdir()
    home.mkdir()
    made = Tree(top, home, workload())
    made.work("", 1)
    return made

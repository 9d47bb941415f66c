# SPDX-License-Identifier: BSD-2-Clause
"""A user who leaves the group loses its rights, in open sessions and connections too."""

import os

import pytest
from harness import about, needs_root, run, wait_for

pytestmark = [needs_root, pytest.mark.usefixtures("can_count_cpus")]

GID = 54321
CPUS = {"cpus": "all"}


class Database:
    """A group file that only the test's daemons see."""

    def __init__(self, folder, start_daemon):
        self.path = folder / "group"
        self.path.touch()
        self.list("nobody")
        self.prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/group && exec "$@"', self.path]
        if "counters" not in run(*self.prefix, "getent", "group", "counters").stdout:
            pytest.skip("cannot give a process a group file of its own")
        self.start = lambda group="counters": start_daemon(
            f"group={group}", f"state-dir={folder / 'state'}", prefix=self.prefix)

    def list(self, user):
        """One write replaces it all, so that no reader finds it empty."""
        with self.path.open("r+") as file:
            file.write(f"counters:x:{GID}:{user}".ljust(64, "\n"))


@pytest.fixture
def database(folder, start_daemon):
    return Database(folder, start_daemon)


def is_member(client):
    return "cpus" in client.call("info")["caller"]["rights"]


def wait_until_saved_as_listed(folder):
    def is_saved():
        try:
            return any(b'"listed":true' in path.read_bytes() for path in (folder / "state").iterdir())
        except FileNotFoundError:
            return False

    wait_for(is_saved, "the lookup to be saved")


def assert_stopped(client, name, process, at_least):
    before = client.row(name)
    process.do("touch", 1000)
    assert before["state"] == "partial" and "no longer in the group" in before["reason"], before
    assert int(client.row(name)["value"]) == int(before["value"]) >= at_least
    return int(before["value"])


def open_sessions(member):
    """Returns the names of those that take the group."""
    own = {"pid": member.process.pid}
    member.open("faults", CPUS, name="cpus")
    member.open("faults", own, name="both-modes")
    member.open("faults:uk", own, name="kernel")
    member.open("faults:uD", own, name="pinned")
    member.open("faults:u", own, name="plain")
    member.process.do("touch", 5000)
    return ["cpus", "both-modes", "kernel", "pinned"]


@pytest.mark.parametrize("reloads", [False, True])
def test_leaving_the_group_stops_what_needed_it(database, connect, folder, reloads):
    daemon = database.start()
    member = connect(daemon, user="nobody", groups=[GID])
    names = [member.open("faults", CPUS), *open_sessions(member)]
    wait_until_saved_as_listed(folder)
    database.list("")
    if reloads:
        daemon.reload()
    wait_for(lambda: not is_member(member), "the rights to go")
    assert member.refused_open("faults", CPUS).name == "denied"
    assert member.value("plain") == about(5000)
    for name in names:
        assert_stopped(member, name, member.process, 5000)
    assert member.value("plain") == about(10_000)
    assert not is_member(connect(daemon, user="nobody", groups=[GID]))
    database.list("nobody")
    daemon.reload()
    wait_for(lambda: is_member(member), "the rights to return")


@pytest.mark.parametrize("group", ["counters", "another"])
def test_leaving_while_the_daemon_is_down(database, connect, folder, group):
    daemon = database.start()
    member = connect(daemon, user="nobody", groups=[GID])
    names = open_sessions(member)
    wait_until_saved_as_listed(folder)
    totals = []
    if group == "counters":
        database.list("")
    for _ in range(2):
        daemon.stop()
        daemon = database.start(group)
        owner = connect(daemon, user="nobody")
        plain = int(owner.row("plain")["value"])
        totals.append([assert_stopped(owner, name, member.process, 5000) for name in names])
        assert int(owner.row("plain")["value"]) - plain == about(4000)
    assert totals[0] == totals[1]


def test_a_group_that_the_database_never_gave_is_kept(database, connect, folder):
    daemon = database.start()
    unlisted, listed = (connect(daemon, user=user, groups=[GID]) for user in ("daemon", "nobody"))
    for client in unlisted, listed:
        client.open("faults:uk", {"pid": client.process.pid}, name="kernel")
    wait_until_saved_as_listed(folder)
    database.list("")
    daemon.reload()
    wait_for(lambda: not is_member(listed), "a lookup")
    unlisted.process.do("touch", 2000)
    assert is_member(unlisted) and unlisted.value("kernel") == about(2000)
    daemon.stop()
    root = connect(database.start())
    unlisted.process.do("touch", 2000)
    assert int(root.row("daemon/kernel")["value"]) == about(4000)


def test_a_database_that_hangs_holds_up_nobody(database, connect, folder):
    daemon = database.start()
    member = connect(daemon, user="nobody", groups=[GID])
    session = member.open("faults:uk", {"pid": member.process.pid})
    assert is_member(member)
    pipe = folder / "pipe"
    os.mkfifo(pipe)
    run("nsenter", "--mount", f"--target={daemon.pid}", "mount", "--bind", pipe, "/etc/group", check=True)

    def waits_for_the_pipe():
        tasks = f"/proc/{daemon.pid}/task"
        try:
            return any(open(f"{tasks}/{task}/wchan").read() in ("wait_for_partner", "fifo_open")
                       for task in os.listdir(tasks))
        except (FileNotFoundError, ProcessLookupError):
            return False

    wait_for(waits_for_the_pipe, "a lookup to hang")
    member.process.do("touch", 2000)
    assert member.value(session) == about(2000)
    assert is_member(connect(daemon, user="nobody", groups=[GID]))


def test_a_former_member_hears_no_more_of_a_restricted_session(database, start_daemon, connect):
    daemon = start_daemon("group=counters", "session=s --restricted -e faults -a", prefix=database.prefix)
    member = connect(daemon, user="nobody", groups=[GID])
    member.call("session.open", events=["faults"], target=CPUS, name="own")
    wait_for(lambda: any(b'"listed":true' in path.read_bytes() for path in daemon.folder.glob("*.session")),
             "the user to be looked up")
    member.call("session.subscribe", session="system/s", interval_ms=20)
    assert member.notification()["method"] == "session.reading"
    database.list("")
    daemon.reload()
    wait_for(lambda: member.notification()["method"] == "session.ended", "the subscription to end")
    assert member.refused("session.read", session="system/s").name == "no-session"

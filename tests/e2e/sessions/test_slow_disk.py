# SPDX-License-Identifier: BSD-2-Clause
"""Named sessions on a frozen state-dir, and with shared memory that is full, lost or forged."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, about, journals, needs_root, proc_status, run, wait_for

pytestmark = [needs_root, pytest.mark.usefixtures("can_count")]


class Disk:
    """A file system in a mount namespace that also has a small /dev/shm of its own."""

    # It thaws when its input ends, even if the test is killed.
    SCRIPT = ("mount -t tmpfs -o size=1m none /dev/shm && mount -o loop image disk && echo mounted && "
              "{ read -r line; fsfreeze -u disk; }")

    def __init__(self, folder):
        (folder / "disk").mkdir()
        self.holder = subprocess.Popen(["unshare", "-m", "sh", "-c", self.SCRIPT], cwd=folder, text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                       stderr=subprocess.DEVNULL, start_new_session=True)
        self.mounted = self.holder.stdout.readline() == "mounted\n"
        self.prefix = ["nsenter", "-m", "-t", self.holder.pid]
        self.root = Path(f"/proc/{self.holder.pid}/root{folder}/disk")
        self.shm = Path(f"/proc/{self.holder.pid}/root/dev/shm")
        self.state = self.root / "state"

    def freeze(self):
        if run("fsfreeze", "-f", self.root).returncode != 0:
            pytest.skip("cannot freeze a file system")

    def thaw(self):
        run("fsfreeze", "-u", self.root)

    def fill_shared_memory(self):
        assert "No space" in run("dd", "if=/dev/zero", f"of={self.shm}/filler", "bs=4k").stderr

    def close(self):
        self.holder.communicate(timeout=PATIENCE)


@pytest.fixture
def disk(folder, cleanup):
    with (folder / "image").open("wb") as image:
        image.truncate(16 << 20)
    if not all(map(shutil.which, ["mkfs.ext4", "fsfreeze", "nsenter"])):
        pytest.skip("needs mkfs.ext4, fsfreeze and nsenter")
    run("mkfs.ext4", "-q", folder / "image", check=True)
    made = Disk(folder)
    cleanup.callback(made.close)
    if not made.mounted:
        pytest.skip("cannot mount a loop device in a mount namespace")
    return made


@pytest.fixture
def boot(start_daemon, connect, disk, folder, cleanup):
    def start(**options):
        daemon = start_daemon(f"state-dir={folder}/disk/state", prefix=disk.prefix, **options)
        cleanup.callback(disk.thaw)
        return daemon, connect(daemon)

    return start


def wait_until_stuck(daemon):
    tasks = Path(f"/proc/{daemon.pid}/task")
    wait_for(lambda: any(proc_status(task.name)["State"][0] == "D" for task in tasks.iterdir()),
             "a write to the frozen disk")


def kill_frozen(daemon, disk):
    """The kernel lets the process end only at the thaw."""
    daemon.process.kill()
    wait_for(lambda: proc_status(daemon.pid)["State"][0] == "Z", "the loop to end")
    disk.thaw()
    daemon.kill()


def saved(client):
    return {each["name"]: (each["reading"]["epoch"], int(each["reading"]["counts"][0]["value"]))
            for each in client.call("session.list", readings=True)["sessions"]}


@pytest.mark.parametrize("end, filled", [("kill", False), ("kill", True), ("stop", False), ("thaw", False)])
def test_a_frozen_disk_holds_up_nobody_and_loses_nothing(boot, disk, workload, end, filled):
    process = workload()
    target = {"pid": process.pid}
    daemon, client = boot()
    for name in "first", "read", "reset", "deleted":
        client.open("faults:u", target, name=name)
    wait_for(lambda: len(list(disk.state.glob("*.session"))) == 4, "the files")
    if filled:
        disk.fill_shared_memory()
    disk.freeze()
    client.read("first")
    wait_until_stuck(daemon)

    process.do("touch", 1000)
    assert client.value("read") == about(1000)
    client.call("session.reset", session="reset")
    client.call("session.close", session="deleted")
    client.open("faults:u", target, name="opened")
    # More come and go than shared memory could hold if each left a trace.
    for _ in range(300 if filled else 1):
        client.call("session.close", session=client.open("faults:u", target, name="brief"))
    process.do("touch", 2000)
    before = saved(client)
    assert {name: value for name, (_, value) in before.items()} == \
        {"first": about(3000), "read": about(3000), "reset": about(2000), "opened": about(2000)}
    assert client.call("info")["health"]["unsaved_sessions"] == 0

    if end == "kill":
        kill_frozen(daemon, disk)
    elif end == "stop":
        daemon.process.terminate()
        daemon.wait_for_log("does not respond")
        disk.thaw()
        assert daemon.process.wait(PATIENCE) == 0
    else:
        disk.thaw()
        daemon.stop()
        assert not list(disk.shm.iterdir())
    daemon, client = boot()
    assert saved(client) == before
    daemon.stop()
    assert [path.suffix for path in disk.state.iterdir()] == [".session"] * 4
    assert not list(disk.shm.glob("pmcd*"))


def test_a_standing_session_is_fresh_on_a_frozen_disk(boot, disk, workload, cgroup, folder):
    process = workload()
    process.join(cgroup)
    (config := folder / "pmcd.conf").write_text(f"session job -e faults:u -G {cgroup.name}\n")
    daemon, client = boot(config=config)
    (session,) = (each["session"] for each in client.call("session.list", standing=True)["sessions"])
    disk.freeze()
    client.read(session)
    wait_until_stuck(daemon)
    process.do("touch", 2000)
    before = client.read(session)
    assert int(before["counts"][0]["value"]) == about(2000)
    kill_frozen(daemon, disk)
    after = boot(config=config)[1].read(session)
    assert (after["epoch"], after["counts"][0]["value"]) == (before["epoch"], before["counts"][0]["value"])
    process.finish()


@pytest.mark.parametrize("trouble", ["none at the start", "full", "lost", "a stranger's", "open to others"])
def test_without_a_journal_no_total_falls_within_an_epoch(boot, disk, workload, trouble):
    process = workload()
    if trouble == "none at the start":
        disk.fill_shared_memory()
    daemon, client = boot()
    if trouble == "full":
        disk.fill_shared_memory()
    # Together these outgrow the room that the daemon takes at the start.
    names = [f"job{n}" for n in range(4)]
    for name in names:
        client.open(["faults:u"] * 500, {"pid": process.pid}, name=name)
    process.do("touch", 1000)
    first = saved(client)
    wait_for(lambda: len(list(disk.state.glob("*.session"))) == 4, "the files")
    disk.freeze()
    client.read(names[0])
    wait_until_stuck(daemon)
    process.do("touch", 1000)
    assert [value for _, value in saved(client).values()] == [about(2000)] * 4
    kill_frozen(daemon, disk)
    for journal in disk.shm.glob("pmcd-*"):
        if trouble == "lost":
            journal.unlink()
        elif trouble == "a stranger's":
            shutil.chown(journal, "nobody")
        elif trouble == "open to others":
            journal.chmod(0o666)

    daemon, client = boot()
    after = saved(client)
    assert "new epoch" in daemon.log() and after.keys() == first.keys()
    assert all(after[name][0] != first[name][0] for name in names)
    daemon.stop()
    assert saved(boot()[1]) == after


def test_a_journal_belongs_to_one_folder(start_daemon, connect, workload, folder):
    state = folder / "state"
    daemon = start_daemon(f"state-dir={state}")
    connect(daemon).open("faults:u", {"pid": workload().pid}, name="job")
    (journal,) = journals(state)
    assert journal.stat().st_mode & 0o777 == 0o600
    daemon.kill()

    shutil.copytree(state, folder / "copy")
    start_daemon(f"state-dir={folder}/copy").stop()
    assert journal.exists()

    for path in state.iterdir():
        os.unlink(path)
    assert connect(start_daemon(f"state-dir={state}")).sessions() == []
    assert journal.exists()

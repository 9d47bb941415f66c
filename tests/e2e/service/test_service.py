# SPDX-License-Identifier: BSD-2-Clause
"""What a service manager and a shell see: notifications, the journal, status and completion."""

import json
import os
import socket

import pytest
from cli import offline, pmcctl  # fixtures
from harness import PATIENCE, ROOT, run


@pytest.mark.parametrize("abstract", [False, True])
def test_the_manager_hears_each_change_of_state(start_daemon, folder, cleanup, abstract):
    manager = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind("\0" * abstract + f"{folder}/notify")
    manager.settimeout(PATIENCE)
    config = folder / "pmcd.conf"
    config.touch()
    daemon = start_daemon(config=config, env={**os.environ, "NOTIFY_SOCKET": "@" * abstract + f"{folder}/notify"})
    daemon.reload()
    config.write_text("nonsense\n")
    daemon.reload("keeping the old")
    daemon.stop()
    heard = [manager.recv(99).decode().split()[0] for _ in range(6)]
    assert heard == ["READY=1", *["RELOADING=1", "READY=1"] * 2, "STOPPING=1"]


@pytest.mark.parametrize("name", ["absent", "x" * 200])
def test_a_manager_that_cannot_be_reached_is_logged(start_daemon, folder, name):
    start_daemon(env={**os.environ, "NOTIFY_SOCKET": str(folder / name)}).wait_for_log("cannot notify")


def test_the_watchdog_is_fed(start_daemon, folder, cleanup):
    manager = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(f"{folder}/notify")
    manager.settimeout(PATIENCE)
    daemon = start_daemon(env={**os.environ, "NOTIFY_SOCKET": f"{folder}/notify", "WATCHDOG_USEC": "60000"})
    assert [manager.recv(99).decode().split()[0] for _ in range(4)] == ["READY=1", *["WATCHDOG=1"] * 3]
    daemon.process.terminate()
    while not manager.recv(99).startswith(b"STOPPING=1"):
        continue


@pytest.mark.parametrize("is_journal", [True, False])
def test_the_journal_gets_priorities(program, folder, is_journal):
    with (folder / "log").open("w+") as log:
        st = os.fstat(log.fileno())
        environment = {**os.environ, "JOURNAL_STREAM": f"{st.st_dev}:{st.st_ino + (not is_journal)}"}
        for setting in "session=s -a -e cylces", "colour=red\n<0>":
            run(program("pmcd/pmcd"), "-n", "-f", os.devnull, "-o", setting, env=environment,
                capture_output=False, stderr=log)
        log.seek(0)
        assert [line[:3] for line in log] == (["<4>", "<6>", "<3>"] if is_journal else ["pmc"] * 3)


def test_status_fails_unless_the_service_answers(pmcctl, daemon, offline):
    assert "is running" in pmcctl("status").stdout
    assert json.loads(pmcctl("status", "--json").stdout)["health"]["config_refused"] is False
    assert "absent.sock" in offline("status", status=1).stderr
    daemon.kill()
    assert pmcctl("status", status=1).stdout == ""


@pytest.mark.parametrize("words, offered", [
    ("sta", "stat start status"), ("help rep", "report"), ("stat --rep", "--repeat"), ("backend k", "kmod"),
    ("stat -a -e cycles,page-faul", "cycles,page-faults"), ("stat --metrics cpus-u", "cpus-utilized"),
    ("read m", "mine"), ("stat -o sta", ""), ("list --rep", ""),
])
def test_bash_completion(pmcctl, program, daemon, words, offered):
    pmcctl("start", "mine", "-e", "page-faults", "-p", os.getpid())
    script = """. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _pmcctl "$1" "${!#}"; eval echo "${COMPREPLY[@]}" """
    result = run("bash", "-c", script, ROOT / "pmcctl/completion.bash", program("pmcctl/pmcctl"),
                 "-s", daemon.socket, *words.split())
    assert (result.stdout.strip(), result.stderr) == (offered, "")


@pytest.mark.parametrize("words", ["annotate sev", "report --callers sev"])
def test_bash_completes_the_functions_of_a_profile(program, words):
    command, *rest = words.split()
    script = """. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _pmcctl "$1" "${!#}"; echo "${COMPREPLY[@]}" """
    result = run("bash", "-c", script, ROOT / "pmcctl/completion.bash", program("pmcctl/pmcctl"),
                 command, "-i", ROOT / "tests/e2e/data/version1.data", *rest)
    assert (result.stdout, result.stderr) == ("seventy\n", "")

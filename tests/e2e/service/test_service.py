# SPDX-License-Identifier: BSD-2-Clause
"""What a service manager and a shell see: notifications and completion."""

import os
import socket

import pytest
from cli import pmcctl  # a fixture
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


@pytest.mark.parametrize("words, offered", [
    ("sta", "stat start"), ("help rep", "report"), ("stat --rep", "--repeat"), ("backend k", "kmod"),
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

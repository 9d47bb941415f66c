# SPDX-License-Identifier: BSD-2-Clause
"""The Makefile and its scripts: installing, packages, the test runner and the demo."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import IS_ROOT, ROOT, run, wait_for

PREFIX = "/opt/pmcd"


def make(*arguments, **environment):
    inherited = {key: value for key, value in os.environ.items() if key not in ("MAKEFLAGS", "MFLAGS")}
    return run("make", "-s", *arguments, cwd=ROOT, env={**inherited, **environment}, umask=0o077)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def installed(folder):
    result = make("install", f"DESTDIR={folder}", f"PREFIX={PREFIX}")
    assert result.returncode == 0, result.stderr
    return folder / PREFIX[1:]


def test_uninstall_removes_all_that_install_put(folder, installed):
    assert files(installed) >= {
        "sbin/pmcd", "bin/pmcctl", "include/pmcd.h", "lib/libpmcd.a", "lib/libpmcd.so", "lib/pkgconfig/libpmcd.pc"}
    assert {Path(name).stem for name in files(installed / "share/man")} >= {"pmcd", "pmcctl", "libpmcd"}
    assert [path for path in installed.rglob("*") if not path.stat().st_mode & 0o004] == []
    assert make("uninstall", f"DESTDIR={folder}", f"PREFIX={PREFIX}").returncode == 0
    assert files(folder) == set()
    assert list(installed.rglob("*pmc*")) == []


def test_the_link_called_perf_has_a_folder_of_its_own(installed):
    assert [name for name in files(installed) if "perf" in Path(name).parts] == ["libexec/pmcd-perf/perf"]
    assert "(pmcctl " in run(installed / "libexec/pmcd-perf/perf", "--version").stdout


def test_the_installed_pmcctl_finds_its_probes(folder, installed):
    result = run(installed / "bin/pmcctl", "trace", ROOT / "tests/programs/traced", "fib", 5, cwd=folder)
    assert "17 calls" in result.stderr


def test_install_replaces_only_its_own_files_and_keeps_an_edited_config(folder, installed):
    paths = f"DESTDIR={folder}", f"PREFIX={PREFIX}"
    config = installed / "etc/pmcd.conf"
    assert config.read_text() == (ROOT / "pmcd/pmcd.conf.sample").read_text()
    config.write_text("group staff\n")
    assert make("install", *paths).returncode == 0
    assert "Keeping" in make("uninstall", *paths).stdout
    assert config.read_text() == "group staff\n"

    (folder / "etc/init.d").mkdir(parents=True)
    (folder / "etc/init.d/pmcd").write_text("theirs")
    result = make("install", *paths)
    assert result.returncode != 0 and "init.d/pmcd was not put there" in result.stderr
    assert make("uninstall", *paths).returncode == 0
    assert files(folder) == {"etc/init.d/pmcd", f"{PREFIX[1:]}/etc/pmcd.conf"}


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_the_example_builds_through_pkg_config(daemon, folder, installed, monkeypatch, linkage):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(installed / "lib/pkgconfig"))
    monkeypatch.setenv("PKG_CONFIG_SYSROOT_DIR", str(folder))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(installed / "lib"))
    monkeypatch.setenv("PMCD_CONTROL", str(daemon.socket))
    query = ["pkg-config", "--cflags", "--libs", "libpmcd"]
    if linkage == "static":
        query.append("--static")
        (installed / "lib/libpmcd.so").unlink()
    flags = os.environ.get("CFLAGS", "").split() + run(*query, check=True).stdout.split()
    (source,) = installed.rglob("example.c")
    result = run(os.environ.get("CC", "cc"), "-Wall", "-Werror", "-o", folder / "example", source, *flags)
    assert result.returncode == 0, result.stderr
    assert ("libpmcd.so" in run("ldd", folder / "example").stdout) == (linkage == "shared")
    assert re.search(r"page-faults: [1-9]\d* \(exact\)", run(folder / "example").stdout)


@pytest.fixture
def debian(folder):
    """A PATH with a mock package manager, where only libjansson-dev is missing."""
    for tool in "env", "grep", "sh", "uname":
        (folder / tool).symlink_to(shutil.which(tool))
    script(folder / "dpkg-query", 'case "$*" in *jansson*) exit 1;; esac; echo installed')
    script(folder / "apt-get", 'echo "mock apt-get $*"')
    script(folder / "id", "echo 1000")
    return folder


def packages(path):
    return run(path / "sh", ROOT / "mk/packages.sh", "build", env={"PATH": str(path)})


@pytest.mark.parametrize("tool, body", [("id", "echo 0"), ("sudo", 'exec "$@"')], ids=["root", "sudo"])
def test_only_missing_packages_are_installed(debian, tool, body):
    script(debian / tool, body)
    result = packages(debian)
    assert result.returncode == 0
    assert "missing packages: libjansson-dev\n" in result.stdout
    assert result.stdout.endswith(" --no-install-recommends libjansson-dev\n")


def test_without_root_or_sudo_the_command_is_printed(debian):
    result = packages(debian)
    assert result.returncode != 0 and "mock" not in result.stdout
    assert "apt-get install libjansson-dev\n" in result.stderr


def test_other_systems_are_told_what_is_needed(debian):
    (debian / "apt-get").unlink()
    result = packages(debian)
    assert result.returncode == 0 and "libevent" in result.stdout


def test_freebsd_is_told_its_own_packages(folder):
    script(folder / "uname", "echo FreeBSD")
    script(folder / "pkg", 'case "$*" in "info -e jansson" | "info -e cmocka") exit 1;; "info -e "*) ;; *) echo mock;; esac')
    result = make("check", "OS=FreeBSD", PATH=f"{folder}:{os.environ['PATH']}")
    assert result.returncode != 0 and "mock" not in result.stdout
    assert "    pkg install jansson cmocka\n" in result.stderr


def test_freebsd_is_told_where_its_kernel_sources_go(folder):
    result = make("kmod", "OS=FreeBSD", f"SYSDIR={folder}")
    assert result.returncode != 0 and "src.txz" in result.stderr


def test_plain_make_names_what_is_missing_and_installs_nothing(debian):
    script(debian / "id", "echo 0")
    result = make("CC=false", PATH=f"{debian}:{os.environ['PATH']}")
    assert result.returncode != 0 and "mock" not in result.stdout
    assert "apt-get install libjansson-dev\n" in result.stderr


@pytest.mark.parametrize("body, totals", [
    ("echo 'ok 1 - a'; echo 'not ok 2 # SKIP b'", "1 passed, 0 failed, 1 skipped"),
    ("echo 'ok 1 - a'; echo 'not ok 2 - b'; exit 1", "1 passed, 1 failed, 0 skipped"),
    ("echo 'ok 1 - a'; exit 23", "1 passed, 1 failed, 0 skipped"),
    ("true", "0 passed, 1 failed, 0 skipped"),
], ids=["skip", "failure", "crash", "empty"])
def test_the_runner_totals_cmocka_programs(folder, body, totals):
    result = run("sh", ROOT / "mk/check.sh", script(folder / "unit.t", body))
    assert result.stdout.splitlines()[-1] == totals
    assert (result.returncode == 0) == (" 0 failed" in totals)


def test_the_runner_totals_pytest_and_shows_why_it_skipped(folder):
    (folder / "test_each.py").write_text(
        "import pytest\n"
        "def test_passes(): pass\n"
        "def test_fails(): assert False\n"
        "def test_cannot_start(absent): pass\n"
        "def test_skips(): pytest.skip('no such luck')\n")
    result = run("sh", ROOT / "mk/check.sh", folder)
    assert result.stdout.splitlines()[-1] == "1 passed, 2 failed, 1 skipped"
    assert result.returncode != 0 and "no such luck" in result.stdout


@pytest.fixture
def demo(program):
    """Runs the demo from a copy of the tree that any user can reach."""
    _, _, path = map(program, ["pmcd/pmcd", "pmcctl/pmcctl", "mk/demo.sh"])

    def output(*prefix, user=None):
        result = run(*prefix, "sh", path, user=user, cwd=path.parents[1])
        assert result.returncode == 0, result.stdout + result.stderr
        socket = Path(re.search(r" -s (\S+)", result.stdout)[1])
        wait_for(lambda: str(socket) not in Path("/proc/net/unix").read_text(), "its daemon to end")
        assert not socket.parent.exists()
        return result.stdout

    return output


def test_the_demo_shows_two_clients_on_one_counter(demo, can_count_cpus):
    output = demo()
    assert "pmcctl read agent" in output and "as root" not in output
    counters = output.partition("pmcctl counters'")[2].partition("pmcctl read")[0]
    assert len(re.findall(r"/agent, \S+$", counters, flags=re.M)) == 2


def test_the_demo_explains_what_an_ordinary_user_misses(demo, perf_refusal):
    user = "nobody" if IS_ROOT else None
    if not perf_refusal("-a", "-e", "page-faults:k", user=user):
        pytest.skip("this kernel lets every user count whole CPUs")
    output = demo(user=user)
    assert "as root" in output
    assert ("pmcctl read agent" in output) == (not perf_refusal("-e", "page-faults:u", user=user))


def test_the_demo_explains_a_kernel_that_allows_nothing(demo, program):
    assert "seccomp" in demo(program("tests/programs/noperf"))

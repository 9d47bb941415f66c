# SPDX-License-Identifier: BSD-2-Clause
"""A throwaway root, in which to install pmcd and run it as a service."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).parents[1] / suite) for suite in ("e2e/support", "guest")]

import cache
from harness import IS_ROOT, ROOT, run, wait_for

# Nothing in the root can load a module, set the clock or reboot.
CONFINED = ["setpriv", "--bounding-set", "-sys_module,-sys_time,-sys_boot,-sys_rawio,-audit_control"]
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
               "DEBIAN_FRONTEND": "noninteractive", "container": "pmcd-test"}
INITS = {"sysv": "env --ignore-signal=CHLD sleep 3600", "systemd": "/lib/systemd/systemd"}


def inside(cgroup):
    return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(cgroup)]


class Root:
    def __init__(self, scratch, cgroup):
        self.cgroup = cgroup
        (cgroup / "tests").mkdir()
        cache.CACHE.mkdir(parents=True, exist_ok=True)
        self.process = subprocess.Popen(
            [*inside(cgroup), "setpriv", "--pdeathsig", "KILL", "unshare", "-mpnuiC", "--kill-child",
             *CONFINED, "sh", ROOT / "tests/service/root.sh", scratch, ROOT, cache.CACHE],
            env=ENVIRONMENT, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def boot(self, init):
        if (said := self.process.stdout.readline()) != "ready\n":
            pytest.skip(f"this machine cannot make a throwaway root: {said}")
        (self.pid,) = set((self.cgroup / "cgroup.procs").read_text().split()) - {str(self.process.pid)}
        if self.run("getent group pmcd || command -v pmcctl").returncode == 0:
            pytest.skip("pmcd is installed on this machine")
        print(INITS[init], file=self.process.stdin, flush=True)
        if init == "systemd":
            wait_for(lambda: self.run("systemctl is-active multi-user.target").returncode == 0, "systemd")

    def run(self, script, user="root"):
        return run(*inside(self.cgroup / "tests"), "nsenter", "-t", self.pid, "--all", *CONFINED,
                   "--reuid", user, "--regid", "nogroup" if user == "nobody" else user, "--init-groups",
                   "sh", "-ec", f"cd /tmp\n{script}", env=ENVIRONMENT, timeout=900,
                   capture_output=False, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def sh(self, script, user="root", status=0):
        result = self.run(script, user)
        assert result.returncode == status, f"{script}\n{result.stdout}"
        return result.stdout

    def traces(self):
        """What has pmc in its name, or names it, among all that was written."""
        return self.sh("""
            find /mnt/changes /run -name '*pmc*' ! -path '/run/systemd/*' | sed 's|^/mnt/changes||'
            grep -l pmcd /etc/group /etc/gshadow /etc/ld.so.cache /var/lib/dpkg/status || true
            ps -eo comm | grep pmc || true""")

    def close(self):
        self.process.kill()
        self.process.communicate()
        wait_for(lambda: "populated 0" in (self.cgroup / "cgroup.events").read_text(), "the root to end")
        for path, _, _ in os.walk(self.cgroup, topdown=False):
            os.rmdir(path)


@pytest.fixture
def boot():
    """boot("sysv") or boot("systemd") is a Root."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    cgroups = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
    if not IS_ROOT or cgroups is None or not os.access(cgroups, os.W_OK) or not shutil.which("dpkg"):
        pytest.skip("a throwaway root needs root, Debian and a writable cgroup2 file system")
    with tempfile.TemporaryDirectory(prefix="pmcd-root.") as scratch:
        root = Root(scratch, Path(tempfile.mkdtemp(prefix="pmcd-root.", dir=cgroups)))

        def start(init):
            root.boot(init)
            return root

        yield start
        root.close()


@pytest.fixture(scope="session")
def debs():
    """The folder of the packages.  PMCD_DEBS names ones that were built before."""
    if folder := os.environ.get("PMCD_DEBS"):
        return Path(folder)
    if not shutil.which("dh"):
        pytest.skip("the packages need Debian's debhelper")
    cache.call("make", "deb", cwd=ROOT)
    return ROOT / "build/deb"


@pytest.fixture(scope="session")
def checkout():
    """A clean copy of the tree, built with plain make."""
    cache.call("sh", "mk/copy.sh", "checkout", cwd=ROOT)
    cache.call("make", "-j2", cwd=ROOT / "build/checkout")
    return ROOT / "build/checkout"


@pytest.fixture
def kernels():
    try:
        return {series: (cache.kernel(series) / "build").resolve() for series in cache.KERNELS}
    except cache.Unavailable as reason:
        pytest.skip(str(reason))

# SPDX-License-Identifier: BSD-2-Clause
"""The packages and make install, from installation to removal, in a throwaway root."""

import json
import re

import pytest
from harness import ROOT, run, wait_for
from links import broken_links

INITS = pytest.mark.parametrize("init", ["sysv", "systemd"])
PAGES = 5000


def daemon_pid(root):
    return json.loads(root.sh("pmcctl -s /run/pmcd/pmcd.sock info --json"))["pid"]


def count(root, arguments, user="root", prefix=""):
    """Naming the socket keeps pmcctl from falling back on a private daemon."""
    output = root.sh(f"{prefix} pmcctl -s /run/pmcd/pmcd.sock stat --json {arguments}", user)
    return int(json.loads(output)["counts"][0]["value"])


def use_the_service(root, config, examples):
    root.sh(f"cp {ROOT}/tests/programs/workload . && service pmcd start && service pmcd start")
    root.sh("service pmcd status")
    touch = f"-e page-faults ./workload touch {PAGES}"
    assert PAGES <= count(root, touch, "nobody") < PAGES + 500
    assert PAGES <= count(root, touch, prefix="unshare -pf --mount-proc") < PAGES + 500
    assert count(root, f"-G tests {touch}") >= PAGES
    assert count(root, "-e sched:sched_process_fork sh -c '(:); (:); :'") == 2
    assert "workload" in root.sh(f"""
        pmcctl -s /run/pmcd/pmcd.sock record -e page-faults -c 10 ./workload touch {PAGES}
        pmcctl report --sort library""", "nobody")
    assert re.search(r"page-faults: [1-9]\d* \(exact\)", root.sh(f"""
        cc -o example {examples}/example.c $(pkg-config --cflags --libs libpmcd) && ./example""", "nobody"))
    root.sh("useradd -r -U -G pmcd agent")
    assert count(root, f"-a {touch}", "agent") >= PAGES
    root.sh("userdel agent")

    pid, folder = daemon_pid(root), root.sh("stat -c %i /run/pmcd")
    root.sh(f"cp {config} saved; echo nonsense >>{config}")
    assert root.run("service pmcd reload").returncode != 0
    root.sh(f"cp saved {config}; echo session all -e page-faults -a >>{config}; service pmcd reload")
    wait_for(lambda: root.run("pmcctl read system/all", "nobody").returncode == 0, "the reload")
    assert daemon_pid(root) == pid

    root.sh("pmcctl start kept -e page-faults -a; service pmcd restart")
    assert daemon_pid(root) != pid and "partial" in root.sh("pmcctl read kept --json")
    root.run(f"echo nonsense >>{config}; service pmcd restart")
    root.sh("pmcctl status; pmcctl read system/all", "nobody")
    root.sh(f"service pmcd stop; service pmcd stop; cp saved {config}")
    root.sh("pmcctl status", status=1)
    root.sh("service pmcd status", status=3)
    assert root.sh("stat -c %i /run/pmcd") == folder
    root.sh("service pmcd start")


def make(checkout, arguments):
    return f"rm -rf pmcd; cp -a {checkout} pmcd; make -s -C pmcd {arguments}; rm -r pmcd"


@INITS
def test_the_packages(boot, debs, init):
    root = boot(init)
    before = root.traces()
    install = f"dpkg -i {debs}/pmcd_*.deb {debs}/libpmcd0_*.deb {debs}/libpmcd-dev_*.deb"
    root.sh(install)
    use_the_service(root, "/etc/pmcd.conf", "/usr/share/doc/libpmcd-dev/examples")
    if init == "systemd":
        assert root.sh("systemctl is-enabled pmcd pmcd-export pmcd-record") == "enabled\ndisabled\ndisabled\n"
        assert "Starting without the pmcd module" in root.sh("journalctl --sync; journalctl -u pmcd")
        errors = root.sh("journalctl -u pmcd -p err -o cat")
        assert "keeping the old configuration" in errors and "listening" not in errors
        assert root.sh("systemctl show -P WatchdogUSec pmcd") == "1min\n"
        root.sh("pmcctl status; test -s /run/pmcd-config/last-good.conf")
        assert root.sh("systemd-analyze verify --man=no pmcd.service pmcd-export.service pmcd-record.service") == ""
        root.sh("systemd-analyze security --threshold=30 pmcd pmcd-export; systemctl start pmcd-export")
        scrape = r"printf 'GET /metrics HTTP/1.0\r\n\r\n' | socat -,ignoreeof TCP:127.0.0.1:9763"
        wait_for(lambda: "pmcd_up 1" in root.run(scrape).stdout, "the exporter")
        root.sh("systemd-analyze security --threshold=30 pmcd-record; systemctl start pmcd-record")
        report = "timeout 0.5 md5sum /dev/zero || true; pmcctl report /var/lib/pmcd-record --sort command,library"
        wait_for(lambda: "md5sum" in root.run(report).stdout, "a sample in the continuous profile")

    # An upgrade restarts the daemon.  With no runlevel, the SysV script has to be asked.
    pid, folder = daemon_pid(root), root.sh("stat -c %i /run/pmcd")
    root.sh(install if init == "systemd" else f"{install}; service pmcd restart")
    assert daemon_pid(root) != pid and root.sh("stat -c %i /run/pmcd") == folder
    root.sh("pmcctl read kept; dpkg --purge pmcd libpmcd-dev libpmcd0")
    assert root.traces() == before


@INITS
def test_make_install(boot, checkout, init):
    root = boot(init)
    before = root.traces()
    root.sh(make(checkout, "install"))
    use_the_service(root, "/usr/local/etc/pmcd.conf", "/usr/local/share/examples/pmcd")
    root.sh(make(checkout, "install") + "; service pmcd restart; pmcctl read kept")
    root.sh("systemctl enable pmcd" if init == "systemd" else "update-rc.d pmcd defaults")
    root.sh(make(checkout, "uninstall"))
    assert root.traces() == before


def test_beside_another_package_with_a_pmcd_service(boot, checkout):
    root = boot("sysv")
    root.sh(r"""
        mkdir -p pcp/DEBIAN pcp/etc/init.d; echo theirs >pcp/etc/init.d/pmcd
        printf 'Package: pcp\nVersion: 6\nArchitecture: all\n' >pcp/DEBIAN/control
        dpkg-deb -b pcp; dpkg -i pcp.deb""")
    before = root.traces()
    refusal = root.sh(make(checkout, "install"), status=2)
    assert "/etc/init.d/pmcd belongs to the package pcp" in refusal and "SERVICE=pmcd-cpu" in refusal
    assert root.traces() == before
    assert "without the pmcd module" in root.sh(make(checkout, "install SERVICE=pmcd-cpu; service pmcd-cpu start"))
    root.sh("service pmcd-cpu status", "nobody")
    assert root.sh(f"ps -o comm= {daemon_pid(root)}") == "pmcd-cpu\n"
    root.sh(make(checkout, "uninstall"))
    assert root.traces() == before and root.sh("cat /etc/init.d/pmcd") == "theirs\n"


def test_stop_spares_another_program_called_pmcd(boot, checkout):
    root = boot("sysv")
    root.sh(make(checkout, "install"))
    root.sh("mkdir /run/pmcd; cp /bin/sleep pmcd; ./pmcd 600 >/dev/null 2>&1 & echo $! >/run/pmcd/pmcd.pid")
    root.sh("service pmcd status", status=1)
    root.sh("other=$(cat /run/pmcd/pmcd.pid); service pmcd stop; service pmcd restart; service pmcd stop; kill $other")


def test_dkms_builds_for_each_kernel(boot, debs, kernels):
    root = boot("sysv")
    before = root.traces()
    root.sh(f"dpkg -i {debs}/pmcd-dkms_*.deb")
    for headers in kernels.values():
        release = headers.name.removeprefix("linux-headers-")
        # A backported kernel's headers bring their own compiler, which was unpacked beside them.
        root.sh(f"""
            PATH={headers.parents[1]}/bin:$PATH
            mkdir -p /lib/modules/{release}; ln -sfn {headers} /lib/modules/{release}/build
            dkms autoinstall -k {release} || {{ cat /var/lib/dkms/pmcd/*/build/make.log; exit 1; }}""")
        assert root.sh(f"modinfo -F vermagic /lib/modules/{release}/updates/dkms/pmcd.ko*").startswith(release)
    root.sh("dpkg --purge pmcd-dkms")
    assert root.traces() == before


def test_the_links_in_the_packaged_pages_work(debs, tmp_path):
    run("dpkg-deb", "-x", next(debs.glob("pmcd_*.deb")), tmp_path, check=True)
    pages = list(tmp_path.glob("usr/share/doc/pmcd/*.md"))
    assert {page.name for page in pages} >= {"README.md", "CHANGELOG.md", "protocol.md", "security.md"}
    assert broken_links(pages) == []


def test_lintian_finds_no_error(debs):
    packages = [path for path in debs.glob("*.deb") if "dbgsym" not in path.name]
    assert len(packages) == 4
    result = run("lintian", "--fail-on", "error", *packages, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    assert run("dpkg-deb", "-f", next(debs.glob("pmcd_*.deb")), "Conflicts").stdout == "pcp\n"

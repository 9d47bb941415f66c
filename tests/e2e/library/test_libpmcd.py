# SPDX-License-Identifier: BSD-2-Clause
"""libpmcd against the real daemon.  tests/unit/libpmcd.c has the peers that misbehave."""

import os
import re

import pytest
from harness import ROOT, run


@pytest.fixture
def use(daemon, program):
    def run_user(name, *args, **env):
        settings = {**os.environ, "LC_ALL": "C", "PMCD_CONTROL": str(daemon.socket), **env}
        result = run(program(name), *args, env=settings)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run_user


def test_example_counts_its_work(use):
    assert re.match(r"page-faults: [1-9]\d* \(exact\)\ninstructions: ", use("libpmcd/example"))


@pytest.mark.parametrize("way", ["threads", "loop"])
def test_each_reply_reaches_its_caller(use, way):
    assert use("tests/programs/libuser", way) == ""


@pytest.mark.parametrize("locale, point", [("de_DE", ","), ("ps_AF", "\u066b")])
def test_numbers_survive_the_locale(use, folder, locale, point):
    if not os.path.exists(f"/usr/share/i18n/locales/{locale}"):
        pytest.skip("needs the sources in Debian's locales package")
    run("localedef", "-i", locale, "-f", "UTF-8", folder / locale, check=True)
    printed = use("tests/programs/libuser", "scale", LC_ALL=locale, LOCPATH=str(folder))
    assert printed == f"0{point}000001\n"


def test_header_library_and_manual_agree():
    def functions(path, pattern):
        return set(re.findall(pattern, (ROOT / path).read_text(), re.MULTILINE))

    declared = functions("libpmcd/pmcd.h", r"^\w.*?(pmcd_\w+)\(")
    symbols = run("nm", "-D", "--defined-only", ROOT / "libpmcd/libpmcd.so").stdout
    assert set(re.findall(r" T (\w+)@@PMCD_", symbols)) == declared
    assert len(re.findall(r" [TDB] ", symbols)) == len(declared) > 0
    assert functions("libpmcd/pmcd.3", r"^\.Ft .*\n\.Fn (\w+)") == declared

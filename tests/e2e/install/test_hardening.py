# SPDX-License-Identifier: BSD-2-Clause
"""The hardening flags, as the built ELF files show them."""

import os
import re
import shutil

import pytest
from harness import ROOT, run

PROGRAMS = ["pmcd/pmcd", "pmcctl/pmcctl"]
LIBRARIES = ["libpmcd/libpmcd.so", "pmcctl/pmcd-probe.so"]


def show(*command):
    return run(*command, cwd=ROOT, env={**os.environ, "LC_ALL": "C"}, check=True).stdout


@pytest.mark.parametrize("path", PROGRAMS + LIBRARIES)
def test_the_linker_hardened_it(path):
    elf = show("readelf", "-Wld", path)
    flags = re.search(r"\(FLAGS_1\) +Flags: (.*)", elf)[1].split()
    assert ("PIE" in flags) == (path in PROGRAMS)
    assert "NOW" in flags and "GNU_RELRO" in elf and "TEXTREL" not in elf
    assert re.search(r"GNU_STACK .* RW  ", elf) and " RWE " not in elf


@pytest.mark.parametrize("path", PROGRAMS + LIBRARIES)
def test_the_compiler_hardened_it(path):
    imports = show("nm", "-Du", path)
    assert "__stack_chk_fail" in imports
    if "-O0" not in os.environ.get("CFLAGS", "") and "__asan_init" not in show("nm", path):
        assert "snprintf_chk" in imports
    assert re.search(r"<pmcd_connect>:\n.*endbr64|<main>:\n.*endbr64", show(
        "objdump", "--disassemble=" + ("main" if path in PROGRAMS else "pmcd_connect"), path))


def test_the_daemon_grows_its_stack_a_page_at_a_time():
    assert re.search(r"sub +\$0x1000,%rsp\n.*(or|mov)[lq] +\$0x0,\(%rsp\)", show("objdump", "-d", "pmcd/pmcd"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags, level", [
    ("-O2", "2"), ("-O2 -D_FORTIFY_SOURCE=1", "1"), ("-O0", None), ("-O1 -fsanitize=address", None)])
def test_fortification_gives_way_to_the_users_flags(compiler, flags, level):
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    macros = show(compiler, "-Werror", "-U_FORTIFY_SOURCE", *flags.split(), "-dM", "-E", "mk/fortify.h")
    assert dict(re.findall(r"#define (\w+) (.*)", macros)).get("_FORTIFY_SOURCE") == level

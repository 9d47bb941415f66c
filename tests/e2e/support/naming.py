# SPDX-License-Identifier: BSD-2-Clause
"""What the tests of the names in a profile share."""

import re
import shutil

import profiles
import pytest
from cli import objects
from harness import ROOT, run

SPLIT = ROOT / "tests/programs/split.c"
SPIN = "{ for (volatile long i = 0; i < 30000000; i++); }"


def must(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def build(folder):
    def compile_(name, source, *flags, compiler="gcc"):
        if shutil.which(compiler) is None:
            pytest.skip(f"needs {compiler}")
        text = source if isinstance(source, str) else None
        language = "c++" if compiler == "g++" else "c"
        must(compiler, "-O1", "-g", "-fno-omit-frame-pointer", "-o", folder / name, "-x", language,
             "-" if text else source, "-x", "none", *flags, input=text)
        return folder / name

    return compile_


@pytest.fixture
def record(pmcctl, folder):
    def take(*command):
        pmcctl("record", "-e", "cpu-clock:u", "-g", "-o", folder / "test.data", *command)
        return folder / "test.data"

    return take


def top(pmcctl, path, *flags):
    """The costliest function and its library, and the notes."""
    result = pmcctl("report", path, "--json", *flags)
    row = objects(result.stdout)[0]
    return row["function"], row["library"], result.stderr


def stacks(pmcctl, path, *flags):
    return profiles.folded(pmcctl("report", path, "--format", "folded", *flags).stdout)


def assert_addresses(pmcctl, path, note):
    function, library, notes = top(pmcctl, path)
    assert re.fullmatch(rf"{library}\+0x[0-9a-f]+", function) and f"/{library} {note}" in notes


def names_at(pmcctl, folder, binary, addresses):
    """The innermost function at each address, from a profile that has no names of its own."""
    profile = profiles.Profile()
    build_id = re.search(r"Build ID: (\w+)", must("readelf", "-n", binary))[1]
    place = profile.define(profiles.OBJECT, 2, str(binary), build_id, 0, 0, 0, 0, 0, "")
    profile.frame = lambda address: profile.define(profiles.FRAME, place, address)
    for address in addresses:
        profile.add([address])
    dump = pmcctl("report", profile.write(folder / "made.data"), "--format", "samples").stdout
    return [sample["stack"][0]["function"] for sample in objects(dump)]

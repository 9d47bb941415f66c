# SPDX-License-Identifier: BSD-2-Clause
"""Whether pmcctl trace keeps up with a real interpreter, with and without -t.

The interpreter is Duktape, whose source Debian's duktape-dev installs.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import rig

SOURCE = Path("/usr/share/duktape")
SCRIPT = ("var a = []; for (var i = 0; i < 20000; i++) a.push(String(i * 7919 % 20011));"
          "a.sort(function (x, y) { return x < y ? -1 : x > y ? 1 : 0; });")
MAIN = """
#include "duktape.h"
int main(int argc, char **argv) { return duk_peval_string(duk_create_heap_default(), argv[1]); }
"""


def build(folder: Path) -> Path:
    program = folder / "duktape"
    subprocess.run(["cc", "-O1", "-finstrument-functions", f"-I{SOURCE}", "-o", program,
                    SOURCE / "duktape.c", "-xc", "-", "-lm"], input=MAIN, text=True, check=True)
    return program


def trace(program: Path, *flags: str) -> int:
    """Prints what was logged, and returns the number of entries and returns that were dropped."""
    done = subprocess.run([rig.PMCCTL, "trace", "--json", *flags, program, SCRIPT],
                          cwd=program.parent, text=True, capture_output=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    summary = json.loads(done.stderr.splitlines()[-1])
    calls, size, dropped = (int(summary[key]) for key in ("calls", "bytes", "dropped"))
    print(f"Duktape, {' '.join(flags) or 'every call'}: {calls:,} calls in {size / 1e6:.1f} MB, "
          f"and {dropped:,} entries and returns dropped")
    return dropped


def main() -> None:
    if not (SOURCE / "duktape.c").exists():
        print("skipped: the interpreter's trace needs duktape-dev")
        return
    with tempfile.TemporaryDirectory(prefix="pmcd-bench.") as name:
        program = build(Path(name))
        trace(program)
        dropped = trace(program, "-t", "10us")
    sys.exit(0 if rig.verdict(f"with -t, {dropped} dropped", "none", dropped == 0) else 1)


if __name__ == "__main__":
    main()

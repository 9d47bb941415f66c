# SPDX-License-Identifier: BSD-2-Clause
"""Work for programs as Debian ships them.  Each writes its input in the current folder.

A size of 1 is about a quarter of a second's work.
"""

import random
import shutil
import subprocess
from pathlib import Path

PYTHON = r"""
import json, re, sys, time
wall, cpu = time.monotonic(), time.process_time()
for _ in range(int(sys.argv[1])):
    text = json.dumps([{"number": i, "text": str(i)} for i in range(2000)])
    json.loads(text), re.findall(r"\d+", text), sorted(text)
print(time.monotonic() - wall, time.process_time() - cpu)
"""

SQL = """
create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < {rows})
    insert into t select i * 7919 % 100003, hex(i * i) from n;
create index by_b on t(b);
select count(*) from (select a, max(b) from t group by a order by 2);
"""

CXX = """
struct S{n} {{ int i; bool operator<(const S{n} &o) const {{ return i < o.i; }} }};
int f{n}(std::vector<S{n}> v) {{
    std::map<S{n}, int> m;
    std::sort(v.begin(), v.end());
    for (auto &s : v) m[s]++;
    return m.size();
}}
"""

GO = """package main
import ("encoding/json"; "fmt"; "sort")
func main() {
    for round := 0; round < 60; round++ {
        var words []string
        for i := 0; i < 20000; i++ { words = append(words, fmt.Sprint(i * 7919 % 10007)) }
        sort.Strings(words)
        text, _ := json.Marshal(words)
        json.Unmarshal(text, &words)
    }
}
"""

JAVASCRIPT = """
const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
for (let round = 0; round < 15; round++) {
    const rows = Array.from({length: 20000}, (_, i) => ({i, s: "x" + i}));
    JSON.parse(JSON.stringify(rows)).sort((a, b) => a.s < b.s ? -1 : 1);
    fib(28);
}
"""

JAVA = """
public class Work {
    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    public static void main(String[] args) {
        var map = new java.util.TreeMap<String, Integer>();
        for (int i = 0; i < 300000; i++) map.merge("k" + i % 5000, fib(12), Integer::sum);
    }
}
"""


def python3(size: int) -> list[str]:
    """It prints its own wall time and CPU time."""
    return ["/usr/bin/python3", "-c", PYTHON, str(25 * size)]


def sqlite3(size: int) -> list[str]:
    return ["sqlite3", ":memory:", SQL.format(rows=120_000 * size)]


def cc1plus(size: int) -> list[str]:
    headers = "#include <algorithm>\n#include <map>\n#include <vector>\n"
    Path("work.cc").write_text(headers + "".join(CXX.format(n=n) for n in range(2 * size - 1)))
    subprocess.run(["g++", "-E", "-o", "work.ii", "work.cc"], check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return [compiler, "-quiet", "-O2", "-fpreprocessed", "work.ii", "-o", "/dev/null"]


def xz(size: int) -> list[str]:
    chance = random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(5000)]
    Path("words").write_text(" ".join(chance.choices(words, k=80_000 * size)))
    return ["xz", "--keep", "--force", "words"]


def with_frame_pointers() -> dict[str, list[str]]:
    """The programs of those languages that are installed, which have few unwind tables or none."""
    commands = {}
    if shutil.which("go"):
        Path("work.go").write_text(GO)
        subprocess.run(["go", "build", "-o", "work-go", "work.go"], check=True)
        commands["go"] = ["./work-go"]
    if shutil.which("node"):
        commands["node"] = ["node", "-e", JAVASCRIPT]
    if shutil.which("javac"):
        Path("Work.java").write_text(JAVA)
        subprocess.run(["javac", "Work.java"], check=True)
        commands["java"] = ["java", "-XX:+PreserveFramePointer", "-cp", ".", "Work"]
    return commands

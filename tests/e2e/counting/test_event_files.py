# SPDX-License-Identifier: BSD-2-Clause
"""Vendors' event files and libpfm4: which names they give, and their mistakes."""

import collections
import csv
import json
import os
import re

import pytest
from client import Refusal
from event_files import event, write_tree
from harness import ROOT, run
from naming import build  # a fixture

DATA = ROOT.parent / "shared/data"
RUNNING = 0x430000  # the enable and ring bits
HINT = '"pmcctl events --install"'


@pytest.fixture
def serve(start_daemon, connect, folder):
    def start(files, **options):
        return connect(start_daemon(f"event-dir={write_tree(folder / 'events', files)}", **options))

    return start


def rows(client, pmu, name):
    return client.call("events.plan", events=[name], **({"pmu": pmu} if pmu else {}))["events"]


def selects(client, pmu, name):
    return [int(row["select"], 16) & ~RUNNING for row in rows(client, pmu, name)]


def refusal(client, pmu, name):
    return client.refused("events.plan", pmu=pmu, events=[name]).message


def test_linuxs_first_matching_line_names_a_folder(serve):
    client = serve({
        "x86/mapfile.csv": "\ufeffFamily-model,Version,Filename,EventType\r\n"
                           "AuthenticAMD-25-([25][[:xdigit:]]|[[:xdigit:]]),v1,old,core \r\n"
                           "AuthenticAMD-25-[[:xdigit:]]+,v1,new,core\r\nGenuineIntel-6-BD,v1,hybrid,core",
        "x86/old/a.json": [event("some.one", "0x11")],
        "x86/new/a.json": [event("some.one", "0x2a5"), {"MetricName": "m", "MetricExpr": "1"}],
        "x86/new/b.json": [event("some.two")],
        "x86/new/notes.txt": "not JSON",
        "x86/hybrid/a.json": [event("BOTH", UMask="0x8001", Unit="cpu_core"), event("BOTH", "0x43", Unit="cpu_atom"),
                              {"EventName": "FIXED", "UMask": "0x3", "Unit": "cpu_atom"}]})
    assert selects(client, "AuthenticAMD-25-21-2", "some.one") == [0x0111]
    assert selects(client, "AuthenticAMD-25-11-1", "some.one") == [0x2000001a5]
    assert selects(client, "AuthenticAMD-25-11-1", "SOME:TWO") == [0x0142]
    assert "no event" in refusal(client, "AuthenticAMD-25-1-1", "some.two")
    assert selects(client, "lnl", "BOTH") == [0x800000000142, 0x0143]
    assert [(row["event"], row["counter"]) for row in rows(client, "lnl", "FIXED")] == [("cpu_atom/FIXED/", "F2")]
    assert "warnings" not in client.call("events.plan", pmu="lnl", events=["BOTH"])


def test_only_amds_codes_have_twelve_bits(serve):
    client = serve({"mapfile.csv": "AuthenticAMD-26-2|GenuineIntel-6-8F,V1,/a.json,core",
                    "a.json": [event("WIDE", "0x1a0"), event("MASK", UMaskExt="1")]})
    assert selects(client, "AuthenticAMD-26-2", "WIDE") == [0x1000001a0]
    assert "a.json: event 1 (WIDE): EventCode is too wide for Sapphire" in refusal(client, "spr", "WIDE")
    assert "UMask is too wide for Zen 5" in refusal(client, "AuthenticAMD-26-2", "MASK")


def test_an_entry_that_cannot_be_used_hides_no_other(serve):
    unusable = [{"UMask": "many"}, {"MSRIndex": "0x10"}, {"Counter": "20"}, {"AnyThread": "1"}, {"EventCode": "0x142"}]
    client = serve({
        "perfmon/mapfile.csv": "GenuineIntel-6-8F,V1,/a.json,core\n"
                               "GenuineIntel-6-97,V1,/a.json,hybridcore,0x20,0x000001,Atom\n"
                               "GenuineIntel-6-97,V1,/p.json,hybridcore,0x40,0x000001,Core\n",
        "perfmon/a.json": [*(event(name, **fields) for name in ("SAME", "LATER", "INST_RETIRED.ANY_P", "NONE")
                             for fields in unusable), event("SAME", "0x51")],
        "perfmon/p.json": [event("NONE", "0x53")],
        "x86/mapfile.csv": "GenuineIntel-6-8F,v1,spr,core",
        "x86/spr/a.json": [event("LATER", "0x52"), event("SAME", "0x54")]})
    assert [selects(client, "spr", name) for name in ("SAME", "LATER", "INST_RETIRED.ANY_P")] \
        == [[0x0151], [0x0152], [0x00c0]]
    assert "(NONE): UMask is not a number" in refusal(client, "spr", "NONE")
    assert [(row["event"], row["select"]) for row in rows(client, "adl", "NONE")] == [("cpu_core/NONE/", "0x430153")]


def test_a_map_cannot_lead_out_of_its_folder(serve, folder):
    write_tree(folder, {"outside/a.json": [event("SECRET")], "events/inner/b.json": [event("GOOD")]})
    for name, target in [("link.json", "../outside/a.json"), ("away", "../outside"), ("near.json", "inner/b.json")]:
        (folder / "events" / name).symlink_to(target)
    client = serve({"mapfile.csv": "".join(f"GenuineIntel-6-8F,V1,{name},core\n" for name in [
        "/../outside/a.json", "inner/../../outside", "link.json", "near.json", "away"])})
    assert "no event" in refusal(client, "spr", "SECRET")
    warnings = client.call("events.plan", pmu="spr", events=["GOOD"])["warnings"]
    assert [re.search(r"events/(\S+) .*leads out", warning)[1] for warning in warnings] \
        == ["mapfile.csv:1:", "mapfile.csv:2:", "link.json:", "away/:"]


def test_an_unknown_name_says_how_to_get_files(serve, folder):
    (folder / "events").mkdir()
    client = serve({})
    assert f"GenuineIntel-6-8F-0 has no event files; {HINT}" in refusal(client, "spr", "NO.SUCH")
    assert HINT in client.refused("events.plan", metrics=["no_such"]).message
    assert "warnings" not in client.call("events.list", pattern="faults")

    write_tree(folder / "events", {"mapfile.csv": "GenuineIntel-6-FE,V1,/a.json,core", "a.json": [event("ONE")]})
    (warning,) = client.call("events.reload")["warnings"]
    assert "mapfile.csv matches no files to this CPU" in warning and HINT in warning
    assert client.call("events.list", pattern="faults")["warnings"] == [warning]
    assert "matches no files to this CPU, GenuineIntel-6-8F-0" in refusal(client, "spr", "NO.SUCH")
    assert HINT not in refusal(client, "GenuineIntel-6-FE", "NO.SUCH")


@pytest.mark.parametrize("change, words", [
    ({}, None),
    ({"a.json": [event("ONE", MSRIndex="0x10")]}, None),
    ({"a.json": '[\n{"EventName"'}, "a.json:2:"),
    ({"a.json": [event("ONE"), event("TWO", UMask="0x100")]}, "a.json: event 2 (TWO)"),
    ({"m.json": "<html>"}, "m.json:1:"),
    ({"x86/zen/a.json": [{"ArchStdEvent": "NONE"}]}, "zen/a.json: event 1:"),
    ({"x86/mapfile.csv": "AuthenticAMD-99-1,v1,zen,core\n(,v1,zen,core"}, "x86/mapfile.csv:2:"),
    ({"x86/mapfile.csv": "(a{99}){99},v1,zen,core"}, "brace"),
    ({"x86/mapfile.csv": ".*,v1,absent,core"}, "absent: No such file")])
def test_checking_the_configuration_checks_the_files(program, folder, change, words):
    write_tree(folder, {
        "mapfile.csv": "GenuineIntel-6-FE,V1,/a.json,core\nGenuineIntel-6-FE,V1,/m.json,metrics\n"
                       "GenuineIntel-6-FD,V1,/not-copied.json,core\n",
        "a.json": [event("ONE")], "m.json": {"Metrics": []},
        "x86/mapfile.csv": "AuthenticAMD-99-1,v1,zen,core", "x86/zen/a.json": [event("one")], **change})
    result = run(program("pmcd/pmcd"), "-n", "-f", os.devnull, "-o", f"event-dir={folder}")
    assert (result.returncode, "is valid" in result.stderr) == ((1, False) if words else (0, True))
    assert (words or "matches no files to this CPU") in result.stderr


# A libpfm4 that is newer than its header.  Each PMU has one event, whose code is 0x40 plus the PMU's place.
NEWER_LIBPFM = r"""
#include <perfmon/pfmlib.h>
#include <string.h>
static const char *const pmus[][2] = { { "gnr", "" }, { "adl_grt", "(E-Core)" }, { "adl_glc", "(P-Core)" },
    { "amd64_fam1ah_zen5", "" }, { "detected", "" } };
int pfm_initialize(void) { return 0; }
const char *pfm_strerror(int error) { return "no"; }
int pfm_get_event_next(int index) { return -1; }
int pfm_get_event_attr_info(int a, int b, pfm_os_t os, pfm_event_attr_info_t *info) { return -1; }
int pfm_get_event_info(int index, pfm_os_t os, pfm_event_info_t *info) { info->name = info->desc = "NOVEL"; return 0; }
int pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *info) {
    unsigned n = pmu - PFM_PMU_MAX;
    if (n > 4) return PFM_ERR_NOTSUPP;
    *info = (pfm_pmu_info_t){ pmus[n][0], pmus[n][1], .type = PFM_PMU_TYPE_CORE, .is_present = n == 4 };
    return 0;
}
int pfm_get_os_event_encoding(const char *text, int plm, pfm_os_t os, void *argument) {
    pfm_pmu_encode_arg_t *out = argument;
    for (int n = 0; n <= 4; n++)
        if (strstr(text, pmus[n][0]) == text) out->codes[0] = 0x40 + n;
    *out->fstr = strdup(text);
    return 0;
}
"""


def test_libpfm4_is_asked_about_any_cpu_that_it_knows(serve, build, folder):
    if b"libpfm.so" not in (ROOT / "pmcd/pmcd").read_bytes():
        pytest.skip("pmcd was built without libpfm4")
    build("libpfm.so.4", NEWER_LIBPFM, "-shared", "-fPIC")
    (folder / "events").mkdir()
    client = serve({}, env=os.environ | {"LD_LIBRARY_PATH": str(folder)})
    assert [selects(client, pmu, "NOVEL") for pmu in ("gnr", "adl", "adl_n", "amd64_fam1ah_zen5")] \
        == [[0x40], [0x42, 0x41], [0x41], [0x43]]
    assert selects(client, "adl", "adl_grt::NOVEL") == [0x41]
    assert "no event" in refusal(client, "srf", "NOVEL")
    if client.call("info")["pmu"]["name"] not in ("gnr", "adl", "adl_n", "amd64_fam1ah_zen5"):
        assert selects(client, None, "NOVEL") == [0x44]


def number(entry, key):
    return int(entry.get(key, "0").split(",")[0], 0)


def vendors_files():
    """Each file of core events in the reference data, with a CPU and the core type that it is for."""
    roles = {"": "cpu", "Core": "cpu_core", "Atom": "cpu_atom", "LowPower_Atom": "cpu_lowpower"}
    found = {}
    for row in csv.DictReader((DATA / "perfmon/mapfile.csv").read_text().splitlines()):
        path = DATA / f"perfmon{row['Filename']}"
        if row["EventType"] in ("core", "hybridcore") and path.exists():
            found.setdefault(path, (re.sub(r"\[(.).*", r"\1", row["Family-model"]), roles[row["Core Role Name"]]))
    for zen, cpu in {3: "25-1", 4: "25-11", 5: "26-2", 6: "26-50"}.items():
        found |= {path: (f"AuthenticAMD-{cpu}", "cpu") for path in (DATA / f"pmu-events/x86/amdzen{zen}").iterdir()}
    assert set(found) == {*DATA.glob("perfmon/*/events/*_core.json"), *DATA.glob("pmu-events/x86/*/*.json")}
    return found


def rows_or_refusals(client, cpu, names):
    """A row or a message for each name, from as few requests as will do."""
    try:
        return client.call("events.plan", pmu=cpu, events=names)["events"] if names else []
    except Refusal as error:
        half = len(names) // 2
        return rows_or_refusals(client, cpu, names[:half]) + rows_or_refusals(client, cpu, names[half:]) \
            if half else [error.message]


def test_every_core_event_of_the_reference_data(start_daemon, connect):
    """With -s, this prints the counts that docs/pmus.md gives."""
    if not (DATA / "pmu-events").exists():
        pytest.skip(f"needs the vendors' event files in {DATA}")
    client = connect(start_daemon(f"event-dir={DATA}"))
    shifts = {"UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24, "Equal": 36,
              "UMaskExt": 40}
    encoded, refused = collections.Counter(), []
    for path, (cpu, core) in vendors_files().items():
        content = json.loads(path.read_text())
        entries = [entry for entry in (content["Events"] if isinstance(content, dict) else content)
                   if "EventName" in entry and "Unit" not in entry]
        names = [f"{core}/{entry['EventName']}/" for entry in entries]
        for entry, row in zip(entries, rows_or_refusals(client, cpu, names), strict=True):
            name, code = entry["EventName"], number(entry, "EventCode")
            if isinstance(row, str):
                refused.append((path.name, name, row))
                continue
            select = code & 0xff | code >> 8 << 32 | sum(number(entry, key) << shift for key, shift in shifts.items())
            assert (path.name, name, int(row["select"], 16), int(row["extra"] or "0", 16)) \
                == (path.name, name, select | RUNNING, number(entry, "MSRValue"))
            encoded[cpu.split("-")[0]] += 1
    print(dict(encoded), *refused, sep="\n")
    assert len(encoded) == 2
    for _, name, message in refused:
        assert name == "OFFCORE_RESPONSE" and "without a value for offcore_rsp" in message, message

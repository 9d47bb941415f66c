# SPDX-License-Identifier: BSD-2-Clause
"""Names, encodings and placement, through events.plan and pmcctl plan."""

import contextlib
import itertools
import json
import os
import random

import pytest
from client import Refusal
from harness import ROOT, run

DATA = ROOT.parent / "shared/data"
ENABLE = 0x400000
RINGS = 0x30000
INTEL_FILES = {"hsw": "HSW/events/haswell_core.json", "skx": "SKX/events/skylakex_core.json",
               "spr": "SPR/events/sapphirerapids_core.json"}
RECENT_FILES = {
    "gnr/cpu": "GNR/events/graniterapids_core.json", "srf/cpu": "SRF/events/sierraforest_core.json",
    "adl/cpu_core": "ADL/events/alderlake_goldencove_core.json",
    "adl/cpu_atom": "ADL/events/alderlake_gracemont_core.json",
    "mtl/cpu_core": "GNR/events/graniterapids_core.json", "mtl/cpu_atom": "SRF/events/sierraforest_core.json",
    "lnl/cpu_core": "LNL/events/lunarlake_lioncove_core.json",
    "lnl/cpu_atom": "LNL/events/lunarlake_skymont_core.json",
    "arl/cpu_core": "ARL/events/arrowlake_lioncove_core.json",
    "arl_h/cpu_atom": "ARL/events/arrowlake_skymont_core.json",
    "arl_h/cpu_lowpower": "ARL/events/arrowlake_crestmont_core.json",
    "ptl/cpu_core": "PTL/events/pantherlake_cougarcove_core.json",
    "ptl/cpu_atom": "PTL/events/pantherlake_darkmont_core.json"}


def reference(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs the reference data in {DATA}")
    return (DATA / name).read_text()


def table(name):
    return [line.split("\t") for line in reference(name).splitlines() if not line.startswith("#")]


def intel_events(pmu):
    """Each event's name, (select, extra value) and counters, as Intel's file has them."""
    shifts = {"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24,
              "Equal": 36, "UMaskExt": 40}
    for event in json.loads(reference("perfmon/" + (INTEL_FILES | RECENT_FILES)[pmu]))["Events"]:
        select = sum(int(event.get(key, "0").split(",")[0], 0) << shift for key, shift in shifts.items())
        counters = event.get("CounterHTOff", event["Counter"]).replace("Fixed counter ", "F").split(",")
        yield event["EventName"], (select | RINGS, int(event["MSRValue"], 0)), counters


class Planner:
    def __init__(self, daemon, client):
        self.daemon, self.client = daemon, client

    def rows(self, pmu, *events):
        return self.client.call("events.plan", pmu=pmu, events=list(events))["events"]

    def one(self, pmu, event):
        (row,) = self.rows(pmu, event)
        return row

    def code(self, pmu, event):
        row = self.one(pmu, event)
        return int(row["select"], 16) & ~ENABLE, int(row["extra"] or "0", 16)

    def refusal(self, pmu, event):
        return self.client.refused("events.plan", pmu=pmu, events=[event]).message


@pytest.fixture
def start_planner(start_daemon, connect):
    def start(*settings):
        daemon = start_daemon(*settings)
        return Planner(daemon, connect(daemon))

    return start


@pytest.fixture
def planner(start_planner, folder):
    """It has no event files, wherever it runs."""
    (folder / "mapfile.csv").write_text("none,V1,none.json,core\n")
    return start_planner(f"event-dir={folder}")


@pytest.fixture
def with_files(start_planner):
    if not (DATA / "perfmon").exists():
        pytest.skip(f"needs Intel's event files in {DATA}/perfmon")
    return start_planner(f"event-dir={DATA}/perfmon")


@pytest.fixture
def libpfm(planner):
    """Skips the test unless the daemon has libpfm4's names."""
    try:
        planner.one("amd64_k7", "RETIRED_UOPS")
    except Refusal:
        if b"libpfm.so" in (ROOT / "pmcd/pmcd").read_bytes():
            raise
        pytest.skip("pmcd was built without libpfm4")


@pytest.mark.parametrize("files", [False, True])
def test_every_reference_encoding(request, libpfm, files):
    planner = request.getfixturevalue("with_files" if files else "planner")
    rows = table("encodings.tsv")
    assert len(rows) > 150
    for pmu, event, select, extra, counters, source in rows:
        notes = dict(item.split("=", 1) for item in source.split(";") if "=" in item)
        for name in filter(None, [event, notes.get("pfm-name"), notes.get("linux-name")]):
            row = planner.one(pmu, name)
            assert (pmu, name, int(row["select"], 16), row["extra"] or "-", ",".join(row["allowed"])) \
                == (pmu, name, int(select, 16) | ENABLE, extra, counters)
            assert row.get("extra_msr") == notes.get("msr")
            assert row["counter"] in row["allowed"]


def test_every_p6_event(planner):
    for name, event, umask in table("p6-events.tsv"):
        assert (name, planner.code("p6", name)) == (name, (RINGS | int(umask, 16) << 8 | int(event, 16), 0))


@pytest.mark.parametrize("pmu", INTEL_FILES)
def test_every_event_in_intels_files(with_files, pmu):
    for name, code, counters in intel_events(pmu):
        if name == "OFFCORE_RESPONSE":
            assert "without a value for offcore_rsp" in with_files.refusal(pmu, name)
            continue
        counters += {0xc0: ["F0"], 0x3c: ["F1"]}.get(code[0] & ~RINGS, [])
        assert (name, with_files.code(pmu, name), with_files.one(pmu, name)["allowed"]) == (name, code, counters)


@pytest.mark.parametrize("core", RECENT_FILES)
def test_raw_codes_get_the_counters_that_intels_files_give_them(planner, core):
    """The daemon has no file here.  Meteor Lake's cores are those of the two server CPUs."""
    pmu, core_type = core.split("/")
    for name, (select, extra), counters in intel_events(core):
        if pmu == "mtl" and select >> 32:
            continue
        row = planner.one(pmu, f"{core_type}/config={select:#x},config1={extra:#x}/")
        general = [each for each in row["allowed"] if each[0] != "F"]
        assert (name, general) == (name, [each for each in counters if each[0] != "F"])
        assert row["counter"] in row["allowed"] and bool(extra) == ("extra_msr" in row), name


@pytest.mark.parametrize("pmu, generic, name", [
    (pmu, generic, name) for pmu in ("icx", "spr", "gnr", "srf", "adl", "lnl", "ptl")
    for generic, name in [("LLC-load-misses", "OCR.DEMAND_DATA_RD.L3_MISS"),
                          ("dTLB-load-misses", "DTLB_LOAD_MISSES.WALK_COMPLETED"),
                          ("iTLB-load-misses", "ITLB_MISSES.WALK_COMPLETED")]])
def test_cache_events_are_intels(with_files, pmu, generic, name):
    ours, intels = ([(row["select"], row["extra"]) for row in with_files.rows(pmu, each)] for each in (generic, name))
    assert ours == intels


def test_an_event_of_some_core_types_is_named_after_them(with_files):
    assert [(row["event"], row["core"]) for row in with_files.rows("arl_h", "ICACHE.MISSES")] \
        == [("cpu_atom+cpu_lowpower/ICACHE.MISSES/", core) for core in ("cpu_atom", "cpu_lowpower")]


@pytest.mark.parametrize("pmu", ["icx", "gnr", "adl", "mtl", "lnl", "arl_h", "ptl", "GenuineIntel-18-1"])
def test_slots_is_known_without_the_kernels_help(planner, pmu):
    row = planner.one(pmu, "slots")
    assert (row["select"], row["counter"], row.get("core", "cpu_core")) == ("0x430400", "F3", "cpu_core")


@pytest.mark.parametrize("pmu", ["GenuineIntel-6-FE", "GenuineIntel-6-8A", "AuthenticAMD-27-1"])
def test_an_unknown_cpus_raw_codes_are_left_for_perf_to_place(planner, pmu):
    raw, generic = planner.rows(pmu, "r0148", "r00c0:c=2")
    assert raw["allowed"] == [] and "only perf can place it" in raw["note"]
    assert generic["counter"] == "0"


def test_broadwell_has_haswells_limits_and_unit_masks(libpfm, planner):
    for event in ("UOPS_ISSUED.STALL_CYCLES", "L2_RQSTS.DEMAND_DATA_RD_HIT", "L2_RQSTS.RFO_HIT", "r019c", "r01c0"):
        assert planner.one("bdw", event) == planner.one("hsw", event)


@pytest.mark.parametrize("pmu", INTEL_FILES)
def test_libpfms_names_mean_what_intels_do(libpfm, planner, pmu):
    """Its mistakes must not come through."""
    compared = 0
    for name, code, _ in intel_events(pmu):
        if name == "OFFCORE_RESPONSE":
            continue
        with contextlib.suppress(Refusal):
            assert (name, planner.code(pmu, name)) == (name, code)
            compared += 1
    assert compared > 250


@pytest.mark.parametrize("core", ["gnr/cpu", "adl/cpu_core", "adl/cpu_atom"])
def test_a_later_libpfms_names_do_too(libpfm, planner, core):
    pmu, core_type = core.split("/")
    try:
        planner.rows(pmu, "UOPS_RETIRED.MS")
    except Refusal:
        pytest.skip(f"the installed libpfm4 does not know {pmu}")
    compared = 0
    for name, code, _ in intel_events(core):
        with contextlib.suppress(Refusal):
            assert (name, planner.code(pmu, f"{core_type}/{name}/")) == (name, code)
            compared += 1
    assert compared > 100


@pytest.mark.parametrize("pmu, event, select, extra", [
    ("skx", "r5101c4", 0x101c4, 0),
    ("skx", "r5301c4:k", 0x201c4, 0),
    ("skx", "cycles:intx=1:intxcp=1", 0x30003003c, 0),
    ("skx", "cpu/inst_retired.any_p,cmask=2,inv/u", 0x28100c0, 0),
    ("skx", "inst_retired.any_p/edge,cmask=1/", 0x10700c0, 0),
    ("skx", "skx::INST_RETIRED:ANY_P:c=1:e:U", 0x10500c0, 0),
    ("skx", "r01bb,rsp=0x10001,usr", 0x101b7, 0x10001),
    ("skx", "r01cd:ldlat=64", 0x301cd, 64),
    ("spr", "r04c2", 0x304c2, 8),
    ("lnl", "cpu_core/event=0x44,umask=0x1ff/", 0x1000003ff44, 0),
    ("p6", "BTB_MISSES", 0x300e2, 0),
    ("p6", "btb-misses", 0x300c5, 0),
    ("skx", "l1_dcache_load_misses", 0x30151, 0),
    ("p6", "L2_LD:M:E:u", 0x10c29, 0),
    ("p6", "L2_LD:I:i:c=1", 0x1830129, 0),
    ("p6", "bus-tran-any,mask=any", 0x32070, 0),
    ("amd64_fam19h_zen4", "cpu/event=0x1a0,umask=0x1e/G", 0x10100031ea0, 0),
    ("amd64_fam19h_zen4", "ref-cycles", 0x100030120, 0),
    ("amd64_fam19h_zen3", "fp_ret_sse_avx_ops.all", 0x3ff03, 0),
    ("amd64_fam19h_zen4", "fp_ret_sse_avx_ops.all", 0x31f03, 0),
    ("amd64_fam1ah_zen5", "fp_ret_sse_avx_ops.all", 0x30f03, 0),
    ("AuthenticAMD-26-50", "ex_ret_brn_cond", 0x300d1, 0),
    ("AuthenticAMD-26-2-1", "ex_ret_instr:H", 0x200000300c0, 0),
    ("GenuineIntel-6-FE-0", "cache-misses", 0x3412e, 0),
    ("GenuineIntel-19-1", "BR_MISP_RETIRED.ALL_BRANCHES", 0x300c5, 0),
])
def test_spellings_that_need_no_library(planner, pmu, event, select, extra):
    assert planner.code(pmu, event) == (select, extra)


@pytest.mark.parametrize("pmu, event, words", [
    ("pentium9", "cycles", "unknown PMU"),
    ("GenuineIntel-15-2-4", "cycles", "unknown PMU"),
    ("GenuineIntel-6-55-10", "cycles", "unknown PMU"),
    ("skx", "nosuch::cycles", "unknown PMU"),
    ("skx", "icx::INST_RETIRED.ANY_P", "event of Ice Lake-X"),
    ("skx", "INST_RETIRED.ANYP", "did you mean INST_RETIRED.ANY"),
    ("skx", "cpu/inst_retird.any/", "did you mean INST_RETIRED.ANY"),
    ("skx", "r0800c0", "pin control"),
    ("skx", "cpu/event=0xc0,pc/", "pin control"),
    ("skx", "r80000000000000c0", "reserved"),
    ("skx", "cpu/event=0x1c0/", "too wide"),
    ("skx", "cycles:c=256", "too wide"),
    ("skx", "r01cd:ldlat=65536", "too wide"),
    ("snb", "r01b7,rsp=0x1000001", "too wide"),
    ("skx", "r01b7", "without a value"),
    ("skx", "cycles:ldlat=4", "takes no ldlat"),
    ("skx", "cycles:t=1:intx=1", "do not combine"),
    ("skx", "ref-cycles:c=1", "fixed counter"),
    ("skx", "r0400", "no counter"),
    ("skx", "cycles:I", ":I"),
    ("skx", "cycles:h", ":h"),
    ("skx", "cpu_atom/cycles/", "one kind of core"),
    ("ivb", "cycles:intx=1", "no TSX"),
    ("icx", "r20003c", "no AnyThread"),
    ("nhm", "r01bb,rsp=1", "takes no offcore_rsp"),
    ("p6", "BUS_TRAN_ANY:SELF:ANY", "do not combine"),
    ("p6", "L2_LD:0x100", "too wide"),
    ("p6", "L2_LD:Q", "did you mean L2_LD."),
    ("p6", "{MUL,DIV}", "can never fit"),
    ("p6", "MUL:D,DIV:D", "cannot be pinned"),
    ("nhm", "{LLC-loads,LLC-load-misses}", "extra registers"),
    ("nhm", "{uncore/event=0x2c/,cycles}", "shares no group"),
    ("amd64_k8_revg", "cpu/event=0x1c0/", "too wide"),
    ("amd64_k8_revg", "cycles,count=4", "too wide"),
    ("amd64_k8_revg", "cycles:G", "guest from host"),
    ("amd64_fam15h_interlagos", "r01e0", "northbridge"),
    ("amd64_fam15h_interlagos", "r0331", "one unit mask"),
    ("amd64_fam17h_zen2", "cycles:intx=1", "only Intel"),
    ("amd64_fam17h_zen2", "{r0103,r0203,r0403,cycles}", "can never fit"),
])
def test_what_cannot_be_counted_is_refused_with_the_reason(planner, pmu, event, words):
    assert words in planner.refusal(pmu, event)


@pytest.mark.parametrize("pmu, event, words", [
    ("amd64_k8_revb", "SIZED_BLOCKS:64_BYTE_READS", "needs K8 revision D or later"),
    ("AuthenticAMD-15-4-8", "L2_FILL_WRITEBACK:L2_WRITEBACKS", "needs K8 revision F or later"),
    ("amd64_fam10h_barcelona", "IBS_OPS_TAGGED", "needs family 10h revision C or later"),
    ("skx", "L2_RQSTS:MISS:REFERENCES", "do not combine"),
    ("spr", "TOPDOWN:BAD_SPEC_SLOTS:SLOTS_P", "not combine"),
    ("skx", "L2_RQSTS:0x1ff", "too wide"),
    ("skx", "L2_RQSTS:MIS", "did you mean L2_RQSTS.MISS"),
    ("skx", "MEM_LOAD_RETIRED", "needs a unit mask"),
])
def test_libpfms_limits_are_explained(libpfm, planner, pmu, event, words):
    assert words in planner.refusal(pmu, event)


@pytest.mark.parametrize("pmu", ["amd64_k8_revg", "amd64_fam10h_istanbul"])
def test_node_events_are_known_to_be_the_northbridges(planner, pmu):
    assert [(row["select"], row["note"]) for row in planner.rows(pmu, "node-loads,node-load-misses")] \
        == [(select, "it counts for the whole package") for select in ("0x43b8e9", "0x4398e9")]


def test_libpfms_own_spellings(libpfm, planner):
    assert planner.code("spr", "EXE") == (0x302b7, 0)
    assert planner.code("snb", "RESOURCE_STALLS:RS:u") == (0x104a2, 0)
    assert planner.code("skx", "FRONTEND_RETIRED:IDQ_4_BUBBLES:fe_thres=9") == (0x301c6, 0x400906)
    assert planner.code("amd64_k8_revg", "requests-to-l2,mask=data+tlb-walk") == (0x3067d, 0)
    assert planner.one("nhm", "nhm_unc::UNC_CLK_UNHALTED")["counter"] == "UF"
    assert planner.one("nhm", "UNC_QMC_NORMAL_READS:ANY")["counter"] == "U0"


def test_family_15h_is_placed_in_any_order_where_first_fit_fails(planner):
    for order in itertools.permutations(["r002e", "rff03", "r0076", "r0081", "r0100", "r00c0"]):
        rows = planner.rows("amd64_fam15h_interlagos", *order)
        assert sorted(row["counter"] for row in rows) == list("012345")
        assert all(row["counter"] in row["allowed"] and "multiplexed" not in row for row in rows)


def test_the_multiplexed_events_are_those_that_some_best_assignment_leaves_out(planner):
    def most(sets, taken=frozenset()):
        if not sets:
            return 0
        return max([most(sets[1:], taken)] + [1 + most(sets[1:], taken | {each}) for each in sets[0] - taken])

    events = ["r0151", "r0251", "r0140", "r100b:ldlat=4", "r100b:ldlat=4:u", "cycles", "cycles:u", "rc4", "rc5"]
    generator = random.Random(7)
    for _ in range(100):
        rows = planner.rows("nhm", *generator.sample(events, generator.randint(2, 7)))
        sets = [set(row["allowed"]) for row in rows]
        assert len({row["counter"] for row in rows} - {None}) == most(sets)
        for i, row in enumerate(rows):
            assert row.get("multiplexed", False) == (most(sets[:i] + sets[i + 1:]) == most(sets))


def test_groups_pins_and_equal_events(planner):
    def seats(*events):
        return [(row["counter"], row.get("multiplexed", False)) for row in planner.rows("p6", *events)]

    assert seats("instructions", "INST_RETIRED", "rc0", "MUL") == [("0", False)] * 3 + [("1", False)]
    assert seats("MUL", "{FLOPS,DIV}") == [("1", True), (None, True), (None, True)]
    assert seats("{MUL,DIV,FLOPS}:W") == [("1", True), (None, True), ("0", False)]
    assert seats("MUL", "DIV:D", "page-faults") == [(None, True), ("1", False), (None, False)]


def entry(name, **fields):
    return {"EventName": name, "EventCode": "0x42", "UMask": "0x01", "Counter": "0,1", **fields}


def test_a_new_cpu_needs_only_a_file(start_planner, folder):
    (folder / "mapfile.csv").write_text(
        "\ufeffFamily-model,Version,Filename,EventType\r\nGenuineIntel-6-(FD|FE),V1,/new.json,core\r\n\r\n"
        "GenuineIntel-18-1,V1,/small.json,hybridcore,0x20,0x000005,Atom\n"
        "GenuineIntel-18-1,V1,/new.json,hybridcore,0x40,0x000005,Core\n"
        "GenuineIntel-6-97,V1,/new.json,hybridcore,0x40,0x000001,Core\r"
        "GenuineIntel-6-97,V1,/small.json,hybridcore,0x20,0x000001,Atom")
    (folder / "new.json").write_text("\ufeff" + json.dumps({"Events": [
        entry("NEW.ONE"), entry("BR_INST_RETIRED.ALL_BRANCHES"),
        entry("NEW.OFFCORE", EventCode="0x2A, 0x2B", MSRIndex="0x1a6,0x1a7", MSRValue="0x10001"),
        *(entry(f"OLD.FIXED{n}", EventCode="0x0", UMask="0x0", Counter=f"Fixed counter {n}") for n in (1, 2, 3))]}))
    (folder / "small.json").write_text(json.dumps([entry("NEW.ONE", EventCode=7, Counter="5")]))
    planner = start_planner(f"event-dir={folder}")
    assert planner.one("GenuineIntel-6-FE-2", "new.one:u") == {
        "event": "new.one:u", "select": "0x410142", "extra": None, "allowed": ["0", "1"], "counter": "0"}
    assert planner.code("GenuineIntel-6-FD", "BR_INST_RETIRED:ALL_BRANCHES") == (0x30142, 0)
    assert planner.one("GenuineIntel-6-FD", "NEW.OFFCORE")["extra_msr"] == "0x1a6"
    assert planner.one("GenuineIntel-6-FD", "OLD.FIXED2")["allowed"] == ["F1"]
    assert "no event" in planner.refusal("GenuineIntel-6-F-2", "NEW.ONE")
    assert "takes no config1" in planner.refusal("adl", "NEW.ONE/config1=5/")
    for hybrid in ("adl", "GenuineIntel-18-1"):
        assert [(row["core"], row["select"], row["counter"]) for row in planner.rows(hybrid, "NEW.ONE")] \
            == [("cpu_core", "0x430142", "0"), ("cpu_atom", "0x430107", "5")]
    assert "mapfile" not in planner.daemon.log()

    (folder / "new.json").write_text(json.dumps([
        entry("NEW.ONE", UMask="0x02"), entry("MY.CYCLES", EventCode="0x3c", UMask="0", Counter="Fixed counter 1")]))
    planner.daemon.reload()
    assert planner.code("GenuineIntel-6-FE", "NEW.ONE") == (0x30242, 0)
    assert planner.one("GenuineIntel-6-FE", "MY.CYCLES")["allowed"] == ["F1"]


def test_broken_files_are_reported_and_the_rest_loads(start_planner, folder):
    (folder / "mapfile.csv").write_text("".join(f"{line}\n" for line in [
        "GenuineIntel-6-55-[0,V1,/good.json,core", "GenuineIntel-6-55;V1;/good.json;core",
        *(f"GenuineIntel-6-55,V1,/{name}.json,core" for name in ("cut", "absent", "pipe", "other", "good"))]))
    (folder / "cut.json").write_text('{"Events": [\n{"EventName":')
    (folder / "other.json").write_text("{}")
    os.mkfifo(folder / "pipe.json")
    (folder / "good.json").write_text(json.dumps([
        entry("WIDE", UMask="0x100"), 7, entry("WORDS", CounterMask="two"), entry("MSR", MSRIndex="0x10"),
        entry("GOOD")]))
    planner = start_planner(f"event-dir={folder}")
    result = planner.client.call("events.plan", pmu="skx", events=["GOOD", "INST_RETIRED.ANY"])
    places = ["mapfile.csv:1:", "mapfile.csv:2:", "absent.json: No such", "cut.json:2:", "pipe.json:",
              "other.json:", "event 1 (WIDE): UMask", "event 2 has no", "event 3 (WORDS)"]
    assert len(result["warnings"]) == len(places)
    for place, warning in zip(places, result["warnings"]):
        assert place in warning and str(folder) in warning and warning in planner.daemon.log()
    assert "good.json: event 1 (WIDE): UMask is too wide" in planner.refusal("skx", "WIDE")
    assert "good.json: event 4 (MSR): it needs MSR 0x10" in planner.refusal("skx", "MSR")
    assert "mapfile.csv:1:" in planner.refusal("skx", "PERHAPS_IN_THERE")


def test_common_names_load_no_catalogue(start_planner, folder):
    planner = start_planner(f"event-dir={folder}/absent")
    planner.rows("skx", "cycles:D,L1-dcache-loads,r1a8,cpu/event=0x3c/,faults:D,tsc")
    assert "mapfile" not in planner.daemon.log()
    planner.rows("skx", "INST_RETIRED.ANY")
    assert "mapfile" in planner.daemon.log()


def test_pmcctl_plans_without_a_daemon_or_privilege(program, monkeypatch, folder):
    # pmcctl prefers a daemon that runs, so this needs a machine without one.
    if os.path.exists("/var/run/pmcd/pmcd.sock"):
        pytest.skip("a daemon has the default socket")
    monkeypatch.delenv("PMCD_CONTROL")
    program("pmcd/pmcd")
    user = "nobody" if os.getuid() == 0 else None

    def plan(*words):
        return run(program("pmcctl/pmcctl"), "plan", *words, user=user, cwd=folder)

    result = plan("--pmu", "core", "-e", "instructions", "--json")
    assert (result.returncode, result.stderr, result.stdout) == (0, "", '{"events":[{"event":"instructions",'
        '"select":"0x4300c0","extra":null,"allowed":["0","1","F0"],"counter":"F0"}]}\n')
    lines = [line.split() for line in plan("--pmu", "p6", "-e", "MUL,DIV", "-e", "cycles:u").stdout.splitlines()]
    assert ["DIV", "0x430013", "1", "-", "multiplexed"] in lines
    assert ["cycles:u", "0x410079", "0-1", "0"] in lines
    result = plan("--pmu", "z80", "-e", "cycles")
    assert result.returncode == 1 and 'unknown PMU "z80"' in result.stderr


def test_pmcctl_lists_unit_masks_counters_and_obstacles(start_sim, program):
    sim = start_sim("p6")

    def events(pattern):
        return run(program("pmcctl/pmcctl"), "-s", sim.daemon.socket, "events", pattern).stdout.splitlines()

    lines = events("l2_ld*")
    assert lines[0] == "vendor events:"
    assert [line.split()[:4] for line in lines[1:3]] == [
        ["L2_LD", "event=0x29,umask=0x0f", "counters", "0-1"], ["L2_LD.M", "event=0x29,umask=0x08", "counters", "0-1"]]
    assert events("Divisions")[1].split()[:4] == ["DIV", "event=0x13,umask=0x00", "counters", "1"]
    assert "not available here: pmcd knows no code for it" in events("ref-cycles")[0]

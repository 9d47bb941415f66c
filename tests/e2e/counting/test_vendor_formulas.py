# SPDX-License-Identifier: BSD-2-Clause
"""Every metric of the vendors' own files, against Python's evaluation of its formula.

tests/programs/formulas makes up a count for each encoding.  The core events are encoded
here, from the files, so a wrong suffix or alias gives a wrong count.
"""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from harness import ROOT

DATA = ROOT.parent / "shared/data"
needs_files = pytest.mark.skipif(
    not (DATA / "perfmon").is_dir(), reason="needs Intel's and Linux's files in ../shared/data")

CHAS = 3
FORMATS = {"event": "config:0-7,32-37", "umask": "config:8-15,38-63", "thresh": "config:24-31",
           "edge": "config:18", "inv": "config:23", "ch_mask": "config1:0-11",
           "fc_mask": "config1:12-14", "rdwrmask": "config1:16-17", "enallcores": "config1:18",
           "enallslices": "config1:19", "sliceid": "config1:20-22", "threadmask": "config1:24-25"}
UNCORE = [f"uncore_cha_{n}" for n in range(CHAS)] + """uncore_imc_0 uncore_imc_1 uncore_upi_0
    uncore_upi_1 uncore_iio_0 uncore_irp_0 uncore_pcu_0 uncore_pcu_1 uncore_m2m_0 uncore_b2cmi_0
    amd_l3 amd_df amd_umc_0 amd_umc_1""".split()
NAMED = {"msr": ["tsc"], "power": ["energy-pkg", "energy-ram"]}

# What general counters give for the fields of Intel's PERF_METRICS register.
FIELDS = {"RETIRING": "UOPS_RETIRED.SLOTS", "HEAVY_OPERATIONS": "UOPS_RETIRED.HEAVY",
          "BACKEND_BOUND": "TOPDOWN.BACKEND_BOUND_SLOTS", "MEMORY_BOUND": "TOPDOWN.MEMORY_BOUND_SLOTS",
          "BRANCH_MISPREDICTS": "TOPDOWN.BR_MISPREDICT_SLOTS"}
BITS = {"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23,
        "CounterMask": 24, "Equal": 36, "UMaskExt": 40}
SUFFIXES = {"c": "CounterMask", "e": "EdgeDetect", "i": "Invert", "eq": "Equal", "u": "UMask",
            "ocr_msr_val=": "MSRValue"}


class Unknowable(Exception):
    """The formula needs something that pmcd should refuse, with these words."""


class Names(dict[str, Any]):
    """Looks a name up only when a formula reaches it."""

    def __init__(self, look_up: Callable[[str], Any]) -> None:
        super().__init__(min=min, max=max, d_ratio=lambda a, b: a / b if b else 0)
        self.look_up = look_up

    def __missing__(self, name: str) -> Any:
        return self.look_up(name)


class Machine:
    def __init__(self, process: "subprocess.Popen[str]", events: list[Any], core: str) -> None:
        self.process, self.core = process, core
        self.events = {e["EventName"]: e for e in events if "EventName" in e and "Unit" not in e}
        self.uncore_files: list[Path] = []
        self.ask = cache(self.ask_afresh)
        self.seconds = self.count("duration_time") / 1e9
        self.tsc_hz = self.count("msr/tsc/") / (self.count("task-clock") / 1000)

    def ask_afresh(self, line: str) -> Any:
        assert self.process.stdin and self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def count(self, text: str) -> float:
        return float(sum(self.ask(f"event {text}")))

    def core_count(self, name: str, changes: dict[str, str], mode: str = "") -> float:
        fields = {key: int((self.events[name] | changes).get(key, "0").split(",")[0], 0)
                  for key in [*BITS, "MSRValue"]}
        high, fields["EventCode"] = divmod(fields["EventCode"], 256)
        config = sum(fields[key] << shift for key, shift in BITS.items()) | high << 32
        extra = f",config1={fields['MSRValue']:#x}" if fields["MSRValue"] else ""
        return self.count(f"{self.core}/config={config:#x}{extra}/{mode}")


@pytest.fixture
def start(folder, cleanup):
    for number, pmu in enumerate([*UNCORE, *NAMED], 20):
        for name, text in {"type": number, "cpumask": 0,
                           **{f"format/{key}": bits for key, bits in FORMATS.items()},
                           **{f"events/{event}": f"event={n}" for n, event in enumerate(NAMED.get(pmu, []))}
                           }.items():
            (folder / pmu / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / pmu / name).write_text(f"{text}\n")

    def start(pmu, events, seed, threads=1, core="cpu", files=DATA):
        command = [ROOT / "tests/programs/formulas", pmu, files, folder, str(seed), str(threads)]
        return Machine(cleanup.enter_context(subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)), events, core)

    return start


@cache
def read(path: Path) -> Any:
    return json.loads(path.read_text())


def intel_files(chip: str) -> tuple[list[Any], list[Any], dict[str, Any]]:
    folder = DATA / "perfmon" / chip
    (events,) = (path for path in folder.glob("events/*_core.json") if "mont" not in path.name)
    latencies = [read(path)["Data"] for path in folder.glob("metrics/*latency.json")]
    return (read(events)["Events"], read(next(folder.glob("metrics/*_metrics*.json")))["Metrics"],
            latencies[0] if latencies else {})


def register_field(m: Machine, field: str) -> float:
    if field == "BAD_SPECULATION":
        return m.core_count("TOPDOWN.SLOTS", {}) - sum(
            register_field(m, other) for other in ("RETIRING", "FRONTEND_BOUND", "BACKEND_BOUND"))
    bubbles = "IDQ_BUBBLES.CORE" if "IDQ_BUBBLES.CORE" in m.events else "IDQ_UOPS_NOT_DELIVERED.CORE"
    if field != "FETCH_LATENCY":
        return m.core_count(FIELDS.get(field, bubbles), {})
    if "IDQ_BUBBLES.FETCH_LATENCY" in m.events:
        return 8 * m.core_count("IDQ_BUBBLES.FETCH_LATENCY", {})
    return 6 * m.core_count(bubbles, {"CounterMask": "6"})


class Absent:
    """A latency that no file gives, which a formula may only test for."""

    def __ge__(self, other: float) -> bool:
        return False

    def __rmul__(self, other: float) -> float:
        raise Unknowable("retirement latency")

    __mul__ = __rmul__


class Units(float):
    """The sum of an uncore event, which can also be indexed by unit."""

    first = 0.0

    def __getitem__(self, index: int) -> float:
        return self.first


def intel_count(m: Machine, text: str, latencies: dict[str, Any]) -> Any:
    name, *suffixes = text.split(":")
    if "retire_latency" in suffixes:
        return latencies[name]["MEAN"] if name in latencies else Absent()
    if "percore" in suffixes:
        raise Unknowable(":percore")
    if name.startswith("PERF_METRICS."):
        return register_field(m, name.partition(".")[2])
    if name.startswith("FREERUN_"):
        domain, microjoules = ("pkg", 61) if "PKG" in name else ("ram", 15.6)
        return m.count(f"power/energy-{domain}/") * 1e6 / microjoules
    if name == "TSC":
        return m.count("msr/tsc/")
    if name.startswith("UNC_"):
        if not any(e["EventName"] == name for path in m.uncore_files for e in read(path)["Events"]):
            raise Unknowable(f'no event "{name}')
        counts = m.ask(f"event {name}" + "/thresh=1/" * ("c1" in suffixes))
        units = Units(counts[0] if "one_unit" in suffixes else sum(counts))
        units.first = counts[0]
        return units
    if name not in m.events:
        raise Unknowable(f'no event "{name}')
    modes = [{"SUP": "k", "USER": "u"}.get(suffix.upper(), "") for suffix in suffixes]
    numbered = [re.fullmatch(r"(eq|[ceiu]|ocr_msr_val=)(\d\w*)", suffix) for suffix in suffixes]
    return m.core_count(name, {SUFFIXES[x[1]]: x[2] for x in numbered if x}, "".join(modes))


def intel_value(m: Machine, metric: Any, latencies: dict[str, Any], threads: int) -> float:
    constants = {
        "HYPERTHREADING_ON": threads > 1, "THREADS_PER_CORE": threads, "SOCKET_COUNT": 2,
        "CORES_PER_SOCKET": 6, "CHAS_PER_SOCKET": CHAS, "20": 20,
        "system.sockets[0].cpus.count * system.socket_count": 12 * threads,
        "DURATIONTIMEINSECONDS": m.seconds, "DURATIONTIMEINMILLISECONDS": 1000 * m.seconds,
        "SYSTEM_TSC_FREQ": m.tsc_hz * (m.seconds if metric["Category"] == "TMA" else 1)}
    events = {event["Alias"]: event["Name"] for event in metric["Events"]}
    names = {constant["Alias"]: constant["Name"] for constant in metric["Constants"]}
    return float(eval(metric["Formula"].replace("> =", ">="), {}, Names(
        lambda alias: intel_count(m, events[alias], latencies) if alias in events
        else constants[names.get(alias, alias)])))


def compare(row: Any, evaluate: Callable[[], float]) -> str:
    """Returns what became of the metric."""
    try:
        expected = evaluate()
    except Unknowable as why:
        assert str(why) in (row["reason"] or ""), row
        return str(why).split('"')[0].strip()
    except ZeroDivisionError:
        assert row["reason"] == "its divisor is zero", row
        return "equal"
    assert row["formula"] == pytest.approx(expected, rel=1e-6, abs=1e-9), row
    assert row["value"] == (min(max(row["formula"], 0), 100) if row["unit"] == "%" else row["formula"])
    return "equal"


@needs_files
@pytest.mark.parametrize("seed, threads", [(1, 1), (2, 2)])
@pytest.mark.parametrize("chip", ["SKX", "ICX", "SPR", "GNR", "SRF", "ADL", "ARL"])
def test_intels_metrics_equal_their_formulas(start, chip, seed, threads):
    events, metrics, latencies = intel_files(chip)
    m = start(chip.lower(), events, seed, threads, "cpu_core" if chip in ("ADL", "ARL") else "cpu")
    m.uncore_files = list((DATA / "perfmon" / chip).glob("events/*_uncore.json"))
    assert m.ask("problems") == []
    fates = Counter(compare(row, lambda: intel_value(m, metric, latencies, threads))
                    for metric, row in zip(metrics, m.ask("vendor"), strict=True))
    print(chip, len(metrics), dict(fates))
    assert fates["equal"] > 0.7 * len(metrics)


@needs_files
@pytest.mark.parametrize("chip", ["SKX", "ICX", "SPR", "GNR", "SRF", "ADL", "ARL"])
def test_intels_trees_have_their_shape_and_thresholds(start, chip):
    events, metrics, _ = intel_files(chip)
    rows = {row["name"]: row for row in start(chip.lower(), events, 3).ask("metrics TopdownL9")}
    nodes = {f"tma_{m['MetricName'].lower()}": m for m in metrics if m["Level"] > 1
             or m["MetricName"] in ("Frontend_Bound", "Bad_Speculation", "Backend_Bound", "Retiring")}
    assert list(rows) == [*nodes, "TopdownL9"] and "do not reach level 9" in rows["TopdownL9"]["reason"]
    values = {node["LegacyName"]: rows[name]["value"] for name, node in nodes.items()}
    for name, node in nodes.items():
        assert rows[name]["level"] == node["Level"]
        # A few nodes name no parent, or one that is not of the level above.
        if nodes.get(f"tma_{node.get('ParentCategory', '').lower()}", node)["Level"] == node["Level"] - 1:
            assert rows[name]["parent"] == f"tma_{node['ParentCategory'].lower()}"
        formula = node["Threshold"]["Formula"]
        used = {m["Alias"]: values.get(m["Value"]) for m in node["Threshold"].get("ThresholdMetrics", [])}
        for n, legacy in enumerate(re.findall(r"metric_\S+\(%\)", formula)):
            formula, used[f"x{n}"] = formula.replace(legacy, f"x{n}"), values[legacy] / 100
        if formula and None not in used.values() and rows[name]["value"] is not None:
            formula = re.sub(r"\|+", " or ", re.sub("&+", " and ", formula))
            assert rows[name]["over"] == eval(formula, {}, used), name


@needs_files
@pytest.mark.parametrize("chip", ["SKX", "SPR", "SRF", "ARL"])
def test_the_built_in_tree_counts_what_intels_names_mean(start, chip):
    """Its codes are written out by hand, with the name that each is meant to have."""
    text = (ROOT / "pmcd/metrics/builtin.metrics").read_text()
    events = intel_files(chip)[0]
    m = start(chip.lower(), events, 1, core="cpu_core" if chip == "ARL" else "cpu")
    found = [(event, name) for pmus, value in re.findall(r"pmu (.*)\n\tvalue (.*)", text)
             for event, name in re.findall(r'"(cpu\w*/[^"]*name=([\w.]+)/)"', value)
             if chip.lower() in pmus.split() and name in m.events]
    assert len(found) > 6
    assert [m.count(event) for event, _ in found] == [m.core_count(name, {}) for _, name in found]


def test_bandwidth_and_power_come_from_the_kernels_pmus(start, folder):
    for pmu in "uncore_imc_0", "uncore_imc_1":
        (folder / pmu / "events").mkdir()
        for umask, event in enumerate(["cas_count_read", "cas_count_write"]):
            (folder / pmu / "events" / event).write_text(f"event=5,umask={umask}\n")
            (folder / pmu / "events" / f"{event}.scale").write_text("6.103515625e-5\n")
    for pmu, lines in ("spr", "imc/event=5,umask={}/"), (ZEN[4], "amd_umc/event=10,rdwrmask={}/"):
        m = start(pmu, [], 1, files=folder)
        read, written = (64 * m.count(lines.format(n + (pmu != "spr"))) / 1e6 / m.seconds for n in (0, 1))
        watts = [m.count(f"power/energy-{domain}/") / m.seconds for domain in ("pkg", "ram")]
        assert [row["value"] for row in m.ask("metrics bandwidth,energy")] \
            == pytest.approx([read, written, read + written, *watts])


def zen_entries(generation: int) -> list[Any]:
    return [entry for path in sorted((DATA / f"pmu-events/x86/amdzen{generation}").glob("*.json"))
            for entry in read(path)]


def zen_value(m: Machine, name: str, formulas: dict[str, str], formula: str | None = None) -> float:
    if formula is None and name not in formulas:
        if found := re.fullmatch(r"cpu@([\w.]+)\\,cmask\\=(\w+)@", name):
            return m.core_count(found[1], {"CounterMask": found[2]})
        if name == "duration_time":
            return m.seconds
        return m.core_count(name, {}) if name in m.events else m.count(name)
    text = re.sub(r"cpu@.*?@|(?<![\w.])(?!d_ratio)[a-z][\w.]*",
                  lambda word: f"({zen_value(m, word[0], formulas)!r})", formula or formulas[name])
    return float(eval(text, {}, Names(lambda unknown: None)))


ZEN = {3: "amd64_fam19h_zen3", 4: "amd64_fam19h_zen4", 5: "amd64_fam1ah_zen5", 6: "amd64_fam1ah_zen6"}


@needs_files
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("generation", ZEN)
def test_amds_metrics_equal_their_formulas(start, generation, seed):
    entries = zen_entries(generation)
    metrics = [entry for entry in entries if "MetricName" in entry]
    formulas = {metric["MetricName"]: metric["MetricExpr"] for metric in metrics}
    m = start(ZEN[generation], entries, seed)
    assert m.ask("problems") == []
    for metric, row in zip(metrics, m.ask("vendor"), strict=True):
        scale = float(re.match(r"[\d.]+(e-?\d+)?", metric.get("ScaleUnit", "1"))[0])
        assert compare(row, lambda: scale * zen_value(m, "", formulas, metric["MetricExpr"])) == "equal"
    print("Zen", generation, len(metrics))

# SPDX-License-Identifier: BSD-2-Clause
"""What each session of the random run should have counted, and the rules for its readings."""

from collections import Counter
from dataclasses import dataclass, field

from client import check_row
from simulator import RATES

RINGS = {"u": ["user"], "k": ["kernel"], "uk": ["user", "kernel"]}

# Errata make the module ask for an interrupt up to so many events late.
SKID = 128

# A row may be less than exact only for a cause that its session has met.  In a
# "crowd" it takes turns, and "losses" are counters that other agents have.
GAPS = {"restart", "theft", "squeeze", "escape", "new CPU"}


@dataclass(frozen=True)
class Event:
    name: str
    signal: str
    rings: str

    def __str__(self):
        return f"{self.name}:{self.rings}"

    @property
    def rate(self):
        return sum(RATES[ring][self.signal] for ring in RINGS[self.rings])


@dataclass
class Work:
    """By CPU.  A microsecond is one unit of work, or many during a surge."""

    microseconds: Counter = field(default_factory=Counter)
    units: Counter = field(default_factory=Counter)

    def copy(self):
        return Work(self.microseconds.copy(), self.units.copy())

    def on(self, cpus):
        return [sum(totals[cpu] for cpu in cpus) for totals in (self.microseconds, self.units)]


@dataclass(eq=False)
class Session:
    label: str
    events: list
    target: dict
    client: object = None  # that it ends with; None if it has a name
    id: object = None
    standing: str = ""  # its line in the configuration
    pinned: bool = False
    inherit: bool = True
    running: bool = True
    begun: bool = True
    cpus: set = field(default_factory=set)
    tasks: set = field(default_factory=set)
    waiting: set = field(default_factory=set)  # those tasks that count only after an exec
    offline: bool = False  # all of its CPUs are
    escaped: bool = False  # a task has gained privilege

    sampling: object = None
    sampled: Counter = field(default_factory=Counter)  # units by CPU or by thread, over all epochs
    sampled_in_full: bool = True
    surged: bool = False  # so the module may be skipping interrupts

    def __post_init__(self):
        self.epoch = self.last_epoch = None
        self.reset()

    def reset(self):
        self.work, self.saved = Work(), Work()
        self.causes = set()
        self.must_be_partial = False
        self.values = {}
        self.epoch, self.last_epoch = None, self.epoch or self.last_epoch

    def save(self):
        """Whatever a client has seen or done is in the state file."""
        self.saved = self.work.copy()

    def come_back(self):
        """From its state file."""
        self.causes |= {"escape"} if self.escaped else set()
        self.waiting, self.escaped = set(), False
        if self.running:
            self.causes.add("restart")
            self.begun = self.must_be_partial = True

    def gain(self, cpus):
        self.cpus |= set(cpus)
        self.causes |= {"new CPU"} if self.running else set()

    def charge(self, on_cpu, microseconds, units, causes):
        """units is by CPU."""
        if not self.running:
            return
        self.causes |= causes
        self.sampled_in_full &= not causes
        for cpu, task in on_cpu.items():
            if cpu in self.cpus or task in self.tasks - self.waiting:
                self.begun |= not self.escaped
                self.work.microseconds[cpu] += microseconds
                self.surged |= units[cpu] > microseconds
                self.work.units[cpu] += units[cpu]
                self.sampled[cpu if self.cpus else task] += units[cpu]

    def check_reading(self, reading):
        """Returns the rows' states."""
        assert reading["running"] == self.running
        self.epoch = self.epoch or reading["epoch"]
        assert self.last_epoch != reading["epoch"] == self.epoch, "the epoch changes just at a reset"
        assert len(reading["counts"]) == len(self.events)
        for index, (event, row) in enumerate(zip(self.events, reading["counts"])):
            self.check_cell(event, row, (index, None), self.work.on(self.work.units))
            assert row["state"] != "exact" or "new CPU" not in self.causes, row
            if not self.cpus:
                continue
            assert {cell["cpu"] for cell in row["cpus"]} == self.cpus, row
            assert sum(int(cell["raw"]) for cell in row["cpus"]) == int(row["raw"]), row
            for cell in row["cpus"]:
                self.check_cell(event, cell, (index, cell["cpu"]), self.work.on([cell["cpu"]]))
        self.save()
        return [row["state"] for row in reading["counts"]]

    def check_cell(self, event, cell, place, work):
        microseconds, units = work
        truth, causes = units * event.rate, self.causes | ({"escape"} if self.escaped else set())
        raw, enabled, running = (int(cell[key]) for key in ("raw", "enabled_ns", "running_ns"))
        about = f"{self.label} {event} has counted {truth} in {microseconds} us, with {sorted(causes)}: {cell}"
        check_row(cell)

        value = int(cell["value"] or 0)
        assert value >= self.values.get(place, 0), f"a total fell from {self.values[place]}: {about}"
        self.values[place] = value
        if cell["state"] == "exact":
            assert value == truth and not self.must_be_partial, f"not exact: {about}"

        assert raw <= truth and raw % event.rate == 0, f"it counted something else: {about}"
        if units == microseconds:
            assert raw == running // 1000 * event.rate, f"its count and time disagree: {about}"
        if not causes & {"theft", "escape"}:
            assert enabled == 1000 * microseconds, f"its time is wrong: {about}"
            assert running < enabled or raw == truth, f"it lost counts: {about}"

        if self.pinned and "losses" not in causes:
            causes -= {"crowd", "squeeze"}
        if cell["state"] == "estimated":
            assert "crowd" in causes, f"it had room to be exact: {about}"
        elif "offline" in cell.get("reason", ""):
            assert cell["state"] == "uncounted" and self.offline and truth == 0, f"its CPUs are there: {about}"
        elif cell["state"] != "exact" and self.begun:
            assert causes & ({"crowd"} if "not had a turn" in cell["reason"] else GAPS), \
                f"it has no cause to be {cell['state']}: {about}"

    def check_samples(self, reading, late):
        """So many CPUs may have an interrupt on its way.  Returns the totals."""
        for sample in self.sampling.flush():
            assert self.sampled[sample.cpu if self.cpus else sample.tid] > 0, f"a stranger's {sample}"
        for index, (event, row) in enumerate(zip(self.events, reading["counts"])):
            period = self.sampling.figure("period", index)
            overflows = self.sampling.figure("delivered", index) + self.sampling.figure("lost", index)
            counts = [units * event.rate for units in self.sampled.values()]
            most = sum(count // period for count in counts)
            if not self.sampled_in_full or self.escaped:
                # It has still had an overflow for each period that it was seen to count.
                counts = [int(cell["raw"]) for cell in row.get("cpus", []) if "theft" not in self.causes]
            least = sum(max(0, count - SKID) // period for count in counts) - (len(counts) if self.surged else late)
            assert least <= overflows <= most, f"{self.label} {event} had {overflows} overflows, not {least} to {most}"
        return self.sampling.rows

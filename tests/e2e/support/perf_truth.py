# SPDX-License-Identifier: BSD-2-Clause
"""What a session on a real kernel should have counted, and the rules that its readings must keep."""

import time
from collections import Counter
from dataclasses import dataclass, field

FAULT_EVENTS = ["page-faults", "minor-faults", "major-faults"]
DURATION = "duration_time"

# The kernel can move a page, which costs the next task to use it one fault.  No piece of work is this small.
STRAY_FAULTS = 2

# On whole CPUs, the daemon's own arithmetic is counted too.  No piece of work is this small either.
STRAY_FLOPS = 10_000


@dataclass(eq=False)
class Task:
    tid: int
    leader: "Task | None" = None  # None for the main thread
    cgroup: str | None = None

    @property
    def process(self):
        return self.leader or self


@dataclass
class Truth:
    """One row's.  low and high differ only if a child was born while the session was being opened."""

    low: int = 0
    high: int = 0
    floor: int = 0  # the last raw count, plus all since that nothing kept pmcd from counting
    last: int = 0
    shown: int = 0  # the last value, which may include an estimate
    troubles: set = field(default_factory=set)


class Account:
    """Kept for each session, and for each path under a pattern."""

    def __init__(self, key, events, *, owner="root", tasks=None, inherit=True, cgroup=None, cpus=None,
                 running=True, period=None):
        self.key, self.events, self.owner = key, events, owner
        self.tasks, self.inherit, self.cgroup, self.cpus = tasks, inherit, cgroup, cpus
        self.running, self.period = running, period
        self.on_thread = False
        self.restart_totals()

    def restart_totals(self):
        self.truths = {event: Truth() for event in self.events}
        self.old_epoch, self.epoch = getattr(self, "epoch", None), None
        self.final = self.timed_at = None
        self.has_counted = False
        self.reset_without_target = self.tasks == []

    @property
    def named(self):
        return isinstance(self.key, str)

    @property
    def standing(self):
        return self.named and self.key.startswith("system/")

    def covers(self, task, cpu):
        if self.tasks is not None:
            return task in self.tasks
        return self.cgroup in (None, task.cgroup) and (self.cpus is None or cpu in self.cpus)

    def add(self, amounts, least=1, most=1, missable=False):
        """Between least and most tasks each did that work."""
        for event in self.truths.keys() & amounts.keys() if self.running else ():
            truth = self.truths[event]
            truth.low += least * amounts[event]
            truth.high += most * amounts[event]
            truth.floor += 0 if missable else least * amounts[event]

    def trouble(self, cause, events=None):
        """Its rows may be less than exact from now until a reset."""
        for event, truth in self.truths.items():
            if self.running and (events is None or event in events):
                truth.troubles.add(cause)

    def lose_unread(self):
        for truth in self.truths.values():
            truth.floor = truth.last

    def slack(self, event):
        if event in FAULT_EVENTS:
            return STRAY_FAULTS
        return STRAY_FLOPS if self.tasks is None and self.cgroup is None else 0

    def check(self, reading, rows, asked_at):
        """Returns how many rows were in each state."""
        assert [row["event"] for row in rows] == self.events
        assert reading["running"] == self.running or self.tasks == [], "it is not running as it was told"
        epoch = rows[0].get("epoch", reading["epoch"])
        assert epoch != self.old_epoch, "the totals began again in the same epoch"
        assert self.epoch in (None, epoch), "the epoch changed without a reset"
        self.epoch = epoch
        self.check_end(reading, rows)
        for row in rows:
            if row["event"] == DURATION:
                self.check_duration(row, asked_at)
            else:
                self.check_count(row)
        faults = [int(row["value"]) for row in rows if row["event"] in FAULT_EVENTS and row["state"] == "exact"]
        if len(faults) == len(FAULT_EVENTS):
            assert faults[0] == faults[1] + faults[2], "page-faults is not minor-faults plus major-faults"
        return Counter(row["state"] for row in rows if row["event"] != DURATION)

    def check_end(self, reading, rows):
        values = [row["value"] for row in rows]
        if self.final is not None:
            assert reading.get("exited"), "it said exited, and no longer does"
            assert values == self.final, f"the totals were {self.final} when it said exited"
        if reading.get("exited"):
            assert not self.tasks, "it says exited while a task that it covers lives"
            self.final = values

    def check_count(self, row):
        """The rules are for what was seen, which in an exact row is the value."""
        event, state, value = row["event"], row["state"], int(row["raw"])
        truth, slack = self.truths[event], self.slack(event)
        assert state in ("exact", "estimated") or row.get("reason"), f"{event} is {state} with no reason"
        assert state != "exact" or row["value"] == row["raw"]
        assert int(row["value"] or 0) >= truth.shown, f"{event} fell from {truth.shown}"
        # The kernel takes a CPU's hardware events off for an instant to fit in a task's, and misses no user code.
        whole = state == "exact" or (state == "estimated" and self.tasks is None and event not in FAULT_EVENTS)
        assert value <= truth.high + slack, f"{event} is over the truth, {truth.high}"
        if self.reset_without_target:
            assert state == "uncounted", f"{event} is {state} after a reset with no target left"
        elif whole:
            assert value >= truth.low, f"{event} is {state} but short of the truth, {truth.low}"
            if truth.low != truth.high:
                truth.low, truth.high = max(truth.low, value - slack), min(truth.high, value)
        elif state != "uncounted" or self.has_counted:
            assert truth.troubles, f"{event} is {state} though the session met no trouble"
        assert value >= truth.floor, f"{event} did not go on counting, to {truth.floor} or more"
        truth.floor = truth.last = value
        truth.shown = int(row["value"] or 0)

    def check_duration(self, row, asked_at):
        """It must have grown by the time from the last reply to this request, if it ran all that while."""
        truth, value = self.truths[DURATION], int(row["value"] or 0)
        assert value >= truth.last, f"{DURATION} fell from {truth.last}"
        if self.timed_at is not None and self.running and self.tasks and row["state"] == "exact":
            assert value - truth.last >= asked_at - self.timed_at, f"{DURATION} is exact but short"
        if self.has_counted and not self.reset_without_target:
            assert row["state"] == "exact" or truth.troubles, f"{DURATION} is not exact, with no trouble"
        truth.last = value
        self.timed_at = time.monotonic_ns() if self.running else None

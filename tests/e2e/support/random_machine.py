# SPDX-License-Identifier: BSD-2-Clause
"""The random run's machine: its tasks, CPUs, clock, interrupts and thieves."""

import itertools
import random
from collections import Counter

from simulator import RATES

CPUS = range(4)
UNUSED_TID = 5_000_000  # above any kernel's pid_max

# kmod/abi.h and kmod/core/counters.c have these: a theft may go unseen for a
# millisecond, and an interrupt is awaited for a tenth of a second.
TRUST_US = 1001
LATE_US = 90_000

ENABLE, INTERRUPT = 1 << 22, 1 << 20
THIEF = 0x4300C0  # enabled, in both rings, with no interrupt
FIXED_CONTROL, FIXED_THIEF = 0x38D, 0x3


class Machine:
    """A subclass has the model and the steps, and says why sessions might not be exact."""

    def __init__(self, seed, pids, width, fixed, log):
        self.random = random.Random(seed)
        self.pids, self.width, self.fixed, self.log = pids, width, fixed, log
        self.sim = self.at_boot = None
        self.sessions = []
        self.seen = Counter()
        self.process_of = {pid: pid for pid in pids}
        self.on_cpu = dict.fromkeys(CPUS)  # the online CPUs' tasks
        self.tids = itertools.count(UNUSED_TID)
        self.microseconds = 0
        self.held = {}  # since when, for each CPU whose interrupts are late
        self.thieves = set()  # (CPU, counter)
        self.lost = set()  # those that pmcd may still be leaving alone
        self.unnoticed = set()

    def pick(self, choices):
        return self.random.choice(list(choices))

    def chance(self, share):
        return self.random.random() < share

    def note(self, *words):
        """Adds to the transcript, in which the real processes are p0, p1 and so on."""
        print(*(f"p{self.pids.index(word)}" if isinstance(word, Pid) else word for word in words), file=self.log)

    def do(self, *words):
        self.note(" ", *words)
        return self.sim.do(*words)

    def script(self):
        """The commands that bring a new simulator to where the last one was."""
        yield f"stall {1000 * self.microseconds}"
        yield from (f"spawn {process} {tid}" for tid, process in self.process_of.items())
        yield from (f"offline {cpu}" for cpu in CPUS if cpu not in self.on_cpu)
        yield from (f"switch {cpu} {tid}" for cpu, tid in self.on_cpu.items() if tid)

    def leave_cpu(self, tid):
        self.on_cpu = {cpu: None if task == tid else task for cpu, task in self.on_cpu.items()}

    def switch(self):
        cpu, tid = self.pick(self.on_cpu), self.pick(self.process_of)
        self.do("switch", cpu, tid)
        self.leave_cpu(tid)
        self.on_cpu[cpu] = tid

    def idle(self):
        self.do("idle", cpu := self.pick(self.on_cpu))
        self.on_cpu[cpu] = None

    def fork(self, verb="fork"):
        parent, child = self.pick(self.process_of), next(self.tids)
        self.do(verb, parent, child)
        self.process_of[child] = child if verb == "fork" else self.process_of[parent]
        for session in self.sessions:
            if session.inherit and parent in session.tasks:
                session.tasks.add(child)
                if parent in session.waiting:
                    session.waiting.add(child)

    def clone(self):
        self.fork("clone")

    def exec(self, privileged=0):
        self.do("exec", tid := self.pick(self.process_of), privileged)
        for session in self.sessions:
            session.waiting.discard(tid)
            session.escaped |= privileged and tid in session.tasks

    def setuid(self):
        self.exec(1)

    def exit(self):
        """The tasks that borrow real pids cannot."""
        if not (mortal := [tid for tid in self.process_of if tid >= UNUSED_TID]):
            return False
        self.do("exit", tid := self.pick(mortal))
        self.leave_cpu(tid)
        del self.process_of[tid]

    def offline(self):
        if len(self.on_cpu) == 1:
            return False
        cpu = self.pick([cpu for cpu in self.on_cpu if cpu != 0])
        self.deliver(cpu)
        self.do("offline", cpu)
        del self.on_cpu[cpu]
        self.thieves -= {thief for thief in self.thieves if thief[0] == cpu}

    def online(self):
        if len(self.on_cpu) == len(CPUS):
            return False
        self.do("online", cpu := self.pick([cpu for cpu in CPUS if cpu not in self.on_cpu]))
        self.on_cpu[cpu] = None

    def run(self, microseconds, surges=()):
        for cpu, since in list(self.held.items()):
            if self.microseconds + microseconds - since > LATE_US:
                self.deliver(cpu)
        causes = self.causes()
        self.do("advance", 1000 * microseconds)
        self.microseconds += microseconds
        units = {cpu: microseconds * dict(surges).get(cpu, 1) for cpu in CPUS}
        for session in self.sessions:
            session.charge(self.on_cpu, microseconds, units, causes)

    def advance(self):
        self.run(self.pick([7, 5000, 5000, 5000, 40_000, 40_000, 300_000]))

    def tick(self):
        self.run(self.pick([1, 300, 1100]))

    def go_on_alone(self, steps, most):
        """Takes some of these steps while the daemon cannot run."""
        self.do("pause", 0)
        steps = [step for step in steps if step in self.steps]
        for _ in range(self.random.randint(1, most)):
            getattr(self, self.pick(steps))()
        self.do("resume")

    def stall(self):
        self.go_on_alone(["advance", "advance", "switch", "fork", "exec", "exit", "offline", "online", "steal"], 12)

    def wrap(self):
        """One event floods a CPU, by a sixteenth of a counter's range each microsecond."""
        if not self.sessions:
            return False
        cpu, event = self.pick(self.on_cpu), self.pick(self.pick(self.sessions).events)
        signals = sorted({each.signal for session in self.sessions for each in session.events})
        fastest = max(RATES["user"][signal] + RATES["kernel"][signal] for signal in signals)
        factor, late = 2 ** (self.width - 4) // fastest, cpu in self.held
        self.note("  rates of", cpu, "times", factor)
        self.sim.set_rates({ring: {each: factor * RATES[ring][each] for each in signals} for ring in RATES}, cpu)
        nmis = self.sim.status()["nmis"]
        for _ in range(8):
            self.deliver(cpu)
            if late:
                self.hold(cpu)
            self.run(4, surges={cpu: factor})
        self.deliver(cpu)
        self.sim.set_rates({ring: {each: RATES[ring][each] for each in signals} for ring in RATES}, cpu)
        return self.sim.status()["nmis"] > nmis

    def hold(self, cpu=None):
        self.do("hold", cpu := self.pick(self.on_cpu) if cpu is None else cpu, 1)
        self.held.setdefault(cpu, self.microseconds)

    def deliver(self, cpu):
        if self.held.pop(cpu, None) is not None:
            self.seen["late interrupt"] += self.do("hold", cpu, 0)["late"]

    def controls(self, cpu):
        """Each counter's select, by its name.  A fixed counter's is made up from its four bits."""
        found = self.sim.do("selects", cpu)
        nibbles = [found["fixed"] >> 4 * n & 0xF for n in range(self.fixed)]
        return {str(n): select for n, select in enumerate(found["general"])} | {
            f"F{n}": THIEF if nibble == FIXED_THIEF else nibble and ENABLE | INTERRUPT for n, nibble in enumerate(nibbles)}

    def program(self, cpu, counter, on):
        if counter.isdigit():
            self.do("poke", cpu, f"select{counter}", THIEF * on)
            self.do("poke", cpu, f"counter{counter}", self.pick([0, 12345, 2**31 - 1]))
        else:
            shift = 4 * int(counter[1:])
            self.do("poke", cpu, FIXED_CONTROL, self.sim.peek(cpu, FIXED_CONTROL) & ~(0xF << shift) | FIXED_THIEF * on << shift)

    def steal(self):
        """Not firmware's counter, nor one that an erratum rules out."""
        cpu = self.pick(self.on_cpu)
        counter, select = self.pick(self.controls(cpu).items())
        if (len(self.lost) >= 3 or (cpu, counter) in self.lost or select & (ENABLE | INTERRUPT) == ENABLE
                or ("tfa" in self.model and counter == "3")):
            return False
        self.seen["theft of a running counter"] += select & INTERRUPT != 0
        self.program(cpu, counter, True)
        for group in self.thieves, self.lost, self.unnoticed:
            group.add((cpu, counter))
        self.run(TRUST_US)

    def give_back(self):
        if not self.thieves:
            return False
        self.thieves.remove(thief := self.pick(sorted(self.thieves)))
        self.program(*thief, False)

    def check_conduct(self):
        self.sim.check_conduct()
        for cpu, counter in self.thieves:
            assert self.controls(cpu)[counter] == THIEF, f"pmcd wrote to another's counter {counter} of CPU {cpu}"

    def check_nothing_is_held(self):
        status = self.sim.status()
        for key in "timers", "reservations", "allocations":
            assert status[key] == self.at_boot[key], f"the module still has {key}: {status}"
        for cpu in self.on_cpu:
            theirs = {counter: THIEF for where, counter in self.thieves if where == cpu}
            assert self.controls(cpu) == self.at_boot[cpu] | theirs, f"CPU {cpu} is still programmed"


class Pid(int):
    """The number of a real process, which differs from run to run."""

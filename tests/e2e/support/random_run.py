# SPDX-License-Identifier: BSD-2-Clause
"""The random run's daemon and clients, and the choice of each step."""

import itertools
import json
from collections import Counter

from client import Refusal, request
from harness import wait_for
from sampling import Sampling
from random_machine import CPUS, ENABLE, INTERRUPT, Machine, Pid
from random_truth import Event, Session

# How many generic events surely fit, the bits of a counter that are used, and the fixed counters.
MODELS = {
    "skx": (4, 48, 3), "zen4": (6, 48, 0), "core2": (2, 40, 3), "adl": (6, 48, 3), "k10c": (4, 48, 0),
    "nhm": (4, 48, 3), "zen2": (6, 48, 0), "icx,narrow,firmware=0": (7, 48, 3), "p6": (2, 32, 0),
    "hsw,smt": (4, 48, 3), "fam15h": (3, 48, 0), "lnl": (8, 48, 3), "bdw,counters=8,firmware=F1": (8, 48, 3),
    "skx,tfa": (3, 48, 3), "spr": (8, 48, 3), "coreduo": (2, 40, 0), "k7": (4, 48, 0),
}
GENERIC = ["instructions", "cycles", "branches", "branch-misses", "cache-references", "cache-misses"]
NOT_A_CPUS_OWN = {"offcore", "memory-reads", "memory-writes", "other"}
USERS = [None, None, "nobody"]  # of the clients; the last process is nobody's too
SESSIONS_MAX = 9

STEPS = {
    "advance": 18, "tick": 12, "switch": 24, "idle": 3, "fork": 3, "clone": 3, "exec": 3, "exit": 5,
    "open_on_cpus": 4, "open_on_tasks": 6, "open_group": 2, "open_pinned": 1, "open_sampling": 3,
    "start": 5, "stop": 3, "reset": 4, "close": 6, "close_all": 0.4, "kill_client": 1,
}
# Three runs in four leave some of these out, since each can hide what another breaks.
TROUBLES = [
    {"offline": 3, "online": 4}, {"steal": 1.5, "give_back": 1}, {"hold": 4}, {"wrap": 1}, {"stall": 3}, {"race": 6},
    {"setuid": 0.5}, {"reload": 1.5, "reload_badly": 0.5}, {"kill_daemon": 0.7, "restart": 0.4},
]


class RandomRun(Machine):
    def __init__(self, seed, start_sim, connect, workload, folder, log):
        self.model = list(MODELS)[seed % len(MODELS)]
        self.room, width, fixed = MODELS[self.model]
        super().__init__(seed, sorted_pids(workload), width, fixed, log)
        self.start_sim, self.connect = start_sim, connect
        self.config, self.state = folder / "pmcd.conf", folder / "state"
        self.state.mkdir()
        self.config.touch()
        self.labels = (f"s{n}" for n in itertools.count())
        self.subject = []  # the session that is being changed, while the machine goes on
        self.boot()
        self.at_boot = self.sim.status() | {cpu: self.controls(cpu) for cpu in CPUS}

        self.steps = dict(STEPS)
        for trouble in TROUBLES:
            self.steps |= trouble if seed % 4 == 3 or self.chance(0.6) else {}
        self.read_share = self.pick([1, 0.3, 0.05])
        names = {signal: signal for signal in GENERIC}
        if self.model not in ("adl", "lnl") and self.chance(0.3):
            names = {signal: raw for signal, raw in self.sim.raw_events().items() if signal not in NOT_A_CPUS_OWN} | names
        events = [Event(name, signal, rings) for signal, name in names.items() for rings in ("u", "k", "uk")]
        self.events = [Event("instructions", "instructions", "u")]
        self.events += self.random.sample(events, self.pick([max(1, self.room - 3), self.room - 1, self.room + 2, 16]))
        self.note(self.model, *self.events)

    def boot(self):
        self.sim = self.start_sim(self.model, "0-3", [f"state-dir={self.state}"], checked=False,
                                  script=self.script(), repeatable=True, config=self.config)
        self.clients = [self.connect(self.sim.daemon, **who(user)) for user in USERS]

    def fits(self, sessions, spare=0):
        """Whether these can surely all be counted at once, and leave that many counters over."""
        wanted = [(event, each.sampling and (each.label, index)) for each in sessions for index, event in enumerate(each.events)]
        lost = max(Counter(cpu for cpu, _ in self.lost).values(), default=0)
        return (all(event.name in GENERIC for each in [*sessions, *self.sessions] for event in each.events)
                and len(set(wanted)) + spare <= self.room - lost * (2 if self.model == "p6" else 1))

    def causes(self):
        running = [session for session in self.sessions if session.running] + self.subject
        causes = {"theft"} if self.unnoticed else set()
        if not self.fits(running):
            causes.add("crowd")
            if self.lost:
                causes |= {"squeeze", "losses"}
            if any(session.pinned for session in running):
                causes.add("squeeze")
        return causes

    def some_events(self, most, user=None):
        events = [event for event in self.events if user is None or event.rings == "u"]
        return self.random.sample(events, self.random.randint(1, min(most, len(events))))

    def some_cpus(self, session):
        session.cpus = set(self.on_cpu) if (every := self.chance(0.3)) else {self.pick(self.on_cpu) for _ in range(2)}
        session.target = {"cpus": "all" if every else ",".join(map(str, sorted(session.cpus)))}

    def attach(self, session):
        """The daemon lists threads from /proc, so it finds simulated ones only with their process."""
        ((kind, pids),) = session.target.items()
        session.tasks = {tid for tid, process in self.process_of.items() if (process if kind == "pid" else tid) in pids}

    def open(self, on_cpus=None, form="{}", most=8, pinned=False, sampled=False, raced=False):
        if len(self.sessions) >= SESSIONS_MAX:
            return False
        on_cpus = self.chance(0.5) if on_cpus is None else on_cpus
        number = self.random.randrange(2 if on_cpus or pinned else 3)
        client, user = self.clients[number], USERS[number]
        session = Session(next(self.labels), self.some_events(most, user), {}, client, pinned=pinned)
        params = {"start": self.pick(["now", "now", "now", "manual", "now" if on_cpus else "exec"])}
        if on_cpus:
            self.some_cpus(session)
            params["per_cpu"] = True
        else:
            params["inherit"] = session.inherit = self.chance(0.7)
            pids = self.pids[-1:] if user else self.random.sample(self.pids, self.random.randint(1, 2))
            session.target = {self.pick(["pid", "pid", "tid"]) if session.inherit else "tid": pids}
            self.attach(session)
        session.waiting = set(session.tasks) if params["start"] == "exec" else set()
        session.running, session.begun = params["start"] != "manual", params["start"] == "now"
        if not sampled and self.chance(0.4):
            params["name"], session.client = session.label, None
        events = form.format(",".join(
            f"{event.name}/period={event.rate * self.pick([1700, 9001, 60_000])}/{event.rings}" if sampled
            else f"{event}{'D' * pinned}" for event in session.events))
        ((kind, place),) = session.target.items()
        self.note(" ", session.label, "of client", number, events, kind, *([place] if on_cpus else place), params)
        try:
            if sampled:
                session.sampling = True
                session.sampling = Sampling(client, events, session.target, params)
                session.id = session.sampling.id
            else:
                opened = self.call(client, session, raced, "open", events=[events], target=session.target, **params)
                session.id = opened["session"]
        except Refusal as refusal:
            return self.check_refusal(refusal, session, pinned, grouped=form != "{}")
        self.sessions.append(session)
        return session

    def call(self, client, about, raced, verb, **params):
        """If it is raced, the machine goes on between two of the daemon's requests to the module."""
        if raced:
            self.do("pause", self.random.randint(1, self.pick([4, 12, 40])))
        client.send(request(f"session.{verb}", **params))
        if raced:
            self.subject = [about]
            self.go_on_alone(["tick", "tick", "switch", "exit", "offline", "online"], 4)
            self.subject = []
        if "error" in (reply := client.reply()):
            raise Refusal(reply["error"])
        return reply["result"]

    def race(self):
        """The other sessions must not notice.  This one's own count is anyone's guess, until a reset."""
        session = self.pick([self.open, self.open, self.start, self.stop, self.close])(raced=True)
        if session in self.sessions:
            if session.target.get("cpus") == "all":
                session.gain(self.on_cpu)
            self.reset(session)
        return session

    def check_refusal(self, refusal, session, pinned, grouped=False):
        self.note("  refused:", refusal.name)
        assert refusal.name in ("busy", "bad-event") and (pinned or grouped or self.lost), refusal.message
        # An event that is named twice shares one counter, but a group must have room for each member.
        repeats = len(session.events) - len(set(session.events)) if grouped else 0
        assert not self.fits([session, *self.sessions], spare=repeats), refusal.message
        return False

    def open_on_cpus(self):
        return self.open(True)

    def open_on_tasks(self):
        return self.open(False)

    def open_group(self):
        return self.open(form="{{{}}}", most=4)

    def open_pinned(self):
        return self.open(most=2, pinned=True)

    def open_sampling(self):
        return self.open(most=2, sampled=True)

    def control(self, verb, session=None, raced=False):
        """Returns the session, if there was one and the daemon agreed."""
        if not (own := [each for each in self.sessions if not each.standing and not (raced and each.sampling)]):
            return False
        session = session or self.pick(own)
        self.note(" ", verb, session.label)
        if session.sampling and verb == "close":
            self.read(session)
        try:
            self.call(session.client or self.clients[0], session, raced, verb, session=session.id)
        except Refusal as refusal:
            assert verb == "start", refusal.message
            return self.check_refusal(refusal, session, session.pinned)
        session.save()
        return session

    def start(self, raced=False):
        """One that has begun with one task's exec is left as it is, and waits for the others'."""
        if (session := self.control("start", None, raced)) and not (session.running and session.begun):
            session.running, session.begun, session.waiting = True, True, set()
        return session

    def stop(self, raced=False):
        if session := self.control("stop", None, raced):
            session.running = False
        return session

    def reset(self, session=None):
        if session := self.control("reset", session):
            session.reset()
        return session

    def close(self, session=None, raced=False):
        if session := self.control("close", session, raced):
            self.sessions.remove(session)
        return session

    def close_all(self):
        for session in list(self.sessions):
            self.read(session)
            if not session.standing:
                self.close(session)
        self.sessions.clear()
        self.configure()

    def kill_client(self):
        """It goes in the middle of a request."""
        number = self.random.randrange(len(USERS))
        client = self.clients[number]
        self.note("  client", number)
        client.send(b'{"jsonrpc":"2.0","id":1,"meth')
        client.close()
        self.sim.status()
        self.sessions = [session for session in self.sessions if session.client is not client]
        self.clients[number] = self.connect(self.sim.daemon, **who(USERS[number]))

    def configure(self, mistake=""):
        lines = [f"slice-ms {self.pick([1, 4, 20])}", *(each.standing for each in self.sessions if each.standing)]
        self.note(" ", lines, mistake)
        kept = self.config.read_text()
        self.config.write_text("\n".join([*lines, mistake, ""]))
        self.sim.daemon.reload("keeping the old" if mistake else "reloaded")
        if mistake:
            self.config.write_text(kept)

    def reload(self):
        self.sessions = [session for session in self.sessions if not session.standing or self.chance(0.6)]
        if not self.lost and self.chance(0.7):
            session = Session(label := next(self.labels), self.some_events(4), {}, id=f"system/{label}")
            self.some_cpus(session)
            where = "-a" if session.target["cpus"] == "all" else f"-C {session.target['cpus']}"
            session.standing = f"session {label} -e {','.join(map(str, session.events))} -A {where}"
            self.sessions.append(session)
        self.configure()

    def reload_badly(self):
        self.configure(self.pick(["slice-ms 0", "session bad -e cycles:no-such-modifier -a"]))

    def kill_daemon(self):
        """It dies some way into opening a session, and the module must clear up."""
        self.do("pause", self.random.randint(1, 25))
        target = self.pick([{"cpus": "all"}, {"pid": self.pids}])
        self.clients[0].send(request("session.open", events=list(map(str, self.events)), target=target))
        self.do("crash")
        self.check_conduct()
        self.check_nothing_is_held()
        self.sim.daemon.kill()
        for session in self.sessions:
            session.work = session.saved.copy()
        self.come_back()

    def restart(self):
        self.sim.daemon.stop()
        for session in self.sessions:
            session.save()
        self.come_back()

    def come_back(self):
        """Named sessions do, and find their processes anew."""
        for client in self.clients:
            client.close()
        self.microseconds += self.pick([0, 1, 50_000])
        self.held, self.thieves, self.lost, self.unnoticed = {}, set(), set(), set()
        self.sessions = [session for session in self.sessions if session.client is None]
        self.boot()
        self.seen["session that came back"] += len(self.sessions)
        for session in self.sessions:
            session.come_back()
            if session.target.get("cpus") == "all":
                session.cpus |= set(self.on_cpu)
            elif session.tasks:
                self.attach(session)

    def read(self, session):
        reading = self.sim.client.call("session.read", session=session.id)
        self.note(" ", session.label, json.dumps(reading["counts"], separators=(",", ":")))
        session.offline = bool(session.cpus) and not session.cpus & set(self.on_cpu)
        states = session.check_reading(reading)
        self.seen.update(state for state, row in zip(states, reading["counts"]) if row["raw"] != "0")
        if session.sampling:
            self.note(" ", session.label, session.check_samples(reading, len(self.held)))
            self.seen["sample"] += len(session.sampling.of("sample")) > 0

    def add_new_cpus(self):
        """The simulator does not announce a CPU, so a session on all of them finds it when it is read."""
        for session in self.sessions:
            if session.target.get("cpus") == "all" and not session.cpus >= set(self.on_cpu):
                session.gain(self.on_cpu)
                self.read(session)

    def check_counters(self):
        """On a CPU that runs no watched task, what the daemon says it counts must have a counter to itself."""
        lines = self.sim.client.call("counters.list")["hardware"]
        noticed = {(cpu, line["counter"]) for line in lines for cpu in numbers_in(line.get("cpus", ""))
                   if line["state"] in ("held", "stolen")}
        self.unnoticed -= noticed
        if not self.sessions:
            self.lost, self.unnoticed = set(self.thieves), set()
        cpu = self.pick(self.on_cpu)
        selects = [select for select in self.sim.do("selects", cpu)["general"] if select & INTERRUPT]
        if not any(session.sampling for session in self.sessions):
            assert len(set(selects)) == len(selects), f"an event has two counters on CPU {cpu}: {selects}"
        if self.unnoticed or any(self.on_cpu[cpu] in session.tasks for session in self.sessions):
            return
        here = {session.label for session in self.sessions if cpu in session.cpus}
        ids = {session.id for session in self.sessions if cpu in session.cpus}
        promised = Counter(
            int(line["select"], 16) | ENABLE | INTERRUPT for line in lines
            if line["state"] == "counting" and "F" not in line["counter"] and not self.lost
            and any(client["session"] in ids or client["name"] in here for client in line["clients"]))
        assert promised <= Counter(select | ENABLE for select in selects), f"CPU {cpu} has {selects} for {lines}"
        self.seen["counter looked at"] += len(promised)

    def step(self):
        (name,) = self.random.choices(list(self.steps), list(self.steps.values()))
        self.note(name)
        if getattr(self, name)() is not False:
            self.seen[name] += 1
        self.add_new_cpus()
        self.check_conduct()
        self.check_counters()
        if not self.sessions:
            self.check_nothing_is_held()
        for session in self.sessions:
            if self.chance(self.read_share):
                self.read(session)

    def finish(self):
        self.note("finish")
        self.close_all()
        self.check_conduct()
        self.check_nothing_is_held()
        assert self.sim.client.sessions() == []
        wait_for(lambda: not list(self.state.glob("[0-9]*")), "the state files to go")
        self.run(10_000_000)  # the daemon keeps its watch on the host's tasks for a while
        assert self.sim.daemon.perf_descriptors() == 0
        self.sim.daemon.stop()


def who(user):
    return {"user": user} if user else {}


def sorted_pids(workload):
    """The daemon takes tasks in the order of their numbers, which now and then start again."""
    pids = [Pid(workload(**who(user)).pid) for user in USERS]
    return pids if pids == sorted(pids) else sorted_pids(workload)


def numbers_in(text):
    """As in a list of CPUs: 0-2,5."""
    ranges = [part.split("-") for part in text.split(",") if part]
    return [n for ends in ranges for n in range(int(ends[0]), int(ends[-1]) + 1)]

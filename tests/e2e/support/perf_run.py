# SPDX-License-Identifier: BSD-2-Clause
"""A seeded random run of the shipping daemon on a real kernel, which is the host's or the guest's.

The machine is a perf_host.Host, or the like of it in tests/guest/test_perf_source.py.
"""

import os
import random
import time
from collections import Counter

from client import Refusal
from perf_truth import DURATION, FAULT_EVENTS, Account, Task
from random_run import numbers_in

CHOSEN_SEEDS = numbers_in(os.environ.get("PMCD_SEEDS", ""))

# Steps and their weights.  Those of a trouble are taken only in the runs that have it.
STEPS = {"work": 12, "new_process": 1, "fork": 3, "thread": 2, "exit": 3, "open_on_tasks": 4,
         "open_on_cgroup": 2, "close": 1, "stop": 2, "start": 3, "reset": 2, "join_cgroup": 2}
TROUBLES = {
    "cgroups": {"remake_cgroup": 4},
    "haste": {"rush_into_cgroup": 3},
    "restarts": {"restart": 2, "kill": 2},
    "storms": {"attach_in_fork_storm": 3, "attach_in_thread_storm": 2, "attach_in_churn": 1},
    "endings": {"end_target": 2},
    "absence": {"remove_cgroup": 3, "make_cgroup": 3},
    "stalls": {"stall": 3},
    "hotplug": {"hotplug": 5, "open_on_cpus": 4},
    "throttling": {"open_sampling": 4},
    "moves": {"move_backend": 3, "command_in_moves": 2, "open_on_cpus": 1},
}

CGROUPS = ["a", "b", "c"]
TASKS_MAX = 12
STORM_MAX = 200
CROWD = 50
FLOPS_PER_PAGE = 5000
SHORT_PERIOD, LONG_PERIOD = 2000, 10**12


def expected_steps(machine_class):
    return [*STEPS, *(step for trouble in machine_class.TROUBLES for step in TROUBLES[trouble])]


def run_seed(seed, machine, length, folder, test_file):
    """Returns how often each thing happened."""
    path = folder / f"seed-{seed}"
    try:
        with path.open("w", buffering=1) as log:
            run = PerfRun(seed, machine, log)
            for _ in range(length):
                run.step()
            run.finish()
    except Exception as failure:
        ending = "".join(path.read_text().splitlines(keepends=True)[-12:])
        failure.add_note(f"Seed {seed} failed.  The transcript is {path}, which ends:\n{ending}To replay it:\n"
                         f"    PMCD_SEEDS={seed} /usr/bin/python3 -m pytest {test_file}")
        raise
    path.unlink()
    return run.seen


class PerfRun:
    """A step is a method, which returns False if it cannot be taken now."""

    def __init__(self, seed, machine, log):
        self.random, self.machine, self.log = random.Random(seed), machine, log
        # Half the seeds have only one trouble, so that a failure points to its cause.
        turn = seed % (2 * len(machine.TROUBLES))
        self.troubles = machine.TROUBLES[turn:turn + 1] or [each for each in machine.TROUBLES if self.chance(0.7)]
        self.weights = dict(STEPS)
        for trouble in self.troubles:
            self.weights.update(TROUBLES[trouble])
        self.note("troubles:", *self.troubles)
        self.seen = Counter()
        self.tasks, self.accounts, self.paths = [], [], {}
        self.cgroups, self.unattached = [], set()
        self.online = list(machine.cpus)
        self.names = 0
        self.backend = "perf"
        self.down = False

        for name in CGROUPS[:2]:
            self.create_cgroup(name)
        if "hotplug" in self.troubles:
            self.set_online(machine.cpus[-1], False)
        config = f"session pattern -e page-faults -G {machine.cgroup_name('*')}\n"
        if self.chance(0.5):
            config += f"session literal -e page-faults -G {machine.cgroup_name('a')}\n"
            self.accounts.append(Account("system/literal", ["page-faults"], cgroup="a"))
        machine.configure(config)
        machine.start_daemon(self.backend)
        self.new_process()
        self.read_all()

    def chance(self, probability):
        return self.random.random() < probability

    def note(self, *words):
        print(*words, file=self.log)

    def order(self, *words):
        answer = self.machine.order(*words)
        self.note("   ", *words, "->", answer)
        return answer

    def call(self, user, method, **params):
        self.note("   ", user, method, params)
        return self.machine.call(user, method, **params)

    def take(self, name):
        self.note(name)
        if getattr(self, name)() is not False:
            self.seen[name] += 1

    def step(self):
        self.take(self.random.choices(list(self.weights), list(self.weights.values()))[0])
        self.note_targets()
        # A reading makes the daemon catch up, which can hide a fault.
        if self.chance(0.4):
            self.read_all()

    def finish(self):
        for _ in range(3):
            self.work()
        self.read_all()
        while self.tasks:
            self.end(self.tasks[-1])
        self.read_all()

    # Readings.

    def note_targets(self):
        for account in self.every_account():
            if account.tasks is not None:
                present = bool(account.tasks)
            else:
                present = account.cgroup in (None, *self.cgroups) and account.cgroup not in self.unattached
                present &= account.cpus is None or bool(set(account.cpus) & set(self.online))
            account.has_counted |= account.running and present

    def every_account(self):
        return [*self.accounts, *self.paths.values()]

    def read(self, user, key):
        asked_at = time.monotonic_ns()
        return self.machine.call(user, "session.read", session=key), asked_at

    def judge(self, account, reading, rows, asked_at):
        self.note("    read", account.key, account.cgroup or "", "exited" * reading.get("exited", False),
                  *(f"{row['event']}={row['value']} {row['state']} {row.get('reason', '')}" for row in rows))
        states = account.check(reading, rows, asked_at)
        self.seen += states
        self.seen["exited"] += reading.get("exited", False)
        self.seen["exact above zero"] += sum(row["state"] == "exact" and row["value"] != "0" for row in rows
                                             if row["event"] != DURATION)

    def read_all(self):
        self.note_targets()
        for account in self.accounts:
            reading, asked_at = self.read(account.owner, account.key)
            if account.tasks == [] and not reading.get("exited"):
                self.note("    waiting for", account.key, "to say exited")
                self.machine.wait_for(lambda: self.read(account.owner, account.key)[0].get("exited"), "exited")
                reading, asked_at = self.read(account.owner, account.key)
            self.judge(account, reading, reading["counts"], asked_at)
        self.read_pattern()
        self.unattached.clear()

    def read_pattern(self):
        """Its rows may take a moment to follow the cgroups."""

        def caught_up():
            reading, _ = self.read("root", "system/pattern")
            rows = {row["cgroup"].rpartition("/")[2]: row for row in reading["counts"]}
            present = {each["cgroup"].rpartition("/")[2] for each in reading["cgroups"]["list"] if "removed" not in each}
            return present == {*self.cgroups, "(rest)"} and (reading, rows)

        reading, rows = self.machine.wait_for(caught_up, "a row for each cgroup")
        for name, account in self.paths.items():
            if name in rows or account.epoch is not None:
                self.judge(account, reading, [rows[name]], None)

    # Tasks.

    def some_task(self):
        """Mostly one that a session covers."""
        covered = [task for task in self.tasks if any(task in (each.tasks or ()) for each in self.accounts)]
        return self.random.choice(covered if covered and self.chance(0.7) else self.tasks)

    def threads_of(self, task):
        return [each for each in self.tasks if each.process is task.process]

    def last_thread(self, task):
        return self.threads_of(task)[-1]

    def some_work(self):
        """The words of an order, and what they add to each event."""
        pages = self.random.randint(10, 60)
        flops = pages * FLOPS_PER_PAGE if self.machine.hardware_event else 0
        amounts = {"page-faults": pages, "minor-faults": pages, self.machine.hardware_event: flops}
        return (self.random.choice(self.online), pages, flops), amounts

    def credit(self, account, amounts, least=1, most=1):
        throttled = account.period == SHORT_PERIOD
        if throttled:
            account.trouble("throttling")
        account.add(amounts, least, most, missable=self.down or throttled or account.cgroup in self.unattached)

    def work(self, task=None):
        task = task or self.some_task()
        words, amounts = self.some_work()
        self.order("work", task.tid, *words)
        for account in self.every_account():
            if account.covers(task, words[0]):
                self.credit(account, amounts)
        self.touch_cgroup(task.cgroup)

    def new_process(self):
        if len(self.tasks) >= TASKS_MAX:
            return False
        self.tasks.append(Task(self.order("new")))

    def create(self, verb):
        if len(self.tasks) >= TASKS_MAX:
            return False
        parent = self.some_task()
        # Nothing tells a later daemon which thread of a process made another.
        if self.down and verb == "thread" and any(
                account.on_thread and set(account.tasks) & set(self.threads_of(parent)) for account in self.accounts):
            return False
        child = Task(self.order(verb, parent.tid), parent.process if verb == "thread" else None, parent.cgroup)
        self.tasks.append(child)
        for account in self.accounts:
            if account.inherit and parent in (account.tasks or ()):
                account.tasks.append(child)

    def fork(self):
        return self.create("fork")

    def thread(self):
        return self.create("thread")

    def end(self, task):
        self.order("exit", task.tid)
        for tasks in (self.tasks, *(account.tasks for account in self.accounts)):
            if task in (tasks or ()):
                tasks.remove(task)

    def exit(self):
        if len(self.tasks) == 1:
            return False
        task = self.some_task()
        self.end(task if task.leader else self.last_thread(task))

    def end_target(self):
        """All the tasks of a session end, and it is reset."""
        if not (account := self.some_session(lambda each: each.tasks)):
            return False
        self.tasks.append(Task(self.order("new")))
        while account.tasks:
            self.end(self.last_thread(account.tasks[-1]))
        self.read_all()
        self.reset(account)

    # Cgroups.

    def create_cgroup(self, name):
        self.note("    mkdir", name)
        self.machine.make_cgroup(name)
        self.cgroups.append(name)
        self.unattached.add(name)
        self.paths.setdefault(name, Account("system/pattern", ["page-faults"], cgroup=name))

    def delete_cgroup(self, name):
        for task in self.tasks:
            if task.cgroup == name:
                self.put(task, None)
        self.note("    rmdir", name)
        self.machine.remove_cgroup(name)
        self.cgroups.remove(name)
        # If it has never had a row, one may begin with its next life.
        if self.paths[name].epoch is None:
            self.paths[name].truths["page-faults"].low = 0

    def touch_cgroup(self, name):
        """Something may have run in it."""
        for account in self.every_account():
            if name in self.unattached and account.cgroup == name:
                account.trouble("a cgroup that was in use before pmcd saw it")

    def put(self, task, name):
        self.note("    move", task.process.tid, "to", name)
        self.machine.join_cgroup(task.process.tid, name)
        for each in self.threads_of(task):
            each.cgroup = name
        self.touch_cgroup(name)

    def join_cgroup(self):
        if not self.cgroups:
            return False
        self.put(self.some_task(), self.random.choice(self.cgroups))

    def make_cgroup(self):
        if not (absent := [name for name in CGROUPS if name not in self.cgroups]):
            return False
        self.create_cgroup(self.random.choice(absent))
        if not self.down and self.chance(0.7):
            self.read_all()

    def remove_cgroup(self):
        if not self.cgroups:
            return False
        self.delete_cgroup(self.random.choice(self.cgroups))

    def remake_cgroup(self):
        if not self.cgroups:
            return False
        name, task = self.random.choice(self.cgroups), self.some_task()
        self.delete_cgroup(name)
        self.create_cgroup(name)
        self.read_all()
        self.put(task, name)
        self.work(task)

    def rush_into_cgroup(self):
        """The daemon is held still, so that it surely loses the race."""
        name, task = self.random.choice(CGROUPS), self.some_task()
        with self.machine.stalled():
            if name in self.cgroups:
                self.delete_cgroup(name)
            self.create_cgroup(name)
            self.put(task, name)
            self.work(task)
        self.read_all()

    # Sessions.

    def some_session(self, suits=lambda account: True):
        found = [account for account in self.accounts if not account.standing and suits(account)]
        return self.random.choice(found) if found else None

    def some_events(self, hardware=True):
        events = self.random.choice([FAULT_EVENTS, FAULT_EVENTS, FAULT_EVENTS[:1]])
        return events + [self.machine.hardware_event] * bool(hardware and self.machine.hardware_event)

    def make_room(self):
        if len(self.accounts) > self.machine.SESSIONS_MAX:
            self.close()

    def open(self, events, target, owner="root", absent=False, manual=None, period=None, **covered):
        self.make_room()
        params = {"events": events, "target": target}
        if absent:
            try:
                self.call(owner, "session.open", **params)
                raise AssertionError("an unnamed session was opened on a target that is not there")
            except Refusal as refusal:
                assert refusal.name == "no-target"
            self.seen["waiting session"] += 1
        if period:
            params["sample"] = {"period": period}
        elif absent or self.chance(0.7):
            self.names += 1
            params["name"] = f"s{self.names}"
        if manual := self.chance(0.15) if manual is None else manual:
            params["start"] = "manual"
        if not covered.get("inherit", True):
            params["inherit"] = False
        session = self.call(owner, "session.open", **params)["session"]
        account = Account(params.get("name", session), events, owner=owner, running=not manual, period=period,
                          **covered)
        self.accounts.append(account)
        self.seen[f"session of {owner}"] += 1
        return account

    def open_on_tasks(self):
        task, owner = self.some_task(), self.random.choice(self.machine.USERS)
        events = self.some_events() + [DURATION] * (self.chance(0.3) and self.machine.SHARES_CLOCK)
        if self.chance(0.2):
            target, tasks = {"tid": task.tid}, [task]
        else:
            target, tasks = {"pid": task.process.tid}, self.threads_of(task)
        self.open(events, target, owner, tasks=tasks, inherit=self.chance(0.9)).on_thread = "tid" in target

    def open_on_cgroup(self):
        name = self.random.choice(CGROUPS if "absence" in self.troubles else self.cgroups)
        target, cpus = {"cgroup": self.machine.cgroup_name(name)}, None
        if self.chance(0.2):
            cpus = [self.random.choice(self.online)]
            target["cpus"] = str(cpus[0])
        if name in self.unattached:
            self.read_all()
        # The module cannot count a cgroup, so that one would keep the backend from moving.
        self.open(self.some_events(hardware="moves" not in self.troubles), target, cgroup=name, cpus=cpus,
                  absent=name not in self.cgroups)

    def open_on_cpus(self):
        cpu = self.random.choice([None, None, None, *self.machine.cpus[1:]])
        self.open([self.machine.hardware_event], {"cpus": "all" if cpu is None else str(cpu)},
                  cpus=None if cpu is None else [cpu], absent=cpu not in (None, *self.online))

    def open_sampling(self):
        task, period = self.some_task(), self.random.choice([SHORT_PERIOD, SHORT_PERIOD, LONG_PERIOD])
        account = self.open([self.machine.hardware_event], {"pid": task.process.tid}, manual=False, period=period,
                            tasks=self.threads_of(task))
        self.work(task)
        (sampling,) = self.call("root", "session.flush", session=account.key)["sampling"]
        self.seen["throttled"] += sampling["throttled"] != "0"

    def close(self):
        if not (account := self.some_session()):
            return False
        self.call(account.owner, "session.close", session=account.key)
        self.accounts.remove(account)

    def stop(self):
        if not (account := self.some_session(lambda each: each.running)):
            return False
        self.call(account.owner, "session.stop", session=account.key)
        account.running, account.timed_at = False, None

    def start(self):
        if not (account := self.some_session(lambda each: not each.running and each.tasks != [])):
            return False
        self.call(account.owner, "session.start", session=account.key)
        account.running = True

    def reset(self, account=None):
        if not (account := account or self.some_session(lambda each: each.tasks != [])):
            return False
        self.call(account.owner, "session.reset", session=account.key)
        account.restart_totals()

    # Storms.

    def attach_in_storm(self, threads, life_us=0):
        """A child born while the session is being opened may be counted or not.  A thread must be, if it is exact."""
        self.make_room()
        task, owner = self.some_task(), self.random.choice(self.machine.USERS)
        others = self.every_account()
        # The more threads there are, the longer the opening takes.
        self.machine.add_threads(task.tid, CROWD)
        self.order("storm", task.tid, int(threads), 500 if life_us else 200, life_us, 10**6 if life_us else STORM_MAX)
        before = self.order("born")
        account = self.open(FAULT_EVENTS, {"pid": task.process.tid}, owner, manual=False, tasks=self.threads_of(task))
        after, born = self.order("born"), self.order("calm")
        self.seen["birth during an opening"] += after > before
        if threads:
            account.trouble("threads that start faster than they can be listed")
        self.touch_cgroup(task.cgroup)
        words, amounts = self.some_work()
        self.order("release", *words)
        if life_us:
            born = 0
        for other in others:
            if other.covers(task, words[0]) and other.inherit:
                self.credit(other, amounts, CROWD + born, CROWD + born)
        # A birth is counted a moment after it happens.
        least, most = (born, born) if threads else (max(0, born - after - 1), born - before)
        self.credit(account, amounts, CROWD, CROWD)
        account.add(amounts, least, most, missable=threads)
        self.read_all()

    def attach_in_fork_storm(self):
        self.attach_in_storm(threads=False)

    def attach_in_thread_storm(self):
        self.attach_in_storm(threads=True)

    def attach_in_churn(self):
        self.attach_in_storm(threads=True, life_us=5000)

    # The daemon.

    def take_some(self, names):
        for name in self.random.choices(names, k=self.random.randint(0, 5)):
            self.take(name)

    def stall(self):
        with self.machine.stalled():
            self.take_some(["work", "work", "fork", "thread", "exit", "join_cgroup"])

    def restart(self, kill=False):
        """No task ends meanwhile: nothing could tell a later daemon whose child an unseen orphan was."""
        # Births are dated to a clock tick, and an orphan from the last one could be anybody's.
        time.sleep(1 / os.sysconf("SC_CLK_TCK"))
        if kill:
            self.read_all()
            self.take_some(["work"])
        self.machine.stop_daemon(kill)
        self.down = True
        self.accounts = [account for account in self.accounts if account.named]
        for account in self.every_account():
            account.trouble("restart")
            if kill:
                account.lose_unread()
        self.take_some(["work", "work", "fork", "thread", *TROUBLES["absence"]] if "absence" in self.troubles else
                       ["work", "work", "fork", "thread"])
        self.machine.start_daemon(self.backend)
        self.down = False
        self.read_all()

    def kill(self):
        self.restart(kill=True)

    # The guest's machine.

    def set_online(self, cpu, online):
        self.note("    CPU", cpu, "online" if online else "offline")
        self.machine.set_online(cpu, online)
        self.online = sorted({*self.online, cpu} if online else {*self.online} - {cpu})

    def hotplug(self):
        cpu = self.random.choice(self.machine.cpus[1:])
        self.set_online(cpu, cpu not in self.online)
        for account in self.every_account():
            # On a CPU that has just come, a task could fork or exec before pmcd is there to see it.
            if cpu in (self.online if account.tasks is not None else account.cpus or [cpu]):
                account.trouble("hotplug")
        self.read_all()

    def disturb_hardware(self):
        for account in self.accounts:
            account.trouble("backend move", [self.machine.hardware_event])

    def move_backend(self):
        self.backend = "kmod" if self.backend == "perf" else "perf"
        self.call("root", "backend.set", backend=self.backend)
        self.disturb_hardware()

    def command_in_moves(self):
        """It takes as long as twenty other steps, so a run has it only once."""
        if self.seen["command_in_moves"]:
            return False
        (_, _, flops), amounts = self.some_work()
        self.disturb_hardware()
        for row in self.machine.commands_in_moves(2, flops, self.backend):
            self.note("    command", row)
            assert row["state"] != "exact" or int(row["value"]) == flops, f"the command did {flops}"
            for account in self.accounts:
                if account.covers(Task(0), 0):
                    account.add(amounts, missable=True)

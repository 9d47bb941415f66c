/* SPDX-License-Identifier: BSD-2-Clause */

/* The control socket's commands. */

#include <stdio.h>
#include <stdlib.h>

#include "core/cpus.h"
#include "tests/sim/control.h"
#include "tests/sim/sim.h"

#define NUMBERS_MAX 2
#define FIXED_CONTROL_MSR 0x38d

/* A command's arguments, checked, and its reply. */
struct call {
	int cpu;
	struct cpus cpus;
	struct sim_task *task;
	enum pmu_ring ring;
	enum pmu_signal signal;
	enum pmu_writes writes;
	uint32_t msr;
	uint64_t number[NUMBERS_MAX];
	int numbers;
	json_t *reply;
};

static const char *const ring_names[PMU_RINGS] = { "kernel", "user" };
static const char *const writes_names[] = { "work", "refused", "dropped" };

static void
put(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, json_integer((json_int_t)number));
}

static void
put_hex(json_t *object, const char *key, uint64_t bits)
{
	json_object_set_new(
	    object, key, json_sprintf("%llx", (unsigned long long)bits));
}

static void
put_truth(json_t *reply, uint64_t truth[PMU_RINGS][PMU_SIGNALS])
{
	for (int ring = 0; ring < PMU_RINGS; ring++) {
		json_t *counts = json_object();

		for (int i = 0; i < PMU_SIGNALS; i++)
			put(counts, pmu_signal_names[i], truth[ring][i]);
		json_object_set_new(reply, ring_names[ring], counts);
	}
}

static void
do_advance(struct call *call)
{
	control_advance(call->number[0]);
}

static void
do_stall(struct call *call)
{
	sim_advance(call->number[0]);
}

static void
do_follow(struct call *call)
{
	loop_follow(call->number[0] != 0);
}

static void
do_pause(struct call *call)
{
	control_pause(call->number[0]);
}

static void
do_resume(struct call *call)
{
	(void)call;
	control_resume();
}

/* The kernel closes a dead process's descriptors. */
static void
do_crash(struct call *call)
{
	(void)call;
	control_pause(0);
	pmk_close();
}

static void
do_hold(struct call *call)
{
	struct sim_cpu *cpu = &sim.cpus[call->cpu];
	bool late = cpu->nmi_pending && call->number[0] == 0;

	cpu->nmi_held = call->number[0] != 0;
	if (late)
		sim_nmi(call->cpu);
	put(call->reply, "late", late);
}

static void
do_rate(struct call *call)
{
	CPUS_FOREACH(cpu, &call->cpus)
		if (cpu < sim.ncpus)
			sim.cpus[cpu].rates[call->ring][call->signal] =
			    call->number[0];
}

static void
do_raise(struct call *call)
{
	if (!pmu_raise(sim.pmu, call->number[0], call->signal, call->number[1]))
		json_object_set_new(call->reply, "error",
		    json_string("not an event's bits, or too many rates"));
}

static void
do_execute(struct call *call)
{
	sim_execute(call->cpu, call->ring, call->number[0]);
}

static void
do_spawn(struct call *call)
{
	sim_spawn(call->number[0], call->number[1]);
}

static void
do_switch(struct call *call)
{
	sim_switch(call->cpu, call->task);
}

static void
do_fork(struct call *call)
{
	sim_fork(call->task, call->number[0], false);
}

static void
do_clone(struct call *call)
{
	sim_fork(call->task, call->number[0], true);
}

static void
do_exec(struct call *call)
{
	sim_exec(call->task, call->number[0] != 0);
}

static void
do_exec_before(struct call *call)
{
	control_exec_before(call->task, call->number[0]);
}

static void
do_exit(struct call *call)
{
	sim_exit(call->task);
}

static void
do_offline(struct call *call)
{
	sim_offline(call->cpu);
}

static void
do_online(struct call *call)
{
	CPUS_FOREACH(cpu, &call->cpus)
		if (cpu < sim.ncpus && !sim.cpus[cpu].online)
			sim_online(cpu);
}

static void
do_peek(struct call *call)
{
	uint64_t value;

	pmu_peek(sim.pmu, call->cpu, call->msr, &value);
	put_hex(call->reply, "value", value);
}

static void
do_selects(struct call *call)
{
	json_t *selects = json_array();
	uint64_t value;

	for (int n = 0; pmu_peek(sim.pmu, call->cpu,
		 pmu_select_msr(sim.pmu, call->cpu, n), &value);
	     n++)
		json_array_append_new(selects, json_integer((json_int_t)value));
	json_object_set_new(call->reply, "general", selects);
	pmu_peek(sim.pmu, call->cpu, FIXED_CONTROL_MSR, &value);
	put(call->reply, "fixed", value);
}

static void
do_poke(struct call *call)
{
	pmu_poke(sim.pmu, call->cpu, call->msr, call->number[0]);
}

static void
do_writes(struct call *call)
{
	pmu_set_writes(sim.pmu, call->writes);
}

static void
do_perf(struct call *call)
{
	if (call->number[0] != 0)
		put(call->reply, "opened", sim_perf_open());
	else
		sim.perf_has_pmu = false;
}

static void
do_perf_before(struct call *call)
{
	sim.perf_before_call = (int)call->number[0];
}

static void
do_can_yield(struct call *call)
{
	sim.watch = call->number[0] != 0 ? PMK_CAN_YIELD : PMK_CAN_WATCH;
}

static void
do_cpu_truth(struct call *call)
{
	uint64_t sums[PMU_RINGS][PMU_SIGNALS] = { 0 };

	for (int cpu = 0; cpu < sim.ncpus; cpu++)
		for (int ring = 0; ring < PMU_RINGS; ring++)
			for (int i = 0; i < PMU_SIGNALS; i++)
				sums[ring][i] += cpus_has(&call->cpus, cpu) *
				    sim.cpus[cpu].truth[ring][i];
	put_truth(call->reply, sums);
}

/* Until then, a task that has ended is kept for its true counts. */
static void
do_reap(struct call *call)
{
	if (!call->task->exiting)
		sim_exit(call->task);
	for (int cpu = 0; cpu < sim.ncpus; cpu++)
		if (sim.cpus[cpu].task == call->task)
			sim_switch(cpu, NULL);
	TAILQ_REMOVE(&sim.tasks, call->task, link);
	free(call->task);
}

static void
do_task_truth(struct call *call)
{
	put_truth(call->reply, call->task->truth);
}

static void
do_events(struct call *call)
{
	for (int i = 0; i < PMU_SIGNALS; i++)
		if (pmu_event_bits(sim.pmu, call->cpu, i) != 0)
			put_hex(call->reply, pmu_signal_names[i],
			    pmu_event_bits(sim.pmu, call->cpu, i));
}

static void
do_status(struct call *call)
{
	const struct pmu_record *record = pmu_record(sim.pmu);
	int programmed = 0, timers = 0;

	for (int cpu = 0; cpu < sim.ncpus; cpu++) {
		programmed += pmu_is_programmed(sim.pmu, cpu);
		timers += sim.cpus[cpu].timer != 0;
	}
	put(call->reply, "now", sim.now);
	put(call->reply, "faults", record->faults);
	put(call->reply, "misuses", record->misuses);
	json_object_set_new(call->reply, "last", json_string(record->last));
	put(call->reply, "programmed", programmed);
	put(call->reply, "timers", timers);
	put(call->reply, "reservations", sim.reservations);
	put(call->reply, "allocations", sim.allocations);
	put(call->reply, "requests", control_requests());
	put(call->reply, "reads", sim.reads);
	put(call->reply, "writes", sim.writes);
	put(call->reply, "calls", sim.calls);
	put(call->reply, "ticks", sim.ticks);
	put(call->reply, "nmis", sim.nmis);
	put(call->reply, "unknown_nmis", sim.unknown_nmis);
}

/* clang-format off */
/* Each word of a usage says how to take an argument; see take(). */
static const struct command {
	const char *name, *usage;
	void (*run)(struct call *);
} commands[] = {
	{ "advance", "number", do_advance },
	{ "stall", "number", do_stall },
	{ "follow", "number", do_follow },
	{ "pause", "number", do_pause },
	{ "resume", "", do_resume },
	{ "crash", "", do_crash },
	{ "hold", "cpu number", do_hold },
	{ "rate", "cpus ring signal number", do_rate },
	{ "raise", "number signal number", do_raise },
	{ "execute", "cpu ring number", do_execute },
	{ "spawn", "number number", do_spawn },
	{ "switch", "cpu live-task", do_switch },
	{ "idle", "cpu", do_switch },
	{ "fork", "live-task number", do_fork },
	{ "clone", "live-task number", do_clone },
	{ "exec", "live-task number", do_exec },
	{ "exec-before", "live-task number", do_exec_before },
	{ "exit", "live-task", do_exit },
	{ "offline", "cpu", do_offline },
	{ "online", "cpus", do_online },
	{ "peek", "cpu register", do_peek },
	{ "selects", "cpu", do_selects },
	{ "poke", "cpu register number", do_poke },
	{ "writes", "mode", do_writes },
	{ "perf", "number", do_perf },
	{ "perf-before", "number", do_perf_before },
	{ "can-yield", "number", do_can_yield },
	{ "cpu-truth", "cpus", do_cpu_truth },
	{ "reap", "task", do_reap },
	{ "task-truth", "task", do_task_truth },
	{ "events", "cpu", do_events },
	{ "status", "", do_status },
	{ NULL, NULL, NULL }
};
/* clang-format on */

static bool
take_number(const char *word, uint64_t *number)
{
	char *end;

	*number = strtoull(word, &end, 0);
	return (*word >= '0' && *word <= '9' && *end == '\0');
}

static bool
take_name(const char *word, const char *const *names, unsigned int count,
    unsigned int *index)
{
	for (*index = 0; *index < count; (*index)++)
		if (strcmp(word, names[*index]) == 0)
			return (true);
	return (false);
}

static bool
take_register(struct call *call, const char *word)
{
	uint64_t n;

	if (strncmp(word, "select", 6) == 0 && take_number(word + 6, &n))
		call->msr = pmu_select_msr(sim.pmu, call->cpu, (uint8_t)n);
	else if (strncmp(word, "counter", 7) == 0 && take_number(word + 7, &n))
		call->msr = pmu_counter_msr(sim.pmu, call->cpu, (uint8_t)n);
	else if (take_number(word, &n))
		call->msr = n;
	return (pmu_peek(sim.pmu, call->cpu, call->msr, &n));
}

static bool
take(struct call *call, const char *kind, const char *word)
{
	struct fault ignored;
	uint64_t n;

	if (strcmp(kind, "number") == 0)
		return (take_number(word, &call->number[call->numbers++]));
	if (strcmp(kind, "cpus") == 0)
		return (cpus_parse(&call->cpus, word, &ignored) == 0);
	if (strcmp(kind, "ring") == 0)
		return (take_name(word, ring_names, PMU_RINGS, &call->ring));
	if (strcmp(kind, "signal") == 0)
		return (take_name(
		    word, pmu_signal_names, PMU_SIGNALS, &call->signal));
	if (strcmp(kind, "mode") == 0)
		return (take_name(word, writes_names, 3, &call->writes));
	if (strcmp(kind, "register") == 0)
		return (take_register(call, word));
	if (!take_number(word, &n))
		return (false);
	if (strcmp(kind, "cpu") == 0) {
		call->cpu = (int)n;
		return (n < (uint64_t)sim.ncpus && sim.cpus[n].online);
	}
	call->task = sim_find(n);
	return (call->task != NULL &&
	    (!call->task->exiting || strcmp(kind, "task") == 0));
}

int
command_run(char *line, json_t *reply, struct fault *fault)
{
	const char *name = strsep(&line, " ");
	const struct command *command = commands;
	struct call call = { .reply = reply };
	char usage[64], *rest;

	while (command->name != NULL && strcmp(command->name, name) != 0)
		command++;
	if (command->name == NULL)
		return (fail(fault, FAULT_METHOD, "%s is not a command", name));
	strlcpy(usage, command->usage, sizeof(usage));
	for (const char *kind = strtok_r(usage, " ", &rest); kind != NULL;
	     kind = strtok_r(NULL, " ", &rest))
		if (line == NULL || !take(&call, kind, strsep(&line, " ")))
			return (
			    fail(fault, FAULT_PARAMS, "bad %s; usage: %s %s",
				kind, name, command->usage));
	if (line != NULL)
		return (fail(
		    fault, FAULT_PARAMS, "usage: %s %s", name, command->usage));
	command->run(&call);
	return (0);
}

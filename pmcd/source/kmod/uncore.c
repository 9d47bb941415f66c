/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

#include "os/machine.h"
#include "source/kmod/module.h"
#include "source/kmod/uncore.h"
#include "x86/program.h"

#define OPS_MAX (2 * UNCORE_COUNTERS + 1)
#define WIDEN_S 600 /* 48 bits last over an hour at ten events a cycle */

#define LOST "its CPU went offline, or another agent took its counter"

struct member {
	int counter;
	uint64_t control; /* as it was written */
	uint64_t last;
	bool lost;
	struct count tally;
};

struct uncore_lane {
	LIST_ENTRY(uncore_lane) link;
	int cpu;
	uint64_t counters;
	bool running;
	uint64_t read_at, generation;
	struct event *timer;
	unsigned size;
	struct member members[];
};

static LIST_HEAD(, uncore_lane) instances = LIST_HEAD_INITIALIZER(instances);

static bool
is_uncore(const struct encoding *encoding)
{
	return ((encoding->codes[0].allowed & COUNTERS_UNCORE) != 0);
}

bool
uncore_owns(const struct event_group *counter)
{
	for (unsigned i = 0; i < counter->size; i++)
		if (is_uncore(&counter->members[i]))
			return (true);
	return (false);
}

static struct x86_counter
registers(const struct member *member)
{
	struct x86_counter counter;

	x86_counter(x86_host(), 0, member->counter, &counter);
	return (counter);
}

static uint64_t
in_use(int cpu)
{
	const struct uncore_lane *ul;
	uint64_t counters = 0;

	LIST_FOREACH(ul, &instances, link)
		if (ul->cpu == cpu)
			counters |= ul->counters;
	return (counters);
}

/* Starts or clears a lane's counters; one that was lost is not written. */
static int
program(const struct uncore_lane *ul, bool on)
{
	struct pmk_result results[OPS_MAX] = { 0 };
	struct pmk_op ops[OPS_MAX];
	unsigned count = 0;

	for (const struct member *m = ul->members; m < ul->members + ul->size;
	     m++)
		if (!m->lost)
			ops[count++] = (struct pmk_op){ PMK_OP_WRITE,
				registers(m).control_msr, on ? m->control : 0 };
	if (count == 0)
		return (0);
	ops[count++] =
	    x86_uncore_enable(in_use(ul->cpu) | (on ? ul->counters : 0));
	return (module_batch(ul->cpu, ops, count, results));
}

/* The counters never stop, so only the stretches that a lane ran are added. */
static void
refresh(struct uncore_lane *ul)
{
	struct pmk_result results[OPS_MAX] = { 0 };
	struct pmk_op ops[OPS_MAX];
	uint64_t now = machine_now();
	bool read;

	for (size_t i = 0; i < ul->size; i++) {
		struct x86_counter counter = registers(&ul->members[i]);

		ops[2 * i] =
		    (struct pmk_op){ PMK_OP_READ, counter.counter_msr, 0 };
		ops[2 * i + 1] =
		    (struct pmk_op){ PMK_OP_READ, counter.control_msr, 0 };
	}
	read = module_batch(ul->cpu, ops, 2 * ul->size, results) == 0;
	for (size_t i = 0; i < ul->size; i++) {
		struct member *m = &ul->members[i];
		uint64_t grown = (results[2 * i].value - m->last) &
		    UINT64_MAX >> (64 - registers(m).width);

		m->last = results[2 * i].value;
		m->lost |= !read || results[2 * i + 1].value != m->control;
		if (ul->running && m->lost)
			count_gap(&m->tally, LOST);
		if (!ul->running || m->lost)
			continue;
		m->tally.raw = m->tally.value += grown;
		m->tally.running_ns = m->tally.enabled_ns += now - ul->read_at;
	}
	ul->read_at = now;
}

static void
on_timer(int fd, short what, void *ul)
{
	(void)fd, (void)what;
	refresh(ul);
}

static int
take_counters(struct uncore_lane *ul, const struct event_group *counter,
    struct refusal *refusal)
{
	const struct code *codes[GROUP_MAX];
	struct placement p;

	for (unsigned i = 0; i < counter->size; i++) {
		refusal->member = i;
		codes[i] = counter->members[i].codes;
		if (counter->tasks != NULL || !is_uncore(&counter->members[i]))
			return (fail(&refusal->fault, FAULT_UNSUPPORTED,
			    "the uncore counts only on whole CPUs, and shares "
			    "no group with the core's events"));
	}
	place_init(&p, x86_host()->core_types[0].counters & ~in_use(ul->cpu));
	if (!place_add(&p, codes, counter->size))
		return (fail(&refusal->fault, FAULT_BUSY,
		    "too few of the uncore's eight counters are free, and the "
		    "module does not multiplex them; ask for fewer events"));
	for (unsigned i = 0; i < counter->size; i++) {
		struct member *m = &ul->members[ul->size++];

		m->counter = place_counter(&p, i);
		m->control = x86_uncore_control(codes[i]);
		ul->counters |= COUNTER_BIT(m->counter);
	}
	if (program(ul, true) == 0)
		return (0);
	return (fail(&refusal->fault,
	    errno == EBUSY ? FAULT_BUSY : FAULT_UNSUPPORTED, "%s",
	    errno == EBUSY ?
		"firmware or another agent was using the uncore when pmcd took "
		"the PMU; stop that first" :
		"the uncore's registers cannot be written"));
}

int
uncore_open(
    struct event_base *base, struct instance *instance, struct refusal *refusal)
{
	const struct timeval period = { WIDEN_S, 0 };
	struct uncore_lane *ul = calloc(
	    1, sizeof(*ul) + instance->group->size * sizeof(ul->members[0]));

	if (ul == NULL)
		return (fail_memory(&refusal->fault));
	ul->cpu = instance->cpu;
	ul->timer = event_new(base, -1, EV_PERSIST, on_timer, ul);
	if (ul->timer == NULL || event_add(ul->timer, &period) == -1)
		(void)fail_memory(&refusal->fault);
	else if (take_counters(ul, instance->group, refusal) == 0) {
		LIST_INSERT_HEAD(&instances, ul, link);
		instance->handle = ul;
		return (0);
	}
	if (ul->timer != NULL)
		event_free(ul->timer);
	free(ul);
	return (-1);
}

void
uncore_close(struct instance *instance)
{
	struct uncore_lane *ul = instance->handle;

	refresh(ul);
	LIST_REMOVE(ul, link);
	/* If this fails, the module clears them when the PMU is released. */
	(void)program(ul, false);
	event_free(ul->timer);
	free(ul);
}

void
uncore_run(struct instance *instance, bool run)
{
	struct uncore_lane *ul = instance->handle;

	refresh(ul);
	ul->running = run;
}

const struct count *
uncore_read(struct instance *instance, unsigned member)
{
	struct uncore_lane *ul = instance->handle;

	if (ul->generation != generation_current())
		refresh(ul);
	ul->generation = generation_current();
	return (&ul->members[member].tally);
}

struct kmod_assignment
uncore_seat(const struct instance *instance, unsigned member)
{
	const struct member *m =
	    &((const struct uncore_lane *)instance->handle)->members[member];

	/* Its slot is none of the module's. */
	return ((struct kmod_assignment){ .slot = PMK_SLOTS_MAX + m->counter,
	    .counters = COUNTER_BIT(m->counter),
	    .select = m->control });
}

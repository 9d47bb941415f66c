/* SPDX-License-Identifier: BSD-2-Clause */

/* Counts Nehalem's uncore events, by writing and reading its MSRs. */

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

#include "os/machine.h"
#include "source/kmod/device.h"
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
	struct count count;
};

struct uncore_instance {
	LIST_ENTRY(uncore_instance) link;
	int cpu;
	uint64_t counters;
	bool running;
	uint64_t read_at, generation;
	struct event *timer;
	unsigned size;
	struct member members[];
};

static LIST_HEAD(, uncore_instance) instances = LIST_HEAD_INITIALIZER(
    instances);

static bool
is_uncore(const struct encoding *encoding)
{
	return ((encoding->codes[0].allowed & COUNTERS_UNCORE) != 0);
}

bool
uncore_owns(const struct event_group *group)
{
	for (unsigned i = 0; i < group->size; i++)
		if (is_uncore(&group->members[i]))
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
	const struct uncore_instance *ui;
	uint64_t counters = 0;

	LIST_FOREACH(ui, &instances, link)
		if (ui->cpu == cpu)
			counters |= ui->counters;
	return (counters);
}

/* Starts or clears an instance's counters; one that was lost is not written. */
static int
program(const struct uncore_instance *ui, bool on)
{
	struct pmk_result results[OPS_MAX] = { 0 };
	struct pmk_op ops[OPS_MAX];
	unsigned count = 0;

	for (const struct member *m = ui->members; m < ui->members + ui->size;
	     m++)
		if (!m->lost)
			ops[count++] = (struct pmk_op){ PMK_OP_WRITE,
				registers(m).control_msr, on ? m->control : 0 };
	if (count == 0)
		return (0);
	ops[count++] =
	    x86_uncore_enable(in_use(ui->cpu) | (on ? ui->counters : 0));
	return (module_batch(ui->cpu, ops, count, results));
}

/* The counters never stop, so they are added only while the instance runs. */
static void
refresh(struct uncore_instance *ui)
{
	struct pmk_result results[OPS_MAX] = { 0 };
	struct pmk_op ops[OPS_MAX];
	uint64_t now = machine_now();
	bool read, yielded;

	for (size_t i = 0; i < ui->size; i++) {
		struct x86_counter counter = registers(&ui->members[i]);

		ops[2 * i] =
		    (struct pmk_op){ PMK_OP_READ, counter.counter_msr, 0 };
		ops[2 * i + 1] =
		    (struct pmk_op){ PMK_OP_READ, counter.control_msr, 0 };
	}
	read = module_batch(ui->cpu, ops, 2 * ui->size, results) == 0;
	/* A yield clears the selects, and leaves the counters' last values. */
	yielded = read && results[1].value == 0 && module_yielded();
	for (size_t i = 0; i < ui->size; i++) {
		struct member *m = &ui->members[i];
		uint64_t grown = (results[2 * i].value - m->last) &
		    UINT64_MAX >> (64 - registers(m).width);

		m->last = results[2 * i].value;
		m->lost |= !read ||
		    (!yielded && results[2 * i + 1].value != m->control);
		if (ui->running && (m->lost || yielded))
			count_gap(&m->count, m->lost ? LOST : GAP_YIELDED);
		if (!ui->running || m->lost)
			continue;
		m->count.raw = m->count.value += grown;
		m->count.running_ns = m->count.enabled_ns += now - ui->read_at;
	}
	ui->read_at = now;
}

static void
on_timer(int fd, short what, void *ui)
{
	(void)fd, (void)what;
	refresh(ui);
}

static int
take_counters(struct uncore_instance *ui, const struct event_group *group,
    struct refusal *refusal)
{
	const struct code *codes[GROUP_MAX];
	struct placement p;

	for (unsigned i = 0; i < group->size; i++) {
		refusal->member = i;
		codes[i] = group->members[i].codes;
		if (group->tasks != NULL || !is_uncore(&group->members[i]))
			return (fail(&refusal->fault, FAULT_UNSUPPORTED,
			    "the uncore counts only on whole CPUs, and shares "
			    "no group with the core's events"));
	}
	place_init(&p, x86_host()->core_types[0].counters & ~in_use(ui->cpu));
	if (!place_add(&p, codes, group->size))
		return (fail(&refusal->fault, FAULT_BUSY,
		    "too few of the uncore's eight counters are free, and the "
		    "module does not multiplex them; ask for fewer events"));
	for (unsigned i = 0; i < group->size; i++) {
		struct member *m = &ui->members[ui->size++];

		m->counter = place_counter(&p, i);
		m->control = x86_uncore_control(codes[i]);
		assert((in_use(ui->cpu) & COUNTER_BIT(m->counter)) == 0);
		ui->counters |= COUNTER_BIT(m->counter);
	}
	if (program(ui, true) == 0)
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
	struct uncore_instance *ui = calloc(
	    1, sizeof(*ui) + instance->group->size * sizeof(ui->members[0]));

	if (ui == NULL)
		return (fail_memory(&refusal->fault));
	ui->cpu = instance->cpu;
	ui->timer = event_new(base, -1, EV_PERSIST, on_timer, ui);
	if (ui->timer == NULL || event_add(ui->timer, &period) == -1)
		(void)fail_memory(&refusal->fault);
	else if (take_counters(ui, instance->group, refusal) == 0) {
		LIST_INSERT_HEAD(&instances, ui, link);
		instance->handle = ui;
		return (0);
	}
	if (ui->timer != NULL)
		event_free(ui->timer);
	free(ui);
	return (-1);
}

void
uncore_close(struct instance *instance)
{
	struct uncore_instance *ui = instance->handle;

	refresh(ui);
	LIST_REMOVE(ui, link);
	/* If this fails, the module clears them when the PMU is released. */
	(void)program(ui, false);
	event_free(ui->timer);
	free(ui);
}

void
uncore_run(struct instance *instance, bool run)
{
	struct uncore_instance *ui = instance->handle;

	refresh(ui);
	ui->running = run;
}

const struct count *
uncore_read(struct instance *instance, unsigned member)
{
	struct uncore_instance *ui = instance->handle;

	if (ui->generation != generation_current())
		refresh(ui);
	ui->generation = generation_current();
	coverage_confirm(&instance->coverage);
	return (&ui->members[member].count);
}

struct kmod_assignment
uncore_assignment(const struct instance *instance, unsigned member)
{
	const struct member *m =
	    &((const struct uncore_instance *)instance->handle)
		 ->members[member];

	/* The slot number is made up, and lies beyond the module's. */
	return ((struct kmod_assignment){ .slot = PMK_SLOTS_MAX + m->counter,
	    .counters = COUNTER_BIT(m->counter),
	    .select = m->control });
}

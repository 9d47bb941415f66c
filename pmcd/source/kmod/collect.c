/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads the module's totals and drains its rings.
 *
 * A CPU's segments are used as they come.  A context's are spread over the
 * rings, and are added up slice by slice: a thread that migrates is then seen
 * in order, and threads that work in step are not mistaken for independent
 * samples.
 */

#include <stdlib.h>

#include "source/kmod/collect.h"
#include "source/kmod/device.h"
#include "source/kmod/sampling.h"
#include "source/tracker.h"

#define UNREAD "the module's totals could not be read"
#define MISSED "the kernel had no memory to follow a new thread or process"

bool cpus_changed;

struct pending {
	const struct pmk_segment *segment;
	int kind;
};

/* The segments of contexts.  One that finds no memory is treated as lost. */
struct pending_list {
	struct pending *list;
	size_t count, capacity;
};

static void
add_pending(struct pending_list *all, struct pending pending)
{
	if (all->count == all->capacity) {
		size_t capacity = 2 * all->capacity + 256;
		struct pending *more =
		    reallocarray(all->list, capacity, sizeof(*more));

		if (more == NULL)
			return;
		all->list = more;
		all->capacity = capacity;
	}
	all->list[all->count++] = pending;
}

static struct log_segment
decode(const struct pmk_segment *segment, int kind)
{
	return ((struct log_segment){ .kind = kind,
	    .ns = segment->duration_ns,
	    .finished = (segment->record.flags & PMK_FINISHED) != 0,
	    .words = segment->words,
	    .count =
		(segment->record.size - sizeof(*segment)) / sizeof(uint64_t) });
}

static void
take_record(int cpu, const struct pmk_record *record, void *all)
{
	const struct pmk_segment *segment = (const void *)record;
	struct log_segment logged;

	if (record->type == PMK_RECORD_SAMPLE)
		sampling_deliver(cpu, (const void *)record);
	if (record->type != PMK_RECORD_SEGMENT)
		return;
	logged = decode(segment, kmod_capabilities(cpu).kind);
	totals_observe(&cpu_totals[cpu], &logged);
	if (record->context != 0)
		add_pending(all, (struct pending){ segment, logged.kind });
	else
		table_note_progress(
		    segment->table, segment->slice + logged.finished);
}

/* A later table has a higher id. */
static int
compare_pending(const void *left, const void *right)
{
	const struct pmk_segment *a = ((const struct pending *)left)->segment;
	const struct pmk_segment *b = ((const struct pending *)right)->segment;

	if (a->record.context != b->record.context)
		return (a->record.context < b->record.context ? -1 : 1);
	if (a->table != b->table)
		return (a->table < b->table ? -1 : 1);
	return ((int)a->slice - (int)b->slice);
}

/* Segments of one slice have the same slots, unless a CPU lost a counter. */
static void
merge(struct log_segment *sum, uint64_t *words, struct log_segment part)
{
	sum->ns += part.ns;
	sum->finished |= part.finished;
	for (size_t i = 0; i < part.count; i++) {
		uint32_t slot = PMK_WORD_SLOT(part.words[i]);
		size_t at = 0;

		while (at < sum->count && PMK_WORD_SLOT(words[at]) != slot)
			at++;
		if (at < sum->count)
			words[at] += part.words[i] - slot;
		else if (at < PMK_UNITS)
			words[sum->count++] = part.words[i];
	}
}

static void
observe_pending(struct pending_list *all)
{
	const struct pending *end = all->list + all->count, *next;
	struct context *context = NULL;
	uint32_t id = 0;

	qsort(all->list, all->count, sizeof(*end), compare_pending);
	for (const struct pending *first = all->list; first < end;
	     first = next) {
		uint64_t words[PMK_UNITS];
		struct log_segment sum = { .kind = first->kind,
			.words = words };

		for (next = first;
		     next < end && compare_pending(first, next) == 0; next++)
			merge(&sum, words, decode(next->segment, next->kind));
		if (first->segment->record.context != id)
			context = context_by_id(first->segment->record.context);
		id = first->segment->record.context;
		if (context != NULL)
			totals_observe(&context->totals, &sum);
		table_note_progress(first->segment->table,
		    first->segment->slice + sum.finished);
	}
}

void
collect_rings(void)
{
	struct pending_list all = { 0 };

	ring_read(take_record, &all);
	if (all.count > 0)
		observe_pending(&all);
	free(all.list);
	ring_release();
}

void
collect_cpu_changes(void)
{
	struct cpus stolen = { 0 };

	if (!module_refresh(&stolen))
		return;
	cpus_changed = true;
	CPUS_FOREACH(cpu, &stolen)
		cpu_totals[cpu].stolen = true;
	if (cpus_count(&stolen) > 0)
		for (struct context *c = context_next(NULL); c != NULL;
		     c = context_next(c))
			c->totals.stolen = true;
}

/* A window may begin at stale totals, so the read after them is a gap too. */
static void
note_read(struct totals *totals, int result)
{
	if (result == -1 || totals->stale)
		totals_gap(totals, UNREAD);
	totals->stale = result == -1;
}

int
collect_cpus(const struct cpus *cpus, struct fault *fault)
{
	unsigned nslots = slot_limit();
	const struct pmk_cpu_reading *reading;
	struct pmk_cpu_reading *readings;
	int result;

	if (cpus_count(cpus) == 0)
		return (0);
	reading = readings = module_read_cpus(cpus, nslots, fault);
	result = readings == NULL ? -1 : 0;
	/* The module notices a theft at a read, so check before using this. */
	collect_cpu_changes();
	collect_rings();
	CPUS_FOREACH(cpu, cpus) {
		uint64_t time_ns[CORE_TYPES_MAX] = { 0 };

		note_read(&cpu_totals[cpu], result);
		if (result == -1)
			continue;
		time_ns[kmod_capabilities(cpu).kind] = reading->time_ns;
		totals_update(&cpu_totals[cpu], time_ns, reading->yielded_ns,
		    reading->totals);
		reading = module_next_reading(reading, nslots);
	}
	free(readings);
	return (result);
}

static void
note_escape(struct context *context)
{
	totals_gap(&context->totals, GAP_PRIVILEGED_EXEC);
	for (unsigned i = 0; i < context->nmembers; i++)
		if (context->members[i].set != NULL)
			context->members[i].set->escaped_lately = true;
}

int
collect_context(struct context *context, struct fault *fault)
{
	static struct pmk_total read[PMK_SLOTS_MAX];
	struct pmk_read_context arg = { .totals = (uintptr_t)read,
		.nslots = slot_limit(),
		.id = context->id };
	int result = module_call(PMK_READ_CONTEXT, &arg, fault);

	note_read(&context->totals, result);
	if (result == -1)
		return (-1);
	collect_cpu_changes();
	collect_rings();
	totals_update(&context->totals, arg.time_ns, arg.yielded_ns, read);
	if (arg.missed != context->missed)
		totals_gap(&context->totals, MISSED);
	if (arg.privileged != context->privileged)
		note_escape(context);
	context->threads = arg.threads;
	context->missed = arg.missed;
	context->privileged = arg.privileged;
	return (0);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A CPU's stretches are taken as they come.  A cohort's are strewn over the
 * rings, and are added up slice by slice: a thread that moves is then seen in
 * order, and threads that work in step do not pass for independent samples.
 */

#include <stdlib.h>

#include "source/kmod/books.h"
#include "source/kmod/journal.h"
#include "source/kmod/lease.h"
#include "source/kmod/ring.h"

struct scrap {
	const struct pmk_segment *stretch;
	int kind;
};

/* Stretches of cohorts.  One that finds no room is as good as lost. */
struct pile {
	struct scrap *scraps;
	size_t count, room;
};

static void
pile_add(struct pile *pile, struct scrap scrap)
{
	if (pile->count == pile->room) {
		size_t room = 2 * pile->room + 256;
		struct scrap *more =
		    reallocarray(pile->scraps, room, sizeof(*more));

		if (more == NULL)
			return;
		pile->scraps = more;
		pile->room = room;
	}
	pile->scraps[pile->count++] = scrap;
}

static struct passage
passage_of(const struct pmk_segment *stretch, int kind)
{
	return ((struct passage){ .kind = kind,
	    .ns = stretch->duration_ns,
	    .finished = (stretch->record.flags & PMK_FINISHED) != 0,
	    .words = stretch->words,
	    .count =
		(stretch->record.size - sizeof(*stretch)) / sizeof(uint64_t) });
}

static void
drain_cpu(int cpu, struct pile *pile)
{
	struct ledger *ledger = books_of_cpu(cpu);
	int kind = kmod_capabilities(cpu).kind;
	const struct pmk_record *record;

	ring_begin(cpu);
	while ((record = ring_next(cpu)) != NULL) {
		const struct pmk_segment *stretch = (const void *)record;
		struct passage passage;

		if (record->type == PMK_RECORD_SAMPLE)
			lease_deliver(cpu, (const void *)record);
		if (record->type != PMK_RECORD_SEGMENT)
			continue;
		passage = passage_of(stretch, kind);
		ledger_observe(ledger, &passage);
		if (record->context != 0)
			pile_add(pile, (struct scrap){ stretch, kind });
		else
			plan_note(
			    stretch->table, stretch->slice + passage.finished);
	}
}

/* A later table has a higher id. */
static int
compare_scraps(const void *left, const void *right)
{
	const struct pmk_segment *a = ((const struct scrap *)left)->stretch;
	const struct pmk_segment *b = ((const struct scrap *)right)->stretch;

	if (a->record.context != b->record.context)
		return (a->record.context < b->record.context ? -1 : 1);
	if (a->table != b->table)
		return (a->table < b->table ? -1 : 1);
	return ((int)a->slice - (int)b->slice);
}

/* The words are the same each time, unless some CPU has lost a counter. */
static void
merge(struct passage *sum, uint64_t *words, struct passage part)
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
drain_pile(struct pile *pile)
{
	const struct scrap *end = pile->scraps + pile->count, *next;
	struct cohort *cohort = NULL;
	uint32_t context = 0;

	qsort(pile->scraps, pile->count, sizeof(*end), compare_scraps);
	for (const struct scrap *first = pile->scraps; first < end;
	     first = next) {
		uint64_t words[PMK_UNITS];
		struct passage sum = { .kind = first->kind, .words = words };

		for (next = first;
		     next < end && compare_scraps(first, next) == 0; next++)
			merge(
			    &sum, words, passage_of(next->stretch, next->kind));
		if (first->stretch->record.context != context)
			cohort = cohort_by_id(first->stretch->record.context);
		context = first->stretch->record.context;
		if (cohort != NULL)
			ledger_observe(&cohort->ledger, &sum);
		plan_note(first->stretch->table,
		    first->stretch->slice + sum.finished);
	}
}

void
journal_drain(void)
{
	struct pile pile = { 0 };

	CPUS_FOREACH(cpu, ring_cpus())
		drain_cpu(cpu, &pile);
	if (pile.count > 0)
		drain_pile(&pile);
	free(pile.scraps);
	CPUS_FOREACH(cpu, ring_cpus())
		ring_release(cpu);
}

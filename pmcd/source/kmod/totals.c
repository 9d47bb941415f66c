/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the module's totals and log into the counts of one CPU or context. */

#include <stdlib.h>

#include "source/kmod/device.h"
#include "source/kmod/totals.h"
#include "x86/pmu.h"

#define STOLEN                                                             \
	"another agent reprogrammed its counter, and it was not measured " \
	"until pmcd had moved it"

#define STARVED                                                               \
	"pinned events or other agents hold the counters that it needs; see " \
	"\"pmcctl counters\""

struct totals cpu_totals[CPUS_MAX];

struct slot_total *
totals_find(const struct totals *totals, unsigned slot)
{
	return (slot < totals->nslots ? totals->by_slot[slot] : NULL);
}

static void
start_total(struct totals *totals, struct slot_total *total, struct slot *slot)
{
	const struct slot_total *old = totals_find(totals, slot->number);
	unsigned kinds = encoding_core_types(&slot->encoding);

	if (old != NULL)
		*total = *old;
	total->slot = slot_hold(slot);
	total->timeline = &totals->timelines[kinds - 1];
	total->timeline->slice_ns = (double)module_slice_ns();
}

int
totals_set(
    struct totals *totals, const struct group_list *wanted, struct fault *fault)
{
	struct slot *slots[PMK_SLOTS_MAX] = { NULL };
	struct slot_total *list, **by_slot;
	unsigned nslots = slot_limit();
	size_t count = 0;

	for (size_t i = 0; i < wanted->count; i++) {
		for (unsigned m = 0; m < wanted->groups[i].size; m++) {
			struct slot *slot = wanted->groups[i].slots[m];

			count += slots[slot->number] == NULL;
			slots[slot->number] = slot;
		}
	}
	if (count == 0) {
		totals_free(totals);
		return (0);
	}
	list = calloc(count, sizeof(*list));
	by_slot = calloc(nslots, sizeof(*by_slot));
	if (list == NULL || by_slot == NULL) {
		free(list);
		free(by_slot);
		return (fail_memory(fault));
	}
	for (size_t s = 0, n = 0; s < nslots; s++)
		if (slots[s] != NULL)
			start_total(totals, by_slot[s] = &list[n++], slots[s]);
	totals_free(totals);
	totals->list = list;
	totals->count = count;
	totals->by_slot = by_slot;
	totals->nslots = nslots;
	totals->modes = group_list_modes(wanted);
	totals->reference = PMK_SLOTS_MAX;
	return (0);
}

/*
 * Returns the reference's count in a segment.  It keeps to one slot while that
 * is present; choosing another is a break in the reference.
 */
static uint64_t
reference_in(struct totals *totals, const struct log_segment *logged)
{
	for (size_t i = logged->count; i-- > 0;)
		if (PMK_WORD_SLOT(logged->words[i]) == totals->reference)
			return (PMK_WORD_COUNT(logged->words[i]));
	for (size_t i = 0; i < logged->count; i++) {
		const struct slot *slot =
		    slot_by_number(PMK_WORD_SLOT(logged->words[i]));

		if (slot != NULL &&
		    (slot->encoding.codes[logged->kind].allowed &
			REFERENCE_COUNTER) != 0 &&
		    (slot->encoding.flags & ENC_MODES & ~totals->modes) == 0)
			totals->reference = slot->number;
	}
	return (NO_REFERENCE);
}

void
totals_observe(struct totals *totals, const struct log_segment *logged)
{
	struct segment segment = { logged->ns, 0, logged->finished };

	if (totals->count == 0)
		return;
	segment.reference = reference_in(totals, logged);
	for (unsigned kinds = 1; kinds < 1U << x86_host()->core_type_count;
	     kinds++)
		if ((kinds >> logged->kind & 1) != 0)
			timeline_add(&totals->timelines[kinds - 1], segment);
	for (size_t i = 0; i < logged->count; i++) {
		struct slot_total *total =
		    totals_find(totals, PMK_WORD_SLOT(logged->words[i]));

		if (total != NULL && total->primed)
			estimate_observe(&total->estimate, total->timeline,
			    PMK_WORD_COUNT(logged->words[i]));
	}
}

static void
begin(struct slot_total *total)
{
	estimate_begin(&total->estimate, total->timeline, &total->count);
}

static void
advance(struct slot_total *total, struct raw_count now, bool stolen,
    uint64_t yielded_ns)
{
	uint64_t enabled_ns = now.enabled_ns - total->last.enabled_ns;
	uint64_t running_ns = now.running_ns - total->last.running_ns;

	/* The time after a yield is a gap, which must not be estimated. */
	if (yielded_ns > 0) {
		count_gap(&total->count, GAP_YIELDED);
		enabled_ns = enabled_ns > running_ns + yielded_ns ?
		    enabled_ns - yielded_ns :
		    running_ns;
	}
	if (stolen && running_ns < enabled_ns) {
		count_gap(&total->count, STOLEN);
		/* If nothing rotates, the theft explains all missing time. */
		if (table_next_rotating(NULL) == NULL)
			enabled_ns = running_ns;
	} else if (total->was_starved && running_ns < enabled_ns) {
		count_gap(&total->count, STARVED);
	}
	total->sum.raw += now.raw - total->last.raw;
	total->sum.enabled_ns += enabled_ns;
	total->sum.running_ns +=
	    running_ns < enabled_ns ? running_ns : enabled_ns;
	if (total->was_starved && running_ns == 0) {
		/* That time is a gap, which must not be estimated. */
		count_advance(&total->count, total->sum, 0);
		begin(total);
	} else {
		estimate_report(&total->estimate, total->timeline,
		    &total->count, total->sum);
	}
}

void
totals_update(struct totals *totals, const uint64_t time_ns[CORE_TYPES_MAX],
    uint64_t yielded_ns, const struct pmk_total *read)
{
	for (size_t i = 0; i < totals->count; i++) {
		struct slot_total *total = &totals->list[i];
		const struct pmk_total *from = &read[total->slot->number];
		struct raw_count now = { from->count, 0, from->running_ns };

		/* Time on a kind of core that lacks the event is not missed. */
		for (int kind = 0; kind < CORE_TYPES_MAX; kind++)
			if (total->slot->encoding.codes[kind].valid)
				now.enabled_ns += time_ns[kind];
		if (total->primed)
			advance(total, now, totals->stolen,
			    yielded_ns - totals->yielded_ns);
		else
			begin(total);
		total->count.peers = totals->peers;
		total->was_starved = total->starved;
		total->last = now;
		total->primed = true;
	}
	totals->yielded_ns = yielded_ns;
	totals->generation = generation_current();
}

void
totals_finalize(struct totals *totals)
{
	for (size_t i = 0; i < totals->count; i++)
		begin(&totals->list[i]);
}

void
totals_inherit(struct totals *totals, const struct totals *from)
{
	for (size_t i = 0; i < totals->count; i++) {
		struct slot_total *total = &totals->list[i];

		estimate_inherit(&total->estimate, total->timeline,
		    totals_count(from, total->slot));
	}
}

void
totals_mark_starved(struct totals *totals, const struct table *table)
{
	for (size_t i = 0; i < totals->count; i++) {
		struct slot_total *total = &totals->list[i];
		unsigned slot = total->slot->number;

		if (slot < table->nslots &&
		    table->slots[slot].assignment.starved)
			total->starved = total->was_starved = true;
	}
}

void
totals_clear_starved(struct totals *totals)
{
	for (size_t i = 0; i < totals->count; i++)
		totals->list[i].starved = false;
}

void
totals_gap(struct totals *totals, const char *cause)
{
	for (size_t i = 0; i < totals->count; i++)
		count_gap(&totals->list[i].count, cause);
}

const struct count *
totals_count(const struct totals *totals, const struct slot *slot)
{
	static const struct count zero;
	const struct slot_total *total = totals_find(totals, slot->number);

	return (total != NULL ? &total->count : &zero);
}

void
totals_free(struct totals *totals)
{
	while (totals->count > 0)
		slot_release(totals->list[--totals->count].slot);
	free(totals->list);
	free(totals->by_slot);
	totals->list = NULL;
	totals->by_slot = NULL;
	totals->nslots = 0;
}

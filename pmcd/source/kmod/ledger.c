/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "source/kmod/ledger.h"
#include "source/kmod/module.h"
#include "source/kmod/plan.h"

#define STOLEN                                                             \
	"another agent reprogrammed its counter, and it was not measured " \
	"until pmcd had moved it"

#define SHUT_OUT                                                              \
	"pinned events or other agents hold the counters that it needs; see " \
	"\"pmcctl counters\""

static struct meter *
find(const struct ledger *ledger, unsigned slot)
{
	return (slot < ledger->nslots ? ledger->by_slot[slot] : NULL);
}

static void
start_meter(struct ledger *ledger, struct meter *meter, struct slot *slot)
{
	const struct meter *old = find(ledger, slot->number);
	const struct code *codes = slot->encoding.codes;

	if (old != NULL)
		*meter = *old;
	meter->slot = slot_hold(slot);
	if (codes[0].valid && codes[1].valid)
		meter->timeline = &ledger->timelines[ANY_KIND];
	else
		meter->timeline = &ledger->timelines[codes[1].valid ? 1 : 0];
	meter->timeline->slice_ns = (double)module_slice_ns();
}

int
ledger_set(
    struct ledger *ledger, const struct demand *demand, struct fault *fault)
{
	struct slot *wanted[PMK_SLOTS_MAX] = { NULL };
	struct meter *meters, **by_slot;
	unsigned nslots = slot_limit();
	size_t count = 0;

	for (size_t i = 0; i < demand->count; i++) {
		for (unsigned m = 0; m < demand->units[i].size; m++) {
			struct slot *slot = demand->units[i].slots[m];

			count += wanted[slot->number] == NULL;
			wanted[slot->number] = slot;
		}
	}
	if (count == 0) {
		ledger_free(ledger);
		return (0);
	}
	meters = calloc(count, sizeof(*meters));
	by_slot = calloc(nslots, sizeof(*by_slot));
	if (meters == NULL || by_slot == NULL) {
		free(meters);
		free(by_slot);
		return (fail_memory(fault));
	}
	for (size_t s = 0, n = 0; s < nslots; s++)
		if (wanted[s] != NULL)
			start_meter(
			    ledger, by_slot[s] = &meters[n++], wanted[s]);
	ledger_free(ledger);
	ledger->meters = meters;
	ledger->count = count;
	ledger->by_slot = by_slot;
	ledger->nslots = nslots;
	ledger->modes = demand_modes(demand);
	ledger->reference = PMK_SLOTS_MAX;
	return (0);
}

/* Keeps to one slot while that lasts; a change is a break in the reference. */
static uint64_t
reference_in(struct ledger *ledger, const struct passage *passage)
{
	for (size_t i = passage->count; i-- > 0;)
		if (PMK_WORD_SLOT(passage->words[i]) == ledger->reference)
			return (PMK_WORD_COUNT(passage->words[i]));
	for (size_t i = 0; i < passage->count; i++) {
		const struct slot *slot =
		    slot_by_number(PMK_WORD_SLOT(passage->words[i]));

		if (slot != NULL &&
		    (slot->encoding.codes[passage->kind].allowed &
			REFERENCE_COUNTER) != 0 &&
		    (slot->encoding.flags & ENC_MODES & ~ledger->modes) == 0)
			ledger->reference = slot->number;
	}
	return (NO_REFERENCE);
}

void
ledger_observe(struct ledger *ledger, const struct passage *passage)
{
	struct segment stretch = { passage->ns, 0, passage->finished };

	if (ledger->count == 0)
		return;
	stretch.reference = reference_in(ledger, passage);
	timeline_add(&ledger->timelines[passage->kind], stretch);
	timeline_add(&ledger->timelines[ANY_KIND], stretch);
	for (size_t i = 0; i < passage->count; i++) {
		struct meter *meter =
		    find(ledger, PMK_WORD_SLOT(passage->words[i]));

		if (meter != NULL && meter->primed)
			estimate_observe(&meter->estimate, meter->timeline,
			    PMK_WORD_COUNT(passage->words[i]));
	}
}

static void
begin(struct meter *meter)
{
	estimate_begin(&meter->estimate, meter->timeline, &meter->tally);
}

static void
advance(struct meter *meter, struct raw_count now, bool robbed)
{
	uint64_t enabled_ns = now.enabled_ns - meter->last.enabled_ns;
	uint64_t running_ns = now.running_ns - meter->last.running_ns;

	if (robbed && running_ns < enabled_ns) {
		count_gap(&meter->tally, STOLEN);
		/* With no rotation, all that is missing is the theft's. */
		if (plan_next_rotating(NULL) == NULL)
			enabled_ns = running_ns;
	} else if (meter->was_shut_out && running_ns < enabled_ns) {
		count_gap(&meter->tally, SHUT_OUT);
	}
	meter->sum.raw += now.raw - meter->last.raw;
	meter->sum.enabled_ns += enabled_ns;
	meter->sum.running_ns +=
	    running_ns < enabled_ns ? running_ns : enabled_ns;
	if (meter->was_shut_out && running_ns == 0) {
		/* That is a gap, which is not for filling. */
		count_advance(&meter->tally, meter->sum, 0);
		begin(meter);
	} else {
		estimate_report(&meter->estimate, meter->timeline,
		    &meter->tally, meter->sum);
	}
}

void
ledger_update(struct ledger *ledger, const uint64_t time_ns[KINDS_MAX],
    const struct pmk_total *totals)
{
	for (size_t i = 0; i < ledger->count; i++) {
		struct meter *meter = &ledger->meters[i];
		const struct pmk_total *total = &totals[meter->slot->number];
		struct raw_count now = { total->count, 0, total->running_ns };

		/* Time on a kind of core that lacks the event is not missed. */
		for (int kind = 0; kind < KINDS_MAX; kind++)
			if (meter->slot->encoding.codes[kind].valid)
				now.enabled_ns += time_ns[kind];
		if (meter->primed)
			advance(meter, now, ledger->robbed);
		else
			begin(meter);
		meter->tally.peers = ledger->peers;
		meter->was_shut_out = meter->starved;
		meter->last = now;
		meter->primed = true;
	}
	ledger->generation = generation_current();
}

void
ledger_settle(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->count; i++)
		begin(&ledger->meters[i]);
}

void
ledger_inherit(struct ledger *ledger, const struct ledger *from)
{
	for (size_t i = 0; i < ledger->count; i++) {
		struct meter *meter = &ledger->meters[i];

		estimate_inherit(&meter->estimate, meter->timeline,
		    ledger_tally(from, meter->slot));
	}
}

void
ledger_shut_out(struct ledger *ledger, const struct rota *rota)
{
	for (size_t i = 0; i < ledger->count; i++) {
		struct meter *meter = &ledger->meters[i];
		unsigned slot = meter->slot->number;

		if (slot < rota->nseats && rota->seats[slot].starved)
			meter->starved = meter->was_shut_out = true;
	}
}

void
ledger_readmit(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->count; i++)
		ledger->meters[i].starved = false;
}

double
ledger_noise(const struct ledger *ledger, unsigned slot)
{
	const struct meter *meter = find(ledger, slot);

	return (meter != NULL ? estimate_noise(&meter->estimate) : 0);
}

void
ledger_gap(struct ledger *ledger, const char *cause)
{
	for (size_t i = 0; i < ledger->count; i++)
		count_gap(&ledger->meters[i].tally, cause);
}

const struct count *
ledger_tally(const struct ledger *ledger, const struct slot *slot)
{
	static const struct count zero;
	const struct meter *meter = find(ledger, slot->number);

	return (meter != NULL ? &meter->tally : &zero);
}

void
ledger_free(struct ledger *ledger)
{
	while (ledger->count > 0)
		slot_release(ledger->meters[--ledger->count].slot);
	free(ledger->meters);
	free(ledger->by_slot);
	ledger->meters = NULL;
	ledger->by_slot = NULL;
	ledger->nslots = 0;
}

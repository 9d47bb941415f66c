/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "source/kmod/lease.h"
#include "source/kmod/module.h"
#include "source/kmod/ring.h"
#include "source/kmod/rota.h"
#include "x86/encode.h"
#include "x86/program.h"

#define GENERIC_INSTRUCTIONS 1 /* perf's number for the event */

static int
compare_wishes(const void *left, const void *right)
{
	const struct sched_request *a = left, *b = right;

	if (a->user != b->user)
		return (a->user < b->user ? -1 : 1);
	return ((int)a->group - (int)b->group);
}

/* A demand has a unit for each user who wants it, side by side. */
static void
list_groups(struct rota *rota, const struct demand *demand)
{
	struct schedule *s = &rota->schedule;

	for (size_t i = 0; i < demand->count; i++) {
		const struct unit *unit = &demand->units[i];

		if (i == 0 || unit_compare(unit - 1, unit) != 0)
			unit_describe(
			    unit, rota->kind, &s->groups[s->ngroups++]);
		rota->requests[s->nrequests++] =
		    (struct sched_request){ unit->user, s->ngroups - 1 };
	}
	qsort(rota->requests, s->nrequests, sizeof(*rota->requests),
	    compare_wishes);
}

/* Returns whether anything samples. */
static bool
list_pacings(struct rota *rota, const struct demand *demand)
{
	bool any = false;

	for (const struct unit *unit = demand->units;
	     unit < demand->units + demand->count; unit++) {
		any |= unit->tuning != 0;
		for (unsigned m = 0; unit->tuning != 0 && m < unit->size; m++)
			rota->pacings[unit->slots[m]->number] =
			    lease_pacing(unit->slots[m]);
	}
	return (any);
}

/* Estimates do without a reference, so nothing here is an error. */
static struct slot *
find_reference(int kind, uint32_t modes)
{
	struct encoding encoding = { .class = EVENT_CORE, .flags = modes };
	struct code *code = &encoding.codes[kind];
	struct x86_event event = { 0 };
	struct fault ignored;

	if (!x86_generic(
		x86_host(), kind, false, GENERIC_INSTRUCTIONS, &event) ||
	    x86_encode(x86_host(), kind, &event, modes, code, &ignored) == -1 ||
	    (code->allowed &= REFERENCE_COUNTER) == 0)
		return (NULL);
	return (slot_find(&encoding, 0, &ignored));
}

/* A slot is shut out if each of its groups is. */
static void
mark_shut_out(struct rota *rota)
{
	const struct schedule *s = &rota->schedule;

	for (int served = 0; served < 2; served++)
		for (const struct sched_group *group = s->groups;
		     group < s->groups + s->ngroups; group++)
			for (unsigned i = 0;
			     group->starved != served && i < group->size; i++)
				rota->seats[group->events[i]].starved = !served;
	for (unsigned slot = 0; slot < rota->nseats; slot++)
		rota->starved += rota->seats[slot].starved;
}

int
rota_begin(struct rota *rota, const struct ground *ground,
    const struct demand *demand, uint32_t modes, struct fault *fault)
{
	static uint64_t seed;
	struct schedule *s = &rota->schedule;

	rota->kind = ground->kind;
	rota->nseats = slot_limit();
	rota->seats = calloc(rota->nseats, sizeof(*rota->seats));
	s->requests = rota->requests =
	    calloc(demand->count, sizeof(*s->requests));
	s->groups = calloc(demand->count, sizeof(*s->groups));
	s->queue = calloc(demand->count, sizeof(*s->queue));
	rota->pacings = calloc(rota->nseats, sizeof(*rota->pacings));
	if (rota->seats == NULL || rota->pacings == NULL ||
	    s->requests == NULL || s->groups == NULL || s->queue == NULL)
		return (fail_memory(fault));
	s->codes = slot_codes(rota->kind);
	s->seed = seed++;
	list_groups(rota, demand);
	schedule_begin(s, &ground->empty);
	mark_shut_out(rota);
	if (list_pacings(rota, demand) &&
	    ring_open_all(RING_FOR_SAMPLES, fault) == -1)
		return (-1);
	if (!s->rotates)
		return (0);
	if ((ground->empty.usable & REFERENCE_COUNTER) != 0)
		rota->reference = find_reference(rota->kind, modes);
	return (ring_open_all(RING_FOR_SLICES, fault));
}

static void
add_reference(const struct rota *rota, struct assignment *seating)
{
	struct placement *placement = &seating->placement;
	const struct code *code = &rota->reference->encoding.codes[rota->kind];

	if ((placement->counters.taken & REFERENCE_COUNTER) == 0 &&
	    place_add(placement, &code, 1))
		seating->events[placement->count - 1] =
		    (uint16_t)rota->reference->number;
}

static void
enter(struct rota *rota, const struct assignment *seating,
    struct pmk_slice *slice)
{
	*slice =
	    (struct pmk_slice){ .duration_ns = (uint32_t)module_slice_ns() };
	for (size_t n = 0; n < seating->placement.count; n++) {
		const struct slot *slot = slot_by_number(seating->events[n]);
		struct pmk_setting *setting = x86_setting(x86_host(),
		    rota->kind, &seating->placement, n, &slot->encoding, slice);

		setting->slot = slot->number;
		if (slot->number < rota->nseats) {
			const struct pacing *pacing =
			    &rota->pacings[slot->number];

			setting->period = pacing->period;
			setting->tag = pacing->tag;
			setting->flags |= pacing->flags;
		}
		if (slot != rota->reference)
			rota->seats[slot->number].counters |=
			    COUNTER_BIT(place_counter(&seating->placement, n));
	}
}

/* One whose turn is in a later table may come to any counter that suits it. */
static void
describe_seats(struct rota *rota, const unsigned *turns, unsigned nslices)
{
	const struct schedule *s = &rota->schedule;

	for (unsigned g = 0; g < s->ngroups; g++) {
		for (unsigned i = 0; i < s->groups[g].size; i++) {
			unsigned slot = s->groups[g].events[i];
			struct kmod_assignment *seat = &rota->seats[slot];

			if (seat->starved)
				continue;
			seat->rotating = turns[slot] < nslices;
			if (seat->select == 0)
				seat->select =
				    x86_select(x86_host(), rota->kind,
					&slot_by_number(slot)->encoding, -1);
			if (seat->counters == 0)
				seat->counters = s->codes[slot]->allowed &
				    s->pinned.placement.usable;
		}
	}
}

int
rota_load(struct rota *rota, uint32_t *table, struct fault *fault)
{
	static struct pmk_slice slices[SCHEDULE_SLICES];
	bool rotates = rota->schedule.rotates;
	struct pmk_load load = { .slices = (uintptr_t)slices,
		.nslices = rotates ? SCHEDULE_SLICES : 1,
		.flags = rotates ? PMK_LOGGED : 0 };
	unsigned turns[PMK_SLOTS_MAX] = { 0 };
	struct assignment seating;

	for (unsigned i = 0; i < load.nslices; i++) {
		schedule_next(&rota->schedule, &seating);
		if (rota->reference != NULL)
			add_reference(rota, &seating);
		enter(rota, &seating, &slices[i]);
		for (size_t n = 0; n < seating.placement.count; n++)
			turns[seating.events[n]]++;
	}
	describe_seats(rota, turns, load.nslices);
	if (module_call(PMK_LOAD, &load, fault) == -1)
		return (-1);
	*table = load.id;
	return (0);
}

void
rota_free(struct rota *rota)
{
	if (rota->reference != NULL)
		slot_release(rota->reference);
	free(rota->schedule.groups);
	free(rota->schedule.queue);
	free(rota->requests);
	free(rota->seats);
	free(rota->pacings);
}

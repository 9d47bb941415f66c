/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "os/machine.h"
#include "source/kmod/journal.h"
#include "source/kmod/lease.h"
#include "source/kmod/module.h"
#include "source/kmod/outlet.h"
#include "source/kmod/ring.h"

struct lease {
	LIST_ENTRY(lease) link;
	struct sample_event *sample_event;
	struct slot *slot;
	unsigned holders;
	struct pacing pacing;
	uint64_t tuning;
	uint64_t lost;	      /* the slot's total over all CPUs, as last read */
	uint64_t ring_losses; /* at that time */
	bool skipping;	      /* the module has been throttled since */
	struct cpus throttled;
};

static LIST_HEAD(, lease) leases = LIST_HEAD_INITIALIZER(leases);
static uint64_t serial; /* of tags and tunings */

/*
 * Only the lease makes its slot overflow, and the CPUs' totals take in every
 * table.  So their growth is the probe's own, whatever its target.
 */
static int
read_lost(const struct slot *slot, uint64_t *lost, struct fault *fault)
{
	unsigned nslots = slot->number + 1;
	struct pmk_cpu_reading *readings =
	    module_read_cpus(module_known(), nslots, fault);
	const struct pmk_cpu_reading *reading = readings;

	if (readings == NULL)
		return (-1);
	*lost = 0;
	CPUS_FOREACH(cpu, module_known()) {
		*lost += reading->totals[slot->number].lost;
		reading = module_next_reading(reading, nslots);
	}
	free(readings);
	return (0);
}

static void
count_losses(struct lease *lease)
{
	uint64_t losses = ring_losses(), lost;
	struct fault ignored;

	if (read_lost(lease->slot, &lost, &ignored) == -1)
		return;
	lease->sample_event->lost += lost - lease->lost;
	lease->lost = lost;
	lease->ring_losses = losses;
	lease->skipping = false;
}

void
lease_count_losses(const struct sampler *sampler, bool regardless)
{
	struct lease *lease;

	LIST_FOREACH(lease, &leases, link)
		if (lease->sample_event->sampler == sampler &&
		    (regardless || lease->skipping ||
			lease->ring_losses != ring_losses()))
			count_losses(lease);
}

static int
begin(struct slot *slot, const struct event_group *counter,
    struct sample_event *sample_event, struct fault *fault)
{
	struct lease *lease;
	uint64_t lost;

	if (outlet_open(sample_event->sampler, fault) == -1 ||
	    read_lost(slot, &lost, fault) == -1)
		return (-1);
	if ((lease = malloc(sizeof(*lease))) == NULL)
		return (fail_memory(fault));
	*lease = (struct lease){ .sample_event = sample_event,
		.slot = slot,
		.lost = lost,
		.ring_losses = ring_losses(),
		.pacing = { .tag = ++serial,
		    .flags = (counter->tasks != NULL ? PMK_PER_THREAD : 0) |
			(sample_event->sampler->callers ? PMK_CALLERS : 0) } };
	LIST_INSERT_HEAD(&leases, lease, link);
	slot->lease = lease;
	return (0);
}

/* In a slot's encoding, the probe's index numbers the twins instead. */
struct slot *
lease_slot(const struct event_group *counter, unsigned member, uid_t user,
    struct fault *fault)
{
	struct encoding encoding = counter->members[member];
	struct sample_event *sample_event =
	    event_group_sample_event(counter, member);
	struct slot *slot;

	for (encoding.sample_event = 0;; encoding.sample_event++) {
		if ((slot = slot_find(&encoding, user, fault)) == NULL ||
		    sample_event == NULL)
			return (slot);
		if (slot->lease == NULL ||
		    slot->lease->sample_event == sample_event)
			break;
		slot_release(slot);
	}
	if (slot->lease == NULL &&
	    begin(slot, counter, sample_event, fault) == -1) {
		slot_release(slot);
		return (NULL);
	}
	slot->lease->holders++;
	return (slot);
}

/* The sampler lives on if it is only moving to the other source. */
void
lease_release(const struct event_group *counter, struct slot *slot)
{
	struct lease *lease = slot->lease;

	if (counter->sampler != NULL && --lease->holders == 0) {
		count_losses(lease);
		journal_drain();
		LIST_REMOVE(lease, link);
		free(lease);
		slot->lease = NULL;
	}
	slot_release(slot);
}

static uint64_t
tune(struct lease *lease)
{
	const struct sample_rate *rate = &lease->sample_event->rate;
	struct pacing *pacing = &lease->pacing;
	uint32_t timed = rate->frequency != 0 ? PMK_TIMED : 0;
	uint64_t period =
	    timed != 0 ? NS_PER_S / rate->frequency : rate->period;

	if (period != pacing->period || timed != (pacing->flags & PMK_TIMED)) {
		pacing->period = period;
		pacing->flags = (pacing->flags & ~PMK_TIMED) | timed;
		lease->tuning = ++serial;
	}
	return (lease->tuning);
}

uint64_t
lease_tune(const struct unit *unit)
{
	uint64_t latest = 0;

	for (unsigned m = 0; m < unit->size; m++) {
		uint64_t tuning = tune(unit->slots[m]->lease);

		latest = tuning > latest ? tuning : latest;
	}
	return (latest);
}

struct pacing
lease_pacing(const struct slot *slot)
{
	return (
	    slot->lease != NULL ? slot->lease->pacing : (struct pacing){ 0 });
}

void
lease_deliver(int cpu, const struct pmk_sample *sample)
{
	const struct slot *slot = slot_by_number(sample->slot % PMK_SLOTS_MAX);
	struct lease *lease = slot != NULL ? slot->lease : NULL;
	bool throttled = (sample->record.flags & PMK_THROTTLED) != 0, was;

	if (lease == NULL || lease->pacing.tag != sample->tag)
		return;
	was = cpus_has(&lease->throttled, cpu);
	outlet_put(lease->sample_event, cpu, sample, throttled && !was);
	lease->skipping |= throttled || was;
	if (throttled)
		cpus_add(&lease->throttled, cpu);
	else
		cpus_remove(&lease->throttled, cpu);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Lets a test say how often any event occurs, whatever the family's tables. */

#include <stddef.h>

#include "state.h"

/* The event, unit mask, edge, any-thread, invert and threshold of a select. */
#define EVENT_BITS UINT64_C(0xfffa4ffff)

static uint64_t
event_of(const struct core *core, uint64_t select)
{
	return (select & EVENT_BITS & BITS(has(core, LONG_EVENTS) ? 36 : 32));
}

bool
pmu_raise(struct pmu *pmu, uint64_t select, enum pmu_signal signal,
    uint64_t per_million)
{
	struct raised *row = pmu->raised, *end = row + pmu->nraised;

	if ((select & ~EVENT_BITS) != 0 || signal >= PMU_SIGNALS)
		return (false);
	while (row < end && (row->select != select || row->signal != signal))
		row++;
	if (row == pmu->raised + RAISED_MAX)
		return (false);
	pmu->nraised += row == end;
	*row = (struct raised){ select, signal, per_million };
	return (true);
}

bool
raised_millionths(const struct pmu *pmu, const struct core *core,
    uint64_t select, const uint64_t *step, uint64_t *millionths)
{
	uint64_t event = event_of(core, select);
	bool found = false;

	*millionths = 0;
	for (const struct raised *row = pmu->raised;
	     row < pmu->raised + pmu->nraised; row++) {
		if (row->select != event)
			continue;
		*millionths += step[row->signal] * row->per_million;
		found = true;
	}
	return (found);
}

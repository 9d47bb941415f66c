/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Loads tables.  All that the hot paths will write is checked here, once. */

#include "core.h"

static bool
setting_is_valid(const struct pmk_slice *slice, unsigned i)
{
	const struct pmk_setting *setting = &slice->settings[i];
	bool timed = (setting->flags & PMK_TIMED) != 0;

	if ((i < PMK_COUNTERS && (setting->select & PMK_SEL_PIN) != 0) ||
	    setting->slot >= PMK_SLOTS_MAX ||
	    (setting->flags &
		~(PMK_PER_THREAD | PMK_PAIR | PMK_TIMED | PMK_CALLERS)) != 0)
		return (false);
	if (setting->period != 0 &&
	    (setting->period < PMK_PERIOD_MIN ||
		setting->period > PMK_PERIOD_MAX))
		return (false);
	if (setting->stack_bytes > PMK_STACK_BYTES_MAX ||
	    setting->stack_bytes % sizeof(uint64_t) != 0)
		return (false);
	if (timed &&
	    (setting->period == 0 || setting->period > PMK_TIMED_MAX_NS))
		return (false);
	if (i >= PMK_COUNTERS &&
	    (setting->period == 0 || (!timed && setting->period % 16 != 0) ||
		(setting->flags & PMK_PAIR) != 0))
		return (false);
	if ((setting->flags & PMK_PAIR) != 0 &&
	    (i % 2 != 0 || (slice->counters & PMK_BIT(i + 1)) != 0))
		return (false);
	PMK_FOREACH(j, slice->counters & PMK_ONES(i))
		if (slice->settings[j].slot == setting->slot)
			return (false);
	return (true);
}

/* Checks a slice, and adds what it asks of a CPU to the table's summary. */
static bool
check_slice(struct pmk_table *table, struct pmk_slice *slice)
{
	if (slice->counters >> PMK_UNITS != 0)
		return (false);
	if (table->nslices > 1 &&
	    (slice->duration_ns < PMK_SLICE_MIN_NS ||
		slice->duration_ns > PMK_SLICE_MAX_NS))
		return (false);
	PMK_FOREACH(i, slice->counters) {
		struct pmk_setting *setting = &slice->settings[i];

		if (!setting_is_valid(slice, i))
			return (false);
		if (i < PMK_COUNTERS)
			setting->select &= ~PMK_SEL_RUN;
		if ((setting->flags & PMK_TIMED) == 0 &&
		    setting->period > table->longest[i])
			table->longest[i] = setting->period;
		table->select_bits[i] |= setting->select;
		table->setting_flags |= setting->flags;
		if (setting->period != 0)
			table->sampled_bits |= setting->select;
		if ((setting->flags & PMK_PAIR) != 0)
			table->pairs |= PMK_BIT(i + 1);
		if (setting->slot >= table->nslots)
			table->nslots = setting->slot + 1;
	}
	table->counters |= slice->counters;
	for (int i = 0; i < PMK_EXTRAS; i++)
		table->extra_bits[i] |= slice->extra[i];
	return (true);
}

bool
pmk_table_suits(const struct pmk_table *table, const struct pmk_pmu *pmu)
{
	uint32_t counters = table->counters & ~PMK_IBS_UNITS;

	if (((counters | table->pairs) & ~pmu->desc.counters) != 0 ||
	    (table->pairs != 0 && (pmu->has & PMK_HAS_PAIRS) == 0))
		return (false);
	/*
	 * Its own interrupt would roll a checkpointed overflow back for ever.
	 */
	if ((pmu->has & PMK_HAS_INTEL) != 0 &&
	    (table->sampled_bits & PMK_SEL_CHECKPOINT) != 0)
		return (false);
	PMK_FOREACH(i, table->counters & PMK_IBS_UNITS)
		if (!pmk_ibs_allows(
			pmu, i, table->select_bits[i], table->longest[i]))
			return (false);
	PMK_FOREACH(i, counters)
		if ((table->select_bits[i] & ~pmk_pmu_select_bits(pmu, i)) != 0)
			return (false);
	for (int i = 0; i < PMK_EXTRAS; i++)
		if ((table->extra_bits[i] & ~pmu->desc.extra_bits[i]) != 0)
			return (false);
	return (true);
}

void
pmk_table_release(void *object)
{
	struct pmk_table *table = object;

	if (table != NULL && !PMK_WARN_ONCE(table->references == 0) &&
	    --table->references == 0)
		pmk_os_free(table);
}

int
pmk_do_load(union pmk_argument *argument)
{
	struct pmk_load *request = &argument->load;
	size_t size = request->nslices * sizeof(struct pmk_slice);
	struct pmk_table *table;
	int error;

	if (request->nslices == 0 || request->nslices > PMK_SLICES_MAX ||
	    (request->flags & ~PMK_LOGGED) != 0 || request->unused != 0)
		return (EINVAL);
	if ((table = pmk_os_alloc(sizeof(*table) + size)) == NULL)
		return (ENOMEM);
	table->references = 1;
	table->flags = request->flags;
	table->nslices = request->nslices;
	error = pmk_os_copyin(table->slices, request->slices, size);
	for (uint32_t i = 0; error == 0 && i < table->nslices; i++)
		if (!check_slice(table, &table->slices[i]))
			error = EINVAL;
	if (error == 0)
		error = pmk_object_add(
		    &table->object, PMK_TYPE_TABLE, pmk_table_release);
	if (error != 0) {
		pmk_os_free(table);
		return (error);
	}
	request->id = table->object.id;
	return (0);
}

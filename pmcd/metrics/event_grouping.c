/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Puts each metric's events into one group, because a ratio of counts from the
 * same slices is right even if the work changes between slices.
 */

#include "metrics/metric.h"

/* The rows of a group that is being considered. */
struct candidate {
	struct event_list *events;
	unsigned first_free; /* lower group numbers are the user's */
	const struct event_spec *watchdog; /* or NULL */
	bool spare_fixed; /* events of fixed counters stay out */
	unsigned rows[GROUP_MAX];
	size_t size;
};

static bool
may_join(const struct candidate *candidate, const struct event_spec *spec)
{
	const struct code *codes = spec->encoding.codes, *leader;

	if (spec->encoding.class != EVENT_CORE || spec->unsupported != NULL ||
	    (spec->encoding.flags & ENC_PINNED) != 0 ||
	    (codes[0].traits & CODE_PACKAGE) != 0 ||
	    (candidate->spare_fixed &&
		(codes[0].allowed & COUNTERS_FIXED) != 0) ||
	    (spec->group != 0 && spec->group < candidate->first_free))
		return (false);
	if (candidate->size == 0)
		return (true);
	/* All of a group's members must count on the same core types. */
	leader = candidate->events->specs[candidate->rows[0]].encoding.codes;
	for (int core_type = 0; core_type < CORE_TYPES_MAX; core_type++)
		if (codes[core_type].valid != leader[core_type].valid)
			return (false);
	return (true);
}

static bool
fits(const struct candidate *candidate)
{
	struct event_spec specs[GROUP_MAX];
	struct event_list list = { .specs = specs, .count = candidate->size };

	if (candidate->watchdog != NULL && list.count++ == GROUP_MAX)
		return (false);
	for (size_t i = 0; i < list.count; i++) {
		specs[i] = i < candidate->size ?
		    candidate->events->specs[candidate->rows[i]] :
		    *candidate->watchdog;
		specs[i].group = 1;
		specs[i].weak = false;
	}
	return (arch_group_fits(&list));
}

/* Adds a row and the rest of its group, if they all fit. */
static void
try_add_row(struct candidate *candidate, unsigned row)
{
	const struct event_spec *specs = candidate->events->specs;
	struct candidate larger = *candidate;

	for (size_t i = 0; i < candidate->size; i++)
		if (candidate->rows[i] == row)
			return;
	if (!may_join(candidate, &specs[row]))
		return;
	for (unsigned r = 0; r < candidate->events->count; r++) {
		if (r != row &&
		    (specs[r].group == 0 || specs[r].group != specs[row].group))
			continue;
		if (larger.size == GROUP_MAX)
			return;
		larger.rows[larger.size++] = r;
	}
	if (fits(&larger))
		*candidate = larger;
}

/*
 * A deep tree needs many groups, and all its nodes divide by cycles or slots.
 * In one group, those would be off their fixed counters for most of the time.
 */
static bool
has_deep_tree(const struct metric_list *metrics)
{
	for (size_t m = 0; m < metrics->count; m++)
		if (metrics->items[m].level > 1)
			return (true);
	return (false);
}

void
metric_group(
    const struct metric_list *metrics, struct event_list *events, bool watchdog)
{
	unsigned first_free = 1, rows[STEPS_MAX];
	struct event_list watchdog_event = { 0 };
	bool deep = has_deep_tree(metrics);
	struct fault fault;

	/* The flag keeps the watchdog's cycles distinct from a metric's. */
	if (watchdog &&
	    event_parse(&watchdog_event, "cycles", false, &fault) == 0)
		watchdog_event.specs[0].encoding.flags |= ENC_NOT_IDLE;
	for (size_t i = 0; i < events->count; i++)
		if (events->specs[i].group >= first_free)
			first_free = events->specs[i].group + 1;
	for (unsigned m = 0; m < metrics->count; m++) {
		struct candidate candidate = { .events = events,
			.first_free = first_free,
			.watchdog = watchdog_event.specs,
			.spare_fixed = deep };
		size_t count = metric_rows(&metrics->items[m], rows);

		for (size_t i = 0; i < count; i++)
			try_add_row(&candidate, rows[i]);
		for (size_t i = 0; i < candidate.size && candidate.size > 1;
		     i++) {
			events->specs[candidate.rows[i]].group = first_free + m;
			events->specs[candidate.rows[i]].weak = true;
		}
	}
	event_list_free(&watchdog_event);
}

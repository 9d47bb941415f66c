/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A ratio of counts from the same slices is right even where the work changes
 * between slices, so a metric's events take their turns together.
 */

#include "events/x86/preview.h"
#include "metrics/metric.h"

/* The rows of a group that is being considered. */
struct party {
	struct event_list *events;
	unsigned first_own; /* lower group numbers are the user's */
	const struct event_spec *watchdog; /* or NULL */
	unsigned rows[GROUP_MAX];
	size_t size;
};

static bool
may_join(const struct party *party, const struct event_spec *spec)
{
	const struct code *codes = spec->encoding.codes, *leader;

	if (spec->encoding.class != EVENT_CORE || spec->unsupported != NULL ||
	    (spec->encoding.flags & ENC_PINNED) != 0 ||
	    (codes[0].traits & CODE_PACKAGE) != 0 ||
	    (spec->group != 0 && spec->group < party->first_own))
		return (false);
	if (party->size == 0)
		return (true);
	/* A group counts on the same kinds of core throughout. */
	leader = party->events->specs[party->rows[0]].encoding.codes;
	for (int kind = 0; kind < KINDS_MAX; kind++)
		if (codes[kind].valid != leader[kind].valid)
			return (false);
	return (true);
}

static bool
fits(const struct party *party)
{
	struct event_spec specs[GROUP_MAX];
	struct event_list list = { .specs = specs, .count = party->size };
	struct preview_assignment seats[GROUP_MAX];
	struct fault fault;

	if (party->watchdog != NULL && list.count++ == GROUP_MAX)
		return (false);
	for (size_t i = 0; i < list.count; i++) {
		specs[i] = i < party->size ?
		    party->events->specs[party->rows[i]] :
		    *party->watchdog;
		specs[i].group = 1;
		specs[i].weak = false;
	}
	for (int kind = 0; kind < x86_host()->core_type_count; kind++)
		if (preview_assign(x86_host(), kind, &list, seats, &fault) ==
		    -1)
			return (false);
	return (true);
}

/* Takes in a row with the rest of its group, if they all fit. */
static void
invite(struct party *party, unsigned row)
{
	const struct event_spec *specs = party->events->specs;
	struct party larger = *party;

	for (size_t i = 0; i < party->size; i++)
		if (party->rows[i] == row)
			return;
	if (!may_join(party, &specs[row]))
		return;
	for (unsigned r = 0; r < party->events->count; r++) {
		if (r != row &&
		    (specs[r].group == 0 || specs[r].group != specs[row].group))
			continue;
		if (larger.size == GROUP_MAX)
			return;
		larger.rows[larger.size++] = r;
	}
	if (fits(&larger))
		*party = larger;
}

void
metric_group(
    const struct metric_list *metrics, struct event_list *events, bool watchdog)
{
	unsigned first_own = 1, rows[STEPS_MAX];
	struct event_list held = { 0 };
	struct fault fault;

	/* The flag sets its cycles apart from any that a metric counts. */
	if (watchdog && event_parse(&held, "cycles", false, &fault) == 0)
		held.specs[0].encoding.flags |= ENC_NOT_IDLE;
	for (size_t i = 0; i < events->count; i++)
		if (events->specs[i].group >= first_own)
			first_own = events->specs[i].group + 1;
	for (unsigned m = 0; m < metrics->count; m++) {
		struct party party = { .events = events,
			.first_own = first_own,
			.watchdog = held.specs };
		size_t count = metric_rows(&metrics->items[m], rows);

		for (size_t i = 0; i < count; i++)
			invite(&party, rows[i]);
		for (size_t i = 0; i < party.size && party.size > 1; i++) {
			events->specs[party.rows[i]].group = first_own + m;
			events->specs[party.rows[i]].weak = true;
		}
	}
	event_list_free(&held);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gives Intel's topdown-* events their leader.  Each is a share of the slots
 * counter, which Linux counts only in a group that the event slots leads.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/core_types.h"
#include "events/arch.h"
#include "x86/encode.h"

static bool
is_share(const struct event_spec *spec)
{
	return ((spec->encoding.codes[0].traits & CODE_SHARE) != 0);
}

static bool
is_slots(const struct event_spec *spec)
{
	return (spec->encoding.class == EVENT_CORE &&
	    x86_host()->vendor == X86_INTEL &&
	    spec->encoding.codes[0].select == SELECT_SLOTS);
}

static void
move_up(struct event_list *list, size_t from, size_t to)
{
	struct event_spec moved = list->specs[from];

	memmove(&list->specs[to + 1], &list->specs[to],
	    (from - to) * sizeof(moved));
	list->specs[to] = moved;
}

/* Inserts slots at a position, in the same modes as the given share. */
static int
insert_slots(
    struct event_list *list, size_t at, size_t share, struct fault *fault)
{
	const struct event_spec like = list->specs[share];
	const struct x86_event event = { .select = SELECT_SLOTS };
	const struct query query = { .text = "slots" };
	uint32_t modes = like.encoding.flags & ENC_MODES;
	const char *name = !like.modes_named ? "slots" :
	    modes == ENC_USER		     ? "slots:u" :
	    modes == ENC_KERNEL		     ? "slots:k" :
					       "slots";
	struct event_spec *spec = query_add(&query, list, name, fault);

	if (spec == NULL ||
	    x86_encode(x86_host(), 0, &event, like.encoding.flags,
		&spec->encoding.codes[0], fault) == -1)
		return (-1);
	spec->encoding.codes[0].type = like.encoding.codes[0].type;
	spec->encoding.class = EVENT_CORE;
	spec->encoding.flags = like.encoding.flags;
	spec->modes_named = like.modes_named;
	spec->narrowed = like.narrowed;
	if (core_types_limit(spec, 1, true, fault) == -1)
		return (-1);
	move_up(list, list->count - 1, at);
	return (0);
}

int
arch_lead_group(struct event_list *list, size_t first, struct fault *fault)
{
	size_t share = first, slots = first;

	while (share < list->count && !is_share(&list->specs[share]))
		share++;
	if (share == list->count || list->sampling)
		return (0);
	while (slots < list->count && !is_slots(&list->specs[slots]))
		slots++;
	if (slots == list->count)
		return (insert_slots(list, first, share, fault));
	move_up(list, slots, first);
	return (0);
}

/* Returns how many shares an event leads, or -1 if one is the given event. */
static int
shares_led(
    const struct event_list *list, size_t leader, const struct event_spec *spec)
{
	int count = 0;

	for (size_t i = leader; i < list->count;
	     i = event_next_member(list, i)) {
		const struct event_spec *member = &list->specs[i];

		if (is_share(member) &&
		    member->encoding.codes[0].select ==
			spec->encoding.codes[0].select)
			return (-1);
		count += is_share(member);
	}
	return (count);
}

/*
 * Finds an earlier slots that suits the event at a position, or returns that.
 */
static size_t
find_leader(const struct event_list *list, size_t at)
{
	const struct event_spec *spec = &list->specs[at];

	for (size_t i = 0; i < at; i++)
		if (is_slots(&list->specs[i]) &&
		    list->specs[i].encoding.flags == spec->encoding.flags &&
		    event_leads(list, i) &&
		    shares_led(list, i, spec) >= is_slots(spec))
			return (i);
	return (at);
}

/* There is one slots counter, so all shares go in one group if they can. */
int
arch_lead_events(struct event_list *list, size_t first, struct fault *fault)
{
	for (size_t at = first; at < list->count && !list->sampling; at++) {
		size_t leader;

		if (!is_share(&list->specs[at]) && !is_slots(&list->specs[at]))
			continue;
		leader = find_leader(list, at);
		if (is_slots(&list->specs[at])) {
			/*
			 * The leader's row, under this name, stands for both.
			 */
			if (leader < at && at == list->count - 1) {
				char *name = list->specs[leader].name;

				list->specs[leader].name = list->specs[at].name;
				list->specs[at].name = name;
				event_list_truncate(list, at);
			}
			continue;
		}
		if (leader == at &&
		    insert_slots(list, leader, at++, fault) == -1)
			return (-1);
		if (list->specs[leader].group == 0)
			list->specs[leader].group = event_new_group(list);
		list->specs[at].group = list->specs[leader].group;
	}
	return (0);
}

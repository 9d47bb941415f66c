/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Places a list of events on the counters of an idle CPU, without counting
 * them, for events.plan and for the grouping of metrics' events.
 */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "events/arch.h"
#include "events/x86/preview.h"
#include "x86/program.h"

/* Events that go on and off the counters together: a group, or a lone event. */
struct group {
	size_t first, end; /* positions in the preview's order */
	bool pinned, placed;
};

struct preview {
	const struct event_list *list;
	int core_type;
	struct placement empty;
	struct group groups[EVENT_LIST_MAX];
	size_t count;
	size_t placed[PLACE_MAX], placed_count; /* groups that added a code */

	/* These are in an order that makes a group's members adjacent. */
	const struct event_spec *specs[EVENT_LIST_MAX];
	const struct encoding *live[EVENT_LIST_MAX];
	/* Equal events share the first one's code; NULL needs no counter. */
	const struct code *codes[EVENT_LIST_MAX];
};

static bool
same_count(const struct encoding *a, const struct encoding *b)
{
	return (((a->flags ^ b->flags) & ~ENC_PINNED) == 0 &&
	    memcmp(a->codes, b->codes, sizeof(a->codes)) == 0);
}

static void
add_event(struct preview *preview, size_t n, const struct event_spec *spec)
{
	int core_type = preview->core_type;
	size_t first = 0;

	preview->specs[n] = spec;
	preview->live[n] = &spec->encoding;
	if (spec->encoding.codes[core_type].allowed == 0)
		return;
	while (!same_count(preview->live[first], &spec->encoding))
		first++;
	preview->codes[n] = &preview->live[first]->codes[core_type];
}

static size_t
position(const struct code *const *codes, size_t count, const struct code *code)
{
	size_t n = 0;

	while (n < count && codes[n] != code)
		n++;
	return (n);
}

/* Collects a group's codes that a placement lacks, and returns how many. */
static size_t
missing(const struct preview *preview, const struct group *group,
    const struct placement *p, const struct code *codes[GROUP_MAX])
{
	size_t count = 0;

	for (size_t i = group->first; i < group->end; i++) {
		const struct code *code = preview->codes[i];

		if (code != NULL &&
		    position(p->codes, p->count, code) == p->count &&
		    position(codes, count, code) == count)
			codes[count++] = code;
	}
	return (count);
}

static bool
place(const struct preview *preview, const struct group *group,
    struct placement *p)
{
	const struct code *codes[GROUP_MAX];
	size_t count = missing(preview, group, p, codes);

	return (count == 0 || place_add(p, codes, count));
}

static void
add_group(struct preview *preview, size_t first, size_t end)
{
	struct group *group = &preview->groups[preview->count++];

	*group = (struct group){ .first = first, .end = end };
	for (size_t i = first; i < end; i++)
		group->pinned |= (preview->live[i]->flags & ENC_PINNED) != 0;
}

static int
make_groups(
    struct preview *preview, const struct x86_pmu *pmu, struct fault *fault)
{
	const struct code *codes[GROUP_MAX];

	for (struct group group = { 0 }; group.end < preview->list->count;) {
		const struct event_spec *spec =
		    preview->specs[group.first = group.end++];

		while (group.end < preview->list->count && spec->group != 0 &&
		    preview->specs[group.end]->group == spec->group)
			group.end++;
		if (x86_check_group(pmu, preview->core_type, &preview->empty,
			codes, missing(preview, &group, &preview->empty, codes),
			fault) == 0)
			add_group(preview, group.first, group.end);
		else if (!spec->weak)
			return (fail(fault, fault->kind, "\"%.100s\": %s",
			    spec->name, fault->message));
		else
			for (size_t i = group.first; i < group.end; i++)
				add_group(preview, i, i + 1);
	}
	return (0);
}

/* Adds to the first slice either the pinned groups or the others. */
static int
fill_slice(struct preview *preview, bool pinned, struct placement *p,
    struct fault *fault)
{
	for (size_t i = 0; i < preview->count; i++) {
		struct group *group = &preview->groups[i];
		size_t before = p->count;

		if (group->pinned != pinned)
			continue;
		group->placed = place(preview, group, p);
		if (p->count > before)
			preview->placed[preview->placed_count++] = i;
		if (pinned && !group->placed)
			return (fail(fault, FAULT_BUSY,
			    "\"%.100s\" cannot be pinned beside the pinned "
			    "events before it; drop :D from some",
			    preview->specs[group->first]->name));
	}
	return (0);
}

/* Whether scheduling the waiting group would push out the placed one. */
static bool
displaces(const struct preview *preview, const struct group *waiting,
    const struct group *placed)
{
	struct placement p = preview->empty;
	const struct group *groups = preview->groups;
	size_t i = 0;

	while (i < preview->placed_count && groups[preview->placed[i]].pinned)
		(void)place(preview, &groups[preview->placed[i++]], &p);
	if (!place(preview, waiting, &p))
		return (false);
	for (; i < preview->placed_count; i++)
		if (&groups[preview->placed[i]] != placed)
			(void)place(preview, &groups[preview->placed[i]], &p);
	return (!place(preview, placed, &p));
}

/* Marks the events that are in the first slice but would not be in all. */
static void
find_rotating(const struct preview *preview, const struct placement *p,
    bool rotates[PLACE_MAX])
{
	for (size_t n = 0; n < p->count; n++)
		rotates[n] = true;
	for (size_t i = 0; i < preview->placed_count; i++) {
		const struct group *group =
		    &preview->groups[preview->placed[i]];
		bool stays = true;

		for (size_t w = 0; w < preview->count && stays; w++)
			stays = preview->groups[w].placed ||
			    !displaces(preview, &preview->groups[w], group);
		for (size_t e = group->first; e < group->end && stays; e++)
			if (preview->codes[e] != NULL)
				rotates[position(p->codes, p->count,
				    preview->codes[e])] = false;
	}
}

static void
assign(const struct preview *preview, const struct placement *p,
    struct preview_assignment *assignments)
{
	bool rotates[PLACE_MAX];

	find_rotating(preview, p, rotates);
	for (size_t u = 0; u < preview->count; u++) {
		const struct group *group = &preview->groups[u];

		for (size_t i = group->first; i < group->end; i++) {
			size_t n =
			    position(p->codes, p->count, preview->codes[i]);
			struct preview_assignment *own =
			    &assignments[preview->specs[i] -
				preview->list->specs];

			*own = (struct preview_assignment){ -1, -1,
				!group->placed };
			if (group->placed && n < p->count)
				*own = (struct preview_assignment){
					place_counter(p, n), place_extra(p, n),
					rotates[n]
				};
		}
	}
}

int
preview_assign(const struct x86_pmu *pmu, int core_type,
    const struct event_list *list, struct preview_assignment *assignments,
    struct fault *fault)
{
	struct preview *preview = calloc(1, sizeof(*preview));
	struct placement p;
	size_t added = 0;
	int result = -1;

	if (preview == NULL)
		return (fail_memory(fault));
	preview->list = list;
	preview->core_type = core_type;
	for (unsigned first = 0; first < list->count; first++)
		if (event_leads(list, first))
			for (unsigned i = first; i < list->count;
			     i = event_next_member(list, i))
				add_event(preview, added++, &list->specs[i]);
	assert(added == list->count);
	x86_empty_placement(pmu, core_type, false, 0, preview->live,
	    list->count, &preview->empty);
	p = preview->empty;
	if (make_groups(preview, pmu, fault) == 0 &&
	    fill_slice(preview, true, &p, fault) == 0 &&
	    (result = fill_slice(preview, false, &p, fault)) == 0)
		assign(preview, &p, assignments);
	free(preview);
	return (result);
}

bool
arch_group_fits(const struct event_list *list)
{
	const struct x86_pmu *pmu = x86_host();
	struct preview_assignment assignments[GROUP_MAX];
	struct fault fault;

	assert(list->count <= GROUP_MAX);
	for (int core_type = 0; core_type < pmu->core_type_count; core_type++)
		if (preview_assign(pmu, core_type, list, assignments, &fault) ==
		    -1)
			return (false);
	return (true);
}

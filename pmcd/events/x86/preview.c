/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "events/x86/preview.h"
#include "x86/program.h"

/* Events that go on and off the counters together: a group, or a lone event. */
struct unit {
	size_t first, end; /* in the list */
	bool pinned, placed;
};

struct planner {
	const struct event_list *list;
	int kind;
	struct placement empty;
	struct unit units[EVENT_LIST_MAX];
	size_t count;
	size_t placed[PLACE_MAX], placed_count; /* units that added a code */
	const struct encoding *live[EVENT_LIST_MAX];

	/* For each event, the code of the first that is the same, or NULL. */
	const struct code *codes[EVENT_LIST_MAX];
};

static bool
same_count(const struct encoding *a, const struct encoding *b)
{
	return (((a->flags ^ b->flags) & ~ENC_PINNED) == 0 &&
	    memcmp(a->codes, b->codes, sizeof(a->codes)) == 0);
}

static void
find_codes(struct planner *planner)
{
	for (size_t i = 0; i < planner->list->count; i++) {
		const struct encoding *own = &planner->list->specs[i].encoding;
		size_t first = 0;

		planner->live[i] = own;
		if (own->codes[planner->kind].allowed == 0)
			continue;
		while (!same_count(planner->live[first], own))
			first++;
		planner->codes[i] = &planner->live[first]->codes[planner->kind];
	}
}

static size_t
position(const struct code *const *codes, size_t count, const struct code *code)
{
	size_t n = 0;

	while (n < count && codes[n] != code)
		n++;
	return (n);
}

/* The codes of a unit that a placement does not have yet.  Returns how many. */
static size_t
missing(const struct planner *planner, const struct unit *unit,
    const struct placement *p, const struct code *codes[GROUP_MAX])
{
	size_t count = 0;

	for (size_t i = unit->first; i < unit->end; i++) {
		const struct code *code = planner->codes[i];

		if (code != NULL &&
		    position(p->codes, p->count, code) == p->count &&
		    position(codes, count, code) == count)
			codes[count++] = code;
	}
	return (count);
}

static bool
place(
    const struct planner *planner, const struct unit *unit, struct placement *p)
{
	const struct code *codes[GROUP_MAX];
	size_t count = missing(planner, unit, p, codes);

	return (count == 0 || place_add(p, codes, count));
}

static void
add_unit(struct planner *planner, size_t first, size_t end)
{
	struct unit *unit = &planner->units[planner->count++];

	*unit = (struct unit){ .first = first, .end = end };
	for (size_t i = first; i < end; i++)
		unit->pinned |= (planner->live[i]->flags & ENC_PINNED) != 0;
}

static int
make_units(
    struct planner *planner, const struct x86_pmu *pmu, struct fault *fault)
{
	const struct event_spec *specs = planner->list->specs;
	const struct code *codes[GROUP_MAX];

	for (struct unit unit = { 0 }; unit.end < planner->list->count;) {
		const struct event_spec *spec = &specs[unit.first = unit.end++];

		while (unit.end < planner->list->count && spec->group != 0 &&
		    specs[unit.end].group == spec->group)
			unit.end++;
		if (x86_check_group(pmu, planner->kind, &planner->empty, codes,
			missing(planner, &unit, &planner->empty, codes),
			fault) == 0)
			add_unit(planner, unit.first, unit.end);
		else if (!spec->weak)
			return (fail(fault, fault->kind, "\"%.100s\": %s",
			    spec->name, fault->message));
		else
			for (size_t i = unit.first; i < unit.end; i++)
				add_unit(planner, i, i + 1);
	}
	return (0);
}

static int
first_slice(struct planner *planner, struct placement *p, struct fault *fault)
{
	*p = planner->empty;
	if (planner->count == 0)
		return (0);
	for (size_t i = 0; i < 2 * planner->count; i++) {
		struct unit *unit = &planner->units[i % planner->count];
		size_t before = p->count;

		if (unit->pinned != (i < planner->count))
			continue;
		unit->placed = place(planner, unit, p);
		if (p->count > before)
			planner->placed[planner->placed_count++] =
			    i % planner->count;
		if (unit->pinned && !unit->placed)
			return (fail(fault, FAULT_BUSY,
			    "\"%.100s\" cannot be pinned beside the pinned "
			    "events before it; drop :D from some",
			    planner->list->specs[unit->first].name));
	}
	return (0);
}

/* Whether a waiting unit's turn would come at this placed one's expense. */
static bool
displaces(const struct planner *planner, const struct unit *waiting,
    const struct unit *placed)
{
	struct placement p = planner->empty;
	const struct unit *units = planner->units;
	size_t i = 0;

	while (i < planner->placed_count && units[planner->placed[i]].pinned)
		(void)place(planner, &units[planner->placed[i++]], &p);
	if (!place(planner, waiting, &p))
		return (false);
	for (; i < planner->placed_count; i++)
		if (&units[planner->placed[i]] != placed)
			(void)place(planner, &units[planner->placed[i]], &p);
	return (!place(planner, placed, &p));
}

/* Marks the events that hold a counter in the first slice but not for good. */
static void
find_rotating(const struct planner *planner, const struct placement *p,
    bool rotates[PLACE_MAX])
{
	for (size_t n = 0; n < p->count; n++)
		rotates[n] = true;
	for (size_t i = 0; i < planner->placed_count; i++) {
		const struct unit *unit = &planner->units[planner->placed[i]];
		bool stays = true;

		for (size_t w = 0; w < planner->count && stays; w++)
			stays = planner->units[w].placed ||
			    !displaces(planner, &planner->units[w], unit);
		for (size_t e = unit->first; e < unit->end && stays; e++)
			if (planner->codes[e] != NULL)
				rotates[position(p->codes, p->count,
				    planner->codes[e])] = false;
	}
}

static void
give_seats(const struct planner *planner, const struct placement *p,
    struct preview_assignment *seats)
{
	bool rotates[PLACE_MAX];

	find_rotating(planner, p, rotates);
	for (size_t u = 0; u < planner->count; u++) {
		const struct unit *unit = &planner->units[u];

		for (size_t i = unit->first; i < unit->end; i++) {
			size_t n =
			    position(p->codes, p->count, planner->codes[i]);

			seats[i] = (struct preview_assignment){ -1, -1,
				!unit->placed };
			if (unit->placed && n < p->count)
				seats[i] = (struct preview_assignment){
					place_counter(p, n), place_extra(p, n),
					rotates[n]
				};
		}
	}
}

static int
plan_neighbours(const struct x86_pmu *pmu, int kind,
    const struct event_list *list, struct preview_assignment *seats,
    struct fault *fault)
{
	struct planner *planner = calloc(1, sizeof(*planner));
	struct placement p;
	int result = -1;

	if (planner == NULL)
		return (fail_memory(fault));
	planner->list = list;
	planner->kind = kind;
	find_codes(planner);
	x86_begin(
	    pmu, kind, false, 0, planner->live, list->count, &planner->empty);
	if (make_units(planner, pmu, fault) == 0 &&
	    (result = first_slice(planner, &p, fault)) == 0)
		give_seats(planner, &p, seats);
	free(planner);
	return (result);
}

/* The planner takes each group as a run of neighbours. */
int
preview_assign(const struct x86_pmu *pmu, int kind,
    const struct event_list *list, struct preview_assignment *seats,
    struct fault *fault)
{
	struct event_list runs = { 0 };
	struct preview_assignment found[EVENT_LIST_MAX];
	unsigned origins[EVENT_LIST_MAX] = { 0 };
	int result;

	runs.specs = calloc(list->count + 1, sizeof(*runs.specs));
	if (runs.specs == NULL)
		return (fail_memory(fault));
	for (unsigned first = 0; first < list->count; first++) {
		if (!event_leads(list, first))
			continue;
		for (unsigned i = first; i < list->count;
		     i = event_next_member(list, i)) {
			origins[runs.count] = i;
			runs.specs[runs.count++] = list->specs[i];
		}
	}
	result = plan_neighbours(pmu, kind, &runs, found, fault);
	for (size_t i = 0; i < runs.count && result == 0; i++)
		seats[origins[i]] = found[i];
	free(runs.specs);
	return (result);
}

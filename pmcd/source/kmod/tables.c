/* SPDX-License-Identifier: BSD-2-Clause */

/* Builds the module's tables from lists of groups, by way of the scheduler. */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "source/kmod/device.h"
#include "source/kmod/tables.h"
#include "x86/encode.h"
#include "x86/program.h"

#define GENERIC_INSTRUCTIONS 1 /* perf's number for the event */

static LIST_HEAD(table_list, table) steady, rotating;
static unsigned nstarving; /* tables that have no room for some event */

/* Caches table_note_progress()'s search, as a table's segments come in runs. */
static struct {
	uint32_t id;
	struct table *table;
} noted;

/* A table outlives the requests that asked for it, so it holds their slots. */
static int
copy_groups(struct table *table, const struct group_list *list)
{
	size_t total = 0;

	for (size_t i = 0; i < list->count; i++)
		total += list->groups[i].size;
	if ((table->held = calloc(total + 1, sizeof(*table->held))) == NULL)
		return (-1);
	group_list_add(&table->groups, list->groups, list->count);
	for (size_t i = 0; i < table->groups.count; i++) {
		table->groups.groups[i].slots = &table->held[table->nheld];
		for (unsigned m = 0; m < list->groups[i].size; m++)
			table->held[table->nheld++] =
			    slot_hold(list->groups[i].slots[m]);
	}
	return (table->groups.failed ? -1 : 0);
}

static int
compare_requests(const void *left, const void *right)
{
	const struct sched_request *a = left, *b = right;

	if (a->user != b->user)
		return (a->user < b->user ? -1 : 1);
	return ((int)a->group - (int)b->group);
}

/*
 * Describes the groups to the scheduler, and returns whether any samples.  The
 * list has a copy of a group for each user who wants it, side by side.
 */
static bool
describe_groups(struct table *table)
{
	struct schedule *s = &table->schedule;
	bool samples = false;

	for (size_t i = 0; i < table->groups.count; i++) {
		const struct slot_group *group = &table->groups.groups[i];

		if (i == 0 || slot_group_compare(group - 1, group) != 0)
			slot_group_describe(group, table->constraints.kind,
			    &s->groups[s->ngroups++]);
		s->requests[s->nrequests++] =
		    (struct sched_request){ group->user, s->ngroups - 1, 0 };
		samples |= group->sampling != 0;
		for (unsigned m = 0; m < group->size; m++) {
			struct table_slot *entry =
			    &table->slots[group->slots[m]->number];

			table->nwanted += !entry->wanted;
			entry->wanted = true;
			if (group->sampling != 0)
				entry->setting = group->slots[m]->setting;
		}
	}
	qsort(
	    s->requests, s->nrequests, sizeof(*s->requests), compare_requests);
	return (samples);
}

static int
open_sample_rings(const struct table *table, struct fault *fault)
{
	for (unsigned n = 0; n < table->nslots; n++)
		if (table->slots[n].setting.stack_bytes != 0 &&
		    ring_open_all_for_copies(fault) == -1)
			return (-1);
	return (ring_open_all(RING_FOR_SAMPLES, fault));
}

/* The estimator can do without a reference, so nothing here is an error. */
static struct slot *
get_reference(int kind, uint32_t modes)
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
	return (slot_get(&encoding, 0, &ignored));
}

/* A slot is starved only if all of its groups are, so those go first. */
static void
mark_starved(struct table *table)
{
	const struct schedule *s = &table->schedule;

	for (int starved = 1; starved >= 0; starved--)
		for (const struct sched_group *g = s->groups;
		     g < s->groups + s->ngroups; g++)
			for (unsigned i = 0;
			     g->starved == starved && i < g->size; i++)
				table->slots[g->events[i]].assignment.starved =
				    starved;
	for (unsigned slot = 0; slot < table->nslots; slot++)
		table->nstarved += table->slots[slot].assignment.starved;
}

static int
begin_schedule(
    struct table *table, const struct group_list *list, struct fault *fault)
{
	static uint64_t seed;
	const struct constraints *on = &table->constraints;
	struct schedule *s = &table->schedule;
	bool samples;

	table->nslots = slot_limit();
	table->slots = calloc(table->nslots, sizeof(*table->slots));
	s->requests = calloc(list->count, sizeof(*s->requests));
	s->groups = calloc(list->count, sizeof(*s->groups));
	s->queue = calloc(list->count, sizeof(*s->queue));
	if (table->slots == NULL || s->requests == NULL || s->groups == NULL ||
	    s->queue == NULL || copy_groups(table, list) == -1)
		return (fail_memory(fault));
	s->codes = slot_codes(on->kind);
	s->seed = seed++;
	samples = describe_groups(table);
	schedule_begin(s, &on->empty);
	mark_starved(table);
	if (samples && open_sample_rings(table, fault) == -1)
		return (-1);
	if (!s->rotates)
		return (0);
	if ((on->empty.usable & REFERENCE_COUNTER) != 0)
		table->reference = get_reference(on->kind, table->owner.modes);
	return (ring_open_all(RING_FOR_SLICES, fault));
}

static void
add_reference(const struct table *table, struct assignment *assignment)
{
	struct placement *p = &assignment->placement;
	const struct code *code =
	    &table->reference->encoding.codes[table->constraints.kind];

	if ((p->counters.taken & REFERENCE_COUNTER) == 0 &&
	    place_add(p, &code, 1))
		assignment->events[p->count - 1] =
		    (uint16_t)table->reference->number;
}

static void
fill_slice(struct table *table, const struct assignment *assignment,
    struct pmk_slice *slice)
{
	const struct placement *p = &assignment->placement;
	uint64_t vacant = table->constraints.empty.usable;

	*slice =
	    (struct pmk_slice){ .duration_ns = (uint32_t)module_slice_ns() };
	for (size_t n = 0; n < p->count; n++) {
		const struct slot *slot = slot_by_number(assignment->events[n]);
		struct pmk_setting *setting = x86_setting(x86_host(),
		    table->constraints.kind, p, n, &slot->encoding, slice);
		uint64_t counter = COUNTER_BIT(place_counter(p, n));
		struct table_slot *entry;

		/* A counter has one owner, and is neither held nor stolen. */
		assert((vacant & counter) != 0);
		vacant &= ~counter;
		setting->slot = slot->number;
		if (slot->number >= table->nslots)
			continue; /* the reference, if newer than the table */
		entry = &table->slots[slot->number];
		setting->period = entry->setting.period;
		setting->tag = entry->setting.tag;
		setting->stack_bytes = entry->setting.stack_bytes;
		setting->flags |= entry->setting.flags;
		if (slot != table->reference)
			entry->assignment.counters |= counter;
	}
}

/* A slot that is in none of these slices may get any counter that suits it. */
static void
describe_slots(struct table *table, const unsigned *slices_on, unsigned nslices)
{
	const struct schedule *s = &table->schedule;

	for (unsigned g = 0; g < s->ngroups; g++) {
		for (unsigned i = 0; i < s->groups[g].size; i++) {
			unsigned slot = s->groups[g].events[i];
			struct kmod_assignment *a =
			    &table->slots[slot].assignment;

			if (a->starved)
				continue;
			a->rotating = slices_on[slot] < nslices;
			if (a->select == 0)
				a->select = x86_select(x86_host(),
				    table->constraints.kind,
				    &slot_by_number(slot)->encoding, -1);
			if (a->counters == 0)
				a->counters = s->codes[slot]->allowed &
				    s->pinned.placement.usable;
		}
	}
}

/* Plans the schedule's next slices, and loads them into the module. */
static int
load(struct table *table, uint32_t *id, struct fault *fault)
{
	static struct pmk_slice slices[SCHEDULE_SLICES];
	struct pmk_load arg = { .slices = (uintptr_t)slices,
		.nslices = table->schedule.rotates ? SCHEDULE_SLICES : 1,
		.flags = table->schedule.rotates ? PMK_LOGGED : 0 };
	unsigned slices_on[PMK_SLOTS_MAX] = { 0 };
	struct assignment assignment;

	for (unsigned i = 0; i < arg.nslices; i++) {
		schedule_next(&table->schedule, &assignment);
		if (table->reference != NULL)
			add_reference(table, &assignment);
		fill_slice(table, &assignment, &slices[i]);
		for (size_t n = 0; n < assignment.placement.count; n++)
			slices_on[assignment.events[n]]++;
	}
	describe_slots(table, slices_on, arg.nslices);
	if (module_call(PMK_LOAD, &arg, fault) == -1)
		return (-1);
	*id = arg.id;
	return (0);
}

bool
constraints_equal(const struct constraints *a, const struct constraints *b)
{
	return (a->kind == b->kind && a->empty.usable == b->empty.usable &&
	    a->empty.leaky == b->empty.leaky &&
	    a->empty.value_count == b->empty.value_count &&
	    memcmp(a->empty.values, b->empty.values,
		a->empty.value_count * sizeof(a->empty.values[0])) == 0);
}

static bool
same_owner(const struct table_owner *a, const struct table_owner *b)
{
	return (a->context == b->context && a->modes == b->modes &&
	    memcmp(&a->cpus, &b->cpus, sizeof(a->cpus)) == 0);
}

struct table *
table_get(const struct constraints *constraints, const struct group_list *list,
    const struct table_owner *owner, struct fault *fault)
{
	struct table *table;
	int result;

	for (int rotates = 0; rotates < 2; rotates++)
		LIST_FOREACH(table, rotates ? &rotating : &steady, link)
			if ((!rotates || same_owner(&table->owner, owner)) &&
			    constraints_equal(
				&table->constraints, constraints) &&
			    group_list_equal(&table->groups, list)) {
				table->refs++;
				return (table);
			}
	if ((table = calloc(1, sizeof(*table))) == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	table->refs = 1;
	table->owner = *owner;
	table->constraints = *constraints;
	result = begin_schedule(table, list, fault);
	LIST_INSERT_HEAD(
	    table_rotates(table) ? &rotating : &steady, table, link);
	nstarving += table->nstarved > 0;
	if (result == 0 && load(table, &table->id, fault) == 0)
		return (table);
	table_release(table);
	return (NULL);
}

void
table_release(struct table *table)
{
	assert(table == NULL || table->refs > 0);
	if (table == NULL || --table->refs > 0)
		return;
	if (table->id != 0)
		module_drop(table->id);
	while (table->nheld > 0)
		slot_release(table->held[--table->nheld]);
	if (table->reference != NULL)
		slot_release(table->reference);
	LIST_REMOVE(table, link);
	nstarving -= table->nstarved > 0;
	noted.id = 0;
	group_list_free(&table->groups);
	free(table->schedule.groups);
	free(table->schedule.queue);
	free(table->schedule.requests);
	free(table->slots);
	free(table->held);
	free(table);
}

bool
table_any_starves(void)
{
	return (nstarving > 0);
}

struct table *
table_next_rotating(struct table *table)
{
	return (table == NULL ? LIST_FIRST(&rotating) : LIST_NEXT(table, link));
}

void
table_note_progress(uint32_t id, unsigned slice)
{
	if (id != noted.id) {
		noted.id = id;
		LIST_FOREACH(noted.table, &rotating, link)
			if (noted.table->id == id)
				break;
	}
	if (noted.table != NULL && slice > noted.table->reached)
		noted.table->reached = slice;
}

void
table_add_focus(struct table *table, const struct request_list *requests)
{
	const struct request *request;
	const struct group_ref *ref;

	LIST_FOREACH(request, requests, link) {
		const struct instance *instance = request->instance;
		struct slot_group key = request->group, *group;

		LIST_FOREACH(ref, &instance->group->refs, link) {
			if (ref->focus == 0 ||
			    (request->set == NULL &&
				!cpus_has(ref->cpus, instance->cpu)))
				continue;
			key.user = ref->user;
			group = group_list_find(&table->groups, &key);
			if (group != NULL && ref->focus > group->focus)
				group->focus = ref->focus;
		}
	}
}

/* Moves the focus that has been added to the scheduler's requests. */
static void
take_focus(struct table *table)
{
	struct schedule *s = &table->schedule;
	struct sched_request key = { 0 }, *request;

	for (unsigned i = 0; i < s->nrequests; i++)
		s->requests[i].focus = 0;
	for (size_t i = 0; i < table->groups.count; i++) {
		struct slot_group *group = &table->groups.groups[i];

		key.group += i > 0 && slot_group_compare(group - 1, group) != 0;
		if (group->focus == 0)
			continue;
		key.user = group->user;
		request = bsearch(&key, s->requests, s->nrequests,
		    sizeof(*s->requests), compare_requests);
		assert(request != NULL);
		request->focus = group->focus;
		group->focus = 0;
	}
}

/* The slice in force is the new table's first, so no counter changes. */
int
table_renew(struct table *table, struct fault *fault)
{
	uint32_t id;

	take_focus(table);
	schedule_resume(&table->schedule, table->reached);
	table->reached = 0;
	if (load(table, &id, fault) == -1)
		return (-1);
	if (module_bind(table->owner.context, &table->owner.cpus, id, fault) ==
	    -1) {
		module_drop(id);
		return (-1);
	}
	module_drop(table->id);
	table->id = id;
	noted.id = 0;
	return (0);
}

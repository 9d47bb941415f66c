/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gives each encoding a slot, and keeps lists of the groups of slots that are
 * to be counted.
 */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "source/kmod/slots.h"

/* These keep users, alone or together, from taking every slot from root. */
#define USER_SLOTS_MAX (PMK_SLOTS_MAX / 4)
#define USERS_SLOTS_MAX (3 * USER_SLOTS_MAX)

static struct slot *slots[PMK_SLOTS_MAX];
static const struct code *codes[CORE_TYPES_MAX][PMK_SLOTS_MAX];
static unsigned limit;

/* Keeps what reaches the registers, so "cycles" equals its raw code. */
static struct encoding
register_bits(const struct encoding *encoding)
{
	struct encoding bare = *encoding;

	bare.flags &=
	    ~(ENC_PINNED | ENC_HYPERVISOR | ENC_MOST_PRECISE | ENC_SAMPLED);
	for (int kind = 0; kind < CORE_TYPES_MAX; kind++) {
		bare.codes[kind].type = 0;
		memset(bare.codes[kind].config, 0,
		    sizeof(bare.codes[kind].config));
	}
	return (bare);
}

struct slot *
slot_get(const struct encoding *encoding, uid_t user, struct fault *fault)
{
	struct encoding bare = register_bits(encoding);
	unsigned vacant = limit, made = 0, by_users = 0;
	struct slot *slot;

	for (unsigned i = limit; i-- > 0;) {
		if (slots[i] == NULL) {
			vacant = i;
			continue;
		}
		if (memcmp(&slots[i]->encoding, &bare, sizeof(bare)) == 0)
			return (slot_hold(slots[i]));
		made += slots[i]->creator == user;
		by_users += slots[i]->creator != 0;
	}
	if (vacant == PMK_SLOTS_MAX ||
	    (user != 0 &&
		(made >= USER_SLOTS_MAX || by_users >= USERS_SLOTS_MAX))) {
		fault_set(fault, FAULT_LIMIT,
		    "the module counts at most %d different events at once, %d "
		    "for all but root, and %d for one user; count fewer, or "
		    "delete sessions",
		    PMK_SLOTS_MAX, USERS_SLOTS_MAX, USER_SLOTS_MAX);
		return (NULL);
	}
	if ((slot = malloc(sizeof(*slot))) == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	*slot = (struct slot){
		.encoding = bare, .number = vacant, .refs = 1, .creator = user
	};
	slots[vacant] = slot;
	for (int kind = 0; kind < CORE_TYPES_MAX; kind++)
		codes[kind][vacant] = &slot->encoding.codes[kind];
	limit += vacant == limit;
	return (slot);
}

struct slot *
slot_hold(struct slot *slot)
{
	slot->refs++;
	return (slot);
}

void
slot_release(struct slot *slot)
{
	assert(slot->refs > 0 && slots[slot->number] == slot);
	if (--slot->refs > 0)
		return;
	assert(slot->sampling == NULL);
	slots[slot->number] = NULL;
	free(slot);
	while (limit > 0 && slots[limit - 1] == NULL)
		limit--;
}

const struct slot *
slot_by_number(unsigned number)
{
	return (slots[number]);
}

const struct code *const *
slot_codes(int kind)
{
	return (codes[kind]);
}

unsigned
slot_limit(void)
{
	return (limit);
}

size_t
slot_list(const struct encoding *list[PMK_SLOTS_MAX])
{
	size_t count = 0;

	for (unsigned i = 0; i < limit; i++)
		if (slots[i] != NULL)
			list[count++] = &slots[i]->encoding;
	return (count);
}

void
group_list_add(
    struct group_list *list, const struct slot_group *groups, size_t count)
{
	if (list->count + count > list->capacity) {
		size_t capacity = 2 * (list->count + count);
		struct slot_group *more =
		    reallocarray(list->groups, capacity, sizeof(*more));

		if (more == NULL) {
			list->failed = true;
			return;
		}
		list->groups = more;
		list->capacity = capacity;
	}
	for (size_t i = 0; i < count; i++)
		list->groups[list->count++] = groups[i];
}

void
group_list_add_running(
    struct group_list *list, const struct request_list *requests)
{
	const struct request *request;

	LIST_FOREACH(request, requests, link) {
		const struct instance *instance = request->instance;
		struct slot_group group = request->group;

		for (unsigned i = 0;
		     request->running && i < instance->nuser_refs; i++) {
			group.user = instance->user_refs[i].user;
			if (instance->user_refs[i].runners > 0)
				group_list_add(list, &group, 1);
		}
	}
}

void
slot_group_describe(
    const struct slot_group *group, int kind, struct sched_group *out)
{
	out->pinned = group->pinned;
	out->size = 0;
	for (unsigned i = 0; i < group->size; i++)
		if (group->slots[i]->encoding.codes[kind].valid)
			out->events[out->size++] =
			    (uint16_t)group->slots[i]->number;
}

int
slot_group_compare(const struct slot_group *a, const struct slot_group *b)
{
	if (a->pinned != b->pinned)
		return (a->pinned ? -1 : 1);
	for (unsigned i = 0; i < a->size && i < b->size; i++)
		if (a->slots[i] != b->slots[i])
			return (
			    a->slots[i]->number < b->slots[i]->number ? -1 : 1);
	return ((int)a->size - (int)b->size);
}

static int
compare_groups(const void *left, const void *right)
{
	const struct slot_group *a = left, *b = right;
	int order = slot_group_compare(a, b);

	if (order == 0)
		order =
		    (a->sampling > b->sampling) - (a->sampling < b->sampling);
	return (order != 0 ? order : (a->user > b->user) - (a->user < b->user));
}

int
group_list_finish(struct group_list *list, struct fault *fault)
{
	size_t kept = 0;

	if (list->failed) {
		group_list_free(list);
		return (fail_memory(fault));
	}
	if (list->count > 0)
		qsort(list->groups, list->count, sizeof(*list->groups),
		    compare_groups);
	for (size_t i = 0; i < list->count; i++)
		if (kept == 0 ||
		    compare_groups(&list->groups[kept - 1], &list->groups[i]) !=
			0)
			list->groups[kept++] = list->groups[i];
	list->count = kept;
	return (0);
}

struct slot_group *
group_list_find(const struct group_list *list, const struct slot_group *group)
{
	return (list->count == 0 ? NULL :
				   bsearch(group, list->groups, list->count,
				       sizeof(*list->groups), compare_groups));
}

uint32_t
group_list_modes(const struct group_list *list)
{
	uint32_t flags = 0;

	for (size_t i = 0; i < list->count; i++)
		for (unsigned m = 0; m < list->groups[i].size; m++)
			flags |= list->groups[i].slots[m]->encoding.flags;
	return (flags & ENC_MODES);
}

bool
group_list_equal(const struct group_list *a, const struct group_list *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (compare_groups(&a->groups[i], &b->groups[i]) != 0)
			return (false);
	return (a->count == b->count);
}

void
group_list_free(struct group_list *list)
{
	free(list->groups);
	*list = (struct group_list){ 0 };
}

/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "source/kmod/slot.h"

/* So that users, alone or together, leave some numbers for root. */
#define USER_SLOTS_MAX (PMK_SLOTS_MAX / 4)
#define USERS_SLOTS_MAX (3 * USER_SLOTS_MAX)

static struct slot *slots[PMK_SLOTS_MAX];
static const struct code *codes[KINDS_MAX][PMK_SLOTS_MAX];
static unsigned limit;

/* Keeps what reaches the registers, so that "cycles" and its raw code meet. */
static struct encoding
essence(const struct encoding *encoding)
{
	struct encoding bare = *encoding;

	bare.flags &=
	    ~(ENC_PINNED | ENC_HYPERVISOR | ENC_MOST_PRECISE | ENC_SAMPLED);
	for (int kind = 0; kind < KINDS_MAX; kind++) {
		bare.codes[kind].type = 0;
		memset(bare.codes[kind].config, 0,
		    sizeof(bare.codes[kind].config));
	}
	return (bare);
}

struct slot *
slot_find(const struct encoding *encoding, uid_t user, struct fault *fault)
{
	struct encoding bare = essence(encoding);
	unsigned vacant = limit, made = 0, by_users = 0;
	struct slot *slot;

	for (unsigned i = limit; i-- > 0;) {
		if (slots[i] == NULL) {
			vacant = i;
			continue;
		}
		if (memcmp(&slots[i]->encoding, &bare, sizeof(bare)) == 0)
			return (slot_hold(slots[i]));
		made += slots[i]->maker == user;
		by_users += slots[i]->maker != 0;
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
	*slot = (struct slot){ bare, vacant, 1, user, NULL };
	slots[vacant] = slot;
	for (int kind = 0; kind < KINDS_MAX; kind++)
		codes[kind][vacant] = &slot->encoding.codes[kind];
	limit += vacant == limit;
	return (slot);
}

struct slot *
slot_hold(struct slot *slot)
{
	slot->holders++;
	return (slot);
}

void
slot_release(struct slot *slot)
{
	if (--slot->holders > 0)
		return;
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

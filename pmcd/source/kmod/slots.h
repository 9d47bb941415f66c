/* SPDX-License-Identifier: BSD-2-Clause */

/* A slot is the number by which every target and table names one encoding. */

#ifndef PMCD_SOURCE_KMOD_SLOTS_H
#define PMCD_SOURCE_KMOD_SLOTS_H

#include "core/event_group.h"
#include "core/schedule.h"
#include "kmod/abi.h"

/* Instructions are counted here, and show what rotating events have missed. */
#define REFERENCE_COUNTER COUNTER_BIT(COUNTER_FIXED)

/* The members of a pmk_setting that make a counter sample. */
struct sample_setting {
	uint64_t period;
	uint64_t tag;
	uint16_t flags;
	uint16_t stack_bytes;
};

struct slot {
	struct encoding encoding;
	unsigned number;
	unsigned refs;
	uid_t creator;
	struct sampling_slot *sampling; /* NULL unless it is sampled */
	struct sample_setting setting;	/* all 0 unless it is sampled */
};

/* Slots that are to be on the counters together. */
struct slot_group {
	struct slot *const *slots;
	unsigned size;
	bool pinned;
	uint64_t sampling; /* 0 if it only counts; changes with its periods */
	uid_t user;	   /* whose counter time it uses */
	double focus;	   /* in a table's list, that user's greatest */
};

/* An instance's request for a group of slots, which is its handle. */
struct request {
	LIST_ENTRY(request) link; /* among its CPU's, or its task set's */
	LIST_ENTRY(request) pinned_link;
	const struct instance *instance;
	struct slot_group group;
	bool awaits_cpu; /* the module has never seen its CPU online */
	bool running;
	bool fresh;   /* made or started since the last commit */
	bool evicted; /* pinned, but another agent has stolen its counter */
	struct task_set *set;  /* NULL on a CPU */
	struct count *retired; /* by member: counted in contexts now gone */
	struct slot *slots[];
};

LIST_HEAD(request_list, request);

/* What a CPU or a context is to count.  It starts zeroed, and holds no slot. */
struct group_list {
	struct slot_group *groups;
	size_t count, capacity;
	bool failed; /* memory ran out, which group_list_finish() reports */
};

/* Holds the slot of an encoding, and makes one for the user if need be. */
struct slot *slot_get(const struct encoding *, uid_t, struct fault *);
struct slot *slot_hold(struct slot *);
void slot_release(struct slot *);

/* Returns NULL if the number is not in use. */
const struct slot *slot_by_number(unsigned);

/* Each slot's code for a kind of core, by number. */
const struct code *const *slot_codes(int kind);

/* One more than the highest number in use. */
unsigned slot_limit(void);

/* Lists the encodings in use, lowest number first, and returns how many. */
size_t slot_list(const struct encoding *[PMK_SLOTS_MAX]);

/* Orders groups, pinned ones first, without regard to their users. */
int slot_group_compare(const struct slot_group *, const struct slot_group *);

/* Describes a group to the scheduler, less the events that a kind lacks. */
void slot_group_describe(
    const struct slot_group *, int kind, struct sched_group *);

void group_list_add(
    struct group_list *, const struct slot_group *, size_t count);

/* Adds each running request's group once for each user who is running it. */
void group_list_add_running(struct group_list *, const struct request_list *);

/* Sorts the groups and drops duplicates.  A failure frees the list. */
int group_list_finish(struct group_list *, struct fault *);

/* Finds a user's group in a finished list, or returns NULL. */
struct slot_group *group_list_find(
    const struct group_list *, const struct slot_group *);

/* The privilege modes in which any of its events count. */
uint32_t group_list_modes(const struct group_list *);

bool group_list_equal(const struct group_list *, const struct group_list *);
void group_list_free(struct group_list *);

#endif

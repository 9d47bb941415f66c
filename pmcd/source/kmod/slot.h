/* SPDX-License-Identifier: BSD-2-Clause */

/* Every target that wants an encoding knows it by one number. */

#ifndef PMCD_SOURCE_KMOD_SLOT_H
#define PMCD_SOURCE_KMOD_SLOT_H

#include <sys/types.h>

#include <stddef.h>

#include "core/encoding.h"
#include "base/fault.h"
#include "kmod/abi.h"

/* Instructions are counted here, and show what rotating events have missed. */
#define REFERENCE_COUNTER COUNTER_BIT(COUNTER_FIXED)

/* What makes a slot sample, in the tables of those who ask for that. */
struct pacing {
	uint64_t period; /* these three as in a pmk_setting */
	uint64_t tag;
	uint32_t flags;
};

struct slot {
	struct encoding encoding;
	unsigned number;
	unsigned holders;
	uid_t maker;
	struct lease *lease; /* if a probe samples it */
};

/* A group that is to be on the counters together. */
struct unit {
	struct slot *const *slots;
	unsigned size;
	bool pinned;
	uint64_t tuning; /* 0 unless it samples; changes with its pacings */
	uid_t user;	 /* whose time it is to have */
};

struct slot *slot_find(const struct encoding *, uid_t, struct fault *);
struct slot *slot_hold(struct slot *);
void slot_release(struct slot *);

/* NULL if the number is not in use. */
const struct slot *slot_by_number(unsigned);

/* Each slot's code for a kind of core, by number. */
const struct code *const *slot_codes(int kind);

/* One more than the highest number in use. */
unsigned slot_limit(void);

/* Lists the encodings in use, oldest number first, and returns how many. */
size_t slot_list(const struct encoding *[PMK_SLOTS_MAX]);

#endif

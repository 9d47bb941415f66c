/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_RECORD_ADDRESS_SPACE_H
#define PMCCTL_RECORD_ADDRESS_SPACE_H

#include <stddef.h>
#include <stdint.h>

struct mapping {
	uint64_t start, end;
	uint64_t bias;	 /* added to an address, gives that in the object */
	uint32_t object; /* NO_ID for anonymous memory */
};

/* Starts zeroed. */
struct address_space {
	struct mapping *mappings; /* in order, and not overlapping */
	size_t count;
	size_t *sharers; /* how many spaces have these mappings; NULL for one */
};

/* Unmapping is not reported, so a mapping lasts until another covers it. */
void address_space_map(struct address_space *, const struct mapping *);

/* NULL if nothing is mapped there. */
const struct mapping *address_space_find(
    const struct address_space *, uint64_t address);

/* The two share their memory until one changes. */
void address_space_copy(struct address_space *to, struct address_space *from);
void address_space_clear(struct address_space *);

#endif

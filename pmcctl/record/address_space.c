/* SPDX-License-Identifier: BSD-2-Clause */

/* Tracks the executable mappings of one process. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/record/address_space.h"

/* The index of the first mapping that ends above an address. */
static size_t
first_above(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return (low);
}

/* Gives a space its own copy of mappings that it shares. */
static void
unshare_mappings(struct address_space *space)
{
	size_t size = space->count * sizeof(*space->mappings);

	if (space->sharers == NULL)
		return;
	if (--*space->sharers == 0)
		free(space->sharers);
	else
		space->mappings =
		    memcpy(must(malloc(size)), space->mappings, size);
	space->sharers = NULL;
}

void
address_space_map(struct address_space *space, const struct mapping *mapping)
{
	struct mapping pieces[3], *all;
	size_t first = first_above(space, mapping->start), end = first, n = 0;

	if (mapping->start >= mapping->end)
		return;
	unshare_mappings(space);
	all = space->mappings;
	while (end < space->count && all[end].start < mapping->end)
		end++;
	if (first < end && all[first].start < mapping->start) {
		pieces[n] = all[first];
		pieces[n++].end = mapping->start;
	}
	pieces[n++] = *mapping;
	if (first < end && all[end - 1].end > mapping->end) {
		pieces[n] = all[end - 1];
		pieces[n++].start = mapping->end;
	}
	all = must(reallocarray(all, space->count + n, sizeof(*all)));
	memmove(
	    all + first + n, all + end, (space->count - end) * sizeof(*all));
	memcpy(all + first, pieces, n * sizeof(*all));
	space->mappings = all;
	space->count = space->count - (end - first) + n;
}

const struct mapping *
address_space_find(const struct address_space *space, uint64_t address)
{
	size_t i = first_above(space, address);

	if (i == space->count || space->mappings[i].start > address)
		return (NULL);
	return (&space->mappings[i]);
}

void
address_space_copy(struct address_space *to, struct address_space *from)
{
	address_space_clear(to);
	if (from->count == 0)
		return;
	if (from->sharers == NULL) {
		from->sharers = must(malloc(sizeof(*from->sharers)));
		*from->sharers = 1;
	}
	++*from->sharers;
	*to = *from;
}

void
address_space_clear(struct address_space *space)
{
	if (space->sharers == NULL || --*space->sharers == 0) {
		free(space->mappings);
		free(space->sharers);
	}
	*space = (struct address_space){ 0 };
}

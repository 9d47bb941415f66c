/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds the tree of a command's regions, merged over its threads. */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/regions/region_tree.h"

struct region *
regions_find(
    struct regions *regions, struct region *parent, const char *name, pid_t tid)
{
	char *clean = cleaned(name);
	char *key = formatted("%p %d:%s", (void *)parent, (int)tid, clean);
	struct region *region;
	uint32_t id;

	assert(parent->depth < REGION_DEPTH_MAX);
	regions->table.value_size = sizeof(*region);
	id = hash_add(&regions->table, key, strlen(key));
	free(key);
	free(clean);
	if ((region = hash_value(&regions->table, id))->parent != NULL)
		return (region);
	region->parent = parent;
	region->name = strchr(hash_key(&regions->table, id), ':') + 1;
	region->tid = tid;
	region->depth = parent->depth + 1;
	if (parent->child == NULL)
		parent->child = region;
	else
		parent->last_child->sibling = region;
	parent->last_child = region;
	return (region);
}

const struct region *
regions_next(const struct region *region)
{
	if (region->child != NULL)
		return (region->child);
	while (region != NULL && region->sibling == NULL)
		region = region->parent;
	return (region != NULL ? region->sibling : NULL);
}

char *
region_path(const struct region *region)
{
	char *path = must(strdup(region->name));

	for (const struct region *r = region->parent; r->parent != NULL;
	     r = r->parent) {
		char *longer = formatted("%s/%s", r->name, path);

		free(path);
		path = longer;
	}
	return (path);
}

static bool
counts_nanoseconds(const struct pmcd_count *count)
{
	const char *unit = pmcd_count_unit(count);
	double scale = pmcd_count_scale(count);

	return (unit != NULL &&
	    ((strcmp(unit, "msec") == 0 && scale == 1e-6) ||
		(strcmp(unit, "ns") == 0 && scale == 1)));
}

/*
 * A clock is read by a system call, whose cost varies, and only its least cost
 * has been subtracted.  The elapsed time is taken between those calls.  So what
 * a clock has beyond the elapsed time is the rest of that cost.
 */
static void
limit_clock(struct region *region, unsigned column)
{
	const struct region_cell *elapsed = &region->cells[0];
	struct region_cell *cell = &region->cells[column];

	for (int e = 0; e < EXTENTS; e++)
		if (cell->value[e] > elapsed->value[e]) {
			cell->overhead[e] += cell->value[e] - elapsed->value[e];
			cell->value[e] = elapsed->value[e];
		}
}

void
regions_match_events(
    struct regions *regions, const struct pmcd_reading *reading)
{
	while (regions->columns > 1 &&
	    pmcd_reading_count(reading, regions->columns - 2) == NULL)
		regions->columns--;
	for (unsigned c = 1; c < regions->columns; c++) {
		if (!counts_nanoseconds(pmcd_reading_count(reading, c - 1)))
			continue;
		for (uint32_t id = 0; id < regions->table.count; id++)
			limit_clock(hash_value(&regions->table, id), c);
	}
}

void
regions_clear(struct regions *regions)
{
	hash_free(&regions->table);
	free(regions->failure);
	*regions = (struct regions){ 0 };
}

enum pmcd_state
region_state(const struct regions *regions, const struct region *region,
    unsigned column, const char **reason)
{
	const struct region_cell *cell = &region->cells[column];

	*reason = NULL;
	if (region->calls == 0) {
		*reason = "no call of the region ended";
		return (PMCD_UNCOUNTED);
	}
	if (cell->unread > 0) {
		*reason = regions->failure != NULL ?
		    regions->failure :
		    "a thread could not count it";
		return (cell->unread < region->calls ? PMCD_PARTIAL :
						       PMCD_UNCOUNTED);
	}
	if (cell->running_ns >= cell->enabled_ns)
		return (PMCD_EXACT);
	*reason = "it took turns on a counter, and regions are never scaled; "
		  "count fewer events";
	return (cell->running_ns > 0 || cell->value[EXTENT_INCLUSIVE] > 0 ?
		PMCD_PARTIAL :
		PMCD_UNCOUNTED);
}

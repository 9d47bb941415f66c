/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds the tree of a command's regions, merged over its threads. */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/regions/region_tree.h"

static int
compare(const struct region *a, const struct region *b)
{
	if (a->parent != b->parent)
		return (ORDER((uintptr_t)a->parent, (uintptr_t)b->parent));
	return (a->tid != b->tid ? ORDER(a->tid, b->tid) :
				   strcmp(a->name, b->name));
}

RB_PROTOTYPE(region_tree, region, node, compare)
RB_GENERATE(region_tree, region, node, compare)

struct region *
regions_find(
    struct regions *regions, struct region *parent, const char *name, pid_t tid)
{
	struct region *region = must(calloc(1, sizeof(*region))), *twin;

	assert(parent->depth < REGION_DEPTH_MAX);
	region->parent = parent;
	region->name = cleaned(name);
	region->tid = tid;
	region->depth = parent->depth + 1;
	if ((twin = RB_INSERT(region_tree, &regions->tree, region)) != NULL) {
		free(region->name);
		free(region);
		return (twin);
	}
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

void
regions_clear(struct regions *regions)
{
	struct region *region, *next;

	RB_FOREACH_SAFE(region, region_tree, &regions->tree, next) {
		RB_REMOVE(region_tree, &regions->tree, region);
		free(region->name);
		free(region);
	}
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

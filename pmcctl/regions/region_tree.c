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

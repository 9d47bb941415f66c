/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Parses the daemon's reply into a few large blocks of memory.  Allocating and
 * freeing its values one by one would take a fifth of a scrape's time.
 */

#include <sys/param.h>

#include <stdalign.h>
#include <stddef.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/export/reply_tree.h"
#include "proto/json.h"

#define BLOCK_SIZE ((size_t)64 * 1024)

struct block {
	struct block *older;
	size_t size, used;
	alignas(max_align_t) char bytes[];
};

static struct block *newest;

static void *
allocate(size_t size)
{
	size = roundup(size, alignof(max_align_t));
	if (newest == NULL || newest->size - newest->used < size) {
		size_t room = MAX(size, BLOCK_SIZE);
		struct block *block = must(malloc(sizeof(*block) + room));

		*block = (struct block){ .older = newest, .size = room };
		newest = block;
	}
	newest->used += size;
	return (newest->bytes + newest->used - size);
}

static void
free_blocks(void)
{
	while (newest != NULL) {
		struct block *older = newest->older;

		free(newest);
		newest = older;
	}
}

static void
keep(void *memory)
{
	(void)memory;
}

json_t *
reply_tree_load(const char *text)
{
	json_t *tree;

	free_blocks();
	json_set_alloc_funcs(allocate, keep);
	tree = proto_json_load(text, strlen(text), JSON_DECODE_ANY, NULL);
	json_set_alloc_funcs(malloc, free);
	return (tree);
}

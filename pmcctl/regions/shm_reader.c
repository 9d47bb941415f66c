/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads the table that a command's regions were written to.  The command may
 * have corrupted it, and may still be writing.  So each entry is copied before
 * it is checked, and can refer only to earlier ones.
 */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/regions/region_tree.h"

/* What an entry's children need to know of it. */
struct seen {
	struct region_shm_thread *thread; /* NULL if the entry was invalid */
	struct region *region;		  /* NULL if it was too deep */
	struct region_shm_thread *copy;	  /* to free; a thread entry's */
	bool covers; /* its inclusive counts include its recursive calls */
};

/* A program's own sessions cannot be given a mode, so then it only times. */
int
regions_open_shm(const struct options *options)
{
	bool counted =
	    !options->null && !options->all_user && !options->all_kernel;
	char *events = target_events(options);
	int fd = regions_open_shm_for(counted ? events : "");

	free(events);
	return (fd);
}

int
regions_open_shm_for(const char *events)
{
	struct region_shm_head head = { 0 };
	int fd = os_make_region_shm();

	strlcpy(head.address, connection_address(), sizeof(head.address));
	if (strlen(events) < sizeof(head.events))
		strlcpy(head.events, events, sizeof(head.events));
	if (fd == -1 || pwrite(fd, &head, sizeof(head), 0) == sizeof(head))
		return (fd);
	close(fd);
	return (-1);
}

static void
take_thread(struct regions *regions, struct region_shm_thread *thread,
    struct seen *seen)
{
	thread->failure[sizeof(thread->failure) - 1] = '\0';
	if (regions->failure == NULL && thread->failure[0] != '\0')
		regions->failure = cleaned(thread->failure);
	for (unsigned c = 0; c <= thread->nevents; c++)
		if (c >= regions->columns ||
		    thread->outer[c] < regions->cost[c])
			regions->cost[c] = thread->outer[c];
	regions->columns = MAX(regions->columns, 1 + thread->nevents);
	seen->thread = seen->copy = must(malloc(sizeof(*thread)));
	seen->region = &regions->root;
	*seen->thread = *thread;
}

static void
add_extent(struct region_cell *cell, enum extent extent, uint64_t raw,
    uint64_t overhead)
{
	cell->overhead[extent] += MIN(overhead, raw);
	cell->value[extent] += raw - MIN(overhead, raw);
}

static void
add_column(struct region_cell *cell, const struct region_shm_region *entry,
    const struct seen *seen, unsigned c, bool covered)
{
	const struct region_shm_thread *thread = seen->thread;
	uint64_t inner = thread->inner[c], outer = thread->outer[c];

	if (c > thread->nevents ||
	    (c > 0 && (thread->absent >> (c - 1) & 1) != 0)) {
		cell->unread += entry->calls;
		return;
	}
	cell->unread += c > 0 ? entry->time_only_calls : 0;
	add_extent(cell, EXTENT_EXCLUSIVE, entry->cells[c].exclusive,
	    entry->calls * inner + entry->children * (outer - inner));
	if (covered)
		return;
	add_extent(cell, EXTENT_INCLUSIVE, entry->cells[c].inclusive,
	    entry->calls * inner + entry->descendants * outer);
	cell->enabled_ns += entry->cells[c].enabled_ns;
	cell->running_ns += entry->cells[c].running_ns;
}

static void
take_region(struct regions *regions, struct region_shm_region *entry,
    const struct seen *parent, struct seen *seen, bool per_thread)
{
	struct region *region = parent->region;
	bool recursive;

	entry->name[sizeof(entry->name) - 1] = '\0';
	seen->thread = parent->thread;
	recursive = region != NULL && region->name != NULL &&
	    strcmp(region->name, entry->name) == 0;
	if (region == NULL ||
	    (!recursive && region->depth == REGION_DEPTH_MAX)) {
		regions->lost += entry->calls;
		return;
	}
	if (!recursive)
		region = regions_find(regions, region, entry->name,
		    per_thread ? seen->thread->tid : 0);
	seen->region = region;
	seen->covers = entry->calls > 0 || (recursive && parent->covers);
	region->threads += entry->begun > 0 && !recursive;
	region->calls += entry->calls;
	region->unended += entry->begun - MIN(entry->calls, entry->begun);
	region->unmatched_ends += entry->unmatched_ends;
	for (unsigned c = 0; c < REGION_SHM_COLUMNS; c++)
		add_column(&region->cells[c], entry, seen, c,
		    recursive && parent->covers);
}

/* The kind is read first, so that the rest is no older than it, on any CPU. */
static bool
read_entry(int fd, size_t i, struct region_shm_entry *entry)
{
	off_t at =
	    (off_t)(offsetof(struct region_shm, entries) + i * sizeof(*entry));
	uint32_t kind;

	if (pread(fd, &kind, sizeof(kind), at) != sizeof(kind))
		return (false);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (pread(fd, entry, sizeof(*entry), at) != sizeof(*entry))
		return (false);
	entry->kind = kind;
	return (true);
}

/* An entry is blank if its thread died before filling it in. */
static void
take_entry(int fd, size_t i, struct regions *regions, struct seen *seen,
    bool per_thread)
{
	struct region_shm_entry entry;
	bool whole = read_entry(fd, i, &entry);

	if (whole && entry.kind == REGION_SHM_THREAD &&
	    entry.thread.nevents <= PROTO_SELF_MAX)
		take_thread(regions, &entry.thread, &seen[i]);
	else if (whole && entry.kind == REGION_SHM_REGION &&
	    entry.region.parent < i && seen[entry.region.parent].thread != NULL)
		take_region(regions, &entry.region, &seen[entry.region.parent],
		    &seen[i], per_thread);
	else if (!whole || entry.kind != REGION_SHM_BLANK)
		regions->damaged = true;
}

void
regions_read_shm(int fd, struct regions *regions, bool per_thread)
{
	struct region_shm_head head;
	struct seen *seen;
	size_t count = 0;

	regions->runs++;
	if (fd == -1)
		return;
	if (pread(fd, &head, sizeof(head), 0) == sizeof(head)) {
		count = MIN(head.taken, REGION_SHM_ENTRIES);
		regions->lost += head.lost;
	}
	seen = must(calloc(count + 1, sizeof(*seen)));
	for (size_t i = 0; i < count; i++)
		take_entry(fd, i, regions, seen, per_thread);
	if (count > 0 && regions->columns == 0)
		regions->columns = 1;
	for (size_t i = 0; i < count; i++)
		free(seen[i].copy);
	free(seen);
	close(fd);
}

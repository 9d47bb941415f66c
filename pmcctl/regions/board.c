/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The command may have scribbled on the board, and may still be writing.  So
 * each card is copied before it is looked at, and can only name earlier ones.
 */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/os.h"
#include "pmcctl/regions/regions.h"
#include "pmcctl/service.h"
#include "pmcctl/target.h"
#include "pmcctl/util.h"

/* What a card's children need to know of it. */
struct seen {
	struct region_shm_thread *thread; /* NULL if the card was of no use */
	struct region *region;		  /* NULL if it was too deep */
	struct region_shm_thread
	    *copy;   /* the same, for the thread's own card */
	bool covers; /* its inclusive figures hold its recursive calls' */
};

int
board_open(const struct options *options)
{
	struct region_shm_head head = { 0 };
	char *events = target_events(options);
	int fd = os_make_board();

	strlcpy(head.address, service_address(), sizeof(head.address));
	if (strlen(events) < sizeof(head.events))
		strlcpy(head.events, events, sizeof(head.events));
	free(events);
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
add_extent(
    struct region_cell *cell, enum extent extent, uint64_t raw, uint64_t probe)
{
	cell->probe[extent] += MIN(probe, raw);
	cell->value[extent] += raw - MIN(probe, raw);
}

static void
add_column(struct region_cell *cell, const struct region_shm_region *card,
    const struct seen *seen, unsigned c, bool covered)
{
	const struct region_shm_thread *thread = seen->thread;
	uint64_t inner = thread->inner[c], outer = thread->outer[c];

	if (c > thread->nevents ||
	    (c > 0 && (thread->absent >> (c - 1) & 1) != 0)) {
		cell->blind += card->calls;
		return;
	}
	cell->blind += c > 0 ? card->blind : 0;
	add_extent(cell, EXTENT_EXCLUSIVE, card->cells[c].exclusive,
	    card->calls * inner + card->children * (outer - inner));
	if (covered)
		return;
	add_extent(cell, EXTENT_INCLUSIVE, card->cells[c].inclusive,
	    card->calls * inner + card->descendants * outer);
	cell->enabled_ns += card->cells[c].enabled_ns;
	cell->running_ns += card->cells[c].running_ns;
}

static void
take_region(struct regions *regions, struct region_shm_region *card,
    const struct seen *parent, struct seen *seen, bool per_thread)
{
	struct region *region = parent->region;
	bool recursive;

	card->name[sizeof(card->name) - 1] = '\0';
	seen->thread = parent->thread;
	recursive = region != NULL && region->name != NULL &&
	    strcmp(region->name, card->name) == 0;
	if (region == NULL ||
	    (!recursive && region->depth == REGION_DEPTH_MAX)) {
		regions->lost += card->calls;
		return;
	}
	if (!recursive)
		region = regions_find(regions, region, card->name,
		    per_thread ? seen->thread->tid : 0);
	seen->region = region;
	seen->covers = card->calls > 0 || (recursive && parent->covers);
	region->threads += card->begun > 0 && !recursive;
	region->calls += card->calls;
	region->unended += card->begun - MIN(card->calls, card->begun);
	region->unbegun += card->unbegun;
	for (unsigned c = 0; c < REGION_SHM_COLUMNS; c++)
		add_column(&region->cells[c], card, seen, c,
		    recursive && parent->covers);
}

/* A blank card is one that its thread did not live to fill in. */
static void
take_card(int fd, size_t i, struct regions *regions, struct seen *seen,
    bool per_thread)
{
	struct region_shm_entry card;
	bool whole = pread(fd, &card, sizeof(card),
			 (off_t)(offsetof(struct region_shm, entries) +
			     i * sizeof(card))) == sizeof(card);

	if (whole && card.kind == REGION_SHM_THREAD &&
	    card.thread.nevents <= PROTO_SELF_MAX)
		take_thread(regions, &card.thread, &seen[i]);
	else if (whole && card.kind == REGION_SHM_REGION &&
	    card.region.parent < i && seen[card.region.parent].thread != NULL)
		take_region(regions, &card.region, &seen[card.region.parent],
		    &seen[i], per_thread);
	else if (!whole || card.kind != REGION_SHM_BLANK)
		regions->damaged = true;
}

void
board_take(int fd, struct regions *regions, bool per_thread)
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
		take_card(fd, i, regions, seen, per_thread);
	if (count > 0 && regions->columns == 0)
		regions->columns = 1;
	for (size_t i = 0; i < count; i++)
		free(seen[i].copy);
	free(seen);
	close(fd);
}

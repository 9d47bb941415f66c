/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Moves instances into packs and out of them.  The kernel cannot move a
 * descriptor to another group, so an instance is opened a second time and its
 * totals are handed over.
 *
 * That is not possible on tasks, whose children hold copies of the descriptors.
 * Their packs are made before counting begins, and can only be dissolved, by
 * closing the leader's descriptors.  A spare copy then takes the leader's
 * place. The leader is a real event, as some kernels mishandle a child's copy
 * of hardware events under a software leader.
 */

#include <stdlib.h>

#include "source/perf/pack.h"
#include "source/perf/repack.h"
#include "source/perf/totals.h"

/* After a failure the instance stays where it is. */
static void
move(struct perf_instance *pi, struct pack *pack)
{
	struct perf_instance *copy = perf_instance_copy(pi, pack);

	if (copy == NULL)
		return;
	if (pack == NULL && pi->running)
		perf_instance_enable(copy, true);
	if (pack == NULL || !pi->enabled || pack_start(pack) == 0)
		perf_totals_hand_over(pi, copy);
	perf_instance_free(copy);
}

/* Opens or closes an instance's spare, and returns whether it has one. */
static bool
keep_spare(struct perf_instance *pi, bool keep)
{
	if (keep && pi->spare == NULL)
		pi->spare = perf_instance_copy(pi, NULL);
	if (!keep && pi->spare != NULL) {
		perf_instance_free(pi->spare);
		pi->spare = NULL;
	}
	return (pi->spare != NULL);
}

/* Puts an instance on tasks that has yet to count into another's kernel group.
 */
static void
follow(struct perf_instance *pi, struct perf_instance *leader)
{
	struct perf_instance *copy = perf_instance_new(pi->instance);
	struct refusal refusal;

	if (copy == NULL)
		return;
	copy->leader = leader;
	if (perf_instance_open(copy, &refusal) == 0) {
		if (pi->enabled)
			perf_instance_enable(copy, true);
		perf_instance_swap(pi, copy);
		pi->leader = leader;
		LIST_INSERT_HEAD(&leader->followers, pi, follower_link);
	}
	copy->leader = NULL;
	perf_instance_free(copy);
}

void
repack_begin(struct repack *repack, size_t count)
{
	*repack =
	    (struct repack){ .items = calloc(count, sizeof(*repack->items)),
		    .instances = calloc(count, sizeof(*repack->instances)),
		    .packs = calloc(2 * count, sizeof(*repack->packs)) };
}

static int
number_of(struct repack *repack, struct pack *pack)
{
	size_t n = repack->npacks;

	while (n > 0 && repack->packs[n - 1].pack != pack)
		n--;
	if (n > 0)
		return ((int)n - 1);
	pack->held = true;
	repack->packs[repack->npacks].pack = pack;
	return ((int)repack->npacks++);
}

void
repack_add(struct repack *repack, struct perf_instance *pi)
{
	const struct event_group *group = pi->instance->group;

	if (group->tasks == NULL && !pi->running) {
		keep_spare(pi, false);
		if (pi->pack != NULL)
			move(pi, NULL);
	}
	if (group->tasks != NULL ? pi->was_planned : !pi->running)
		return;
	pi->was_planned = true;
	if (repack->items == NULL || repack->instances == NULL ||
	    repack->packs == NULL) {
		if (group->tasks == NULL && !pi->enabled)
			perf_instance_enable(pi, true);
		return;
	}
	repack->instances[repack->count] = pi;
	repack->items[repack->count++] = (struct pack_item){ group->members,
		group->size,
		pi->pack != NULL ? number_of(repack, pi->pack) : PACK_NONE };
}

void
repack_gather(struct repack *repack, unsigned limit)
{
	size_t n = 0;
	unsigned events =
	    repack->npacks > 0 ? repack->packs[0].pack->nevents : 0;

	for (size_t i = 0; i < repack->count; i++) {
		struct pack_item *item = &repack->items[i];

		if (repack->instances[i]->enabled)
			continue;
		while (events > 0 && events + item->size > limit)
			events = ++n < repack->npacks ?
			    repack->packs[n].pack->nevents :
			    0;
		events += item->size;
		item->pack = (int)n;
	}
}

/* An instance that would be alone in a pack that rotates needs none. */
static void
move_on_cpu(struct repack *repack, size_t i)
{
	struct perf_instance *pi = repack->instances[i];
	int n = repack->items[i].pack;
	struct planned_pack *planned =
	    n != PACK_NONE ? &repack->packs[n] : NULL;

	if (planned == NULL ||
	    (planned->pack == NULL && planned->items == 1 && repack->rotates)) {
		if (pi->pack != NULL)
			move(pi, NULL);
		return;
	}
	if (planned->pack == NULL &&
	    (planned->pack = pack_open(pi->instance)) == NULL)
		return;
	if (pi->pack != planned->pack)
		move(pi, planned->pack);
}

/* A new pack is filled before it starts, which takes no interrupts. */
static void
finish_on_cpu(struct repack *repack)
{
	size_t most = repack->npacks + repack->count;

	for (size_t i = 0; i < repack->count; i++)
		move_on_cpu(repack, i);
	for (size_t i = 0; i < repack->count; i++) {
		struct perf_instance *pi = repack->instances[i];

		if (pi->pack != NULL)
			pi->start_failed = pack_start(pi->pack) == -1;
		else if (!pi->enabled)
			perf_instance_enable(pi, true);
		keep_spare(pi, repack->rotates && i == 0);
	}
	for (size_t n = 0; n < most; n++)
		if (repack->packs[n].pack != NULL)
			pack_release(repack->packs[n].pack);
}

/* A group of several events leads its pack, and so survives its dissolving. */
static void
finish_on_tasks(struct repack *repack)
{
	for (size_t i = 0; i < repack->count; i++) {
		const struct pack_item *item = &repack->items[i];

		if (item->pack != PACK_NONE &&
		    (repack->packs[item->pack].first == NULL || item->size > 1))
			repack->packs[item->pack].first = repack->instances[i];
	}
	for (size_t i = 0; i < repack->count; i++) {
		struct perf_instance *pi = repack->instances[i], *leader;

		if (repack->items[i].pack == PACK_NONE)
			continue;
		leader = repack->packs[repack->items[i].pack].first;
		if (leader != pi && keep_spare(leader, true))
			follow(pi, leader);
	}
}

void
repack_finish(struct repack *repack)
{
	for (size_t i = 0; i < repack->count; i++)
		if (repack->items[i].pack != PACK_NONE)
			repack->packs[repack->items[i].pack].items++;
	if (repack->count > 0)
		(repack->instances[0]->instance->group->tasks != NULL ?
			finish_on_tasks :
			finish_on_cpu)(repack);
	free(repack->items);
	free(repack->instances);
	free(repack->packs);
}

/*
 * A child that is being forked while the spare is enabled can inherit it
 * disabled, and would go uncounted.  So it is enabled once more afterwards.
 */
void
repack_dissolve(struct perf_instance *leader)
{
	perf_instance_enable(leader->spare, true);
	perf_totals_hand_over(leader, leader->spare);
	perf_instance_ungroup(leader);
	keep_spare(leader, false);
	perf_instance_enable(leader, true);
}

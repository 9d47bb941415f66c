/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the sets of instances that can be packed, and plans each one's packs.
 */

#include <sys/tree.h>

#include <stdlib.h>
#include <string.h>

#include "arch/pmu.h"
#include "base/log.h"
#include "os/machine.h"
#include "source/perf/core_types.h"
#include "source/perf/pack.h"
#include "source/perf/packer.h"
#include "source/perf/pinned.h"
#include "source/perf/repack.h"

#define REVIEW_NS (60 * NS_PER_S)
#define REVIEWS_AT_ONCE 16

/* It has no padding.  A CPU or cgroup that has come back is another target. */
struct set_key {
	const struct tasks *tasks;
	const struct cgroup *cgroup;
	uint64_t cpu_life, cgroup_life;
	int cpu;
	uint16_t core_types, hardware;
};

struct pack_set {
	RB_ENTRY(pack_set) node;
	LIST_ENTRY(pack_set) change_link;
	struct set_key key;
	struct instance_list members;
	size_t count;
	bool changed;
	bool rotates; /* by the last plan */
	struct loss_window window;
	unsigned lost;	 /* counters that other programs seem to have taken */
	size_t reserved; /* events that the last plan left room for */
	uint64_t planned_at;
};

static RB_HEAD(pack_set_tree, pack_set) sets = RB_INITIALIZER(&sets);
static LIST_HEAD(, pack_set) changed = LIST_HEAD_INITIALIZER(changed);

static int
compare(const struct pack_set *a, const struct pack_set *b)
{
	return (memcmp(&a->key, &b->key, sizeof(a->key)));
}

RB_PROTOTYPE(pack_set_tree, pack_set, node, compare)
RB_GENERATE(pack_set_tree, pack_set, node, compare)

static bool
is_packable_event(const struct encoding *event)
{
	if (event->class != EVENT_CORE)
		return (event->class != EVENT_PMU);
	for (int type = 0; type < CORE_TYPES_MAX; type++)
		if (event->codes[type].valid && arch.stands_alone != NULL &&
		    arch.stands_alone(&event->codes[type]))
			return (false);
	return ((encoding_traits(event) & (CODE_SHARE | CODE_PACKAGE)) == 0);
}

/* Events on tasks are read one by one, so only hardware ones gain by packing.
 */
static bool
is_packable(const struct perf_instance *pi)
{
	const struct event_group *group = pi->instance->group;

	if (pi->nfd_groups == 0 && group->tasks == NULL)
		return (false);
	if (group->sampler != NULL || perf_is_pinned(group) ||
	    (group->tasks != NULL &&
		(!event_group_is_hardware(group) || group->tasks->granted ||
		    pi->kinds == 0 || pi->confined)))
		return (false);
	for (unsigned i = 0; i < group->size; i++)
		if (!is_packable_event(&group->members[i]))
			return (false);
	return (true);
}

static struct set_key
key_of(const struct perf_instance *pi)
{
	const struct event_group *group = pi->instance->group;
	struct set_key key = { .tasks = group->tasks,
		.cgroup = group->cgroup,
		.cpu_life = pi->cpu_life,
		.cgroup_life = pi->cgroup.life,
		.cpu = pi->instance->cpu,
		.hardware = event_group_is_hardware(group) };

	if (key.hardware)
		key.core_types = group->tasks != NULL ?
		    pi->kinds :
		    perf_core_types_on_cpu(
			group->members, group->size, key.cpu);
	return (key);
}

static void
mark_changed(struct pack_set *set)
{
	if (!set->changed)
		LIST_INSERT_HEAD(&changed, set, change_link);
	set->changed = true;
}

void
packer_enter(struct perf_instance *pi)
{
	struct pack_set *set, *existing;

	if (!is_packable(pi) || (set = calloc(1, sizeof(*set))) == NULL)
		return;
	set->key = key_of(pi);
	TAILQ_INIT(&set->members);
	if ((existing = RB_INSERT(pack_set_tree, &sets, set)) != NULL) {
		free(set);
		set = existing;
	}
	TAILQ_INSERT_TAIL(&set->members, pi, set_link);
	set->count++;
	pi->set = set;
	if (set->key.tasks != NULL)
		mark_changed(set);
}

void
packer_leave(struct perf_instance *pi)
{
	struct pack_set *set = pi->set;

	if (set == NULL)
		return;
	TAILQ_REMOVE(&set->members, pi, set_link);
	pi->set = NULL;
	if (--set->count > 0) {
		if (set->key.tasks == NULL)
			mark_changed(set);
		return;
	}
	if (set->changed)
		LIST_REMOVE(set, change_link);
	RB_REMOVE(pack_set_tree, &sets, set);
	free(set);
}

bool
packer_take_run(struct perf_instance *pi)
{
	if (pi->set != NULL)
		pi->set->window = (struct loss_window){ 0 };
	if (pi->set == NULL || pi->set->key.tasks != NULL)
		return (false);
	mark_changed(pi->set);
	return (pi->running || pi->pack != NULL);
}

static void
find_space(const struct pack_set *set, unsigned lost, struct pack_space *space)
{
	perf_pinned_space(space, TAILQ_FIRST(&set->members)->instance,
	    set->key.core_types, lost);
}

static size_t
reserved_events(const struct pack_space *space)
{
	size_t events = 0;

	for (int type = 0; type < CORE_TYPES_MAX; type++)
		events += space->placements[type].count;
	return (events);
}

/*
 * Returns how many events to put in a pack, when they all fit.  A pack that
 * took every counter would be shut out altogether by any one pinned event.
 */
static unsigned
gathering_limit(const struct pack_set *set, const struct repack *repack)
{
	struct pack_space space;
	unsigned events = 0;

	if (!set->key.hardware)
		return (PACK_EVENTS_MAX);
	find_space(set, set->lost + 1, &space);
	if (packing_fits(&space, repack->items, repack->count))
		return (PACK_EVENTS_MAX);
	for (size_t i = 0; i < repack->count; i++)
		events += repack->items[i].size;
	return ((events + 1) / 2);
}

/*
 * Instances that fit are packed only to save interrupts, and are never moved,
 * which would cost them their exactness.  A cgroup's events need an interrupt
 * only while it runs, which is not worth the risk that a pack stops fitting.
 */
static void
plan(struct pack_set *set, struct repack *repack)
{
	struct pack_space space;

	if (set->key.hardware) {
		find_space(set, set->lost, &space);
		set->reserved = reserved_events(&space);
		repack->rotates =
		    !packing_fits(&space, repack->items, repack->count);
	}
	if (repack->rotates)
		packing_plan(&space, repack->items, repack->count,
		    set->key.tasks != NULL);
	else if (set->key.tasks == NULL && repack->count > 1 &&
	    (set->key.cgroup == NULL || !set->key.hardware))
		repack_gather(repack, gathering_limit(set, repack));
}

/* Without the memory for a plan, the instances count on their own. */
static void
commit_set(struct pack_set *set)
{
	struct perf_instance *pi;
	struct repack repack;

	set->planned_at = machine_now();
	repack_begin(&repack, set->count);
	TAILQ_FOREACH(pi, &set->members, set_link)
		repack_add(&repack, pi);
	plan(set, &repack);
	set->rotates = repack.rotates;
	set->window = (struct loss_window){ 0 };
	repack_finish(&repack);
}

void
packer_commit(void)
{
	struct pack_set *set;

	while ((set = LIST_FIRST(&changed)) != NULL) {
		LIST_REMOVE(set, change_link);
		set->changed = false;
		commit_set(set);
	}
}

/*
 * Events that fitted were packed only to save interrupts, so they all come
 * apart.  Others are packed for one counter fewer, unless the watchdog or an
 * event of pmcd's own has come since the plan, which the next allows for.
 */
static void
split(struct pack_set *set)
{
	struct perf_instance *pi;
	struct pack_space space;

	log_debug("perf: splitting the starved packs on %s %d",
	    set->key.tasks != NULL ? "a task list of length" : "CPU",
	    set->key.tasks != NULL ? (int)set->key.tasks->count : set->key.cpu);
	if (set->key.tasks != NULL) {
		TAILQ_FOREACH(pi, &set->members, set_link)
			if (perf_instance_is_packed(pi))
				repack_dissolve(pi);
		return;
	}
	find_space(set, set->lost, &space);
	if (!set->rotates)
		set->lost = COUNTER_FIXED;
	else if (reserved_events(&space) <= set->reserved)
		set->lost++;
	mark_changed(set);
}

void
packer_check(const struct read_round *round)
{
	struct pack_set *set;

	RB_FOREACH(set, pack_set_tree, &sets)
		if (set->key.hardware && !set->changed &&
		    starvation_check(
			&set->window, &set->members, set->rotates, round))
			split(set);
}

void
packer_review(void)
{
	uint64_t now = machine_now();
	unsigned reviews = 0;
	struct pack_set *set;

	RB_FOREACH(set, pack_set_tree, &sets)
		if (set->key.tasks == NULL && set->rotates &&
		    set->reserved + set->lost > 0 &&
		    now - set->planned_at > REVIEW_NS &&
		    reviews++ < REVIEWS_AT_ONCE) {
			set->lost = 0;
			mark_changed(set);
		}
}

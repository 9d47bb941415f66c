/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens and closes the fd groups of an instance, on each of the threads, CPUs
 * and core types that it needs.
 */

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "os/hotplug.h"
#include "os/machine.h"
#include "source/perf/core_types.h"
#include "source/perf/instance.h"
#include "source/perf/pack.h"
#include "source/perf/ring.h"

static uint64_t layouts; /* so that no two instances ever have the same */

bool
perf_on_hardware(const struct event_group *group)
{
	return (group->members[0].class == EVENT_CORE ||
	    group->members[0].class == EVENT_PMU);
}

bool
perf_instance_is_packed(const struct perf_instance *pi)
{
	return (pi->pack != NULL ? pi->pack->instances > 1 :
				   !LIST_EMPTY(&pi->followers));
}

bool
perf_stays_enabled(const struct event_group *group)
{
	return (group->tasks != NULL && group->sampler == NULL &&
	    !perf_on_hardware(group));
}

int
perf_instance_open_cpu(int *fds, const struct instance *instance,
    struct location where, struct refusal *refusal)
{
	const struct event_group *group = instance->group;
	unsigned types =
	    perf_core_types_on_cpu(group->members, group->size, where.cpu);

	fault_set(&refusal->fault, FAULT_UNSUPPORTED,
	    "no kind of core here has all the events of its group");
	errno = ENOENT;
	for (where.kind = 0; where.kind < CORE_TYPES_MAX; where.kind++) {
		if ((types >> where.kind & 1) == 0)
			continue;
		if (fd_group_open(fds, group, where, refusal) == 0)
			return (0);
		if (refusal->fault.kind != FAULT_UNSUPPORTED)
			break;
	}
	return (-1);
}

/* The CPUs of a core type that lacks the events are left out. */
static int
open_on_each_cpu(struct perf_instance *pi, pid_t tid, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;
	unsigned before = pi->nfd_groups;

	if (event_group_is_granted(group))
		return (fail(&refusal->fault, FAULT_UNSUPPORTED,
		    "this kernel does not know the CPU's kinds of core, which "
		    "differ in this event; upgrade it, or load pmcd's module"));
	for (int cpu = 0; cpu < perf_ring_cpus(); cpu++) {
		if (perf_instance_open_cpu(
			&pi->fds[pi->nfd_groups * group->size], pi->instance,
			(struct location){ .tid = tid, .cpu = cpu },
			refusal) == 0)
			pi->nfd_groups++;
		else if (errno == ESRCH)
			return (0);
		else if (refusal->fault.kind != FAULT_UNSUPPORTED)
			return (-1);
	}
	if (pi->nfd_groups == before)
		return (-1);
	pi->copies = pi->nfd_groups - before;
	return (0);
}

/* Returns the descriptor that leads the thread's nth fd group, if there is one.
 */
static const int *
find_leader(const struct perf_instance *leader, pid_t tid, unsigned n)
{
	unsigned end = leader != NULL ? leader->nfd_groups : 0;

	while (end > 0 && leader->tids[end - 1] != tid)
		end--;
	if (end == 0 || end < leader->copies ||
	    leader->tids[end - leader->copies] != tid)
		return (NULL);
	return (perf_instance_fds(leader->instance, end - leader->copies + n));
}

/* The kernel can refuse a follower while the thread forks.  It then goes alone.
 */
static int
open_following(int *fds, const struct event_group *group, struct location where,
    struct refusal *refusal)
{
	if (where.leader != NULL &&
	    fd_group_open(fds, group, where, refusal) == 0)
		return (0);
	where.leader = NULL;
	return (fd_group_open(fds, group, where, refusal));
}

/* A thread that has just ended is skipped. */
static int
open_on_thread(struct perf_instance *pi, pid_t tid, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;
	unsigned n = 0;

	if (pi->kinds == 0)
		return (open_on_each_cpu(pi, tid, refusal));
	for (int kind = 0; kind < CORE_TYPES_MAX; kind++) {
		struct location where = {
			.tid = tid, .cpu = -1, .kind = kind, .copy = pi->is_copy
		};

		if ((pi->kinds >> kind & 1) == 0)
			continue;
		where.leader = find_leader(pi->leader, tid, n++);
		if (open_following(&pi->fds[pi->nfd_groups * group->size],
			group, where, refusal) == -1)
			return (errno == ESRCH ? 0 : -1);
		pi->nfd_groups++;
	}
	return (0);
}

static bool
is_offline(int cpu)
{
	struct fault ignored;
	struct cpus online;

	return (
	    machine_online(&online, &ignored) == 0 && !cpus_has(&online, cpu));
}

static void
log_descriptors(const struct perf_instance *pi, const char *verb)
{
	const struct event_group *group = pi->instance->group;

	log_debug("perf: %s %u descriptors for %u events on %s %d", verb,
	    pi->nfd_groups * group->size, group->size,
	    group->tasks != NULL ? "a task list of length" : "CPU",
	    group->tasks != NULL ? (int)group->tasks->count :
				   pi->instance->cpu);
}

static int
make_room(struct perf_instance *pi, struct fault *fault)
{
	unsigned most =
	    pi->kinds == 0 ? (unsigned)perf_ring_cpus() : pi->copies;
	unsigned capacity = 2 * pi->nfd_groups + most;
	void *more;

	if (pi->tids != NULL && pi->nfd_groups + most <= pi->capacity)
		return (0);
	more = reallocarray(
	    pi->fds, capacity, pi->instance->group->size * sizeof(*pi->fds));
	if (more == NULL)
		return (fail_memory(fault));
	pi->fds = more;
	if ((more = reallocarray(pi->tids, capacity, sizeof(*pi->tids))) ==
	    NULL)
		return (fail_memory(fault));
	pi->tids = more;
	pi->capacity = capacity;
	return (0);
}

static void
enable_from(struct perf_instance *pi, unsigned first, bool enable)
{
	for (unsigned g = first; g < pi->nfd_groups; g++)
		if (fd_group_run(
			&pi->fds[g * pi->instance->group->size], enable) == -1)
			pi->start_failed = enable;
}

void
perf_instance_enable(struct perf_instance *pi, bool enable)
{
	pi->start_failed = false;
	pi->enabled = enable;
	enable_from(pi, 0, enable);
}

static int
add_task(struct perf_instance *pi, pid_t tid, struct refusal *refusal)
{
	unsigned first = pi->nfd_groups;
	int result;

	if (make_room(pi, &refusal->fault) == -1)
		return (-1);
	result = open_on_thread(pi, tid, refusal);
	for (unsigned g = first; g < pi->nfd_groups; g++)
		pi->tids[g] = tid;
	if (pi->enabled)
		enable_from(pi, first, true);
	pi->layout = ++layouts;
	return (result);
}

int
perf_instance_add_task(
    struct perf_instance *pi, pid_t tid, struct refusal *refusal)
{
	struct perf_instance *follower;

	if (pi->leader != NULL)
		return (0);
	if (add_task(pi, tid, refusal) == -1 ||
	    (pi->spare != NULL && add_task(pi->spare, tid, refusal) == -1))
		return (-1);
	LIST_FOREACH(follower, &pi->followers, follower_link)
		if (add_task(follower, tid, refusal) == -1)
			return (-1);
	return (0);
}

static void
remove_task(struct perf_instance *pi, pid_t tid)
{
	const struct event_group *group = pi->instance->group;

	for (unsigned g = pi->nfd_groups; g-- > 0;) {
		int *fds = &pi->fds[g * group->size];

		if (pi->tids[g] != tid)
			continue;
		fd_group_close(fds, group, group->size);
		pi->tids[g] = pi->tids[--pi->nfd_groups];
		memmove(fds, &pi->fds[pi->nfd_groups * group->size],
		    group->size * sizeof(*fds));
	}
	pi->layout = ++layouts;
}

void
perf_instance_remove_task(struct perf_instance *pi, pid_t tid)
{
	remove_task(pi, tid);
	if (pi->spare != NULL)
		remove_task(pi->spare, tid);
}

static int
open_on_tasks(struct perf_instance *pi, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;
	const struct tasks *tasks = group->tasks;

	/* An event that children inherit can write only to one CPU's ring. */
	pi->kinds = group->sampler != NULL ?
	    0 :
	    perf_core_types_on_thread(group->members, group->size);
	pi->copies =
	    pi->kinds == 0 ? perf_ring_cpus() : __builtin_popcount(pi->kinds);
	pi->confined = !perf_covers_core_types(group->members, group->size);
	pi->enabled = !tasks->on_exec && !pi->is_copy &&
	    (perf_stays_enabled(group) ||
		(tasks->at_once && group->sampler == NULL));
	for (size_t i = 0; i < tasks->count; i++)
		if (add_task(pi, tasks->list[i].tid, refusal) == -1)
			return (-1);
	return (0);
}

/* With nothing to open the events on, they are tried on the daemon itself. */
static int
check_events(const struct event_group *group, struct refusal *refusal)
{
	for (unsigned i = 0; i < group->size; i++) {
		const struct encoding *member = &group->members[i];
		const char *why;

		refusal->member = i;
		if ((member->class == EVENT_CORE ||
			member->class == EVENT_SOFTWARE) &&
		    (why = perf_obstacle(member)) != NULL)
			return (fail(
			    &refusal->fault, FAULT_UNSUPPORTED, "%s", why));
	}
	return (0);
}

/* The evidence is noted first, so that a change during the opening is seen. */
static int
open_on_cpu(struct perf_instance *pi, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;
	int cpu = pi->instance->cpu;

	pi->cpu_life = hotplug_life(cpu);
	if (group->cgroup != NULL)
		pi->cgroup = cgroup_status(group->cgroup);
	if (group->cgroup != NULL && pi->cgroup.fd == -1)
		return (check_events(group, refusal));
	if (make_room(pi, &refusal->fault) == -1)
		return (-1);
	if (perf_instance_open_cpu(pi->fds, pi->instance,
		(struct location){ .cpu = cpu }, refusal) == 0) {
		pi->nfd_groups = 1;
		return (0);
	}
	return (is_offline(cpu) ? check_events(group, refusal) : -1);
}

int
perf_instance_open(struct perf_instance *pi, struct refusal *refusal)
{
	assert(pi->nfd_groups == 0);
	pi->kinds = pi->copies = 1;
	pi->enabled = false;
	if ((pi->instance->group->tasks != NULL ? open_on_tasks : open_on_cpu)(
		pi, refusal) == -1)
		return (-1);
	log_descriptors(pi, "opened");
	return (0);
}

static void
close_descriptors(struct perf_instance *pi)
{
	const struct event_group *group = pi->instance->group;

	log_descriptors(pi, "closed");
	if (pi->pack != NULL)
		pack_remove(pi->pack, pi->fds, group->size);
	fd_group_close(pi->fds, group, pi->nfd_groups * group->size);
	free(pi->fds);
	free(pi->tids);
	pi->fds = NULL;
	pi->tids = NULL;
	pi->pack = NULL;
	pi->nfd_groups = pi->capacity = 0;
}

void
perf_instance_close(struct perf_instance *pi)
{
	perf_instance_ungroup(pi);
	if (pi->leader != NULL)
		LIST_REMOVE(pi, follower_link);
	pi->leader = NULL;
	if (pi->spare != NULL)
		close_descriptors(pi->spare);
	free(pi->spare);
	pi->spare = NULL;
	close_descriptors(pi);
}

struct perf_instance *
perf_instance_new(struct instance *instance)
{
	struct perf_instance *pi = calloc(
	    1, sizeof(*pi) + instance->group->size * sizeof(pi->members[0]));

	if (pi != NULL)
		pi->instance = instance;
	return (pi);
}

void
perf_instance_free(struct perf_instance *pi)
{
	perf_instance_close(pi);
	free(pi);
}

/* The copy is of the same life of the cgroup, or there is none. */
static int
copy_on_cpu(struct perf_instance *copy, const struct perf_instance *pi,
    struct pack *pack, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;
	struct location where = { .cpu = pi->instance->cpu,
		.leader = pack != NULL ? &pack->leader : NULL };

	copy->kinds = copy->copies = 1;
	if ((group->cgroup != NULL &&
		cgroup_status(group->cgroup).life != pi->cgroup.life) ||
	    make_room(copy, &refusal->fault) == -1 ||
	    perf_instance_open_cpu(copy->fds, pi->instance, where, refusal) ==
		-1)
		return (-1);
	copy->nfd_groups = 1;
	if (pack != NULL && pack_add(pack, copy->fds, group->size) == -1)
		return (-1);
	copy->pack = pack;
	copy->enabled = pack != NULL;
	log_descriptors(copy, "opened");
	return (0);
}

struct perf_instance *
perf_instance_copy(const struct perf_instance *pi, struct pack *pack)
{
	struct perf_instance *copy = perf_instance_new(pi->instance);
	struct refusal refusal;

	if (copy == NULL)
		return (NULL);
	copy->is_copy = true;
	if ((pi->instance->group->tasks != NULL ?
		    perf_instance_open(copy, &refusal) :
		    copy_on_cpu(copy, pi, pack, &refusal)) == 0)
		return (copy);
	perf_instance_free(copy);
	return (NULL);
}

static void
take_descriptors(struct perf_instance *to, const struct perf_instance *from)
{
	to->fds = from->fds;
	to->tids = from->tids;
	to->nfd_groups = from->nfd_groups;
	to->capacity = from->capacity;
	to->pack = from->pack;
	to->enabled = from->enabled;
	to->start_failed = from->start_failed;
	to->layout = ++layouts;
}

void
perf_instance_swap(struct perf_instance *pi, struct perf_instance *copy)
{
	struct perf_instance old;

	take_descriptors(&old, pi);
	take_descriptors(pi, copy);
	take_descriptors(copy, &old);
}

void
perf_instance_ungroup(struct perf_instance *leader)
{
	struct perf_instance *follower;

	while ((follower = LIST_FIRST(&leader->followers)) != NULL) {
		LIST_REMOVE(follower, follower_link);
		follower->leader = NULL;
	}
}

const int *
perf_instance_fds(const struct instance *instance, unsigned index)
{
	const struct perf_instance *pi = instance->handle;

	return (index < pi->nfd_groups ?
		&pi->fds[index * instance->group->size] :
		NULL);
}

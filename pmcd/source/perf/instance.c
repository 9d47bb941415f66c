/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens and closes the fd groups of an instance, on each of the threads, CPUs
 * and core types that it needs.
 */

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "os/machine.h"
#include "source/perf/instance.h"
#include "source/perf/ring.h"

bool
perf_on_hardware(const struct event_group *group)
{
	return (group->members[0].class == EVENT_CORE ||
	    group->members[0].class == EVENT_PMU);
}

static bool
has_kind(const struct event_group *group, int kind)
{
	for (unsigned i = 0; i < group->size; i++)
		if (!group->members[i].codes[kind].valid)
			return (false);
	return (true);
}

/* A CPU accepts only the codes of its own core type, so each is tried. */
int
perf_instance_open_cpu(int *fds, const struct instance *instance,
    struct location where, struct refusal *refusal)
{
	fault_set(&refusal->fault, FAULT_UNSUPPORTED,
	    "no kind of core here has all the events of its group");
	errno = ENOENT;
	for (where.kind = 0; where.kind < CORE_TYPES_MAX; where.kind++) {
		if (!has_kind(instance->group, where.kind))
			continue;
		if (fd_group_open(fds, instance->group, where, refusal) == 0)
			return (0);
		if (refusal->fault.kind != FAULT_UNSUPPORTED)
			break;
	}
	return (-1);
}

/* An event that children inherit can write only to the ring of one CPU. */
static int
sample_thread(struct perf_instance *pi, pid_t tid, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;
	unsigned before = pi->nfd_groups;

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

/* A thread that has just ended is skipped. */
static int
open_on_thread(struct perf_instance *pi, pid_t tid, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;

	if (group->sampler != NULL)
		return (sample_thread(pi, tid, refusal));
	for (int kind = 0; kind < CORE_TYPES_MAX; kind++) {
		struct location where = { .tid = tid, .cpu = -1, .kind = kind };

		if (!has_kind(group, kind))
			continue;
		if (fd_group_open(&pi->fds[pi->nfd_groups * group->size], group,
			where, refusal) == -1)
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

/* A counting instance has no fd group for as long as its CPU is offline. */
int
perf_instance_open(struct perf_instance *pi, struct refusal *refusal)
{
	const struct event_group *group = pi->instance->group;
	const struct tasks *tasks = group->tasks;
	unsigned kinds =
	    has_kind(group, 0) + has_kind(group, 1) + has_kind(group, 2);

	assert(pi->fds == NULL && pi->nfd_groups == 0);
	pi->kinds = tasks != NULL && kinds > 1 ? kinds : 1;
	pi->copies = tasks != NULL && group->sampler != NULL ?
	    (unsigned)perf_ring_cpus() :
	    pi->kinds;
	pi->fds = calloc((tasks != NULL ? tasks->count : 0) * pi->copies + 1,
	    group->size * sizeof(*pi->fds));
	if (pi->fds == NULL)
		return (fail_memory(&refusal->fault));
	if (tasks == NULL) {
		if (perf_instance_open_cpu(pi->fds, pi->instance,
			(struct location){ .cpu = pi->instance->cpu },
			refusal) == 0)
			pi->nfd_groups = 1;
		else if (group->sampler != NULL ||
		    !is_offline(pi->instance->cpu))
			return (-1);
	}
	for (size_t i = 0; tasks != NULL && i < tasks->count; i++)
		if (open_on_thread(pi, tasks->list[i].tid, refusal) == -1)
			return (-1);
	log_descriptors(pi, "opened");
	return (0);
}

void
perf_instance_close(struct perf_instance *pi)
{
	fd_group_close(pi->fds, pi->instance->group,
	    pi->nfd_groups * pi->instance->group->size);
	free(pi->fds);
	log_descriptors(pi, "closed");
}

const int *
perf_instance_fds(const struct instance *instance, unsigned index)
{
	const struct perf_instance *pi = instance->handle;

	return (index < pi->nfd_groups ?
		&pi->fds[index * instance->group->size] :
		NULL);
}

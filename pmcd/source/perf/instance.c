/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <stdlib.h>

#include "source/perf/ring.h"
#include "os/machine.h"
#include "source/perf/instance.h"

bool
perf_on_hardware(const struct event_group *counter)
{
	return (counter->members[0].class == EVENT_CORE ||
	    counter->members[0].class == EVENT_PMU);
}

static bool
has_kind(const struct event_group *counter, int kind)
{
	for (unsigned i = 0; i < counter->size; i++)
		if (!counter->members[i].codes[kind].valid)
			return (false);
	return (true);
}

/* A CPU accepts the codes of its own kind of core only. */
int
perf_instance_open_cpu(int *fds, const struct instance *instance,
    struct site site, struct refusal *refusal)
{
	fault_set(&refusal->fault, FAULT_UNSUPPORTED,
	    "no kind of core here has all the events of its group");
	errno = ENOENT;
	for (site.kind = 0; site.kind < KINDS_MAX; site.kind++) {
		if (!has_kind(instance->group, site.kind))
			continue;
		if (perf_group_open(fds, instance->group, site, refusal) == 0)
			return (0);
		if (refusal->fault.kind != FAULT_UNSUPPORTED)
			break;
	}
	return (-1);
}

/* An event that children inherit can write only to the ring of one CPU. */
static int
sample_thread(struct perf_instance *pl, pid_t tid, struct refusal *refusal)
{
	const struct event_group *counter = pl->instance->group;
	unsigned before = pl->ngroups;

	for (int cpu = 0; cpu < perf_ring_cpus(); cpu++) {
		if (perf_instance_open_cpu(
			&pl->fds[pl->ngroups * counter->size], pl->instance,
			(struct site){ .tid = tid, .cpu = cpu }, refusal) == 0)
			pl->ngroups++;
		else if (errno == ESRCH)
			return (0);
		else if (refusal->fault.kind != FAULT_UNSUPPORTED)
			return (-1);
	}
	if (pl->ngroups == before)
		return (-1);
	pl->copies = pl->ngroups - before;
	return (0);
}

/* A thread that has just ended is passed over. */
static int
open_on_thread(struct perf_instance *pl, pid_t tid, struct refusal *refusal)
{
	const struct event_group *counter = pl->instance->group;

	if (counter->sampler != NULL)
		return (sample_thread(pl, tid, refusal));
	for (int kind = 0; kind < KINDS_MAX; kind++) {
		struct site site = { .tid = tid, .cpu = -1, .kind = kind };

		if (!has_kind(counter, kind))
			continue;
		if (perf_group_open(&pl->fds[pl->ngroups * counter->size],
			counter, site, refusal) == -1)
			return (errno == ESRCH ? 0 : -1);
		pl->ngroups++;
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

/* A counting lane whose CPU is offline has no group until that returns. */
int
perf_instance_open(struct perf_instance *pl, struct refusal *refusal)
{
	const struct event_group *counter = pl->instance->group;
	const struct tasks *tasks = counter->tasks;
	bool both = has_kind(counter, 0) && has_kind(counter, 1);

	pl->kinds = tasks != NULL && both ? 2 : 1;
	pl->copies = tasks != NULL && counter->sampler != NULL ?
	    (unsigned)perf_ring_cpus() :
	    pl->kinds;
	pl->fds = calloc((tasks != NULL ? tasks->count : 0) * pl->copies + 1,
	    counter->size * sizeof(*pl->fds));
	if (pl->fds == NULL)
		return (fail_memory(&refusal->fault));
	if (tasks == NULL) {
		if (perf_instance_open_cpu(pl->fds, pl->instance,
			(struct site){ .cpu = pl->instance->cpu },
			refusal) == 0)
			pl->ngroups = 1;
		else if (counter->sampler != NULL ||
		    !is_offline(pl->instance->cpu))
			return (-1);
	}
	for (size_t i = 0; tasks != NULL && i < tasks->count; i++)
		if (open_on_thread(pl, tasks->list[i].tid, refusal) == -1)
			return (-1);
	return (0);
}

void
perf_instance_close(struct perf_instance *pl)
{
	perf_group_close(pl->fds, pl->instance->group,
	    pl->ngroups * pl->instance->group->size);
	free(pl->fds);
}

const int *
perf_instance_group(const struct instance *instance, unsigned index)
{
	const struct perf_instance *pl = instance->handle;

	return (index < pl->ngroups ? &pl->fds[index * instance->group->size] :
				      NULL);
}

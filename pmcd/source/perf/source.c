/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements the perf source, which is Linux's native one. */

#include <assert.h>

#include "os/linux/procfs.h"
#include "source/native.h"
#include "source/perf/deferred_close.h"
#include "source/perf/evidence.h"
#include "source/perf/paced_close.h"
#include "source/perf/packer.h"
#include "source/perf/pinned.h"
#include "source/perf/ring.h"
#include "source/perf/rotation.h"
#include "source/perf/sampling.h"
#include "source/perf/sideband.h"
#include "source/perf/totals.h"
#include "source/tracer.h"

#define FREQUENCY_MAX 100000

static const struct source perf_source;
static bool hardware_changed;

/* Only a read shows that a pinned group does not fit. */
static int
check_pinned(struct perf_instance *pi, struct fault *fault)
{
	const struct event_group *group = pi->instance->group;
	struct raw_count totals[GROUP_MAX] = { 0 };
	const struct perf_instance *other;
	enum read_result result;

	if (group->tasks != NULL || pi->nfd_groups == 0 ||
	    !perf_is_pinned(group))
		return (0);
	fd_group_run(pi->fds, true);
	result = fd_group_read(pi->fds, group, totals);
	fd_group_run(pi->fds, false);
	if (result != READ_EVICTED)
		return (0);
	for (other = rotation_next(NULL); other != NULL;
	     other = rotation_next(other))
		if (other->instance->group->tasks == NULL &&
		    other->instance->cpu == pi->instance->cpu &&
		    perf_is_pinned(other->instance->group))
			event_group_mark_conflict(other->instance->group);
	return (fail(fault, FAULT_BUSY,
	    "other pinned events fill the counters of CPU %d; see \"pmcctl "
	    "counters\", or drop :D to take turns",
	    pi->instance->cpu));
}

static int
perf_open(struct instance *instance, struct refusal *refusal)
{
	struct perf_instance *pi = perf_instance_new(instance);

	if (pi == NULL)
		return (fail_memory(&refusal->fault));
	if (perf_instance_open(pi, refusal) == -1 ||
	    perf_pinned_check(instance, &refusal->fault) == -1 ||
	    check_pinned(pi, &refusal->fault) == -1) {
		perf_instance_free(pi);
		return (-1);
	}
	if (perf_on_hardware(instance->group))
		rotation_add(pi);
	packer_enter(pi);
	instance->handle = pi;
	return (0);
}

static void
perf_close(struct instance *instance)
{
	struct perf_instance *pi = instance->handle;

	if (perf_on_hardware(instance->group))
		rotation_remove(pi);
	packer_leave(pi);
	perf_instance_free(pi);
}

static void
perf_run(struct instance *instance, bool run)
{
	const struct event_group *group = instance->group;
	struct perf_instance *pi = instance->handle;

	pi->running = run;
	pi->read_at = 0;
	hardware_changed |= run && perf_on_hardware(group);
	if (packer_take_run(pi) ||
	    (run && group->tasks != NULL && group->tasks->on_exec))
		return;
	/* A thread would take a stopped event's count for an exact zero. */
	if (!run &&
	    (event_group_is_granted(group) || perf_stays_enabled(group)))
		return;
	if (!run || !pi->enabled || pi->start_failed)
		perf_instance_enable(pi, run);
}

static int
perf_commit(struct fault *fault)
{
	(void)fault;
	packer_commit();
	if (hardware_changed)
		rotation_changed();
	hardware_changed = false;
	return (0);
}

static const struct count *
perf_read(struct instance *instance, unsigned member)
{
	struct perf_instance *pi = instance->handle;

	assert(member < instance->group->size);
	if (pi->generation != generation_current())
		rotation_read(pi);
	return (&pi->members[member].count);
}

static bool
perf_prefetch(struct instance *instance, struct prefetch *progress)
{
	return (perf_totals_prefetch(
	    instance->handle, progress, rotation_current()));
}

static int
perf_add_task(
    struct instance *instance, struct task task, struct refusal *refusal)
{
	return (perf_instance_add_task(instance->handle, task.tid, refusal));
}

static void
perf_remove_task(struct instance *instance, pid_t tid)
{
	perf_instance_remove_task(instance->handle, tid);
}

static unsigned
perf_descriptors(const struct instance *instance)
{
	const struct perf_instance *pi = instance->handle;

	return (
	    (pi->nfd_groups + (pi->spare != NULL ? pi->spare->nfd_groups : 0)) *
	    instance->group->size);
}

/*
 * There is no set_rate.  The kernel's own way to change a period leaves out the
 * children that have inherited an event, and makes a software event overflow at
 * once.
 */
static const struct source perf_source = {
	.name = "perf",
	.open = perf_open,
	.close = perf_close,
	.run = perf_run,
	.commit = perf_commit,
	.read = perf_read,
	.prefetch = perf_prefetch,
	.add_task = perf_add_task,
	.remove_task = perf_remove_task,
	.descriptors = perf_descriptors,
};

static bool
perf_in_use(void)
{
	for (const struct perf_instance *pi = rotation_next(NULL); pi != NULL;
	     pi = rotation_next(pi))
		if (event_group_is_hardware(pi->instance->group))
			return (true);
	return (false);
}

/* The kernel lowers this by itself if interrupts take too long. */
static uint64_t
perf_frequency_max(void)
{
	long hz =
	    procfs_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);

	return (hz > 0 && hz < FREQUENCY_MAX ? (uint64_t)hz : FREQUENCY_MAX);
}

static void
on_cgroup_change(struct cgroup *cgroup)
{
	perf_evidence_cgroup_changed(&perf_source, cgroup);
}

static void
cpus_online(const struct cpus *cpus)
{
	perf_evidence_cpus_online(&perf_source, cpus);
	sideband_cpus_online();
}

static void
settle(void)
{
	paced_close_finish();
	deferred_close_wait();
}

static int
perf_init(struct event_base *base, struct fault *fault)
{
	perf_sampling_init(base);
	cgroup_init(base, on_cgroup_change);
	return (rotation_init(base) == -1 || paced_close_init(base) == -1 ?
		fail_memory(fault) :
		0);
}

static void
perf_fini(void)
{
	paced_close_fini();
	rotation_fini();
}

static size_t
descriptors(size_t threads, size_t events, bool sampling)
{
	if (!sampling)
		return (threads * events);
	/* Each CPU also has two rings, and a side-band event per thread. */
	return (((threads > 0 ? threads : 1) * (events + 1) + 2) *
	    perf_ring_cpus());
}

static void
grant(struct grants *grants, const struct session *session,
    const struct group_ref *ref)
{
	if (ref->group->source == &perf_source)
		grant_perf(grants, session, ref);
}

const struct native native = {
	.source = &perf_source,
	.init = perf_init,
	.fini = perf_fini,
	.in_use = perf_in_use,
	.missing_pmu = perf_missing_pmu,
	.obstacle = perf_obstacle,
	.sideband = perf_sampling_open_sideband,
	.descriptors = descriptors,
	.frequency_max = perf_frequency_max,
	.cpus_online = cpus_online,
	.settle = settle,
	.grant = grant,
	.trace = tracer_open,
};

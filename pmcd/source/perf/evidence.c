/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gathers the evidence that a perf instance has been counting, and opens it
 * again when its CPU or cgroup comes back.
 */

#include "base/log.h"
#include "os/hotplug.h"
#include "os/machine.h"
#include "source/perf/evidence.h"
#include "source/perf/packer.h"
#include "source/perf/sampling.h"
#include "source/perf/totals.h"
#include "source/tracker.h"

#define GAP_EVICTED "it is pinned, but other pinned events took its counter"
#define GAP_CPU_RETURNED "a CPU came back online, and was not counted at first"
#define GAP_CGROUP_BUSY \
	"its cgroup was made anew, and ran before pmcd could attach to it"
#define GAP_CGROUP_MISSED \
	"its cgroup came and went faster than pmcd could attach to it"
#define GAP_NOT_REOPENED \
	"its CPU or cgroup came back, but the kernel would not count it"
#define GAP_THROTTLED                                                          \
	"the kernel throttled it, or may have while samples were being lost; " \
	"sample less often"

/* Longer than a step of the coarsest clock that the kernel may use. */
#define STANDSTILL_NS (20 * NS_PER_MS)

/* New descriptors carry on from the totals of the old.  Commit the packer next.
 */
static void
reopen(struct perf_instance *pi)
{
	struct refusal refusal;
	bool failed_before = pi->reopen_failed;

	perf_totals_carry(pi);
	packer_leave(pi);
	perf_instance_close(pi);
	pi->read_at = 0;
	pi->reopen_failed = perf_instance_open(pi, &refusal) == -1;
	if (pi->reopen_failed && !failed_before)
		log_warn("cannot count on CPU %d again: %s", pi->instance->cpu,
		    refusal.fault.message);
	if (pi->reopen_failed)
		coverage_break(&pi->instance->coverage, GAP_NOT_REOPENED);
	packer_enter(pi);
	if (pi->running && !packer_take_run(pi))
		perf_instance_enable(pi, true);
}

/* Nothing runs on a CPU while it is offline, so nothing is missed then. */
static void
check_cpu(struct perf_instance *pi)
{
	uint64_t life = hotplug_life(pi->instance->cpu);
	bool absent =
	    pi->instance->group->cgroup != NULL && pi->cgroup.fd == -1;
	struct fault ignored;
	struct cpus online;

	if (absent || (life == pi->cpu_life && life != 0 && pi->nfd_groups > 0))
		return;
	if (machine_online(&online, &ignored) == 0 &&
	    !cpus_has(&online, pi->instance->cpu))
		return;
	coverage_break(&pi->instance->coverage, GAP_CPU_RETURNED);
	reopen(pi);
}

/*
 * On a whole CPU, a live event's enabled time grows as fast as the clock.  Over
 * a short time, that is evidence enough.  If it has stood still on a CPU that
 * never left, the kernel has stopped the event.
 */
static void
check_clock(struct perf_instance *pi, uint64_t grown_ns)
{
	uint64_t now = machine_now(), passed_ns = now - pi->read_at;
	bool was_running = pi->read_at != 0 && pi->running;

	pi->read_at = now;
	if (grown_ns > 0 && passed_ns < NS_PER_S &&
	    grown_ns + NS_PER_MS > passed_ns)
		return;
	if (grown_ns == 0 && was_running && passed_ns > STANDSTILL_NS &&
	    pi->cpu_life != 0 &&
	    pi->cpu_life == hotplug_life(pi->instance->cpu))
		coverage_break(
		    &pi->instance->coverage, "the kernel stopped it");
	check_cpu(pi);
}

static void
check_tracker(struct perf_instance *pi)
{
	const struct tracker_status *status =
	    tracker_status(pi->instance->group->tasks->tracker);

	if (status->gaps != pi->tracker_gaps)
		coverage_break(&pi->instance->coverage, status->gap);
	pi->tracker_gaps = status->gaps;
}

static void
check_throttling(struct perf_instance *pi)
{
	const struct event_group *group = pi->instance->group;
	uint64_t interruptions = 0;

	perf_sampling_scan(group->sampler);
	for (unsigned i = 0; i < group->size; i++)
		interruptions +=
		    event_group_sample_event(group, i)->interruptions;
	if (interruptions != pi->interruptions)
		coverage_break(&pi->instance->coverage, GAP_THROTTLED);
	pi->interruptions = interruptions;
}

void
perf_evidence_check(
    struct perf_instance *pi, enum read_result result, uint64_t grown_ns)
{
	const struct event_group *group = pi->instance->group;
	struct coverage *coverage = &pi->instance->coverage;

	if (group->tasks != NULL)
		check_tracker(pi);
	else if (group->cgroup != NULL)
		check_cpu(pi);
	else
		check_clock(pi, grown_ns);
	if (pi->running && !pi->enabled && group->tasks == NULL)
		packer_commit();
	if (group->sampler != NULL)
		check_throttling(pi);
	if (result == READ_EVICTED)
		coverage_break(coverage, GAP_EVICTED);
	else if (result == READ_FAILED)
		coverage_break(coverage,
		    event_group_is_granted(group) ?
			"its thread has ended, or has changed the group" :
			"the kernel failed to read it");
	else if (pi->start_failed)
		coverage_break(coverage, "the kernel did not start it");
	else if (!pi->reopen_failed)
		coverage_confirm(coverage);
}

/* Walks the source's instances on a cgroup.  Start from NULL. */
static struct instance *
next_on_cgroup(const struct source *source, const struct cgroup *cgroup,
    const struct instance *last)
{
	struct event_group *group =
	    last != NULL ? last->group : event_group_next(NULL);
	int cpu = last != NULL ? last->cpu + 1 : 0;

	for (; group != NULL; group = event_group_next(group), cpu = 0)
		for (; group->cgroup == cgroup && group->source == source &&
		     cpu < group->ninstances;
		     cpu++)
			if (group->instances[cpu] != NULL)
				return (group->instances[cpu]);
	return (NULL);
}

/* The cgroup's usage is looked at last, once every counter is running. */
void
perf_evidence_cgroup_changed(const struct source *source, struct cgroup *cgroup)
{
	struct cgroup_status status = cgroup_status(cgroup);
	struct instance *instance = NULL;
	bool reopened = false;

	while ((instance = next_on_cgroup(source, cgroup, instance)) != NULL) {
		struct perf_instance *pi = instance->handle;

		if (pi->cgroup.missed != status.missed)
			coverage_break(&instance->coverage, GAP_CGROUP_MISSED);
		pi->cgroup.missed = status.missed;
		if (pi->cgroup.life != status.life) {
			reopen(pi);
			reopened = true;
		}
	}
	packer_commit();
	if (reopened && !cgroup_is_unused(cgroup))
		while ((instance = next_on_cgroup(source, cgroup, instance)) !=
		    NULL)
			coverage_break(&instance->coverage, GAP_CGROUP_BUSY);
}

/*
 * A CPU that has returned, or is already offline again, has missed some counts.
 */
void
perf_evidence_cpus_online(const struct source *source, const struct cpus *cpus)
{
	for (struct event_group *group = event_group_next(NULL); group != NULL;
	     group = event_group_next(group))
		CPUS_FOREACH(cpu, cpus) {
			struct instance *instance = cpu < group->ninstances ?
			    group->instances[cpu] :
			    NULL;

			if (instance == NULL || group->source != source ||
			    group->tasks != NULL)
				continue;
			check_cpu(instance->handle);
			if (hotplug_life(cpu) == 0)
				coverage_break(
				    &instance->coverage, GAP_CPU_RETURNED);
		}
	packer_commit();
}

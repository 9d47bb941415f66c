/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Sums an instance's descriptors into its members' counts, and records a gap
 * for each cause that makes the sum fall short.
 */

#include <string.h>

#include "base/log.h"
#include "os/machine.h"
#include "source/perf/totals.h"
#include "source/tracker.h"
#include "x86/pmu.h"

#define GAP_EVICTED "it is pinned, but other pinned events took its counter"
#define GAP_OTHER_CORE                                                      \
	"the target spent time on the other kind of core or waiting for a " \
	"counter, and perf does not say which"
#define GAP_CPU_RETURNED \
	"a CPU came back online, and was not counted until this read"

void
perf_totals_gap(struct perf_instance *pi, const char *cause)
{
	for (unsigned i = 0; i < pi->instance->group->size; i++)
		count_gap(&pi->members[i].count, cause);
}

static enum read_result
sum_fd_groups(const struct perf_instance *pi, struct raw_count *totals)
{
	const struct event_group *group = pi->instance->group;

	memset(totals, 0, group->size * sizeof(*totals));
	for (unsigned g = 0; g < pi->nfd_groups; g++) {
		enum read_result result =
		    fd_group_read(&pi->fds[g * group->size], group, totals);

		if (result != READ_OK)
			return (result);
	}
	for (unsigned i = 0; i < group->size; i++) {
		const struct raw_count *carried = &pi->members[i].carried;
		struct raw_count *total = &totals[i];

		/* A thread's copies are all enabled, but only one runs. */
		total->enabled_ns /= pi->copies;
		/* Software events never wait, but a cgroup's times drift. */
		if (total->running_ns > total->enabled_ns ||
		    !perf_on_hardware(group))
			total->enabled_ns = total->running_ns;
		total->raw += carried->raw;
		total->enabled_ns += carried->enabled_ns;
		total->running_ns += carried->running_ns;
	}
	return (READ_OK);
}

/*
 * A CPU that goes offline stops its events for good.  If the enabled time has
 * stopped growing and the CPU is back, new descriptors carry on from the old
 * totals.
 */
static void
reopen_if_dead(struct perf_instance *pi)
{
	const struct event_group *group = pi->instance->group;
	struct raw_count totals[GROUP_MAX];
	struct refusal ignored;
	int fds[GROUP_MAX];

	if (sum_fd_groups(pi, totals) == READ_OK &&
	    totals[0].enabled_ns != pi->members[0].count.enabled_ns)
		return;
	if (perf_instance_open_cpu(fds, pi->instance,
		(struct location){ .cpu = pi->instance->cpu }, &ignored) == -1)
		return;
	fd_group_close(pi->fds, group, pi->nfd_groups * group->size);
	pi->nfd_groups = 1;
	for (unsigned i = 0; i < group->size; i++) {
		const struct count *count = &pi->members[i].count;

		pi->fds[i] = fds[i];
		pi->members[i].carried = (struct raw_count){ count->raw,
			count->enabled_ns, count->running_ns };
	}
	fd_group_run(pi->fds, true);
	perf_totals_gap(pi, GAP_CPU_RETURNED);
	log_debug("perf: reopened %u descriptors on CPU %d", group->size,
	    pi->instance->cpu);
}

/* On a whole CPU, a live event's enabled time grows as fast as the clock. */
static void
check_alive(struct perf_instance *pi, uint64_t grown_ns)
{
	uint64_t now = machine_now(), passed_ns = now - pi->read_at;

	if (pi->read_at == 0 ||
	    grown_ns + passed_ns / 64 + NS_PER_MS < passed_ns || grown_ns == 0)
		reopen_if_dead(pi);
	pi->read_at = now;
}

static void
check_tracker(struct perf_instance *pi)
{
	const struct tracker_status *status =
	    tracker_status(pi->instance->group->tasks->tracker);

	if (status->gaps != pi->tracker_gaps)
		perf_totals_gap(pi, status->gap);
	pi->tracker_gaps = status->gaps;
}

/*
 * An event of one core type stays enabled while its tasks run on the other.
 * Scaling that time up would invent counts, so it is a gap instead.
 */
static void
confine_to_kind(struct perf_instance *pi, struct raw_count *totals)
{
	const struct event_group *group = pi->instance->group;
	uint64_t other_core_ns = totals[0].enabled_ns - totals[0].running_ns;

	if (group->tasks == NULL || !event_group_is_hardware(group) ||
	    (int)pi->kinds == x86_host()->core_type_count)
		return;
	if (other_core_ns != pi->other_core_ns)
		perf_totals_gap(pi, GAP_OTHER_CORE);
	pi->other_core_ns = other_core_ns;
	for (unsigned i = 0; i < group->size; i++)
		totals[i].enabled_ns = totals[i].running_ns;
}

enum read_result
perf_totals_update(struct perf_instance *pi, uint64_t rotation_ns)
{
	const struct event_group *group = pi->instance->group;
	uint64_t enabled_ns = pi->members[0].count.enabled_ns;
	struct raw_count totals[GROUP_MAX] = { 0 };
	enum read_result result = sum_fd_groups(pi, totals);

	if (result == READ_OK)
		confine_to_kind(pi, totals);
	for (unsigned i = 0; result == READ_OK && i < group->size; i++) {
		struct perf_member *m = &pi->members[i];
		uint64_t waited_ns = m->count.enabled_ns - m->count.running_ns;

		if (scale_update(&m->scale, &m->count, totals[i], rotation_ns))
			pi->steady = true;
		else if (m->count.enabled_ns - m->count.running_ns != waited_ns)
			pi->steady = false;
	}
	if (result == READ_EVICTED) {
		perf_totals_gap(pi, GAP_EVICTED);
	} else if (group->tasks == NULL && group->cgroup == NULL &&
	    pi->running) {
		check_alive(pi, pi->members[0].count.enabled_ns - enabled_ns);
	}
	/*
	 * A window may have begun at the stale totals, after their gap was
	 * recorded, so the read after a failed one records a gap too.
	 */
	if (result == READ_FAILED || pi->read_failed)
		perf_totals_gap(pi,
		    event_group_is_granted(group) ?
			"its thread has ended, or has changed the group" :
			"the kernel failed to read it");
	pi->read_failed = result == READ_FAILED;
	if (pi->start_failed)
		perf_totals_gap(pi, "the kernel did not start it");
	if (group->tasks != NULL)
		check_tracker(pi);
	return (result);
}

void
perf_totals_carry(struct perf_instance *pi)
{
	struct raw_count totals[GROUP_MAX];

	if (sum_fd_groups(pi, totals) == READ_OK)
		for (unsigned i = 0; i < pi->instance->group->size; i++)
			pi->members[i].carried = totals[i];
}

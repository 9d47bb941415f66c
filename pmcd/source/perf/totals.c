/* SPDX-License-Identifier: BSD-2-Clause */

/* Sums an instance's descriptors into its members' counts. */

#include <sys/param.h>

#include <string.h>

#include "source/perf/totals.h"

#define GAP_OTHER_CORE                                                      \
	"the target spent time on the other kind of core or waiting for a " \
	"counter, and perf does not say which"

/* Adds up some of the fd groups, from one index up to another. */
static enum read_result
read_fd_groups(const struct perf_instance *pi, unsigned from, unsigned to,
    struct raw_count *sums)
{
	const struct event_group *group = pi->instance->group;
	enum read_result result = READ_OK;

	for (unsigned g = from; result == READ_OK && g < to; g++)
		result = fd_group_read(&pi->fds[g * group->size], group, sums);
	return (result);
}

/* Turns the sums of the descriptors into totals since the instance opened. */
static void
complete_sums(const struct perf_instance *pi, struct raw_count *totals)
{
	const struct event_group *group = pi->instance->group;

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

	if (!pi->confined)
		return;
	if (other_core_ns != pi->other_core_ns)
		coverage_break(&pi->instance->coverage, GAP_OTHER_CORE);
	pi->other_core_ns = other_core_ns;
	for (unsigned i = 0; i < group->size; i++)
		totals[i].enabled_ns = totals[i].running_ns;
}

static void
apply_sums(
    struct perf_instance *pi, struct raw_count *totals, uint64_t rotation_ns)
{
	complete_sums(pi, totals);
	confine_to_kind(pi, totals);
	for (unsigned i = 0; i < pi->instance->group->size; i++) {
		struct perf_member *m = &pi->members[i];
		uint64_t waited_ns = m->count.enabled_ns - m->count.running_ns;

		if (scale_update(&m->scale, &m->count, totals[i], rotation_ns))
			pi->steady = true;
		else if (m->count.enabled_ns - m->count.running_ns != waited_ns)
			pi->steady = false;
	}
}

enum read_result
perf_totals_update(struct perf_instance *pi, uint64_t rotation_ns)
{
	struct raw_count sums[GROUP_MAX];
	enum read_result result;

	memset(sums, 0, pi->instance->group->size * sizeof(sums[0]));
	if ((result = read_fd_groups(pi, 0, pi->nfd_groups, sums)) == READ_OK)
		apply_sums(pi, sums, rotation_ns);
	return (result);
}

/* After a failure the instance is left to be read in the usual way. */
bool
perf_totals_prefetch(
    struct perf_instance *pi, struct prefetch *progress, uint64_t rotation_ns)
{
	unsigned from = progress->next;

	if (from > 0 && progress->layout != pi->layout)
		return (true);
	progress->layout = pi->layout;
	progress->next = MIN(pi->nfd_groups,
	    from + PREFETCH_DESCRIPTORS / pi->instance->group->size);
	pi->prefetched = false;
	if (read_fd_groups(pi, from, progress->next, progress->sums) != READ_OK)
		return (true);
	if (progress->next < pi->nfd_groups)
		return (false);
	apply_sums(pi, progress->sums, rotation_ns);
	pi->prefetched = true;
	return (true);
}

/*
 * If the old descriptors cannot be read, the counts go on from the last read.
 */
void
perf_totals_carry(struct perf_instance *pi)
{
	struct raw_count sums[GROUP_MAX] = { 0 };
	bool read = read_fd_groups(pi, 0, pi->nfd_groups, sums) == READ_OK;

	complete_sums(pi, sums);
	for (unsigned i = 0; i < pi->instance->group->size; i++) {
		struct perf_member *m = &pi->members[i];

		m->carried = (struct raw_count){ MAX(sums[i].raw, m->count.raw),
			MAX(sums[i].enabled_ns, m->count.enabled_ns),
			MAX(sums[i].running_ns, m->count.running_ns) };
	}
	if (!read)
		coverage_break(
		    &pi->instance->coverage, "the kernel failed to read it");
}

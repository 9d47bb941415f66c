/* SPDX-License-Identifier: BSD-2-Clause */

/* Sums an instance's descriptors into its members' counts. */

#include <sys/param.h>

#include <string.h>

#include "source/perf/pack.h"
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

	if (pi->pack != NULL)
		return (pack_read(pi->pack, pi->fds, group->size, sums));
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
apply_sums(struct perf_instance *pi, struct raw_count *totals,
    struct rotation rotation)
{
	complete_sums(pi, totals);
	confine_to_kind(pi, totals);
	for (unsigned i = 0; i < pi->instance->group->size; i++) {
		struct perf_member *m = &pi->members[i];
		uint64_t waited_ns = m->count.enabled_ns - m->count.running_ns;

		if (scale_update(&m->scale, &m->count, totals[i], rotation))
			pi->steady = true;
		else if (m->count.enabled_ns - m->count.running_ns != waited_ns)
			pi->steady = false;
	}
}

enum read_result
perf_totals_update(struct perf_instance *pi, struct rotation rotation)
{
	struct raw_count sums[GROUP_MAX];
	enum read_result result;

	memset(sums, 0, pi->instance->group->size * sizeof(sums[0]));
	if ((result = read_fd_groups(pi, 0, pi->nfd_groups, sums)) == READ_OK)
		apply_sums(pi, sums, rotation);
	return (result);
}

/* After a failure the instance is left to be read in the usual way. */
bool
perf_totals_prefetch(struct perf_instance *pi, struct prefetch *progress,
    struct rotation rotation)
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
	apply_sums(pi, progress->sums, rotation);
	pi->prefetched = true;
	return (true);
}

/* Reads the totals as they are now, and not as of this generation. */
static bool
read_totals(const struct perf_instance *pi, struct raw_count *totals)
{
	enum read_result result;

	memset(totals, 0, pi->instance->group->size * sizeof(*totals));
	if (pi->pack != NULL)
		pack_expire(pi->pack);
	result = read_fd_groups(pi, 0, pi->nfd_groups, totals);
	complete_sums(pi, totals);
	return (result == READ_OK);
}

/* If the old descriptors could not be read, the counts go on from the last
 * read. */
static void
carry(struct perf_instance *pi, const struct raw_count *totals, bool read)
{
	for (unsigned i = 0; i < pi->instance->group->size; i++) {
		struct perf_member *m = &pi->members[i];

		m->carried = (struct raw_count){ 0 };
		if (read)
			m->carried = totals[i];
		m->carried.raw = MAX(m->carried.raw, m->count.raw);
		m->carried.enabled_ns =
		    MAX(m->carried.enabled_ns, m->count.enabled_ns);
		m->carried.running_ns =
		    MAX(m->carried.running_ns, m->count.running_ns);
	}
	if (!read)
		coverage_break(
		    &pi->instance->coverage, "the kernel failed to read it");
}

void
perf_totals_carry(struct perf_instance *pi)
{
	struct raw_count totals[GROUP_MAX];

	carry(pi, totals, read_totals(pi, totals));
}

/*
 * The old descriptors are read before and after the new ones.  Whatever time
 * the target ran in between counts as time spent waiting for a counter.  What
 * the new ones have counted so far is taken off, so the carried totals may
 * wrap.
 */
void
perf_totals_hand_over(struct perf_instance *pi, struct perf_instance *copy)
{
	struct raw_count before[GROUP_MAX], start[GROUP_MAX], after[GROUP_MAX];
	bool read = read_totals(pi, before);

	read &= read_totals(copy, start);
	if (pi->running && pi->enabled && read_totals(pi, after))
		for (unsigned i = 0; i < pi->instance->group->size; i++)
			before[i].enabled_ns = after[i].enabled_ns;
	carry(pi, before, read);
	for (unsigned i = 0; i < pi->instance->group->size; i++) {
		struct raw_count *carried = &pi->members[i].carried;

		carried->raw -= start[i].raw;
		carried->enabled_ns -= start[i].enabled_ns;
		carried->running_ns -= start[i].running_ns;
	}
	perf_instance_swap(pi, copy);
}

/* SPDX-License-Identifier: BSD-2-Clause */

#include <string.h>

#include "os/machine.h"
#include "source/tracker.h"
#include "source/perf/totals.h"
#include "x86/pmu.h"

#define EVICTED "it is pinned, but other pinned events took its counter"
#define ELSEWHERE                                                           \
	"the target spent time on the other kind of core or waiting for a " \
	"counter, and perf does not say which"
#define CAME_BACK "a CPU came back online, and was not counted until this read"

void
perf_tally_gap(struct perf_instance *pl, const char *cause)
{
	for (unsigned i = 0; i < pl->instance->group->size; i++)
		count_gap(&pl->members[i].tally, cause);
}

static enum group_read
sum_groups(const struct perf_instance *pl, struct raw_count *samples)
{
	const struct event_group *counter = pl->instance->group;

	memset(samples, 0, counter->size * sizeof(*samples));
	for (unsigned g = 0; g < pl->ngroups; g++) {
		enum group_read result = perf_group_read(
		    &pl->fds[g * counter->size], counter, samples);

		if (result != GROUP_READ)
			return (result);
	}
	for (unsigned i = 0; i < counter->size; i++) {
		const struct raw_count *carried = &pl->members[i].carried;
		struct raw_count *sample = &samples[i];

		/* Each copy is enabled all the time, and runs on its own. */
		sample->enabled_ns /= pl->copies;
		/* Software never waits, though a cgroup's two clocks drift. */
		if (sample->running_ns > sample->enabled_ns ||
		    !perf_on_hardware(counter))
			sample->enabled_ns = sample->running_ns;
		sample->raw += carried->raw;
		sample->enabled_ns += carried->enabled_ns;
		sample->running_ns += carried->running_ns;
	}
	return (GROUP_READ);
}

/*
 * A CPU that goes offline stops its events for good.  If the lane's clock has
 * stopped and the CPU is back, new descriptors carry on from the old totals.
 */
static void
revive(struct perf_instance *pl)
{
	const struct event_group *counter = pl->instance->group;
	struct raw_count samples[GROUP_MAX];
	struct refusal ignored;
	int fds[GROUP_MAX];

	if (sum_groups(pl, samples) == GROUP_READ &&
	    samples[0].enabled_ns != pl->members[0].tally.enabled_ns)
		return;
	if (perf_instance_open_cpu(fds, pl->instance,
		(struct site){ .cpu = pl->instance->cpu }, &ignored) == -1)
		return;
	perf_group_close(pl->fds, counter, pl->ngroups * counter->size);
	pl->ngroups = 1;
	for (unsigned i = 0; i < counter->size; i++) {
		const struct count *tally = &pl->members[i].tally;

		pl->fds[i] = fds[i];
		pl->members[i].carried = (struct raw_count){ tally->raw,
			tally->enabled_ns, tally->running_ns };
	}
	perf_group_run(pl->fds, true);
	perf_tally_gap(pl, CAME_BACK);
}

/* On a whole CPU, enabled time keeps pace with the clock unless it died. */
static void
check_alive(struct perf_instance *pl, uint64_t grown_ns)
{
	uint64_t now = machine_now(), passed_ns = now - pl->read_at;

	if (pl->read_at == 0 ||
	    grown_ns + passed_ns / 64 + NS_PER_MS < passed_ns || grown_ns == 0)
		revive(pl);
	pl->read_at = now;
}

static void
check_tasks(struct perf_instance *pl)
{
	const struct tracker_status *status =
	    tracker_status(pl->instance->group->tasks->tracker);

	if (status->gaps != pl->task_gaps)
		perf_tally_gap(pl, status->gap);
	pl->task_gaps = status->gaps;
}

/*
 * An event of one kind of core stays enabled while its tasks are on the other.
 * Scaling that time up would invent counts, so it is a gap instead.
 */
static void
confine_to_kind(struct perf_instance *pl, struct raw_count *samples)
{
	const struct event_group *counter = pl->instance->group;
	uint64_t elsewhere_ns = samples[0].enabled_ns - samples[0].running_ns;

	if (counter->tasks == NULL || !event_group_is_hardware(counter) ||
	    (int)pl->kinds == x86_host()->core_type_count)
		return;
	if (elsewhere_ns != pl->elsewhere_ns)
		perf_tally_gap(pl, ELSEWHERE);
	pl->elsewhere_ns = elsewhere_ns;
	for (unsigned i = 0; i < counter->size; i++)
		samples[i].enabled_ns = samples[i].running_ns;
}

enum group_read
perf_tally_update(struct perf_instance *pl, uint64_t rotation_ns)
{
	const struct event_group *counter = pl->instance->group;
	uint64_t enabled_ns = pl->members[0].tally.enabled_ns;
	struct raw_count samples[GROUP_MAX] = { 0 };
	enum group_read result = sum_groups(pl, samples);

	if (result == GROUP_READ)
		confine_to_kind(pl, samples);
	for (unsigned i = 0; result == GROUP_READ && i < counter->size; i++) {
		struct perf_member *m = &pl->members[i];
		uint64_t waited_ns = m->tally.enabled_ns - m->tally.running_ns;

		if (scale_update(&m->scale, &m->tally, samples[i], rotation_ns))
			pl->settled = true;
		else if (m->tally.enabled_ns - m->tally.running_ns != waited_ns)
			pl->settled = false;
	}
	if (result == GROUP_EVICTED) {
		perf_tally_gap(pl, EVICTED);
	} else if (counter->tasks == NULL && counter->cgroup == NULL &&
	    pl->running) {
		check_alive(pl, pl->members[0].tally.enabled_ns - enabled_ns);
	}
	/* A window may have begun at the stale totals, after their gap. */
	if (result == GROUP_BROKEN || pl->stale)
		perf_tally_gap(pl,
		    event_group_is_granted(counter) ?
			"its thread has ended, or has changed the group" :
			"the kernel failed to read it");
	pl->stale = result == GROUP_BROKEN;
	if (pl->stuck)
		perf_tally_gap(pl, "the kernel did not start it");
	if (counter->tasks != NULL)
		check_tasks(pl);
	return (result);
}

void
perf_tally_carry(struct perf_instance *pl)
{
	struct raw_count samples[GROUP_MAX];

	if (sum_groups(pl, samples) == GROUP_READ)
		for (unsigned i = 0; i < pl->instance->group->size; i++)
			pl->members[i].carried = samples[i];
}

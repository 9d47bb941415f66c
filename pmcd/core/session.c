/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Starts, stops, resets and reads a session.  join.c finds it its event groups.
 */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/join.h"
#include "core/session.h"

static int
commit(const struct session *session, struct fault *fault)
{
	for (unsigned i = 0; i < session->nrefs; i++)
		if (session->refs[i].group->source->commit(fault) == -1)
			return (-1);
	return (0);
}

static void
run_groups(struct session *session, bool run)
{
	for (unsigned i = 0; i < session->nrefs; i++)
		event_group_run(&session->refs[i], run);
}

/* Whether the row's totals are growing, so that it has baselines. */
static bool
is_live(const struct session *session, const struct row *row)
{
	return (session->running && row->ref != NULL);
}

static void
mark_gap(
    struct session *session, unsigned r, unsigned column, const char *cause)
{
	struct count *baseline =
	    &session->baselines[r * session->width + column];

	count_gap(baseline, cause);
	/*
	 * A baseline is subtracted, so turn the 1 just added into -1.  It may
	 * wrap.
	 */
	if (is_live(session, &session->rows[r]))
		baseline->gaps -= 2;
}

/*
 * Reads a row's counts from its source.  They go back to the group's opening.
 * If the session has been counting, each instance must show evidence that it
 * has too, ever since the last read, or else the row gets a gap.
 */
static void
read_source(struct session *session, unsigned r, bool check, struct count *out,
    unsigned width)
{
	struct row *row = &session->rows[r];
	const struct event_group *group = row->ref->group;
	unsigned column = 0;

	memset(out, 0, width * sizeof(*out));
	event_group_gather(group, row->ref->cpus);
	CPUS_FOREACH(
	    cpu, session->width > 1 ? &session->target.cpus : row->ref->cpus) {
		const struct count *count;
		const char *doubt;

		column++;
		if (!cpus_has(row->ref->cpus, cpu))
			continue;
		count = event_group_read(group->instances[cpu], row->member);
		count_add(&out[0], count);
		if (width > 1)
			out[column] = *count;
		doubt = coverage_doubt(
		    &group->instances[cpu]->coverage, row->checked_at);
		if (doubt == NULL || !check || !session->begun)
			continue;
		mark_gap(session, r, 0, doubt);
		if (session->width > 1)
			mark_gap(session, r, column, doubt);
	}
	row->checked_at = coverage_now();
}

/* The session's clock stops when its last task ends. */
static uint64_t
clock_at(const struct session *session, uint64_t now)
{
	if (session->ended_at != 0)
		return (session->ended_at);
	return (session->paused || now < session->paused_at ?
		session->paused_at :
		now);
}

/*
 * Subtracts each row's baselines from its source's counts.  That turns totals
 * into baselines when it starts, and baselines into totals when it stops.
 */
static void
flip_rows(struct session *session, bool stopping)
{
	static struct count line[1 + CPUS_MAX];

	for (unsigned r = 0; r < session->nrows; r++) {
		if (session->rows[r].ref == NULL)
			continue;
		read_source(session, r, stopping, line, session->width);
		for (unsigned i = 0; i < session->width; i++)
			count_since(&session->baselines[r * session->width + i],
			    &line[i]);
	}
}

static void
flip_all(struct session *session, bool stopping, uint64_t now)
{
	flip_rows(session, stopping);
	session->clock = clock_at(session, now) - session->clock;
}

static int
start(struct session *session, uint64_t now, struct fault *fault)
{
	struct fault ignored;

	run_groups(session, true);
	if (commit(session, fault) == -1) {
		run_groups(session, false);
		commit(session, &ignored);
		return (-1);
	}
	generation_advance();
	flip_all(session, false, now);
	session->running = true;
	return (0);
}

int
session_begin(struct session *session, enum session_start how, uint64_t now,
    struct fault *fault)
{
	if ((how == START_MANUAL ? commit(session, fault) :
				   start(session, now, fault)) == -1)
		return (-1);
	session->begun = how == START_NOW;
	return (0);
}

struct session *
session_open(
    const struct session_request *request, uint64_t now, struct fault *fault)
{
	struct session *session = calloc(1, sizeof(*session));
	size_t count = request->events->count;

	if (session == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	session->target = request->target;
	session->user = request->user;
	session->released = request->target.detached;
	session->epoch = 1;
	session->width = 1;
	if (request->per_cpu)
		session->width += cpus_count(&request->target.cpus);
	session->rows = calloc(count, sizeof(*session->rows));
	session->refs = calloc(count, sizeof(*session->refs));
	session->baselines =
	    calloc(count * session->width, sizeof(struct count));
	if (session->rows == NULL || session->refs == NULL ||
	    session->baselines == NULL) {
		(void)fail_memory(fault);
	} else if (join_groups(session, request, fault) == 0 &&
	    session_begin(session, request->start, now, fault) == 0) {
		return (session);
	}
	session_close(session);
	return (NULL);
}

static void
leave_groups(struct session *session)
{
	const struct source *sources[2] = { NULL, NULL };
	struct fault ignored;

	if (session->running)
		run_groups(session, false);
	for (unsigned i = 0; i < session->nrefs; i++) {
		const struct event_group *group = session->refs[i].group;

		if (!event_group_is_lost(group))
			sources[event_group_is_hardware(group)] = group->source;
		event_group_leave(&session->refs[i]);
	}
	for (size_t i = 0; i < 2; i++)
		if (sources[i] != NULL)
			sources[i]->commit(&ignored);
	session->nrefs = 0;
	for (unsigned r = 0; r < session->nrows; r++)
		session->rows[r].ref = NULL;
}

void
session_release(struct session *session)
{
	session_end_prefetch(session);
	generation_advance();
	if (session->running)
		flip_rows(session, true);
	leave_groups(session);
	session->released = true;
}

void
session_close(struct session *session)
{
	leave_groups(session);
	for (unsigned r = 0; r < session->nrows; r++) {
		free(session->rows[r].name);
		free(session->rows[r].sum_name);
		free(session->rows[r].unsupported);
		free(session->rows[r].cpus);
	}
	free(session->rows);
	free(session->refs);
	free(session->baselines);
	free(session->laps);
	free(session->remainders);
	free(session);
}

int
session_start(struct session *session, uint64_t now, struct fault *fault)
{
	if (session->running && session->begun)
		return (0);
	/* One that was waiting for an exec waits no longer. */
	session_stop(session, now);
	if (session->target.tasks != NULL)
		session->target.tasks->on_exec = false;
	if (!session->begun)
		session->clock = 0;
	if (start(session, now, fault) == -1)
		return (-1);
	session->emptied |= session->released && !session->begun;
	session->begun = true;
	return (0);
}

void
session_stop(struct session *session, uint64_t now)
{
	struct fault ignored;

	if (!session->running)
		return;
	flip_all(session, true, now);
	session->running = false;
	run_groups(session, false);
	commit(session, &ignored);
}

void
session_reset(struct session *session, uint64_t now)
{
	memset(session->baselines, 0,
	    session->nrows * session->width * sizeof(*session->baselines));
	if (session->remainders != NULL)
		memset(session->remainders, 0,
		    session->nrows * sizeof(*session->remainders));
	session->clock = 0;
	if (session->running)
		flip_all(session, false, now);
	session->emptied = session->released;
	free(session->laps);
	session->laps = NULL;
	session->epoch++;
}

void
session_notice(struct session *session, uint64_t exec_at, uint64_t ended_at)
{
	if (exec_at != 0)
		session->target.tasks->on_exec = false;
	if (exec_at != 0 && session->running && !session->begun) {
		session->begun = true;
		if (exec_at > session->clock)
			session->clock = exec_at;
	}
	if (ended_at != 0 && session->ended_at == 0)
		session->ended_at =
		    ended_at > session->timed_at ? ended_at : session->timed_at;
}

void
session_pause_clock(struct session *session, bool paused, uint64_t now)
{
	if (paused == session->paused)
		return;
	if (!paused && session->running)
		session->clock += now - session->paused_at;
	session->paused = paused;
	session->paused_at = now;
}

struct count *
session_restore(struct session *session, struct session_past past)
{
	assert(!session->running);
	session->epoch = past.epoch;
	session->clock = past.elapsed_ns;
	session->ended_at = past.ended_at;
	session->begun = past.begun;
	session->emptied = session->released && !past.begun;
	return (session->baselines);
}

void
session_note_reading(struct session *session, uint64_t time_ns)
{
	session->timed_at = time_ns;
}

int
session_prepare_lap(struct session *session)
{
	if (session->laps == NULL)
		session->laps = calloc((size_t)session->nrows * session->width,
		    sizeof(*session->laps));
	return (session->laps == NULL ? -1 : 0);
}

void
session_end_lap(struct session *session, const struct count *totals)
{
	memcpy(session->laps, totals,
	    (size_t)session->nrows * session->width * sizeof(*totals));
}

void
session_abandon(struct session *session, const char *cause, uint64_t now)
{
	assert(session->released);
	session_stop(session, now);
	session_mark_gap(session, cause);
	session->target.detached = true;
}

void
session_mark_gap(struct session *session, const char *cause)
{
	for (unsigned r = 0; r < session->nrows; r++)
		for (unsigned i = 0; i < session->width; i++)
			mark_gap(session, r, i, cause);
}

/* Returns a copy of an array of counts, with a new column of zeros. */
static struct count *
insert_column(
    const struct session *session, const struct count *old, unsigned at)
{
	unsigned width = session->width;
	struct count *grown =
	    calloc((size_t)session->nrows * (width + 1), sizeof(*grown));

	for (size_t r = 0; grown != NULL && old != NULL && r < session->nrows;
	     r++)
		for (unsigned i = 0; i < width; i++)
			grown[r * (width + 1) + i + (i >= at)] =
			    old[r * width + i];
	return (grown);
}

/* Rows of a PMU that serves only certain CPUs keep to those. */
static bool
follows_target(const struct session *session, const struct group_ref *ref)
{
	return (ref != NULL && ref->cpus == &session->target.cpus);
}

static int
join_cpu(struct session *session, int cpu, struct fault *fault)
{
	struct group_ref *ref = session->refs, *end = ref + session->nrefs;
	struct fault ignored;

	while (ref < end &&
	    (!follows_target(session, ref) ||
		event_group_add_cpu(ref, cpu, session->running, fault) == 0))
		ref++;
	if (ref == end && commit(session, fault) == 0)
		return (0);
	while (ref > session->refs)
		if (follows_target(session, --ref))
			event_group_remove_cpu(ref, cpu, session->running);
	commit(session, &ignored);
	return (-1);
}

/* Another session may have had the new CPU's instances counting already. */
static void
add_baselines(struct session *session, int cpu, unsigned column)
{
	struct cpus only = { 0 };

	cpus_add(&only, cpu);
	generation_advance();
	for (unsigned r = 0; r < session->nrows; r++) {
		struct count *line = &session->baselines[r * session->width];
		const struct row *row = &session->rows[r];
		const struct count *count;

		if (!is_live(session, row))
			continue;
		if (follows_target(session, row->ref)) {
			struct instance *instance =
			    row->ref->group->instances[cpu];

			if (instance->coverage.since == 0)
				coverage_break(
				    &instance->coverage, GAP_NEW_CPU);
			event_group_gather(row->ref->group, &only);
			count = event_group_read(instance, row->member);
			count_add(&line[0], count);
			if (session->width > 1)
				line[column] = *count;
		}
		mark_gap(session, r, 0, GAP_NEW_CPU);
		if (session->width > 1)
			mark_gap(session, r, column, GAP_NEW_CPU);
	}
}

int
session_add_cpu(struct session *session, int cpu, struct fault *fault)
{
	struct count *baselines = NULL, *laps = NULL;
	unsigned column = 1;
	int result = 0;

	CPUS_FOREACH(other, &session->target.cpus)
		column += other < cpu;
	if (session->width > 1 &&
	    ((baselines = insert_column(session, session->baselines, column)) ==
		    NULL ||
		(session->laps != NULL &&
		    (laps = insert_column(session, session->laps, column)) ==
			NULL)))
		result = fail_memory(fault);
	if (result == -1 || join_cpu(session, cpu, fault) == -1) {
		free(baselines);
		free(laps);
		if (session->running)
			session_mark_gap(session, GAP_NEW_CPU);
		return (-1);
	}
	if (baselines != NULL) {
		free(session->baselines);
		free(session->laps);
		session->baselines = baselines;
		session->laps = laps;
		session->width++;
	}
	cpus_add(&session->target.cpus, cpu);
	add_baselines(session, cpu, column);
	return (0);
}

bool
session_prefetch(struct session *session, struct prefetch *progress)
{
	unsigned descriptors = 0;

	if (session->target.tasks == NULL)
		return (true);
	for (unsigned i = 0; i < session->nrefs; i++) {
		const struct event_group *group = session->refs[i].group;

		descriptors += group->source->descriptors(group->instances[0]);
	}
	if (descriptors <= PREFETCH_DESCRIPTORS)
		return (true);
	for (descriptors = 0; progress->ref < session->nrefs;) {
		const struct event_group *group =
		    session->refs[progress->ref].group;

		if (descriptors >= PREFETCH_DESCRIPTORS ||
		    (group->source->prefetch != NULL &&
			!group->source->prefetch(
			    group->instances[0], progress)))
			return (false);
		descriptors += group->source->descriptors(group->instances[0]);
		*progress = (struct prefetch){ .ref = progress->ref + 1 };
	}
	session->target.tasks->prefetched = true;
	return (true);
}

void
session_end_prefetch(struct session *session)
{
	if (session->target.tasks != NULL)
		session->target.tasks->prefetched = false;
}

uint64_t
session_elapsed(const struct session *session, uint64_t now)
{
	int64_t elapsed = (int64_t)(session->running ?
		clock_at(session, now) - session->clock :
		session->clock);

	/* An end that came just before the start can be reported after it. */
	return (session->begun && elapsed > 0 ? (uint64_t)elapsed : 0);
}

static void
read_totals(struct session *session, unsigned r, uint64_t now,
    struct count *out, unsigned width)
{
	const struct count *baselines = &session->baselines[r * session->width];
	const struct row *row = &session->rows[r];
	bool live = is_live(session, row);

	if (live)
		read_source(session, r, true, out, width);
	for (unsigned i = 0; i < width; i++) {
		struct count total = baselines[i];

		if (live)
			count_since(&total, &out[i]);
		if (row->is_duration)
			total.value = total.raw = total.enabled_ns =
			    total.running_ns = session_elapsed(session, now);
		out[i] = total;
	}
}

void
session_read(struct session *session, unsigned r, uint64_t now,
    struct count *out, unsigned width)
{
	struct count left;

	read_totals(session, r, now, out, width);
	if (session->remainders == NULL || session->rows[r].is_duration)
		return;
	left = session->remainders[r].left;
	left.gaps = out->gaps;
	left.gap = out->gap;
	left.gap_order = out->gap_order;
	*out = left;
}

struct count
session_read_whole(struct session *session, unsigned r)
{
	struct count total;

	read_totals(session, r, 0, &total, 1);
	return (total);
}

bool
session_is_read(const struct session *session)
{
	for (unsigned i = 0; i < session->nrefs; i++) {
		const struct group_ref *ref = &session->refs[i];

		CPUS_FOREACH(cpu, ref->cpus)
			if (ref->group->instances[cpu]->generation !=
			    generation_current())
				return (false);
	}
	return (session->nrefs > 0);
}

bool
session_counts_unnoticed(struct session *session)
{
	struct count window;

	for (unsigned r = 0;
	     session->running && !session->begun && r < session->nrows; r++) {
		uint64_t checked_at = session->rows[r].checked_at;

		session_read(session, r, 0, &window, 1);
		/*
		 * If it turns out to have begun, its coverage is still to
		 * check.
		 */
		session->rows[r].checked_at = checked_at;
		if (window.enabled_ns > 0)
			return (true);
	}
	return (false);
}

const char *
session_waiting(const struct session *session)
{
	if (session->emptied)
		return (
		    "its target has gone, so there is nothing to count; delete it, and "
		    "open a new one");
	if (session->begun)
		return (NULL);
	return (session->running ? "the target has not executed a program" :
				   "the session has not been started");
}

struct count_result
row_classify(
    const struct row *row, const char *waiting, const struct count *window)
{
	struct count_result result = { .state = COUNT_UNSUPPORTED,
		.reason = row->unsupported };

	if (result.reason == NULL)
		result = (struct count_result){ .state = COUNT_UNCOUNTED,
			.reason = waiting };
	if (result.reason == NULL)
		result = count_classify(window);
	return (result);
}

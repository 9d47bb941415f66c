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

/*
 * Reads a row's counts from its source.  They go back to the group's opening.
 */
static void
read_source(const struct session *session, const struct row *row,
    struct count *out, unsigned width)
{
	const struct event_group *group;
	unsigned column = 0;

	memset(out, 0, width * sizeof(*out));
	if (row->ref == NULL)
		return;
	group = row->ref->group;
	if (group->source->gather != NULL)
		group->source->gather(group, row->ref->cpus);
	CPUS_FOREACH(cpu, width > 1 ? &session->target.cpus : row->ref->cpus) {
		const struct count *count;

		column++;
		if (!cpus_has(row->ref->cpus, cpu))
			continue;
		group->instances[cpu]->generation = generation_current();
		count = group->source->read(group->instances[cpu], row->member);
		count_add(&out[0], count);
		if (width > 1)
			out[column] = *count;
	}
}

/* The session's clock stops when its last task ends. */
static uint64_t
clock_at(const struct session *session, uint64_t now)
{
	return (session->ended_at != 0 ? session->ended_at : now);
}

/*
 * Subtracts a row's baselines from its source's counts.  That turns totals into
 * baselines when it starts, and baselines into totals when it stops.
 */
static void
flip_row(struct session *session, unsigned r)
{
	static struct count line[1 + CPUS_MAX];

	read_source(session, &session->rows[r], line, session->width);
	for (unsigned i = 0; i < session->width; i++)
		count_since(
		    &session->baselines[r * session->width + i], &line[i]);
}

static void
flip_all(struct session *session, uint64_t now)
{
	for (unsigned r = 0; r < session->nrows; r++)
		flip_row(session, r);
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
	flip_all(session, now);
	session->running = true;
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
	    (request->start == START_MANUAL ?
		    commit(session, fault) :
		    start(session, now, fault)) == 0) {
		session->begun = request->start == START_NOW;
		return (session);
	}
	session_close(session);
	return (NULL);
}

void
session_close(struct session *session)
{
	const struct source *sources[2] = { NULL, NULL };
	struct fault ignored;

	if (session->running)
		run_groups(session, false);
	for (unsigned i = 0; i < session->nrefs; i++) {
		const struct event_group *group = session->refs[i].group;

		sources[event_group_is_hardware(group)] = group->source;
		event_group_leave(&session->refs[i]);
	}
	for (size_t i = 0; i < 2; i++)
		if (sources[i] != NULL)
			sources[i]->commit(&ignored);
	for (unsigned r = 0; r < session->nrows; r++) {
		free(session->rows[r].name);
		free(session->rows[r].unsupported);
		free(session->rows[r].cpus);
	}
	free(session->rows);
	free(session->refs);
	free(session->baselines);
	free(session->laps);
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
	session->begun = true;
	return (0);
}

void
session_stop(struct session *session, uint64_t now)
{
	struct fault ignored;

	if (!session->running)
		return;
	flip_all(session, now);
	session->running = false;
	run_groups(session, false);
	commit(session, &ignored);
}

void
session_reset(struct session *session, uint64_t now)
{
	memset(session->baselines, 0,
	    session->nrows * session->width * sizeof(*session->baselines));
	session->clock = 0;
	if (session->running)
		flip_all(session, now);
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

struct count *
session_restore(struct session *session, struct session_past past)
{
	assert(!session->running);
	session->epoch = past.epoch;
	session->clock = past.elapsed_ns;
	session->ended_at = past.ended_at;
	session->begun = past.begun;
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

static bool
is_hardware(const struct row *row)
{
	return (row->ref != NULL && event_group_is_hardware(row->ref->group));
}

void
session_freeze(struct session *session, const char *cause)
{
	for (unsigned r = 0; session->running && r < session->nrows; r++) {
		if (!is_hardware(&session->rows[r]))
			continue;
		flip_row(session, r);
		if (!session->begun || session->ended_at != 0)
			continue;
		for (unsigned i = 0; i < session->width; i++)
			count_gap(
			    &session->baselines[r * session->width + i], cause);
	}
}

void
session_thaw(struct session *session)
{
	for (unsigned r = 0; session->running && r < session->nrows; r++)
		if (is_hardware(&session->rows[r]))
			flip_row(session, r);
}

static void
flip_group(struct session *session, const struct group_ref *ref)
{
	for (unsigned r = 0; session->running && r < session->nrows; r++)
		if (session->rows[r].ref == ref)
			flip_row(session, r);
}

void
session_detach(struct session *session, const struct group_ref *ref)
{
	const struct source *source = ref->group->source;
	struct fault ignored;

	flip_group(session, ref);
	event_group_detach(ref->group);
	flip_group(session, ref);
	source->commit(&ignored);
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

void
session_read(const struct session *session, unsigned r, uint64_t now,
    struct count *out, unsigned width)
{
	const struct count *baselines = &session->baselines[r * session->width];
	const struct row *row = &session->rows[r];

	/* An unsupported row keeps any totals that it had before a restart. */
	if (row->ref == NULL && row->unsupported == NULL) {
		uint64_t ns = session_elapsed(session, now);

		for (unsigned i = 0; i < width; i++)
			out[i] = (struct count){ .value = ns,
				.raw = ns,
				.enabled_ns = ns,
				.running_ns = ns };
	} else if (session->running) {
		read_source(session, row, out, width);
		for (unsigned i = 0; i < width; i++) {
			struct count window = baselines[i];

			count_since(&window, &out[i]);
			out[i] = window;
		}
	} else {
		memcpy(out, baselines, width * sizeof(*out));
	}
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
session_counts_unnoticed(const struct session *session)
{
	struct count window;

	for (unsigned r = 0;
	     session->running && !session->begun && r < session->nrows; r++) {
		session_read(session, r, 0, &window, 1);
		if (window.enabled_ns > 0)
			return (true);
	}
	return (false);
}

const char *
session_waiting(const struct session *session)
{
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

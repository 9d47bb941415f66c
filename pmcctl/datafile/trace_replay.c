/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns a trace's steps back into calls that nest, each with its costs. */

#include <stdlib.h>

#include "pmcctl/datafile/trace_replay.h"

struct player {
	struct records *records;
	const struct visitor *visitor;
	struct replay_thread *threads;
	size_t nthreads;
};

static void
leave(struct player *player, struct replay_thread *thread)
{
	struct replay_call *call = &thread->calls[thread->depth - 1];

	player->visitor->leave(player->visitor->arg, thread, call);
	if (--thread->depth == 0)
		return;
	call[-1].known &= call->known;
	for (int i = 0; i < TRACE_EVENTS; i++)
		call[-1].total[i] += call->total[i];
}

static void
enter(struct player *player, struct replay_thread *thread,
    const struct step *step)
{
	struct replay_call *call;

	if (thread->depth == thread->capacity) {
		thread->capacity = 2 * thread->capacity + 4;
		thread->calls = must(reallocarray(
		    thread->calls, thread->capacity, sizeof(*call)));
	}
	call = &thread->calls[thread->depth++];
	*call = (struct replay_call){ .callee = step->callee,
		.caller = step->caller,
		.level = step->level,
		.resumed = step->kind == STEP_RESUME,
		.known = (1U << player->records->profile->nevents) - 1,
		.start_ns = thread->time_ns };
	if (player->visitor->enter != NULL)
		player->visitor->enter(player->visitor->arg, thread, call);
}

static void
leave_from(struct player *player, struct replay_thread *thread, uint32_t level)
{
	while (thread->depth > 0 &&
	    thread->calls[thread->depth - 1].level >= level)
		leave(player, thread);
}

static void
play(struct player *player, struct replay_thread *thread,
    const struct step *step)
{
	/* What happened during a gap is charged to no call. */
	if (step->kind == STEP_GAP)
		leave_from(player, thread, 0);
	thread->time_ns += step->since[0];
	if (thread->depth > 0) {
		struct replay_call *call = &thread->calls[thread->depth - 1];

		call->known &= step->known;
		for (int i = 0; i < TRACE_EVENTS; i++) {
			call->self[i] += step->since[i];
			call->total[i] += step->since[i];
		}
	}
	leave_from(player, thread, step->level);
	if (step_enters(step->kind))
		enter(player, thread, step);
}

static void
get_thread(struct player *player, struct cursor *in)
{
	uint64_t task = get_below(in, player->records->ntasks);

	if (in->failed)
		return;
	player->threads =
	    grow(player->threads, player->nthreads, sizeof(*player->threads));
	player->threads[player->nthreads++].task = player->records->tasks[task];
}

static void
get_steps(struct player *player, struct cursor *in)
{
	uint64_t thread = get_below(in, player->nthreads);
	struct step step;

	while (thread < player->nthreads && in->at < in->end && !in->failed) {
		steps_get(in, player->records->profile, &step);
		if (!in->failed)
			play(player, &player->threads[thread], &step);
	}
}

void
replay(struct records *records, struct reader *reader,
    const struct visitor *visitor, bool loading)
{
	struct player player = { .records = records, .visitor = visitor };
	struct cursor in;
	uint64_t type;

	reader_rewind(reader);
	while (reader_next(reader, &type, &in)) {
		if (type == RECORD_STEPS)
			get_steps(&player, &in);
		else if (type == RECORD_THREAD)
			get_thread(&player, &in);
		else if (type == RECORD_DROPPED && loading)
			records->profile->dropped += get_number(&in);
		else if (loading)
			records_get(records, type, &in);
		if (in.failed || records->profile->nevents > TRACE_EVENTS)
			reader_refuse(reader, "has a malformed record");
	}
	/* After a crash or an exec, calls end with their thread's last step. */
	for (size_t i = 0; i < player.nthreads; i++) {
		leave_from(&player, &player.threads[i], 0);
		free(player.threads[i].calls);
	}
	free(player.threads);
}

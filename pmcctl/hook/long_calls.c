/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Logs only the calls that last for settings.shortest or longer.
 *
 * An entry's time and counts wait beside the thread's stack of calls.  Any
 * later hook that finds the call old enough logs them, so a short call never
 * reaches the ring.  A caller is older than its callees, so the calls that have
 * been logged are always the outermost ones, and times in the ring never fall.
 *
 * A signal handler that interrupts a hook may find the stack half updated.  Its
 * calls are never logged, and the long ones count as dropped.
 */

#include <sys/param.h>

#include "pmcctl/hook/hook.h"

static bool
is_long(const struct thread *t, uint32_t index, uint64_t now)
{
	return ((int64_t)(now - t->starts[index].time) >=
	    (int64_t)hook_settings.shortest);
}

static void
log_old_entries(struct thread *t, uint64_t now)
{
	for (; t->logged < t->depth; t->logged++) {
		const struct call *call = &t->calls[t->logged];

		if (!level_is_shown(call->level))
			continue;
		if (!is_long(t, t->logged, now))
			return;
		if (!hook_append(
			t, STEP_CALL, call->level, call, &t->starts[t->logged]))
			return;
	}
}

void
hook_defer_entry(struct thread *t, bool nested)
{
	uint32_t generation = hook_generation(), index = t->depth - 1;
	struct call_start *start = &t->starts[index];

	if (generation % 2 == 0)
		return;
	if (!nested && t->generation != generation)
		hook_resume(t, index, generation);
	start->counted =
	    t->counters != NULL && hook_counters_read(t, start->counts);
	start->time = trace_shm_time(hook_settings.by_tsc);
	if (!nested && t->generation == generation)
		log_old_entries(t, start->time);
}

static void
log_return(struct thread *t, uint32_t depth, uint16_t level, bool nested)
{
	uint32_t generation = hook_generation();
	uint64_t now = trace_shm_time(hook_settings.by_tsc);

	if (generation % 2 == 0)
		return;
	if (!nested && t->generation == generation)
		log_old_entries(t, now);
	if (!nested && t->generation == generation) {
		if (t->logged > depth)
			hook_append(t, STEP_RETURN, level, NULL, NULL);
	} else if ((nested || !hook_resume(t, depth, generation)) &&
	    is_long(t, depth, now)) {
		t->ring->dropped += t->logged > depth ? 1 : 2;
	}
}

void
hook_defer_return(struct thread *t, uint32_t depth, uint16_t level, bool nested)
{
	if (level_is_shown(level))
		log_return(t, depth, level, nested);
	t->logged = MIN(t->logged, depth);
}

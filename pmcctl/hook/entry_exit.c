/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The entry and exit hooks of -finstrument-functions.
 *
 * A signal handler can run between any two instructions here, and call the
 * hooks itself.  It leaves depth and level as it found them, and takes later
 * places in the ring, where pmcctl waits for the interrupted step's stamp.
 */

#include <string.h>

#include "pmcctl/hook/hook.h"

#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline, cold))
#define IN_ORDER() atomic_signal_fence(memory_order_seq_cst)
#define SKIPS_SHORT_CALLS __builtin_expect(hook_settings.skips_short, 0)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __cyg_profile_func_enter(void *, void *);
void __cyg_profile_func_exit(void *, void *);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

_Thread_local struct thread hook_thread;

HOT struct ring_step *
step_at(const struct thread *t, uint64_t position)
{
	uint64_t mask = (UINT64_C(1) << hook_settings.ring_shift) - 1;

	return ((void *)(t->steps +
	    (position & mask) * trace_shm_step_size(&hook_settings)));
}

HOT void
publish(struct ring_step *step, uint64_t position)
{
	atomic_store_explicit(&step->stamp,
	    trace_shm_stamp(position, hook_settings.ring_shift),
	    memory_order_release);
}

HOT bool
has_room(struct thread *t, uint64_t up_to)
{
	if (__builtin_expect(up_to > t->limit, 0))
		t->limit =
		    atomic_load_explicit(&t->ring->tail, memory_order_acquire) +
		    (UINT64_C(1) << hook_settings.ring_shift);
	return (up_to <= t->limit);
}

HOT const struct range *
range_of(struct thread *t, uintptr_t address)
{
	const struct range *range = t->range;

	if (__builtin_expect(address - range->start < range->size &&
		    t->unloads ==
			atomic_load_explicit(
			    &hook_unloads, memory_order_relaxed),
		1))
		return (range);
	return (hook_find_range(t, address));
}

HOT struct location
locate(struct thread *t, uintptr_t address)
{
	const struct range *range = range_of(t, address);

	return ((struct location){
	    range->object, (uint32_t)(address - range->bias) });
}

/* The call is NULL for a step that names no function. */
HOT bool
append(struct thread *t, unsigned kind, uint16_t level, const struct call *call,
    const struct call_start *start)
{
	struct step_count counts[TRACE_SHM_COUNTERS];
	struct location callee = { 0 }, caller = { 0 };
	struct ring_step *step;
	uint64_t position, time;
	bool counted;

	if (call != NULL) {
		/* A return address can be in the next function. */
		caller = locate(t, call->caller - 1);
		callee = locate(t, call->callee);
	}
	/* If a handler logs meanwhile, read again, so that time never falls. */
	do {
		position = t->head;
		IN_ORDER();
		if (!has_room(t, position + 1))
			return (false);
		counted = start != NULL ?
		    start->counted :
		    t->counters != NULL && hook_counters_read(t, counts);
		time = start != NULL ? start->time :
				       trace_shm_time(hook_settings.by_tsc);
	} while (!arch_advance(&t->head, position));
	step = step_at(t, position);
	step->kind = (uint8_t)(counted ? kind | STEP_COUNTED : kind);
	step->level = level;
	step->callee_object = (uint16_t)callee.object;
	step->caller_object = (uint16_t)caller.object;
	step->callee = callee.address;
	step->caller = caller.address;
	step->time = time;
	if (counted)
		memcpy(step->counts, start != NULL ? start->counts : counts,
		    hook_settings.ncounters * sizeof(*counts));
	publish(step, position);
	return (true);
}

__attribute__((noinline, cold)) bool
hook_resume(struct thread *t, uint32_t depth, uint32_t generation)
{
	if (!has_room(t, t->head + depth + 2) ||
	    !append(t, STEP_GAP, 0, NULL, NULL))
		return (false);
	for (const struct call *call = t->calls; call < t->calls + depth;
	     call++)
		if (level_is_shown(call->level) &&
		    !append(t, STEP_RESUME, call->level, call, NULL))
			return (false);
	t->generation = generation;
	t->logged = depth;
	return (true);
}

COLD void
drop(struct thread *t)
{
	t->generation = STALE;
	atomic_fetch_add_explicit(&t->ring->dropped, 1, memory_order_relaxed);
}

bool
hook_append(struct thread *t, unsigned kind, uint16_t level,
    const struct call *call, const struct call_start *start)
{
	if (append(t, kind, level, call, start))
		return (true);
	drop(t);
	return (false);
}

/* A nested hook cannot resume, as the innermost call may be half filled in. */
HOT void
log_step(struct thread *t, uint16_t level, const struct call *call, bool nested)
{
	uint32_t generation = hook_generation();

	if (generation % 2 == 0)
		return;
	if ((t->generation != generation &&
		(nested ||
		    !hook_resume(t, t->depth - (call != NULL), generation))) ||
	    !append(
		t, call != NULL ? STEP_CALL : STEP_RETURN, level, call, NULL))
		drop(t);
}

/* Ends the calls beyond a depth, which were left without their exit hooks. */
COLD void
unwind(struct thread *t, uint32_t depth, bool nested)
{
	uint16_t level = depth > 0 ? t->calls[depth - 1].level : LEVEL_OUTSIDE;

	t->excess = 0;
	if (depth == t->depth)
		return;
	if (SKIPS_SHORT_CALLS)
		hook_defer_return(t, depth,
		    level != LEVEL_HIDDEN ? level + 1 : level, nested);
	t->level = level;
	t->depth = depth;
	IN_ORDER();
	if (level != LEVEL_HIDDEN && !SKIPS_SHORT_CALLS)
		log_step(t, level + 1, NULL, nested);
}

/*
 * Whether a new call, no deeper in the stack than an earlier one, proves that
 * the earlier one has ended without its exit hook, as when code built by clang
 * throws.  An inlined call proves nothing, since it shares the frame and return
 * address of the function that contains it.
 */
static bool
displaces(const struct call *call, const struct call *earlier)
{
	return (earlier->caller != call->caller ||
	    (earlier->sp == call->sp &&
		earlier->hook_return == call->hook_return));
}

static __attribute__((noinline)) void
unwind_displaced(struct thread *t, const struct call *call)
{
	uint32_t depth = t->depth;

	/* Above the outermost call is another stack, such as a handler's. */
	if (call->sp > t->calls[0].sp)
		return;
	for (uint32_t i = depth; i-- > 0 && t->calls[i].sp <= call->sp;)
		if (displaces(call, &t->calls[i]))
			depth = i;
	if (depth < t->depth)
		unwind(t, depth, false);
}

static enum filter_action
match_rules(struct thread *t, uintptr_t callee)
{
	const struct range *range = range_of(t, callee);
	uint32_t address = (uint32_t)(callee - range->bias);

	for (uint32_t low = 0, high = range->nrules; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (range->rules[middle].address == address)
			return (range->rules[middle].action);
		if (range->rules[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return (FILTER_NONE);
}

HOT uint16_t
level_of(struct thread *t, uintptr_t callee)
{
	enum filter_action action;

	if (t->level >= hook_settings.deepest)
		return (LEVEL_HIDDEN);
	if (!hook_settings.filtered)
		return (t->level + 1);
	if ((action = match_rules(t, callee)) == FILTER_EXCLUDE)
		return (LEVEL_HIDDEN);
	if (t->level == LEVEL_OUTSIDE && hook_settings.includes &&
	    action != FILTER_INCLUDE)
		return (LEVEL_OUTSIDE);
	return (t->level + 1);
}

/* Returns whether it interrupted another hook. */
HOT bool
hook_begin(struct thread *t, uintptr_t sp)
{
	bool nested = t->busy != 0;

	if (!nested)
		t->busy = sp;
	IN_ORDER();
	return (nested);
}

HOT void
hook_end(struct thread *t, bool nested)
{
	IN_ORDER();
	if (!nested)
		t->busy = 0;
}

HOT void
push(struct thread *t, struct call *call, bool nested)
{
	uint32_t depth = t->depth;

	call->outer_level = t->level;
	call->level = level_of(t, call->callee);
	t->depth = depth + 1;
	IN_ORDER();
	t->calls[depth] = *call;
	t->level = call->level;
	IN_ORDER();
	if (!level_is_shown(call->level))
		return;
	if (SKIPS_SHORT_CALLS)
		hook_defer_entry(t, nested);
	else
		log_step(t, call->level, call, nested);
}

void
__cyg_profile_func_enter(void *callee, void *caller)
{
	struct thread *t = &hook_thread;
	struct call call = { .callee = (uintptr_t)callee,
		.caller = (uintptr_t)caller,
		.sp = (uintptr_t)__builtin_dwarf_cfa(),
		.hook_return = (uintptr_t)__builtin_return_address(0) };
	bool nested;

	if (t->state != THREAD_TRACED && !hook_attach(t)) {
		if (t->state == THREAD_RINGLESS)
			hook_shm->ringless++;
		return;
	}
	nested = hook_begin(t, call.sp);
	if (!nested && t->depth > 0 && t->calls[t->depth - 1].sp <= call.sp) {
		/* The copy lets the original stay in registers. */
		struct call copy = call;

		unwind_displaced(t, &copy);
	}
	if (t->depth < TRACE_SHM_LEVELS) {
		push(t, &call, nested);
	} else {
		t->excess++;
		if (level_is_shown(t->level))
			t->ring->dropped += 2;
	}
	hook_end(t, nested);
}

HOT void
pop(struct thread *t, uintptr_t callee, bool nested)
{
	uint32_t depth = t->depth;
	uint16_t level;

	while (depth > 0 && t->calls[depth - 1].callee != callee)
		depth--;
	if (depth == 0)
		return;
	if (depth != t->depth)
		unwind(t, depth, nested);
	level = t->calls[depth - 1].level;
	if (SKIPS_SHORT_CALLS)
		hook_defer_return(t, depth - 1, level, nested);
	t->level = t->calls[depth - 1].outer_level;
	IN_ORDER();
	t->depth = depth - 1;
	IN_ORDER();
	if (level_is_shown(level) && !SKIPS_SHORT_CALLS)
		log_step(t, level, NULL, nested);
}

void
__cyg_profile_func_exit(void *callee, void *caller)
{
	struct thread *t = &hook_thread;
	bool nested;

	(void)caller;
	if (t->state != THREAD_TRACED && (t->depth == 0 || !hook_attach(t)))
		return;
	nested = hook_begin(t, (uintptr_t)__builtin_dwarf_cfa());
	if (t->excess > 0)
		t->excess--;
	else
		pop(t, (uintptr_t)callee, nested);
	hook_end(t, nested);
}

/* Voids the steps of hooks that a longjmp abandons, or pmcctl would wait. */
static void
abandon_hooks(struct thread *t)
{
	for (uint64_t at = t->ring->tail; at < t->head; at++) {
		struct ring_step *step = step_at(t, at);

		if (step->stamp !=
		    trace_shm_stamp(at, hook_settings.ring_shift)) {
			step->kind = STEP_VOID;
			publish(step, at);
		}
	}
	t->level = t->depth > 0 ? t->calls[t->depth - 1].level : LEVEL_OUTSIDE;
	t->generation = STALE;
	t->busy = 0;
}

void
hook_jump(uintptr_t sp)
{
	struct thread *t = &hook_thread;
	uintptr_t nearest = UINTPTR_MAX;
	uint32_t depth = 0;
	bool nested;

	if (t->state != THREAD_TRACED && (t->depth == 0 || !hook_attach(t)))
		return;
	if (t->busy != 0 && t->busy <= sp)
		abandon_hooks(t);
	nested = hook_begin(t, (uintptr_t)__builtin_dwarf_cfa());
	/* Calls are not in order of address if a handler has its own stack. */
	for (uint32_t i = 0; i < t->depth; i++)
		if (t->calls[i].sp >= sp && t->calls[i].sp <= nearest) {
			nearest = t->calls[i].sp;
			depth = i + 1;
		}
	unwind(t, depth, nested);
	hook_end(t, nested);
}

void
hook_leave(struct thread *t)
{
	if (t->busy != 0)
		abandon_hooks(t);
	hook_begin(t, (uintptr_t)__builtin_dwarf_cfa());
	unwind(t, 0, false);
	hook_end(t, false);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Switches a CPU's counters, at a task switch, a tick, a read or a bind.  Each
 * is the same step: choose the thread, context and slice that are to be active,
 * stop the counters that change, charge what was active, and start the new
 * counters.
 */

#include "core.h"

static bool
rotates(const struct pmk_cursor *cursor)
{
	return (cursor->table != NULL && cursor->table->nslices > 1);
}

static const struct pmk_slice *
slice_at(const struct pmk_cursor *cursor)
{
	static const struct pmk_slice empty;

	return (cursor->table != NULL ? &cursor->table->slices[cursor->slice] :
					&empty);
}

/* A late tick lengthens its slice; it never makes the table skip one. */
static struct pmk_cursor
advance(struct pmk_cursor cursor, uint64_t ns)
{
	if (!rotates(&cursor))
		return (cursor);
	if (cursor.used_ns + ns < slice_at(&cursor)->duration_ns)
		cursor.used_ns += ns;
	else {
		cursor.slice = (cursor.slice + 1) % cursor.table->nslices;
		cursor.used_ns = 0;
	}
	return (cursor);
}

static void
join_context(struct pmk_cpu *cpu)
{
	struct pmk_active *active = &cpu->active;
	struct pmk_ctx *context = active->context;
	struct pmk_binding *binding;

	pmk_os_lock(&context->lock);
	pmk_set_add(&context->running, cpu->id);
	pmk_set_add(&context->visited, cpu->id);
	for (binding = context->bindings; binding != NULL;
	     binding = binding->next)
		if (pmk_set_has(&binding->cpus, cpu->id))
			break;
	if (binding != NULL && active->saved != NULL) {
		active->saved = &binding->cursor;
		active->cursor = binding->cursor;
		active->from_context = true;
	}
	pmk_os_unlock(&context->lock);
}

static void
choose(struct pmk_cpu *cpu, struct pmk_target target)
{
	struct pmk_active *active = &cpu->active;
	bool counts = cpu->live && !cpu->yielded;

	active->thread = target.thread;
	active->context = target.context;
	active->from_context = false;
	active->live = cpu->live;
	active->yielded = cpu->live && cpu->yielded;
	active->saved = counts ? &cpu->own : NULL;
	active->cursor = counts ? cpu->own : (struct pmk_cursor){ NULL, 0, 0 };
	if (active->context != NULL)
		join_context(cpu);
}

static inline void
charge(struct pmk_total *totals, const struct pmk_counters *hw, uint32_t ran,
    uint64_t ns)
{
	PMK_FOREACH(i, ran)
		pmk_total_add(&totals[hw->counters[i].setting.slot],
		    &hw->counters[i], ns);
}

static PMK_RARE void
log_segment(struct pmk_cpu *cpu, const struct pmk_active *active, uint32_t ran,
    uint64_t ns, bool finished)
{
	struct pmk_segment *segment;
	uint16_t size = sizeof(*segment);
	uint64_t *word;

	for (uint32_t rest = ran; rest != 0; rest &= rest - 1)
		size += sizeof(*word);
	if ((segment = pmk_ring_reserve(&cpu->writer, size)) == NULL)
		return;
	segment->record.type = PMK_RECORD_SEGMENT;
	segment->record.flags = finished ? PMK_FINISHED : 0;
	if (active->context != NULL)
		segment->record.context = active->context->object.id;
	segment->end_ns = cpu->since_ns;
	segment->duration_ns = ns;
	segment->table = active->cursor.table->object.id;
	segment->slice = active->cursor.slice;
	word = segment->words;
	PMK_FOREACH(i, ran)
		*word++ = cpu->hw.counters[i].count * PMK_SLOTS_MAX +
		    cpu->hw.counters[i].setting.slot;
	pmk_ring_publish(&cpu->writer, size);
}

static void
save_cursor(struct pmk_cursor *saved, const struct pmk_cursor *cursor)
{
	saved->slice = cursor->slice;
	saved->used_ns = cursor->used_ns;
}

static bool
has_views(const struct pmk_thread *thread)
{
	return (__atomic_load_n(&thread->viewers, __ATOMIC_RELAXED) != NULL);
}

/* The old thread may be freed as soon as it no longer names this CPU. */
static void
deactivate(struct pmk_thread *old, const struct pmk_thread *next)
{
	if (old != NULL && old != next)
		__atomic_store_n(&old->cpu, -1, __ATOMIC_RELEASE);
}

/*
 * Charges the thread and context that were active.  The context, its binding
 * and its table may be freed once audit_visited() has interrupted this CPU.
 */
static void
charge_old(struct pmk_cpu *cpu, const struct pmk_active *active,
    const struct pmk_cursor *reached, uint32_t ran, uint64_t ns)
{
	const struct pmk_table *table = active->cursor.table;
	struct pmk_ctx *context = active->context;

	if (table != NULL && (table->flags & PMK_LOGGED) != 0)
		log_segment(cpu, active, ran, ns,
		    reached->slice != active->cursor.slice);
	if (active->live)
		cpu->time_ns += ns;
	if (active->yielded)
		cpu->yielded_ns += ns;
	charge(cpu->totals, &cpu->hw, ran, ns);
	if (active->saved == &cpu->own)
		save_cursor(active->saved, reached);
	if (context != NULL) {
		if (has_views(active->thread))
			pmk_views_charge(active->thread, &cpu->hw,
			    active->from_context ? ran : 0, ns);
		pmk_os_lock(&context->lock);
		context->time_ns[cpu->hw.pmu.desc.kind] += ns;
		if (active->yielded)
			context->yielded_ns += ns;
		if (active->from_context) {
			charge(context->totals, &cpu->hw, ran, ns);
			save_cursor(active->saved, reached);
		}
		if (context != cpu->active.context)
			pmk_set_remove(&context->running, cpu->id);
		pmk_os_unlock(&context->lock);
	}
	PMK_FOREACH(i, ran)
		pmk_counter_clear(&cpu->hw.counters[i]);
}

/* Returns when the slice in force ends, or 0 if the table does not rotate. */
static uint64_t
deadline(const struct pmk_cpu *cpu)
{
	const struct pmk_cursor *cursor = &cpu->active.cursor;

	if (!rotates(cursor))
		return (0);
	return (
	    cpu->since_ns + slice_at(cursor)->duration_ns - cursor->used_ns);
}

static void
set_timer(struct pmk_cpu *cpu, uint64_t when)
{
	if (when != cpu->timer_ns)
		pmk_os_timer(cpu->timer_ns = when);
}

static void
step(struct pmk_cpu *cpu, struct pmk_target target, enum pmk_check check)
{
	uint64_t now = pmk_os_now(), when;
	uint64_t ns = now > cpu->since_ns ? now - cpu->since_ns : 0;
	struct pmk_active old = cpu->active;
	struct pmk_cursor reached = advance(old.cursor, ns);
	struct pmk_periods *periods =
	    target.thread != NULL ? &target.thread->periods : NULL;
	uint32_t usable = cpu->hw.usable, ran;
	const struct pmk_slice *slice;

	cpu->since_ns += ns;
	choose(cpu, target);
	if (cpu->active.saved == old.saved && old.saved != NULL)
		cpu->active.cursor = reached;
	slice = slice_at(&cpu->active.cursor);

	ran = pmk_counters_stop(&cpu->hw, slice, periods, check, now);
	if (cpu->hw.usable != usable)
		pmk_cpus_changed();
	charge_old(cpu, &old, &reached, ran, ns);
	deactivate(old.thread, target.thread);
	pmk_counters_start(&cpu->hw, slice, periods);

	/* Moving the timer is slow, so a task switch lets it fire early. */
	when = deadline(cpu);
	if (check != PMK_AT_SWITCH ||
	    (when != 0 && (cpu->timer_ns == 0 || when < cpu->timer_ns)))
		set_timer(cpu, when);
}

void
pmk_switch_sync(struct pmk_cpu *cpu, void *unused __attribute__((unused)))
{
	if (cpu->online)
		step(cpu, pmk_thread_activate(pmk_os_current(), cpu->id),
		    PMK_IN_USE);
}

void
pmk_switch_audit(struct pmk_cpu *cpu, void *unused __attribute__((unused)))
{
	if (cpu->online)
		step(cpu, pmk_thread_activate(pmk_os_current(), cpu->id),
		    PMK_ALL);
}

void
pmk_switch_off(struct pmk_cpu *cpu)
{
	step(cpu, (struct pmk_target){ NULL, NULL }, PMK_ALL);
}

/* One segment can span a context's threads, unless they are counted apart. */
static bool
can_share(const struct pmk_active *active, struct pmk_target target)
{
	const struct pmk_table *table = active->cursor.table;

	return (target.context == active->context &&
	    !has_views(target.thread) && !has_views(active->thread) &&
	    (table == NULL || (table->setting_flags & PMK_PER_THREAD) == 0));
}

void
pmk_switch(const void *task)
{
	struct pmk_cpu *cpu = pmk_this_cpu();
	struct pmk_target target;

	/* An offline CPU may switch tasks, but no request can interrupt it. */
	if (cpu == NULL || !cpu->online)
		return;
	target = pmk_thread_activate(task, cpu->id);
	if (target.thread == NULL && cpu->active.thread == NULL)
		return;
	pmk_cpu_enter(cpu);
	if (can_share(&cpu->active, target)) {
		deactivate(cpu->active.thread, target.thread);
		cpu->active.thread = target.thread;
	} else
		step(cpu, target, PMK_AT_SWITCH);
	pmk_cpu_leave(cpu);
}

void
pmk_tick(void)
{
	struct pmk_cpu *cpu = pmk_this_cpu();
	uint64_t when = deadline(cpu);

	cpu->timer_ns = 0;
	if (when == 0 || pmk_os_now() < when) {
		set_timer(cpu, when);
		return;
	}
	pmk_cpu_enter(cpu);
	pmk_switch_sync(cpu, NULL);
	pmk_cpu_leave(cpu);
}

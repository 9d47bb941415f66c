/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * The one step that a CPU takes at a task switch, a tick, a read or a bind:
 * choose the new seat, stop the counters that change, charge the old seat, and
 * start the new counters.
 */

#include "core.h"

static bool
rotates(const struct pmk_place *place)
{
	return (place->table != NULL && place->table->nslices > 1);
}

static const struct pmk_slice *
slice_at(const struct pmk_place *place)
{
	static const struct pmk_slice empty;

	return (place->table != NULL ? &place->table->slices[place->slice] :
				       &empty);
}

/* A late tick lengthens its slice; it never makes the table skip one. */
static struct pmk_place
advance(struct pmk_place place, uint64_t ns)
{
	if (!rotates(&place))
		return (place);
	if (place.used_ns + ns < slice_at(&place)->duration_ns)
		place.used_ns += ns;
	else {
		place.slice = (place.slice + 1) % place.table->nslices;
		place.used_ns = 0;
	}
	return (place);
}

static void
join_context(struct pmk_cpu *cpu)
{
	struct pmk_seat *seat = &cpu->seat;
	struct pmk_ctx *context = seat->context;
	struct pmk_lane *lane;

	pmk_os_lock(&context->lock);
	pmk_set_add(&context->running, cpu->id);
	pmk_set_add(&context->visited, cpu->id);
	for (lane = context->lanes; lane != NULL; lane = lane->next)
		if (pmk_set_has(&lane->cpus, cpu->id))
			break;
	if (lane != NULL && seat->live) {
		seat->home = &lane->place;
		seat->place = lane->place;
		seat->in_lane = true;
	}
	pmk_os_unlock(&context->lock);
}

static void
choose(struct pmk_cpu *cpu, struct pmk_occupant who)
{
	struct pmk_seat *seat = &cpu->seat;

	seat->thread = who.thread;
	seat->context = who.context;
	seat->in_lane = false;
	seat->live = cpu->live;
	seat->home = seat->live ? &cpu->own : NULL;
	seat->place = seat->live ? cpu->own : (struct pmk_place){ NULL, 0, 0 };
	if (seat->context != NULL)
		join_context(cpu);
}

void
pmk_total_add(
    struct pmk_total *total, const struct pmk_counter *counter, uint64_t ns)
{
	total->count += counter->count;
	total->running_ns += ns;
	total->overflows += counter->overflows;
	total->lost += counter->lost;
}

static inline void
charge(struct pmk_total *totals, const struct pmk_bank *bank, uint32_t ran,
    uint64_t ns)
{
	PMK_FOREACH(i, ran)
		pmk_total_add(&totals[bank->counters[i].setting.slot],
		    &bank->counters[i], ns);
}

static PMK_RARE void
log_stretch(struct pmk_cpu *cpu, const struct pmk_seat *seat, uint32_t ran,
    uint64_t ns, bool finished)
{
	struct pmk_stretch *stretch;
	uint16_t size = sizeof(*stretch);
	uint64_t *word;

	for (uint32_t rest = ran; rest != 0; rest &= rest - 1)
		size += sizeof(*word);
	if ((stretch = pmk_ring_reserve(&cpu->writer, size)) == NULL)
		return;
	stretch->record.type = PMK_RECORD_STRETCH;
	stretch->record.flags = finished ? PMK_FINISHED : 0;
	if (seat->context != NULL)
		stretch->record.context = seat->context->object.id;
	stretch->end_ns = cpu->since_ns;
	stretch->duration_ns = ns;
	stretch->table = seat->place.table->object.id;
	stretch->slice = seat->place.slice;
	word = stretch->words;
	PMK_FOREACH(i, ran)
		*word++ = cpu->bank.counters[i].count * PMK_SLOTS_MAX +
		    cpu->bank.counters[i].setting.slot;
	pmk_ring_publish(&cpu->writer, size);
}

static void
leave_place(struct pmk_place *home, const struct pmk_place *place)
{
	home->slice = place->slice;
	home->used_ns = place->used_ns;
}

static bool
has_views(const struct pmk_thread *thread)
{
	return (__atomic_load_n(&thread->viewers, __ATOMIC_RELAXED) != NULL);
}

/* The old thread may be freed as soon as it no longer names this CPU. */
static void
let_go(struct pmk_thread *old, const struct pmk_thread *next)
{
	if (old != NULL && old != next)
		__atomic_store_n(&old->cpu, -1, __ATOMIC_RELEASE);
}

/*
 * Charges the old seat.  Its context, lane and table may be freed once the
 * context has recalled this CPU.
 */
static void
vacate(struct pmk_cpu *cpu, const struct pmk_seat *seat,
    const struct pmk_place *reached, uint32_t ran, uint64_t ns)
{
	const struct pmk_table *table = seat->place.table;
	struct pmk_ctx *context = seat->context;

	if (table != NULL && (table->flags & PMK_LOGGED) != 0)
		log_stretch(
		    cpu, seat, ran, ns, reached->slice != seat->place.slice);
	if (seat->live)
		cpu->time_ns += ns;
	charge(cpu->totals, &cpu->bank, ran, ns);
	if (seat->home == &cpu->own)
		leave_place(seat->home, reached);
	if (context != NULL) {
		if (has_views(seat->thread))
			pmk_views_charge(seat->thread, &cpu->bank,
			    seat->in_lane ? ran : 0, ns);
		pmk_os_lock(&context->lock);
		context->time_ns[cpu->bank.pmu.is.kind] += ns;
		if (seat->in_lane) {
			charge(context->totals, &cpu->bank, ran, ns);
			leave_place(seat->home, reached);
		}
		if (context != cpu->seat.context)
			pmk_set_remove(&context->running, cpu->id);
		pmk_os_unlock(&context->lock);
	}
	PMK_FOREACH(i, ran)
		pmk_counter_clear(&cpu->bank.counters[i]);
}

/* When the slice in force runs out, or 0. */
static uint64_t
deadline(const struct pmk_cpu *cpu)
{
	const struct pmk_place *place = &cpu->seat.place;

	if (!rotates(place))
		return (0);
	return (cpu->since_ns + slice_at(place)->duration_ns - place->used_ns);
}

static void
set_timer(struct pmk_cpu *cpu, uint64_t when)
{
	if (when != cpu->timer_ns)
		pmk_os_timer(cpu->timer_ns = when);
}

static void
step(struct pmk_cpu *cpu, struct pmk_occupant who, enum pmk_check check)
{
	uint64_t now = pmk_os_now(), when;
	uint64_t ns = now > cpu->since_ns ? now - cpu->since_ns : 0;
	struct pmk_seat old = cpu->seat;
	struct pmk_place reached = advance(old.place, ns);
	struct pmk_phases *phases =
	    who.thread != NULL ? &who.thread->phases : NULL;
	uint32_t usable = cpu->bank.usable, ran;
	const struct pmk_slice *slice;

	cpu->since_ns += ns;
	choose(cpu, who);
	if (cpu->seat.home == old.home && old.home != NULL)
		cpu->seat.place = reached;
	slice = slice_at(&cpu->seat.place);

	ran = pmk_bank_stop(&cpu->bank, slice, phases, check, now);
	if (cpu->bank.usable != usable)
		pmk_cpus_changed();
	vacate(cpu, &old, &reached, ran, ns);
	let_go(old.thread, who.thread);
	pmk_bank_start(&cpu->bank, slice, phases);

	/* Moving the timer is dear, so a switch lets it go off early. */
	when = deadline(cpu);
	if (check != PMK_AT_SWITCH ||
	    (when != 0 && (cpu->timer_ns == 0 || when < cpu->timer_ns)))
		set_timer(cpu, when);
}

void
pmk_seat_settle(struct pmk_cpu *cpu, void *unused __attribute__((unused)))
{
	if (cpu->online)
		step(cpu, pmk_thread_seat(pmk_os_current(), cpu->id),
		    PMK_IN_USE);
}

void
pmk_seat_audit(struct pmk_cpu *cpu, void *unused __attribute__((unused)))
{
	if (cpu->online)
		step(cpu, pmk_thread_seat(pmk_os_current(), cpu->id), PMK_ALL);
}

void
pmk_seat_empty(struct pmk_cpu *cpu)
{
	step(cpu, (struct pmk_occupant){ NULL, NULL }, PMK_ALL);
}

/* One stretch can span a context's threads, if nothing tells them apart. */
static bool
can_share(const struct pmk_seat *seat, struct pmk_occupant who)
{
	const struct pmk_table *table = seat->place.table;

	return (who.context == seat->context && !has_views(who.thread) &&
	    !has_views(seat->thread) &&
	    (table == NULL || (table->setting_flags & PMK_PER_THREAD) == 0));
}

void
pmk_switch(const void *task)
{
	struct pmk_cpu *cpu = pmk_this_cpu();
	struct pmk_occupant who;

	/* A CPU that is down may run on, but no request could unseat it. */
	if (cpu == NULL || !cpu->online)
		return;
	who = pmk_thread_seat(task, cpu->id);
	if (who.thread == NULL && cpu->seat.thread == NULL)
		return;
	pmk_cpu_enter(cpu);
	if (can_share(&cpu->seat, who)) {
		let_go(cpu->seat.thread, who.thread);
		cpu->seat.thread = who.thread;
	} else
		step(cpu, who, PMK_AT_SWITCH);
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
	pmk_seat_settle(cpu, NULL);
	pmk_cpu_leave(cpu);
}

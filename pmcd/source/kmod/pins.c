/* SPDX-License-Identifier: BSD-2-Clause */

#include "source/kmod/module.h"
#include "source/kmod/pins.h"

/* The pins that meet on a CPU: its own, and those of some threads. */
struct meeting {
	int cpu;
	const struct cohort *cohort;
	const struct tasks *tasks;
	struct ground ground;
	struct assignment seating;
};

static struct claim_list pins = LIST_HEAD_INITIALIZER(pins);
static bool excused;

void
pins_add(struct claim *claim)
{
	claim->fresh = true;
	if (claim->unit.pinned)
		LIST_INSERT_HEAD(&pins, claim, pin);
}

void
pins_remove(struct claim *claim)
{
	if (claim->unit.pinned)
		LIST_REMOVE(claim, pin);
}

static bool
counts_in(const struct cohort *cohort, const struct claim *pin)
{
	for (unsigned i = 0; cohort != NULL && i < cohort->nties; i++)
		if (cohort->ties[i].watcher == pin->watcher)
			return (tie_counts(&cohort->ties[i]));
	return (false);
}

static bool
attends(const struct meeting *meeting, const struct claim *pin)
{
	if (pin->watcher == NULL)
		return (pin->instance->cpu == meeting->cpu);
	return (pin->watcher->tasks == meeting->tasks ||
	    counts_in(meeting->cohort, pin));
}

static void
convene(struct meeting *meeting)
{
	layout_ground(meeting->cpu, &meeting->ground);
	meeting->seating.placement = meeting->ground.empty;
}

static bool
seat(struct meeting *meeting, const struct claim *claim)
{
	struct sched_group group;

	unit_describe(&claim->unit, meeting->ground.kind, &group);
	return (assignment_add(
	    &meeting->seating, slot_codes(meeting->ground.kind), &group));
}

static uint64_t
counters_of(const struct claim *claim, int kind)
{
	uint64_t counters = 0;

	for (unsigned i = 0; i < claim->unit.size; i++)
		counters |= claim->slots[i]->encoding.codes[kind].allowed;
	return (counters);
}

static void
blame(const struct meeting *meeting, const struct claim *loser)
{
	int kind = meeting->ground.kind;
	struct claim *pin;

	LIST_FOREACH(pin, &pins, pin)
		if (pin->running && !pin->fresh && attends(meeting, pin) &&
		    (counters_of(pin, kind) & counters_of(loser, kind)) != 0)
			event_group_mark_conflict(pin->instance->group);
}

/* Seats the pins that are in force, or those that are to be. */
static int
seat_pins(struct meeting *meeting, bool fresh, struct fault *fault)
{
	struct claim *pin;

	LIST_FOREACH(pin, &pins, pin) {
		if (!pin->running || pin->fresh != fresh ||
		    !attends(meeting, pin) || seat(meeting, pin))
			continue;
		if (!fresh && (pin->evicted |= excused))
			continue;
		blame(meeting, pin);
		if (fresh)
			return (fail(fault, FAULT_BUSY, PINNED_DO_NOT_FIT,
			    meeting->cpu));
		return (fail(fault, FAULT_BUSY,
		    "this would take a counter of CPU %d from a pinned event; "
		    "wait for that to end",
		    meeting->cpu));
	}
	return (0);
}

int
pins_check(const struct cohort *cohort, struct fault *fault)
{
	struct meeting meeting = { .cohort = cohort };
	const struct claim *pin;

	LIST_FOREACH(pin, &pins, pin)
		if (pin->watcher == NULL ? cohort == NULL :
					   counts_in(cohort, pin))
			break;
	if (pin == NULL)
		return (0);
	CPUS_FOREACH(cpu, module_known()) {
		meeting.cpu = cpu;
		convene(&meeting);
		if (seat_pins(&meeting, false, fault) == -1 ||
		    seat_pins(&meeting, true, fault) == -1)
			return (-1);
	}
	return (0);
}

int
pins_check_group(const struct claim *claim, int cpu, struct fault *fault)
{
	struct meeting meeting = { .cpu = cpu,
		.tasks = claim->instance->group->tasks };
	const struct claim *pin;

	if (claim->unit.size == 1 || claim->unit.pinned || LIST_EMPTY(&pins) ||
	    !cpus_has(module_known(), cpu))
		return (0);
	convene(&meeting);
	LIST_FOREACH(pin, &pins, pin)
		if ((pin->running || pin->fresh) && attends(&meeting, pin))
			(void)seat(&meeting, pin);
	if (seat(&meeting, claim))
		return (0);
	blame(&meeting, claim);
	return (fail(fault, FAULT_BUSY,
	    "the group does not fit beside the pinned events of CPU %d; split "
	    "it, or add :W",
	    cpu));
}

void
pins_excuse(void)
{
	excused = true;
}

void
pins_settle(void)
{
	struct claim *pin;

	LIST_FOREACH(pin, &pins, pin)
		pin->fresh = false;
	excused = false;
}

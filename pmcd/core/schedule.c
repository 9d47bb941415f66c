/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Schedules event groups onto counters by stride scheduling.  Groups are
 * assigned in the order in which they are due, and each slice delays a group by
 * the inverse of its share.  The first in the queue always fits, so constraints
 * can distort the shares but starve nobody.
 */

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/random.h"
#include "core/schedule.h"

#define JITTER 0.15
#define EVEN_PART 0.4	/* of a user's time; the rest goes by noise */
#define FOCUS_PART 0.75 /* of the time of a user who has a focus */
#define NOISE_MAX 10
#define SHARE_MIN 1e-6
#define GOLDEN_RATIO 1.618033988749895

static bool
is_assigned(const struct assignment *assignment, size_t count, uint16_t event)
{
	for (size_t n = 0; n < count; n++)
		if (assignment->events[n] == event)
			return (true);
	return (false);
}

bool
assignment_add(struct assignment *assignment, const struct code *const *codes,
    const struct sched_group *group)
{
	const struct code *absent[GROUP_MAX];
	size_t assigned = assignment->placement.count, count = 0;

	for (unsigned i = 0; i < group->size; i++) {
		if (is_assigned(assignment, assigned + count, group->events[i]))
			continue;
		if (assigned + count == PLACE_MAX)
			return (false);
		assignment->events[assigned + count] = group->events[i];
		absent[count++] = codes[group->events[i]];
	}
	return (count == 0 || place_add(&assignment->placement, absent, count));
}

static bool
wants_more(const struct sched_group *group)
{
	return (!group->starved && group->share < 1);
}

static double
noise_of(const struct sched_group *group)
{
	return (fmin(group->noise, NOISE_MAX));
}

/* Weighs a group against its user's mean noise.  Unknown noise is average. */
static double
weight_of(const struct sched_group *group, double mean)
{
	return (group->noise > 0 ?
		EVEN_PART + (1 - EVEN_PART) * noise_of(group) / mean :
		1);
}

static double
mean_noise(const struct schedule *s, const struct sched_request *first,
    const struct sched_request *end)
{
	double sum = 0, known = 0;

	for (const struct sched_request *r = first; r < end; r++) {
		sum += noise_of(&s->groups[r->group]);
		known += s->groups[r->group].noise > 0;
	}
	return (sum / fmax(known, 1));
}

/* The weights of one user's groups that could use more, times their costs. */
struct demand {
	double all;
	double focused; /* each is also multiplied by its focus */
};

static struct demand
demand_of(const struct schedule *s, const struct sched_request *first,
    const struct sched_request *end, double noise)
{
	struct demand demand = { 0, 0 };

	for (const struct sched_request *r = first; r < end; r++) {
		const struct sched_group *group = &s->groups[r->group];
		double weight = weight_of(group, noise) * group->cost;

		if (!wants_more(group))
			continue;
		demand.all += weight;
		demand.focused += weight * r->focus;
	}
	return (demand);
}

/* A group out of focus keeps a fixed part of what it would have had. */
static double
part_of(const struct sched_request *request, struct demand demand)
{
	if (demand.focused == 0)
		return (1 / demand.all);
	return ((1 - FOCUS_PART) / demand.all +
	    FOCUS_PART * request->focus / demand.focused);
}

/*
 * Hands some counters' worth of time to the groups of one user, and what one
 * cannot use to the rest of them.  Returns whether any could use more.
 */
static bool
give_user(struct schedule *s, const struct sched_request *first,
    const struct sched_request *end, double counters)
{
	double noise = mean_noise(s, first, end), excess;

	for (;; counters = excess) {
		struct demand demand = demand_of(s, first, end, noise);

		if (demand.all == 0 || counters == 0)
			return (demand.all > 0);
		excess = 0;
		for (const struct sched_request *r = first; r < end; r++) {
			struct sched_group *group = &s->groups[r->group];

			if (!wants_more(group))
				continue;
			group->share += counters * weight_of(group, noise) *
			    part_of(r, demand);
			excess += fmax(group->share - 1, 0) * group->cost;
			group->share = fmin(group->share, 1);
		}
	}
}

/* Gives each user the same time, and returns how many could use more. */
static unsigned
give_each_user(struct schedule *s, double counters)
{
	const struct sched_request *last = s->requests + s->nrequests, *end;
	unsigned users = 0;

	for (const struct sched_request *first = s->requests; first < last;
	     first = end) {
		for (end = first; end < last && end->user == first->user; end++)
			;
		users += give_user(s, first, end, counters);
	}
	return (users);
}

/*
 * Computes the shares.  Time that one user cannot use is divided again, and
 * each such pass fills at least one counter.
 */
static void
divide_time(struct schedule *s)
{
	const struct placement *p = &s->pinned.placement;
	int counters = __builtin_popcountll(p->usable & COUNTERS_GENERAL &
	    ~(p->counters.taken | p->pairs << 1));

	for (unsigned i = 0; i < s->waiting; i++)
		s->queue[i]->share = s->queue[i]->cost == 0 ? 1 : 0;
	for (int round = 0; round <= counters; round++) {
		double spare = counters;
		unsigned users = give_each_user(s, 0);

		for (unsigned i = 0; i < s->waiting; i++)
			spare -= s->queue[i]->share * s->queue[i]->cost;
		if (users == 0 || spare < SHARE_MIN)
			break;
		give_each_user(s, spare / users);
	}
	for (unsigned i = 0; i < s->waiting; i++) {
		double share = s->queue[i]->share;

		s->queue[i]->share =
		    share > 1 - SHARE_MIN ? 1 : fmax(share, SHARE_MIN);
	}
}

/* Returns the general counters that a group needs, taking fixed ones first. */
static unsigned
cost_of(
    const struct schedule *s, const struct sched_group *group, uint64_t *fixed)
{
	unsigned cost = 0;

	for (unsigned i = 0; i < group->size; i++) {
		const struct code *code = s->codes[group->events[i]];
		uint64_t vacant = code->allowed & *fixed;

		if (is_assigned(&s->pinned, s->pinned.placement.count,
			group->events[i]))
			continue;
		if (vacant != 0)
			*fixed &= ~(vacant & -vacant);
		else
			cost += (code->traits & CODE_PAIR) != 0 ? 2 : 1;
	}
	return (cost);
}

static void
fill_queue(struct schedule *s)
{
	const struct placement *p = &s->pinned.placement;
	uint64_t fixed = p->usable & COUNTERS_FIXED & ~p->counters.taken;
	struct assignment all = s->pinned;

	for (unsigned i = 0; i < s->ngroups; i++) {
		struct sched_group *group = &s->groups[i];
		struct assignment alone = s->pinned;

		if (group->pinned)
			continue;
		group->starved = !assignment_add(&alone, s->codes, group);
		if (group->starved)
			continue;
		for (unsigned m = 0; m < group->size; m++)
			s->useful |=
			    s->codes[group->events[m]]->allowed & p->usable;
		group->cost = cost_of(s, group, &fixed);
		s->rotates |= !assignment_add(&all, s->codes, group);
		s->queue[s->waiting++] = group;
	}
}

/*
 * First slices are spread evenly, but from a random start, so that every group
 * gets some even if the groups keep changing.
 */
static void
stagger(struct schedule *s)
{
	double phase = random_unit(&s->seed);

	for (unsigned i = 0; i < s->waiting; i++) {
		struct sched_group *group = s->queue[i];

		phase = fmod(phase + GOLDEN_RATIO, 1);
		group->due = group->share == 1 ? -2 : phase / group->share;
	}
}

void
schedule_begin(struct schedule *s, const struct placement *empty)
{
	s->pinned.placement = *empty;
	s->useful = s->waiting = s->planned = 0;
	s->rotates = false;
	for (unsigned i = 0; i < s->ngroups; i++) {
		struct sched_group *group = &s->groups[i];

		group->share = 1;
		group->starved = group->pinned &&
		    !assignment_add(&s->pinned, s->codes, group);
	}
	fill_queue(s);
	divide_time(s);
	stagger(s);
}

/* Sorts by insertion, as only the groups of the last slice are out of order. */
static void
sort_queue(struct schedule *s)
{
	for (unsigned i = 1; i < s->waiting; i++) {
		struct sched_group *group = s->queue[i];
		unsigned at = i;

		for (; at > 0 && s->queue[at - 1]->due > group->due; at--)
			s->queue[at] = s->queue[at - 1];
		s->queue[at] = group;
	}
}

/* A group that is always on must keep ahead of the others' jitter. */
static double
stride(struct schedule *s, const struct sched_group *group)
{
	if (group->share == 1)
		return (0.95);
	return ((1 + JITTER * (2 * random_unit(&s->seed) - 1)) / group->share);
}

void
schedule_next(struct schedule *s, struct assignment *assignment)
{
	assert(s->planned < SCHEDULE_SLICES);
	*assignment = s->pinned;
	sort_queue(s);
	for (unsigned i = 0; i < s->waiting; i++) {
		struct sched_group *group = s->queue[i];

		group->dues[s->planned] = group->due;
		if ((s->useful & ~assignment->placement.counters.taken) != 0 &&
		    assignment_add(assignment, s->codes, group))
			group->due += stride(s, group);
	}
	s->planned++;
}

/*
 * Groups that get more than their share drift away from those that get less.
 * Cutting each such gap to about a table keeps their order, and leaves no
 * credit to be spent when the shares change.
 */
static void
limit_drift(struct schedule *s)
{
	double cut = 0;

	sort_queue(s);
	for (unsigned i = 1; i < s->waiting; i++) {
		struct sched_group *group = s->queue[i];
		double latest = s->queue[i - 1]->due + SCHEDULE_PERIOD +
		    (1 + JITTER) / group->share;

		cut = fmax(cut, group->due - latest);
		group->due -= cut;
	}
}

void
schedule_resume(struct schedule *s, unsigned slice)
{
	for (unsigned i = 0; slice < s->planned && i < s->waiting; i++)
		s->queue[i]->due = s->queue[i]->dues[slice];
	s->planned = 0;
	limit_drift(s);
	divide_time(s);
}

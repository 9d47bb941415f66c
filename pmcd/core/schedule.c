/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Stride scheduling: groups are seated in the order in which they are due, and
 * a turn puts a group back by the inverse of its share.  The first in the queue
 * always fits, so constraints can bend the shares but starve nobody.
 */

#include <math.h>
#include <string.h>

#include "core/random.h"
#include "core/schedule.h"

#define JITTER 0.15
#define EVEN_PART 0.4 /* of a user's time; the rest goes by noise */
#define NOISE_MAX 10
#define SHARE_MIN 1e-6
#define GOLDEN_RATIO 1.618033988749895

static bool
is_seated(const struct seating *seating, size_t count, uint16_t event)
{
	for (size_t n = 0; n < count; n++)
		if (seating->events[n] == event)
			return (true);
	return (false);
}

bool
seating_add(struct seating *seating, const struct code *const *codes,
    const struct contender *group)
{
	const struct code *absent[GROUP_MAX];
	size_t seated = seating->placement.count, count = 0;

	for (unsigned i = 0; i < group->size; i++) {
		if (is_seated(seating, seated + count, group->events[i]))
			continue;
		if (seated + count == PLACE_MAX)
			return (false);
		seating->events[seated + count] = group->events[i];
		absent[count++] = codes[group->events[i]];
	}
	return (count == 0 || place_add(&seating->placement, absent, count));
}

static bool
wants_more(const struct contender *group)
{
	return (!group->starved && group->share < 1);
}

static double
noise_of(const struct contender *group)
{
	return (fmin(group->noise, NOISE_MAX));
}

/* Against the mean noise of its user's groups.  Unknown noise is average. */
static double
weight_of(const struct contender *group, double mean)
{
	return (group->noise > 0 ?
		EVEN_PART + (1 - EVEN_PART) * noise_of(group) / mean :
		1);
}

static double
mean_noise(
    const struct schedule *s, const struct wish *first, const struct wish *end)
{
	double sum = 0, known = 0;

	for (const struct wish *w = first; w < end; w++) {
		sum += noise_of(&s->groups[w->group]);
		known += s->groups[w->group].noise > 0;
	}
	return (sum / fmax(known, 1));
}

/*
 * Hands some counters' worth of time to the groups of one user, and what one
 * cannot use to the rest of them.  Returns whether any could use more.
 */
static bool
give(struct schedule *s, const struct wish *first, const struct wish *end,
    double counters)
{
	double noise = mean_noise(s, first, end), total, excess;

	for (;; counters = excess) {
		total = excess = 0;
		for (const struct wish *w = first; w < end; w++) {
			const struct contender *group = &s->groups[w->group];

			if (wants_more(group))
				total += weight_of(group, noise) * group->cost;
		}
		if (total == 0 || counters == 0)
			return (total > 0);
		for (const struct wish *w = first; w < end; w++) {
			struct contender *group = &s->groups[w->group];

			if (!wants_more(group))
				continue;
			group->share +=
			    counters * weight_of(group, noise) / total;
			excess += fmax(group->share - 1, 0) * group->cost;
			group->share = fmin(group->share, 1);
		}
	}
}

/* The same to each user; returns how many could use more. */
static unsigned
give_each(struct schedule *s, double counters)
{
	const struct wish *last = s->wishes + s->nwishes, *end;
	unsigned users = 0;

	for (const struct wish *first = s->wishes; first < last; first = end) {
		for (end = first; end < last && end->user == first->user; end++)
			;
		users += give(s, first, end, counters);
	}
	return (users);
}

/* What a user cannot use goes round again, and fills a counter each time. */
static void
divide(struct schedule *s)
{
	const struct placement *p = &s->pinned.placement;
	int counters = __builtin_popcountll(p->usable & COUNTERS_GENERAL &
	    ~(p->counters.taken | p->pairs << 1));

	for (unsigned i = 0; i < s->waiting; i++)
		s->queue[i]->share = s->queue[i]->cost == 0 ? 1 : 0;
	for (int round = 0; round <= counters; round++) {
		double spare = counters;
		unsigned users = give_each(s, 0);

		for (unsigned i = 0; i < s->waiting; i++)
			spare -= s->queue[i]->share * s->queue[i]->cost;
		if (users == 0 || spare < SHARE_MIN)
			break;
		give_each(s, spare / users);
	}
	for (unsigned i = 0; i < s->waiting; i++) {
		double share = s->queue[i]->share;

		s->queue[i]->share =
		    share > 1 - SHARE_MIN ? 1 : fmax(share, SHARE_MIN);
	}
}

/* A fixed counter is free to the first event that can use it. */
static unsigned
cost_of(
    const struct schedule *s, const struct contender *group, uint64_t *fixed)
{
	unsigned cost = 0;

	for (unsigned i = 0; i < group->size; i++) {
		const struct code *code = s->codes[group->events[i]];
		uint64_t vacant = code->allowed & *fixed;

		if (is_seated(&s->pinned, s->pinned.placement.count,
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
	struct seating all = s->pinned;

	for (unsigned i = 0; i < s->ngroups; i++) {
		struct contender *group = &s->groups[i];
		struct seating alone = s->pinned;

		if (group->pinned)
			continue;
		group->starved = !seating_add(&alone, s->codes, group);
		if (group->starved)
			continue;
		for (unsigned m = 0; m < group->size; m++)
			s->useful |=
			    s->codes[group->events[m]]->allowed & p->usable;
		group->cost = cost_of(s, group, &fixed);
		s->rotates |= !seating_add(&all, s->codes, group);
		s->queue[s->waiting++] = group;
	}
}

/*
 * First turns are spread evenly, but from a random start, so that all get some
 * even if the groups keep changing.
 */
static void
scatter(struct schedule *s)
{
	double phase = random_unit(&s->seed);

	for (unsigned i = 0; i < s->waiting; i++) {
		struct contender *group = s->queue[i];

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
		struct contender *group = &s->groups[i];

		group->share = 1;
		group->starved =
		    group->pinned && !seating_add(&s->pinned, s->codes, group);
	}
	fill_queue(s);
	divide(s);
	scatter(s);
}

/* By insertion, as only those that have just had a turn are out of place. */
static void
sort_queue(struct schedule *s)
{
	for (unsigned i = 1; i < s->waiting; i++) {
		struct contender *group = s->queue[i];
		unsigned at = i;

		for (; at > 0 && s->queue[at - 1]->due > group->due; at--)
			s->queue[at] = s->queue[at - 1];
		s->queue[at] = group;
	}
}

/* One that is to be on all the time keeps ahead of the others' jitter. */
static double
stride(struct schedule *s, const struct contender *group)
{
	if (group->share == 1)
		return (0.95);
	return ((1 + JITTER * (2 * random_unit(&s->seed) - 1)) / group->share);
}

void
schedule_next(struct schedule *s, struct seating *seating)
{
	*seating = s->pinned;
	sort_queue(s);
	for (unsigned i = 0; i < s->waiting; i++) {
		struct contender *group = s->queue[i];

		group->dues[s->planned] = group->due;
		if ((s->useful & ~seating->placement.counters.taken) != 0 &&
		    seating_add(seating, s->codes, group))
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
close_ranks(struct schedule *s)
{
	double cut = 0;

	sort_queue(s);
	for (unsigned i = 1; i < s->waiting; i++) {
		struct contender *group = s->queue[i];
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
	close_ranks(s);
	divide(s);
}

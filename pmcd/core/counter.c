/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "core/counter.h"

static RB_HEAD(counter_tree, counter) counters = RB_INITIALIZER(&counters);
static uint64_t round_number = 1;
static uint64_t patronage;

static int
compare(const struct counter *a, const struct counter *b)
{
	if (a->detached != b->detached)
		return (a->detached ? 1 : -1);
	if (a->tasks != b->tasks)
		return ((uintptr_t)a->tasks < (uintptr_t)b->tasks ? -1 : 1);
	if (a->cgroup != b->cgroup)
		return ((uintptr_t)a->cgroup < (uintptr_t)b->cgroup ? -1 : 1);
	if (a->sampler != b->sampler)
		return ((uintptr_t)a->sampler < (uintptr_t)b->sampler ? -1 : 1);
	if (a->size != b->size)
		return (a->size < b->size ? -1 : 1);
	return (memcmp(a->members, b->members, a->size * sizeof(*a->members)));
}

RB_PROTOTYPE(counter_tree, counter, node, compare)
RB_GENERATE(counter_tree, counter, node, compare)

static struct counter *
find_or_create(const struct source *source, const struct target *target,
    const struct encoding *members, unsigned size)
{
	struct counter *counter, *twin;

	counter = calloc(1, sizeof(*counter) + size * sizeof(*members));
	if (counter == NULL)
		return (NULL);
	counter->source = source;
	counter->cgroup = target->cgroup;
	counter->tasks = target->tasks;
	counter->sampler = target->sampler;
	counter->detached = target->detached;
	counter->size = size;
	counter->members =
	    memcpy(counter + 1, members, size * sizeof(*members));
	if ((twin = RB_INSERT(counter_tree, &counters, counter)) == NULL)
		return (counter);
	free(counter);
	return (twin);
}

static struct patron *
find_patron(const struct lane *lane, uid_t user)
{
	for (unsigned i = 0; i < lane->npatrons; i++)
		if (lane->patrons[i].user == user)
			return (&lane->patrons[i]);
	return (NULL);
}

static unsigned
shared_size(const struct counter *counter, uid_t user)
{
	return (
	    user != 0 && counter->tasks == NULL && counter->sampler == NULL ?
		counter->size :
		0);
}

static int
add_holder(struct lane *lane, uid_t user, struct fault *fault)
{
	struct patron *patron = find_patron(lane, user);

	if (patron == NULL) {
		patron = reallocarray(
		    lane->patrons, lane->npatrons + 1, sizeof(*patron));
		if (patron == NULL)
			return (fail_memory(fault));
		lane->patrons = patron;
		patron += lane->npatrons++;
		*patron = (struct patron){ .user = user };
		patronage += shared_size(lane->counter, user);
	}
	patron->holders++;
	lane->holders++;
	return (0);
}

static void
free_lane(struct lane *lane)
{
	for (unsigned i = 0; i < lane->npatrons; i++)
		patronage -= shared_size(lane->counter, lane->patrons[i].user);
	free(lane->patrons);
	free(lane);
}

static int
hold_lane(struct share *share, int cpu, struct refusal *refusal)
{
	struct counter *counter = share->counter;
	struct lane **lanes, *lane;

	if (cpu >= counter->nlanes) {
		lanes = reallocarray(counter->lanes, cpu + 1, sizeof(*lanes));
		if (lanes == NULL)
			return (fail_memory(&refusal->fault));
		counter->lanes = lanes;
		while (counter->nlanes <= cpu)
			lanes[counter->nlanes++] = NULL;
	}
	if (counter->lanes[cpu] != NULL)
		return (add_holder(
		    counter->lanes[cpu], share->user, &refusal->fault));
	if ((lane = calloc(1, sizeof(*lane))) == NULL)
		return (fail_memory(&refusal->fault));
	lane->counter = counter;
	lane->cpu = cpu;
	if (add_holder(lane, share->user, &refusal->fault) == -1 ||
	    counter->source->open(lane, refusal) == -1) {
		free_lane(lane);
		return (-1);
	}
	counter->lanes[cpu] = lane;
	return (0);
}

static void
drop_lane(struct lane *lane, uid_t user)
{
	struct patron *patron = find_patron(lane, user);

	if (--patron->holders == 0) {
		*patron = lane->patrons[--lane->npatrons];
		patronage -= shared_size(lane->counter, user);
	}
	if (--lane->holders > 0)
		return;
	lane->counter->source->close(lane);
	lane->counter->lanes[lane->cpu] = NULL;
	free_lane(lane);
}

/* Undoes a join that got as far as a CPU, exclusive. */
static void
leave_below(struct share *share, int limit)
{
	struct counter *counter = share->counter;

	CPUS_FOREACH(cpu, share->cpus) {
		if (cpu >= limit)
			break;
		drop_lane(counter->lanes[cpu], share->user);
	}
	LIST_REMOVE(share, link);
	share->counter = NULL;
	if (LIST_EMPTY(&counter->shares)) {
		RB_REMOVE(counter_tree, &counters, counter);
		free(counter->lanes);
		free(counter);
	}
}

int
counter_join(struct share *share, const struct source *source,
    const struct target *target, const struct encoding *members, unsigned size,
    struct refusal *refusal)
{
	share->counter = find_or_create(source, target, members, size);
	if (share->counter == NULL)
		return (fail_memory(&refusal->fault));
	LIST_INSERT_HEAD(&share->counter->shares, share, link);
	CPUS_FOREACH(cpu, share->cpus) {
		if (hold_lane(share, cpu, refusal) == -1) {
			leave_below(share, cpu);
			return (-1);
		}
	}
	return (0);
}

void
counter_leave(struct share *share)
{
	leave_below(share, CPUS_MAX);
}

void
counter_run(struct share *share, bool run)
{
	const struct source *source = share->counter->source;

	CPUS_FOREACH(cpu, share->cpus) {
		struct lane *lane = share->counter->lanes[cpu];
		struct patron *patron = find_patron(lane, share->user);
		bool changed =
		    run ? patron->runners++ == 0 : --patron->runners == 0;

		if (run ? lane->runners++ == 0 : --lane->runners == 0)
			source->run(lane, run);
		else if (changed && source->reshare != NULL)
			source->reshare(lane);
	}
}

void
counter_blame(struct counter *counter)
{
	counter->blamed = round_number;
}

bool
counter_is_blamed(const struct counter *counter)
{
	return (counter->blamed == round_number);
}

struct probe *
counter_probe(const struct counter *counter, unsigned member)
{
	if (counter->sampler == NULL)
		return (NULL);
	return (&counter->sampler->probes[counter->members[member].probe]);
}

int
counter_retune(struct counter *counter, struct fault *fault)
{
	const struct source *source = counter->source;

	for (int cpu = 0; source->retune != NULL && cpu < counter->nlanes;
	     cpu++)
		if (counter->lanes[cpu] != NULL &&
		    source->retune(counter->lanes[cpu], fault) == -1)
			return (-1);
	return (source->commit(fault));
}

/* Undoes a plugging that got as far as a CPU, exclusive. */
static void
unplug_below(struct counter *counter, int limit)
{
	for (int cpu = 0; cpu < limit; cpu++) {
		struct lane *lane = counter->lanes[cpu];

		if (lane != NULL && lane->runners > 0)
			counter->source->run(lane, false);
		if (lane != NULL)
			counter->source->close(lane);
	}
	counter->source = &no_source;
}

void
counter_unplug(struct counter *counter)
{
	unplug_below(counter, counter->nlanes);
}

int
counter_plug(
    struct counter *counter, const struct source *source, struct fault *fault)
{
	struct refusal refusal;

	counter->source = source;
	for (int cpu = 0; cpu < counter->nlanes; cpu++) {
		struct lane *lane = counter->lanes[cpu];

		if (lane != NULL && source->open(lane, &refusal) == -1) {
			*fault = refusal.fault;
			unplug_below(counter, cpu);
			return (-1);
		}
		if (lane != NULL && lane->runners > 0)
			source->run(lane, true);
	}
	return (0);
}

struct counter *
counter_next(struct counter *counter)
{
	counter = counter == NULL ? RB_MIN(counter_tree, &counters) :
				    RB_NEXT(counter_tree, &counters, counter);
	/* The detached ones sort last. */
	return (counter == NULL || counter->detached ? NULL : counter);
}

uint64_t
counter_patronage(void)
{
	return (patronage);
}

void
counter_expire(void)
{
	round_number++;
}

uint64_t
counter_round(void)
{
	return (round_number);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Shares event groups between sessions, and counts the references to them. */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "core/event_group.h"

static RB_HEAD(group_tree, event_group) groups = RB_INITIALIZER(&groups);
static uint64_t generation = 1;

void (*event_group_on_suspend)(void);

static int
compare(const struct event_group *a, const struct event_group *b)
{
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

RB_PROTOTYPE(group_tree, event_group, node, compare)
RB_GENERATE(group_tree, event_group, node, compare)

static struct event_group *
find_or_create(const struct source *source, const struct target *target,
    const struct encoding *members, unsigned size)
{
	struct event_group *group, *existing;

	group = calloc(1, sizeof(*group) + size * sizeof(*members));
	if (group == NULL)
		return (NULL);
	group->source = source;
	group->cgroup = target->cgroup;
	group->tasks = target->tasks;
	group->sampler = target->sampler;
	group->size = size;
	group->members = memcpy(group + 1, members, size * sizeof(*members));
	if ((existing = RB_INSERT(group_tree, &groups, group)) == NULL)
		return (group);
	free(group);
	return (existing);
}

static struct user_ref *
find_user_ref(const struct instance *instance, uid_t user)
{
	for (unsigned i = 0; i < instance->nuser_refs; i++)
		if (instance->user_refs[i].user == user)
			return (&instance->user_refs[i]);
	return (NULL);
}

/* A user pays once for a shared instance, however many references it has. */
static int
add_holder(
    struct instance *instance, const struct group_ref *ref, struct fault *fault)
{
	struct user_ref *user_ref = find_user_ref(instance, ref->user);
	const struct event_group *group = instance->group;

	if (user_ref == NULL) {
		user_ref = reallocarray(instance->user_refs,
		    instance->nuser_refs + 1, sizeof(*user_ref));
		if (user_ref == NULL)
			return (fail_memory(fault));
		instance->user_refs = user_ref;
		user_ref += instance->nuser_refs++;
		*user_ref = (struct user_ref){ .user = ref->user };
		if (group->tasks == NULL && group->sampler == NULL)
			user_ref->charged = ref->shared_descriptors;
		if (user_ref->charged != NULL)
			*user_ref->charged += group->size;
	}
	user_ref->holders++;
	instance->holders++;
	return (0);
}

static void
remove_holder(struct instance *instance, uid_t user)
{
	struct user_ref *user_ref = find_user_ref(instance, user);

	assert(user_ref != NULL && user_ref->holders > user_ref->runners);
	instance->holders--;
	if (--user_ref->holders > 0)
		return;
	if (user_ref->charged != NULL) {
		assert(*user_ref->charged >= instance->group->size);
		*user_ref->charged -= instance->group->size;
	}
	*user_ref = instance->user_refs[--instance->nuser_refs];
}

static void
free_instance(struct instance *instance)
{
	assert(instance->holders == 0 && instance->runners == 0);
	assert(instance->nuser_refs == 0);
	free(instance->user_refs);
	free(instance);
}

static int
hold_instance(struct group_ref *ref, int cpu, struct refusal *refusal)
{
	struct event_group *group = ref->group;
	struct instance **instances, *instance;

	if (cpu >= group->ninstances) {
		instances =
		    reallocarray(group->instances, cpu + 1, sizeof(*instances));
		if (instances == NULL)
			return (fail_memory(&refusal->fault));
		group->instances = instances;
		while (group->ninstances <= cpu)
			instances[group->ninstances++] = NULL;
	}
	if (group->instances[cpu] != NULL)
		return (
		    add_holder(group->instances[cpu], ref, &refusal->fault));
	instance =
	    calloc(1, sizeof(*instance) + group->size * sizeof(struct count));
	if (instance == NULL)
		return (fail_memory(&refusal->fault));
	instance->group = group;
	instance->cpu = cpu;
	if (add_holder(instance, ref, &refusal->fault) == 0) {
		if (group->source->open(instance, refusal) == 0) {
			group->instances[cpu] = instance;
			return (0);
		}
		remove_holder(instance, ref->user);
	}
	free_instance(instance);
	return (-1);
}

static void
release_instance(struct instance *instance, uid_t user)
{
	remove_holder(instance, user);
	if (instance->holders > 0)
		return;
	instance->group->source->close(instance);
	instance->group->instances[instance->cpu] = NULL;
	free_instance(instance);
}

/* Undoes a join on the CPUs below the limit. */
static void
leave_below(struct group_ref *ref, int limit)
{
	struct event_group *group = ref->group;

	CPUS_FOREACH(cpu, ref->cpus) {
		if (cpu >= limit)
			break;
		release_instance(group->instances[cpu], ref->user);
	}
	LIST_REMOVE(ref, link);
	ref->group = NULL;
	if (LIST_EMPTY(&group->refs)) {
		RB_REMOVE(group_tree, &groups, group);
		free(group->instances);
		free(group);
	}
}

int
event_group_join(struct group_ref *ref, const struct source *source,
    const struct target *target, const struct encoding *members, unsigned size,
    struct refusal *refusal)
{
	ref->group = find_or_create(source, target, members, size);
	if (ref->group == NULL)
		return (fail_memory(&refusal->fault));
	if (event_group_is_lost(ref->group) && source != &no_source &&
	    event_group_reopen(ref->group, source, &refusal->fault) == -1)
		return (-1);
	LIST_INSERT_HEAD(&ref->group->refs, ref, link);
	CPUS_FOREACH(cpu, ref->cpus) {
		if (hold_instance(ref, cpu, refusal) == -1) {
			leave_below(ref, cpu);
			return (-1);
		}
	}
	return (0);
}

void
event_group_leave(struct group_ref *ref)
{
	leave_below(ref, CPUS_MAX);
}

static void
run_instance(struct instance *instance, uid_t user, bool run)
{
	const struct source *source = instance->group->source;
	struct user_ref *user_ref = find_user_ref(instance, user);
	bool changed =
	    run ? user_ref->runners++ == 0 : --user_ref->runners == 0;

	assert(user_ref->runners <= user_ref->holders);
	if (run ? instance->runners++ == 0 : --instance->runners == 0)
		source->run(instance, run);
	else if (changed && source->users_changed != NULL)
		source->users_changed(instance);
}

void
event_group_run(struct group_ref *ref, bool run)
{
	CPUS_FOREACH(cpu, ref->cpus)
		run_instance(ref->group->instances[cpu], ref->user, run);
}

int
event_group_add_cpu(
    struct group_ref *ref, int cpu, bool run, struct fault *fault)
{
	struct refusal refusal;

	if (event_group_is_lost(ref->group))
		return (fail(fault, FAULT_BUSY, "its counter is not open"));
	if (hold_instance(ref, cpu, &refusal) == -1) {
		*fault = refusal.fault;
		return (-1);
	}
	if (run)
		run_instance(ref->group->instances[cpu], ref->user, true);
	return (0);
}

void
event_group_remove_cpu(struct group_ref *ref, int cpu, bool running)
{
	if (running)
		run_instance(ref->group->instances[cpu], ref->user, false);
	release_instance(ref->group->instances[cpu], ref->user);
}

void
event_group_mark_conflict(struct event_group *group)
{
	group->conflict_generation = generation;
}

bool
event_group_conflicts(const struct event_group *group)
{
	return (group->conflict_generation == generation);
}

struct sample_event *
event_group_sample_event(const struct event_group *group, unsigned member)
{
	if (group->sampler == NULL)
		return (NULL);
	return (&group->sampler
		     ->sample_events[group->members[member].sample_event]);
}

void
event_group_gather(const struct event_group *group, const struct cpus *cpus)
{
	if (group->source->gather != NULL)
		group->source->gather(group, cpus);
}

const struct count *
event_group_read(struct instance *instance, unsigned member)
{
	static struct count total;
	const struct count *count;

	instance->generation = generation;
	if (instance->suspended)
		return (&instance->offsets[member]);
	count = instance->group->source->read(instance, member);
	if (!instance->has_offsets)
		return (count);
	total = instance->offsets[member];
	count_since(&total, count);
	return (&total);
}

/* Turns the instances' offsets into totals, or their totals into offsets. */
static void
flip_offsets(struct event_group *group, bool suspend)
{
	struct cpus cpus = { 0 };

	for (int cpu = 0; cpu < group->ninstances; cpu++)
		if (group->instances[cpu] != NULL &&
		    group->instances[cpu]->suspended != suspend)
			cpus_add(&cpus, cpu);
	generation_advance();
	if (cpus_count(&cpus) > 0)
		event_group_gather(group, &cpus);
	CPUS_FOREACH(cpu, &cpus) {
		struct instance *instance = group->instances[cpu];

		for (unsigned m = 0; m < group->size; m++)
			count_since(&instance->offsets[m],
			    group->source->read(instance, m));
		instance->suspended = suspend;
		instance->has_offsets = true;
	}
}

/* Closes the instances on the CPUs below the limit. */
static void
close_below(struct event_group *group, int limit)
{
	for (int cpu = 0; cpu < limit; cpu++) {
		struct instance *instance = group->instances[cpu];

		if (instance != NULL && instance->runners > 0)
			group->source->run(instance, false);
		if (instance != NULL)
			group->source->close(instance);
	}
	group->source = &no_source;
}

void
event_group_suspend(struct event_group *group, const char *cause)
{
	flip_offsets(group, true);
	close_below(group, group->ninstances);
	for (int cpu = 0; cpu < group->ninstances; cpu++)
		if (group->instances[cpu] != NULL)
			coverage_break(&group->instances[cpu]->coverage, cause);
	if (event_group_on_suspend != NULL)
		event_group_on_suspend();
}

int
event_group_attach(
    struct event_group *group, const struct source *source, struct fault *fault)
{
	struct refusal refusal;

	assert(event_group_is_lost(group));
	group->source = source;
	for (int cpu = 0; cpu < group->ninstances; cpu++) {
		struct instance *instance = group->instances[cpu];

		if (instance != NULL &&
		    source->open(instance, &refusal) == -1) {
			*fault = refusal.fault;
			close_below(group, cpu);
			return (-1);
		}
		if (instance != NULL && instance->runners > 0)
			source->run(instance, true);
	}
	return (0);
}

void
event_group_resume(struct event_group *group)
{
	flip_offsets(group, false);
	if (group->loss_logged)
		log_info(
		    "a lost counter is open again, on %s", group->source->name);
	group->loss_logged = false;
}

int
event_group_reopen(
    struct event_group *group, const struct source *source, struct fault *fault)
{
	struct fault ignored;

	if (event_group_attach(group, source, fault) == 0) {
		if (source->commit(fault) == 0) {
			event_group_resume(group);
			return (0);
		}
		close_below(group, group->ninstances);
	}
	source->commit(&ignored);
	return (-1);
}

struct event_group *
event_group_next(struct event_group *group)
{
	return (group == NULL ? RB_MIN(group_tree, &groups) :
				RB_NEXT(group_tree, &groups, group));
}

void
generation_advance(void)
{
	generation++;
}

uint64_t
generation_current(void)
{
	return (generation);
}

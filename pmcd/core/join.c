/* SPDX-License-Identifier: BSD-2-Clause */

/* Makes a session's rows, and joins the event groups that count them. */

#include <stdlib.h>
#include <string.h>

#include "core/join.h"

/* A group that follows tasks has one instance, whose number is 0. */
static const struct cpus only_instance = { { 1 } };

/* Rows that are to be counted as one event group. */
struct subgroup {
	unsigned rows[GROUP_MAX];
	unsigned size;
};

static int
mark_unsupported(struct row *row, const char *reason, struct fault *fault)
{
	row->unsupported = strdup(reason);
	return (row->unsupported == NULL ? fail_memory(fault) : 0);
}

/* Some PMUs serve a package or a kind of core, and count on those CPUs only. */
static int
limit_cpus(struct row *row, const struct cpus *allowed,
    const struct target *target, struct fault *fault)
{
	char list[CPUS_TEXT_MAX];
	struct fault why;

	if ((row->cpus = calloc(1, sizeof(*row->cpus))) == NULL)
		return (fail_memory(fault));
	CPUS_FOREACH(cpu, allowed)
		if (cpus_has(&target->cpus, cpu))
			cpus_add(row->cpus, cpu);
	if (cpus_count(row->cpus) > 0)
		return (0);
	fault_set(&why, FAULT_UNSUPPORTED,
	    "its PMU or kind of core counts only on CPUs %.200s; choose those, or all CPUs, as the target",
	    cpus_format(allowed, list));
	return (mark_unsupported(row, why.message, fault));
}

/* A detached target was one on tasks if it has no CPUs. */
static bool
is_on_tasks(const struct target *target)
{
	return (target->tasks != NULL ||
	    (target->detached && cpus_count(&target->cpus) == 0));
}

static int
fill_row(struct row *row, const struct event_spec *spec,
    const struct target *target, struct fault *fault)
{
	if ((row->name = strdup(spec->name)) == NULL ||
	    (spec->sum_name != NULL &&
		(row->sum_name = strdup(spec->sum_name)) == NULL))
		return (fail_memory(fault));
	row->instances = spec->instances;
	row->group = spec->group;
	row->is_duration = spec->encoding.class == EVENT_DURATION;
	row->scale = spec->scale;
	row->narrowed = spec->narrowed;
	memcpy(row->unit, spec->unit, sizeof(row->unit));
	if (spec->unsupported != NULL)
		return (mark_unsupported(row, spec->unsupported, fault));
	if (is_on_tasks(target) &&
	    (spec->encoding.codes[0].traits & CODE_PACKAGE) != 0)
		return (mark_unsupported(row,
		    "it counts for a whole package; choose all CPUs as the target",
		    fault));
	if (spec->cpus == NULL ||
	    (is_on_tasks(target) && spec->encoding.class == EVENT_CORE))
		return (0);
	return (limit_cpus(row, spec->cpus, target, fault));
}

static int
try_subgroup(struct session *session, const struct session_request *request,
    const struct subgroup *subgroup, struct refusal *refusal)
{
	struct group_ref *ref = &session->refs[session->nrefs];
	struct encoding members[GROUP_MAX];

	ref->session = session;
	ref->user = session->user;
	ref->shared_descriptors = request->shared_descriptors;
	ref->cpus = request->target.tasks != NULL ? &only_instance :
						    &session->target.cpus;
	for (unsigned i = 0; i < subgroup->size; i++) {
		members[i] = request->events->specs[subgroup->rows[i]].encoding;
		if (session->rows[subgroup->rows[i]].cpus != NULL)
			ref->cpus = session->rows[subgroup->rows[i]].cpus;
	}
	if (event_group_join(ref,
		members[0].class == EVENT_CORE ? request->hardware :
						 request->software,
		&request->target, members, subgroup->size, refusal) == -1)
		return (-1);
	ref->repeated = false;
	for (unsigned i = 0; i < session->nrefs; i++)
		ref->repeated |= session->refs[i].group == ref->group;
	session->nrefs++;
	for (unsigned i = 0; i < subgroup->size; i++) {
		session->rows[subgroup->rows[i]].ref = ref;
		session->rows[subgroup->rows[i]].member = i;
	}
	return (0);
}

/* Members that the machine cannot count drop out, and the rest go on. */
static int
join_subgroup(struct session *session, const struct session_request *request,
    struct subgroup *subgroup, struct fault *fault)
{
	while (subgroup->size > 0) {
		struct refusal refusal = { .member = 0 };
		unsigned *culprit;

		if (try_subgroup(session, request, subgroup, &refusal) == 0)
			break;
		if (refusal.fault.kind != FAULT_UNSUPPORTED) {
			*fault = refusal.fault;
			return (-1);
		}
		culprit = &subgroup->rows[refusal.member];
		if (mark_unsupported(&session->rows[*culprit],
			refusal.fault.message, fault) == -1)
			return (-1);
		memmove(culprit, culprit + 1,
		    (--subgroup->size - refusal.member) * sizeof(*culprit));
	}
	return (0);
}

/* A weak group that cannot be had whole is counted one event at a time. */
static int
join_or_split(struct session *session, const struct session_request *request,
    struct subgroup *subgroup, struct fault *fault)
{
	if (join_subgroup(session, request, subgroup, fault) == 0)
		return (0);
	if (!request->events->specs[subgroup->rows[0]].weak ||
	    (fault->kind != FAULT_BAD_EVENT && fault->kind != FAULT_BUSY))
		return (-1);
	for (unsigned i = 0; i < subgroup->size; i++) {
		struct subgroup alone = { { subgroup->rows[i] }, 1 };

		session->rows[subgroup->rows[i]].group = 0;
		if (join_subgroup(session, request, &alone, fault) == -1)
			return (-1);
	}
	return (0);
}

/*
 * A user's group becomes two event groups, one of its hardware events and one
 * of the rest, because the two can have different sources.
 */
static int
join_group(struct session *session, const struct session_request *request,
    unsigned first, struct fault *fault)
{
	const struct event_list *events = request->events;
	struct subgroup subgroups[2] = { 0 };
	unsigned size = 0;

	for (unsigned r = first; r < events->count;
	     r = event_next_member(events, r)) {
		uint32_t class = events->specs[r].encoding.class;
		struct subgroup *subgroup = &subgroups[class == EVENT_CORE];

		if (++size > GROUP_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "a group holds at most %d events; split it",
			    GROUP_MAX));
		if (session->rows[r].unsupported == NULL &&
		    class != EVENT_DURATION)
			subgroup->rows[subgroup->size++] = r;
	}
	if (join_or_split(session, request, &subgroups[0], fault) == -1)
		return (-1);
	return (join_or_split(session, request, &subgroups[1], fault));
}

int
join_groups(struct session *session, const struct session_request *request,
    struct fault *fault)
{
	const struct event_spec *specs = request->events->specs;
	unsigned count = (unsigned)request->events->count;

	while (session->nrows < count) {
		unsigned r = session->nrows++;

		if (fill_row(&session->rows[r], &specs[r], &request->target,
			fault) == -1)
			return (-1);
	}
	if (request->target.detached || request->target.delegated)
		return (0);
	for (unsigned r = 0; r < count; r++)
		if (event_leads(request->events, r) &&
		    join_group(session, request, r, fault) == -1)
			return (-1);
	return (0);
}

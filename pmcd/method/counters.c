/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The method counters.list: the shared event groups and, with the module, what
 * is on each hardware counter.  A caller sees only what its access to the
 * sessions allows.
 */

#include <stdlib.h>

#include "core/counter_names.h"
#include "access/access.h"
#include "method/session_list.h"
#include "rpc/params.h"
#include "source/counter_map.h"

/* One row of a running session, and where it is counted. */
struct use {
	struct counter_use where;
	const struct client_session *cs;
	const struct row *row;
};

/*
 * If the event has been named, a hidden session is left out of its clients,
 * since listing it would show what it counts.
 */
static void
write_client(struct call *call, const struct client_session *cs, bool named)
{
	if (named && !registry_may_read(cs, call->conn))
		return;
	jw_object(&call->result, NULL);
	list_write_identity(&call->result, cs, call->conn);
	jw_object_end(&call->result);
}

static void
write_cpus(struct buf *out, const struct cpus *cpus)
{
	char list[CPUS_TEXT_MAX];

	jw_string(out, "cpus", cpus_format(cpus, list));
}

/* Writes what is counted and where, if the caller may see any of its users. */
static bool
write_events_and_target(struct call *call, const struct event_group *group)
{
	const struct group_ref *ref, *shown = NULL;
	const struct client_session *owner;
	struct buf *out = &call->result;
	struct cpus cpus = { 0 };
	uint64_t descriptors = 0;

	LIST_FOREACH(ref, &group->refs, link) {
		if (!registry_may_read(ref->session->owner, call->conn))
			continue;
		shown = ref;
		cpus_add_all(&cpus, ref->cpus);
	}
	if (shown == NULL)
		return (false);
	owner = shown->session->owner;
	list_write_events(out, shown->session, shown);
	if (group->tasks != NULL || group->cgroup != NULL) {
		jw_raw(out, "target", owner->target);
	} else {
		jw_object(out, "target");
		write_cpus(out, &cpus);
		jw_object_end(out);
	}
	CPUS_FOREACH(cpu, &cpus)
		descriptors +=
		    group->source->descriptors(group->instances[cpu]);
	jw_number(out, "descriptors", descriptors);
	return (true);
}

static void
write_group(struct call *call, const struct event_group *group)
{
	struct buf *out = &call->result;
	const struct group_ref *ref;
	bool named;

	jw_object(out, NULL);
	jw_string(out, "source", group->source->name);
	named = write_events_and_target(call, group);
	jw_array(out, "clients");
	LIST_FOREACH(ref, &group->refs, link)
		write_client(call, ref->session->owner, named);
	jw_array_end(out);
	jw_object_end(out);
}

/* Returns how many there are, and fills in the list if one is given. */
static size_t
find_uses(struct counter_map *map, struct use *uses)
{
	size_t count = 0;

	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs)) {
		const struct session *session = cs->session;

		for (unsigned r = 0; session->running && r < session->nrows;
		     r++) {
			const struct row *row = &session->rows[r];

			if (!counter_map_covers(row->ref))
				continue;
			if (uses != NULL)
				uses[count] =
				    (struct use){ counter_map_find(map,
						      row->ref, row->member),
					    cs, row };
			count++;
		}
	}
	return (count);
}

static int
compare_uses(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	if (a->where.slot != b->where.slot)
		return (a->where.slot < b->where.slot ? -1 : 1);
	return ((a->cs->id > b->cs->id) - (a->cs->id < b->cs->id));
}

static void
begin_counter(struct buf *out, uint64_t counters, const char *state)
{
	char names[COUNTER_LIST_MAX];

	jw_object(out, NULL);
	jw_string(out, "counter", counter_list(counters, names));
	jw_string(out, "state", state);
}

/* Writes the one line for all the uses of a slot. */
static void
write_used(struct call *call, const struct counter_map *map,
    const struct use *uses, size_t count)
{
	struct buf *out = &call->result;
	const struct use *shown = NULL;
	struct cpus cpus = { 0 };
	uint64_t counters = 0;
	bool rotating = false;

	for (const struct use *use = uses; use < uses + count; use++) {
		counters |= use->where.counters;
		rotating |= use->where.rotating;
		if (!registry_may_read(use->cs, call->conn))
			continue;
		if (shown == NULL || shown->where.select == 0)
			shown = use;
		cpus_add_all(&cpus, counter_map_cpus(map, use->row->ref));
	}
	begin_counter(out, counters,
	    counters == 0 ? "waiting" :
		rotating  ? "rotating" :
			    "counting");
	if (shown != NULL) {
		write_cpus(out, &cpus);
		jw_string(out, "event", shown->row->name);
		if (shown->where.select != 0)
			jw_hex(out, "select", shown->where.select);
	}
	jw_array(out, "clients");
	for (size_t i = 0; i < count; i++)
		if (i == 0 || uses[i].cs != uses[i - 1].cs)
			write_client(call, uses[i].cs, shown != NULL);
	jw_array_end(out);
	jw_object_end(out);
}

static void
write_unused(const struct unused_counter *counter, void *arg)
{
	struct call *call = arg;
	struct buf *out = &call->result;

	begin_counter(out, counter->counters, counter->state);
	write_cpus(out, &counter->cpus);
	if (counter->select != 0 &&
	    access_has(&call->conn->peer, RIGHT_ALL_USERS))
		jw_hex(out, "select", counter->select);
	jw_array(out, "clients");
	jw_array_end(out);
	jw_object_end(out);
}

static void
write_hardware(struct call *call, struct counter_map *map)
{
	size_t count = find_uses(map, NULL), end;
	struct use *uses = calloc(count + 1, sizeof(*uses));
	struct buf *out = &call->result;

	if (uses == NULL) {
		out->failed = true;
		return;
	}
	find_uses(map, uses);
	qsort(uses, count, sizeof(*uses), compare_uses);
	jw_array(out, "hardware");
	for (size_t first = 0; first < count; first = end) {
		for (end = first + 1; end < count &&
		     uses[end].where.slot == uses[first].where.slot;
		     end++)
			continue;
		write_used(call, map, &uses[first], end - first);
	}
	counter_map_unused(map, write_unused, call);
	jw_array_end(out);
	free(uses);
}

/* A session on tasks has no owner until it is attached. */
static bool
is_listed(const struct event_group *group)
{
	return (!event_group_is_lost(group) &&
	    LIST_FIRST(&group->refs)->session->owner != NULL);
}

int
method_counters_list(struct call *call)
{
	struct counter_map map;

	jw_array(&call->result, "counters");
	for (struct event_group *group = event_group_next(NULL);
	     group != NULL && !call->result.failed;
	     group = event_group_next(group))
		if (is_listed(group))
			write_group(call, group);
	jw_array_end(&call->result);
	if (param_flag(call->params, "hardware", true) &&
	    counter_map_init(&map))
		write_hardware(call, &map);
	return (0);
}

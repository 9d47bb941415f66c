/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes the labels of a cgroup set's members, and the set's health, as JSON.
 */

#include "core/cgroup_labels.h"
#include "rpc/json_writer.h"
#include "session/cgroup_json.h"

void
cgroup_write_identity(struct buf *out, const struct cgroup_member *m,
    const struct reading *reading)
{
	jw_string(out, "cgroup", m->name);
	jw_count(out, "epoch", reading->epoch);
	jw_count(out, "elapsed_ns", reading->elapsed_ns);
}

/* A rest has none of what the members within it have. */
static bool
is_nested(const struct cgroup_member *m)
{
	while ((m = m->outer) != NULL)
		if (m->kind != MEMBER_REST)
			return (true);
	return (false);
}

static void
write_label(struct buf *out, const char *key, const char *text)
{
	jw_optional(out, key, text[0] != '\0' ? text : NULL);
}

void
cgroup_write_entry(
    struct buf *out, struct cgroup_member *m, const struct reading *reading)
{
	struct cgroup_labels labels;

	cgroup_member_find_nesting(m->cs->parent->set);
	cgroup_labels_of(m->path, &labels);
	jw_object(out, NULL);
	cgroup_write_identity(out, m, reading);
	jw_flag(out, "rest", m->kind == MEMBER_REST);
	jw_flag(out, "removed", m->removed_at != 0);
	jw_flag(out, "nested", is_nested(m));
	write_label(out, "unit", labels.unit);
	write_label(out, "pod_uid", labels.pod_uid);
	write_label(out, "container_id", labels.container_id);
	jw_object_end(out);
}

/* The kernel can refuse a cgroup that is made again, as it can a new one. */
static bool
lacks_counters(const struct session *session)
{
	for (unsigned i = 0; i < session->nrefs; i++) {
		const struct group_ref *ref = &session->refs[i];
		unsigned descriptors = 0;

		CPUS_FOREACH(cpu, ref->cpus)
			descriptors += ref->group->source->descriptors(
			    ref->group->instances[cpu]);
		if (descriptors == 0)
			return (true);
	}
	return (false);
}

struct health {
	size_t matched, opened, failed;
	const char *reason;
};

static void
add_to_health(struct health *health, const struct cgroup_set *set,
    const struct cgroup_member *m)
{
	bool is_match = m->kind != MEMBER_REST;

	health->matched += is_match;
	if (m->failed) {
		health->failed++;
		health->reason = set->fault.message;
	} else if (m->cs != NULL && lacks_counters(m->cs->session)) {
		health->failed++;
		if (health->reason == NULL)
			health->reason = "a cgroup has lost its counters; "
					 "pmcd's log says why";
	} else {
		health->opened += is_match && m->cs != NULL;
	}
}

void
cgroup_write_summary(struct buf *out, struct cgroup_set *set, struct buf *list)
{
	struct health health = { .failed = set->search_failed,
		.reason = set->search_failed ? set->fault.message : NULL };

	for (struct cgroup_member *m = cgroup_member_next(set, NULL); m != NULL;
	     m = cgroup_member_next(set, m))
		if (m->removed_at == 0)
			add_to_health(&health, set, m);
	if (health.reason == NULL && health.matched + set->nremoved == 0)
		health.reason = "no cgroup matches; paths start at the cgroup2 "
				"root, as in /proc/PID/cgroup";
	jw_object(out, "cgroups");
	jw_number(out, "matched", health.matched);
	jw_number(out, "opened", health.opened);
	jw_number(out, "failed", health.failed);
	jw_optional(out, "reason", health.reason);
	jw_array(out, "list");
	buf_move(out, list);
	jw_array_end(out);
	jw_object_end(out);
}

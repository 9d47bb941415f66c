/* SPDX-License-Identifier: BSD-2-Clause */

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "os/cgroup.h"
#include "os/machine.h"
#include "os/process.h"
#include "proto/json.h"
#include "session/declaration.h"
#include "session/persist.h"
#include "session/restore.h"
#include "source/backend.h"

#define NOT_COUNTED "it was not being counted before pmcd last restarted"

/* Standing sessions, until the configuration asks for them. */
static struct state *unclaimed;
static size_t nunclaimed;

static json_t *
member(const struct state *state, const char *key)
{
	return (json_object_get(state->description, key));
}

static bool
is_this_boot(const struct state *state)
{
	return (strcmp(json_string_value(member(state, "boot")),
		    persist_boot()) == 0);
}

static void
forget(struct state *state)
{
	json_decref(state->description);
	free(state->counts);
}

static struct cpus
saved_cpus(const struct state *state)
{
	struct fault ignored;
	struct cpus cpus;

	if (cpus_parse(&cpus, json_string_value(member(state, "cpus")),
		&ignored) == -1)
		return ((struct cpus){ 0 });
	return (cpus);
}

/* Where a row was saved: its own place if that has its name, another, or -1. */
static int
saved_place(const struct state *state, unsigned r, const char *name)
{
	for (unsigned i = 0; i < state->file.rows; i++) {
		unsigned place = (r + i) % state->file.rows;
		const char *saved = json_string_value(
		    json_array_get(member(state, "rows"), place));

		if (saved != NULL && strcmp(saved, name) == 0)
			return ((int)place);
	}
	return (-1);
}

static bool
was_counted(const struct state *state, int place)
{
	json_t *unsupported;
	size_t i;

	json_array_foreach(member(state, "unsupported"), i, unsupported)
		if (json_integer_value(unsupported) == place)
			return (false);
	return (place != -1);
}

/* CPUs may have come or gone, and a metric may now need other events. */
static void
copy_totals(struct session *session, const struct state *state)
{
	struct cpus before = saved_cpus(state);
	unsigned columns[CPUS_MAX] = { 0 }, next = 1;

	CPUS_FOREACH(cpu, &before)
		if (next < state->file.width)
			columns[cpu] = next++;
	for (unsigned r = 0; r < session->nrows; r++) {
		int place = saved_place(state, r, session->rows[r].name);
		struct count *mark = &session->baselines[r * session->width];
		const struct count *saved;

		if (place == -1)
			continue;
		saved = &state->counts[(size_t)place * state->file.width];
		*mark++ = saved[0];
		CPUS_FOREACH(cpu, &session->target.cpus) {
			if (session->width > 1 && columns[cpu] != 0)
				*mark = saved[columns[cpu]];
			mark++;
		}
	}
}

/* A row that was unsupported or absent has missed the session's past. */
static void
mark_newcomers(
    struct session *session, const struct state *state, uint64_t past_ns)
{
	for (unsigned r = 0; past_ns > 0 && r < session->nrows; r++) {
		const struct row *row = &session->rows[r];
		struct count *baselines =
		    &session->baselines[r * session->width];

		if (row->unsupported != NULL ||
		    was_counted(state, saved_place(state, r, row->name)))
			continue;
		for (unsigned i = 0; i < session->width; i++) {
			if (baselines[i].enabled_ns == 0)
				baselines[i].enabled_ns = past_ns;
			count_gap(&baselines[i], NOT_COUNTED);
		}
	}
}

/* Gives a stopped session its past.  Returns whether it was running. */
static bool
restore(struct client_session *entry, const struct state *state)
{
	const struct state_mark *mark = &state->mark;
	struct session *session = entry->session;
	bool running = (mark->flags & MARK_RUNNING) != 0;
	uint64_t now = machine_now();
	bool missed = running && (mark->flags & MARK_EXITED) == 0;

	session->begun = running || (mark->flags & MARK_BEGUN) != 0;
	entry->idle = (mark->flags & MARK_IDLE) != 0;
	if (!is_this_boot(state)) {
		/* The saved epoch may not be the last, if the power failed. */
		session->epoch = registry_serial();
		/* One that cannot resume must not pass for an exact zero. */
		session->begun &= !running;
		return (running);
	}
	copy_totals(session, state);
	session->epoch = mark->epoch;
	session->clock = mark->elapsed_ns;
	entry->read_at = mark->read_at < now ? mark->read_at : now;
	entry->gap_ns = mark->gap_ns;
	if (missed && now > mark->time_ns)
		entry->gap_ns += now - mark->time_ns;
	for (size_t i = 0; (missed || entry->gap_ns > 0) &&
	     i < (size_t)session->nrows * session->width;
	     i++)
		count_gap(&session->baselines[i], reading_restart_gap);
	mark_newcomers(session, state, mark->elapsed_ns + entry->gap_ns);
	return (running);
}

static void
resume(struct client_session *entry)
{
	struct fault fault;

	if (session_start(entry->session, machine_now(), &fault) == -1)
		log_warn("session %" PRIu64 " stays stopped: %s", entry->id,
		    fault.message);
}

/* The saved tasks that are still the same ones. */
static json_t *
survivors(const struct state *state)
{
	json_t *ids = json_array(), *task;
	size_t i;

	json_array_foreach(member(state, "tasks"), i, task) {
		json_t *id = json_array_get(task, 0);
		json_int_t birth = json_integer_value(json_array_get(task, 1));

		if (birth != 0 &&
		    process_birth((pid_t)json_integer_value(id)) ==
			(uint64_t)birth)
			json_array_append(ids, id);
	}
	return (ids);
}

/* They are checked again afterwards, as a number may change hands meanwhile. */
static struct client_session *
open_on_survivors(const struct errand *errand, const struct state *state,
    json_t *params, struct fault *fault)
{
	json_t *asked = json_object_get(params, "target");
	const char *key = json_object_get(asked, "pid") != NULL ? "pid" : "tid";
	json_t *before = survivors(state), *after, *ours = json_copy(params);
	struct client_session *entry = NULL;
	char *spelled;

	fault_set(fault, FAULT_NO_TARGET, "its processes have ended");
	if (json_array_size(before) > 0 && json_equal(ours, params) &&
	    json_object_set_new(
		ours, "target", json_pack("{sO}", key, before)) == 0)
		entry = errand_open(errand, ours, fault);
	after = survivors(state);
	if (entry != NULL && !json_equal(before, after)) {
		registry_close(entry);
		entry = NULL;
	}
	/* The client's own numbers are the ones to show. */
	if (entry != NULL && (spelled = proto_json_dump(asked, 0)) != NULL) {
		free(entry->target);
		entry->target = spelled;
	}
	json_decref(before);
	json_decref(after);
	json_decref(ours);
	return (entry);
}

static int
read_peer(struct peer *peer, json_t *saved)
{
	json_int_t uid, gid, capabilities, user_namespace;
	json_t *groups;

	if (json_unpack(saved, "{sIsIsosIsI}", "uid", &uid, "gid", &gid,
		"groups", &groups, "capabilities", &capabilities,
		"user_namespace", &user_namespace) == -1)
		return (-1);
	*peer = (struct peer){ .uid = (uid_t)uid,
		.gid = (gid_t)gid,
		.groups = calloc(json_array_size(groups) + 1, sizeof(gid_t)),
		.capabilities = (uint64_t)capabilities,
		.user_namespace = (ino_t)user_namespace };
	for (size_t i = 0; peer->groups != NULL && i < json_array_size(groups);
	     i++)
		peer->groups[peer->ngroups++] =
		    (gid_t)json_integer_value(json_array_get(groups, i));
	return (0);
}

/* A session whose target cannot be had again still has its totals to show. */
static int
reopen(struct errand errand, struct state *state, struct fault *fault)
{
	json_t *params = member(state, "params");
	bool on_tasks =
	    json_object_get(json_object_get(params, "target"), "pid") != NULL ||
	    json_object_get(json_object_get(params, "target"), "tid") != NULL;
	struct cpus cpus = saved_cpus(state);
	struct client_session *entry;
	bool running;

	if (on_tasks && !is_this_boot(state)) {
		log_info("session %" PRIu64
			 " ended with its processes, at the reboot",
		    errand.id);
		state_remove(&state->file);
		return (0);
	}
	if (is_this_boot(state))
		errand.former = cpus;
	entry = on_tasks ? open_on_survivors(&errand, state, params, fault) :
			   errand_open(&errand, params, fault);
	if (entry == NULL) {
		log_info("session %" PRIu64
			 " keeps its totals but counts no more: %s",
		    errand.id, fault->message);
		errand.detached = &cpus;
		if ((entry = errand_open(&errand, params, fault)) == NULL)
			return (-1);
	}
	running = restore(entry, state);
	if (errand.detached != NULL && on_tasks)
		entry->session->ended_at = machine_now();
	else if (errand.detached == NULL && running)
		resume(entry);
	persist_begin(entry, params, &errand.peer, NULL);
	return (0);
}

static void
revive_own(struct state *state)
{
	struct errand errand = { .id = state->file.id };
	struct fault fault = { .message = "its description is incomplete" };

	if (read_peer(&errand.peer, member(state, "peer")) == 0 &&
	    json_is_string(json_object_get(member(state, "params"), "name")) &&
	    json_object_set_new(
		member(state, "params"), "start", json_string("manual")) == 0) {
		errand.owner = errand.peer.uid;
		if (reopen(errand, state, &fault) == 0)
			fault.message[0] = '\0';
	}
	if (fault.message[0] != '\0') {
		fault_set(&fault, FAULT_INTERNAL, "cannot be reopened (%s)",
		    fault.message);
		state_set_aside(&state->file, fault.message);
	}
	peer_free(&errand.peer);
}

/* Sessions write to the folder, so none is opened until it has been read. */
static void
receive(struct state *state)
{
	struct state *more =
	    reallocarray(unclaimed, nunclaimed + 1, sizeof(*more));

	if (more != NULL)
		unclaimed = more;
	if (!json_is_string(member(state, "boot")) ||
	    !json_is_string(member(state, "cpus")))
		state_set_aside(&state->file, "has an incomplete description");
	else if (more == NULL)
		state_set_aside(&state->file, "does not fit in memory");
	else {
		unclaimed[nunclaimed++] = *state;
		return;
	}
	forget(state);
}

static int
compare_ages(const void *left, const void *right)
{
	const struct state *a = left, *b = right;

	return ((a->file.id > b->file.id) - (a->file.id < b->file.id));
}

/* Whether it has hardware events on a cgroup that is still there. */
static bool
needs_perf(const struct state *state)
{
	const json_t *params = member(state, "params");
	const char *path = json_string_value(
	    json_object_get(json_object_get(params, "target"), "cgroup"));
	struct cgroup *cgroup;
	struct fault ignored;
	bool hardware;

	if (path == NULL || (cgroup = cgroup_open(path, &ignored)) == NULL)
		return (false);
	cgroup_close(cgroup);
	return (
	    declaration_check(params, &hardware, &ignored) == 0 && hardware);
}

/* The oldest come first, as they did for the counters that they pinned. */
void
revive_all(void)
{
	size_t kept = 0;

	state_load_all(receive);
	if (nunclaimed > 0)
		qsort(unclaimed, nunclaimed, sizeof(*unclaimed), compare_ages);
	for (size_t i = 0; i < nunclaimed; i++)
		if (needs_perf(&unclaimed[i]))
			backend_need_perf(true);
	for (size_t i = 0; i < nunclaimed; i++) {
		if (json_is_string(member(&unclaimed[i], "standing"))) {
			unclaimed[kept++] = unclaimed[i];
			continue;
		}
		revive_own(&unclaimed[i]);
		forget(&unclaimed[i]);
	}
	nunclaimed = kept;
}

struct client_session *
revive_standing(
    struct errand errand, json_t *params, const char *key, struct fault *fault)
{
	struct state *state = NULL;
	struct client_session *entry = NULL;
	json_t *copy;

	for (size_t i = 0; state == NULL && i < nunclaimed; i++)
		if (strcmp(json_string_value(member(&unclaimed[i], "standing")),
			key) == 0)
			state = &unclaimed[i];
	errand.id = state != NULL ? state->file.id : 0;
	if (state != NULL && is_this_boot(state))
		errand.former = saved_cpus(state);
	/* Opening respells a list of CPUs, and a reload must find no change. */
	copy = json_deep_copy(params);
	/* jansson leaves out of a copy what it has no memory for. */
	if (json_equal(copy, params))
		entry = errand_open(&errand, copy, fault);
	else
		(void)fail_memory(fault);
	json_decref(copy);
	if (entry == NULL)
		return (NULL);
	/* Its name comes back with other totals, so its epoch must never. */
	entry->session->epoch = entry->id;
	if (state != NULL) {
		restore(entry, state);
		forget(state);
		*state = unclaimed[--nunclaimed];
	}
	resume(entry);
	persist_begin(entry, NULL, NULL, key);
	return (entry);
}

void
revive_finish(bool remove)
{
	while (nunclaimed > 0) {
		struct state *state = &unclaimed[--nunclaimed];

		if (remove)
			state_remove(&state->file);
		forget(state);
	}
	free(unclaimed);
	unclaimed = NULL;
}

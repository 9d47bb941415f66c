/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Recreates sessions from their state files, and gives them their saved totals.
 */

#include <inttypes.h>
#include <stdlib.h>

#include "access/access.h"
#include "base/log.h"
#include "os/machine.h"
#include "os/process.h"
#include "session/cgroup_set.h"
#include "session/description.h"
#include "session/persist.h"
#include "session/restore.h"
#include "session/saved_peer.h"
#include "session/standing_parse.h"
#include "session/update.h"
#include "source/backend.h"

#define NOT_COUNTED "it was not being counted before pmcd last restarted"

/* Standing sessions and members of cgroup sets wait here to be claimed. */
static struct state **unclaimed;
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
		    description_boot()) == 0);
}

static void
free_state(struct state *state)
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

/*
 * Finds a row among the saved ones, trying its own index first.  -1 if absent.
 */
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

/*
 * Arranges the saved totals as the session's rows and CPUs now are.  CPUs may
 * have come or gone, and a metric may now need other events.
 */
static void
arrange_totals(struct count *totals, const struct session *session,
    const struct state *state)
{
	struct cpus before = saved_cpus(state);
	unsigned columns[CPUS_MAX] = { 0 }, next = 1;

	CPUS_FOREACH(cpu, &before)
		if (next < state->file.width)
			columns[cpu] = next++;
	for (unsigned r = 0; r < session->nrows; r++) {
		int place = saved_place(state, r, session->rows[r].name);
		struct count *total = &totals[r * session->width];
		const struct count *saved;

		if (place == -1)
			continue;
		saved = &state->counts[(size_t)place * state->file.width];
		*total++ = saved[0];
		CPUS_FOREACH(cpu, &session->target.cpus) {
			if (session->width > 1 && columns[cpu] != 0)
				*total = saved[columns[cpu]];
			total++;
		}
	}
}

/* A row that was unsupported or absent before has missed the session's past. */
static void
mark_new_rows(struct count *totals, const struct session *session,
    const struct state *state, uint64_t past_ns)
{
	for (unsigned r = 0; past_ns > 0 && r < session->nrows; r++) {
		const struct row *row = &session->rows[r];
		struct count *line = &totals[r * session->width];

		if (row->unsupported != NULL ||
		    was_counted(state, saved_place(state, r, row->name)))
			continue;
		for (unsigned i = 0; i < session->width; i++) {
			if (line[i].enabled_ns == 0)
				line[i].enabled_ns = past_ns;
			count_gap(&line[i], NOT_COUNTED);
		}
	}
}

/* Gives a new, stopped session its past.  Returns whether it was running. */
static bool
restore_totals(struct client_session *cs, const struct state *state, bool ended)
{
	const struct state_status *status = &state->status;
	struct session *session = cs->session;
	bool running = (status->flags & STATE_RUNNING) != 0;
	bool missed = running && (status->flags & STATE_EXITED) == 0;
	bool begun = (status->flags & STATE_BEGUN) != 0;
	uint64_t now = machine_now();
	struct count *totals;

	cs->idle = (status->flags & STATE_IDLE) != 0;
	recent_restart(&cs->recent);
	if (!is_this_boot(state)) {
		/*
		 * The saved epoch may not be the last, if the power failed.  A
		 * session that cannot resume must not pass for an exact zero.
		 */
		session_restore(session,
		    (struct session_past){ .epoch = registry_serial(),
			.begun = begun && !running });
		return (running);
	}
	totals = session_restore(session,
	    (struct session_past){ .epoch = status->epoch,
		.elapsed_ns = status->elapsed_ns,
		.ended_at = ended ? now : 0,
		.begun = begun || (running && !session->released) });
	cs->had_target = begun;
	arrange_totals(totals, session, state);
	cs->read_at = status->read_at < now ? status->read_at : now;
	cs->gap_ns = status->gap_ns;
	if (missed && now > status->time_ns)
		cs->gap_ns += now - status->time_ns;
	for (size_t i = 0; (missed || cs->gap_ns > 0) &&
	     i < (size_t)session->nrows * session->width;
	     i++)
		count_gap(&totals[i], reading_restart_gap);
	mark_new_rows(totals, session, state, status->elapsed_ns + cs->gap_ns);
	return (running);
}

static void
resume(struct client_session *cs)
{
	struct fault fault;

	if (session_start(cs->session, machine_now(), &fault) == -1)
		log_warn("session %" PRIu64 " stays stopped: %s", cs->id,
		    fault.message);
}

/* A file without "since" is older than that member, but its id is a time. */
static struct birth_mark
saved_since(const struct state *state)
{
	uint64_t now_us = registry_serial();
	json_int_t birth;
	int last_pid;

	if (json_unpack(member(state, "since"), "[Ii]", &birth, &last_pid) == 0)
		return ((struct birth_mark){ (uint64_t)birth, last_pid });
	return (process_birth_mark(
	    now_us > state->file.id ? (now_us - state->file.id) * 1000 : 0));
}

static int
sort_tasks(
    struct saved_tasks *saved, const struct state *state, struct fault *fault)
{
	json_t *task;
	size_t i;

	json_array_foreach(member(state, "tasks"), i, task) {
		pid_t id = (pid_t)json_integer_value(json_array_get(task, 0));
		json_int_t born_by =
		    json_integer_value(json_array_get(task, 1));
		uint64_t birth = id > 0 ? process_birth(id) : UINT64_MAX;

		if (born_by > 0 && birth <= (uint64_t)born_by &&
		    tasks_append(birth > 0 ? &saved->alive : &saved->dead,
			(struct task){ id, id }, fault) == -1)
			return (-1);
	}
	return (0);
}

/* Attaches to the saved tasks that live on, and to what they have started. */
static struct client_session *
create_on_survivors(
    struct session_spec *spec, const struct state *state, struct fault *fault)
{
	struct saved_tasks saved = { .since = saved_since(state),
		.known_at = state->status.time_ns };
	struct client_session *cs = NULL;

	/* A file without "since" lists no children, so all are unknown. */
	if (member(state, "known_at") != NULL || member(state, "since") == NULL)
		saved.known_at =
		    (uint64_t)json_integer_value(member(state, "known_at"));
	if ((state->status.flags & STATE_EXITED) != 0)
		fault_set(fault, FAULT_NO_TARGET, "its processes have ended");
	else if (sort_tasks(&saved, state, fault) == 0)
		cs = session_create(spec, &saved, fault);
	free(saved.alive.list);
	free(saved.dead.list);
	return (cs);
}

static int
recreate(struct session_spec *spec, struct state *state, struct fault *fault)
{
	json_t *params = member(state, "params");
	struct client_session *cs;
	bool on_tasks, ended;
	char *description;

	spec->literal_cgroup = member(state, "patterns") == NULL;
	if (spec_parse(spec, params, fault) == -1)
		return (-1);
	on_tasks = target_is_tasks(&spec->target);
	if (on_tasks && !is_this_boot(state)) {
		log_info("session %" PRIu64
			 " ended with its processes, at the reboot",
		    spec->id);
		state_remove(&state->file);
		return (0);
	}
	spec->start = START_MANUAL;
	if (is_this_boot(state))
		spec->former_cpus = saved_cpus(state);
	cs = on_tasks ? create_on_survivors(spec, state, fault) :
			session_create(spec, NULL, fault);
	ended = on_tasks && cs == NULL && fault->kind == FAULT_NO_TARGET;
	/* A session whose target is gone still has its totals to show. */
	if (cs == NULL) {
		log_info("session %" PRIu64
			 " keeps its totals but counts no more: %s",
		    spec->id, fault->message);
		spec->detached = true;
		spec->former_cpus = saved_cpus(state);
		if ((cs = session_create(spec, NULL, fault)) == NULL)
			return (-1);
	}
	if (restore_totals(cs, state, ended) && !spec->detached)
		resume(cs);
	description = description_write(cs, params, spec->peer, NULL);
	/* The next daemon may succeed in attaching. */
	if (on_tasks && spec->detached && !ended)
		description =
		    description_keep_tasks(description, state->description);
	update_begin_saving(cs, description);
	return (0);
}

static void
restore_users_session(struct state *state)
{
	struct fault fault = { .message = "its description is incomplete" };
	json_t *params = member(state, "params");
	struct peer peer = { 0 };
	struct session_spec spec = { .peer = &peer, .id = state->file.id };
	int result = -1;

	if (saved_peer_read(&peer, member(state, "peer")) == 0 &&
	    param_string(params, "name") != NULL &&
	    params_check("session.open", spec_params, params, &fault) == 0)
		result = (spec.user = user_hold(access_user(&peer))) != NULL ?
		    recreate(&spec, state, &fault) :
		    fail_memory(&fault);
	if (result == -1) {
		fault_set(&fault, FAULT_INTERNAL, "cannot be reopened (%s)",
		    fault.message);
		state_set_aside(&state->file, fault.message);
	}
	if (spec.user != NULL)
		user_release(spec.user);
	spec_free(&spec);
	peer_free(&peer);
}

/* Sessions write to the folder, so none is opened until it has been read. */
static void
receive(struct state *state)
{
	struct state **more =
	    reallocarray(unclaimed, nunclaimed + 1, sizeof(*more));

	if (more != NULL)
		unclaimed = more;
	if (!json_is_string(member(state, "boot")) ||
	    !json_is_string(member(state, "cpus")))
		state_set_aside(&state->file, "has an incomplete description");
	else if (more == NULL ||
	    (more[nunclaimed] = malloc(sizeof(*state))) == NULL)
		state_set_aside(&state->file, "does not fit in memory");
	else {
		*unclaimed[nunclaimed++] = *state;
		return;
	}
	free_state(state);
}

static int
compare_ages(const void *left, const void *right)
{
	const struct state *a = *(struct state *const *)left;
	const struct state *b = *(struct state *const *)right;

	return ((a->file.id > b->file.id) - (a->file.id < b->file.id));
}

/* Whether it has hardware events on a cgroup. */
static bool
needs_perf(const struct state *state)
{
	const json_t *params = member(state, "params");
	struct fault ignored;
	bool hardware;

	return (json_object_get(json_object_get(params, "target"), "cgroup") !=
		NULL &&
	    standing_parse_check(params, NULL, &hardware, &ignored) == 0 &&
	    hardware);
}

static const char *
key_of(const struct state *state)
{
	return (json_string_value(member(state, "standing")));
}

/* The oldest come first, so that they get their pinned counters back. */
void
restore_all(void)
{
	size_t kept = 0;

	state_load_all(receive);
	if (nunclaimed > 0)
		qsort(unclaimed, nunclaimed, sizeof(*unclaimed), compare_ages);
	for (size_t i = 0; i < nunclaimed; i++)
		if (needs_perf(unclaimed[i]))
			backend_need_perf(true);
	for (size_t i = 0; i < nunclaimed; i++) {
		if (key_of(unclaimed[i]) != NULL) {
			unclaimed[kept++] = unclaimed[i];
			continue;
		}
		restore_users_session(unclaimed[i]);
		restore_release(unclaimed[i], false);
	}
	nunclaimed = kept;
	for (struct client_session *cs = registry_next(NULL); cs != NULL;
	     cs = registry_next(cs))
		if (cs->set != NULL)
			cgroup_set_step(cs->set);
}

/* Returns the count of the unclaimed if none has the key. */
static size_t
find_key(const char *key)
{
	size_t i = 0;

	while (i < nunclaimed && strcmp(key_of(unclaimed[i]), key) != 0)
		i++;
	return (i);
}

struct state *
restore_take(const char *key)
{
	size_t i = find_key(key);
	struct state *state;

	if (i == nunclaimed)
		return (NULL);
	state = unclaimed[i];
	unclaimed[i] = unclaimed[--nunclaimed];
	return (state);
}

void
restore_offer(const char *prefix,
    bool (*claim)(void *, const char *key, struct state *), void *arg)
{
	size_t len = strlen(prefix);

	for (size_t i = nunclaimed; i-- > 0;) {
		const char *key = key_of(unclaimed[i]);

		if (strncmp(key, prefix, len) == 0 && key[len] == ' ' &&
		    is_this_boot(unclaimed[i]) &&
		    claim(arg, key + len + 1, unclaimed[i]))
			unclaimed[i] = unclaimed[--nunclaimed];
	}
}

void
restore_release(struct state *state, bool remove)
{
	if (state == NULL)
		return;
	if (remove)
		state_remove(&state->file);
	free_state(state);
	free(state);
}

struct client_session *
restore_create(
    struct session_spec *spec, const struct state *state, struct fault *fault)
{
	struct client_session *cs;

	spec->id = state != NULL ? state->file.id : 0;
	if (state != NULL && is_this_boot(state))
		spec->former_cpus = saved_cpus(state);
	if ((cs = session_create(spec, NULL, fault)) == NULL)
		return (NULL);
	if (state != NULL)
		restore_totals(cs, state, false);
	else
		/* An earlier one may have had this name, but not this id. */
		session_restore(
		    cs->session, (struct session_past){ .epoch = cs->id });
	return (cs);
}

struct client_session *
restore_standing(struct session_spec *spec, struct fault *fault)
{
	size_t i = find_key(spec->key);
	struct client_session *cs =
	    restore_create(spec, i < nunclaimed ? unclaimed[i] : NULL, fault);

	if (cs == NULL)
		return (NULL);
	restore_release(restore_take(spec->key), false);
	resume(cs);
	update_begin_saving(cs, description_write(cs, NULL, NULL, spec->key));
	if (cs->set != NULL)
		cgroup_set_step(cs->set);
	return (cs);
}

void
restore_finish(bool remove)
{
	while (nunclaimed > 0)
		restore_release(unclaimed[--nunclaimed], remove);
	free(unclaimed);
	unclaimed = NULL;
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Saves a named session's description and totals in its state file. */

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "os/machine.h"
#include "os/process.h"
#include "proto/json.h"
#include "session/persist.h"

/* How long to wait before trying again after a failed save. */
#define RETRY_NS NS_PER_S

struct saved_session {
	struct state_file file;
	uint64_t failed_at; /* 0 unless the last attempt failed */
	char description[];
};

static unsigned nfailing;

unsigned
persist_unsaved(void)
{
	return (nfailing);
}

const char *
persist_boot(void)
{
	static char id[BOOT_ID_SIZE];

	if (id[0] == '\0')
		process_boot_id(id);
	return (id);
}

/* Appends an item, or else discards the whole list. */
static void
append(json_t **list, json_t *item)
{
	if (json_array_append_new(*list, item) == -1) {
		json_decref(*list);
		*list = NULL;
	}
}

static json_t *
describe_peer(const struct peer *peer)
{
	json_t *groups = json_array();

	for (size_t i = 0; i < peer->ngroups; i++)
		append(&groups, json_integer(peer->groups[i]));
	return (json_pack("{sIsIsosIsI}", "uid", (json_int_t)peer->uid, "gid",
	    (json_int_t)peer->gid, "groups", groups, "capabilities",
	    (json_int_t)peer->capabilities, "user_namespace",
	    (json_int_t)peer->user_namespace));
}

/* A number and a start time identify a task until the machine reboots. */
static json_t *
describe_tasks(const struct tasks *tasks)
{
	json_t *list = json_array();
	pid_t last = 0;

	for (size_t i = 0; i < tasks->count; i++) {
		pid_t id =
		    tasks->whole ? tasks->list[i].pid : tasks->list[i].tid;

		if (id != last)
			append(&list,
			    json_pack("[iI]", (int)id,
				(json_int_t)process_birth(id)));
		last = id;
	}
	return (list);
}

static char *
describe(const struct client_session *cs, json_t *params,
    const struct peer *peer, const char *key)
{
	const struct session *session = cs->session;
	json_t *rows = json_array(), *unsupported = json_array(), *description;
	char cpus[CPUS_TEXT_MAX], *text = NULL;

	for (unsigned r = 0; r < session->nrows; r++) {
		append(&rows, json_string(session->rows[r].name));
		if (session->rows[r].unsupported != NULL)
			append(&unsupported, json_integer(r));
	}
	description = json_pack("{sssssososs*sO*so*so*}", "boot",
	    persist_boot(), "cpus", cpus_format(&session->target.cpus, cpus),
	    "rows", rows, "unsupported", unsupported, "standing", key, "params",
	    params, "peer", peer != NULL ? describe_peer(peer) : NULL, "tasks",
	    session->target.tasks != NULL ?
		describe_tasks(session->target.tasks) :
		NULL);
	/* json_pack() leaves out an optional member that it cannot make. */
	if (json_object_size(description) ==
	    4U + (key != NULL) + (params != NULL) + (peer != NULL) +
		(session->target.tasks != NULL))
		text = proto_json_dump(description, 0);
	json_decref(description);
	return (text);
}

void
persist_begin(struct client_session *cs, json_t *params,
    const struct peer *peer, const char *key)
{
	char *description;

	if (!state_is_open())
		return;
	description = describe(cs, params, peer, key);
	if (description != NULL)
		cs->saved =
		    calloc(1, sizeof(*cs->saved) + strlen(description) + 1);
	if (description == NULL || cs->saved == NULL) {
		log_warn("out of memory; a session will not outlast a restart");
	} else {
		memcpy(cs->saved->description, description,
		    strlen(description) + 1);
		cs->saved->file = (struct state_file){ .id = cs->id,
			.rows = cs->session->nrows,
			.width = cs->session->width };
		persist_checkpoint(cs);
	}
	free(description);
}

static struct state_status
status_of(const struct client_session *cs, const struct reading *reading)
{
	return ((struct state_status){ .time_ns = reading->time_ns,
	    .epoch = reading->epoch,
	    .elapsed_ns = reading->elapsed_ns,
	    .gap_ns = reading->gap_ns,
	    .read_at = cs->read_at,
	    .flags = (reading->running ? STATE_RUNNING : 0) |
		(reading->waiting == NULL ? STATE_BEGUN : 0) |
		(reading->exited ? STATE_EXITED : 0) |
		(reading->idle ? STATE_IDLE : 0) });
}

static void
set_failure(struct saved_session *saved, uint64_t time)
{
	nfailing += (time != 0) - (saved->failed_at != 0);
	saved->failed_at = time;
}

/* Losing a session at a restart is better than bringing back lower totals. */
static void
note_failure(struct saved_session *saved, uint64_t now)
{
	static uint64_t logged_at;

	if (logged_at == 0 || now - logged_at > 60 * NS_PER_S) {
		log_error(
		    "cannot save sessions in %s: %s; counting goes on, but "
		    "they may not outlast a restart",
		    state_path(), strerror(errno));
		logged_at = now;
	}
	state_remove(&saved->file);
	set_failure(saved, now);
}

void
persist_save(struct client_session *cs, const struct reading *reading)
{
	struct state_status status = status_of(cs, reading);
	struct saved_session *saved = cs->saved;

	if (saved == NULL)
		return;
	if (saved->file.header_size > 0) {
		if (state_save(&saved->file, &status, reading->counts,
			reading->width) == -1)
			note_failure(saved, reading->time_ns);
	} else if (saved->failed_at != 0 &&
	    reading->time_ns - saved->failed_at < RETRY_NS) {
		return;
	} else if (reading->width < saved->file.width) {
		/* A new file needs the values by CPU as well. */
		persist_checkpoint(cs);
	} else {
		set_failure(saved, 0);
		if (state_create(&saved->file, saved->description, &status,
			reading->counts) == -1)
			note_failure(saved, reading->time_ns);
	}
}

void
persist_checkpoint(struct client_session *cs)
{
	if (cs->saved != NULL)
		free(reading_take(cs, cs->session->width));
}

void
persist_end(struct client_session *cs, bool shutdown)
{
	if (cs->saved == NULL)
		return;
	set_failure(cs->saved, 0);
	if (shutdown)
		persist_checkpoint(cs);
	else
		state_remove(&cs->saved->file);
	set_failure(cs->saved, 0);
	free(cs->saved);
	cs->saved = NULL;
}

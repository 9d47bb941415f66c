/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "os/machine.h"
#include "os/process.h"
#include "proto/json.h"
#include "rpc/health.h"
#include "session/persist.h"

/* How long to leave a failing disk alone. */
#define RETRY_NS NS_PER_S

struct kept {
	struct state_file file;
	uint64_t failed_at; /* 0 unless the last attempt failed */
	char description[];
};

const char *
persist_boot(void)
{
	static char id[BOOT_ID_SIZE];

	if (id[0] == '\0')
		process_boot_id(id);
	return (id);
}

/* A list that lacks an item is no list. */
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

/* A number and a starting time name a task for as long as the machine is up. */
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
describe(const struct client_session *entry, json_t *params,
    const struct peer *peer, const char *key)
{
	const struct session *session = entry->session;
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
persist_begin(struct client_session *entry, json_t *params,
    const struct peer *peer, const char *key)
{
	char *description;

	if (!state_is_open())
		return;
	description = describe(entry, params, peer, key);
	if (description != NULL)
		entry->kept =
		    calloc(1, sizeof(*entry->kept) + strlen(description) + 1);
	if (description == NULL || entry->kept == NULL) {
		log_warn("out of memory; a session will not outlast a restart");
	} else {
		memcpy(entry->kept->description, description,
		    strlen(description) + 1);
		entry->kept->file = (struct state_file){ .id = entry->id,
			.rows = entry->session->nrows,
			.width = entry->session->width };
		persist_checkpoint(entry);
	}
	free(description);
}

static struct state_mark
mark_of(const struct client_session *entry, const struct reading *reading)
{
	return ((struct state_mark){ .time_ns = reading->time_ns,
	    .epoch = reading->epoch,
	    .elapsed_ns = reading->elapsed_ns,
	    .gap_ns = reading->gap_ns,
	    .read_at = entry->read_at,
	    .flags = (reading->running ? MARK_RUNNING : 0) |
		(reading->waiting == NULL ? MARK_BEGUN : 0) |
		(reading->exited ? MARK_EXITED : 0) |
		(reading->idle ? MARK_IDLE : 0) });
}

static void
set_failure(struct kept *kept, uint64_t time)
{
	health.unsaved += (time != 0) - (kept->failed_at != 0);
	kept->failed_at = time;
}

/* Losing a session at a restart is better than bringing back lower totals. */
static void
note_failure(struct kept *kept, uint64_t now)
{
	static uint64_t logged_at;

	if (logged_at == 0 || now - logged_at > 60 * NS_PER_S) {
		log_error(
		    "cannot save sessions in %s: %s; counting goes on, but "
		    "they may not outlast a restart",
		    state_path(), strerror(errno));
		logged_at = now;
	}
	state_remove(&kept->file);
	set_failure(kept, now);
}

void
persist_save(struct client_session *entry, const struct reading *reading)
{
	struct state_mark mark = mark_of(entry, reading);
	struct kept *kept = entry->kept;

	if (kept == NULL)
		return;
	if (kept->file.header_size > 0) {
		if (state_save(&kept->file, &mark, reading->counts,
			reading->width) == -1)
			note_failure(kept, reading->time_ns);
	} else if (kept->failed_at != 0 &&
	    reading->time_ns - kept->failed_at < RETRY_NS) {
		return;
	} else if (reading->width < kept->file.width) {
		/* A new file needs the values by CPU as well. */
		persist_checkpoint(entry);
	} else {
		set_failure(kept, 0);
		if (state_create(&kept->file, kept->description, &mark,
			reading->counts) == -1)
			note_failure(kept, reading->time_ns);
	}
}

void
persist_checkpoint(struct client_session *entry)
{
	if (entry->kept != NULL)
		free(reading_take(entry, entry->session->width));
}

void
persist_end(struct client_session *entry, bool shutdown)
{
	if (entry->kept == NULL)
		return;
	set_failure(entry->kept, 0);
	if (shutdown)
		persist_checkpoint(entry);
	else
		state_remove(&entry->kept->file);
	set_failure(entry->kept, 0);
	free(entry->kept);
	entry->kept = NULL;
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Describes a session in JSON, so that it can be opened again after a restart.
 */

#include <stdlib.h>

#include "os/process.h"
#include "proto/json.h"
#include "proto/value.h"
#include "session/description.h"
#include "session/persist.h"
#include "session/saved_peer.h"
#include "source/tracker.h"

const char *
description_boot(void)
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

static int
compare_pids(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return ((a->pid > b->pid) - (a->pid < b->pid));
}

/*
 * Each is saved with a time by which it had been born.  A task that has its
 * number later, and was born after that time, is some other task.
 */
static json_t *
describe_tasks(const struct tasks *tasks)
{
	json_int_t now = (json_int_t)process_birth_mark(0).birth;
	json_t *list;
	struct fault ignored;
	struct task *alive;
	size_t count;

	if (tracker_tasks(tasks->tracker, &alive, &count, &ignored) == -1)
		return (NULL);
	qsort(alive, count, sizeof(*alive), compare_pids);
	list = json_array();
	for (size_t i = 0; i < count; i++)
		if (!tasks->whole)
			append(
			    &list, json_pack("[iI]", (int)alive[i].tid, now));
		else if (i == 0 || alive[i].pid != alive[i - 1].pid)
			append(
			    &list, json_pack("[iI]", (int)alive[i].pid, now));
	free(alive);
	return (list);
}

static int
set_tasks(json_t *description, const struct client_session *cs)
{
	const struct tasks *tasks = cs->session->target.tasks;

	json_object_del(description, "known_at");
	if (cs->in_doubt &&
	    json_object_set_new(description, "known_at",
		json_integer((json_int_t)tasks->known_at)) == -1)
		return (-1);
	if (json_object_set_new(description, "tasks", describe_tasks(tasks)) ==
	    -1)
		return (-1);
	return (json_object_set_new(description, "since",
	    json_pack("[Ii]", (json_int_t)tasks->since.birth,
		(int)tasks->since.last_pid)));
}

/* Sets the members that can change, and consumes the description. */
static char *
finish(json_t *description, const struct client_session *cs)
{
	const struct target *target = &cs->session->target;
	char cpus[CPUS_TEXT_MAX], *text = NULL;

	if (json_object_set_new(description, "cpus",
		json_string(cpus_format(&target->cpus, cpus))) == 0 &&
	    (cs->set == NULL ||
		json_object_set_new(description, "patterns", json_true()) ==
		    0) &&
	    (target->tasks == NULL || set_tasks(description, cs) == 0))
		text = proto_json_dump(description, 0);
	json_decref(description);
	return (text);
}

char *
description_write(const struct client_session *cs, json_t *params,
    const struct peer *peer, const char *key)
{
	const struct session *session = cs->session;
	json_t *rows = json_array(), *unsupported = json_array(), *description;

	for (unsigned r = 0; r < session->nrows; r++) {
		append(&rows, json_string(session->rows[r].name));
		if (session->rows[r].unsupported != NULL)
			append(&unsupported, json_integer(r));
	}
	description = json_pack("{sssososs*sO*so*}", "boot", description_boot(),
	    "rows", rows, "unsupported", unsupported, "standing", key, "params",
	    params, "peer", peer != NULL ? saved_peer_write(peer) : NULL);
	/* json_pack() leaves out an optional member that it cannot make. */
	if (json_object_size(description) ==
	    3U + (key != NULL) + (params != NULL) + (peer != NULL))
		return (finish(description, cs));
	json_decref(description);
	return (NULL);
}

char *
description_update(const struct client_session *cs)
{
	const char *text = persist_description(cs);
	json_t *description = json_loads(text, 0, NULL);

	return (finish(description, cs));
}

char *
description_keep_tasks(char *text, json_t *old)
{
	static const char *const keys[] = { "tasks", "since", "known_at" };
	json_t *description = json_loads(text, 0, NULL), *value;
	int result = description == NULL ? -1 : 0;

	for (size_t i = 0; i < nitems(keys); i++)
		if ((value = json_object_get(old, keys[i])) != NULL)
			result |= json_object_set(description, keys[i], value);
	free(text);
	text = result == 0 ? proto_json_dump(description, 0) : NULL;
	json_decref(description);
	return (text);
}

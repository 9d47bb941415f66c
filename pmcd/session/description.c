/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Describes a session in JSON, so that it can be opened again after a restart.
 */

#include "os/process.h"
#include "proto/json.h"
#include "session/description.h"
#include "session/saved_peer.h"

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

char *
description_write(const struct client_session *cs, json_t *params,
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
	description =
	    json_pack("{sssssososs*sO*so*so*}", "boot", description_boot(),
		"cpus", cpus_format(&session->target.cpus, cpus), "rows", rows,
		"unsupported", unsupported, "standing", key, "params", params,
		"peer", peer != NULL ? saved_peer_write(peer) : NULL, "tasks",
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

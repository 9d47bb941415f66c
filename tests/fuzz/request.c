/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Requests, from the socket to the registers.  An input is a PMU model, and
 * then what root and a stranger say in turn.  "@" stands for the id of the
 * last session or snapshot that was opened.
 */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/value.h"
#include "rpc/buf.h"
#include "support/daemon.h"

#define LAST "\"@\""

static uint64_t last_id;

/* A whole line that is JSON and has an id is answered, under that id. */
static void
check_answered(const struct buf *line, const json_t *messages)
{
	json_t *request = json_loadb(
	    buf_bytes(line), buf_length(line), JSON_REJECT_DUPLICATES, NULL);
	const json_t *id = json_object_get(request, "id"), *message;
	size_t answers = 0, i;

	json_array_foreach(messages, i, message) {
		const json_t *its = json_object_get(message, "id");
		const json_t *result = json_object_get(message, "result");
		const json_t *opened = json_object_get(result, "session");

		if (opened == NULL)
			opened = json_object_get(result, "snapshot");
		answers += json_equal(id, its) || json_is_null(its);
		if (json_is_integer(opened))
			last_id = (uint64_t)json_integer_value(opened);
	}
	require(!json_is_integer(id) || answers == 1);
	json_decref(request);
}

static void
say_line(int client, struct fuzz_input *part)
{
	struct buf line = { 0 };
	json_t *messages;
	char id[PROTO_U64_SIZE], c = '\0';

	while (part->size > 0 && c != '\n') {
		if (part->size >= strlen(LAST) &&
		    memcmp(part->data, LAST, strlen(LAST)) == 0) {
			fuzz_number(part, strlen(LAST));
			buf_add(&line, id, proto_u64_format(id, last_id));
		} else {
			fuzz_take(part, &c, 1);
			buf_add(&line, &c, 1);
		}
	}
	if (c != '\n')
		buf_text(&line, "\n");
	messages = daemon_converse(client,
	    (struct fuzz_input){
		(const uint8_t *)buf_bytes(&line), buf_length(&line) });
	check_answered(&line, messages);
	json_decref(messages);
	buf_clear(&line);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	char *model = fuzz_model(&input);
	bool known = daemon_begin(model);
	int clients[2];

	free(model);
	if (!known)
		return (0);
	last_id = 0;
	clients[0] = daemon_connect(0);
	clients[1] = daemon_connect(FUZZ_STRANGER);
	for (int turn = 0; input.size > 0; turn++)
		for (struct fuzz_input part = fuzz_part(&input); part.size > 0;)
			say_line(clients[turn % 2], &part);
	daemon_end();
	close(clients[0]);
	close(clients[1]);
	return (0);
}

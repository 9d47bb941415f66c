/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/param.h>

#include <errno.h>

#include "base/log.h"
#include "os/machine.h"
#include "proto/json.h"
#include "rpc/health.h"
#include "method/table.h"
#include "rpc/rpc.h"

/* About what jansson's tree takes for each byte of a batch's text. */
#define BATCH_WEIGHT 16

/* From one long line to the next, in units of the time taken to parse it. */
#define SPACING 256
#define SPACE_MAX_NS (2 * NS_PER_S)

/*
 * A reply of this size is always let through, so that a user can recover.  It
 * needs no allocation, so a change that was made is never reported as failed.
 */
#define REPLY_MIN 4096

static void
write_id(struct buf *out, const json_t *id)
{
	buf_text(out, "{\"jsonrpc\":\"2.0\",\"id\":");
	if (id == NULL)
		buf_text(out, "null");
	else if (json_is_integer(id) && json_integer_value(id) >= 0)
		buf_number(out, (uint64_t)json_integer_value(id));
	else
		buf_json(out, id);
}

static void
write_error(struct buf *out, const json_t *id, const struct fault *fault)
{
	write_id(out, id);
	buf_text(out, ",\"error\":{\"code\":-");
	buf_number(out, (uint64_t)-fault_code(fault->kind));
	buf_text(out, ",\"message\":");
	buf_string(out, fault->message);
	buf_text(out, ",\"data\":{\"name\":");
	buf_string(out, fault_name(fault->kind));
	buf_text(out, "}}}");
}

void
rpc_refuse(struct buf *out, const struct fault *fault)
{
	write_error(out, NULL, fault);
	buf_text(out, "\n");
}

static bool
is_id(const json_t *id)
{
	return (json_is_string(id) || json_is_number(id) || json_is_null(id));
}

static int
check_envelope(json_t *request, struct fault *fault)
{
	const char *version =
	    json_string_value(json_object_get(request, "jsonrpc"));
	const json_t *id = json_object_get(request, "id");
	const json_t *params = json_object_get(request, "params");
	const char *mistake = NULL;

	if (!json_is_object(request))
		mistake = "a request must be a JSON object";
	else if (version == NULL || strcmp(version, "2.0") != 0)
		mistake = "a request needs \"jsonrpc\":\"2.0\"";
	else if (!json_is_string(json_object_get(request, "method")))
		mistake = "a request needs a \"method\" that is a string";
	else if (id != NULL && !is_id(id))
		mistake = "\"id\" must be a string, a number or null";
	else if (params != NULL && !json_is_object(params) &&
	    !json_is_array(params))
		mistake = "\"params\" must be an object";
	else if (json_object_size(request) >
	    2U + (id != NULL) + (params != NULL))
		mistake =
		    "a request has only \"jsonrpc\", \"id\", \"method\" and "
		    "\"params\"; put parameters in \"params\"";
	return (
	    mistake == NULL ? 0 : fail(fault, FAULT_REQUEST, "%s", mistake));
}

static size_t
reply_limit(const struct user *user)
{
	uint64_t room = user_room(user, QUOTA_BUFFERED);

	if (room == QUOTA_NONE)
		return (0);
	return (room > REPLY_MIN ? room : REPLY_MIN);
}

static int
invoke(struct call *call, json_t *request)
{
	const char *name =
	    json_string_value(json_object_get(request, "method"));

	call->params = json_object_get(request, "params");
	call->result.limit = reply_limit(call->conn->user);
	if (method_call(call, name) == -1) {
		log_debug("uid %u: %.40s: %s", (unsigned)call->conn->peer.uid,
		    name, call->fault.message);
		return (-1);
	}
	if (!call->result.failed)
		return (0);
	if (call->result.limit > 0 &&
	    user_may_take(call->conn->user, QUOTA_BUFFERED,
		call->result.limit + 1, &call->fault) == -1)
		return (-1);
	return (fail_memory(&call->fault));
}

/* The method writes its result straight into the reply. */
static int
write_reply(struct call *call, json_t *request, const char *open)
{
	struct buf *out = &call->result;
	size_t head;

	buf_text(out, open);
	write_id(out, json_object_get(request, "id"));
	buf_text(out, ",\"result\":");
	head = buf_length(out);
	if (out->failed)
		return (fail_memory(&call->fault));
	if (invoke(call, request) == -1)
		return (-1);
	out->limit = 0;
	buf_text(out, buf_length(out) == head ? "{}}" : "}");
	return (buf_reserve(out, 1) ? 0 : fail_memory(&call->fault));
}

/* Sends the reply between two marks, unless the request is a notification. */
static bool
answer(struct conn *conn, json_t *request, const char *open, const char *close)
{
	const json_t *id = json_object_get(request, "id");
	char room[REPLY_MIN];
	struct call call = { .conn = conn, .result = BUF_IN(room) };
	bool valid = check_envelope(request, &call.fault) == 0;
	bool done = valid && write_reply(&call, request, open) == 0;
	struct buf *out = &call.result;

	health.requests++;
	health.errors += !done;
	if (id == NULL && valid) {
		buf_clear(out);
		return (false);
	}
	if (!done) {
		buf_clear(out);
		*out = BUF_IN(room);
		buf_text(out, open);
		write_error(out, is_id(id) ? id : NULL, &call.fault);
	}
	buf_text(out, close);
	conn_send(conn, out);
	return (true);
}

void
rpc_continue(struct conn *conn)
{
	struct batch *batch = &conn->batch;
	char room[2];
	struct buf end = BUF_IN(room);

	batch->answered |=
	    answer(conn, json_array_get(batch->requests, batch->next),
		batch->answered ? "," : "[", "");
	/* Freeing a long batch all at once would keep others waiting. */
	json_array_set_new(batch->requests, batch->next++, json_null());
	if (batch->next < json_array_size(batch->requests))
		return;
	if (batch->answered)
		buf_text(&end, "]\n");
	conn_send(conn, &end);
	json_decref(batch->requests);
	*batch = (struct batch){ 0 };
}

static int
begin_batch(
    struct conn *conn, json_t *requests, size_t len, struct fault *fault)
{
	if (json_array_size(requests) == 0)
		return (fail(fault, FAULT_REQUEST,
		    "a batch needs at least one request"));
	if (len > REPLY_MIN &&
	    user_may_take(
		conn->user, QUOTA_BUFFERED, len * BATCH_WEIGHT, fault) == -1)
		return (-1);
	conn->batch.requests = json_incref(requests);
	conn->batch.weight = len * BATCH_WEIGHT;
	return (0);
}

static int
explain_syntax(const json_error_t *error, struct fault *fault)
{
	if (errno == ENOMEM)
		return (fail_memory(fault));
	return (fail(fault, FAULT_PARSE,
	    "the line is not valid JSON, at byte %d: %s", error->position,
	    error->text));
}

/*
 * Parsing cannot be cut short, so long lines are spaced out while others are
 * being served: then under one in a hundred of their requests waits for one.
 */
static json_t *
parse(struct conn *conn, const char *line, size_t len, json_error_t *error)
{
	bool paced = len > LONG_LINE && turn_is_shared();
	uint64_t began = paced ? machine_now() : 0;
	json_t *message = proto_json_load(
	    line, len, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, error);

	if (paced)
		conn->long_line_at = began +
		    MIN(SPACING * (machine_now() - began), SPACE_MAX_NS);
	return (message);
}

int
rpc_line(struct conn *conn, const char *line, size_t len, struct fault *fault)
{
	json_error_t error;
	json_t *message;
	int result = 0;

	if (len >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0) {
		line += 3;
		len -= 3;
	}
	while (len > 0 && line[len - 1] != '\0' &&
	    strchr(" \t\r\n", line[len - 1]) != NULL)
		len--;
	if (len == 0)
		return (0);
	if ((message = parse(conn, line, len, &error)) == NULL)
		return (explain_syntax(&error, fault));
	if (json_is_array(message))
		result = begin_batch(conn, message, len, fault);
	else
		answer(conn, message, "", "\n");
	json_decref(message);
	return (result);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Parses JSON-RPC requests and batches, dispatches them, and writes the
 * replies.
 */

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "proto/json.h"
#include "proto/text.h"
#include "rpc/rpc.h"

/* Roughly how many bytes jansson's tree takes for each byte of a batch. */
#define BATCH_WEIGHT 16

/*
 * A reply of this size is sent even to a user who is over quota, so that the
 * user can recover.  It needs no allocation, so a change that was made is never
 * reported as failed.
 */
#define REPLY_MIN 4096

struct rpc_hooks rpc_hooks;
struct rpc_stats rpc_stats;

static void
begin_reply(struct buf *out, const json_t *id)
{
	jw_object(out, NULL);
	jw_raw(out, "jsonrpc", "\"2.0\"");
	if (id == NULL)
		jw_null(out, "id");
	else if (json_is_integer(id) && json_integer_value(id) >= 0)
		jw_number(out, "id", (uint64_t)json_integer_value(id));
	else
		jw_value(out, "id", id);
}

static void
write_error(struct buf *out, const json_t *id, const struct fault *fault)
{
	char code[16];

	snprintf(code, sizeof(code), "%d", fault_code(fault->kind));
	begin_reply(out, id);
	jw_object(out, "error");
	jw_raw(out, "code", code);
	jw_string(out, "message", fault->message);
	jw_object(out, "data");
	jw_string(out, "name", fault_name(fault->kind));
	jw_object_end(out);
	jw_object_end(out);
	jw_object_end(out);
}

void
rpc_notification(struct buf *out, const char *method, uint64_t session)
{
	jw_object(out, NULL);
	jw_raw(out, "jsonrpc", "\"2.0\"");
	jw_string(out, "method", method);
	jw_object(out, "params");
	jw_number(out, "session", session);
}

void
rpc_notification_end(struct buf *out)
{
	jw_object_end(out);
	jw_object_end(out);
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
	uint64_t room = quota_room(user, QUOTA_BUFFERED);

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
	if (rpc_hooks.dispatch(call, name) == -1) {
		log_debug("uid %u: %.40s: %s", (unsigned)call->conn->peer.uid,
		    name, call->fault.message);
		return (-1);
	}
	if (!call->result.failed)
		return (0);
	if (call->result.limit > 0 &&
	    quota_check(call->conn->user, QUOTA_BUFFERED,
		call->result.limit + 1, &call->fault) == -1)
		return (-1);
	return (fail_memory(&call->fault));
}

/* The method's handler writes its result straight into the reply. */
static int
write_reply(struct call *call, json_t *request, const char *prefix)
{
	struct buf *out = &call->result;

	buf_text(out, prefix);
	begin_reply(out, json_object_get(request, "id"));
	jw_object(out, "result");
	if (out->failed)
		return (fail_memory(&call->fault));
	if (invoke(call, request) == -1)
		return (-1);
	out->limit = 0;
	jw_object_end(out);
	jw_object_end(out);
	return (buf_reserve(out, 1) ? 0 : fail_memory(&call->fault));
}

/*
 * Runs a request, and sends its reply between the prefix and the suffix.
 * Returns false for a notification, which gets no reply.
 */
static bool
answer(
    struct conn *conn, json_t *request, const char *prefix, const char *suffix)
{
	const json_t *id = json_object_get(request, "id");
	char room[REPLY_MIN];
	struct call call = { .conn = conn, .result = BUF_IN(room) };
	bool valid = check_envelope(request, &call.fault) == 0;
	bool done = valid && write_reply(&call, request, prefix) == 0;
	struct buf *out = &call.result;

	rpc_stats.requests++;
	rpc_stats.errors += !done;
	if (id == NULL && valid) {
		buf_clear(out);
		return (false);
	}
	if (!done) {
		buf_clear(out);
		*out = BUF_IN(room);
		buf_text(out, prefix);
		write_error(out, is_id(id) ? id : NULL, &call.fault);
	}
	buf_text(out, suffix);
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
	    quota_check(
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

int
rpc_line(struct conn *conn, const char *line, size_t len, struct fault *fault)
{
	size_t bom = proto_text_bom(line, len);
	json_error_t error;
	json_t *message;
	int result = 0;

	line += bom;
	len -= bom;
	while (len > 0 && line[len - 1] != '\0' &&
	    strchr(" \t\r\n", line[len - 1]) != NULL)
		len--;
	if (len == 0)
		return (0);
	message = proto_json_load(
	    line, len, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
	if (message == NULL)
		return (explain_syntax(&error, fault));
	if (json_is_array(message))
		result = begin_batch(conn, message, len, fault);
	else
		answer(conn, message, "", "\n");
	json_decref(message);
	return (result);
}

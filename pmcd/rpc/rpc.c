/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Parses JSON-RPC requests and batches, dispatches them, and writes the
 * replies.
 */

#include <sys/param.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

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

/* A line that is longer than this is parsed in steps of this many bytes. */
#define PARSE_STEP 4096
#define PARSE_FLAGS (JSON_DECODE_ANY | JSON_REJECT_DUPLICATES)

/* A request and its reply. */
struct exchange {
	struct call call;
	json_t *request;
	size_t weight; /* its charge to the user's buffered bytes */
	char room[REPLY_MIN];
};

struct rpc_hooks rpc_hooks;
struct rpc_stats rpc_stats;

/* jansson would take 6 ms to print an id as long as a line can be. */
static void
write_string_id(struct buf *out, const char *text)
{
	static const char bytes[] = "\"\\\b\f\n\r\t", names[] = "\"\\bfnrt";
	static const char digits[] = "0123456789ABCDEF";

	jw_raw(out, "id", "\"");
	for (;; text++) {
		const char *plain = text, *known;

		while ((unsigned char)*text >= ' ' && *text != '"' &&
		    *text != '\\')
			text++;
		buf_add(out, plain, (size_t)(text - plain));
		if (*text == '\0')
			break;
		if ((known = strchr(bytes, *text)) != NULL) {
			const char escape[] = { '\\', names[known - bytes] };

			buf_add(out, escape, sizeof(escape));
		} else {
			const char escape[] = { '\\', 'u', '0', '0',
				digits[*text >> 4], digits[*text & 0xf] };

			buf_add(out, escape, sizeof(escape));
		}
	}
	buf_text(out, "\"");
}

static void
begin_reply(struct buf *out, const json_t *id)
{
	jw_object(out, NULL);
	jw_raw(out, "jsonrpc", "\"2.0\"");
	if (id == NULL)
		jw_null(out, "id");
	else if (json_is_integer(id) && json_integer_value(id) >= 0)
		jw_number(out, "id", (uint64_t)json_integer_value(id));
	else if (json_is_string(id))
		write_string_id(out, json_string_value(id));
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

/* What a long request has written so far has been charged already. */
static size_t
reply_limit(const struct call *call)
{
	uint64_t room = quota_room(call->conn->user, QUOTA_BUFFERED);

	if (room == QUOTA_NONE)
		return (0);
	if (call->conn->unfinished != NULL)
		room += buf_length(&call->result);
	return (room > REPLY_MIN ? room : REPLY_MIN);
}

/* The method's handler writes its result straight into the reply. */
static int
invoke(struct call *call, const char *method)
{
	struct buf *out = &call->result;
	int result = -1;

	out->limit = reply_limit(call);
	if (!out->failed && (result = rpc_hooks.dispatch(call, method)) == -1) {
		log_debug("uid %u: %.40s: %s", (unsigned)call->conn->peer.uid,
		    method, call->fault.message);
		return (-1);
	}
	if (out->failed && out->limit > 0 &&
	    quota_check(call->conn->user, QUOTA_BUFFERED, out->limit + 1,
		&call->fault) == -1)
		return (-1);
	return (out->failed ? fail_memory(&call->fault) : result);
}

static void
release(struct exchange *ex)
{
	struct conn *conn = ex->call.conn;

	if (ex->call.state != NULL)
		ex->call.release(ex->call.state);
	buf_clear(&ex->call.result);
	if (conn->unfinished == ex) {
		conn->unfinished = NULL;
		json_decref(ex->request);
		free(ex);
	}
}

/* Moves an exchange off the stack, so that its handler can be called again. */
static int
keep(struct exchange *ex)
{
	struct exchange *kept = malloc(sizeof(*kept));

	if (kept == NULL)
		return (fail_memory(&ex->call.fault));
	*kept = *ex;
	if (kept->call.result.borrowed)
		kept->call.result.data = kept->room;
	json_incref(kept->request);
	kept->call.conn->unfinished = kept;
	return (CALL_AGAIN);
}

/* In a batch, the replies are the elements of one array. */
static void
begin_message(struct exchange *ex)
{
	const struct batch *batch = &ex->call.conn->batch;

	buf_clear(&ex->call.result);
	ex->call.result = BUF_IN(ex->room);
	if (batch->requests != NULL)
		buf_text(&ex->call.result, batch->answered ? "," : "[");
}

static void
send_reply(struct exchange *ex, bool succeeded)
{
	const json_t *id = json_object_get(ex->request, "id");
	struct conn *conn = ex->call.conn;
	struct buf *out = &ex->call.result;

	if (succeeded) {
		out->limit = 0;
		jw_object_end(out);
		jw_object_end(out);
		if (!(succeeded = buf_reserve(out, 1)))
			(void)fail_memory(&ex->call.fault);
	}
	if (!succeeded) {
		begin_message(ex);
		write_error(out, is_id(id) ? id : NULL, &ex->call.fault);
	}
	if (conn->batch.requests != NULL)
		conn->batch.answered = true;
	else
		buf_text(out, "\n");
	conn_send(conn, out);
}

/* Calls the handler once, and replies if that finishes the request. */
static void
run(struct exchange *ex)
{
	struct call *call = &ex->call;
	bool valid = check_envelope(ex->request, &call->fault) == 0;
	int result = -1;

	if (valid)
		result = invoke(call,
		    json_string_value(json_object_get(ex->request, "method")));
	if (result == CALL_AGAIN && call->conn->unfinished == NULL)
		result = keep(ex);
	if (result == CALL_AGAIN)
		return;
	rpc_stats.requests++;
	rpc_stats.errors += result == -1;
	/* A request without an id is a notification, and gets no reply. */
	if (!valid || json_object_get(ex->request, "id") != NULL)
		send_reply(ex, result == 0);
	release(ex);
}

static void
begin_request(struct conn *conn, json_t *request, size_t weight)
{
	struct exchange ex;

	ex.request = request;
	ex.weight = weight;
	ex.call = (struct call){ .conn = conn,
		.params = json_object_get(request, "params") };
	begin_message(&ex);
	begin_reply(&ex.call.result, json_object_get(request, "id"));
	jw_object(&ex.call.result, "result");
	run(&ex);
}

static void
continue_requests(struct conn *conn)
{
	struct batch *batch = &conn->batch;
	char room[2];
	struct buf end = BUF_IN(room);

	if (conn->unfinished != NULL) {
		run(conn->unfinished);
	} else {
		begin_request(
		    conn, json_array_get(batch->requests, batch->next), 0);
		/* Freeing a long batch at once would keep others waiting. */
		json_array_set_new(batch->requests, batch->next++, json_null());
	}
	if (conn->unfinished != NULL || batch->requests == NULL ||
	    batch->next < json_array_size(batch->requests))
		return;
	if (batch->answered)
		buf_text(&end, "]\n");
	conn_send(conn, &end);
	rpc_cancel(conn);
}

size_t
rpc_held_bytes(const struct conn *conn)
{
	const struct exchange *ex = conn->unfinished;

	return (conn->batch.weight +
	    (conn->parser != NULL ? proto_json_memory(conn->parser) : 0) +
	    (ex != NULL ? ex->weight + buf_length(&ex->call.result) : 0));
}

void
rpc_cancel(struct conn *conn)
{
	if (conn->parser != NULL)
		json_decref(proto_json_end(conn->parser, NULL));
	conn->parser = NULL;
	if (conn->unfinished != NULL)
		release(conn->unfinished);
	json_decref(conn->batch.requests);
	conn->batch = (struct batch){ 0 };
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

/* Begins on a line that has been parsed, and drops the reference to it. */
static int
begin_line(struct conn *conn, json_t *message, const json_error_t *error,
    size_t weight, struct fault *fault)
{
	int result = 0;

	if (message == NULL)
		return (explain_syntax(error, fault));
	if (json_is_array(message))
		result =
		    begin_batch(conn, message, (size_t)error->position, fault);
	else
		begin_request(conn, message, weight);
	json_decref(message);
	return (result);
}

static int
continue_parsing(struct conn *conn, struct fault *fault)
{
	size_t weight = proto_json_memory(conn->parser);
	json_error_t error;
	json_t *message;

	if (quota_check(conn->user, QUOTA_BUFFERED, 0, fault) == -1) {
		rpc_cancel(conn);
		return (-1);
	}
	if (proto_json_step(conn->parser, PARSE_STEP))
		return (0);
	message = proto_json_end(conn->parser, &error);
	conn->parser = NULL;
	/* The line is charged anew, as a batch or a request. */
	weight = MIN(weight, conn->charged);
	quota_refund(conn->user, QUOTA_BUFFERED, weight);
	conn->charged -= weight;
	return (begin_line(conn, message, &error, weight, fault));
}

void
rpc_continue(struct conn *conn)
{
	char room[REPLY_MIN];
	struct buf reply = BUF_IN(room);
	struct fault fault;

	if (conn->parser == NULL) {
		continue_requests(conn);
	} else if (continue_parsing(conn, &fault) == -1) {
		rpc_refuse(&reply, &fault);
		conn_send(conn, &reply);
	}
}

int
rpc_line(struct conn *conn, const char *line, size_t len, struct fault *fault)
{
	size_t bom = proto_text_bom(line, len);
	json_error_t error;
	json_t *message;

	line += bom;
	len -= bom;
	while (len > 0 && line[len - 1] != '\0' &&
	    strchr(" \t\r\n", line[len - 1]) != NULL)
		len--;
	if (len == 0)
		return (0);
	if (len > PARSE_STEP) {
		conn->parser = proto_json_begin(line, len, PARSE_FLAGS);
		return (conn->parser == NULL ? fail_memory(fault) : 0);
	}
	message = proto_json_load(line, len, PARSE_FLAGS, &error);
	return (begin_line(conn, message, &error, 0, fault));
}

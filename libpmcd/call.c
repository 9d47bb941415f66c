/* SPDX-License-Identifier: BSD-2-Clause */

/* Sends requests, and hands replies and notifications to the caller. */

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "libpmcd/io.h"
#include "libpmcd/json.h"
#include "libpmcd/spec.h"
#include "proto/value.h"

/* Takes the lock, and returns the cancellation state that leave() restores. */
static int
enter(struct pmcd *pmcd)
{
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&pmcd->lock);
	return (cancellation);
}

static void
leave(struct pmcd *pmcd, int cancellation)
{
	pthread_mutex_unlock(&pmcd->lock);
	pthread_setcancelstate(cancellation, NULL);
}

static int
put_request(struct pmcd *pmcd, int64_t id, const char *method, json_t *params)
{
	json_t *name, *json;
	char *text;
	size_t len;
	int result = 0;

	if ((name = libpmcd_json_string(method, "method")) == NULL)
		return (-1);
	json = json_pack("{s:s, s:I, s:o, s:O}", "jsonrpc", "2.0", "id",
	    (json_int_t)id, "method", name, "params", params);
	text = libpmcd_json_dump(json);
	json_decref(json);
	if (text == NULL)
		return (fail_memory());
	if ((len = strlen(text)) > (size_t)PROTO_LINE_MAX)
		result = fail(EMSGSIZE, "too-large",
		    "the request has %zu bytes, and pmcd takes at most %d", len,
		    PROTO_LINE_MAX);
	else if (libpmcd_stream_put(&pmcd->stream, text, len) == -1)
		result = fail_memory();
	free(text);
	return (result);
}

/* Takes the reference to the parameters. */
static struct request *
submit(struct pmcd *pmcd, const char *method, json_t *params)
{
	struct request *request = NULL;

	if (pmcd->broken.number != 0)
		libpmcd_error_raise(&pmcd->broken);
	else if ((request = calloc(1, sizeof(*request))) == NULL)
		(void)fail_memory();
	else if (put_request(pmcd, ++pmcd->last_id, method, params) == -1) {
		free(request);
		request = NULL;
	} else {
		request->id = pmcd->last_id;
		request->maps_copies = strcmp(method, "session.open") == 0 &&
		    libpmcd_spec_has_copies(params);
		if (strcmp(method, "session.close") == 0)
			request->closes = json_integer_value(
			    json_object_get(params, "session"));
		TAILQ_INSERT_TAIL(&pmcd->requests, request, link);
	}
	json_decref(params);
	return (request);
}

static struct pmcd_message *
await_reply(struct pmcd *pmcd, struct request *request)
{
	struct pmcd_message *reply = NULL;
	int ms = pmcd->timeout_ms;

	request->reply = &reply;
	libpmcd_io_wait(pmcd, &reply, ms);
	if (reply != NULL)
		return (reply);
	request->reply = NULL;
	request->abandoned = true;
	if (pmcd->broken.number != 0)
		libpmcd_error_raise(&pmcd->broken);
	else
		(void)fail(
		    ETIMEDOUT, "timeout", "pmcd did not answer in %d ms", ms);
	return (NULL);
}

static struct pmcd_message *
exchange(struct pmcd *pmcd, const char *method, json_t *params, bool as_text)
{
	struct pmcd_message *reply = NULL;
	struct request *request;
	int cancellation = enter(pmcd);

	if ((request = submit(pmcd, method, params)) != NULL) {
		request->as_text = as_text && !request->maps_copies;
		reply = await_reply(pmcd, request);
	}
	leave(pmcd, cancellation);
	if (reply != NULL && libpmcd_message_check(reply) == -1) {
		pmcd_message_free(reply);
		return (NULL);
	}
	return (reply);
}

struct pmcd_message *
libpmcd_exchange(struct pmcd *pmcd, const char *method, json_t *params)
{
	return (exchange(pmcd, method, params, false));
}

/* One fetch runs at a time, so the last descriptors to come are its reply's. */
struct pmcd_message *
libpmcd_fetch(struct pmcd *pmcd, const char *method, json_t *params,
    struct passed_fds *passed)
{
	struct pmcd_message *reply;
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&pmcd->fetch_lock);
	reply = libpmcd_exchange(pmcd, method, params);
	pthread_mutex_lock(&pmcd->lock);
	*passed = pmcd->stream.passed;
	pmcd->stream.passed.count = 0;
	pthread_mutex_unlock(&pmcd->lock);
	pthread_mutex_unlock(&pmcd->fetch_lock);
	pthread_setcancelstate(cancellation, NULL);
	return (reply);
}

void
libpmcd_post(struct pmcd *pmcd, const char *method, json_t *params)
{
	struct request *request;
	int cancellation = enter(pmcd);

	if ((request = submit(pmcd, method, params)) != NULL) {
		request->abandoned = true;
		libpmcd_io_flush(pmcd);
	}
	leave(pmcd, cancellation);
}

/* The caller's text is parsed, so that a newline in it cannot split a line. */
static json_t *
parse_params(const char *text)
{
	json_error_t error;
	json_t *params;

	if (text == NULL)
		text = "{}";
	params = libpmcd_json_load(
	    text, strlen(text), JSON_REJECT_DUPLICATES, &error);
	if (params == NULL && errno == ENOMEM)
		(void)fail_memory();
	else if (params == NULL)
		(void)fail_argument(
		    "the parameters are not a JSON object: %s", error.text);
	return (params);
}

char *
pmcd_call(struct pmcd *pmcd, const char *method, const char *text)
{
	struct pmcd_message *reply;
	json_t *params;
	char *result;

	if ((params = parse_params(text)) == NULL ||
	    (reply = exchange(pmcd, method, params, true)) == NULL)
		return (NULL);
	result = reply->text;
	reply->text = NULL;
	pmcd_message_free(reply);
	return (result);
}

int64_t
pmcd_send(struct pmcd *pmcd, const char *method, const char *text)
{
	struct request *request;
	json_t *params;
	int64_t id = -1;
	int cancellation;

	if ((params = parse_params(text)) == NULL)
		return (-1);
	cancellation = enter(pmcd);
	if ((request = submit(pmcd, method, params)) != NULL) {
		id = request->id;
		libpmcd_io_flush(pmcd);
	}
	leave(pmcd, cancellation);
	return (id);
}

int
pmcd_receive(struct pmcd *pmcd, int ms, struct pmcd_message **message)
{
	int cancellation = enter(pmcd), result = 0;

	libpmcd_io_wait(pmcd, &TAILQ_FIRST(&pmcd->inbox), ms);
	if ((*message = TAILQ_FIRST(&pmcd->inbox)) != NULL) {
		libpmcd_inbox_remove(pmcd, *message);
		result = 1;
	} else if (pmcd->broken.number != 0) {
		libpmcd_error_raise(&pmcd->broken);
		result = -1;
	}
	leave(pmcd, cancellation);
	return (result);
}

/*
 * Messages that have already left the socket would not wake the caller, so
 * while there are any this asks for POLLOUT, which does.
 */
short
pmcd_poll_events(struct pmcd *pmcd)
{
	int cancellation = enter(pmcd);
	bool work = libpmcd_stream_unsent(&pmcd->stream) ||
	    !TAILQ_EMPTY(&pmcd->inbox) || pmcd->broken.number != 0;

	leave(pmcd, cancellation);
	return (work ? POLLIN | POLLOUT : POLLIN);
}

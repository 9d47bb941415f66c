/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements the pmcd_session_*() calls, each of which is a request. */

#include <stdlib.h>
#include <string.h>

#include "libpmcd/json.h"
#include "libpmcd/session.h"
#include "libpmcd/spec.h"
#include "proto/value.h"

#define VIEW_FLAGS (PMCD_READ_PER_CPU | PMCD_READ_TOTALS)

/* Takes the reference to the key, which is NULL if memory ran out. */
static struct pmcd_session *
session_new(struct pmcd *pmcd, json_t *key)
{
	struct pmcd_session *session;

	if (key == NULL || (session = calloc(1, sizeof(*session))) == NULL) {
		json_decref(key);
		(void)fail_memory();
		return (NULL);
	}
	session->pmcd = pmcd;
	session->key = key;
	return (session);
}

static uint64_t
number_of(const json_t *row, const char *key)
{
	const json_t *value = json_object_get(row, key);
	uint64_t number = json_integer_value(value);

	if (json_is_string(value))
		proto_u64_parse(json_string_value(value), &number);
	return (number);
}

/* Frees the reply. */
static int
take_sampling(struct pmcd_session *session, struct pmcd_message *reply)
{
	json_t *rows;

	if (reply == NULL)
		return (-1);
	rows = json_object_get(reply->body, "sampling");
	if (session->rows == NULL && json_array_size(rows) > 0) {
		session->sampling =
		    calloc(json_array_size(rows), sizeof(*session->sampling));
		if (session->sampling == NULL) {
			pmcd_message_free(reply);
			return (fail_memory());
		}
		session->rows = json_incref(rows);
	}
	for (size_t i = 0;
	     session->sampling != NULL && i < json_array_size(session->rows);
	     i++) {
		const json_t *row = json_array_get(rows, i);
		const char *event = json_string_value(
		    json_object_get(json_array_get(session->rows, i), "event"));

		session->sampling[i] = (struct pmcd_sampling){
			.event = event != NULL ? event : "",
			.period = number_of(row, "period"),
			.frequency = number_of(row, "frequency"),
			.delivered = number_of(row, "delivered"),
			.lost = number_of(row, "lost"),
			.throttled = number_of(row, "throttled"),
			.off_cpu =
			    json_is_true(json_object_get(row, "off_cpu")),
		};
	}
	pmcd_message_free(reply);
	return (0);
}

/* The memory for stack copies has been mapped by the time that this returns. */
static struct pmcd_message *
request_open(struct pmcd *pmcd, json_t *params)
{
	struct pmcd_message *reply;
	struct passed_fds passed;

	if (!libpmcd_spec_has_copies(params))
		return (libpmcd_exchange(pmcd, "session.open", params));
	reply = libpmcd_fetch(pmcd, "session.open", params, &passed);
	libpmcd_passed_fds_close(&passed);
	return (reply);
}

struct pmcd_session *
pmcd_session_open(struct pmcd *pmcd, const struct pmcd_spec *spec)
{
	struct pmcd_session *session;
	struct pmcd_message *reply;
	json_t *params;
	int map_error;

	/* The handle is made first, so that no session is left without one. */
	if ((session = session_new(pmcd, json_integer(0))) == NULL)
		return (NULL);
	if ((params = libpmcd_spec_params(spec)) == NULL ||
	    (reply = request_open(pmcd, params)) == NULL) {
		pmcd_session_detach(session);
		return (NULL);
	}
	json_integer_set(session->key, (json_int_t)pmcd_message_session(reply));
	map_error = reply->map_error;
	if (take_sampling(session, reply) == 0 && map_error == 0)
		return (session);
	pmcd_session_close(session);
	if (map_error == EMFILE)
		(void)fail(EMFILE, "resources",
		    "the descriptor for stack copies did not arrive; this process "
		    "may have too many open, or a proxy may be in the way");
	else if (map_error != 0)
		(void)fail(map_error, "resources",
		    "cannot map the memory for stack copies: %s",
		    strerror(map_error));
	else
		(void)fail_memory();
	return (NULL);
}

struct pmcd_session *
pmcd_session_attach(struct pmcd *pmcd, const char *name)
{
	uint64_t id;
	json_t *key;

	if (name != NULL && proto_u64_parse(name, &id) == 0 && id <= INT64_MAX)
		return (session_new(pmcd, json_integer((json_int_t)id)));
	if ((key = libpmcd_json_string(name, "name")) == NULL)
		return (NULL);
	return (session_new(pmcd, key));
}

void
pmcd_session_detach(struct pmcd_session *session)
{
	if (session == NULL)
		return;
	json_decref(session->key);
	json_decref(session->rows);
	free(session->sampling);
	free(session);
}

uint64_t
pmcd_session_id(const struct pmcd_session *session)
{
	return (json_integer_value(session->key));
}

/* Takes the reference to the interval, which may be NULL. */
static struct pmcd_message *
call(struct pmcd_session *session, const char *method, unsigned flags,
    json_t *interval)
{
	json_t *per_cpu = NULL;

	if ((flags & VIEW_FLAGS) != 0)
		per_cpu = json_boolean((flags & PMCD_READ_PER_CPU) != 0);
	return (libpmcd_exchange(session->pmcd, method,
	    json_pack("{s:O, s:o*, s:o*, s:o*, s:o*, s:o*}", "session",
		session->key, "per_cpu", per_cpu, "lap",
		(flags & PMCD_READ_LAP) != 0 ? json_true() : NULL, "merge",
		(flags & PMCD_READ_NO_MERGE) != 0 ? json_false() : NULL,
		"recent", (flags & PMCD_READ_RECENT) != 0 ? json_true() : NULL,
		"interval_ms", interval)));
}

static int
status(struct pmcd_message *reply)
{
	if (reply == NULL)
		return (-1);
	pmcd_message_free(reply);
	return (0);
}

static int
check_flags(unsigned flags, unsigned allowed)
{
	if ((flags & ~allowed) != 0 || (flags & VIEW_FLAGS) == VIEW_FLAGS)
		return (fail_argument("the flags %#x do not apply", flags));
	return (0);
}

int
pmcd_session_close(struct pmcd_session *session)
{
	int result;

	if (session == NULL)
		return (0);
	result = status(call(session, "session.close", 0, NULL));
	pmcd_session_detach(session);
	return (result);
}

int
pmcd_session_start(struct pmcd_session *session)
{
	return (status(call(session, "session.start", 0, NULL)));
}

int
pmcd_session_stop(struct pmcd_session *session)
{
	return (status(call(session, "session.stop", 0, NULL)));
}

int
pmcd_session_reset(struct pmcd_session *session)
{
	return (status(call(session, "session.reset", 0, NULL)));
}

struct pmcd_reading *
pmcd_session_read(struct pmcd_session *session, unsigned flags)
{
	struct pmcd_reading *reading;
	struct pmcd_message *reply;

	if (check_flags(flags,
		VIEW_FLAGS | PMCD_READ_LAP | PMCD_READ_NO_MERGE |
		    PMCD_READ_RECENT) == -1 ||
	    (reply = call(session, "session.read", flags, NULL)) == NULL)
		return (NULL);
	reading = pmcd_message_reading(reply);
	pmcd_message_free(reply);
	return (reading);
}

int
pmcd_session_subscribe(
    struct pmcd_session *session, unsigned ms, unsigned flags)
{
	json_t *interval;

	if (check_flags(flags, VIEW_FLAGS | PMCD_READ_RECENT) == -1)
		return (-1);
	if ((interval = json_integer(ms)) == NULL)
		return (fail_memory());
	return (status(call(session, "session.subscribe", flags, interval)));
}

int
pmcd_session_unsubscribe(struct pmcd_session *session)
{
	return (status(call(session, "session.unsubscribe", 0, NULL)));
}

const struct pmcd_sampling *
pmcd_session_sampling(const struct pmcd_session *session, size_t event)
{
	return (event < json_array_size(session->rows) ?
		&session->sampling[event] :
		NULL);
}

static int
set_rate(
    struct pmcd_session *session, int event, const char *key, json_t *value)
{
	json_t *params = event == -1 ?
	    json_pack("{s:O, s:o}", "session", session->key, key, value) :
	    json_pack("{s:O, s:o, s:i}", "session", session->key, key, value,
		"event", event);

	return (take_sampling(session,
	    libpmcd_exchange(session->pmcd, "session.period", params)));
}

int
pmcd_session_set_period(
    struct pmcd_session *session, int event, uint64_t period)
{
	return (set_rate(session, event, "period", libpmcd_json_count(period)));
}

int
pmcd_session_set_frequency(struct pmcd_session *session, int event, unsigned hz)
{
	return (set_rate(session, event, "frequency", json_integer(hz)));
}

int
pmcd_session_flush(struct pmcd_session *session)
{
	return (
	    take_sampling(session, call(session, "session.flush", 0, NULL)));
}

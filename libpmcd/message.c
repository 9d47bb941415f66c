/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses one line from the daemon, and implements pmcd_message_*(). */

#include <stdlib.h>
#include <string.h>

#include "libpmcd/error.h"
#include "libpmcd/json.h"
#include "libpmcd/message.h"
#include "libpmcd/reading.h"
#include "proto/record.h"

enum member {
	ID,
	METHOD,
	PARAMS,
	RESULT,
	ERROR,
	OTHER
};

static const char *const members[OTHER] = { "id", "method", "params", "result",
	"error" };

static json_t *
take_value(struct cursor *cursor)
{
	json_error_t error;
	json_t *value;

	value = libpmcd_json_load(cursor->at, cursor->end - cursor->at,
	    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
	if (value != NULL)
		cursor->at += error.position;
	return (value);
}

static void
keep(json_t **slot, json_t *value)
{
	json_decref(*slot);
	*slot = json_incref(value);
}

/* The daemon sends the method first.  For records, this returns a stub body. */
static json_t *
take_params(struct cursor *cursor, struct pmcd_message *message)
{
	const char *method = pmcd_message_method(message);

	if (method == NULL || strcmp(method, PROTO_RECORDS) != 0)
		return (take_value(cursor));
	libpmcd_records_free(&message->records);
	if (libpmcd_records_parse(&message->records, cursor) == -1)
		return (NULL);
	return (
	    json_pack("{sI}", "session", (json_int_t)message->records.session));
}

/* Skips a value without parsing it, and returns null in its place. */
static json_t *
skip_value(struct cursor *cursor)
{
	const char *start = cursor->at;

	libpmcd_scan_skip(cursor);
	while (cursor->at > start && (unsigned char)cursor->at[-1] <= ' ')
		cursor->at--;
	return (cursor->at > start && !cursor->failed ? json_null() : NULL);
}

/*
 * The message is walked member by member to find the text of its result.
 * Printing the result again would cost time and reformat its numbers.
 */
static bool
take_member(struct cursor *cursor, struct pmcd_message *message, bool skim)
{
	size_t member = libpmcd_scan_name(cursor, members, OTHER);
	const char *start;
	json_t *value;

	if (!libpmcd_scan_take(cursor, ':'))
		return (false);
	start = cursor->at;
	if (member == PARAMS)
		value = take_params(cursor, message);
	else if (member == OTHER || (member == RESULT && skim))
		value = skip_value(cursor);
	else
		value = take_value(cursor);
	if (value == NULL)
		return (false);
	if (member == ID)
		message->id = json_integer_value(value);
	else if (member == METHOD)
		keep(&message->method, value);
	else if (member == ERROR)
		keep(&message->error, value);
	else if (member != OTHER) {
		keep(&message->body, value);
		free(message->text);
		start += strspn(start, " \t\r");
		message->text = strndup(start, cursor->at - start);
	}
	json_decref(value);
	return (true);
}

static struct pmcd_message *
parse(const char *line, size_t len, bool skim)
{
	struct cursor cursor = { .at = line, .end = line + len };
	struct pmcd_message *message;
	bool ok;

	if ((message = calloc(1, sizeof(*message))) == NULL)
		return (NULL);
	errno = 0;
	ok = libpmcd_scan_take(&cursor, '{');
	do
		ok = ok && take_member(&cursor, message, skim);
	while (ok && libpmcd_scan_take(&cursor, ','));
	ok = ok && libpmcd_scan_take(&cursor, '}') &&
	    (message->body != NULL || message->error != NULL ||
		message->method != NULL);
	if (ok && (message->body == NULL || message->text != NULL))
		return (message);
	pmcd_message_free(message);
	errno = errno == ENOMEM ? ENOMEM : EPROTO;
	return (NULL);
}

struct pmcd_message *
libpmcd_message_parse(const char *line, size_t len)
{
	return (parse(line, len, false));
}

struct pmcd_message *
libpmcd_message_skim(const char *line, size_t len)
{
	return (parse(line, len, true));
}

int
libpmcd_message_check(const struct pmcd_message *message)
{
	if (message->error == NULL)
		return (0);
	libpmcd_error_decode(libpmcd_error(), message->error);
	libpmcd_error_raise(libpmcd_error());
	return (-1);
}

void
pmcd_message_free(struct pmcd_message *message)
{
	if (message == NULL)
		return;
	json_decref(message->method);
	json_decref(message->error);
	json_decref(message->body);
	libpmcd_records_free(&message->records);
	free(message->text);
	free(message);
}

int64_t
pmcd_message_id(const struct pmcd_message *message)
{
	return (message->id);
}

const char *
pmcd_message_method(const struct pmcd_message *message)
{
	return (json_string_value(message->method));
}

uint64_t
pmcd_message_session(const struct pmcd_message *message)
{
	return (json_integer_value(json_object_get(message->body, "session")));
}

const char *
pmcd_message_json(const struct pmcd_message *message)
{
	if (libpmcd_message_check(message) == -1)
		return (NULL);
	return (message->text != NULL ? message->text : "{}");
}

struct pmcd_reading *
pmcd_message_reading(const struct pmcd_message *message)
{
	const char *text = pmcd_message_json(message);

	return (text != NULL ? libpmcd_reading_new(message->body, text) : NULL);
}

const struct pmcd_record *
pmcd_message_record(const struct pmcd_message *message, size_t index)
{
	return (index < message->records.count ? &message->records.list[index] :
						 NULL);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps pmcctl's one connection to the daemon, and calls methods over it. */

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/private_daemon.h"
#include "pmcctl/text/reply_fields.h"
#include "proto/json.h"

#define TRY_TIMEOUT_MS 5000 /* within the usual scrape timeout */

static struct pmcd *connection;
static char failure[512];
static const char *named_path;

struct pmcd *
connection_open(const struct options *options, enum fallback fallback)
{
	const char *variable = getenv("PMCD_CONTROL");

	named_path = options->socket;
	if (named_path == NULL && variable != NULL && *variable != '\0')
		named_path = variable;
	connection = pmcd_connect(options->socket);
	if (connection == NULL && fallback != FALLBACK_NONE &&
	    named_path == NULL && strcmp(pmcd_error_name(), "no-daemon") == 0) {
		connection = pmcd_adopt(private_start());
		if (fallback == FALLBACK_ANNOUNCED ||
		    (fallback == FALLBACK_SUMMARY && !options->quiet &&
			!options->json))
			complain("pmcd is not running; using a private daemon "
				 "with your own privileges");
	}
	if (connection == NULL)
		die("%s", pmcd_error_message());
	pmcd_set_timeout(connection, CONNECTION_TIMEOUT_MS);
	atexit(connection_close);
	return (connection);
}

void
connection_close(void)
{
	private_stop();
	pmcd_disconnect(connection);
	connection = NULL;
}

/* The program may change folder, so a relative path will not do. */
const char *
connection_address(void)
{
	static char whole[PATH_MAX];

	if (named_path == NULL)
		return (private_address() != NULL ? private_address() :
						    PROTO_SOCKET);
	if (named_path[0] == '/' || realpath(named_path, whole) == NULL)
		return (named_path);
	return (whole);
}

static json_t *
parse(const char *reply)
{
	json_t *result =
	    proto_json_load(reply, strlen(reply), JSON_DECODE_ANY, NULL);

	if (result == NULL)
		strlcpy(failure,
		    "the socket's other end sent a result that is not JSON",
		    sizeof(failure));
	return (result);
}

json_t *
connection_try_call(
    const struct options *options, const char *method, const char *params)
{
	/* Only using an old connection shows whether its daemon has gone. */
	for (int tries = connection != NULL ? 2 : 1; tries > 0; tries--) {
		char *reply = NULL;

		if (connection == NULL)
			connection = pmcd_connect(options->socket);
		if (connection != NULL) {
			pmcd_set_timeout(connection, TRY_TIMEOUT_MS);
			reply = pmcd_call(connection, method, params);
		}
		if (reply != NULL) {
			json_t *result = parse(reply);

			free(reply);
			return (result);
		}
		strlcpy(failure, pmcd_error_message(), sizeof(failure));
		if (strcmp(pmcd_error_name(), "connection") != 0 &&
		    strcmp(pmcd_error_name(), "protocol") != 0)
			break;
		pmcd_disconnect(connection);
		connection = NULL;
	}
	return (NULL);
}

const char *
connection_failure(void)
{
	return (failure);
}

struct pmcd_session *
connection_attach(struct pmcd *pmcd, const char *name)
{
	struct pmcd_session *session = pmcd_session_attach(pmcd, name);

	if (session == NULL)
		die("%s", pmcd_error_message());
	return (session);
}

json_t *
param_text(const char *text)
{
	json_t *string = json_string(text);

	if (string == NULL && text != NULL)
		die_usage("\"%s\" is not valid UTF-8", text);
	return (string);
}

json_t *
param_words(const struct words *words)
{
	json_t *array = words->count > 0 ? must(json_array()) : NULL;

	for (size_t i = 0; i < words->count; i++)
		if (json_array_append_new(array, param_text(words->items[i])) ==
		    -1)
			die("out of memory");
	return (array);
}

/* Calls a method, or dies.  Also gives the result's text, for free(3). */
static json_t *
call(const char *method, json_t *params, char **text)
{
	char *request = params != NULL ? must(json_dumps(params, 0)) : NULL;
	json_t *result, *warning;
	size_t i;

	json_decref(params);
	*text = pmcd_call(connection, method, request);
	free(request);
	if (*text == NULL)
		die("%s", pmcd_error_message());
	if ((result = parse(*text)) == NULL)
		die("%s", failure);
	json_array_foreach(json_object_get(result, "warnings"), i, warning)
		complain("%s", describe(warning));
	return (result);
}

json_t *
connection_call(const char *method, json_t *params)
{
	char *text;
	json_t *result = call(method, params, &text);

	free(text);
	return (result);
}

int
connection_show(const struct options *options, enum fallback fallback,
    const char *method, json_t *params,
    void (*print)(const struct options *, json_t *))
{
	json_t *result;
	char *text;

	connection_open(options, fallback);
	result = call(method, params, &text);
	if (options->json)
		puts(text);
	else
		print(options, result);
	json_decref(result);
	free(text);
	return (EXIT_SUCCESS);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps pmcctl's one connection to the daemon, and calls methods over it. */

#include <sys/socket.h>
#include <sys/un.h>

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/private_daemon.h"
#include "pmcctl/text/reply_fields.h"
#include "proto/json.h"

#define TRY_TIMEOUT_MS 5000 /* within the usual scrape timeout */
#define CONNECT_PAUSE_MS 10

static struct pmcd *connection;
static volatile sig_atomic_t connection_fd = -1;
static char failure[512];
static const char *named_path;

/* The call that is waiting fails, as if the daemon had hung up. */
static void
give_up(void)
{
	if (connection_fd != -1)
		shutdown(connection_fd, SHUT_RDWR);
	private_kill();
}

const char *
connection_error(void)
{
	return (signals_gave_up() ?
		"pmcd did not answer after the signal to stop" :
		pmcd_error_message());
}

static void
set_connection(struct pmcd *pmcd)
{
	connection_fd = pmcd != NULL ? pmcd_fd(pmcd) : -1;
	pmcd_disconnect(connection);
	connection = pmcd;
	signals_on_giving_up(give_up);
	if (signals_gave_up())
		give_up();
}

/*
 * Returns a connected socket, or -1 with EAGAIN if the daemon's queue is full.
 */
static int
connect_at_once(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd, error;

	errno = EINVAL;
	if (path[0] == '\0' || path[0] == '@' ||
	    strlcpy(address.sun_path, path, sizeof(address.sun_path)) >=
		sizeof(address.sun_path) ||
	    (fd = socket(
		 AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) == -1)
		return (-1);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return (fd);
	error = errno;
	close(fd);
	errno = error;
	return (-1);
}

/*
 * pmcd_connect() would wait for ever for a daemon that has stopped accepting,
 * so it is used only for the other cases.  Returns whether there is no daemon.
 */
static bool
dial(const struct options *options, int timeout_ms)
{
	int64_t deadline = monotonic_ns() + timeout_ms * NS_PER_MS;
	const char *variable = getenv("PMCD_CONTROL"), *path;
	int fd;

	named_path = options->socket;
	if (named_path == NULL && variable != NULL && *variable != '\0')
		named_path = variable;
	path = named_path != NULL ? named_path : PROTO_SOCKET;
	while ((fd = connect_at_once(path)) == -1 && errno == EAGAIN) {
		if (signals_gave_up() || monotonic_ns() >= deadline) {
			snprintf(failure, sizeof(failure),
			    "pmcd is not accepting connections at %s; see "
			    "whether it has been stopped",
			    path);
			return (false);
		}
		poll(NULL, 0, CONNECT_PAUSE_MS);
	}
	set_connection(fd != -1 ? pmcd_adopt(fd) : pmcd_connect(path));
	if (connection != NULL)
		return (false);
	strlcpy(failure, pmcd_error_message(), sizeof(failure));
	return (strcmp(pmcd_error_name(), "no-daemon") == 0);
}

struct pmcd *
connection_open(const struct options *options, enum fallback fallback)
{
	bool absent = dial(options, CONNECTION_TIMEOUT_MS);

	if (absent && fallback != FALLBACK_NONE && named_path == NULL) {
		set_connection(must(pmcd_adopt(
		    private_start("no daemon answers at " PROTO_SOCKET))));
		if (fallback == FALLBACK_ANNOUNCED ||
		    (fallback == FALLBACK_SUMMARY && !options->quiet &&
			!options->json))
			complain("pmcd is not running; using a private daemon "
				 "with your own privileges");
	}
	if (connection == NULL)
		die("%s", failure);
	pmcd_set_timeout(connection, CONNECTION_TIMEOUT_MS);
	atexit(connection_close);
	return (connection);
}

void
connection_close(void)
{
	private_stop();
	set_connection(NULL);
}

bool
connection_is_named(void)
{
	return (named_path != NULL);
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
load_tree(const char *text)
{
	return (proto_json_load(text, strlen(text), JSON_DECODE_ANY, NULL));
}

static json_t *
parse(const char *reply, json_t *(*load)(const char *))
{
	json_t *result = load(reply);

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
	return (connection_try_load(options, method, params, load_tree));
}

json_t *
connection_try_load(const struct options *options, const char *method,
    const char *params, json_t *(*load)(const char *))
{
	/* Only using an old connection shows whether its daemon has gone. */
	for (int tries = connection != NULL ? 2 : 1; tries > 0; tries--) {
		char *reply;

		if (connection == NULL)
			dial(options, TRY_TIMEOUT_MS);
		if (connection == NULL)
			break;
		pmcd_set_timeout(connection, TRY_TIMEOUT_MS);
		reply = pmcd_call(connection, method, params);
		if (reply != NULL) {
			json_t *result = parse(reply, load);

			free(reply);
			return (result);
		}
		strlcpy(failure, pmcd_error_message(), sizeof(failure));
		if (strcmp(pmcd_error_name(), "connection") != 0 &&
		    strcmp(pmcd_error_name(), "protocol") != 0)
			break;
		set_connection(NULL);
	}
	return (NULL);
}

const char *
connection_failure(void)
{
	return (failure);
}

bool
connection_is_up(void)
{
	return (connection != NULL);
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
		die("%s", connection_error());
	if ((result = parse(*text, load_tree)) == NULL)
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

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_CLIENT_CONNECTION_H
#define PMCCTL_CLIENT_CONNECTION_H

#include <jansson.h>

#include "pmcctl/base/options.h"

#define CONNECTION_TIMEOUT_MS 60000

enum fallback {
	FALLBACK_NONE,
	FALLBACK_QUIET, /* to a private daemon, unless a socket was named */
	FALLBACK_ANNOUNCED,
	FALLBACK_SUMMARY /* announced unless -q or --json was given */
};

struct pmcd *connection_open(const struct options *, enum fallback);
void connection_close(void);

/* Says why the last call to libpmcd failed, which a signal may have caused. */
const char *connection_error(void);

/* Whether the user chose the socket, by an option or in the environment. */
bool connection_is_named(void);

/* Returns the address at which a measured program reaches the same daemon. */
const char *connection_address(void);

/*
 * For commands that outlast the daemon.  Calls a method, connecting anew if
 * need be.  Returns the result, or NULL with the cause in connection_failure().
 */
json_t *connection_try_call(
    const struct options *, const char *method, const char *params);
const char *connection_failure(void);

/* The same, with another parser, which returns NULL if the text is not JSON. */
json_t *connection_try_load(const struct options *, const char *method,
    const char *params, json_t *(*load)(const char *));

/* Whether the daemon answered the last of those calls, if only to refuse. */
bool connection_is_up(void);

/* Returns a handle for the session that the user named, or dies. */
struct pmcd_session *connection_attach(struct pmcd *, const char *name);

/* These turn arguments into JSON (NULL for none), and die unless UTF-8. */
json_t *param_text(const char *);
json_t *param_words(const struct words *);

/*
 * Calls a method, taking the reference to its parameters, which may be NULL,
 * and returns the result or dies.
 */
json_t *connection_call(const char *method, json_t *params);

/* Connects, calls, and prints the result: as is for --json, or by callback. */
int connection_show(const struct options *, enum fallback, const char *method,
    json_t *params, void (*print)(const struct options *, json_t *));

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The one connection to the daemon, which is closed at exit. */

#ifndef PMCCTL_CLIENT_CONNECTION_H
#define PMCCTL_CLIENT_CONNECTION_H

#include <jansson.h>

#include "pmcctl/base/options.h"

#define CONNECTION_TIMEOUT_MS 60000

enum fallback {
	FALLBACK_NONE,
	FALLBACK_QUIET, /* to a private daemon, unless a socket was named */
	FALLBACK_ANNOUNCED,
	FALLBACK_SUMMARY /* announced if stderr's summary is for people */
};

struct pmcd *connection_open(const struct options *, enum fallback);
void connection_close(void);

/* What a measured program gives pmcd_connect() to reach the same daemon. */
const char *connection_address(void);

/*
 * For commands that outlast the daemon.  Calls a method, connecting anew if
 * need be.  Returns the result, or NULL with the cause in connection_failure().
 */
json_t *connection_try_call(
    const struct options *, const char *method, const char *params);
const char *connection_failure(void);

/* A handle for the session that a user named. */
struct pmcd_session *connection_attach(struct pmcd *, const char *name);

/* Users' text as a parameter; NULL for none.  These die unless it is UTF-8. */
json_t *param_text(const char *);
json_t *param_words(const struct words *);

/*
 * Calls a method, taking the reference to its parameters, which may be NULL,
 * and returns the result or dies.
 */
json_t *connection_call(const char *method, json_t *params);

/* Connects, calls, and prints: as it came for --json, or by the function. */
int connection_show(const struct options *, enum fallback, const char *method,
    json_t *params, void (*print)(const struct options *, json_t *));

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The daemon, in this process, on the simulator's machine.  kernel.c stands in
 * for the rest of the host, so that no request can reach a real task, cgroup or
 * perf event.
 */

#ifndef TESTS_FUZZ_DAEMON_H
#define TESTS_FUZZ_DAEMON_H

#include <sys/types.h>

#include <jansson.h>

#include "fuzz.h"

#define FUZZ_STATE_DIR "state"
#define FUZZ_STRANGER 54321 /* a uid */

/* Each process and thread below this exists, and the odd ones are root's. */
#define FUZZ_TASKS 5

/* Whom the next connection is from. */
extern uid_t fuzz_uid;

/* Returns false if there is no such model. */
bool daemon_begin(const char *model);

/* Returns the client's end. */
int daemon_connect(uid_t);

/*
 * Sends bytes and lets some time pass.  Returns an array of the messages that
 * came back, having checked their form.
 */
json_t *daemon_converse(int client, struct fuzz_input);

/* Ends every connection and session, after which nothing may be held. */
void daemon_end(void);

#endif

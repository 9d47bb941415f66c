/* SPDX-License-Identifier: BSD-2-Clause */

/* One line from the daemon. */

#ifndef LIBPMCD_MESSAGE_H
#define LIBPMCD_MESSAGE_H

#include <sys/queue.h>

#include <jansson.h>

#include "libpmcd/records.h"

struct pmcd_message {
	TAILQ_ENTRY(pmcd_message) link;
	int64_t id;	/* 0 if it is null or absent */
	json_t *method; /* of a notification */
	json_t *error;	/* of a request that failed */
	json_t *body;	/* otherwise the result or the parameters */
	char *text;	/* the body, exactly as the daemon sent it */
	struct records records;
	int map_error; /* errno, if its session's stack copies were not mapped
			*/
};

/* Fails with errno EPROTO or ENOMEM, and leaves the thread's error alone. */
struct pmcd_message *libpmcd_message_parse(const char *, size_t);

/* The same, but a result is only kept as text, and its body is null. */
struct pmcd_message *libpmcd_message_skim(const char *, size_t);

/* Fails with the error that the message carries, if it does. */
int libpmcd_message_check(const struct pmcd_message *);

#endif

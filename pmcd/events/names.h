/* SPDX-License-Identifier: BSD-2-Clause */

/* A list of strings that owns them. */

#ifndef PMCD_EVENTS_NAMES_H
#define PMCD_EVENTS_NAMES_H

#include <stddef.h>

/* Starts zeroed. */
struct names {
	char **items;
	size_t count;
};

/* Adds a copy.  Returns -1 if memory runs out. */
int names_add(struct names *, const char *);
void names_free(struct names *);

/* NULL past the last. */
const char *names_at(const struct names *, size_t);

/* Logs a mistake in a file and keeps it for users, unless there are many. */
void names_report(struct names *, const char *problem);

#endif

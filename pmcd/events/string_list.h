/* SPDX-License-Identifier: BSD-2-Clause */

/* A list of strings that owns them. */

#ifndef PMCD_EVENTS_STRING_LIST_H
#define PMCD_EVENTS_STRING_LIST_H

#include <stddef.h>

/* Starts zeroed. */
struct string_list {
	char **items;
	size_t count;
};

/* Adds a copy.  Returns -1 if memory runs out. */
int string_list_add(struct string_list *, const char *);
void string_list_free(struct string_list *);

/* NULL past the last. */
const char *string_list_at(const struct string_list *, size_t);

/* Logs a mistake in a file and keeps it for users, unless there are many. */
void names_report(struct string_list *, const char *problem);

#endif

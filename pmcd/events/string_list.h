/* SPDX-License-Identifier: BSD-2-Clause */

/* A list of strings that owns them. */

#ifndef PMCD_EVENTS_STRING_LIST_H
#define PMCD_EVENTS_STRING_LIST_H

#include <stddef.h>

/* A list starts zeroed. */
struct string_list {
	char **items;
	size_t count;
};

/* Adds a copy.  Returns -1 if memory runs out. */
int string_list_add(struct string_list *, const char *);
void string_list_free(struct string_list *);

/* Returns the nth string, or NULL past the last. */
const char *string_list_at(const struct string_list *, size_t);

#endif

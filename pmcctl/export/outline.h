/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A JSON text as one array of nodes that point into it.  Building jansson's
 * tree would take longer than all the rest of a scrape.  Wherever a node is
 * taken, NULL stands for one that is absent.
 */

#ifndef PMCCTL_EXPORT_OUTLINE_H
#define PMCCTL_EXPORT_OUTLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct outline {
	const char *key;  /* in an object; otherwise empty */
	const char *text; /* a string, decoded; a number; or a word */
	size_t span;	  /* this node, and those within it, which follow it */
	char kind;	  /* its first character */
};

/*
 * Overwrites the text, which must outlive the nodes.  Returns the outermost,
 * for free(3), or NULL if the text is not shaped like JSON.
 */
struct outline *outline_parse(char *text);

/* The node within an array or object after that one, or with NULL the first. */
const struct outline *outline_next(
    const struct outline *outer, const struct outline *);

#define OUTLINE_FOREACH(each, outer)                                 \
	for (const struct outline *each = outline_next(outer, NULL); \
	     each != NULL; each = outline_next(outer, each))

const struct outline *outline_get(const struct outline *, const char *key);

/* Of a member.  Numbers may be in strings; any other is no count, and NAN. */
const char *outline_text(
    const struct outline *, const char *key, const char *absent);
bool outline_count(const struct outline *, const char *key, uint64_t *);
double outline_number(const struct outline *, const char *key);
bool outline_flag(const struct outline *, const char *key);

#endif

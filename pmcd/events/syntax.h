/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Cuts event text into its parts, knowing no event's name.  Three spellings
 * meet here:
 *
 *	perf	head/term,term=value/letters   and   head:letters
 *	libpfm4	prefix::head:word:word=value
 *	pmcstat	head,qualifier,qualifier=value
 */

#ifndef PMCD_EVENTS_SYNTAX_H
#define PMCD_EVENTS_SYNTAX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/encoding.h"
#include "base/fault.h"

#define EVENT_TEXT_MAX 512 /* bytes in one event, with the NUL */
#define PARTS_MAX 32	   /* terms, words and qualifiers in one event */

struct span {
	const char *text;
	size_t length;
};

/* One element of a list: a lone event, or a group. */
struct item {
	struct span events[GROUP_MAX];
	size_t count;
	bool braces;
	char letters[32]; /* the modifiers after the closing brace */
};

enum part_kind {
	PART_TERM,
	PART_WORD,
	PART_QUALIFIER,
	PART_MASK /* a word that is known to be a unit mask */
};

struct part {
	enum part_kind kind;
	const char *key;
	char *value; /* NULL without "=" */
};

/* One event.  Its pointers lead into its own store. */
struct phrase {
	char text[EVENT_TEXT_MAX];
	char store[EVENT_TEXT_MAX];
	const char *prefix; /* or NULL */
	const char *head;
	bool slashes;
	struct part parts[PARTS_MAX];
	size_t count;
};

/* Takes an item and its comma.  The cursor becomes NULL after the last. */
int syntax_item(const char **cursor, struct item *, struct fault *);
int syntax_phrase(struct span, struct phrase *, struct fault *);

/* A whole string as a decimal, hex or octal number of up to 64 bits. */
bool syntax_number(const char *, uint64_t *);

/* Whether two names differ only in case and among space, '.', '_' and '-'. */
bool syntax_same(const char *, const char *);

/*
 * What follows a name at the start of a text, and the separator after it; NULL
 * if the text does not start so.
 */
const char *syntax_after(const char *text, const char *name);

/* Whether fnmatch(3) would take it for more than itself. */
bool syntax_is_glob(const char *);

/* Makes the characters that syntax_same() holds alike into one. */
int syntax_fold(int character);

#endif

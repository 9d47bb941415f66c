/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The syntax of event lists, which knows no event's name.  It accepts three
 * spellings:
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

#include "base/fault.h"
#include "core/encoding.h"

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

/* One event, split into its parts.  The pointers lead into its own store. */
struct parsed_event {
	char text[EVENT_TEXT_MAX];
	char store[EVENT_TEXT_MAX];
	const char *prefix; /* or NULL */
	const char *head;
	bool slashes;
	struct part parts[PARTS_MAX];
	size_t count;
};

/* Takes an item and its comma.  The cursor becomes NULL after the last. */
int syntax_next_item(const char **cursor, struct item *, struct fault *);
int syntax_parse_event(struct span, struct parsed_event *, struct fault *);

/* Parses a whole string as a decimal, hex or octal number of up to 64 bits. */
bool syntax_number(const char *, uint64_t *);

/* Whether two names differ only in case and among space, '.', '_' and '-'. */
bool syntax_same(const char *, const char *);

/* Orders names, as strcmp(3) does, so that such names are equal. */
int syntax_compare(const char *, const char *);

/*
 * If the text starts with the name, returns what follows it and the separator
 * after it.  Otherwise returns NULL.
 */
const char *syntax_after(const char *text, const char *name);

/* Whether the text holds one of the wildcards of fnmatch(3). */
bool syntax_is_glob(const char *);

/* Maps the characters that syntax_same() treats as equal to one character. */
int syntax_fold(int character);

/* Whether a space-separated list of words holds this one. */
bool syntax_has_word(const char *list, const char *word);

#endif

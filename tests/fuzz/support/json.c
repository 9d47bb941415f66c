/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A mutator for inputs that are mostly JSON.  libFuzzer's own nearly always
 * break the syntax, and so would test jansson and little else.
 */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

#define PIECE_MAX 1024

struct span {
	size_t start, end;
};

struct text {
	uint8_t *data;
	size_t size, room;
	unsigned seed;
};

static size_t
below(struct text *text, size_t limit)
{
	return ((size_t)rand_r(&text->seed) % limit);
}

static bool
is_among(uint8_t c, const char *set)
{
	return (c != '\0' && strchr(set, c) != NULL);
}

/* From a random one of the openers to the next closer on the same level. */
static struct span
pick(struct text *text, const char *openers, const char *closers)
{
	size_t start = below(text, text->size), end;
	bool quoted = false;
	int depth = 0;

	while (start > 0 && !is_among(text->data[start - 1], openers))
		start--;
	for (end = start; end < text->size; end++) {
		uint8_t c = text->data[end];

		if (c < ' ' || (!quoted && depth == 0 && is_among(c, closers)))
			break;
		quoted ^= c == '"';
		depth += quoted ? 0 : is_among(c, "[{") - is_among(c, "]}");
	}
	return ((struct span){ start, end });
}

static void
replace(struct text *text, struct span old, const void *new, size_t size)
{
	size_t total = text->size - (old.end - old.start) + size;
	uint8_t copy[PIECE_MAX];

	if (size > sizeof(copy) || total > text->room || total == 0)
		return;
	memcpy(copy, new, size);
	memmove(text->data + old.start + size, text->data + old.end,
	    text->size - old.end);
	memcpy(text->data + old.start, copy, size);
	text->size = total;
}

static void
change_scalar(struct text *text)
{
	static const char *const values[] = { "0", "1", "2", "-1", "1000",
		"65536", "2147483647", "4294967296", "9223372036854775807",
		"1e308", "true", "false", "null", "\"\"", "[]", "{}",
		"\"18446744073709551615\"", "\"\\u001b\\u0000\"", "\"\\n\"" };
	const char *value = values[below(text, nitems(values))];

	replace(text, pick(text, ":[,", ",]}"), value, strlen(value));
}

static void
change_string(struct text *text)
{
	struct span span = pick(text, "\"", "\"");
	size_t size = span.end - span.start;
	uint8_t piece[PIECE_MAX];

	if (size == 0 || size + 32 > sizeof(piece))
		return;
	memcpy(piece, text->data + span.start, size);
	size = LLVMFuzzerMutate(piece, size, size + 32);
	for (size_t i = 0; i < size; i++)
		if (!isprint(piece[i]) || is_among(piece[i], "\"\\"))
			piece[i] = '0' + piece[i] % 10;
	replace(text, span, piece, size);
}

static void
copy_value(struct text *text)
{
	struct span from = pick(text, ":[", ",]}");

	replace(text, pick(text, ":[", ",]}"), text->data + from.start,
	    from.end - from.start);
}

/* Drops a piece with the separator after it, or puts a copy before another. */
static void
shuffle(struct text *text, const char *openers, const char *closers)
{
	struct span from = pick(text, openers, closers);
	size_t to = pick(text, openers, closers).start;

	if (below(text, 2) == 0) {
		from.end += from.end < text->size &&
		    text->data[from.end] == (uint8_t)closers[0];
		replace(text, from, "", 0);
	} else if (text->size + from.end - from.start < text->room) {
		replace(text, (struct span){ to, to }, text->data + from.start,
		    from.end - from.start);
		to += from.end - from.start;
		if (to <= text->size)
			replace(text, (struct span){ to, to }, closers, 1);
	}
}

static void
shuffle_members(struct text *text)
{
	shuffle(text, "{[,", ",]}");
}

static void
shuffle_lines(struct text *text)
{
	shuffle(text, "\n\f", "\n");
}

static void
change_bytes(struct text *text)
{
	text->size = LLVMFuzzerMutate(text->data, text->size, text->room);
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	static void (*const changes[])(struct text *) = { change_bytes,
		change_scalar, change_string, change_string, copy_value,
		shuffle_members, shuffle_lines };
	struct text text = { data, size, room, seed };

	changes[size > 0 ? below(&text, nitems(changes)) : 0](&text);
	return (text.size);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Steps through JSON text without building a tree. */

#include <string.h>

#include "libpmcd/scan.h"

/* This is static so that it can be inlined even in a shared library. */
static bool
take(struct cursor *cursor, char mark)
{
	while (cursor->at < cursor->end &&
	    (*cursor->at == ' ' || *cursor->at == '\t' || *cursor->at == '\r'))
		cursor->at++;
	if (cursor->failed || cursor->at == cursor->end || *cursor->at != mark)
		return (false);
	cursor->at++;
	return (true);
}

static void
expect(struct cursor *cursor, char mark)
{
	if (!take(cursor, mark))
		cursor->failed = true;
}

bool
libpmcd_scan_take(struct cursor *cursor, char mark)
{
	return (take(cursor, mark));
}

void
libpmcd_scan_expect(struct cursor *cursor, char mark)
{
	expect(cursor, mark);
}

struct cursor
libpmcd_scan_string(struct cursor *cursor)
{
	struct cursor text = { 0 };

	expect(cursor, '"');
	text.at = text.end = cursor->at;
	while (!cursor->failed && text.end < cursor->end && *text.end != '"')
		if (*text.end++ == '\\' && text.end < cursor->end)
			text.end++;
	cursor->at = text.end;
	expect(cursor, '"');
	return (text);
}

void
libpmcd_scan_skip(struct cursor *cursor)
{
	size_t depth = 0;

	while (!cursor->failed && cursor->at < cursor->end) {
		char next = *cursor->at;
		bool closes = next == ']' || next == '}';

		if (depth == 0 && (closes || next == ','))
			return;
		depth += next == '[' || next == '{';
		depth -= closes;
		if (next == '"')
			libpmcd_scan_string(cursor);
		else
			cursor->at++;
	}
}

size_t
libpmcd_scan_name(struct cursor *cursor, const char *const *names, size_t count)
{
	struct cursor text = libpmcd_scan_string(cursor);
	size_t len = text.end - text.at, i = 0;

	while (i < count &&
	    (strlen(names[i]) != len || memcmp(names[i], text.at, len) != 0))
		i++;
	return (i);
}

/* A table is used because branches on hex digits cannot be predicted. */
static unsigned
digit_of(char c)
{
	/* clang-format off */
	static const uint8_t above[256] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
		['A'] = 11, 12, 13, 14, 15, 16,
		['a'] = 11, 12, 13, 14, 15, 16,
	};
	/* clang-format on */

	return ((uint8_t)(above[(uint8_t)c] - 1));
}

unsigned
libpmcd_scan_digit(char c)
{
	return (digit_of(c));
}

static inline uint64_t
take_digits(struct cursor *cursor, unsigned base)
{
	const char *at = cursor->at;
	bool bad = cursor->failed;
	uint64_t value = 0;
	unsigned digit;

	for (; at < cursor->end && (digit = digit_of(*at)) < base; at++)
		bad |= __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value);
	cursor->failed = bad || at == cursor->at;
	cursor->at = at;
	return (cursor->failed ? 0 : value);
}

int64_t
libpmcd_scan_integer(struct cursor *cursor)
{
	bool negative = take(cursor, '-');
	uint64_t value = take_digits(cursor, 10);

	if (value > INT64_MAX) {
		cursor->failed = true;
		return (0);
	}
	return (negative ? -(int64_t)value : (int64_t)value);
}

uint64_t
libpmcd_scan_count(struct cursor *cursor)
{
	uint64_t value;

	expect(cursor, '"');
	value = take_digits(cursor, 10);
	if (value == 0 && take(cursor, 'x'))
		value = take_digits(cursor, 16);
	expect(cursor, '"');
	return (value);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Encodes and decodes the varints and strings of pmcd.data and pprof files. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/base/util.h"

#define MORE 0x80 /* in each byte of a number but the last */
#define NUMBER_BYTES_MAX 10

static void
reserve(struct bytes *bytes, size_t size)
{
	if (bytes->capacity - bytes->size >= size)
		return;
	bytes->capacity = 2 * (bytes->size + size);
	bytes->data = must(realloc(bytes->data, bytes->capacity));
}

void
put_bytes(struct bytes *bytes, const void *data, size_t size)
{
	if (size == 0)
		return;
	reserve(bytes, size);
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

void
put_numbers(struct bytes *bytes, const uint64_t *numbers, size_t count)
{
	unsigned char *at;

	reserve(bytes, count * NUMBER_BYTES_MAX);
	at = bytes->data + bytes->size;
	for (size_t i = 0; i < count; i++) {
		uint64_t number = numbers[i];

		for (; number >= MORE; number >>= 7)
			*at++ = (unsigned char)(number | MORE);
		*at++ = (unsigned char)number;
	}
	bytes->size = (size_t)(at - bytes->data);
}

void
put_number(struct bytes *bytes, uint64_t number)
{
	put_numbers(bytes, &number, 1);
}

void
put_text(struct bytes *bytes, const char *text)
{
	if (text == NULL)
		text = "";
	put_bytes(bytes, text, strlen(text) + 1);
}

void
put_nested(struct bytes *outer, struct bytes *inner)
{
	put_number(outer, inner->size);
	put_bytes(outer, inner->data, inner->size);
	inner->size = 0;
}

static uint64_t
fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->end;
	return (0);
}

uint64_t
get_number(struct cursor *cursor)
{
	uint64_t number = 0;

	for (int shift = 0; shift < 64 && cursor->at < cursor->end;
	     shift += 7) {
		uint64_t byte = *cursor->at++;

		number |= (byte & (MORE - 1)) << shift;
		if (byte < MORE)
			return (number);
	}
	return (fail(cursor));
}

uint64_t
get_below(struct cursor *cursor, uint64_t limit)
{
	uint64_t number = get_number(cursor);

	return (number < limit ? number : fail(cursor));
}

uint32_t
get_u32(struct cursor *cursor)
{
	return ((uint32_t)get_below(cursor, UINT64_C(1) << 32));
}

const char *
get_text(struct cursor *cursor)
{
	const unsigned char *text = cursor->at;
	const unsigned char *nul = memchr(text, '\0', cursor->end - text);

	if (nul == NULL) {
		fail(cursor);
		return ("");
	}
	cursor->at = nul + 1;
	return ((const char *)text);
}

struct cursor
get_nested(struct cursor *cursor)
{
	uint64_t size = get_number(cursor);

	if (size > (uint64_t)(cursor->end - cursor->at))
		size = fail(cursor);
	cursor->at += size;
	return (
	    (struct cursor){ cursor->at - size, cursor->at, cursor->failed });
}

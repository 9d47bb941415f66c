/* SPDX-License-Identifier: BSD-2-Clause */

/* Converts between 64-bit numbers and the protocol's decimal strings. */

#include "proto/value.h"

size_t
proto_u64_format(char buf[PROTO_U64_SIZE], uint64_t value)
{
	size_t len = 1;

	for (uint64_t limit = 10; len < 20 && value >= limit; limit *= 10)
		len++;
	buf[len] = '\0';
	for (size_t i = len; i > 0; value /= 10)
		buf[--i] = (char)('0' + value % 10);
	return (len);
}

int
proto_u64_parse(const char *text, uint64_t *out)
{
	uint64_t value = 0;

	do {
		if (*text < '0' || *text > '9' ||
		    __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *text - '0', &value))
			return (-1);
	} while (*++text != '\0');
	*out = value;
	return (0);
}

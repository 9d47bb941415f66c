/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_BASE_BYTES_H
#define PMCCTL_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A growing buffer.  It starts zeroed, and the owner frees its data. */
struct bytes {
	unsigned char *data;
	size_t size, capacity;
};

void put_bytes(struct bytes *, const void *, size_t);
void put_number(struct bytes *, uint64_t);
void put_numbers(struct bytes *, const uint64_t *, size_t);
void put_text(struct bytes *, const char *); /* with its NUL; NULL as "" */

/* Appends the second buffer's size and bytes to the first, and empties it. */
void put_nested(struct bytes *, struct bytes *);

/* A read position.  After a failure it gives only zeroes and empty strings. */
struct cursor {
	const unsigned char *at, *end;
	bool failed;
};

uint64_t get_number(struct cursor *);
uint64_t get_below(struct cursor *, uint64_t limit);
uint32_t get_u32(struct cursor *);
const char *get_text(struct cursor *);
struct cursor get_nested(struct cursor *);

#endif

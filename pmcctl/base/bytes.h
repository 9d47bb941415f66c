/* SPDX-License-Identifier: BSD-2-Clause */

/* Base-128 numbers and strings, of which profiles and pprof files are made. */

#ifndef PMCCTL_BASE_BYTES_H
#define PMCCTL_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed, and grows.  free(3) its data. */
struct bytes {
	unsigned char *data;
	size_t size, capacity;
};

void put_bytes(struct bytes *, const void *, size_t);
void put_number(struct bytes *, uint64_t);
void put_numbers(struct bytes *, const uint64_t *, size_t);
void put_text(struct bytes *, const char *); /* with its NUL; NULL as "" */

/* Moves the second into the first, after its size. */
void put_nested(struct bytes *, struct bytes *);

/* It remembers failure, and from then on gives zeroes and empty strings. */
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

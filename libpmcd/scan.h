/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A JSON scanner.  The first unexpected input sets failed, after which every
 * call does nothing and returns 0.
 */

#ifndef LIBPMCD_SCAN_H
#define LIBPMCD_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
	const char *at, *end;
	bool failed;
};

/* Steps over white space, and then over that punctuation if it is next. */
bool libpmcd_scan_take(struct cursor *, char);
void libpmcd_scan_expect(struct cursor *, char);

/* Skips any value. */
void libpmcd_scan_skip(struct cursor *);

/* Returns what is between a string's quotes, with any escapes left in. */
struct cursor libpmcd_scan_string(struct cursor *);

/* Returns a string's index among the names, or else their count. */
size_t libpmcd_scan_name(struct cursor *, const char *const *, size_t count);

/* These read an integer, and a string that holds one in decimal or 0x hex. */
int64_t libpmcd_scan_integer(struct cursor *);
uint64_t libpmcd_scan_count(struct cursor *);

/* Returns the value of a hex digit, or else a number above 15. */
unsigned libpmcd_scan_digit(char);

#endif

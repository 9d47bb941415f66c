/* SPDX-License-Identifier: BSD-2-Clause */

/* Sizes and times as people write them, such as 16M and 1d. */

#ifndef PROTO_UNITS_H
#define PROTO_UNITS_H

#include <stdint.h>

/*
 * Each takes a whole number and perhaps a suffix, and returns -1 for anything
 * else or on overflow.
 */

/* K, M, G and T are powers of 1024, in either case, and with i, B or both. */
int proto_size_parse(const char *, uint64_t *bytes);

/*
 * The suffixes are ms, s, m or min, h, d and w.  A bare number and the result
 * are in the given unit, of which the time must be a whole number.
 */
int proto_time_parse(const char *, uint64_t unit_ms, uint64_t *);

#endif

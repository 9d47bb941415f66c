/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads a clock in nanoseconds, which is the protocol's unit of time. */

#ifndef PROTO_CLOCK_H
#define PROTO_CLOCK_H

#include <stdint.h>
#include <time.h>

/* This is inline because it is called within what is being measured. */
static inline uint64_t
proto_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
}

#endif

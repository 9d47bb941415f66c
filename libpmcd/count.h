/* SPDX-License-Identifier: BSD-2-Clause */

/* A row of a reading, or a part of a row: a CPU, a lap or a recent window. */

#ifndef LIBPMCD_COUNT_H
#define LIBPMCD_COUNT_H

#include <jansson.h>

#include "pmcd.h"

#define COUNT_FIELDS (PMCD_RUNNING_NS + 1)

struct pmcd_count {
	const json_t *row; /* names the event, for the row and its parts */
	const char *reason;
	bool metric;
	bool over; /* its threshold */
	enum pmcd_state state;
	int cpu;
	bool known[COUNT_FIELDS];
	uint64_t fields[COUNT_FIELDS];
	double reals[PMCD_HIGH + 1]; /* a metric's, in place of the fields */
	uint64_t epoch, elapsed_ns;
	struct pmcd_count *lap, *recent;
	struct pmcd_count *cpus;
	size_t ncpus;
};

/*
 * Fills in a zeroed count, which points into the JSON and must be released
 * even if this fails.  It keeps the epoch and elapsed_ns that the caller has
 * set, unless the row has its own.
 */
int libpmcd_count_decode(struct pmcd_count *, const json_t *row, bool metric);
void libpmcd_count_release(struct pmcd_count *);

/* Decodes a decimal string member.  Returns 1, 0 if null or absent, or -1. */
int libpmcd_decode_u64(const json_t *, const char *key, uint64_t *);

#define fail_reading(...) \
	fail(EBADMSG, "bad-reading", "not a reading: " __VA_ARGS__)

#endif

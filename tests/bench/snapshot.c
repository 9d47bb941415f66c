/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What it costs to read a snapshot of four events through the shared library,
 * and to use the values, beside clock_gettime(CLOCK_MONOTONIC).  The daemon
 * refreshes it every millisecond meanwhile.  The two take turns in short
 * batches, and each is given its median batch.
 */

#include <err.h>
#include <inttypes.h>
#include <pmcd.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define EVENTS 4
#define NAMES "task-clock:u,page-faults:u,minor-faults:u,major-faults:u"
#define BATCH 2000
#define ROUNDS 10001
#define LIMIT 3

static struct pmcd_snapshot *snapshot;
static uint64_t refreshes;
static volatile uint64_t sink;

static uint64_t
now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ((uint64_t)ts.tv_sec * 1000000000 + (uint64_t)ts.tv_nsec);
}

static void
read_clock(void)
{
	struct timespec ts;

	for (int i = 0; i < BATCH; i++)
		clock_gettime(CLOCK_MONOTONIC, &ts);
}

static void
read_snapshot(void)
{
	static uint64_t last_ns;
	struct pmcd_value values[EVENTS];
	struct pmcd_moment moment;

	for (int i = 0; i < BATCH; i++) {
		if (pmcd_snapshot_read(snapshot, &moment, values) !=
		    PMCD_STATUS_LIVE)
			errx(1, "the snapshot is no longer refreshed");
		for (int e = 0; e < EVENTS; e++)
			if (values[e].state == PMCD_EXACT)
				sink = values[e].value;
		refreshes += moment.time_ns != last_ns;
		last_ns = moment.time_ns;
	}
}

static double
time_batch(void (*batch)(void))
{
	uint64_t start = now();

	batch();
	return ((double)(now() - start) / BATCH);
}

static int
compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return ((x > y) - (x < y));
}

static double
median(double *times)
{
	qsort(times, ROUNDS, sizeof(*times), compare);
	return (times[ROUNDS / 2]);
}

int
main(void)
{
	static double clocks[ROUNDS], reads[ROUNDS];
	struct pmcd_spec *spec = pmcd_spec_new();
	struct pmcd *pmcd = pmcd_connect(NULL);
	struct pmcd_session *session;
	double ratio;

	pmcd_spec_add_events(spec, NAMES);
	pmcd_spec_add_pid(spec, getpid());
	if (pmcd == NULL || (session = pmcd_session_open(pmcd, spec)) == NULL ||
	    (snapshot = pmcd_snapshot_open(session, 1)) == NULL)
		errx(1, "%s", pmcd_error_message());
	for (int round = 0; round < ROUNDS; round++) {
		clocks[round] = time_batch(read_clock);
		reads[round] = time_batch(read_snapshot);
	}
	ratio = median(reads) / median(clocks);
	printf("Polling four events, the median of %d interleaved batches, "
	       "over %" PRIu64 " refreshes\n",
	    ROUNDS, refreshes);
	printf("  clock_gettime       %5.1f ns\n", median(clocks));
	printf("  pmcd_snapshot_read  %5.1f ns: %.2f of clock_gettime "
	       "(under %d: %s)\n",
	    median(reads), ratio, LIMIT, ratio < LIMIT ? "met" : "MISSED");
	return (ratio >= LIMIT);
}

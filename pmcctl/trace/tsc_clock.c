/* SPDX-License-Identifier: BSD-2-Clause */

/* Converts the hooks' timestamps to CLOCK_MONOTONIC. */

#include <sys/param.h>

#include "pmcctl/base/os.h"
#include "pmcctl/hook/trace_shm.h"
#include "pmcctl/trace/tsc_clock.h"

#define TRIES 4
#define READINGS 8
#define CALIBRATION_NS 1000000

/* Reads both clocks.  It tries several times, as any try may be delayed. */
static struct clock_pair
now(void)
{
	uint64_t narrowest = UINT64_MAX;
	struct clock_pair best = { 0 };

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = trace_shm_time(true),
			 ns = trace_shm_time(false);
		uint64_t width = trace_shm_time(true) - before;

		if (width <= narrowest) {
			narrowest = width;
			best = (struct clock_pair){ before + width / 2, ns };
		}
	}
	return (best);
}

void
tsc_clock_start(struct tsc_clock *clock)
{
	*clock =
	    (struct tsc_clock){ .by_tsc = os_trusts_tsc(), .ns_per_tick = 1 };
	if (clock->by_tsc)
		clock->first = clock->last = now();
}

void
tsc_clock_update(struct tsc_clock *clock)
{
	if (!clock->by_tsc) {
		clock->last.ticks = clock->last.ns = trace_shm_time(false);
		return;
	}
	clock->last = now();
	clock->ns_per_tick = (double)(clock->last.ns - clock->first.ns) /
	    (double)(clock->last.ticks - clock->first.ticks);
}

/*
 * Returns the largest jump between readings in a row.  The smallest would not
 * do: AMD's TSC jumps every 10 ns, and in between adds 1 to each reading.
 */
static uint64_t
largest_jump(bool by_tsc)
{
	uint64_t largest = 0, after = trace_shm_time(by_tsc);

	for (int i = 0; i < READINGS || largest == 0; i++) {
		uint64_t before = after;

		after = trace_shm_time(by_tsc);
		largest = MAX(largest, after - before);
	}
	return (largest);
}

uint64_t
tsc_clock_least_ticks(struct tsc_clock *clock, int64_t ns)
{
	uint64_t ticks, resolution = UINT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		uint64_t jump = largest_jump(clock->by_tsc);

		resolution = MIN(resolution, jump);
	}
	while (
	    clock->by_tsc && clock->last.ns - clock->first.ns < CALIBRATION_NS)
		tsc_clock_update(clock);
	ticks = (uint64_t)((double)ns / clock->ns_per_tick);
	return (ticks - MIN(ticks, resolution));
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Converts the hooks' timestamps to CLOCK_MONOTONIC. */

#include "pmcctl/base/os.h"
#include "pmcctl/hook/trace_shm.h"
#include "pmcctl/trace/tsc_clock.h"

#define TRIES 4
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

uint64_t
tsc_clock_ticks(struct tsc_clock *clock, int64_t ns)
{
	while (
	    clock->by_tsc && clock->last.ns - clock->first.ns < CALIBRATION_NS)
		tsc_clock_update(clock);
	return (1 + (uint64_t)((double)ns / clock->ns_per_tick));
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads a thread's own counts.  This runs inside what is being measured, so it
 * does as little as it can.
 */

#include <sys/param.h>
#include <sys/syscall.h>

#include <unistd.h>

#include "kmod/abi.h"
#include "libpmcd/os.h"
#include "libpmcd/self.h"
#include "proto/clock.h"

/* A view's reading is longer than a perf group's. */
#define WORDS_MAX (sizeof(struct pmk_view_reading) / sizeof(uint64_t))

/* The core types' groups are all enabled at once, but only one runs. */
static void
store(const struct grant *grant, struct pmcd_total *to, struct pmcd_total total)
{
	if (grant->adds_to_earlier) {
		total.count += to->count;
		total.enabled_ns = MAX(total.enabled_ns, to->enabled_ns);
		total.running_ns =
		    MIN(total.running_ns + to->running_ns, total.enabled_ns);
	}
	*to = total;
}

static bool
read_pages(struct grant *grant, struct pmcd_total *totals)
{

	for (unsigned i = 0; i < grant->nrows; i++)
		if (!libpmcd_os_rdpmc(grant->pages[i], &grant->last[i]))
			return (false);
	for (unsigned i = 0; i < grant->nrows; i++)
		store(grant, &totals[grant->rows[i]], grant->last[i]);
	return (true);
}

static int
read_descriptor(const struct grant *grant, struct pmcd_total *totals)
{
	const struct layout layout = *grant->layout;
	uint64_t words[WORDS_MAX];
	/* Unlike read(2), this is not a cancellation point. */
	ssize_t len = syscall(SYS_read, grant->fds[0], words, grant->bytes);

	if (len == -1 && errno == ENOMEM)
		return (fail_memory());
	if (len != (ssize_t)grant->bytes ||
	    (layout.has_end_flag && words[1] != 0))
		return (fail(ENXIO, "revoked",
		    "the thread's counters were taken away; open them again"));
	for (unsigned i = 0; i < grant->nrows; i++)
		store(grant, &totals[grant->rows[i]],
		    (struct pmcd_total){ words[layout.head + i * layout.step],
			words[layout.enabled],
			words[layout.running + i * layout.running_step] });
	return (0);
}

static int
read_socket(const struct pmcd_self *self, struct pmcd_total *totals)
{
	struct pmcd_reading *reading = pmcd_session_read(self->session, 0);
	int result = reading != NULL ? 0 : -1;

	for (size_t r = 0; result == 0 && r < self->size; r++) {
		const struct pmcd_count *count = pmcd_reading_count(reading, r);
		struct pmcd_total *total = &totals[r];

		if ((self->by_socket & 1U << r) == 0)
			continue;
		/* Neither a gap nor a reset would show in the totals. */
		if (!pmcd_count_get(count, PMCD_RAW, &total->count) ||
		    !pmcd_count_get(
			count, PMCD_ENABLED_NS, &total->enabled_ns) ||
		    !pmcd_count_get(
			count, PMCD_RUNNING_NS, &total->running_ns) ||
		    pmcd_count_state(count) == PMCD_PARTIAL ||
		    !pmcd_reading_running(reading) ||
		    pmcd_reading_epoch(reading) !=
			pmcd_reading_epoch(self->opening))
			result = fail(ENXIO, "revoked",
			    "the thread's session was interrupted; open it again");
	}
	pmcd_reading_free(reading);
	return (result);
}

static int
read_ungranted(const struct pmcd_self *self, struct pmcd_total *totals)
{
	uint64_t ns = 0;

	if (self->timed != 0)
		ns = proto_clock_ns(CLOCK_MONOTONIC) -
		    pmcd_reading_time_ns(self->opening);

	for (size_t r = 0; r < self->size; r++)
		if ((self->timed & 1U << r) != 0)
			totals[r] = (struct pmcd_total){ ns, ns, ns };
		else
			totals[r] = (struct pmcd_total){ 0 };
	return (self->by_socket != 0 ? read_socket(self, totals) : 0);
}

/* A page's times can be older than those that a system call gave before. */
static void
keep_times_monotonic(struct pmcd_self *self, struct pmcd_total *totals)
{
	for (uint32_t rows = self->mapped; rows != 0; rows &= rows - 1) {
		int r = __builtin_ctz(rows);

		self->running_ns[r] =
		    MAX(self->running_ns[r], totals[r].running_ns);
		totals[r].enabled_ns +=
		    self->running_ns[r] - totals[r].running_ns;
		totals[r].running_ns = self->running_ns[r];
	}
}

int
pmcd_self_read(struct pmcd_self *self, struct pmcd_total *totals)
{
	if ((self->by_socket | self->timed | self->absent) != 0 &&
	    read_ungranted(self, totals) == -1)
		return (-1);
	for (unsigned g = 0; g < self->ngrants; g++) {
		struct grant *grant = &self->grants[g];

		if (!(grant->mapped && read_pages(grant, totals)) &&
		    read_descriptor(grant, totals) == -1)
			return (-1);
	}
	keep_times_monotonic(self, totals);
	return (0);
}

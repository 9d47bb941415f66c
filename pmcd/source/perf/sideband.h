/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The kernel's records of forks, execs and exits, from a ring on each CPU and
 * in the order in which they happened.
 */

#ifndef PMCD_SOURCE_PERF_SIDEBAND_H
#define PMCD_SOURCE_PERF_SIDEBAND_H

#include <stdbool.h>
#include <stdint.h>

#include "core/target.h"
#include "base/fault.h"

struct event_base;

struct news {
	enum {
		NEWS_FORK,
		NEWS_EXEC,
		NEWS_MAP,
		NEWS_EXIT,
		NEWS_LOST
	} kind;
	uint64_t time; /* for a loss, the earliest that it can have begun */
	struct task task;
	struct task parent; /* of a fork */
};

/* A claim on the rings, which exist while there is any. */
struct tap {
	int *fds;
	size_t count;
	bool held;
	bool lingers;
};

/* With everywhere set, every task is reported; otherwise only tapped ones. */
void sideband_init(
    struct event_base *, bool everywhere, void (*)(const struct news *));
int sideband_tap(struct tap *, const struct tasks *, struct fault *);
void sideband_untap(struct tap *); /* does nothing the second time */

/* Delivers all that has happened up to now. */
void sideband_drain(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The side-band records that the trackers share. */

#ifndef PMCD_SOURCE_PERF_SIDEBAND_H
#define PMCD_SOURCE_PERF_SIDEBAND_H

#include "base/fault.h"
#include "core/record.h"

struct event_base;

/* The rings exist for as long as there is a subscription. */
struct sideband_subscription {
	int *fds;
	size_t count;
	bool active;
	bool prompt;
	bool lingers; /* the rings outlast it by a moment */
};

/*
 * With everywhere set, the callback gets the records of every task, and
 * otherwise only those of subscribed tasks.  The time of a PROTO_RECORD_LOST is
 * the earliest at which the loss can have begun.
 */
void sideband_init(
    struct event_base *, bool everywhere, void (*)(const struct record *));
int sideband_subscribe(
    struct sideband_subscription *, bool lingers, struct fault *);

/* Makes sure of the records of one thread, and perhaps of its descendants. */
int sideband_add_task(
    struct sideband_subscription *, pid_t tid, bool inherit, struct fault *);

/* Has forks and exits delivered within a moment, where the daemon sees all. */
void sideband_want_promptly(struct sideband_subscription *);

/* Opens the rings of CPUs that have come online. */
void sideband_cpus_online(void);

/* A second call does nothing. */
void sideband_unsubscribe(struct sideband_subscription *);

/* Delivers all records up to now.  Never call it within sampler_drain(). */
void sideband_drain(void);

#endif

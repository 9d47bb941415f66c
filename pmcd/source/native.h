/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The source that counts without the module: perf on Linux, and rusage on
 * FreeBSD.  Exactly one of the two is linked.
 */

#ifndef PMCD_SOURCE_NATIVE_H
#define PMCD_SOURCE_NATIVE_H

#include "core/encoding.h"
#include "core/sampler.h"
#include "core/source.h"
#include "source/grant.h"

struct event_base;
struct tracer_request;

extern const struct native {
	const struct source *source;

	int (*init)(struct event_base *, struct fault *);
	void (*fini)(void);

	/* Whether any instance counts on the CPU's own PMU. */
	bool (*in_use)(void);

	/* Returns why it offers no hardware events, or NULL if it does. */
	const char *(*missing_pmu)(void);

	/* Returns why it cannot count an event, in static storage, or NULL. */
	const char *(*obstacle)(const struct encoding *);

	/*
	 * Gives a sampler the side-band records of the tasks, or with NULL of
	 * all tasks, until the sampler is cleared.
	 */
	int (*sideband)(struct sampler *, const struct tasks *, struct fault *);

	/* How many descriptors a session takes; threads is 0 for whole CPUs. */
	size_t (*descriptors)(size_t threads, size_t events, bool sampling);

	uint64_t (*frequency_max)(void);

	/* Counts again on CPUs that have come online.  May be NULL. */
	void (*cpus_online)(const struct cpus *);

	/*
	 * Waits until all that was closed has let go of the PMU.  May be NULL.
	 */
	void (*settle)(void);

	/* Adds the grants for one event group of a session.  May be NULL. */
	void (*grant)(
	    struct grants *, const struct session *, const struct group_ref *);

	/* This is tracer_open(), or NULL if the kernel cannot be traced. */
	int (*trace)(const struct target *, const struct tracer_request *,
	    struct fault *);
} native;

#endif

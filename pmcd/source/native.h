/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What a kernel counts without the module: perf events on Linux, and resource
 * usage on FreeBSD.  Each folder of pmcd/os supplies one.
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

	/* Whether any lane counts on the CPU's own PMU. */
	bool (*in_use)(void);

	/* Why it offers no hardware events, or NULL if it does. */
	const char *(*missing_pmu)(void);

	/* Why it cannot count an event, or NULL; valid until the next call. */
	const char *(*obstacle)(const struct encoding *);

	/* Has a sampler told what tasks do: these, or with NULL all of them. */
	int (*sideband)(struct sampler *, const struct tasks *, struct fault *);

	/* How many descriptors a session on so many threads, or none, takes. */
	size_t (*descriptors)(size_t threads, size_t events, bool sampling);

	uint64_t (*frequency_max)(void);

	/* Adds what a thread can read a share through.  May be NULL. */
	void (*grant)(
	    struct grants *, const struct session *, const struct group_ref *);

	/* As in tracer.h.  NULL if kernel functions cannot be traced. */
	int (*trace)(const struct target *, const struct tracer_request *,
	    struct fault *);
} native;

#endif

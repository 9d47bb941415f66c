/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Which samples or calls of one profile are shown.  They must pass every option
 * that is given, and match any one item of its list.
 */

#ifndef PMCCTL_PROFILE_FILTER_H
#define PMCCTL_PROFILE_FILTER_H

#include "pmcctl/base/options.h"
#include "pmcctl/profile/profile.h"
#include "pmcctl/profile/time_spans.h"

#define PERF_KERNEL_NAME "[kernel.kallsyms]"

/* A zeroed filter passes everything.  A NULL array stands for no option. */
struct profile_filter {
	bool active;
	const struct profile *profile;
	bool *commands, *cgroups; /* by text id */
	struct hash_table pids, tids;
	const char *cpus;
	bool *libraries;	    /* by object */
	bool *innermost, *anywhere; /* by frame */
	struct time_spans spans;
};

/* Whether the options ask for a filter.  Dies if one of them is malformed. */
bool filter_wanted(const struct options *);

/*
 * The profile must have its names, and "whole" is the time that it covers.
 * What the options name and the profile lacks gets a note.
 */
void filter_open(struct profile_filter *, const struct options *,
    struct profile *, struct time_span whole);
void filter_close(struct profile_filter *);

bool filter_passes_task(const struct profile_filter *, const struct task *);
bool filter_passes_cpu(const struct profile_filter *, uint32_t cpu);

/* Applies --dsos and --symbols, which look only at the innermost frame. */
bool filter_passes_innermost(const struct profile_filter *, uint32_t frame);

/*
 * Applies --focus too.  The frames are the innermost first.  A wait is in the
 * code that entered the kernel, as it is in tables.
 */
bool filter_passes_stack(const struct profile_filter *, const uint32_t *frames,
    size_t depth, bool is_wait);

/* Returns how much of that time passes.  An instant has the length 1. */
uint64_t filter_time(
    const struct profile_filter *, uint64_t time_ns, uint64_t length_ns);

/*
 * Sets the flag of each frame that is of that function, by its short or its
 * full name, or by an address as reports show it.  Returns whether there is
 * one.
 */
bool frames_mark(const struct profile *, const char *function, bool *flags);

/* Says that no function is so called, and suggests some. */
const char *frames_explain_missing(struct profile *, const char *function);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* From the names that users type to encodings. */

#ifndef PMCD_EVENTS_EVENT_H
#define PMCD_EVENTS_EVENT_H

#include <stdbool.h>
#include <stddef.h>

#include "core/cpus.h"
#include "core/encoding.h"
#include "core/sampler.h"
#include "fault.h"

#define EVENT_LIST_MAX 1024 /* events in one request */

struct event_spec {
	char *name; /* as it was spelled, or its name= term */
	struct encoding encoding;
	unsigned group;	   /* shared by the members of a group; otherwise 0 */
	bool weak;	   /* its group may be split if it does not fit */
	bool modes_named;  /* the request chose the privilege modes */
	bool whole;	   /* a clock, the TSC, switches or migrations */
	bool narrowed;	   /* to user mode, by the server */
	char pmu[32];	   /* for EVENT_PMU, its name */
	char unit[16];	   /* "" for a plain count */
	double scale;	   /* count * scale is in units */
	struct pace pace;  /* from its period= or freq= term */
	struct cpus *cpus; /* if not NULL, the only CPUs to count it on */
	char *unsupported; /* if not NULL, why this machine cannot count it */
};

struct event_list {
	struct event_spec *specs;
	size_t count;
	bool sampling; /* set by the caller, to allow the modifiers for that */
};

/*
 * Appends the events of one comma-separated list to an event_list that began
 * zeroed.  An event that is well known but absent here is no failure: it is
 * marked unsupported.  With tracing false, tracepoints are refused as
 * FAULT_DENIED without showing which exist.  A failure leaves the list as it
 * was.
 */
int event_parse(
    struct event_list *, const char *, bool tracing, struct fault *);
void event_list_free(struct event_list *);

/*
 * A metric's events need not be neighbours, so groups are walked with these.  A
 * lone event leads a group of one.  After the last member comes the list's
 * count.
 */
bool event_leads(const struct event_list *, unsigned index);
unsigned event_next_member(const struct event_list *, unsigned index);

/* A row of the catalogue.  The strings last for the visit only. */
struct event_info {
	const char *name;
	const char *alias; /* or NULL */
	const char *kind;  /* as events.list gives it */
	const char *description;
	const struct event_spec *spec; /* what the name alone resolves to */
};

/*
 * Visits each event whose name or description matches the pattern (a glob, or
 * else a substring; case is ignored; NULL matches all).  Stops at the first
 * visit that returns -1, and returns that.
 */
int event_foreach(const char *pattern, bool tracing,
    int (*visit)(const struct event_info *, void *), void *);

#define EVENT_FOLDER DATADIR "/pmcd/perfmon"

/*
 * Names the folder of Intel's event files, which until then is none.  They are
 * read when first needed, and again after each call of this.
 */
void event_set_folder(const char *);

/* What was wrong with the files read so far, in turn from 0; then NULL. */
const char *event_problem(size_t);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The events of a request, after their names have been resolved. */

#ifndef PMCD_CORE_EVENT_LIST_H
#define PMCD_CORE_EVENT_LIST_H

#include "core/cpus.h"
#include "core/encoding.h"
#include "core/sampler.h"

#define EVENT_LIST_MAX 1024 /* events in one request */

struct event_spec {
	char *name; /* as it was spelled, or its name= term */
	struct encoding encoding;
	unsigned group;	  /* shared by the members of a group; otherwise 0 */
	bool weak;	  /* its group may be split if it does not fit */
	bool modes_named; /* the request chose the privilege modes */
	bool whole;	  /* a clock, the TSC, switches or migrations */
	bool narrowed;	  /* to user mode, by the server */
	char pmu[32];	  /* for EVENT_PMU, its name */
	char unit[16];	  /* "" for a plain count */
	double scale;	  /* count * scale is in units */
	struct sample_rate rate; /* from its period= or freq= term */
	struct cpus *cpus;	 /* if not NULL, the only CPUs to count it on */
	char *unsupported; /* if not NULL, why this machine cannot count it */

	/* Neighbours that are instances of one PMU are read as one row. */
	char *sum_name;	    /* that row's name, or NULL */
	unsigned instances; /* how many they are, in the first; else 0 */
};

struct event_list {
	struct event_spec *specs;
	size_t count;
	bool sampling; /* set by the caller, to allow the modifiers for that */
	bool lenient; /* likewise: a name that this host lacks is unsupported */
};

/* Frees all but the first count events. */
void event_list_truncate(struct event_list *, size_t count);
void event_list_free(struct event_list *);

/*
 * A metric's events need not be neighbours, so groups are walked with these.  A
 * lone event leads a group of one.  After the last member comes the list's
 * count.
 */
bool event_leads(const struct event_list *, unsigned index);
unsigned event_next_member(const struct event_list *, unsigned index);

#endif

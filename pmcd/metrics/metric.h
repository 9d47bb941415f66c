/* SPDX-License-Identifier: BSD-2-Clause */

/* The metrics of one request, tied to the rows of its events. */

#ifndef PMCD_METRICS_METRIC_H
#define PMCD_METRICS_METRIC_H

#include "events/event.h"
#include "metrics/definition.h"

#define METRIC_LIST_MAX 256 /* in one request */
#define METRIC_STEPS_MAX                                                   \
	32768		     /* in all of them, which bounds a read's time \
			      */
#define METRIC_TEXT_MAX 4096 /* bytes in a list of names, with the NUL */

/* A metric is a copy of its definition, so a reload cannot change it. */
struct metric {
	char name[METRIC_NAME_MAX];
	char *unit;	     /* or NULL */
	char *unsupported;   /* if not NULL, why; it then has no steps */
	bool narrowed;	     /* one of its events was narrowed to user mode */
	bool share;	     /* it is kept within 0 to 100 */
	bool smt_unreliable; /* a busy sibling thread would distort it */
	struct expression expression;

	unsigned level;		   /* in the top-down tree, or 0 */
	char *parent_name;	   /* or NULL */
	struct string_list locate; /* events to sample to find the place */

	/* metric_link() completes these. */
	int parent;		     /* its index, or -1 if the list lacks it */
	struct expression threshold; /* its rows are metrics; it may be empty */
	double limit; /* above which its own value counts as high, or NAN */
};

/* A list starts zeroed, and must be freed even after a failure. */
struct metric_list {
	struct metric *items;
	size_t count;
	size_t steps;
};

struct metric_request {
	struct metric_list *metrics;
	struct event_list *events;
	bool tracing; /* as for event_parse() */

	/* If not NULL, may refuse or narrow each event that a metric needs. */
	int (*check_event)(struct event_spec *, void *, struct fault *);
	void *argument;

	bool whole_cores; /* as in struct smt_view */
};

/*
 * Adds a metric, if the list lacks it, and those of its events that the other
 * list lacks.  One that the host's PMU cannot give is no failure: it is marked
 * unsupported.  So is an optional one that the caller has no right to.
 */
int metric_add(const struct metric_request *, const struct definition *,
    bool optional, struct fault *);

/* Adds a row that only says why something is unsupported. */
int metric_add_unsupported(
    struct metric_list *, const char *name, const char *why, struct fault *);

/* Adds each metric and group in a comma-separated list. */
int metric_parse(const struct metric_request *, const char *, struct fault *);

/* Ties the metrics to their parents and thresholds, once all have been added.
 */
void metric_link(struct metric_list *);
void metric_list_free(struct metric_list *);

/* Whether it, or what it refers to, has formulas for other PMUs only. */
bool metric_is_for_other_cpus(const struct definition *);

/* Collects the rows that a metric reads, each once, and returns how many. */
size_t metric_rows(const struct metric *, unsigned rows[STEPS_MAX]);

/*
 * Binds each metric's hardware events into a weak group. Metrics with an event
 * in common share a group for as long as it fits the counters. The user's own
 * groups are not changed. A new group's members need not be adjacent.
 *
 * The kernel accepts a group that needs the NMI watchdog's counter, and then
 * never runs it. So where there is a watchdog, groups leave room for it.
 */
void metric_group(
    const struct metric_list *, struct event_list *, bool watchdog);

/*
 * The rest depends on nothing but the counts that the input gives for the rows.
 * Even an exact value has a reason if SMT makes it unreliable, or if it is a
 * share that had to be brought within 0 to 100 by more than its error.
 */
struct metric_value metric_evaluate(
    const struct metric *, metric_input *, const void *);

/*
 * Returns 1 if the metric with that index meets its threshold, 0 if not, or -1
 * if it has no threshold or no value.  Comparisons of other metrics are left
 * out if the list lacks them, or they have no value.
 */
int metric_is_over(
    const struct metric_list *, unsigned index, metric_input *, const void *);

#endif

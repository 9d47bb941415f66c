/* SPDX-License-Identifier: BSD-2-Clause */

/* The metrics of one request, tied to the rows of its events. */

#ifndef PMCD_METRICS_METRIC_H
#define PMCD_METRICS_METRIC_H

#include "events/event.h"
#include "metrics/definition.h"

#define METRIC_LIST_MAX 128  /* in one request */
#define METRIC_TEXT_MAX 4096 /* bytes in a list of names, with the NUL */

/* A metric is a copy of its definition, so a reload cannot change it. */
struct metric {
	char name[METRIC_NAME_MAX];
	char *unit;	   /* or NULL */
	char *unsupported; /* if not NULL, why; it then has no steps */
	bool narrowed;	   /* one of its events was narrowed to user mode */
	struct expression expression;
};

/* A list starts zeroed, and must be freed even after a failure. */
struct metric_list {
	struct metric *items;
	size_t count;
};

struct metric_request {
	struct metric_list *metrics;
	struct event_list *events;
	bool tracing; /* as for event_parse() */

	/* If not NULL, may refuse or narrow each event that a metric needs. */
	int (*check_event)(struct event_spec *, void *, struct fault *);
	void *argument;
};

/*
 * Adds a metric, if the list lacks it, and those of its events that the other
 * list lacks.  One that the host's PMU cannot give is no failure: it is marked
 * unsupported.
 */
int metric_add(
    const struct metric_request *, const struct definition *, struct fault *);

/* Does the same for each metric and group in a comma-separated list. */
int metric_parse(const struct metric_request *, const char *, struct fault *);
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

#endif

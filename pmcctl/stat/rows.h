/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_STAT_ROWS_H
#define PMCCTL_STAT_ROWS_H

#include "pmcctl/base/stats.h"
#include "pmcd.h"

/* A row's strings are as the daemon sent them, not cleaned. */
struct row {
	char *event;
	char *unit;   /* "" for a plain count */
	char *cgroup; /* "" unless the session is on a pattern of them */
	char *area;   /* "" without --per-core or the like */
	char *thread; /* "" without --per-thread */
	double scale;
	int cpu; /* -1 for a total */
	bool narrowed;
	bool metric;	       /* and not an event */
	int level;	       /* of a metric in the top-down tree, or -1 */
	long runs_over;	       /* in which it was over its threshold */
	long runs;	       /* that had this row, with a value or not */
	enum pmcd_state state; /* the worst of those runs' */
	char *reason;	       /* for that state, or NULL */
	struct stats value;    /* unscaled, as the rest are */
	struct stats margin;   /* the wider side of each 95% interval */
	struct stats enabled_ns, running_ns;
	struct stats elapsed_ns; /* a cgroup's own; otherwise empty */
};

struct rows {
	struct row *items;
	size_t count;
};

enum {
	VIEW_PER_CPU = 1 << 0,
	VIEW_LAP = 1 << 1,
	VIEW_RECENT = 1 << 2
};

typedef void count_visitor(void *, const struct pmcd_count *);

/* Visits the counts and then the metrics that a view shows, each by CPU. */
void view_each(
    const struct pmcd_reading *, unsigned view, count_visitor *, void *);

/* An event that a reading has twice gets two rows. */
void rows_add(struct rows *, const struct pmcd_reading *, unsigned view);
void rows_clear(struct rows *);

bool row_has_value(const struct row *);
long double row_value(const struct row *); /* the mean, in its unit */
int row_decimals(const struct row *);	   /* the decimals worth showing */
double row_share_measured(const struct row *);

/* The seconds in which it was counted: its own, or else the session's. */
double row_elapsed(const struct row *, const struct stats *session);

/* Whether two rows are of the same CPUs, thread and cgroup. */
bool rows_share_place(const struct row *, const struct row *);

/* What perf adds to the name of an event that it narrowed: "", "u" or ":u". */
const char *row_suffix(const struct row *);

#endif

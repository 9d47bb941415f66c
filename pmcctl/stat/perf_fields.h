/* SPDX-License-Identifier: BSD-2-Clause */

/* What the formats that follow perf stat's have in common. */

#ifndef PMCCTL_STAT_PERF_FIELDS_H
#define PMCCTL_STAT_PERF_FIELDS_H

#include "pmcctl/stat/derived.h"
#include "pmcctl/stat/printer.h"

/* Returns "cpu", "thread", "core" or the like if those are apart, or NULL. */
const char *perf_place_kind(const struct printer *);

/* Returns the row's "CPU3", "make-412" or "S0-D0-C1", cleaned, for free(3). */
char *perf_place(const struct row *);

/* Returns the event's name, or the metric's with its unit, likewise. */
char *perf_name(const struct row *);

/* Returns the row's cgroup, which may be "", or NULL if there is no field. */
const char *perf_cgroup(const struct printer *, const struct row *);

/* Returns "<not counted>" or "<not supported>", or NULL if it has a value. */
const char *perf_missing(const struct row *);

int perf_decimals(const struct row *);
double perf_percent_running(const struct row *);

/* The standard error of the mean, as a percentage of it. */
double perf_noise(const struct stats *);

/*
 * Finds what perf shows beside a count, or a metric's own value.  Returns false
 * if there is none.  The label of a metric is left to perf_name().
 */
bool perf_derived(const struct printer *, const struct row *, struct derived *);

/* Prints the line with which perf begins a file. */
void perf_begin(const struct printer *);

/* perf has no field for a reason, so this gives each once on standard error. */
void perf_explain(const struct printer *);

/* These print the fields before a count: of -x, of the table, and of -j. */
void perf_put_csv_prefix(const struct printer *, const struct row *);
void perf_put_table_prefix(const struct printer *, const struct row *);
void perf_put_json_prefix(const struct printer *, const struct row *);

/* Prints a member of -j whose value is a text. */
void perf_put_json_text(FILE *, const char *key, const char *text);

/* Returns the separator of -x. */
const char *perf_separator(const struct printer *);

/* These print the parts of the table that are above and below its rows. */
void perf_put_place_heading(const struct printer *);
void perf_put_lap_heading(const struct printer *);
void perf_put_title(const struct printer *);
void perf_put_times(const struct printer *);

#endif

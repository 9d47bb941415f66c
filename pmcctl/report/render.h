/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_REPORT_RENDER_H
#define PMCCTL_REPORT_RENDER_H

#include "pmcctl/datafile/input.h"
#include "pmcctl/profile/summary.h"
#include "pmcctl/text/grid.h"

#define INLINED_SUFFIX " (inlined)"

struct render {
	FILE *out;
	const struct options *options;
	struct input *input; /* of the current profile */
	struct selection selection;
	const char *subject;  /* the function that the relation is to */
	bool first;	      /* nothing has been shown yet */
	bool by_total;	      /* rather than by self cost */
	size_t limit;	      /* of rows */
	double percent_limit; /* rows below it are left out */
	bool chosen;	      /* the user named the event */
};

struct renderer {
	const char *name;
	const char *keys; /* what it groups by, unless told otherwise */
	enum {
		SHOWS_EACH, /* it is called for each event */
		SHOWS_ONE,  /* it can show only one */
		SHOWS_ALL   /* it is called once, and shows them all */
	} shows;
	bool compares;
	bool binary;
	enum file_kind lists; /* unless 0, it lists that kind's own records */
	void (*print)(const struct render *);
};

extern const struct renderer render_top, render_json, render_csv, render_tree,
    render_folded, render_pprof, render_svg, render_samples, render_script,
    render_calls, render_chrome;

/* These replace top, json and tree when a trace is shown without a base. */
extern const struct renderer render_calls_top, render_calls_json,
    render_calls_tree;

/* The rows that the limits leave, for free(3).  *omitted is the rest. */
struct rank *render_ranks(
    const struct render *, size_t *count, size_t *omitted);

void render_omitted(const struct render *, size_t omitted);

/* Returns an amount such as "1.234 s" or "5,678", for free(3). */
char *render_amount(const struct event *, long double weight);

/* Returns "cpu-clock: 1.003 s in 4,012 samples of './prog'", for free(3). */
char *render_heading(const struct labelled_profile *);

/* Returns "caller" or "callee", or NULL if the rows have no relation. */
const char *render_relation(const struct render *);

/* Prints the heading of each profile and the subject, between blank lines. */
void render_headings(const struct render *);

/* Appends a column of numbers or of names to the array that a grid uses. */
void render_add_column(
    struct grid *, struct column *, const char *heading, bool number);

/* The numbers of a row, as --json and --csv give them. */
struct field {
	const char *name;
	bool percent;
	uint64_t count;
	double share;
};

#define FIELDS_MAX 12

size_t render_fields(
    const struct render *, const struct rank *, struct field[FIELDS_MAX]);

/* What a flame graph holds besides its frames.  No profile changes them. */
extern const char svg_style[], svg_script[];

/*
 * Returns the lines of the notes for a graph that shows nothing below that many
 * percent.  They and the array are for free(3).
 */
char **svg_notes(const struct selection *, double narrowest, size_t *count);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* What report and annotate share: choosing an event, the output, and notes. */

#ifndef PMCCTL_REPORT_OUTPUT_H
#define PMCCTL_REPORT_OUTPUT_H

#include "pmcctl/datafile/input.h"

/* Returns the event of that name, or NO_ID.  "cycles" also finds "cycles:u". */
uint32_t event_find(const struct profile *, const char *name);

/* The same, but dies if there is none.  NULL stands for the first. */
uint32_t event_need(struct input *, const char *name);

/* Adds a note that lists the events. */
void event_note_choices(struct profile *);

/* Returns a sentence that says why there is nothing to show. */
const char *output_explain_empty(struct input *);

/* Returns --percent-limit, which is 0 by default, or dies. */
double output_percent_limit(const struct options *);

bool output_is_stdout(const struct options *);

/* Opens what -o names, unless that is one of the inputs, or dies. */
FILE *output_open(const struct options *, const struct input *, size_t count);

/* Returns -1 if not all of the output was written. */
int output_close(FILE *, const struct options *);

/* Prints a profile's notes on standard error. */
void output_notes(const struct profile *, const char *prefix);

#endif

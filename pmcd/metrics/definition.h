/* SPDX-License-Identifier: BSD-2-Clause */

/* The metrics that pmcd knows: the built-in ones, and those of a folder. */

#ifndef PMCD_METRICS_DEFINITION_H
#define PMCD_METRICS_DEFINITION_H

#include <stdio.h>

#include "events/string_list.h"
#include "metrics/expression.h"
#include "x86/pmu.h"

#define METRIC_NAME_MAX 64 /* bytes, with the NUL */

struct formula {
	struct formula *next;
	struct string_list pmus; /* patterns; none for every PMU */
	struct expression expression;
};

struct definition {
	struct definition *next;
	char *name;
	char *origin;			 /* file:line */
	char *description, *unit;	 /* or NULL */
	char problem[FAULT_MESSAGE_MAX]; /* if not empty, why it is unusable */
	struct string_list aliases, groups;
	struct formula *formulas;
	bool term;     /* only other definitions can use it */
	bool replaced; /* by a later one of its name */
};

/*
 * Replaces all definitions with the built-in ones and then the folder's.
 * Mistakes are logged, and spoil only the definition that they are in.  If
 * memory or descriptors run out, it logs that, keeps the old ones and fails.
 */
int definitions_load(const char *folder);
void definitions_read(FILE *, const char *path);
void definitions_free(void);

/* The mistakes that were found, in turn from 0; then NULL. */
const char *definitions_problem(size_t);

/* The metrics, in the order of their files, starting from NULL. */
const struct definition *definition_next(const struct definition *);

/* By name or alias; with terms, those too.  NULL if there is none. */
const struct definition *definition_find(const char *, bool terms);

/* Its first formula for that PMU, or NULL. */
const struct formula *definition_formula(
    const struct definition *, const struct x86_pmu *);

/* As syntax_same() compares them. */
bool names_have(const struct string_list *, const char *);

/* For the reader of files.  The first takes the definition. */
void definitions_add(struct definition *);
void definitions_report(const char *problem);

#endif

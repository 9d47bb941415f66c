/* SPDX-License-Identifier: BSD-2-Clause */

/* The metrics that pmcd knows: the built-in ones, and those of a folder. */

#ifndef PMCD_METRICS_DEFINITION_H
#define PMCD_METRICS_DEFINITION_H

#include <stdio.h>

#include "events/arch.h"
#include "events/string_list.h"
#include "metrics/expression.h"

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
	bool replaced; /* a later definition has the same name */
};

/*
 * Replaces all definitions with the built-in ones and then the folder's.  A
 * mistake is logged, and disables only the definition that it is in.  If memory
 * or descriptors run out, this logs that, keeps the old definitions and fails.
 */
int definitions_load(const char *folder);
void definitions_read(FILE *, const char *path);
void definitions_free(void);

/* Returns the nth mistake that was found, or NULL past the last. */
const char *definitions_problem(size_t);

/* Returns the next metric in the order of the files; with NULL, the first. */
const struct definition *definition_next(const struct definition *);

/* Finds a metric, or with terms also a term, by name or alias; else NULL. */
const struct definition *definition_find(const char *, bool terms);

/* Returns the definition's first formula for that PMU, or NULL. */
const struct formula *definition_formula(
    const struct definition *, const struct arch_pmu *);

/* Whether the list has the name, as syntax_same() compares names. */
bool name_list_has(const struct string_list *, const char *);

/* These are for definition_file.c.  Adding a definition takes ownership. */
void definitions_add(struct definition *);
void definitions_report(const char *problem);
int definitions_replace(void (*load)(const char *folder), const char *folder);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The metrics that pmcd knows: the built-in ones, those of a folder, and those
 * in the vendor's files for the host, which are read when they are first
 * needed.
 */

#ifndef PMCD_METRICS_DEFINITION_H
#define PMCD_METRICS_DEFINITION_H

#include <stdio.h>

#include "events/arch.h"
#include "events/string_list.h"
#include "metrics/expression.h"

#define METRIC_NAME_MAX 96 /* bytes, with the NUL */
#define METRIC_LEVEL_MAX 9 /* of the top-down tree */

enum author {
	AUTHOR_USER,
	AUTHOR_PMCD,
	AUTHOR_VENDOR
};

struct formula {
	struct formula *next;
	struct string_list pmus; /* patterns; none for every PMU */
	struct expression expression;
};

struct definition {
	struct definition *next;
	enum author author;
	char *name;
	char *origin;			 /* file:line, or a vendor's file */
	char *description, *unit;	 /* or NULL */
	char problem[FAULT_MESSAGE_MAX]; /* if not empty, why it is unusable */
	struct string_list aliases, groups;
	struct formula *formulas;
	bool term;     /* only other definitions can use it */
	bool replaced; /* another definition has its name */
	bool share;    /* it is a percentage of a whole */

	unsigned level;		     /* in the top-down tree, or 0 */
	char *parent;		     /* from level 2 on; otherwise NULL */
	struct expression threshold; /* of references; it may have no steps */
	struct string_list locate;   /* events to sample to find the place */

	/* These differ from their defaults only in vendors' definitions. */
	double scale;	      /* by which it is shown, but not referred to */
	unsigned other_types; /* the core types that it is not for */
	bool per_core;	      /* it is valid only for all of a core's threads */
	int mark;	      /* for the search for cycles */
};

/*
 * Replaces all definitions with the built-in ones and then the folder's.  A
 * mistake is logged, and disables only the definition that it is in.  If memory
 * or descriptors run out, this logs that, keeps the old definitions and fails.
 */
int definitions_load(const char *folder);
void definitions_read(FILE *, const char *path, enum author);
void definitions_free(void);

/* Returns the nth mistake, the vendor's files included, or NULL past the last.
 */
const char *definitions_problem(size_t);

/* Reads the vendor's files too, and fails if a mistake has been logged. */
int definitions_check(void);

/* Returns the next metric in the order of the files; with NULL, the first. */
const struct definition *definition_next(const struct definition *);

/*
 * Finds a metric by name or alias, or returns NULL.  The vendor's files take
 * over the aliases of built-in metrics, but never their names.
 */
const struct definition *definition_find(const char *);

/*
 * Gives, one after another, the definitions that a vendor's one hides and that
 * have its unit: those of later files, and then pmcd's own.  The first call has
 * that definition for both arguments.  Returns NULL past the last.
 */
const struct definition *definition_next_hidden(
    const struct definition *, const struct definition *after);

/* Returns the definition's first formula for that PMU, or NULL. */
const struct formula *definition_formula(
    const struct definition *, const struct arch_pmu *);

/* Whether the list has the name, as syntax_same() compares names. */
bool name_list_has(const struct string_list *, const char *);

/* The rest is for the readers of files. */

int definition_check_name(const char *, struct fault *);

/* Returns a new definition with no formula, or NULL. */
struct definition *definition_new(
    const char *name, const char *origin, enum author, struct fault *);
void definition_list_free(struct definition *);

/* Returns the head of the list of all definitions but the vendor's. */
const struct definition *definition_first_own(void);

/* Finds a metric or a term that is not a vendor's; or a built-in term. */
struct definition *definition_find_own(const char *, bool terms);
struct definition *definition_find_builtin(const char *);

/* Whether what definition_find_own() gave, or NULL, hides a vendor's metric. */
bool definition_owns_name(const struct definition *, const char *name);

/* Adding a definition takes ownership. */
void definitions_add(struct definition *);
void definitions_report(const char *problem);
const struct string_list *definitions_own_problems(void);
void definitions_free_own(void);
int definitions_replace(void (*load)(const char *folder), const char *folder);

#endif

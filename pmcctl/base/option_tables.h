/* SPDX-License-Identifier: BSD-2-Clause */

/* The two tables that the option parser reads: pmcctl's own, and perf's. */

#ifndef PMCCTL_BASE_OPTION_TABLES_H
#define PMCCTL_BASE_OPTION_TABLES_H

#include "pmcctl/base/options.h"

enum option_kind {
	FLAG,	  /* bool */
	LEVEL,	  /* unsigned: how often it was given */
	TEXT,	  /* const char *, given once */
	WORDS,	  /* struct words, given any number of times */
	POSITIVE, /* int */
	NATURAL	  /* int */
};

struct option_row {
	unsigned set;
	char letter;
	const char *name, *argument;
	enum option_kind kind;
	size_t offset; /* in struct options */
	const char *help;
};

extern const struct option_row option_rows[];
extern const size_t option_nrows;

/* Returns the row's letter in a command that takes those sets, or 0. */
char option_letter(const struct option_row *, unsigned sets);

enum perf_argument {
	NO_VALUE,
	VALUE,
	ATTACHED_VALUE, /* optional, as in -z3 or --aio=2 */
	OPTIONAL_VALUE	/* the same, or the next word unless it is an option */
};

enum perf_handling {
	IMPLEMENTED, /* the text is pmcctl's option, with any "=value" */
	ACCEPTED,    /* the text says why nothing needs doing */
	REFUSED	     /* the text gives the nearest thing that works */
};

/*
 * An option of one or more of perf's commands.  It may have several adjacent
 * rows for different values, of which the last takes any value.
 */
struct perf_option {
	unsigned commands;
	char letter;
	const char *name;
	enum perf_argument argument;
	enum perf_handling handling;
	const char *text;   /* NULL: pmcctl's option has the same name */
	const char *values; /* separated by "|"; NULL for any */
	const char *also;   /* a second option that it implies, or NULL */
};

/* Returns the command's next row, or its first after NULL, or else NULL. */
const struct perf_option *perf_option_next(
    const char *command, const struct perf_option *);

/* Given an option's first row, returns its row for a value, or for NULL. */
const struct perf_option *perf_option_for(
    const struct perf_option *, const char *value);

#endif

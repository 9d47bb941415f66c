/* SPDX-License-Identifier: BSD-2-Clause */

/* What pmcctl explain has found: a tree of shares, and a path through it. */

#ifndef PMCCTL_EXPLAIN_EXPLANATION_H
#define PMCCTL_EXPLAIN_EXPLANATION_H

#include <jansson.h>
#include <stdio.h>

#include "pmcctl/base/options.h"

/* Strings are cleaned, and belong to the node. */
struct node {
	char *name;
	char *state;  /* as in a reading */
	char *reason; /* for that state, or NULL */
	char *locate; /* an event that finds the place, or NULL */
	struct node *parent;
	struct node *children, *next; /* the largest sibling is first */
	int level;

	double share;	  /* in percent, or NAN if it has none */
	double low, high; /* its 95% interval, or NAN */
	double threshold;
	bool over;	 /* it, and any parent that it needs, is over that */
	bool borderline; /* its interval has the threshold in it */
	bool missed;	 /* it has no share because the run was too short */
	bool core_wide;	 /* the core's other hardware thread disturbs it */
	bool on_path;
};

enum doubt {
	DOUBT_NONE,
	DOUBT_OVERLAP,	  /* the rival may be larger than the node */
	DOUBT_THRESHOLD,  /* the node may be on either side of its threshold */
	DOUBT_MISSED,	  /* the run was too short to measure the rival */
	DOUBT_UNSUPPORTED /* the rival cannot be measured at all */
};

/* It starts zeroed. */
struct explanation {
	char *title;   /* what was measured */
	bool software; /* the tree divides elapsed time, not the pipeline */
	bool hybrid;   /* the CPU has E-cores, which the tree leaves out */
	bool unfold;
	double seconds;
	struct node root; /* only a parent for level 1 */

	/* From explanation_find_path().  The doubt is the highest one. */
	struct node *bottleneck; /* or NULL */
	enum doubt doubt;
	struct node *doubted, *rival;
	double more_seconds; /* that would settle the doubt, or NAN */

	/* From explanation_conclude(). */
	char *sentence;
	char *caution; /* the doubt in words, or NULL */
	char *command; /* that finds the place */

	char **notes;
	size_t nnotes;
};

/* Adds a node below another, in its place by share. */
struct node *node_add(struct node *parent, const char *name, double share);

/* Walks the tree depth first, from the root, and returns NULL at the end. */
struct node *node_next(const struct node *, bool descend);

/* Whether the table and the picture show a node's children. */
bool node_is_open(const struct explanation *, const struct node *);

/* Takes ownership of the text, which need not be cleaned. */
void explanation_note(struct explanation *, char *);

void explanation_find_path(struct explanation *);
void explanation_conclude(struct explanation *, const struct options *);
void explanation_free(struct explanation *);

void explanation_print_table(const struct explanation *, FILE *);
void explanation_print_json(const struct explanation *, FILE *);
void explanation_print_svg(const struct explanation *, FILE *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The arithmetic of pmcd-metrics(5), as a series of steps, each of which may
 * use the results of earlier ones.  No step occurs twice, so what a formula
 * repeats is worked out once.
 */

#ifndef PMCD_METRICS_EXPRESSION_H
#define PMCD_METRICS_EXPRESSION_H

#include <stddef.h>

#include "base/fault.h"
#include "core/count.h"
#include "metrics/interval.h"

#define STEPS_MAX 2048

/* Only the first three kinds are left once a metric is in a request. */
enum step_kind {
	STEP_NUMBER,
	STEP_OPERATION,
	STEP_ROW,	     /* an input, such as an event in a session */
	STEP_EVENT,	     /* the sum of the events that a name means */
	STEP_FIRST_INSTANCE, /* the first of them alone */
	STEP_INSTANCES,	     /* how many they are */
	STEP_HAS_EVENT,	     /* 1 if this machine has them, or else 0 */
	STEP_REFERENCE,	     /* another metric, or a term */
	STEP_CONSTANT,	     /* of constants.h */
	STEP_MISSING	     /* what pmcd cannot supply; the name says why */
};

/* What a step's kind does not use is zero. */
struct step {
	enum step_kind kind;
	enum operation operation;
	uint16_t operands[3];
	unsigned row;
	double number;
	char *name;
	struct definition *target; /* of a reference, if it has been linked */
};

/* An expression starts zeroed, and must be freed even after a failure. */
struct expression {
	struct step *steps;
	size_t count;
	int result; /* the step that gives its value */
};

/*
 * These return the index of a step, which they add unless it is there already,
 * or -1.  A name is copied.  An operand of -1 is an earlier failure, and is
 * passed on.
 */
int expression_add(struct expression *, struct step, struct fault *);
int expression_add_number(struct expression *, double, struct fault *);
int expression_add_name(
    struct expression *, enum step_kind, const char *, struct fault *);
int expression_add_operation(
    struct expression *, enum operation, int, int, struct fault *);
void expression_free(struct expression *);

/* File formats agree on the operators, and differ in what names are. */
struct dialect {
	/* Returns the length of the name that starts a text, or 0. */
	size_t (*name_length)(const char *);

	/* Adds the steps for a name, and returns as expression_add() does. */
	int (*add_name)(
	    struct expression *, char *name, void *argument, struct fault *);
	void *argument;
};

/* With no dialect, the text is as in pmcd's own files. */
int expression_parse(
    struct expression *, const char *, const struct dialect *, struct fault *);

/* What is known of an input or a result. */
struct metric_value {
	enum count_state state;
	struct interval range; /* valid for states up to COUNT_PARTIAL */
	const char *reason;    /* set for states from COUNT_PARTIAL on */
	const char *event;     /* the event that the reason is about, or NULL */

	/* Inputs with the same time are taken to have shared their turns. */
	uint64_t running_ns;
};

typedef struct metric_value metric_input(unsigned row, const void *argument);

/*
 * Evaluates an expression of numbers, operations and rows.  The result has the
 * state of its worst input, or is uncounted if it has no finite value.  From
 * estimates with 95% intervals it gives a 95% interval.
 */
struct metric_value expression_evaluate(
    const struct expression *, metric_input *, const void *);

/* Returns the value alone, which is quicker, or NAN.  An input may be NAN. */
double expression_value(
    const struct expression *, metric_input *, const void *);

#endif

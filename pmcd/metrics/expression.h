/* SPDX-License-Identifier: BSD-2-Clause */

/* The arithmetic of pmcd-metrics(5), as steps in postfix order. */

#ifndef PMCD_METRICS_EXPRESSION_H
#define PMCD_METRICS_EXPRESSION_H

#include <stddef.h>

#include "base/fault.h"
#include "core/count.h"
#include "metrics/interval.h"

#define STEPS_MAX 256

enum step_kind {
	STEP_NUMBER,
	STEP_OPERATOR,
	STEP_EVENT,	/* as it was written */
	STEP_REFERENCE, /* $name */
	STEP_ROW	/* an event, once it has a place in a session */
};

struct step {
	enum step_kind kind;
	char *name; /* of an event or reference; otherwise NULL */
	union {
		double number;
		interval_operator *apply;
		const struct definition *target; /* the caller sets it */
		unsigned row;
	};
};

/* An expression starts zeroed, and must be freed even after a failure. */
struct expression {
	struct step *steps;
	size_t count;
};

int expression_parse(struct expression *, const char *, struct fault *);

/* Takes ownership of the step's name, even if it fails. */
int expression_append(struct expression *, struct step, struct fault *);
void expression_free(struct expression *);

/* What is known of an input or a result. */
struct metric_value {
	enum count_state state;
	struct interval range; /* valid for states up to COUNT_PARTIAL */
	const char *reason;    /* set for states from COUNT_PARTIAL on */
	const char *event;     /* the event that the reason is about, or NULL */
};

/*
 * Evaluates an expression of numbers, operators and rows.  The result has the
 * state of its worst input, or is uncounted if it has no finite value.
 */
struct metric_value expression_evaluate(const struct expression *,
    struct metric_value (*input)(unsigned row, const void *), const void *);

#endif

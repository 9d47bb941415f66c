/* SPDX-License-Identifier: BSD-2-Clause */

/* Builds an expression step by step, and shares the steps that repeat. */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "metrics/expression.h"

static bool
same_step(const struct step *a, const struct step *b)
{
	return (a->kind == b->kind && a->operation == b->operation &&
	    memcmp(a->operands, b->operands, sizeof(a->operands)) == 0 &&
	    a->row == b->row && a->number == b->number &&
	    (a->name == NULL || strcmp(a->name, b->name) == 0));
}

int
expression_add(struct expression *out, struct step step, struct fault *fault)
{
	struct step *steps;

	/* A step comes after its operands, so the search is usually short. */
	for (size_t i = MAX(step.operands[0], step.operands[1]); i < out->count;
	     i++)
		if (same_step(&step, &out->steps[i]))
			return ((int)i);
	if (out->count == STEPS_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "the expression comes to more than %d operands and "
		    "operators",
		    STEPS_MAX));
	if (powerof2(out->count)) {
		steps = reallocarray(
		    out->steps, MAX(2 * out->count, 1), sizeof(step));
		if (steps == NULL)
			return (fail_memory(fault));
		out->steps = steps;
	}
	if (step.name != NULL && (step.name = strdup(step.name)) == NULL)
		return (fail_memory(fault));
	out->steps[out->count] = step;
	return ((int)out->count++);
}

int
expression_add_number(
    struct expression *out, double number, struct fault *fault)
{
	return (expression_add(out,
	    (struct step){ .kind = STEP_NUMBER, .number = number }, fault));
}

int
expression_add_name(struct expression *out, enum step_kind kind,
    const char *name, struct fault *fault)
{
	return (expression_add(
	    out, (struct step){ .kind = kind, .name = (char *)name }, fault));
}

int
expression_add_operation(struct expression *out, enum operation operation,
    int a, int b, struct fault *fault)
{
	if (a == -1 || b == -1)
		return (-1);
	return (expression_add(out,
	    (struct step){ .kind = STEP_OPERATION,
		.operation = operation,
		.operands = { (uint16_t)a, (uint16_t)b } },
	    fault));
}

void
expression_free(struct expression *expression)
{
	for (size_t i = 0; i < expression->count; i++)
		free(expression->steps[i].name);
	free(expression->steps);
	*expression = (struct expression){ 0 };
}

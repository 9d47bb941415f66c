/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses a metric's formula into steps in postfix order. */

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/expression.h"
#include "proto/value.h"

#define NESTING_MAX 32

/* The operators are listed from the loosest binding to the tightest. */
static const struct level {
	char signs[3];
	interval_operator *apply[2];
} levels[] = {
	{ "+-", { interval_add, interval_subtract } },
	{ "*/", { interval_multiply, interval_divide } },
};

static const struct function {
	const char *name;
	interval_operator *apply;
} functions[] = { { "min", interval_min }, { "max", interval_max } };

struct parser {
	const char *at;
	int nesting;
	struct expression *out;
	struct fault *fault;
};

static int parse_level(struct parser *, size_t level);

int
expression_append(struct expression *out, struct step step, struct fault *fault)
{
	struct step *steps = NULL;

	if (out->count < STEPS_MAX)
		steps = reallocarray(out->steps, out->count + 1, sizeof(step));
	if (steps != NULL) {
		out->steps = steps;
		out->steps[out->count++] = step;
		return (0);
	}
	free(step.name);
	if (out->count < STEPS_MAX)
		return (fail_memory(fault));
	return (fail(fault, FAULT_PARAMS,
	    "the expression comes to more than %d operands and operators",
	    STEPS_MAX));
}

void
expression_free(struct expression *expression)
{
	for (size_t i = 0; i < expression->count; i++)
		free(expression->steps[i].name);
	free(expression->steps);
	*expression = (struct expression){ 0 };
}

static char
peek(struct parser *p)
{
	p->at += strspn(p->at, " \t");
	return (*p->at);
}

static int
expected(struct parser *p, const char *what)
{
	if (peek(p) == '\0')
		return (fail(p->fault, FAULT_PARAMS,
		    "expected %s at the end of the line", what));
	return (fail(
	    p->fault, FAULT_PARAMS, "expected %s at \"%.40s\"", what, p->at));
}

static int
emit_number(struct parser *p, double number)
{
	return (expression_append(p->out,
	    (struct step){ .kind = STEP_NUMBER, .number = number }, p->fault));
}

static int
emit_operator(struct parser *p, interval_operator *apply)
{
	return (expression_append(p->out,
	    (struct step){ .kind = STEP_OPERATOR, .apply = apply }, p->fault));
}

static int
take_name(struct parser *p, enum step_kind kind, size_t length)
{
	struct step step = { .kind = kind };

	if (length == 0)
		return (expected(p, "a name"));
	if ((step.name = strndup(p->at, length)) == NULL)
		return (fail_memory(p->fault));
	p->at += length;
	return (expression_append(p->out, step, p->fault));
}

/* A dash between two letters or digits is part of a name. */
static size_t
word_length(const char *text)
{
	size_t n = 0;

	while (isalnum((unsigned char)text[n]) ||
	    (text[n] != '\0' && strchr("_.:=", text[n]) != NULL) ||
	    (n > 0 && text[n] == '-' && isalnum((unsigned char)text[n + 1])))
		n++;
	return (n);
}

static int
parse_number(struct parser *p)
{
	char *end;
	double number = strtod(p->at, &end);

	if (end == p->at || word_length(end) > 0 || !isfinite(number))
		return (expected(p, "a number such as 64, 0.5 or 1e9"));
	p->at = end;
	return (emit_number(p, number));
}

static int
parse_quoted(struct parser *p)
{
	const char *end = strchr(p->at + 1, *p->at);

	if (end == NULL)
		return (fail(p->fault, FAULT_PARAMS,
		    "the quotation mark of %.40s is not closed", p->at));
	p->at++;
	if (take_name(p, STEP_EVENT, (size_t)(end - p->at)) == -1)
		return (-1);
	p->at++;
	return (0);
}

/* Reads from a bracket or comma up to a comma, or past a closing bracket. */
static int
parse_until(struct parser *p, char closing)
{
	p->at++;
	if (parse_level(p, 0) == -1)
		return (-1);
	if (peek(p) != closing)
		return (expected(p,
		    closing == ',' ? "an operator or \",\"" :
				     "an operator or \")\""));
	p->at += closing == ')';
	return (0);
}

static int
parse_word(struct parser *p)
{
	size_t length = word_length(p->at);
	const char *after = p->at + length + strspn(p->at + length, " \t");

	if (length == 0)
		return (expected(p, "a number, an event, a $name or \"(\""));
	if (*after != '(')
		return (take_name(p, STEP_EVENT, length));
	for (size_t i = 0; i < nitems(functions); i++) {
		if (strlen(functions[i].name) != length ||
		    strncasecmp(functions[i].name, p->at, length) != 0)
			continue;
		p->at = after;
		if (parse_until(p, ',') == -1 || parse_until(p, ')') == -1)
			return (-1);
		return (emit_operator(p, functions[i].apply));
	}
	return (expected(p, "the function min or max"));
}

static int
parse_operand(struct parser *p)
{
	char first = peek(p);

	if (first == '(')
		return (parse_until(p, ')'));
	if (first == '"' || first == '\'')
		return (parse_quoted(p));
	if (first == '$')
		return (take_name(p, STEP_REFERENCE, word_length(++p->at)));
	if (isdigit((unsigned char)first) || first == '.')
		return (parse_number(p));
	if (first != '-')
		return (parse_word(p));
	p->at++;
	if (emit_number(p, 0) == -1 || parse_level(p, nitems(levels)) == -1)
		return (-1);
	return (emit_operator(p, interval_subtract));
}

static int
parse_level(struct parser *p, size_t level)
{
	const char *sign;
	int result;

	if (level == nitems(levels)) {
		if (p->nesting++ == NESTING_MAX)
			return (fail(p->fault, FAULT_PARAMS,
			    "the expression nests more than %d deep",
			    NESTING_MAX));
		result = parse_operand(p);
		p->nesting--;
		return (result);
	}
	if (parse_level(p, level + 1) == -1)
		return (-1);
	while (peek(p) != '\0' &&
	    (sign = strchr(levels[level].signs, *p->at)) != NULL) {
		p->at++;
		if (parse_level(p, level + 1) == -1 ||
		    emit_operator(p,
			levels[level].apply[sign - levels[level].signs]) == -1)
			return (-1);
	}
	return (0);
}

int
expression_parse(struct expression *out, const char *text, struct fault *fault)
{
	struct parser parser = { .at = text, .out = out, .fault = fault };

	if (parse_level(&parser, 0) == -1)
		return (-1);
	return (peek(&parser) == '\0' ? 0 : expected(&parser, "an operator"));
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Parses a formula by recursive descent.  Each function that parses returns the
 * step that has its result, or -1.
 */

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/syntax.h"
#include "metrics/expression.h"
#include "proto/value.h"

#define NESTING_MAX 128
#define LEVELS 6

/* A higher level binds more tightly.  The first sign that matches is taken. */
static const struct sign {
	const char *text;
	int level;
	enum operation operation;
	bool swapped;
} signs[] = {
	/* clang-format off */
	{ "||", 0, OP_OR, false },	{ "|", 0, OP_OR, false },
	{ "^", 1, OP_XOR, false },
	{ "&&", 2, OP_AND, false },	{ "&", 2, OP_AND, false },
	{ ">=", 3, OP_AT_LEAST, false }, { "> =", 3, OP_AT_LEAST, false },
	{ "<=", 3, OP_AT_LEAST, true },	{ "< =", 3, OP_AT_LEAST, true },
	{ ">", 3, OP_GREATER, false },	{ "<", 3, OP_GREATER, true },
	{ "+", 4, OP_ADD, false },	{ "-", 4, OP_SUBTRACT, false },
	{ "*", 5, OP_MULTIPLY, false },	{ "/", 5, OP_DIVIDE, false },
	/* clang-format on */
};

/* A function takes either two expressions or one event. */
static const struct function {
	const char *name;
	enum step_kind kind;
	enum operation operation;
} functions[] = {
	{ "min", STEP_OPERATION, OP_MIN },
	{ "max", STEP_OPERATION, OP_MAX },
	{ "d_ratio", STEP_OPERATION, OP_RATIO },
	{ .name = "has_event", .kind = STEP_HAS_EVENT },
	{ .name = "source_count", .kind = STEP_INSTANCES },
};

struct parser {
	const char *at;
	int nesting;
	const struct dialect *dialect;
	struct expression *out;
	struct fault *fault;
};

static int parse_conditional(struct parser *);

/* A dash between two letters or digits is part of a name. */
static size_t
own_name_length(const char *text)
{
	size_t n = *text == '$';

	while (isalnum((unsigned char)text[n]) ||
	    (text[n] != '\0' && strchr("_.:=", text[n]) != NULL) ||
	    (n > 0 && text[n] == '-' && isalnum((unsigned char)text[n + 1])))
		n++;
	return (n);
}

static int
add_own_name(
    struct expression *out, char *name, void *argument, struct fault *fault)
{
	(void)argument;
	if (*name != '$')
		return (expression_add_name(out, STEP_EVENT, name, fault));
	if (name[1] == '\0')
		return (
		    fail(fault, FAULT_PARAMS, "expected a name after \"$\""));
	return (expression_add_name(out, STEP_REFERENCE, name + 1, fault));
}

static char
peek(struct parser *p)
{
	p->at += strspn(p->at, " \t\r\n");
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

static bool
is_word(const char *text, size_t length, const char *word)
{
	return (strlen(word) == length && strncasecmp(word, text, length) == 0);
}

static bool
take_keyword(struct parser *p, const char *word)
{
	if (peek(p) == '\0' ||
	    !is_word(p->at, p->dialect->name_length(p->at), word))
		return (false);
	p->at += strlen(word);
	return (true);
}

static int
take_name(struct parser *p, size_t length)
{
	char name[EVENT_TEXT_MAX];

	if (length == 0 || length >= sizeof(name))
		return (expected(p, length == 0 ? "a name" : "a shorter name"));
	memcpy(name, p->at, length);
	name[length] = '\0';
	p->at += length;
	return (
	    p->dialect->add_name(p->out, name, p->dialect->argument, p->fault));
}

static int
parse_number(struct parser *p)
{
	char *end;
	double number = strtod(p->at, &end);

	if (end == p->at || p->dialect->name_length(end) > 0 ||
	    !isfinite(number))
		return (expected(p, "a number such as 64, 0.5 or 1e9"));
	p->at = end;
	return (expression_add_number(p->out, number, p->fault));
}

static int
parse_quoted(struct parser *p)
{
	const char *end = strchr(p->at + 1, *p->at);
	int step;

	if (end == NULL)
		return (fail(p->fault, FAULT_PARAMS,
		    "the quotation mark of %.40s is not closed", p->at));
	p->at++;
	step = take_name(p, (size_t)(end - p->at));
	p->at = end + 1;
	return (step);
}

/* Reads from a bracket or comma up to a comma, or past a closing bracket. */
static int
parse_until(struct parser *p, char closing)
{
	int step;

	p->at++;
	if ((step = parse_conditional(p)) == -1)
		return (-1);
	if (peek(p) != closing)
		return (expected(p,
		    closing == ',' ? "an operator or \",\"" :
				     "an operator or \")\""));
	p->at += closing == ')';
	return (step);
}

static int
parse_arguments(struct parser *p, const struct function *function)
{
	bool two = function->kind == STEP_OPERATION;
	int first = parse_until(p, two ? ',' : ')');

	if (first == -1)
		return (-1);
	if (two)
		return (expression_add_operation(p->out, function->operation,
		    first, parse_until(p, ')'), p->fault));
	if (p->out->steps[first].kind != STEP_EVENT)
		return (fail(p->fault, FAULT_PARAMS, "%s takes one event",
		    function->name));
	return (expression_add_name(
	    p->out, function->kind, p->out->steps[first].name, p->fault));
}

static int
parse_word(struct parser *p)
{
	size_t length = p->dialect->name_length(p->at);
	const char *after = p->at + length + strspn(p->at + length, " \t");

	if (length == 0)
		return (expected(p, "a number, a name or \"(\""));
	if (*after != '(')
		return (take_name(p, length));
	for (size_t i = 0; i < nitems(functions); i++)
		if (is_word(p->at, length, functions[i].name)) {
			p->at = after;
			return (parse_arguments(p, &functions[i]));
		}
	return (expected(p, "a function, such as min or max,"));
}

/* Calls a parsing function one level deeper, so that the stack is bounded. */
static int
parse_nested(struct parser *p, int (*parse)(struct parser *))
{
	int step;

	if (p->nesting == NESTING_MAX)
		return (fail(p->fault, FAULT_PARAMS,
		    "the expression nests more than %d deep", NESTING_MAX));
	p->nesting++;
	step = parse(p);
	p->nesting--;
	return (step);
}

static int
parse_operand(struct parser *p)
{
	char first = peek(p);
	int zero;

	if (first == '(')
		return (parse_until(p, ')'));
	if (first == '"' || first == '\'')
		return (parse_quoted(p));
	if (isdigit((unsigned char)first) || first == '.')
		return (parse_number(p));
	if (first != '-')
		return (parse_word(p));
	p->at++;
	if ((zero = expression_add_number(p->out, 0, p->fault)) == -1)
		return (-1);
	return (expression_add_operation(p->out, OP_SUBTRACT, zero,
	    parse_nested(p, parse_operand), p->fault));
}

static const struct sign *
take_sign(struct parser *p, int level)
{
	char first = peek(p);

	for (const struct sign *s = signs; s < signs + nitems(signs); s++)
		if (s->level == level && s->text[0] == first &&
		    strncmp(s->text, p->at, strlen(s->text)) == 0) {
			p->at += strlen(s->text);
			return (s);
		}
	return (NULL);
}

static int
parse_level(struct parser *p, int level)
{
	const struct sign *sign;
	int left, right;

	if (level == LEVELS)
		return (parse_nested(p, parse_operand));
	left = parse_level(p, level + 1);
	while (left != -1 && (sign = take_sign(p, level)) != NULL) {
		right = parse_level(p, level + 1);
		left = expression_add_operation(p->out, sign->operation,
		    sign->swapped ? right : left, sign->swapped ? left : right,
		    p->fault);
	}
	return (left);
}

static int
parse_conditional(struct parser *p)
{
	int chosen = parse_level(p, 0), condition, other;

	if (chosen == -1 || !take_keyword(p, "if"))
		return (chosen);
	if ((condition = parse_level(p, 0)) == -1)
		return (-1);
	if (!take_keyword(p, "else"))
		return (expected(p, "an operator or \"else\""));
	if ((other = parse_nested(p, parse_conditional)) == -1)
		return (-1);
	return (expression_add(p->out,
	    (struct step){ .kind = STEP_OPERATION,
		.operation = OP_IF,
		.operands = { (uint16_t)chosen, (uint16_t)other,
		    (uint16_t)condition } },
	    p->fault));
}

int
expression_parse(struct expression *out, const char *text,
    const struct dialect *dialect, struct fault *fault)
{
	static const struct dialect own = { own_name_length, add_own_name,
		NULL };
	struct parser parser = { .at = text,
		.dialect = dialect != NULL ? dialect : &own,
		.out = out,
		.fault = fault };

	if ((out->result = parse_conditional(&parser)) == -1)
		return (-1);
	return (peek(&parser) == '\0' ? 0 : expected(&parser, "an operator"));
}

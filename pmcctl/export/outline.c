/* SPDX-License-Identifier: BSD-2-Clause */

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/export/outline.h"
#include "pmcctl/util.h"

struct draft {
	char *at;
	struct outline *nodes;
	size_t count, room;
};

static char
peek(struct draft *draft)
{
	while (*draft->at > '\0' && *draft->at <= ' ')
		draft->at++;
	return (*draft->at);
}

static bool
take(struct draft *draft, char mark)
{
	if (peek(draft) != mark)
		return (false);
	draft->at++;
	return (true);
}

/* The rare string with an escape is left to jansson, and can only shrink. */
static const char *
take_escaped(struct draft *draft, char *quote)
{
	char *end = quote + 1;
	json_t *string;

	for (; *end != '"'; end++)
		if (*end == '\0' || (*end == '\\' && *++end == '\0'))
			return (NULL);
	draft->at = end + 1;
	string = json_loadb(
	    quote, (size_t)(draft->at - quote), JSON_DECODE_ANY, NULL);
	if (string == NULL)
		return (NULL);
	memcpy(
	    quote, json_string_value(string), json_string_length(string) + 1);
	json_decref(string);
	return (quote);
}

static const char *
take_string(struct draft *draft)
{
	char *start, *end;

	if (!take(draft, '"'))
		return (NULL);
	for (start = end = draft->at; *end != '"'; end++)
		if (*end == '\\' || *end == '\0')
			return (take_escaped(draft, start - 1));
	*end = '\0';
	draft->at = end + 1;
	return (start);
}

/* To make room for its NUL, it moves back over the punctuation before it. */
static const char *
take_word(struct draft *draft)
{
	char *word = draft->at - 1, *end = word;

	while (*draft->at > ' ' && *draft->at != ',' && *draft->at != ']' &&
	    *draft->at != '}')
		*end++ = *draft->at++;
	*end = '\0';
	return (end > word ? word : NULL);
}

static struct outline *
add(struct draft *draft, const char *key)
{
	char kind = peek(draft);

	if (draft->count == draft->room) {
		draft->room = 2 * draft->room + 512;
		draft->nodes = must(reallocarray(
		    draft->nodes, draft->room, sizeof(*draft->nodes)));
	}
	draft->nodes[draft->count] =
	    (struct outline){ key, draft->at, 1, kind };
	return (&draft->nodes[draft->count++]);
}

static bool
take_value(struct draft *draft, const char *key, int depth)
{
	size_t index = draft->count;
	struct outline *node = add(draft, key);
	char close = node->kind == '{' ? '}' : ']';

	if (node->kind == '"')
		return ((node->text = take_string(draft)) != NULL);
	if (node->kind != '{' && node->kind != '[')
		return (depth > 0 && (node->text = take_word(draft)) != NULL);
	draft->at++;
	if (take(draft, close))
		return (true);
	do {
		key = close == '}' ? take_string(draft) : "";
		if (key == NULL || (close == '}' && !take(draft, ':')) ||
		    depth == PROTO_DEPTH_MAX ||
		    !take_value(draft, key, depth + 1))
			return (false);
	} while (take(draft, ','));
	draft->nodes[index].span = draft->count - index;
	return (take(draft, close));
}

struct outline *
outline_parse(char *text)
{
	struct draft draft = { .at = text };

	if (take_value(&draft, "", 0) && peek(&draft) == '\0')
		return (draft.nodes);
	free(draft.nodes);
	return (NULL);
}

const struct outline *
outline_next(const struct outline *outer, const struct outline *node)
{
	if (outer == NULL)
		return (NULL);
	node = node == NULL ? outer + 1 : node + node->span;
	return (node < outer + outer->span ? node : NULL);
}

const struct outline *
outline_get(const struct outline *object, const char *key)
{
	const struct outline *end =
	    object != NULL ? object + object->span : NULL;

	for (const struct outline *n = outline_next(object, NULL);
	     n != NULL && n < end; n += n->span)
		if (n->key[0] == key[0] && strcmp(n->key, key) == 0)
			return (n);
	return (NULL);
}

const char *
outline_text(const struct outline *object, const char *key, const char *absent)
{
	const struct outline *node = outline_get(object, key);

	return (node != NULL && node->kind == '"' ? node->text : absent);
}

bool
outline_count(const struct outline *object, const char *key, uint64_t *count)
{
	const struct outline *node = outline_get(object, key);

	return (node != NULL && proto_u64_parse(node->text, count) == 0);
}

double
outline_number(const struct outline *object, const char *key)
{
	const struct outline *node = outline_get(object, key);
	double number;
	char *end;

	if (node == NULL)
		return (NAN);
	number = strtod(node->text, &end);
	return (end > node->text ? number : NAN);
}

bool
outline_flag(const struct outline *object, const char *key)
{
	const struct outline *node = outline_get(object, key);

	return (node != NULL && node->kind == 't');
}

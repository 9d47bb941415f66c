/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses JSON into jansson's trees and prints it, checking every allocation. */

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "proto/json.h"

#define DEPTH_MAX 64
#define SHORT_TEXT 1024
#define VALUE_BYTES 128 /* about what jansson allocates for one */

static const char no_memory[] = "out of memory";

enum place {
	BEFORE_VALUE,
	IN_STRING,
	IN_KEY,
	AFTER_OPENING, /* of an array or an object */
	AFTER_VALUE,
	FINISHED
};

struct proto_json_parser {
	const char *text, *at, *end;
	const char *pause; /* where this step ends; at most the end */
	size_t flags;
	enum place place;
	char *scratch; /* for a key and its value; as long as the text */
	char *value;   /* in the scratch, after the key if there is one */
	char *out;     /* the end of what has been decoded of a string */
	const char *mistake;
	size_t values;
	json_t *root;
	json_t *open[DEPTH_MAX]; /* the arrays and objects, outermost first */
	unsigned depth;
};

/* The first mistake is the one to report.  Returns NULL. */
static void *
refuse(struct proto_json_parser *p, const char *mistake)
{
	if (p->mistake == NULL)
		p->mistake = mistake;
	return (NULL);
}

/* Records why jansson refused a string. */
static void
refuse_string(struct proto_json_parser *p)
{
	refuse(p, errno == ENOMEM ? no_memory : "a string is not UTF-8");
}

static bool
take(struct proto_json_parser *p, const char *word)
{
	size_t len = strlen(word);

	if ((size_t)(p->end - p->at) < len || memcmp(p->at, word, len) != 0)
		return (false);
	p->at += len;
	return (true);
}

static void
skip_space(struct proto_json_parser *p)
{
	while (p->at < p->end &&
	    (*p->at == ' ' || *p->at == '\n' || *p->at == '\t' ||
		*p->at == '\r'))
		p->at++;
}

static bool
take_mark(struct proto_json_parser *p, char mark)
{
	skip_space(p);
	if (p->at == p->end || *p->at != mark)
		return (false);
	p->at++;
	return (true);
}

/* Returns the value of the four digits after \u, or else -1. */
static long
take_unit(struct proto_json_parser *p)
{
	long unit = 0;

	if (p->end - p->at < 4)
		return (-1);
	for (int i = 0; i < 4; i++) {
		int digit = (unsigned char)p->at[i],
		    letter = digit | ('a' - 'A');

		if (digit >= '0' && digit <= '9')
			unit = unit * 16 + digit - '0';
		else if (letter >= 'a' && letter <= 'f')
			unit = unit * 16 + letter - 'a' + 10;
		else
			return (-1);
	}
	p->at += 4;
	return (unit);
}

static char *
take_character(struct proto_json_parser *p, char *out)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	long code = take_unit(p), low;
	int more;

	if (code >> 10 == 0xd800 >> 10 && take(p, "\\u") &&
	    (low = take_unit(p)) >> 10 == 0xdc00 >> 10)
		code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
	if (code == -1 || code >> 11 == 0xd800 >> 11)
		return (refuse(p, "a \\u escape is not a character"));
	if (code == 0 && (p->flags & JSON_ALLOW_NUL) == 0)
		return (refuse(p, "a string holds \\u0000; leave it out"));
	more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	*out++ = (char)(leads[more] | code >> 6 * more);
	while (more-- > 0)
		*out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return (out);
}

static char *
take_escape(struct proto_json_parser *p, char *out)
{
	static const char names[] = "\"\\/bfnrt", bytes[] = "\"\\/\b\f\n\r\t";
	const char *name;

	if (take(p, "u"))
		return (take_character(p, out));
	if (p->at == p->end ||
	    (name = memchr(names, *p->at, sizeof(names) - 1)) == NULL)
		return (refuse(p, "a string has an unknown escape"));
	p->at++;
	*out = bytes[name - names];
	return (out + 1);
}

/* Decodes more of a string.  Returns true once it has passed the last quote. */
static bool
take_string(struct proto_json_parser *p)
{
	while (p->out != NULL && (p->at < p->pause || p->at == p->end)) {
		const char *at = p->at, *pause = p->pause;
		char *out = p->out;

		while (at < pause && *at != '"' && *at != '\\' &&
		    (unsigned char)*at >= ' ')
			*out++ = *at++;
		p->at = at;
		p->out = out;
		if (take(p, "\"")) {
			*out = '\0';
			return (true);
		}
		if (take(p, "\\"))
			p->out = take_escape(p, out);
		else if (at == p->end)
			p->out = refuse(p, "a string has no closing quote");
		else if (at < pause)
			p->out =
			    refuse(p, "a string holds a control character");
	}
	return (false);
}

static bool
take_digits(struct proto_json_parser *p)
{
	const char *start = p->at;

	while (p->at < p->end && *p->at >= '0' && *p->at <= '9')
		p->at++;
	return (p->at > start);
}

static json_t *
take_number(struct proto_json_parser *p, char *out)
{
	const char *start = p->at, *point;
	bool valid;
	double real;
	json_int_t whole;

	take(p, "-");
	valid = take(p, "0") || take_digits(p);
	point = p->at;
	if (valid && take(p, "."))
		valid = take_digits(p);
	if (valid && (take(p, "e") || take(p, "E"))) {
		(void)(take(p, "+") || take(p, "-"));
		valid = take_digits(p);
	}
	if (!valid)
		return (refuse(p, "a value is expected"));
	memcpy(out, start, p->at - start);
	out[p->at - start] = '\0';
	errno = 0;
	if (p->at == point && (whole = strtoll(out, NULL, 10), errno == 0))
		return (json_integer(whole));
	if (p->at > point && (real = strtod(out, NULL), isfinite(real)))
		return (json_real(real));
	return (refuse(p, "a number is too large"));
}

/* Gives a value to the innermost array or object, or makes it the root. */
static void
add_value(struct proto_json_parser *p, json_t *value)
{
	json_t *parent = p->depth > 0 ? p->open[p->depth - 1] : NULL;
	bool opens = json_is_array(value) || json_is_object(value);

	p->values++;
	p->place = opens ? AFTER_OPENING : AFTER_VALUE;
	errno = 0;
	if (parent == NULL)
		p->root = value;
	if (value == NULL ||
	    (json_is_array(parent) &&
		json_array_append_new(parent, value) != 0))
		refuse(p, no_memory);
	else if (json_is_object(parent) &&
	    json_object_set_new(parent, p->scratch, value) != 0)
		refuse_string(p);
	else if (parent == NULL && !opens && (p->flags & JSON_DECODE_ANY) == 0)
		refuse(p, "an array or an object is expected");
	else if (opens && p->depth == DEPTH_MAX)
		refuse(p, "it is nested too deeply");
	else if (opens)
		p->open[p->depth++] = value;
}

static void
begin_value(struct proto_json_parser *p)
{
	if (take_mark(p, '"')) {
		p->out = p->value;
		p->place = IN_STRING;
		return;
	}
	add_value(p,
	    take(p, "{")	 ? json_object() :
		take(p, "[")	 ? json_array() :
		take(p, "true")	 ? json_true() :
		take(p, "false") ? json_false() :
		take(p, "null")	 ? json_null() :
				   take_number(p, p->value));
}

static void
end_string(struct proto_json_parser *p)
{
	json_t *value;

	errno = 0;
	if ((value = json_stringn(p->value, p->out - p->value)) == NULL)
		refuse_string(p);
	add_value(p, value);
}

static void
end_key(struct proto_json_parser *p)
{
	if (p->scratch + strlen(p->scratch) != p->out)
		refuse(p, "a key holds \\u0000");
	else if ((p->flags & JSON_REJECT_DUPLICATES) != 0 &&
	    json_object_get(p->open[p->depth - 1], p->scratch) != NULL)
		refuse(p, "an object has the same key twice");
	else if (!take_mark(p, ':'))
		refuse(p, "\":\" is expected");
	p->value = p->out + 1;
	p->place = BEFORE_VALUE;
}

/* Takes a closing bracket, or what leads to the next member. */
static void
take_punctuation(struct proto_json_parser *p)
{
	bool array = json_is_array(p->open[p->depth - 1]);

	p->out = p->value = p->scratch;
	if (take_mark(p, array ? ']' : '}')) {
		p->depth--;
		p->place = AFTER_VALUE;
	} else if (p->place == AFTER_VALUE && !take_mark(p, ',')) {
		refuse(p, "\",\" or a closing bracket is expected");
	} else if (array || take_mark(p, '"')) {
		p->place = array ? BEFORE_VALUE : IN_KEY;
	} else {
		refuse(p, "a key in double quotes is expected");
	}
}

static void
take_end(struct proto_json_parser *p)
{
	p->place = FINISHED;
	if ((p->flags & JSON_DISABLE_EOF_CHECK) != 0)
		return;
	skip_space(p);
	if (p->at != p->end)
		refuse(p, "more follows the value");
}

bool
proto_json_step(struct proto_json_parser *p, size_t bytes)
{
	p->pause = bytes < (size_t)(p->end - p->at) ? p->at + bytes : p->end;
	while (p->mistake == NULL && p->place != FINISHED) {
		if (p->at >= p->pause && p->at < p->end)
			return (true);
		if (p->place == BEFORE_VALUE)
			begin_value(p);
		else if (p->place == IN_STRING && take_string(p))
			end_string(p);
		else if (p->place == IN_KEY && take_string(p))
			end_key(p);
		else if (p->place >= AFTER_OPENING)
			(p->depth > 0 ? take_punctuation : take_end)(p);
	}
	return (false);
}

static void
explain(const struct proto_json_parser *p, json_error_t *error)
{
	const char *line = p->text, *newline;

	*error =
	    (json_error_t){ .line = 1, .position = (int)(p->at - p->text) };
	if (p->mistake == NULL)
		return;
	while (line < p->at &&
	    (newline = memchr(line, '\n', p->at - line)) != NULL) {
		error->line++;
		line = newline + 1;
	}
	error->column = (int)(p->at - line);
	memcpy(error->text, p->mistake, strlen(p->mistake) + 1);
}

static void
begin(struct proto_json_parser *p, const char *text, size_t len, size_t flags,
    char *scratch)
{
	*p = (struct proto_json_parser){
		.text = text, .at = text, .end = text + len, .flags = flags
	};
	p->scratch = p->value = scratch;
	if (scratch == NULL)
		refuse(p, no_memory);
}

static json_t *
conclude(const struct proto_json_parser *p, json_error_t *error)
{
	if (error != NULL)
		explain(p, error);
	if (p->mistake == NULL)
		return (p->root);
	json_decref(p->root);
	errno = p->mistake == no_memory ? ENOMEM : EINVAL;
	return (NULL);
}

json_t *
proto_json_load(const char *text, size_t len, size_t flags, json_error_t *error)
{
	char small[SHORT_TEXT];
	struct proto_json_parser p;

	begin(&p, text, len, flags,
	    len < sizeof(small) ? small : malloc(len + 1));
	proto_json_step(&p, len);
	if (p.scratch != small)
		free(p.scratch);
	return (conclude(&p, error));
}

/* The copy of the text and the scratch follow the parser in one allocation. */
struct proto_json_parser *
proto_json_begin(const char *text, size_t len, size_t flags)
{
	struct proto_json_parser *p = malloc(sizeof(*p) + 2 * len + 1);
	char *copy;

	if (p == NULL)
		return (NULL);
	copy = memcpy(p + 1, text, len);
	begin(p, copy, len, flags, copy + len);
	return (p);
}

size_t
proto_json_memory(const struct proto_json_parser *p)
{
	return ((size_t)(p->end - p->text) + p->values * VALUE_BYTES);
}

json_t *
proto_json_end(struct proto_json_parser *p, json_error_t *error)
{
	json_t *root;
	int saved;

	if (p->place != FINISHED)
		refuse(p, "it was not read to its end");
	root = conclude(p, error);
	saved = errno;
	free(p);
	errno = saved;
	return (root);
}

char *
proto_json_dump(const json_t *json, size_t flags)
{
	size_t len = json_dumpb(json, NULL, 0, flags | JSON_COMPACT);
	char *text = len > 0 ? calloc(len + 1, 1) : NULL;

	if (text == NULL ||
	    json_dumpb(json, text, len, flags | JSON_COMPACT) == len)
		return (text);
	free(text);
	return (NULL);
}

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

static const char no_memory[] = "out of memory";

struct parser {
	const char *at, *end;
	size_t flags;
	char *scratch; /* for a key and its value; as long as the text */
	const char *mistake;
	json_t *open[DEPTH_MAX]; /* the arrays and objects, outermost first */
	unsigned depth;
};

/* The first mistake is the one to report.  Returns NULL. */
static void *
refuse(struct parser *p, const char *mistake)
{
	if (p->mistake == NULL)
		p->mistake = mistake;
	return (NULL);
}

/* Records why jansson refused a string. */
static void
refuse_string(struct parser *p)
{
	refuse(p, errno == ENOMEM ? no_memory : "a string is not UTF-8");
}

static bool
take(struct parser *p, const char *word)
{
	size_t len = strlen(word);

	if ((size_t)(p->end - p->at) < len || memcmp(p->at, word, len) != 0)
		return (false);
	p->at += len;
	return (true);
}

static void
skip_space(struct parser *p)
{
	while (p->at < p->end &&
	    (*p->at == ' ' || *p->at == '\n' || *p->at == '\t' ||
		*p->at == '\r'))
		p->at++;
}

static bool
take_mark(struct parser *p, char mark)
{
	skip_space(p);
	if (p->at == p->end || *p->at != mark)
		return (false);
	p->at++;
	return (true);
}

/* Returns the value of the four digits after \u, or else -1. */
static long
take_unit(struct parser *p)
{
	char digits[5] = "";

	if (p->end - p->at < 4)
		return (-1);
	memcpy(digits, p->at, 4);
	if (strspn(digits, "0123456789abcdefABCDEF") != 4)
		return (-1);
	p->at += 4;
	return (strtol(digits, NULL, 16));
}

static char *
take_character(struct parser *p, char *out)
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
take_escape(struct parser *p, char *out)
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

/* Decodes what follows an opening quote, and returns the end of the result. */
static char *
take_string(struct parser *p, char *out)
{
	while (out != NULL) {
		const char *at = p->at, *end = p->end;

		while (at < end && *at != '"' && *at != '\\' &&
		    (unsigned char)*at >= ' ')
			*out++ = *at++;
		p->at = at;
		if (take(p, "\"")) {
			*out = '\0';
			return (out);
		}
		if (!take(p, "\\"))
			return (refuse(p,
			    at == end ? "a string has no closing quote" :
					"a string holds a control character"));
		out = take_escape(p, out);
	}
	return (NULL);
}

static bool
take_digits(struct parser *p)
{
	const char *start = p->at;

	while (p->at < p->end && *p->at >= '0' && *p->at <= '9')
		p->at++;
	return (p->at > start);
}

static json_t *
take_number(struct parser *p, char *out)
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

/* An array or an object is returned empty. */
static json_t *
take_value(struct parser *p, char *out)
{
	json_t *value;
	char *end;

	if (take_mark(p, '"')) {
		if ((end = take_string(p, out)) == NULL)
			return (NULL);
		errno = 0;
		if ((value = json_stringn(out, end - out)) == NULL)
			refuse_string(p);
		return (value);
	}
	value = take(p, "{") ? json_object() :
	    take(p, "[")     ? json_array() :
	    take(p, "true")  ? json_true() :
	    take(p, "false") ? json_false() :
	    take(p, "null")  ? json_null() :
			       take_number(p, out);
	return (value != NULL ? value : refuse(p, no_memory));
}

/* Adds a value to an array or an object, which keeps the only reference. */
static json_t *
take_member(struct parser *p, json_t *parent)
{
	char *key = p->scratch, *end;
	json_t *value;

	if (json_is_array(parent)) {
		value = take_value(p, p->scratch);
		return (json_array_append_new(parent, value) == 0 ?
			value :
			refuse(p, no_memory));
	}
	if (!take_mark(p, '"') || (end = take_string(p, key)) == NULL)
		return (refuse(p, "a key in double quotes is expected"));
	if (key + strlen(key) != end)
		return (refuse(p, "a key holds \\u0000"));
	if ((p->flags & JSON_REJECT_DUPLICATES) != 0 &&
	    json_object_get(parent, key) != NULL)
		return (refuse(p, "an object has the same key twice"));
	if (!take_mark(p, ':') || (value = take_value(p, end + 1)) == NULL)
		return (refuse(p, "\":\" is expected"));
	errno = 0;
	if (json_object_set_new(parent, key, value) == 0)
		return (value);
	refuse_string(p);
	return (NULL);
}

static bool
take_closing(struct parser *p)
{
	return (take_mark(p, json_is_array(p->open[p->depth - 1]) ? ']' : '}'));
}

/* Fills an array or an object, whose opening has just been taken. */
static void
take_contents(struct parser *p, json_t *value)
{
	while (value != NULL) {
		bool opened = json_is_array(value) || json_is_object(value);

		if (opened && p->depth == DEPTH_MAX) {
			refuse(p, "it is nested too deeply");
			return;
		}
		if (opened)
			p->open[p->depth++] = value;
		for (; p->depth > 0 && take_closing(p); p->depth--)
			opened = false;
		if (p->depth == 0)
			return;
		value = opened || take_mark(p, ',') ?
		    take_member(p, p->open[p->depth - 1]) :
		    refuse(p, "\",\" or a closing bracket is expected");
	}
}

static void
explain(const struct parser *p, const char *text, json_error_t *error)
{
	*error = (json_error_t){ .line = 1, .position = (int)(p->at - text) };
	if (p->mistake == NULL)
		return;
	for (const char *at = text; at < p->at; at++) {
		error->line += *at == '\n';
		error->column = *at == '\n' ? 0 : error->column + 1;
	}
	memcpy(error->text, p->mistake, strlen(p->mistake) + 1);
}

json_t *
proto_json_load(const char *text, size_t len, size_t flags, json_error_t *error)
{
	struct parser p = { .at = text, .end = text + len, .flags = flags };
	char small[SHORT_TEXT];
	json_t *root;

	p.scratch = len < sizeof(small) ? small : malloc(len + 1);
	root = p.scratch != NULL ? take_value(&p, p.scratch) :
				   refuse(&p, no_memory);
	if ((flags & JSON_DECODE_ANY) == 0 && !json_is_array(root) &&
	    !json_is_object(root))
		refuse(&p, "an array or an object is expected");
	take_contents(&p, root);
	if (p.mistake == NULL && (flags & JSON_DISABLE_EOF_CHECK) == 0) {
		skip_space(&p);
		if (p.at != p.end)
			refuse(&p, "more follows the value");
	}
	if (p.scratch != small)
		free(p.scratch);
	if (error != NULL)
		explain(&p, text, error);
	if (p.mistake == NULL)
		return (root);
	json_decref(root);
	errno = p.mistake == no_memory ? ENOMEM : EINVAL;
	return (NULL);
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

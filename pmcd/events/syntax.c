/* SPDX-License-Identifier: BSD-2-Clause */

/* Splits event lists into groups, events and parts, and compares names. */

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "events/syntax.h"
#include "proto/text.h"
#include "proto/value.h"

#define BLANKS " \t"

/* After a comma, these words continue an event; any other begins the next. */
static const char *const qualifiers[] = { "usr", "os", "edge", "inv", "cmask",
	"rsp", "count", "mask", "l3miss", "opcount", "randomize", "ldlat" };

static bool
is_qualifier(const char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	length = strcspn(text, "=,}" BLANKS);
	for (size_t i = 0; i < nitems(qualifiers); i++)
		if (strlen(qualifiers[i]) == length &&
		    strncasecmp(text, qualifiers[i], length) == 0)
			return (true);
	return (false);
}

/* The slash in mem:0x1000/8 opens no list of terms. */
static bool
is_breakpoint(const char *text)
{
	return (strncmp(text, "mem:", 4) == 0);
}

/* Steps to the comma, brace or NUL that ends an event. */
static int
take_event(const char **cursor, struct span *span, struct fault *fault)
{
	const char *start = *cursor + strspn(*cursor, BLANKS), *p;
	bool terms = false, quoted = false;

	for (p = start; *p != '\0'; p++) {
		if (p - *cursor >= EVENT_TEXT_MAX - 1)
			return (fail(fault, FAULT_BAD_EVENT,
			    "the event \"%.40s...\" is too long; keep it under "
			    "%d bytes",
			    start, EVENT_TEXT_MAX));
		if (*p == '\'')
			quoted = !quoted;
		else if (quoted)
			continue;
		else if (*p == '/' && !is_breakpoint(start))
			terms = !terms;
		else if (!terms &&
		    (*p == '{' || *p == '}' ||
			(*p == ',' && !is_qualifier(p + 1))))
			break;
	}
	if (terms || quoted)
		return (fail(fault, FAULT_BAD_EVENT,
		    "\"%.200s\" lacks its closing %s; write "
		    "pmu/term=value,name='text'/",
		    start, quoted ? "quote" : "slash"));
	*cursor = p;
	while (p > start && strchr(BLANKS, p[-1]) != NULL)
		p--;
	*span = (struct span){ start, p - start };
	return (0);
}

/* Reads from the opening brace to the end of the group's modifiers. */
static int
take_group(const char **cursor, struct item *item, struct fault *fault)
{
	const char *start = *cursor, *p = start;
	size_t length;

	item->braces = true;
	item->count = 0;
	do {
		p++;
		if (item->count == GROUP_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "a group holds at most %d events; split it",
			    GROUP_MAX));
		if (take_event(&p, &item->events[item->count++], fault) == -1)
			return (-1);
	} while (*p == ',');
	if (*p != '}')
		return (fail(fault, FAULT_BAD_EVENT,
		    "the group \"%.200s\" %s; write {a,b}", start,
		    *p == '{' ? "holds another" : "lacks its closing brace"));
	if (*++p == ':') {
		length = strcspn(++p, "," BLANKS);
		if (length >= sizeof(item->letters))
			return (fail(fault, FAULT_BAD_EVENT,
			    "\"%.40s...\" is not a list of modifiers", p));
		strlcpy(item->letters, p, length + 1);
		p += length;
	}
	/* Blanks are limited too, because a session stores its events' text. */
	length = strspn(p, BLANKS);
	*cursor = p + (length < EVENT_TEXT_MAX ? length : 0);
	return (0);
}

int
syntax_next_item(const char **cursor, struct item *item, struct fault *fault)
{
	const struct span *label = &item->events[0];
	const char *p = *cursor;

	item->count = 1;
	item->braces = false;
	item->letters[0] = '\0';
	if (take_event(&p, &item->events[0], fault) == -1)
		return (-1);
	/* A plain word before the brace is the group's label. */
	if (*p == '{' && strcspn(label->text, ":/,{") >= label->length &&
	    take_group(&p, item, fault) == -1)
		return (-1);
	if (*p != ',' && *p != '\0')
		return (fail(fault, FAULT_BAD_EVENT,
		    "\"%.40s\" is out of place in \"%.200s\"; separate events "
		    "with commas and write groups as {a,b}",
		    p, *cursor));
	*cursor = *p == ',' ? p + 1 : NULL;
	return (0);
}

static char *
trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(BLANKS, end[-1]) != NULL)
		*--end = '\0';
	return (text + strspn(text, BLANKS));
}

/* Works as strsep(3) does, but ignores a separator between quotes. */
static char *
cut(char **rest, char separator)
{
	char *start = *rest;
	bool quoted = false;

	*rest = NULL;
	for (char *p = start; *p != '\0'; p++) {
		if (*p == '\'')
			quoted = !quoted;
		if (*p == separator && !quoted) {
			*p = '\0';
			*rest = p + 1;
			break;
		}
	}
	return (trim(start));
}

/* perf drops double quotes too, though only single ones protect a separator. */
static char *
unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || strchr("'\"", text[0]) == NULL ||
	    text[length - 1] != text[0])
		return (text);
	text[length - 1] = '\0';
	return (text + 1);
}

static int
add_parts(struct parsed_event *parsed, enum part_kind kind, char *rest,
    struct fault *fault)
{
	while (rest != NULL && *rest != '\0') {
		char *value = cut(&rest, kind == PART_WORD ? ':' : ',');
		const char *key = cut(&value, '=');

		if (*key == '\0')
			return (fail(fault, FAULT_BAD_EVENT,
			    "\"%.200s\" has an empty term or modifier; remove "
			    "it",
			    parsed->text));
		if (parsed->count == PARTS_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "\"%.200s\" has more than %d terms and modifiers",
			    parsed->text, PARTS_MAX));
		parsed->parts[parsed->count++] = (struct part){ kind, key,
			value != NULL ? unquote(trim(value)) : NULL };
	}
	return (0);
}

static int
check_text(const char *text, struct fault *fault)
{
	size_t length;

	if (*text == '\0')
		return (fail(fault, FAULT_BAD_EVENT,
		    "an event name is empty; look for a stray comma or brace"));
	for (const char *p = text; *p != '\0'; p += length)
		if ((length = proto_text_printable(p)) == 0)
			return (fail(fault, FAULT_BAD_EVENT,
			    "the event \"%.200s\" holds a byte that is not "
			    "printable text",
			    text));
	return (0);
}

int
syntax_parse_event(
    struct span span, struct parsed_event *parsed, struct fault *fault)
{
	char *rest = parsed->store, *words, *colons;

	assert(span.length < EVENT_TEXT_MAX);
	memcpy(parsed->text, span.text, span.length);
	parsed->text[span.length] = '\0';
	if (check_text(parsed->text, fault) == -1)
		return (-1);
	memcpy(parsed->store, parsed->text, span.length + 1);
	parsed->prefix = NULL;
	parsed->count = 0;
	parsed->slashes =
	    !is_breakpoint(rest) && rest[strcspn(rest, "/'")] == '/';
	if (parsed->slashes) {
		parsed->head = trim(strsep(&rest, "/"));
		if (add_parts(parsed, PART_TERM, cut(&rest, '/'), fault) == -1)
			return (-1);
		if (rest == NULL)
			return (0);
		words = cut(&rest, ',');
		words += *words == ':';
	} else {
		words = cut(&rest, ',');
		colons = strchr(words, ':');
		if (colons != NULL && colons[1] == ':') {
			parsed->prefix = strsep(&words, ":");
			words += strspn(words, ":");
		}
		parsed->head = cut(&words, ':');
	}
	if (add_parts(parsed, PART_WORD, words, fault) == -1)
		return (-1);
	return (add_parts(parsed, PART_QUALIFIER, rest, fault));
}

bool
syntax_number(const char *text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return (false);
	errno = 0;
	*number = strtoull(text, &end, 0);
	return (errno == 0 && *end == '\0');
}

bool
syntax_is_glob(const char *text)
{
	return (strpbrk(text, "*?[") != NULL);
}

int
syntax_fold(int c)
{
	if (c == ' ' || c == '.' || c == '_')
		return ('-');
	return (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

int
syntax_compare(const char *a, const char *b)
{
	while (*a != '\0' && syntax_fold(*a) == syntax_fold(*b)) {
		a++;
		b++;
	}
	return (syntax_fold(*a) - syntax_fold(*b));
}

bool
syntax_same(const char *a, const char *b)
{
	return (syntax_compare(a, b) == 0);
}

const char *
syntax_after(const char *text, const char *name)
{
	for (; *name != '\0'; name++, text++)
		if (syntax_fold(*name) != syntax_fold(*text))
			return (NULL);
	if (*text == '\0')
		return (text);
	return (syntax_fold(*text) == '-' && text[1] != '\0' ? text + 1 : NULL);
}

bool
syntax_has_word(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *p = list; (p = strstr(p, word)) != NULL; p += length)
		if ((p == list || p[-1] == ' ') &&
		    (p[length] == ' ' || p[length] == '\0'))
			return (true);
	return (false);
}

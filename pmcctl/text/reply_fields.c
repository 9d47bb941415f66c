/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads members of the daemon's JSON replies, and describes values in words. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/text/reply_fields.h"

const char *
member_text(const json_t *object, const char *key, const char *absent)
{
	const char *text = json_string_value(json_object_get(object, key));

	return (text != NULL ? text : absent);
}

/* jansson's limit on nesting bounds the recursion. */
static void
write_value(FILE *out, json_t *value)
{
	const char *key, *comma = "";
	json_t *item;
	size_t i;

	json_object_foreach(value, key, item) {
		fprintf(out, "%s%s ", comma, key);
		write_value(out, item);
		comma = ", ";
	}
	json_array_foreach(value, i, item) {
		fputs(i > 0 ? ", " : "", out);
		write_value(out, item);
	}
	if (json_is_string(value))
		fputs(json_string_value(value), out);
	else if (json_is_number(value))
		fprintf(out, "%.16g", json_number_value(value));
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "yes" : "no", out);
	else if (json_is_null(value))
		fputs("none", out);
}

const char *
describe(json_t *value)
{
	static char *text;
	size_t len;
	FILE *out;

	free(text);
	text = NULL;
	out = must(open_memstream(&text, &len));
	write_value(out, value);
	fclose(out);
	return (must(text));
}

static const char *
counter_at(const json_t *names, size_t i)
{
	const char *name = json_string_value(json_array_get(names, i));

	return (name != NULL ? name : "");
}

static bool
follows(const char *name, const char *before)
{
	size_t letters = strcspn(before, "0123456789");

	return (*name != '\0' && strncmp(name, before, letters) == 0 &&
	    strtol(name + letters, NULL, 10) ==
		strtol(before + letters, NULL, 10) + 1);
}

const char *
describe_counters(const json_t *names)
{
	static char list[256];

	list[0] = '\0';
	for (size_t i = 0; i < json_array_size(names); i++) {
		size_t first = i;

		while (follows(counter_at(names, i + 1), counter_at(names, i)))
			i++;
		strlcat(list, first > 0 ? "," : "", sizeof(list));
		strlcat(list, counter_at(names, first), sizeof(list));
		if (i > first) {
			strlcat(list, "-", sizeof(list));
			strlcat(list, counter_at(names, i), sizeof(list));
		}
	}
	return (list[0] != '\0' ? list : "-");
}

double
member_number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	const char *text = json_string_value(value);
	double number;
	char *end;

	if (text == NULL)
		return (json_is_number(value) ? json_number_value(value) : NAN);
	number = strtod(text, &end);
	return (end > text ? number : NAN);
}

bool
member_flag(const json_t *object, const char *key)
{
	return (json_is_true(json_object_get(object, key)));
}

bool
same_member(const json_t *a, const json_t *b, const char *key)
{
	return (strcmp(member_text(a, key, ""), member_text(b, key, "")) == 0);
}

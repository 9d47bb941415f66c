/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns terms into config words, by a PMU's format/ and events/ folders. */

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/sysfs.h"
#include "events/sysfs_format.h"
#include "events/vendor/files.h"
#include "proto/text.h"

#define FORMAT_MAX 128

/* Every PMU has these three terms, each of which sets a whole config word. */
static bool
find_whole_word(const char *key, struct field *field)
{
	static const char *const words[] = { "config", "config1", "config2" };

	for (int i = 0; i < 3; i++)
		if (strcmp(key, words[i]) == 0) {
			*field = (struct field){ i, UINT64_MAX };
			return (true);
		}
	return (false);
}

bool
format_raw(const char *text, bool slashes, uint64_t *value)
{
	size_t digits;

	if (*text++ != 'r')
		return (false);
	if (slashes && strncmp(text, "0x", 2) == 0)
		text += 2;
	digits = strspn(text, "0123456789abcdefABCDEF");
	if (digits == 0 || text[digits] != '\0' ||
	    digits - strspn(text, "0") > 16)
		return (false);
	*value = strtoull(text, NULL, 16);
	return (true);
}

int
format_put(const struct query *query, const struct term *term,
    struct field field, uint64_t config[3], struct fault *fault)
{
	uint64_t value = term->value, bits = 0;

	assert(field.word < 3 && field.mask != 0);
	for (uint64_t rest = field.mask; rest != 0; rest &= rest - 1) {
		bits |= (value & 1) != 0 ? rest & -rest : 0;
		value >>= 1;
	}
	if (value != 0)
		return (query_fail(query, fault,
		    "%.40s=%#" PRIx64 " is too wide for its %d-bit field, "
		    "which holds at most %#" PRIx64,
		    term->key, term->value, __builtin_popcountll(field.mask),
		    UINT64_MAX >> (64 - __builtin_popcountll(field.mask))));
	config[field.word] = (config[field.word] & ~field.mask) | bits;
	return (0);
}

/* Parses a format such as "config:0-7,32-35". */
static bool
parse_field(char *text, struct field *field)
{
	if (!find_whole_word(strsep(&text, ":"), field))
		return (false);
	for (field->mask = 0; text != NULL;) {
		char *range = strsep(&text, ",");
		uint64_t low, high;

		if (!syntax_number(strsep(&range, "-"), &low))
			return (false);
		high = low;
		if ((range != NULL && !syntax_number(range, &high)) ||
		    high < low || high > 63)
			return (false);
		field->mask |= UINT64_MAX >> (63 - high) & UINT64_MAX << low;
	}
	return (field->mask != 0);
}

static int
unknown_term(const struct query *query, const char *pmu,
    const struct term *term, struct fault *fault)
{
	char known[200] = "config";
	struct string_list names;

	sysfs_list(SYSFS_PMUS, pmu, "format", &names);
	for (size_t i = 0; i < names.count; i++) {
		strlcat(known, " ", sizeof(known));
		strlcat(known, names.items[i], sizeof(known));
	}
	string_list_free(&names);
	return (fail(fault, term->bare ? FAULT_UNKNOWN_EVENT : FAULT_BAD_EVENT,
	    "\"%.100s\": the PMU %s has no %s \"%.40s\"; its terms are %s, and "
	    "\"pmcctl events %s/\" lists its events",
	    query->text, pmu, term->bare ? "event or term" : "term", term->key,
	    known, pmu));
}

static int
read_format(const char *pmu, const char *key, char text[FORMAT_MAX])
{
	if (sysfs_read(SYSFS_PMUS, pmu, "format", key, text, FORMAT_MAX) == 0)
		return (0);
	/* This is what most of Intel's uncore PMUs call the counter mask. */
	if (sysfs_absent() && strcmp(key, "cmask") == 0)
		return (sysfs_read(
		    SYSFS_PMUS, pmu, "format", "thresh", text, FORMAT_MAX));
	return (-1);
}

static int
put_term(const struct query *query, const char *pmu, const struct term *term,
    uint64_t config[3], struct fault *fault)
{
	struct field field;
	char text[FORMAT_MAX];

	if (term->bare && format_raw(term->key, true, &config[0]))
		return (0);
	if (find_whole_word(term->key, &field))
		return (format_put(query, term, field, config, fault));
	if (read_format(pmu, term->key, text) == -1)
		return (sysfs_absent() ?
			unknown_term(query, pmu, term, fault) :
			fail(fault, FAULT_RESOURCES,
			    "cannot read the format of the PMU %s: %s", pmu,
			    strerror(errno)));
	if (!parse_field(text, &field))
		return (query_fail(query, fault,
		    "the term \"%.40s\" has a format that is not implemented",
		    term->key));
	return (format_put(query, term, field, config, fault));
}

/* Reads the file name.suffix.  If there is none, the text stays as it is. */
static int
read_attribute(const char *pmu, const char *name, const char *suffix,
    char *text, size_t size)
{
	char file[EVENT_TEXT_MAX + 16];

	snprintf(file, sizeof(file), "%s.%s", name, suffix);
	if (sysfs_read(SYSFS_PMUS, pmu, "events", file, text, size) == 0)
		return (0);
	return (sysfs_absent() ? 0 : -1);
}

static int
read_unit(const struct query *query, const char *pmu, const char *name,
    struct event_spec *spec, struct fault *fault)
{
	char unit[sizeof(spec->unit) + 1] = "", scale[128] = "1", *end;

	if (read_attribute(pmu, name, "unit", unit, sizeof(unit)) == -1 ||
	    read_attribute(pmu, name, "scale", scale, sizeof(scale)) == -1)
		return (query_fail(query, fault,
		    "its unit or scale cannot be read: %s", strerror(errno)));
	proto_text_clean(spec->unit, sizeof(spec->unit), unit);
	spec->scale = strtod(scale, &end);
	if (*end != '\0' || !isfinite(spec->scale) || spec->scale <= 0)
		return (query_fail(query, fault,
		    "the kernel gives it the scale \"%.40s\", which is not a "
		    "positive number",
		    scale));
	return (0);
}

static bool
has_term(const struct query *query, const char *key)
{
	for (size_t i = 0; i < query->term_count; i++)
		if (strcmp(query->terms[i].key, key) == 0)
			return (true);
	return (false);
}

/* Applies the terms of a named event, as "a=1,b", and cuts that text up. */
static int
put_terms(const struct query *query, const char *pmu, const char *name,
    char *rest, uint64_t config[3], struct fault *fault)
{
	while (rest != NULL) {
		char *value = strsep(&rest, ",");
		struct term term = { .key = strsep(&value, "="), .value = 1 };

		/* The kernel writes "?" for a value that the user must give. */
		if (value != NULL && !syntax_number(value, &term.value)) {
			if (has_term(query, term.key))
				continue;
			return (query_fail(query, fault,
			    "%.40s needs a value for %.40s; write "
			    "%s/%.40s,%.40s=N/",
			    name, term.key, pmu, name, term.key));
		}
		if (put_term(query, pmu, &term, config, fault) == -1)
			return (-1);
	}
	return (0);
}

int
format_alias(const struct query *query, const char *pmu, const char *name,
    uint64_t config[3], struct event_spec *spec, struct fault *fault)
{
	char text[EVENT_TEXT_MAX];

	/* A file with a dot in its name describes an event, but is not one. */
	if (strchr(name, '.') != NULL ||
	    sysfs_read(SYSFS_PMUS, pmu, "events", name, text, sizeof(text)) ==
		-1)
		return (0);
	if (put_terms(query, pmu, name, text, config, fault) == -1)
		return (-1);
	return (read_unit(query, pmu, name, spec, fault) == -1 ? -1 : 1);
}

static int
put_vendors_event(const struct query *query, const char *pmu, const char *name,
    uint64_t config[3], struct event_spec *spec, struct fault *fault)
{
	const struct vendor_event *event = vendor_find_uncore(name, pmu);
	char terms[EVENT_TEXT_MAX];

	if (event == NULL)
		return (0);
	if (event->refusal != NULL)
		return (query_fail(query, fault, "%s", event->refusal));
	if (event->scale != 0) {
		spec->scale = event->scale;
		strlcpy(spec->unit, event->unit, sizeof(spec->unit));
	}
	strlcpy(terms, event->terms, sizeof(terms));
	return (
	    put_terms(query, pmu, name, terms, config, fault) == -1 ? -1 : 1);
}

/* The vendors' files are asked last, so that other words do not load them. */
static int
put_event(const struct query *query, const char *pmu, const char *word,
    uint64_t config[3], struct event_spec *spec, struct fault *fault)
{
	int found = format_alias(query, pmu, word, config, spec, fault);
	char text[FORMAT_MAX];
	uint64_t raw;

	if (found != 0 || format_raw(word, true, &raw) ||
	    read_format(pmu, word, text) == 0)
		return (found);
	return (put_vendors_event(query, pmu, word, config, spec, fault));
}

int
format_terms(const struct query *query, const char *pmu, uint64_t config[3],
    struct event_spec *spec, struct fault *fault)
{
	const struct term *terms = query->terms, *alias = NULL;

	/* The event goes first, so that the other terms can amend it. */
	for (size_t i = 0; i < query->term_count; i++) {
		int found = !terms[i].bare ?
		    0 :
		    put_event(query, pmu, terms[i].key, config, spec, fault);

		if (found == -1)
			return (-1);
		if (found == 1 && alias != NULL)
			return (query_fail(query, fault,
			    "%.40s and %.40s are both events; give each its "
			    "own %s/.../",
			    alias->key, terms[i].key, pmu));
		if (found == 1)
			alias = &terms[i];
	}
	for (size_t i = 0; i < query->term_count; i++)
		if (&terms[i] != alias &&
		    put_term(query, pmu, &terms[i], config, fault) == -1)
			return (-1);
	return (0);
}

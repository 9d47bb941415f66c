/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads one of Intel's perfmon JSON files. */

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "events/data_file.h"
#include "events/syntax.h"
#include "events/x86/perfmon_json.h"
#include "proto/json.h"
#include "proto/text.h"
#include "proto/value.h"
#include "x86/program.h"

#define FIXED "Fixed counter "
#define LIST_MAX COUNTERS_MAX

struct numbers {
	uint64_t values[LIST_MAX];
	size_t count;
};

/* The fields that go straight into a select. */
static const struct {
	const char *key;
	int shift;
	uint64_t most;
} fields[] = { { "UMask", 8, 0xff }, { "EdgeDetect", 18, 1 },
	{ "AnyThread", 21, 1 }, { "Invert", 23, 1 },
	{ "CounterMask", 24, 0xff }, { "Equal", 36, 1 },
	{ "UMaskExt", 40, 0xff } };

/* Parses a list of decimal or hex numbers.  A leading zero is not octal. */
static bool
parse_numbers(const char *text, struct numbers *list)
{
	char *end;

	do {
		text += strspn(text, " ");
		if (!isdigit((unsigned char)*text) || list->count == LIST_MAX)
			return (false);
		errno = 0;
		list->values[list->count++] = strtoull(
		    text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
		text = end + strspn(end, " ");
	} while (errno == 0 && *text++ == ',');
	return (errno == 0 && text[-1] == '\0');
}

/* A field that is absent is an empty list, whose first value is 0. */
static int
get_numbers(const json_t *entry, const char *key, uint64_t most,
    struct numbers *list, struct fault *fault)
{
	const json_t *value = json_object_get(entry, key);

	list->values[0] = list->count = 0;
	if (json_is_integer(value) && json_integer_value(value) >= 0)
		list->values[list->count++] = json_integer_value(value);
	else if (value != NULL &&
	    (!json_is_string(value) ||
		!parse_numbers(json_string_value(value), list)))
		return (fail(fault, FAULT_BAD_EVENT,
		    "%s is not a number or a list of numbers", key));
	for (size_t i = 0; i < list->count; i++)
		if (list->values[i] > most)
			return (fail(fault, FAULT_BAD_EVENT,
			    "%s is too wide; it holds at most %#jx", key,
			    (uintmax_t)most));
	return (0);
}

/* Returns the N of "Fixed counter N", or -1. */
static int
fixed_number(const json_t *entry, const char *key)
{
	const char *text = json_string_value(json_object_get(entry, key));
	uint64_t n;

	if (text == NULL || strncasecmp(text, FIXED, strlen(FIXED)) != 0 ||
	    !syntax_number(text + strlen(FIXED), &n) || n > 15)
		return (-1);
	return (n);
}

static int
get_counters(
    const json_t *entry, const char *key, uint64_t *set, struct fault *fault)
{
	struct numbers list;

	if (fixed_number(entry, key) != -1)
		return (0);
	if (get_numbers(entry, key, COUNTER_UNCORE - 1, &list, fault) == -1)
		return (-1);
	for (size_t i = 0; i < list.count; i++)
		*set |= COUNTER_BIT(list.values[i]);
	return (0);
}

static int
get_extra(const json_t *entry, struct x86_event *event, struct fault *fault)
{
	struct numbers list;

	if (get_numbers(entry, "MSRIndex", UINT32_MAX, &list, fault) == -1)
		return (-1);
	for (size_t i = 0; i < list.count && list.values[i] != 0; i++) {
		int n = 0;

		while (n < EXTRAS_MAX && x86_extra_msr(n) != list.values[i])
			n++;
		if (n == EXTRAS_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "it needs MSR %#jx, which pmcd does not program",
			    (uintmax_t)list.values[i]));
		event->extras |= 1 << n;
	}
	if (get_numbers(entry, "MSRValue", UINT64_MAX, &list, fault) == -1)
		return (-1);
	event->extra = list.values[0];
	if (event->extra != 0 && event->extras == 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "it has an MSRValue but no MSRIndex"));
	return (0);
}

/* Where a field lists a value for each off-core register, the first counts. */
static int
get_select(
    const json_t *entry, int first_fixed, uint64_t *select, struct fault *fault)
{
	int fixed = fixed_number(entry, "Counter");
	struct numbers list;

	if (get_numbers(entry, "EventCode", 0xff, &list, fault) == -1)
		return (-1);
	if (list.count == 0 && fixed == -1)
		return (fail(fault, FAULT_BAD_EVENT, "it has no EventCode"));
	*select = list.values[0];
	for (size_t i = 0; i < nitems(fields); i++) {
		if (get_numbers(entry, fields[i].key, fields[i].most, &list,
			fault) == -1)
			return (-1);
		*select |= list.values[0] << fields[i].shift;
	}
	/* The oldest files give a fixed counter no pseudo code. */
	if (fixed != -1 &&
	    ((*select & SELECT_EVENT) != 0 || (*select & SELECT_UMASK) == 0))
		*select = (*select & ~SELECT_CODE) |
		    (uint64_t)(fixed - first_fixed + 1) << 8;
	return (0);
}

static int
get_event(const json_t *entry, int first_fixed, struct perfmon_event *out,
    struct fault *fault)
{
	out->event.from_file = true;
	if (json_object_get(entry, "Unit") != NULL)
		return (fail(fault, FAULT_BAD_EVENT,
		    "it has a Unit, and so is not a core event"));
	if (get_select(entry, first_fixed, &out->event.select, fault) == -1 ||
	    get_extra(entry, &out->event, fault) == -1 ||
	    get_counters(entry, "Counter", &out->event.limit, fault) == -1)
		return (-1);
	return (get_counters(entry, "CounterHTOff", &out->limit_ht_off, fault));
}

static char *
copy_text(const json_t *entry, const char *key)
{
	const char *text = json_string_value(json_object_get(entry, key));
	char clean[2048];

	return (strdup(
	    proto_text_clean(clean, sizeof(clean), text != NULL ? text : "")));
}

static void
free_event(struct perfmon_event *event)
{
	free(event->name);
	free(event->description);
	free(event->refusal);
}

/* A broken entry that has a name is kept, so that its users learn why. */
static int
add_entry(struct perfmon_file *file, const char *path, const json_t *entries,
    size_t n, int first_fixed, struct fault *fault)
{
	const json_t *entry = json_array_get(entries, n);
	struct perfmon_event event = { .name = copy_text(entry, "EventName"),
		.description = copy_text(entry, "BriefDescription") };
	int result = get_event(entry, first_fixed, &event, fault);

	if (event.name == NULL || event.description == NULL ||
	    *event.name == '\0') {
		free_event(&event);
		return (fail(fault, FAULT_BAD_EVENT,
		    "%s: event %zu has no EventName", path, n + 1));
	}
	if (result == -1) {
		fault_set(fault, FAULT_BAD_EVENT, "%s: event %zu (%.100s): %s",
		    path, n + 1, event.name, fault->message);
		if ((event.refusal = strdup(fault->message)) == NULL) {
			free_event(&event);
			return (-1);
		}
	}
	file->events[file->count++] = event;
	return (result);
}

/* The oldest files, such as Nehalem's, number the fixed counters from 1. */
static int
first_fixed_number(const json_t *entries)
{
	unsigned seen = 0;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		int n = fixed_number(json_array_get(entries, i), "Counter");

		if (n != -1)
			seen |= 1U << n;
	}
	return (seen == (1U << 1 | 1U << 2 | 1U << 3));
}

static json_t *
read_json(const char *path, struct fault *fault)
{
	FILE *stream = data_file_open(path);
	json_error_t error;
	json_t *root = NULL;
	char *text = NULL;
	size_t size = 0;
	ssize_t len =
	    stream != NULL ? getdelim(&text, &size, '\0', stream) : -1;
	const char *json = len > 0 ? text : "";
	size_t length = len > 0 ? len : 0, bom = proto_text_bom(json, length);

	if (len == -1 && (stream == NULL || !feof(stream)))
		fault_set(
		    fault, FAULT_BAD_EVENT, "%s: %s", path, strerror(errno));
	else if ((root = proto_json_load(json + bom, length - bom,
		      JSON_REJECT_DUPLICATES, &error)) == NULL)
		fault_set(fault, FAULT_BAD_EVENT, "%s:%d:%d: %s", path,
		    error.line, error.column, error.text);
	if (stream != NULL)
		fclose(stream);
	free(text);
	return (root);
}

void
perfmon_file_load(
    struct perfmon_file *file, const char *path, void (*report)(const char *))
{
	struct fault fault;
	json_t *root = read_json(path, &fault);
	const json_t *entries =
	    json_is_object(root) ? json_object_get(root, "Events") : root;
	size_t count = json_array_size(entries);
	int first_fixed = first_fixed_number(entries);

	*file = (struct perfmon_file){ 0 };
	if (count == 0 ||
	    (file->events = calloc(count, sizeof(*file->events))) == NULL) {
		if (root != NULL)
			fault_set(&fault, FAULT_BAD_EVENT, "%s: %s", path,
			    count == 0 ?
				"there is no list of \"Events\" in it" :
				strerror(ENOMEM));
		report(fault.message);
		count = 0;
	}
	for (size_t i = 0; i < count; i++)
		if (add_entry(file, path, entries, i, first_fixed, &fault) ==
		    -1)
			report(fault.message);
	json_decref(root);
}

void
perfmon_file_free(struct perfmon_file *file)
{
	for (size_t i = 0; i < file->count; i++)
		free_event(&file->events[i]);
	free(file->events);
	*file = (struct perfmon_file){ 0 };
}

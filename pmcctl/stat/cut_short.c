/* SPDX-License-Identifier: BSD-2-Clause */

/* Marks a subscription's last reading as partial, and works out its lap. */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/cut_short.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/reply_fields.h"

struct marking {
	const char *reason;
	bool laps;
	bool metrics; /* the rows are metrics, and not events */
};

static bool
has_value(const json_t *row)
{
	return (!json_is_null(json_object_get(row, "value")));
}

static uint64_t
count_of(const json_t *row, const char *key)
{
	uint64_t count;

	return (proto_u64_parse(member_text(row, key, "0"), &count) == 0 ?
		count :
		0);
}

static uint64_t
growth(const json_t *row, const json_t *before, const char *key)
{
	uint64_t now = count_of(row, key);

	return (now - MIN(now, count_of(before, key)));
}

static void
mark_partial(const struct marking *marking, json_t *row)
{
	const char *earlier = member_text(row, "reason", NULL);

	json_object_set_new(row, "reason",
	    json_sprintf("%s%s%s", earlier != NULL ? earlier : "",
		earlier != NULL ? "; " : "", marking->reason));
	json_object_set_new(row, "state", json_string("partial"));
	json_object_set_new(row, "high", json_null());
	if (marking->metrics)
		json_object_set_new(row, "low", json_null());
}

/* An estimate can fall, so a lap has only what was really counted in it. */
static void
subtract(json_t *lap, const json_t *before)
{
	static const char *const keys[] = { "raw", "enabled_ns", "running_ns" };

	for (size_t i = 0; i < nitems(keys); i++)
		json_object_set_new(lap, keys[i],
		    text_json_count(growth(lap, before, keys[i])));
	if (has_value(lap)) {
		json_object_set(lap, "value", json_object_get(lap, "raw"));
		json_object_set(lap, "low", json_object_get(lap, "raw"));
	}
}

/*
 * Only the daemon has a metric's formula, so a later lap of one has no value.
 */
static json_t *
make_lap(const struct marking *marking, const json_t *row, const json_t *before)
{
	static const char *const keys[] = { "state", "value", "low", "high",
		"raw", "enabled_ns", "running_ns", "reason" };
	json_t *lap = must(json_object());

	for (size_t i = 0; i < nitems(keys); i++)
		json_object_set(lap, keys[i], json_object_get(row, keys[i]));
	if (before != NULL && !marking->metrics) {
		subtract(lap, before);
	} else if (before != NULL && has_value(lap)) {
		json_object_set_new(lap, "state", json_string("uncounted"));
		json_object_set_new(lap, "value", json_null());
	}
	return (lap);
}

static void
mark_row(const struct marking *marking, json_t *row, const json_t *before)
{
	if (has_value(row))
		mark_partial(marking, row);
	if (marking->laps)
		json_object_set_new(row, "lap", make_lap(marking, row, before));
}

static const json_t *
find_cpu(const json_t *row, const json_t *wanted)
{
	json_t *part;
	size_t i;

	json_array_foreach(json_object_get(row, "cpus"), i, part)
		if (json_equal(json_object_get(part, "cpu"),
			json_object_get(wanted, "cpu")))
			return (part);
	return (NULL);
}

/* Cgroups come and go, but each has the same rows in the same order. */
static const json_t *
find_earlier(const json_t *rows, size_t index, const json_t *earlier)
{
	const json_t *row = json_array_get(rows, index);
	size_t first = index, i = 0;

	if (json_object_get(row, "cgroup") == NULL)
		return (json_array_get(earlier, index));
	while (first > 0 &&
	    same_member(json_array_get(rows, first - 1), row, "cgroup"))
		first--;
	while (i < json_array_size(earlier) &&
	    !same_member(json_array_get(earlier, i), row, "cgroup"))
		i++;
	return (json_array_get(earlier, i + index - first));
}

static void
mark_rows(const struct marking *marking, json_t *rows, const json_t *earlier)
{
	json_t *row, *part;
	size_t i, j;

	json_array_foreach(rows, i, row) {
		const json_t *before = find_earlier(rows, i, earlier);

		mark_row(marking, row, before);
		json_array_foreach(json_object_get(row, "cpus"), j, part)
			mark_row(marking, part, find_cpu(before, part));
	}
}

static json_t *
load(const struct pmcd_reading *reading)
{
	return (
	    must(json_loads(pmcd_reading_json(reading), JSON_ALLOW_NUL, NULL)));
}

struct pmcd_reading *
cut_short(const struct pmcd_reading *last, const char *reason, bool laps,
    const struct pmcd_reading *previous)
{
	struct marking marking = { .reason = reason, .laps = laps };
	json_t *json = load(last), *before = NULL;
	struct pmcd_reading *reading;
	char *text;

	if (previous != NULL &&
	    pmcd_reading_epoch(previous) == pmcd_reading_epoch(last))
		before = load(previous);
	json_object_del(json, "session");
	json_object_del(json, "skipped");
	mark_rows(&marking, json_object_get(json, "counts"),
	    json_object_get(before, "counts"));
	marking.metrics = true;
	mark_rows(&marking, json_object_get(json, "metrics"),
	    json_object_get(before, "metrics"));
	text = must(json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15)));
	if ((reading = pmcd_reading_parse(text)) == NULL)
		die("%s", pmcd_error_message());
	free(text);
	json_decref(json);
	json_decref(before);
	return (reading);
}

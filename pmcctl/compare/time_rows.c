/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Turns a saved run's elapsed time and regions into rows, so that they are
 * compared as its events are.
 */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/compare/change.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/reply_fields.h"

static json_t *
time_row(json_t *ns)
{
	return (must(
	    json_pack("{ss, sO, sO, sO, sO, ss, ss, ss, sf}", "state", "exact",
		"value", ns, "low", ns, "high", ns, "raw", ns, "enabled_ns",
		"1", "running_ns", "1", "unit", "msec", "scale", 1e-6)));
}

static bool
get_value(const json_t *row, uint64_t *value)
{
	return (strcmp(member_text(row, "state", ""), "exact") == 0 &&
	    proto_u64_parse(member_text(row, "value", ""), value) == 0);
}

/*
 * Takes the reference to the row.  Threads have other ids in each run, so the
 * rows that --regions-by-thread kept apart are added up.
 */
static void
put_row(json_t *rows, const char *name, json_t *row)
{
	json_t *earlier = json_object_get(rows, name);
	uint64_t a, b;

	json_object_set_new(row, "event", json_string(name));
	if (earlier == NULL || !get_value(row, &b))
		json_object_set(rows, name, row);
	else if (get_value(earlier, &a))
		json_object_set_new(earlier, "value", text_json_count(a + b));
	json_decref(row);
}

/* Returns a name such as "region:solve/fill", for free(3). */
static char *
name_of(const json_t *region)
{
	const json_t *part;
	char *name = NULL;
	size_t i, len;
	FILE *out = must(open_memstream(&name, &len));

	fputs(REGION_ROW_PREFIX, out);
	json_array_foreach(json_object_get(region, "path"), i, part)
		if (json_is_string(part))
			fprintf(out, "%s%s", i > 0 ? "/" : "",
			    json_string_value(part));
	fclose(out);
	return (must(name));
}

static void
put_region(json_t *rows, const json_t *region)
{
	json_t *inclusive = json_object_get(region, "inclusive"), *count;
	json_t *ns = json_object_get(inclusive, "time_ns");
	char *name;
	size_t i;

	/* The time is null if no call of the region ended. */
	if (!json_is_string(ns))
		return;
	name = name_of(region);
	put_row(rows, name, time_row(ns));
	json_array_foreach(json_object_get(inclusive, "counts"), i, count) {
		char *longer;

		if (strcmp(member_text(count, "state", ""), "unsupported") == 0)
			continue;
		longer =
		    formatted("%s:%s", name, member_text(count, "event", ""));
		put_row(rows, longer, json_incref(count));
		free(longer);
	}
	free(name);
}

void
run_add_time_rows(json_t *run)
{
	json_t *ns = json_object_get(run, "elapsed_ns");
	json_t *rows = must(json_object()), *each;
	const char *name;
	size_t i;

	if (json_is_string(ns))
		put_row(rows, ELAPSED_ROW, time_row(ns));
	json_array_foreach(json_object_get(run, "regions"), i, each)
		put_region(rows, each);
	json_object_foreach(rows, name, each)
		json_array_append(json_object_get(run, "counts"), each);
	json_decref(rows);
}

bool
row_is_event(const struct row *row)
{
	return (!row->metric && strcmp(row->event, ELAPSED_ROW) != 0 &&
	    strncmp(row->event, REGION_ROW_PREFIX, strlen(REGION_ROW_PREFIX)) !=
		0);
}

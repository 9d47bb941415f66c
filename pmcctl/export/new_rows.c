/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the rows of cgroups that no scrape has had a count of yet. */

#include "pmcctl/base/util.h"
#include "pmcctl/export/new_rows.h"
#include "pmcctl/text/reply_fields.h"

/* A public reading may be this old. */
#define READING_AGE_NS NS_PER_S

/* What one scrape had. */
struct scrape {
	int64_t time;  /* 0 before the first */
	double newest; /* the highest epoch so far; a later row's is higher */
	json_t *uncounted; /* has a key for each row that had no value */
};

static struct scrape last;

static void
set_to_zero(json_t *count)
{
	static const char *const keys[] = { "value", "low", "high",
		"enabled_ns", "running_ns" };

	for (size_t i = 0; i < nitems(keys); i++)
		if (json_is_string(json_object_get(count, keys[i])))
			json_object_set_new(count, keys[i], json_string("0"));
}

static char *
key_of(const json_t *row)
{
	return (formatted("%s %s", member_text(row, "epoch", ""),
	    member_text(row, "event", "")));
}

/* A row can get a new epoch and keep its total, but it is then too old. */
static bool
is_new(const json_t *row, int64_t now)
{
	bool was_uncounted;
	char *key;

	if (last.time == 0 ||
	    member_number(row, "elapsed_ns") >
		(double)(now - last.time + READING_AGE_NS))
		return (false);
	key = key_of(row);
	was_uncounted = json_object_get(last.uncounted, key) != NULL;
	free(key);
	return (was_uncounted || member_number(row, "epoch") > last.newest);
}

static void
visit_row(struct scrape *scrape, json_t *row)
{
	double epoch = member_number(row, "epoch");
	json_t *cpu;
	size_t i;

	if (epoch > scrape->newest)
		scrape->newest = epoch;
	if (json_is_null(json_object_get(row, "value"))) {
		char *key = key_of(row);

		json_object_set_new(scrape->uncounted, key, json_true());
		free(key);
	} else if (is_new(row, scrape->time)) {
		set_to_zero(row);
		json_array_foreach(json_object_get(row, "cpus"), i, cpu)
			set_to_zero(cpu);
	}
}

void
new_rows_start_at_zero(json_t *sessions)
{
	struct scrape scrape = { monotonic_ns(), last.newest,
		must(json_object()) };
	json_t *session, *row;
	size_t i, j;

	json_array_foreach(sessions, i, session) {
		json_t *reading = json_object_get(session, "reading");

		json_array_foreach(json_object_get(reading, "counts"), j, row)
			if (json_object_get(row, "cgroup") != NULL)
				visit_row(&scrape, row);
	}
	json_decref(last.uncounted);
	last = scrape;
}

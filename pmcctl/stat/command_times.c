/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives the events user_time and system_time, from the command's rusage. */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/command_times.h"
#include "pmcctl/text/escape.h"

static json_t *
make_row(const char *event, const struct child *child)
{
	const struct timeval *tv = strcmp(event, "user_time") == 0 ?
	    &child->usage.ru_utime :
	    &child->usage.ru_stime;
	json_t *ns = text_json_count(
	    (uint64_t)(tv->tv_sec * NS_PER_S + tv->tv_usec * INT64_C(1000)));
	bool ended = child->ended_ns != 0;
	json_t *value = ended ? ns : json_null();
	json_t *row = must(
	    json_pack("{ss ss sO sO sO sO sO so ss* ss si}", "event", event,
		"state", ended ? "exact" : "uncounted", "value", value, "low",
		value, "high", value, "raw", ns, "enabled_ns", ns, "running_ns",
		ns, "reason", ended ? NULL : "the command had not ended",
		"unit", "ns", "scale", 1));

	return (row);
}

struct pmcd_reading *
command_times_add(struct pmcd_reading *reading, const struct options *options,
    const struct child *child)
{
	const struct words *times = &options->command_times;
	json_t *json, *rows;
	char *text;

	if (times->count == 0)
		return (reading);
	json = must(json_loads(pmcd_reading_json(reading), 0, NULL));
	rows = json_object_get(json, "counts");
	/* The first row of such a session is there only to keep the time. */
	if (options->null)
		json_array_remove(rows, 0);
	for (size_t i = 0; i < times->count; i++)
		json_array_insert_new(rows,
		    MIN(times->events_before[i], json_array_size(rows)),
		    make_row(times->items[i], child));
	text = must(json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15)));
	pmcd_reading_free(reading);
	if ((reading = pmcd_reading_parse(text)) == NULL)
		die("%s", pmcd_error_message());
	free(text);
	json_decref(json);
	return (reading);
}

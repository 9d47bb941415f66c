/* SPDX-License-Identifier: BSD-2-Clause */

/* Decodes readings, and implements the pmcd_reading_*() calls. */

#include <stdlib.h>
#include <string.h>

#include "libpmcd/count.h"
#include "libpmcd/error.h"
#include "libpmcd/json.h"
#include "libpmcd/reading.h"

struct pmcd_reading {
	json_t *json;
	char *text;
	uint64_t time_ns, elapsed_ns, recent_ns, gap_ns, epoch;
	size_t ncounts, nrows;
	struct pmcd_count counts[]; /* the events', then the metrics' */
};

static int
decode(struct pmcd_reading *reading, const char *text)
{
	const json_t *json = reading->json;
	const json_t *rows = json_object_get(json, "counts");
	const json_t *metrics = json_object_get(json, "metrics");

	if (!json_is_array(rows))
		return (fail_reading("it has no \"counts\""));
	if ((reading->text = strdup(text)) == NULL)
		return (fail_memory());
	if (libpmcd_decode_u64(json, "time_ns", &reading->time_ns) == -1 ||
	    libpmcd_decode_u64(json, "epoch", &reading->epoch) == -1 ||
	    libpmcd_decode_u64(json, "recent_ns", &reading->recent_ns) == -1 ||
	    libpmcd_decode_u64(json, "gap_ns", &reading->gap_ns) == -1 ||
	    libpmcd_decode_u64(json, "elapsed_ns", &reading->elapsed_ns) == -1)
		return (-1);
	for (size_t i = 0; i < reading->nrows; i++) {
		bool metric = i >= reading->ncounts;
		const json_t *row = metric ?
		    json_array_get(metrics, i - reading->ncounts) :
		    json_array_get(rows, i);

		reading->counts[i].epoch = reading->epoch;
		reading->counts[i].elapsed_ns = reading->elapsed_ns;
		if (libpmcd_count_decode(&reading->counts[i], row, metric) ==
		    -1)
			return (-1);
	}
	return (0);
}

struct pmcd_reading *
libpmcd_reading_new(json_t *json, const char *text)
{
	size_t ncounts = json_array_size(json_object_get(json, "counts"));
	size_t nrows =
	    ncounts + json_array_size(json_object_get(json, "metrics"));
	struct pmcd_reading *reading;

	reading =
	    calloc(1, sizeof(*reading) + nrows * sizeof(reading->counts[0]));
	if (reading == NULL) {
		(void)fail_memory();
		return (NULL);
	}
	reading->json = json_incref(json);
	reading->ncounts = ncounts;
	reading->nrows = nrows;
	if (decode(reading, text) == -1) {
		pmcd_reading_free(reading);
		return (NULL);
	}
	return (reading);
}

struct pmcd_reading *
pmcd_reading_parse(const char *text)
{
	struct pmcd_reading *reading;
	json_error_t error;
	json_t *json;

	if (text == NULL)
		text = "";
	if ((json = libpmcd_json_load(text, strlen(text), 0, &error)) == NULL) {
		(void)(errno == ENOMEM ? fail_memory() :
					 fail_reading("%s", error.text));
		return (NULL);
	}
	reading = libpmcd_reading_new(json, text);
	json_decref(json);
	return (reading);
}

void
pmcd_reading_free(struct pmcd_reading *reading)
{
	if (reading == NULL)
		return;
	for (size_t i = 0; i < reading->nrows; i++)
		libpmcd_count_release(&reading->counts[i]);
	json_decref(reading->json);
	free(reading->text);
	free(reading);
}

const char *
pmcd_reading_json(const struct pmcd_reading *reading)
{
	return (reading->text);
}

uint64_t
pmcd_reading_time_ns(const struct pmcd_reading *reading)
{
	return (reading->time_ns);
}

uint64_t
pmcd_reading_elapsed_ns(const struct pmcd_reading *reading)
{
	return (reading->elapsed_ns);
}

uint64_t
pmcd_reading_recent_ns(const struct pmcd_reading *reading)
{
	return (reading->recent_ns);
}

uint64_t
pmcd_reading_gap_ns(const struct pmcd_reading *reading)
{
	return (reading->gap_ns);
}

uint64_t
pmcd_reading_epoch(const struct pmcd_reading *reading)
{
	return (reading->epoch);
}

bool
pmcd_reading_running(const struct pmcd_reading *reading)
{
	return (json_is_true(json_object_get(reading->json, "running")));
}

bool
pmcd_reading_idle(const struct pmcd_reading *reading)
{
	return (json_is_true(json_object_get(reading->json, "idle")));
}

bool
pmcd_reading_exited(const struct pmcd_reading *reading)
{
	return (json_is_true(json_object_get(reading->json, "exited")));
}

const char *
pmcd_reading_cgroup_trouble(const struct pmcd_reading *reading, size_t *failed)
{
	const json_t *cgroups = json_object_get(reading->json, "cgroups");
	json_int_t count =
	    json_integer_value(json_object_get(cgroups, "failed"));

	if (failed != NULL)
		*failed = count > 0 ? (size_t)count : 0;
	return (json_string_value(json_object_get(cgroups, "reason")));
}

const struct pmcd_count *
pmcd_reading_count(const struct pmcd_reading *reading, size_t index)
{
	return (index < reading->ncounts ? &reading->counts[index] : NULL);
}

const struct pmcd_count *
pmcd_reading_metric(const struct pmcd_reading *reading, size_t index)
{
	if (index >= reading->nrows - reading->ncounts)
		return (NULL);
	return (&reading->counts[reading->ncounts + index]);
}

const struct pmcd_count *
pmcd_reading_find(const struct pmcd_reading *reading, const char *event)
{
	for (size_t i = 0; i < reading->nrows; i++)
		if (strcmp(pmcd_count_event(&reading->counts[i]), event) == 0)
			return (&reading->counts[i]);
	return (NULL);
}

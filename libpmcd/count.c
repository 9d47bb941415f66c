/* SPDX-License-Identifier: BSD-2-Clause */

/* Decodes the rows of a reading, and implements the pmcd_count_*() calls. */

#include <stdlib.h>
#include <string.h>

#include "libpmcd/count.h"
#include "libpmcd/error.h"
#include "proto/value.h"

static const char *const state_names[] = {
	[PMCD_EXACT] = "exact",
	[PMCD_ESTIMATED] = "estimated",
	[PMCD_PARTIAL] = "partial",
	[PMCD_UNCOUNTED] = "uncounted",
	[PMCD_UNSUPPORTED] = "unsupported",
};

static const char *const field_names[COUNT_FIELDS] = {
	[PMCD_VALUE] = "value",
	[PMCD_LOW] = "low",
	[PMCD_HIGH] = "high",
	[PMCD_RAW] = "raw",
	[PMCD_ENABLED_NS] = "enabled_ns",
	[PMCD_RUNNING_NS] = "running_ns",
};

static const char *
string(const json_t *object, const char *key)
{
	return (json_string_value(json_object_get(object, key)));
}

static const char *
name_key(const struct pmcd_count *count)
{
	return (count->metric ? "metric" : "event");
}

static int
small_number(const json_t *object, const char *key)
{
	const json_t *json = json_object_get(object, key);

	return (json_is_integer(json) ? (int)json_integer_value(json) : -1);
}

int
libpmcd_decode_u64(const json_t *object, const char *key, uint64_t *value)
{
	const json_t *json = json_object_get(object, key);

	if (json == NULL || json_is_null(json))
		return (0);
	if (!json_is_string(json) ||
	    proto_u64_parse(json_string_value(json), value) == -1)
		return (fail_reading("\"%s\" is not a string of digits", key));
	return (1);
}

static int
decode_reals(struct pmcd_count *count, const json_t *part)
{
	for (size_t i = 0; i < nitems(count->reals); i++) {
		const json_t *json = json_object_get(part, field_names[i]);

		count->known[i] = json_is_number(json);
		count->reals[i] = json_number_value(json);
		if (!count->known[i] && json != NULL && !json_is_null(json))
			return (
			    fail_reading("a metric's \"%s\" is not a number",
				field_names[i]));
	}
	return (0);
}

static int
decode_fields(struct pmcd_count *count, const json_t *row, const json_t *part)
{
	const char *state = string(part, "state");

	if (state == NULL)
		return (fail_reading("a count has no \"state\""));
	count->row = row;
	count->cpu = small_number(part, "cpu");
	count->reason = string(part, "reason");
	count->over = json_is_true(json_object_get(part, "over"));
	count->state = PMCD_PARTIAL;
	for (size_t i = 0; i < nitems(state_names); i++)
		if (strcmp(state, state_names[i]) == 0)
			count->state = (enum pmcd_state)i;
	if (libpmcd_decode_u64(part, "epoch", &count->epoch) == -1 ||
	    libpmcd_decode_u64(part, "elapsed_ns", &count->elapsed_ns) == -1)
		return (-1);
	if (count->metric)
		return (decode_reals(count, part));
	for (size_t i = 0; i < COUNT_FIELDS; i++) {
		int found =
		    libpmcd_decode_u64(part, field_names[i], &count->fields[i]);

		if (found == -1)
			return (-1);
		count->known[i] = found == 1;
	}
	return (0);
}

/* Decodes a count's lap or recent window, if it has that. */
static int
decode_span(struct pmcd_count **span, const struct pmcd_count *whole,
    const json_t *json)
{
	if (!json_is_object(json))
		return (0);
	if ((*span = calloc(1, sizeof(**span))) == NULL)
		return (fail_memory());
	(*span)->metric = whole->metric;
	(*span)->epoch = whole->epoch;
	if (decode_fields(*span, whole->row, json) == -1)
		return (-1);
	(*span)->cpu = whole->cpu;
	return (0);
}

static int
decode_part(struct pmcd_count *count, const json_t *row, const json_t *part)
{
	if (decode_fields(count, row, part) == -1 ||
	    decode_span(&count->lap, count, json_object_get(part, "lap")) == -1)
		return (-1);
	return (decode_span(
	    &count->recent, count, json_object_get(part, "recent")));
}

int
libpmcd_count_decode(struct pmcd_count *count, const json_t *row, bool metric)
{
	const json_t *cpus = json_object_get(row, "cpus");
	size_t ncpus = json_array_size(cpus);

	count->metric = metric;
	if (string(row, name_key(count)) == NULL)
		return (fail_reading("a count has no \"%s\"", name_key(count)));
	if (decode_part(count, row, row) == -1)
		return (-1);
	if (ncpus == 0)
		return (0);
	if ((count->cpus = calloc(ncpus, sizeof(*count->cpus))) == NULL)
		return (fail_memory());
	count->ncpus = ncpus;
	for (size_t i = 0; i < ncpus; i++) {
		count->cpus[i].metric = metric;
		count->cpus[i].epoch = count->epoch;
		count->cpus[i].elapsed_ns = count->elapsed_ns;
		if (decode_part(
			&count->cpus[i], row, json_array_get(cpus, i)) == -1)
			return (-1);
	}
	return (0);
}

void
libpmcd_count_release(struct pmcd_count *count)
{
	for (size_t i = 0; i < count->ncpus; i++) {
		free(count->cpus[i].lap);
		free(count->cpus[i].recent);
	}
	free(count->cpus);
	free(count->lap);
	free(count->recent);
}

const char *
pmcd_state_name(enum pmcd_state state)
{
	return (
	    state_names[state < nitems(state_names) ? state : PMCD_PARTIAL]);
}

const char *
pmcd_count_event(const struct pmcd_count *count)
{
	return (string(count->row, name_key(count)));
}

enum pmcd_state
pmcd_count_state(const struct pmcd_count *count)
{
	return (count->state);
}

bool
pmcd_count_get(
    const struct pmcd_count *count, enum pmcd_field field, uint64_t *value)
{
	if (count == NULL || count->metric || field >= COUNT_FIELDS ||
	    !count->known[field])
		return (false);
	*value = count->fields[field];
	return (true);
}

bool
pmcd_count_real(
    const struct pmcd_count *count, enum pmcd_field field, double *value)
{
	if (count == NULL || field > PMCD_HIGH || !count->known[field])
		return (false);
	*value = count->metric ?
	    count->reals[field] :
	    (double)count->fields[field] * pmcd_count_scale(count);
	return (true);
}

bool
pmcd_count_is_metric(const struct pmcd_count *count)
{
	return (count->metric);
}

int
pmcd_count_level(const struct pmcd_count *count)
{
	return (small_number(count->row, "level"));
}

bool
pmcd_count_is_over(const struct pmcd_count *count)
{
	return (count->over);
}

const char *
pmcd_count_reason(const struct pmcd_count *count)
{
	return (count->reason);
}

const char *
pmcd_count_unit(const struct pmcd_count *count)
{
	return (string(count->row, "unit"));
}

const char *
pmcd_count_cgroup(const struct pmcd_count *count)
{
	return (string(count->row, "cgroup"));
}

const char *
pmcd_count_area(const struct pmcd_count *count)
{
	return (string(count->row, "area"));
}

const char *
pmcd_count_thread(const struct pmcd_count *count)
{
	return (string(count->row, "thread"));
}

double
pmcd_count_scale(const struct pmcd_count *count)
{
	const json_t *scale = json_object_get(count->row, "scale");

	return (json_is_number(scale) ? json_number_value(scale) : 1);
}

bool
pmcd_count_narrowed(const struct pmcd_count *count)
{
	return (json_is_true(json_object_get(count->row, "narrowed")));
}

int
pmcd_count_group(const struct pmcd_count *count)
{
	return (small_number(count->row, "group"));
}

int
pmcd_count_cpu(const struct pmcd_count *count)
{
	return (count->cpu);
}

uint64_t
pmcd_count_epoch(const struct pmcd_count *count)
{
	return (count->epoch);
}

uint64_t
pmcd_count_elapsed_ns(const struct pmcd_count *count)
{
	return (count->elapsed_ns);
}

const struct pmcd_count *
pmcd_count_recent(const struct pmcd_count *count)
{
	return (count != NULL ? count->recent : NULL);
}

const struct pmcd_count *
pmcd_count_lap(const struct pmcd_count *count)
{
	return (count != NULL ? count->lap : NULL);
}

const struct pmcd_count *
pmcd_count_per_cpu(const struct pmcd_count *count, size_t index)
{
	if (count == NULL || index >= count->ncpus)
		return (NULL);
	return (&count->cpus[index]);
}

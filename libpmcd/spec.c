/* SPDX-License-Identifier: BSD-2-Clause */

/* Builds the parameters of session.open, one pmcd_spec_*() call at a time. */

#include <stdlib.h>

#include "libpmcd/error.h"
#include "libpmcd/json.h"
#include "libpmcd/spec.h"
#include "proto/value.h"

struct pmcd_spec {
	json_t *params;
	struct error error;
};

static const char *const start_names[] = {
	[PMCD_START_NOW] = "now",
	[PMCD_START_MANUAL] = "manual",
	[PMCD_START_EXEC] = "exec",
};

static const char *const option_names[] = {
	[PMCD_OPTION_INHERIT] = "inherit",
	[PMCD_OPTION_PER_CPU] = "per_cpu",
	[PMCD_OPTION_PUBLIC] = "public",
	[PMCD_OPTION_MERGE] = "merge",
	[PMCD_OPTION_REST] = "rest",
};

struct pmcd_spec *
pmcd_spec_new(void)
{
	struct pmcd_spec *spec = calloc(1, sizeof(*spec));

	if (spec == NULL ||
	    (spec->params = json_pack("{s:{}}", "target")) == NULL) {
		free(spec);
		(void)fail_memory();
		return (NULL);
	}
	return (spec);
}

void
pmcd_spec_free(struct pmcd_spec *spec)
{
	if (spec != NULL)
		json_decref(spec->params);
	free(spec);
}

json_t *
libpmcd_spec_params(const struct pmcd_spec *spec)
{
	if (spec == NULL)
		(void)fail_memory();
	else if (spec->error.number != 0)
		libpmcd_error_raise(&spec->error);
	else
		return (json_incref(spec->params));
	return (NULL);
}

bool
libpmcd_spec_has_copies(const json_t *params)
{
	return (json_object_get(
		    json_object_get(params, "sample"), "stack_copy") != NULL);
}

static void
remember_error(struct pmcd_spec *spec)
{
	if (spec != NULL && spec->error.number == 0)
		spec->error = *libpmcd_error();
}

/* jansson's setters fail on NULL, so this one check covers the calls before. */
static void
check(struct pmcd_spec *spec, int result)
{
	if (result == -1) {
		(void)fail_memory();
		remember_error(spec);
	}
}

static json_t *
params(struct pmcd_spec *spec)
{
	return (spec != NULL ? spec->params : NULL);
}

static json_t *
target(struct pmcd_spec *spec)
{
	return (json_object_get(params(spec), "target"));
}

static json_t *
string(struct pmcd_spec *spec, const char *text, const char *what)
{
	json_t *json = libpmcd_json_string(text, what);

	if (json == NULL)
		remember_error(spec);
	return (json);
}

static void
set(struct pmcd_spec *spec, json_t *object, const char *key, json_t *value)
{
	check(spec, json_object_set_new(object, key, value));
}

static void
append(struct pmcd_spec *spec, json_t *object, const char *key, json_t *value)
{
	if (json_object_get(object, key) == NULL)
		set(spec, object, key, json_array());
	check(spec, json_array_append_new(json_object_get(object, key), value));
}

void
pmcd_spec_add_events(struct pmcd_spec *spec, const char *events)
{
	append(spec, params(spec), "events", string(spec, events, "event"));
}

void
pmcd_spec_add_metrics(struct pmcd_spec *spec, const char *metrics)
{
	append(spec, params(spec), "metrics", string(spec, metrics, "metric"));
}

void
pmcd_spec_add_pid(struct pmcd_spec *spec, pid_t pid)
{
	append(spec, target(spec), "pid", json_integer(pid));
}

void
pmcd_spec_add_tid(struct pmcd_spec *spec, pid_t tid)
{
	append(spec, target(spec), "tid", json_integer(tid));
}

void
pmcd_spec_set_cpus(struct pmcd_spec *spec, const char *cpus)
{
	set(spec, target(spec), "cpus", string(spec, cpus, "CPU list"));
}

void
pmcd_spec_set_cgroup(struct pmcd_spec *spec, const char *path)
{
	set(spec, target(spec), "cgroup", string(spec, path, "cgroup"));
}

void
pmcd_spec_add_cgroup(struct pmcd_spec *spec, const char *pattern)
{
	json_t *first = json_object_get(target(spec), "cgroup");

	if (json_is_string(first))
		set(spec, target(spec), "cgroup", json_pack("[O]", first));
	append(spec, target(spec), "cgroup", string(spec, pattern, "cgroup"));
}

void
pmcd_spec_set_name(struct pmcd_spec *spec, const char *name)
{
	set(spec, params(spec), "name", string(spec, name, "name"));
}

void
pmcd_spec_set_start(struct pmcd_spec *spec, enum pmcd_start start)
{
	if (start < nitems(start_names)) {
		set(spec, params(spec), "start",
		    json_string(start_names[start]));
		return;
	}
	(void)fail_argument("this libpmcd has no start mode %u", start);
	remember_error(spec);
}

static json_t *
sample(struct pmcd_spec *spec)
{
	if (json_object_get(params(spec), "sample") == NULL)
		set(spec, params(spec), "sample", json_object());
	return (json_object_get(params(spec), "sample"));
}

/* Of a period and a frequency, the last one that was set applies. */
static json_t *
sample_without_rate(struct pmcd_spec *spec)
{
	json_object_del(sample(spec), "period");
	json_object_del(sample(spec), "frequency");
	return (sample(spec));
}

void
pmcd_spec_set_period(struct pmcd_spec *spec, uint64_t period)
{
	json_t *object = sample_without_rate(spec);

	if (period != 0)
		set(spec, object, "period", libpmcd_json_count(period));
}

void
pmcd_spec_set_frequency(struct pmcd_spec *spec, unsigned hz)
{
	json_t *object = sample_without_rate(spec);

	if (hz != 0)
		set(spec, object, "frequency", json_integer(hz));
}

void
pmcd_spec_set_callers(struct pmcd_spec *spec, bool on)
{
	set(spec, sample(spec), "callers", json_boolean(on));
}

/* A daemon that lacks a member refuses it even as 0 or false. */
static void
set_sample_flag(struct pmcd_spec *spec, const char *name, bool on)
{
	json_object_del(sample(spec), name);
	if (on)
		set(spec, sample(spec), name, json_true());
}

void
pmcd_spec_set_stack_copy(struct pmcd_spec *spec, size_t bytes)
{
	json_object_del(sample(spec), "stack_copy");
	if (bytes > PMCD_STACK_COPY_MAX)
		bytes = PMCD_STACK_COPY_MAX;
	if (bytes != 0)
		set(spec, sample(spec), "stack_copy",
		    json_integer((json_int_t)bytes));
}

void
pmcd_spec_set_off_cpu(struct pmcd_spec *spec, bool on)
{
	set_sample_flag(spec, "off_cpu", on);
}

void
pmcd_spec_set_sample_cgroups(struct pmcd_spec *spec, bool on)
{
	set_sample_flag(spec, "cgroups", on);
}

void
pmcd_spec_set_data_addresses(struct pmcd_spec *spec, bool on)
{
	set_sample_flag(spec, "addresses", on);
}

void
pmcd_spec_set_every_hit(struct pmcd_spec *spec, bool on)
{
	set_sample_flag(spec, "every_hit", on);
}

void
pmcd_spec_set_buffer(struct pmcd_spec *spec, size_t bytes)
{
	json_object_del(sample(spec), "buffer_bytes");
	if (bytes != 0)
		set(spec, sample(spec), "buffer_bytes",
		    json_integer(
			bytes < INT32_MAX ? (json_int_t)bytes : INT32_MAX));
}

void
pmcd_spec_set_mode(struct pmcd_spec *spec, enum pmcd_mode mode)
{
	if (mode == PMCD_MODE_USER || mode == PMCD_MODE_KERNEL) {
		set(spec, params(spec), "mode",
		    json_string(mode == PMCD_MODE_USER ? "user" : "kernel"));
		return;
	}
	(void)fail_argument("a session's mode is user or kernel, not %u", mode);
	remember_error(spec);
}

void
pmcd_spec_set_option(struct pmcd_spec *spec, enum pmcd_option option, bool on)
{
	if (option < nitems(option_names)) {
		set(spec, params(spec), option_names[option], json_boolean(on));
		return;
	}
	(void)fail_argument("this libpmcd has no option %u", option);
	remember_error(spec);
}

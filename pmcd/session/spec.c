/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Turns the parameters of session.open into a typed description of a session.
 */

#include <sys/param.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "access/access.h"
#include "events/syntax.h"
#include "os/machine.h"
#include "proto/json.h"
#include "proto/value.h"
#include "session/spec.h"
#include "session/spec_cgroup.h"
#include "source/backend.h"

const struct param spec_params[] = {
	{ "events", PARAM_STRINGS, false },
	{ "metrics", PARAM_STRINGS, false },
	{ "target", PARAM_OBJECT, true },
	{ "name", PARAM_STRING, false },
	{ "public", PARAM_BOOLEAN, false },
	{ "start", PARAM_STRING, false },
	{ "inherit", PARAM_BOOLEAN, false },
	{ "per_cpu", PARAM_BOOLEAN, false },
	{ "merge", PARAM_BOOLEAN, false },
	{ "mode", PARAM_STRING, false },
	{ "rest", PARAM_BOOLEAN, false },
	{ "sample", PARAM_OBJECT, false },
	{ 0 },
};

int
spec_events(const json_t *params, const struct peer *peer,
    struct event_list *events, struct fault *fault)
{
	const json_t *texts = json_object_get(params, "events");

	if (texts == NULL && json_object_get(params, "metrics") == NULL)
		return (fail(fault, FAULT_PARAMS,
		    "the parameter \"events\" or \"metrics\" is needed: an array "
		    "of one or more strings"));
	if (events->count > 0)
		return (0);
	for (size_t i = 0; i < json_array_size(texts); i++)
		if (event_parse(events,
			json_string_value(json_array_get(texts, i)),
			access_has(peer, RIGHT_TRACEPOINTS), fault) == -1)
			return (-1);
	return (0);
}

/* The parameter "mode" replaces the privilege modes that an event names. */
static int
apply_mode(struct event_spec *event, const char *mode, struct fault *fault)
{
	bool user = mode != NULL && strcmp(mode, "user") == 0;

	if (mode == NULL)
		return (0);
	if (!user && strcmp(mode, "kernel") != 0)
		return (fail(fault, FAULT_PARAMS,
		    "\"mode\" must be \"user\" or \"kernel\", not \"%.80s\"",
		    mode));
	event->encoding.flags &= ~(uint32_t)ENC_MODES;
	event->encoding.flags |= user ? ENC_USER : ENC_KERNEL;
	event->modes_named = true;
	return (0);
}

struct event_check {
	const struct peer *peer;
	const char *mode; /* or NULL */
};

static int
check_access(struct event_spec *event, void *arg, struct fault *fault)
{
	const struct event_check *check = arg;

	if (apply_mode(event, check->mode, fault) == -1)
		return (-1);
	return (access_check_event(check->peer, event, fault));
}

/* Whether every value will be a sum over all the threads of some cores. */
static bool
counts_whole_cores(const json_t *params, const struct peer *peer)
{
	const char *cpus =
	    param_string(json_object_get(params, "target"), "cpus");

	return (cpus != NULL && strcmp(cpus, "all") == 0 &&
	    !param_flag(params, "per_cpu", false) &&
	    access_has(peer, RIGHT_ALL_PMUS));
}

int
spec_metrics(const json_t *params, const struct peer *peer, bool counting,
    struct metric_list *metrics, struct event_list *events, struct fault *fault)
{
	const json_t *texts = json_object_get(params, "metrics");
	struct event_check check = { peer, param_string(params, "mode") };
	const struct metric_request request = { metrics, events,
		access_has(peer, RIGHT_TRACEPOINTS),
		counting ? check_access : NULL, &check,
		counts_whole_cores(params, peer) };
	size_t length = 0;

	for (size_t i = 0; i < json_array_size(texts); i++) {
		const char *text = json_string_value(json_array_get(texts, i));

		if ((length += strlen(text) + 1) > METRIC_TEXT_MAX)
			return (fail(fault, FAULT_PARAMS,
			    "\"metrics\" may hold %d bytes of names",
			    METRIC_TEXT_MAX));
		if (metric_parse(&request, text, fault) == -1)
			return (-1);
	}
	metric_link(metrics);
	metric_group(metrics, events,
	    counting && metrics->count > 0 && machine_has_watchdog());
	/* A session has at least one row, even if no metric needs an event. */
	if (counting && metrics->count > 0 && events->count == 0)
		return (event_parse(events, "duration_time", false, fault));
	return (0);
}

static int
parse_positive(const json_t *object, const char *key, uint64_t *number,
    struct fault *fault)
{
	const json_t *value = json_object_get(object, key);

	*number = 0;
	if (json_integer_value(value) > 0)
		*number = (uint64_t)json_integer_value(value);
	else if (json_is_string(value))
		proto_u64_parse(json_string_value(value), number);
	if (value == NULL || *number > 0)
		return (0);
	return (fail(
	    fault, FAULT_PARAMS, "\"%s\" must be a whole number above 0", key));
}

int
spec_rate(const json_t *object, struct sample_rate *rate, struct fault *fault)
{
	if (parse_positive(object, "period", &rate->period, fault) == -1 ||
	    parse_positive(object, "frequency", &rate->frequency, fault) == -1)
		return (-1);
	if (rate->period == 0 || rate->frequency == 0)
		return (0);
	return (fail(fault, FAULT_PARAMS,
	    "give a \"period\" or a \"frequency\", not both"));
}

static int
parse_sample(struct session_spec *spec, json_t *sample, struct fault *fault)
{
	static const char numbers[] =
	    "period frequency stack_copy buffer_bytes";
	static const char flags[] =
	    "callers off_cpu cgroups addresses every_hit";
	const char *key;
	json_t *value;
	uint64_t bytes;

	json_object_foreach(sample, key, value) {
		bool one_word = *key != '\0' && strchr(key, ' ') == NULL;

		if (one_word && syntax_has_word(numbers, key))
			continue;
		if (!one_word || !syntax_has_word(flags, key))
			return (fail(fault, FAULT_PARAMS,
			    "\"sample\" has no member \"%.80s\"; it takes %s %s",
			    key, numbers, flags));
		if (!json_is_boolean(value))
			return (fail(fault, FAULT_PARAMS,
			    "\"%s\" must be true or false", key));
	}
	if (parse_positive(
		sample, "buffer_bytes", &spec->buffer_bytes, fault) == -1)
		return (-1);
	if (parse_positive(sample, "stack_copy", &bytes, fault) == -1)
		return (-1);
	spec->copy_bytes = roundup(MIN(bytes, PROTO_STACK_COPY_MAX), 8);
	spec->callers = param_flag(sample, "callers", false);
	spec->sample_cgroups = param_flag(sample, "cgroups", false);
	spec->addresses = param_flag(sample, "addresses", false);
	spec->off_cpu = param_flag(sample, "off_cpu", false);
	return (spec_rate(sample, &spec->rate, fault));
}

/* With no events named, a session samples cycles, or else the CPU clock. */
static int
parse_sampled_events(
    struct session_spec *spec, const json_t *params, struct fault *fault)
{
	struct event_list *events = &spec->events;
	struct backend_trial trial = { 0 };
	bool usable;

	events->sampling = true;
	if (json_object_get(params, "metrics") != NULL)
		return (fail(fault, FAULT_PARAMS,
		    "metrics cannot be sampled; name events instead"));
	if (json_object_get(params, "events") != NULL)
		return (spec_events(params, spec->peer, events, fault));
	if (event_parse(events, "cycles:u", false, fault) == -1)
		return (-1);
	usable = events->specs[0].unsupported == NULL &&
	    backend_obstacle(&trial, &events->specs[0].encoding) == NULL;
	event_list_free(events);
	return (
	    event_parse(events, usable ? "cycles" : "cpu-clock", false, fault));
}

static void
sample_every_hit(struct event_list *events)
{
	for (size_t i = 0; i < events->count; i++) {
		struct event_spec *event = &events->specs[i];

		if ((event->encoding.class == EVENT_TRACEPOINT ||
			event->encoding.codes[0].bp_type != 0) &&
		    event->rate.period == 0 && event->rate.frequency == 0)
			event->rate.period = 1;
	}
}

/* Anyone may count their own switches, so "off_cpu" needs no more rights. */
static int
parse_sampling(struct session_spec *spec, json_t *params, struct fault *fault)
{
	if (parse_sampled_events(spec, params, fault) == -1 ||
	    parse_sample(spec, json_object_get(params, "sample"), fault) == -1)
		return (-1);
	if (param_flag(json_object_get(params, "sample"), "every_hit", false))
		sample_every_hit(&spec->events);
	if (!spec->off_cpu)
		return (0);
	if (event_parse(&spec->events, "context-switches", false, fault) == -1)
		return (-1);
	spec->events.specs[spec->events.count - 1].rate.period = 1;
	return (0);
}

/* Such events never wait for a counter, so any number fit in a group. */
static bool
needs_no_counter(const struct event_spec *spec)
{
	return (spec->encoding.class == EVENT_SOFTWARE ||
	    spec->encoding.class == EVENT_TSC);
}

static bool
is_ungrouped_hardware(const struct event_spec *spec)
{
	return (spec->encoding.class == EVENT_CORE && spec->group == 0 &&
	    (spec->encoding.flags & ENC_PINNED) == 0);
}

/* Groups the events so that one system call reads all those of a source. */
static int
group_by_source(struct event_list *events, struct fault *fault)
{
	unsigned last = 0;

	if (events->count > PROTO_SELF_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "a thread can read at most %d events at once, not %zu",
		    PROTO_SELF_MAX, events->count));
	for (size_t i = 0; i < events->count; i++)
		if (events->specs[i].group > last)
			last = events->specs[i].group;
	for (size_t i = 0; i < events->count; i++) {
		struct event_spec *spec = &events->specs[i];

		if (!needs_no_counter(spec) && !is_ungrouped_hardware(spec))
			continue;
		spec->group = last + (needs_no_counter(spec) ? 1 : 2);
		spec->weak = true;
	}
	return (0);
}

static int
check_events(struct session_spec *spec, struct fault *fault)
{
	for (size_t i = 0; i < spec->events.count; i++)
		if (access_check_event(
			spec->peer, &spec->events.specs[i], fault) == -1)
			return (-1);
	return (0);
}

static int
parse_events(struct session_spec *spec, json_t *params, struct fault *fault)
{
	json_t *sample = json_object_get(params, "sample");
	struct event_list *events = &spec->events;

	if ((sample != NULL ?
		    parse_sampling(spec, params, fault) :
		    spec_events(params, spec->peer, events, fault)) == -1 ||
	    (spec->granted && group_by_source(events, fault) == -1))
		return (-1);
	/* A switch happens in the kernel, so the event of "off_cpu" is spared.
	 */
	for (size_t i = 0; i + spec->off_cpu < events->count; i++)
		if (apply_mode(&events->specs[i], param_string(params, "mode"),
			fault) == -1)
			return (-1);
	if (check_events(spec, fault) == -1)
		return (-1);
	return (spec_metrics(
	    params, spec->peer, true, &spec->metrics, events, fault));
}

static int
parse_start(struct session_spec *spec, const char *name, struct fault *fault)
{
	static const char *const names[] = { [START_NOW] = "now",
		[START_MANUAL] = "manual",
		[START_EXEC] = "exec" };

	for (size_t i = 0; i < nitems(names); i++) {
		spec->start = (enum session_start)i;
		if (name == NULL || strcmp(name, names[i]) == 0)
			return (0);
	}
	return (fail(fault, FAULT_PARAMS,
	    "\"start\" must be \"now\", \"manual\" or \"exec\", not \"%.80s\"",
	    name));
}

static int
parse_ids(struct target_spec *target, const json_t *ids, struct fault *fault)
{
	size_t count = json_is_array(ids) ? json_array_size(ids) : 1;

	if (count == 0 || count > TARGET_IDS_MAX)
		return (fail(fault, FAULT_BAD_TARGET,
		    "a target takes 1 to %d pids or tids, not %zu",
		    TARGET_IDS_MAX, count));
	while (target->nids < count) {
		json_int_t id = json_integer_value(json_is_array(ids) ?
			json_array_get(ids, target->nids) :
			ids);

		if (id < 1 || id > INT32_MAX)
			return (fail(fault, FAULT_BAD_TARGET,
			    "\"%s\" must be a whole number from 1 to %d, or an "
			    "array of them",
			    target->kind == TARGET_PROCESSES ? "pid" : "tid",
			    INT32_MAX));
		target->ids[target->nids++] = (pid_t)id;
	}
	return (0);
}

/* Returns the target as it is to be shown, with its CPU list in normal form. */
static char *
format_target(const struct target_spec *target, json_t *object, json_t *cgroups)
{
	char list[CPUS_TEXT_MAX], *text = NULL;
	json_t *copy = json_copy(object);

	/* jansson leaves out of a copy what it has no memory for. */
	if (json_equal(copy, object) &&
	    (cgroups == NULL ||
		json_object_set(copy, "cgroup", cgroups) == 0) &&
	    (target_is_tasks(target) || target->all_cpus ||
		json_object_set_new(copy, "cpus",
		    json_string(cpus_format(&target->cpus, list))) == 0))
		text = proto_json_dump(copy, JSON_ENSURE_ASCII);
	json_decref(copy);
	return (text);
}

static int
parse_target(struct session_spec *spec, json_t *object, struct fault *fault)
{
	struct target_spec *target = &spec->target;
	json_t *cgroups = json_object_get(object, "cgroup");
	const json_t *pids = json_object_get(object, "pid");
	const json_t *ids =
	    pids != NULL ? pids : json_object_get(object, "tid");
	const char *cpus = param_string(object, "cpus");
	size_t members;

	members = ids != NULL ? 1 : (cpus != NULL) + (cgroups != NULL);
	if (members == 0 || json_object_size(object) != members)
		return (fail(fault, FAULT_BAD_TARGET,
		    "\"target\" must be one of {\"cpus\":\"all\"}, "
		    "{\"cpus\":\"0-3,8\"}, {\"pid\":N}, {\"tid\":N} and "
		    "{\"cgroup\":\"path\"}"));
	if (ids != NULL) {
		target->kind = pids != NULL ? TARGET_PROCESSES : TARGET_THREADS;
		if (parse_ids(target, ids, fault) == -1)
			return (-1);
	} else {
		target->kind = cgroups != NULL ? TARGET_CGROUP : TARGET_CPUS;
		target->all_cpus = cpus == NULL || strcmp(cpus, "all") == 0;
		if (!target->all_cpus &&
		    cpus_parse(&target->cpus, cpus, fault) == -1)
			return (-1);
	}
	if (cgroups != NULL &&
	    (cgroups = spec_cgroup(spec, cgroups, fault)) == NULL)
		return (-1);
	target->json = format_target(target, object, cgroups);
	json_decref(cgroups);
	return (target->json == NULL ? fail_memory(fault) : 0);
}

static int
check_combination(const struct session_spec *spec, struct fault *fault)
{
	bool tasks = target_is_tasks(&spec->target);
	const char *mistake = NULL;

	if (spec->public && spec->name == NULL)
		mistake = "a public session needs a \"name\"";
	else if (spec->events.sampling && spec->name != NULL)
		mistake =
		    "a sampling session ends with the connection that gets "
		    "its samples; leave \"name\" out";
	else if (spec->events.sampling && target_is_set(&spec->target))
		mistake =
		    "samples are taken in one cgroup, and not by patterns; "
		    "name the cgroup that holds them all";
	else if (spec->start == START_EXEC && !tasks)
		mistake = "\"start\":\"exec\" needs a pid or tid as the target";
	else if (spec->per_cpu && tasks)
		mistake = "per-CPU values need CPUs or a cgroup as the target";
	return (mistake == NULL ? 0 : fail(fault, FAULT_PARAMS, "%s", mistake));
}

/* A member's samples can hold kernel addresses, whatever the event. */
static bool
needs_group(const struct session_spec *spec)
{
	bool needs = !target_is_tasks(&spec->target) || spec->events.sampling;

	for (size_t i = 0; i < spec->events.count; i++)
		needs |= access_event_needs_group(&spec->events.specs[i]);
	return (needs);
}

/*
 * The totals of a former member's saved session are those of the events that it
 * had then, so they are not narrowed or refused now.
 */
static int
parse_former_events(
    struct session_spec *spec, json_t *params, struct fault *fault)
{
	static const struct peer root = { .root = true };
	const struct peer *owner = spec->peer;
	int result;

	spec->peer = &root;
	result = parse_events(spec, params, fault);
	spec->peer = owner;
	return (result);
}

int
spec_parse(struct session_spec *spec, json_t *params, struct fault *fault)
{
	const struct peer *peer = spec->peer;
	bool lapsed = peer->needs_group && !access_has(peer, RIGHT_PINNED);

	/* One pmcd.conf may serve hosts that have different events. */
	spec->events.lenient = spec->user->uid == USER_SYSTEM;
	spec->name = param_string(params, "name");
	spec->public = param_flag(params, "public", false);
	spec->per_cpu = param_flag(params, "per_cpu", false);
	spec->rests = param_flag(params, "rest", true);
	spec->inherit = param_flag(params, "inherit", !spec->granted);
	if (parse_start(spec, param_string(params, "start"), fault) == -1 ||
	    (lapsed ? parse_former_events(spec, params, fault) :
		      parse_events(spec, params, fault)) == -1 ||
	    parse_target(spec, json_object_get(params, "target"), fault) == -1)
		return (-1);
	if (!param_flag(params, "merge", true))
		for (size_t i = 0; i < spec->events.count; i++)
			spec->events.specs[i].instances = 0;
	spec->needs_group =
	    (lapsed || access_is_member(peer)) && needs_group(spec);
	if (lapsed && spec->needs_group)
		spec->detached = true;
	else if (lapsed && check_events(spec, fault) == -1)
		return (-1);
	return (check_combination(spec, fault));
}

void
spec_free(struct session_spec *spec)
{
	event_list_free(&spec->events);
	metric_list_free(&spec->metrics);
	copy_ring_close(&spec->copies);
	free(spec->target.json);
	free(spec->target.cgroup_memory);
	cgroup_patterns_free(&spec->target.patterns);
	spec->events = (struct event_list){ 0 };
	spec->metrics = (struct metric_list){ 0 };
	spec->target = (struct target_spec){ 0 };
}

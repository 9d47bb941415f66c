/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Parses the "session" lines of pmcd.conf into the parameters of session.open.
 */

#include <limits.h>
#include <string.h>

#include "base/log.h"
#include "core/cpus.h"
#include "metrics/metric.h"
#include "session/standing_parse.h"
#include "session/registry.h"
#include "session/spec_cgroup.h"

#define USAGE \
	"write \"session NAME -e EVENTS -M METRICS\" and -a, -C CPUS or -G CGROUP"

/* Copies the next word, less its quotes.  Returns 0 at the end of the text. */
static int
take_word(const char **text, char word[PATH_MAX], struct fault *fault)
{
	const char *p = *text + strspn(*text, " \t");
	bool found = *p != '\0';
	char quote = '\0';
	size_t len = 0;

	for (; *p != '\0' && (quote != '\0' || (*p != ' ' && *p != '\t'));
	     p++) {
		if (*p == quote)
			quote = '\0';
		else if (quote == '\0' && (*p == '"' || *p == '\''))
			quote = *p;
		else if (len == PATH_MAX - 1)
			return (
			    fail(fault, FAULT_PARAMS, "a word is too long"));
		else
			word[len++] = *p;
	}
	word[len] = '\0';
	*text = p;
	if (quote != '\0')
		return (fail(
		    fault, FAULT_PARAMS, "the closing %c is missing", quote));
	return (found);
}

static int
put(json_t *object, const char *key, const char *text, struct fault *fault)
{
	if (json_object_get(object, key) != NULL)
		return (fail(fault, FAULT_PARAMS,
		    "the %s is given twice; declare a second session",
		    strcmp(key, "cpus") == 0 ? "list of CPUs" : key));
	if (json_object_set_new(object, key, json_string(text)) == -1)
		return (
		    fail(fault, FAULT_PARAMS, "\"%.80s\" is not UTF-8", text));
	return (0);
}

static int
append(json_t *params, const char *key, const char *text, struct fault *fault)
{
	if (json_object_get(params, key) == NULL)
		json_object_set_new(params, key, json_array());
	if (json_array_append_new(
		json_object_get(params, key), json_string(text)) == -1)
		return (
		    fail(fault, FAULT_PARAMS, "\"%.80s\" is not UTF-8", text));
	return (0);
}

static int
set_flag(json_t *params, const char *key, bool value, struct fault *fault)
{
	if (json_object_set_new(params, key, json_boolean(value)) == -1)
		return (fail_memory(fault));
	return (0);
}

/* A lone cgroup stays a string, since saved totals are found by this text. */
static int
add_cgroup(json_t *target, const char *text, struct fault *fault)
{
	json_t *first = json_object_get(target, "cgroup");

	if (first == NULL)
		return (put(target, "cgroup", text, fault));
	if (json_is_string(first) &&
	    json_object_set_new(target, "cgroup", json_pack("[O]", first)) ==
		-1)
		return (fail_memory(fault));
	return (append(target, "cgroup", text, fault));
}

static int
take_flag(json_t *params, char *word, const char **text, struct fault *fault)
{
	json_t *target = json_object_get(params, "target");
	char flag = word[0] == '-' && word[1] != '\0' && word[2] == '\0' ?
	    word[1] :
	    '?';
	struct cpus cpus;
	int found;

	if (strcmp(word, "--restricted") == 0)
		return (set_flag(params, "public", false, fault));
	if (strcmp(word, "--no-rest") == 0)
		return (set_flag(params, "rest", false, fault));
	if (flag == 'a')
		return (put(target, "cpus", "all", fault));
	if (flag == 'A')
		return (set_flag(params, "per_cpu", true, fault));
	if (strchr("eMCG", flag) == NULL)
		return (fail(fault, FAULT_PARAMS,
		    "\"%.80s\" is not an option; " USAGE, word));
	if ((found = take_word(text, word, fault)) != 1)
		return (found == -1 ?
			-1 :
			fail(fault, FAULT_PARAMS, "-%c needs a value", flag));
	if (flag == 'e' || flag == 'M')
		return (append(
		    params, flag == 'e' ? "events" : "metrics", word, fault));
	if (flag == 'G')
		return (add_cgroup(target, word, fault));
	if (cpus_parse(&cpus, word, fault) == -1)
		return (-1);
	return (put(target, "cpus", word, fault));
}

static int
parse(json_t *params, const char *text, struct fault *fault)
{
	const json_t *target = json_object_get(params, "target"), *cgroups;
	char word[PATH_MAX];
	int found;

	if (take_word(&text, word, fault) == -1)
		return (-1);
	if (word[0] == '-')
		return (
		    fail(fault, FAULT_PARAMS, "the name is missing; " USAGE));
	if (registry_check_spelling(word, fault) == -1 ||
	    put(params, "name", word, fault) == -1)
		return (-1);
	while ((found = take_word(&text, word, fault)) == 1)
		if (take_flag(params, word, &text, fault) == -1)
			return (-1);
	if (found == -1)
		return (-1);
	if (json_object_get(params, "events") == NULL &&
	    json_object_get(params, "metrics") == NULL)
		return (fail(
		    fault, FAULT_PARAMS, "the events are missing; " USAGE));
	if (json_object_size(target) == 0)
		return (
		    fail(fault, FAULT_PARAMS, "the target is missing; " USAGE));
	cgroups = json_object_get(target, "cgroup");
	return (cgroups != NULL ? spec_cgroup_check(cgroups, fault) : 0);
}

json_t *
standing_parse(const char *text, struct fault *fault)
{
	json_t *params =
	    json_pack("{s{}sbss}", "target", "public", 1, "start", "manual");

	if (params == NULL)
		(void)fail_memory(fault);
	else if (parse(params, text, fault) == 0)
		return (params);
	json_decref(params);
	return (NULL);
}

static void
log_unsupported(const char *place, const char *name, const char *reason)
{
	if (place != NULL && reason != NULL)
		log_warn("%s: %s is unsupported here: %s", place, name, reason);
}

int
standing_parse_check(const json_t *params, const char *place, bool *hardware,
    struct fault *fault)
{
	struct metric_list metrics = { 0 };
	struct event_list events = { .lenient = true };
	const struct metric_request request = {
		.metrics = &metrics, .events = &events, .tracing = true
	};
	int result = 0;
	json_t *text;
	size_t i;

	json_array_foreach(json_object_get(params, "events"), i, text)
		if (result == 0)
			result = event_parse(
			    &events, json_string_value(text), true, fault);
	json_array_foreach(json_object_get(params, "metrics"), i, text)
		if (result == 0 && json_is_string(text))
			result = metric_parse(
			    &request, json_string_value(text), fault);
	*hardware = false;
	for (i = 0; i < events.count; i++)
		*hardware |= events.specs[i].encoding.class == EVENT_CORE;
	for (i = 0; i < events.count; i++)
		log_unsupported(
		    place, events.specs[i].name, events.specs[i].unsupported);
	for (i = 0; i < metrics.count; i++)
		log_unsupported(
		    place, metrics.items[i].name, metrics.items[i].unsupported);
	metric_list_free(&metrics);
	event_list_free(&events);
	return (result);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves the names of metrics and of groups of metrics that users type. */

#include <stdlib.h>
#include <string.h>

#include "events/search.h"
#include "metrics/metric.h"

/* Whether this is a group's first metric, so that the group is listed once. */
static bool
is_first_in(const struct definition *definition, const char *group)
{
	const struct definition *d = definition_next(NULL);

	while (!name_list_has(&d->groups, group))
		d = definition_next(d);
	return (d == definition);
}

static void
list_names(event_visitor *visit, void *argument)
{
	const struct definition *d = NULL;

	while ((d = definition_next(d)) != NULL) {
		struct event_info info = { .name = d->name };

		visit(&info, argument);
		for (size_t i = 0; i < d->aliases.count; i++) {
			info.name = d->aliases.items[i];
			visit(&info, argument);
		}
		for (size_t i = 0; i < d->groups.count; i++)
			if (is_first_in(d, info.name = d->groups.items[i]))
				visit(&info, argument);
	}
}

static int
unknown(const char *name, struct fault *fault)
{
	search_suggest(name, list_names, true, fault);
	if (definitions_problem(0) != NULL)
		fault_set(fault, fault->kind, "%s (a file has a mistake: %s)",
		    fault->message, definitions_problem(0));
	return (-1);
}

/* Keeps a row for a name that has just been refused, with that reason. */
static int
add_absent(struct metric_list *list, const char *name, struct fault *fault)
{
	struct metric *items;

	if (list->count == METRIC_LIST_MAX)
		return (-1);
	items = reallocarray(list->items, list->count + 1, sizeof(*items));
	if (items == NULL)
		return (fail_memory(fault));
	list->items = items;
	items += list->count++;
	*items = (struct metric){ .unsupported = strdup(fault->message) };
	strlcpy(items->name, name, sizeof(items->name));
	return (items->unsupported == NULL ? fail_memory(fault) : 0);
}

/* Adds a group's metrics, and returns how many it found. */
static int
add_group(const struct metric_request *request, const char *group,
    bool other_cpus, struct fault *fault)
{
	const struct definition *d = NULL;
	int count = 0;

	while ((d = definition_next(d)) != NULL) {
		if (!name_list_has(&d->groups, group) ||
		    (!other_cpus && metric_is_for_other_cpus(d)))
			continue;
		if (metric_add(request, d, fault) == -1)
			return (-1);
		count++;
	}
	return (count);
}

/* A group leaves out what is meant for other CPUs, unless that is all of it. */
static int
add_name(
    const struct metric_request *request, const char *name, struct fault *fault)
{
	const struct definition *definition = definition_find(name, false);
	int found;

	if (definition != NULL)
		return (metric_add(request, definition, fault));
	if ((found = add_group(request, name, false, fault)) == 0)
		found = add_group(request, name, true, fault);
	if (found == 0)
		return (unknown(name, fault));
	return (found == -1 ? -1 : 0);
}

int
metric_parse(
    const struct metric_request *request, const char *list, struct fault *fault)
{
	char text[METRIC_TEXT_MAX], *rest = text, *name;
	bool any = false;

	if (strlcpy(text, list, sizeof(text)) >= sizeof(text))
		return (fail(fault, FAULT_PARAMS,
		    "a list of metrics may be %zu bytes long",
		    sizeof(text) - 1));
	while ((name = strsep(&rest, ", \t")) != NULL) {
		if (strlen(name) >= METRIC_NAME_MAX)
			return (fail(fault, FAULT_UNKNOWN_METRIC,
			    "there is no metric \"%.60s...\"", name));
		if (*name != '\0' && add_name(request, name, fault) == -1 &&
		    (!request->events->lenient ||
			fault->kind != FAULT_UNKNOWN_METRIC ||
			add_absent(request->metrics, name, fault) == -1))
			return (-1);
		any |= *name != '\0';
	}
	return (
	    any ? 0 : fail(fault, FAULT_PARAMS, "a list of metrics is empty"));
}

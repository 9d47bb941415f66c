/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves the names of metrics and of groups of metrics that users type. */

#include <stdio.h>
#include <string.h>

#include "events/search.h"
#include "metrics/metric.h"
#include "metrics/vendor_metrics.h"

#define TREE "TopdownL" /* and a level */

/* The adding of one group's metrics. */
struct selection {
	const struct metric_request *request;
	const char *group;
	unsigned level;	 /* if the group is the tree down to a level, or 0 */
	bool vendors;	 /* the vendor's nodes take the built-in ones' place */
	bool other_cpus; /* metrics for other CPUs are wanted too */
	unsigned found, deepest;
	struct fault *fault;
};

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

static bool
vendor_has_nodes(const char *group)
{
	const struct definition *d = vendor_metrics_get()->first;

	while (
	    d != NULL && (d->level == 0 || !name_list_has(&d->groups, group)))
		d = d->next;
	return (d != NULL);
}

/* Returns 1 if the metric is wanted and has been added, 0 if not, or -1. */
static int
add_member(struct selection *s, const struct definition *d)
{
	if (!s->other_cpus && metric_is_for_other_cpus(d))
		return (0);
	if (metric_add(s->request, d, d->author == AUTHOR_VENDOR, s->fault) ==
	    -1)
		return (-1);
	s->found++;
	if (d->level > s->deepest)
		s->deepest = d->level;
	return (1);
}

static bool
is_child(const struct definition *d, const struct definition *parent)
{
	if (parent == NULL)
		return (d->level == 1);
	return (d->level == parent->level + 1 &&
	    (syntax_same(d->parent, parent->name) ||
		name_list_has(&parent->aliases, d->parent)));
}

/* Adds the nodes below one, or with NULL all, each before its own children. */
static int
add_children(struct selection *s, const struct definition *parent)
{
	const enum author other = s->vendors ? AUTHOR_PMCD : AUTHOR_VENDOR;
	const struct definition *d = NULL;
	int added;

	while ((d = definition_next(d)) != NULL) {
		if (d->author == other || !is_child(d, parent))
			continue;
		if ((added = add_member(s, d)) == -1 ||
		    (added == 1 && d->level < s->level && !s->other_cpus &&
			add_children(s, d) == -1))
			return (-1);
	}
	return (0);
}

static bool
is_member(const struct selection *s, const struct definition *d)
{
	return (name_list_has(&d->groups, s->group) &&
	    (d->level == 0 ||
		(s->level == 0 && (d->author != AUTHOR_PMCD || !s->vendors))));
}

/* A vendor's metric whose name another has taken is represented by that one. */
static int
add_members(struct selection *s)
{
	const struct definition *d = NULL, *named;

	if (s->level > 0 && add_children(s, NULL) == -1)
		return (-1);
	while ((d = definition_next(d)) != NULL && d->author != AUTHOR_VENDOR)
		if (is_member(s, d) && add_member(s, d) == -1)
			return (-1);
	for (d = vendor_metrics_get()->first; d != NULL; d = d->next)
		if (is_member(s, d) &&
		    (named = definition_find(d->name)) != NULL &&
		    add_member(s, named) == -1)
			return (-1);
	return (0);
}

static unsigned
tree_level(const char *name)
{
	const char *digit = name + strlen(TREE);

	if (strncasecmp(name, TREE, strlen(TREE)) != 0 || *digit < '1' ||
	    *digit > '0' + METRIC_LEVEL_MAX || digit[1] != '\0')
		return (0);
	return ((unsigned)(*digit - '0'));
}

/* The levels that no formula gives get one row, which says so. */
static int
explain_shallow_tree(const struct selection *s)
{
	char name[METRIC_NAME_MAX], why[FAULT_MESSAGE_MAX];

	if ((s->deepest >= s->level && !s->other_cpus) || s->level == 1)
		return (0);
	snprintf(name, sizeof(name), TREE "%u", s->level);
	if (vendor_metrics_get()->first != NULL)
		snprintf(why, sizeof(why),
		    "the formulas for this CPU do not reach level %u",
		    s->level);
	else
		snprintf(why, sizeof(why),
		    "pmcd's own formulas for this CPU do not reach level %u; \"pmcctl "
		    "events --install\" fetches the vendor's, which for most of Intel's "
		    "CPUs go deeper",
		    s->level);
	return (
	    metric_add_unsupported(s->request->metrics, name, why, s->fault));
}

/* A group leaves out what is meant for other CPUs, unless that is all of it. */
static int
add_name(
    const struct metric_request *request, const char *name, struct fault *fault)
{
	const struct definition *definition = definition_find(name);
	struct selection s = { .request = request,
		.group = name,
		.level = tree_level(name),
		.fault = fault };

	if (definition != NULL)
		return (metric_add(request, definition, false, fault));
	s.vendors = vendor_has_nodes(s.level > 0 ? TREE "1" : name);
	if (add_members(&s) == -1 ||
	    ((s.other_cpus = s.found == 0) && add_members(&s) == -1))
		return (-1);
	if (s.found == 0)
		return (unknown(name, fault));
	return (s.level > 0 ? explain_shallow_tree(&s) : 0);
}

int
metric_parse(
    const struct metric_request *request, const char *list, struct fault *fault)
{
	char text[METRIC_TEXT_MAX], *rest = text, *name;
	unsigned shortages = fault_shortages();
	bool any = false;
	int result;

	if (strlcpy(text, list, sizeof(text)) >= sizeof(text))
		return (fail(fault, FAULT_PARAMS,
		    "a list of metrics may be %zu bytes long",
		    sizeof(text) - 1));
	while ((name = strsep(&rest, ", \t")) != NULL) {
		if (strlen(name) >= METRIC_NAME_MAX)
			return (fail(fault, FAULT_UNKNOWN_METRIC,
			    "there is no metric \"%.60s...\"", name));
		if (*name == '\0')
			continue;
		result = add_name(request, name, fault);
		if (result == -1 && request->events->lenient &&
		    fault->kind == FAULT_UNKNOWN_METRIC)
			result = metric_add_unsupported(
			    request->metrics, name, fault->message, fault);
		if (fault_since(shortages, fault) == -1 || result == -1)
			return (-1);
		any = true;
	}
	return (
	    any ? 0 : fail(fault, FAULT_PARAMS, "a list of metrics is empty"));
}

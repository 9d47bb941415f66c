/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds names in all families of events: by pattern, and by likeness. */

#include <sys/param.h>

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "events/search.h"
#include "proto/value.h"

#define NEAR_NAME_MAX 96 /* no longer name is compared */
#define NEAREST 3

struct search {
	const char *pattern;
	bool tracing;
	name_visitor *visit;
	void *argument;
};

struct nearest {
	const char *wanted;
	size_t limit; /* the greatest distance that is still of interest */
	char names[NEAREST][NEAR_NAME_MAX];
	size_t count;
};

static int
walk_untraced(name_visitor *visit, void *argument)
{
	if (generic_walk(visit, argument) == -1 ||
	    software_walk(visit, argument) == -1 ||
	    ibs_walk(visit, argument) == -1 ||
	    pmu_walk(visit, argument) == -1 ||
	    catalogue_walk(visit, argument) == -1)
		return (-1);
	return (0);
}

static int
walk_all(name_visitor *visit, void *argument)
{
	if (walk_untraced(visit, argument) == -1)
		return (-1);
	return (tracepoint_walk(visit, argument));
}

bool
search_matches(const char *pattern, const char *text)
{
	if (text == NULL)
		return (false);
	if (syntax_is_glob(pattern))
		return (fnmatch(pattern, text, FNM_CASEFOLD) == 0);
	return (strcasestr(text, pattern) != NULL);
}

static int
visit_match(const struct event_info *row, void *argument)
{
	const struct search *search = argument;
	struct event_info info = *row;
	struct event_list list = { .sampling = true };
	struct fault fault;
	struct event_spec refused = { .scale = 1,
		.unsupported = fault.message };
	int result;

	if (search->pattern != NULL &&
	    !search_matches(search->pattern, row->name) &&
	    !search_matches(search->pattern, row->alias) &&
	    !search_matches(search->pattern, row->description))
		return (0);
	/* A name that cannot be used as it stands is listed with the reason. */
	result = event_parse(&list, row->name, search->tracing, &fault);
	info.spec = result == 0 ? list.specs : &refused;
	result = search->visit(&info, search->argument);
	event_list_free(&list);
	return (result);
}

int
event_foreach(
    const char *pattern, bool tracing, name_visitor *visit, void *argument)
{
	struct search search = { pattern, tracing, visit, argument };

	if (pattern != NULL && strlen(pattern) >= EVENT_TEXT_MAX)
		return (0);
	return ((tracing ? walk_all : walk_untraced)(visit_match, &search));
}

static bool
alike(char a, char b)
{
	return (
	    syntax_fold(a == ':' ? '.' : a) == syntax_fold(b == ':' ? '.' : b));
}

/* Edit distance, a swap counting as one edit; or any figure over the limit. */
static size_t
distance(const char *a, const char *b, size_t limit)
{
	size_t rows[3][NEAR_NAME_MAX], m = strlen(a), n = strlen(b);

	if (n >= NEAR_NAME_MAX || MAX(m, n) - MIN(m, n) > limit)
		return (limit + 1);
	for (size_t j = 0; j <= n; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= m; i++) {
		size_t *row = rows[i % 3], *up = rows[(i - 1) % 3], least = i;

		row[0] = i;
		for (size_t j = 1; j <= n; j++) {
			row[j] = MIN(MIN(up[j], row[j - 1]) + 1,
			    up[j - 1] + !alike(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				row[j] =
				    MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
			least = MIN(least, row[j]);
		}
		if (least > limit)
			return (least);
	}
	return (rows[m % 3][n]);
}

/* Keeps the first few names at the least distance seen. */
static void
consider(struct nearest *nearest, const char *name)
{
	size_t away = distance(nearest->wanted, name, nearest->limit);

	/* A name that holds the text is worth offering if none is closer. */
	if (away > nearest->limit && strlen(name) < NEAR_NAME_MAX &&
	    nearest->count == 0 && strlen(nearest->wanted) > 2 &&
	    strcasestr(name, nearest->wanted) != NULL)
		away = nearest->limit;
	if (away < nearest->limit) {
		nearest->limit = away;
		nearest->count = 0;
	}
	if (away == nearest->limit && nearest->count < NEAREST)
		strlcpy(nearest->names[nearest->count++], name, NEAR_NAME_MAX);
}

static int
visit_near(const struct event_info *row, void *nearest)
{
	consider(nearest, row->name);
	if (row->alias != NULL)
		consider(nearest, row->alias);
	return (0);
}

bool
search_nearest(
    const char *name, walker *walk_names, char names[SEARCH_NEAREST_MAX])
{
	struct nearest nearest = { .wanted = name,
		.limit = MIN(strlen(name) / 3 + 1, 8) };

	walk_names(visit_near, &nearest);
	names[0] = '\0';
	for (size_t i = 0; i < nearest.count; i++) {
		if (i > 0)
			strlcat(names, i + 1 < nearest.count ? ", " : " or ",
			    SEARCH_NEAREST_MAX);
		strlcat(names, nearest.names[i], SEARCH_NEAREST_MAX);
	}
	return (nearest.count > 0);
}

int
suggest(const char *name, bool tracing, struct fault *fault)
{
	char names[SEARCH_NEAREST_MAX];

	if (search_nearest(name,
		tracing && strchr(name, ':') != NULL ? walk_all : walk_untraced,
		names))
		fault_set(fault, FAULT_UNKNOWN_EVENT,
		    "there is no event \"%.100s\"; did you mean %s?", name,
		    names);
	else
		fault_set(fault, FAULT_UNKNOWN_EVENT,
		    "there is no event \"%.100s\"; \"pmcctl events\" lists them",
		    name);
	/* The name may be in what could not be read. */
	if (event_problem(0) != NULL)
		fault_set(fault, FAULT_UNKNOWN_EVENT,
		    "%s (an event file is broken: %s)", fault->message,
		    event_problem(0));
	return (-1);
}

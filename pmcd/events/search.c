/* SPDX-License-Identifier: BSD-2-Clause */

/* Searches names by pattern, or for those nearest to a misspelt one. */

#include <sys/param.h>

#include <assert.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "events/arch.h"
#include "events/search.h"
#include "proto/value.h"

#define NEAR_NAME_MAX 96 /* longer names are not compared */
#define NEAREST 3
#define DISTANCE_MAX 8

struct nearest {
	const char *wanted;
	size_t limit; /* the greatest distance that is still of interest */
	char names[NEAREST][NEAR_NAME_MAX];
	size_t count;
};

bool
search_matches(const char *pattern, const char *text)
{
	if (text == NULL)
		return (false);
	if (syntax_is_glob(pattern))
		return (fnmatch(pattern, text, FNM_CASEFOLD) == 0);
	return (strcasestr(text, pattern) != NULL);
}

static void
fold(const char *name, size_t length, char *folded)
{
	for (size_t i = 0; i < length; i++)
		folded[i] = (char)syntax_fold(name[i] == ':' ? '.' : name[i]);
}

/* Each letter that one name has and the other lacks takes an edit. */
static size_t
least_distance(const char *a, size_t m, const char *b, size_t n)
{
	unsigned char unused[UCHAR_MAX + 1] = { 0 };
	size_t common = 0;

	for (size_t j = 0; j < n; j++)
		unused[(unsigned char)b[j]]++;
	for (size_t i = 0; i < m; i++) {
		bool has = unused[(unsigned char)a[i]] > 0;

		unused[(unsigned char)a[i]] -= has;
		common += has;
	}
	return (MAX(m, n) - common);
}

/*
 * Returns the edit distance, in which a swap of neighbours is one edit, or else
 * some number above the limit.
 */
static size_t
distance(const char *wanted, const char *name, size_t limit)
{
	size_t rows[3][NEAR_NAME_MAX], m = strlen(wanted), n = strlen(name);
	char a[NEAR_NAME_MAX + DISTANCE_MAX], b[NEAR_NAME_MAX];

	assert(limit <= DISTANCE_MAX);
	if (n >= NEAR_NAME_MAX || MAX(m, n) - MIN(m, n) > limit)
		return (limit + 1);
	fold(wanted, m, a);
	fold(name, n, b);
	if (least_distance(a, m, b, n) > limit)
		return (limit + 1);
	for (size_t j = 0; j <= n; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= m; i++) {
		size_t *row = rows[i % 3], *up = rows[(i - 1) % 3], least = i;

		row[0] = i;
		for (size_t j = 1; j <= n; j++) {
			row[j] = MIN(MIN(up[j], row[j - 1]) + 1,
			    up[j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] &&
			    a[i - 2] == b[j - 1])
				row[j] =
				    MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
			least = MIN(least, row[j]);
		}
		if (least > limit)
			return (least);
	}
	return (rows[m % 3][n]);
}

static size_t
limit_for(const char *wanted)
{
	return (MIN(strlen(wanted) / 3 + 1, DISTANCE_MAX));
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
	if (away > nearest->limit || nearest->count == NEAREST)
		return;
	for (size_t i = 0; i < nearest->count; i++)
		if (syntax_same(nearest->names[i], name))
			return;
	strlcpy(nearest->names[nearest->count++], name, NEAR_NAME_MAX);
}

static void
visit_near(const struct event_info *row, void *nearest)
{
	consider(nearest, row->name);
	if (row->alias != NULL)
		consider(nearest, row->alias);
}

static void
list_untraced(event_visitor *visit, void *nearest)
{
	struct walk walk = { .names_only = true };

	while (walk_step(&walk, visit, nearest))
		continue;
}

static void
consider_tracepoint(
    struct nearest *nearest, const char *subsystem, const char *event)
{
	char name[NEAR_NAME_MAX];
	uint64_t id;

	if (snprintf(name, sizeof(name), "%s:%s", subsystem, event) <
		(int)sizeof(name) &&
	    (distance(nearest->wanted, name, nearest->limit) <=
		    nearest->limit ||
		strcasestr(name, nearest->wanted) != NULL) &&
	    sysfs_read_number(SYSFS_TRACEPOINTS, subsystem, event, "id", &id) ==
		0)
		consider(nearest, name);
}

/*
 * Listing every subsystem takes milliseconds, so one whose name is not near the
 * wanted one is only asked for that very event.
 */
static void
list_all(event_visitor *visit, void *argument)
{
	struct nearest *nearest = argument;
	char head[EVENT_TEXT_MAX], *event = head;
	struct string_list subsystems, events;

	list_untraced(visit, nearest);
	strlcpy(head, nearest->wanted, sizeof(head));
	(void)strsep(&event, ":");
	sysfs_list(SYSFS_TRACEPOINTS, NULL, NULL, &subsystems);
	for (size_t n = 0; n < subsystems.count && event != NULL; n++) {
		const char *subsystem = subsystems.items[n];

		if (distance(head, subsystem, limit_for(head)) >
		    limit_for(head)) {
			consider_tracepoint(nearest, subsystem, event);
			continue;
		}
		sysfs_list(SYSFS_TRACEPOINTS, subsystem, NULL, &events);
		for (size_t i = 0; i < events.count; i++)
			consider_tracepoint(
			    nearest, subsystem, events.items[i]);
		string_list_free(&events);
	}
	string_list_free(&subsystems);
}

void
search_suggest(
    const char *name, event_lister *list, bool metric, struct fault *fault)
{
	struct nearest nearest = { .wanted = name, .limit = limit_for(name) };
	char advice[FAULT_MESSAGE_MAX] = "did you mean ";
	struct fault lack;

	list(visit_near, &nearest);
	for (size_t i = 0; i < nearest.count; i++) {
		size_t left = nearest.count - i - 1;

		strlcat(advice, nearest.names[i], sizeof(advice));
		strlcat(advice,
		    left > 1	  ? ", " :
			left == 1 ? " or " :
				    "?",
		    sizeof(advice));
	}
	if (nearest.count == 0)
		snprintf(advice, sizeof(advice),
		    "\"pmcctl events%s\" lists them",
		    metric ? " --metrics" : "");
	fault_set(fault, metric ? FAULT_UNKNOWN_METRIC : FAULT_UNKNOWN_EVENT,
	    "there is no %s \"%.100s\"; %s", metric ? "metric" : "event", name,
	    advice);
	if (event_lacks_files(&lack))
		fault_set(fault, fault->kind, "%s (%s)", fault->message,
		    lack.message);
}

int
search_unknown_event(const char *name, bool tracing, struct fault *fault)
{
	search_suggest(name,
	    tracing && strchr(name, ':') != NULL ? list_all : list_untraced,
	    false, fault);
	/* The name may be in a file that could not be read. */
	if (event_problem(0) != NULL)
		fault_set(fault, FAULT_UNKNOWN_EVENT,
		    "%s (an event file is broken: %s)", fault->message,
		    event_problem(0));
	return (-1);
}

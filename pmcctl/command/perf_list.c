/* SPDX-License-Identifier: BSD-2-Clause */

/* Lists the events and metrics that work here, in the format of perf list. */

#include <fnmatch.h>
#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

#define NAME_WIDTH 50

/* In perf's order.  A kind with no label is shown with its descriptions. */
static const struct kind {
	const char *name, *label;
	const char *words[2]; /* the arguments that choose it */
} kinds[] = {
	{ "hardware", "Hardware event", { "hw", "hardware" } },
	{ "software", "Software event", { "sw", "software" } },
	{ "tool", "Tool event", { "sw", "software" } },
	{ "user", "Tool event", { "sw", "software" } },
	{ "system", "Tool event", { "sw", "software" } },
	{ "cache", "Hardware cache event", { "cache", "hwcache" } },
	{ "pmu", "Kernel PMU event", { "pmu", "pmu" } },
	{ "ibs", "Kernel PMU event", { "pmu", "pmu" } },
	{ "vendor", NULL, { "pmu", "pmu" } },
	{ "tracepoint", "Tracepoint event", { "tracepoint", "tracepoint" } },
	{ "metric", NULL, { "metric", "metrics" } },
	{ "metricgroup", NULL, { "metricgroup", "metricgroups" } },
};

struct entry {
	const struct kind *kind;
	const char *name, *alias, *description; /* the last two may be "" */
};

struct entries {
	struct entry *items;
	size_t count;
};

/* Of two names, perf puts the longer first.  Unknown kinds count as a PMU's. */
static void
add_entry(struct entries *entries, const char *kind, const char *name,
    const char *alias, const char *description)
{
	bool swap = strlen(alias) > strlen(name);
	const struct kind *found = NULL;

	for (size_t i = 0; i < nitems(kinds); i++)
		if (strcmp(kinds[i].name, kind) == 0 ||
		    (found == NULL && strcmp(kinds[i].name, "pmu") == 0))
			found = &kinds[i];
	entries->items =
	    grow(entries->items, entries->count, sizeof(*entries->items));
	entries->items[entries->count++] = (struct entry){ found,
		swap ? alias : name, swap ? name : alias, description };
}

static bool
is_available(const json_t *row)
{
	return (!json_is_false(json_object_get(row, "available")));
}

static void
add_events(struct entries *entries, json_t *result)
{
	json_t *row;
	size_t i;

	json_array_foreach(json_object_get(result, "events"), i, row) {
		const char *name = member_text(row, "name", "?");

		if (is_available(row))
			add_entry(entries,
			    strcmp(name, "duration_time") == 0 ?
				"tool" :
				member_text(row, "kind", ""),
			    name,
			    strchr(name, '/') == NULL ?
				member_text(row, "alias", "") :
				"",
			    member_text(row, "description", ""));
	}
	add_entry(entries, "user", "user_time", "", "");
	add_entry(entries, "system", "system_time", "", "");
}

static void
add_metrics(struct entries *entries, json_t *result)
{
	struct hash_table groups = { 0 };
	json_t *row, *group;
	size_t i, j;

	json_array_foreach(json_object_get(result, "metrics"), i, row) {
		if (!is_available(row))
			continue;
		add_entry(entries, "metric", member_text(row, "name", "?"), "",
		    member_text(row, "description", ""));
		json_array_foreach(json_object_get(row, "groups"), j, group) {
			const char *name = json_string_value(group);
			uint32_t known = groups.count;

			if (name != NULL &&
			    hash_add(&groups, name, strlen(name)) == known)
				add_entry(entries, "metricgroup", name, "", "");
		}
	}
	hash_free(&groups);
}

static int
compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (a->kind != b->kind ? ORDER(a->kind, b->kind) :
				     strcmp(a->name, b->name));
}

static bool
is_kind(const struct kind *kind, const char *word)
{
	return (strcmp(kind->words[0], word) == 0 ||
	    strcmp(kind->words[1], word) == 0);
}

/* A word that is no kind is a glob: whole for tracepoints, else a part. */
static bool
is_chosen(const struct entry *entry, const char *word)
{
	char *glob;
	bool matches;

	for (size_t i = 0; i < nitems(kinds); i++)
		if (is_kind(&kinds[i], word))
			return (is_kind(entry->kind, word));
	glob = formatted(strchr(word, ':') != NULL ? "%s" : "*%s*", word);
	matches = fnmatch(glob, entry->name, FNM_CASEFOLD) == 0 ||
	    (*entry->alias != '\0' &&
		fnmatch(glob, entry->alias, FNM_CASEFOLD) == 0);
	free(glob);
	return (matches);
}

static void
print_entry(const struct options *options, const struct entry *entry)
{
	char *text = formatted("%s%s%s", entry->name,
	    *entry->alias != '\0' && !options->raw_dump ? " OR " : "",
	    options->raw_dump ? "" : entry->alias);
	char *names = cleaned(text);

	if (options->raw_dump)
		printf("%s ", names);
	else if (entry->kind->label != NULL)
		printf("  %-*s [%s]\n", NAME_WIDTH, names, entry->kind->label);
	else
		printf("%s%s\n",
		    is_kind(entry->kind, "metricgroup") ? "" : "  ", names);
	if (entry->kind->label == NULL && *entry->description != '\0' &&
	    !options->raw_dump && !options->no_desc)
		grid_paragraph(stdout, 8, "       [%s]", entry->description);
	free(names);
	free(text);
}

/* With no word, that is all of them. */
static void
print_chosen(const struct options *options, const struct entries *entries,
    const char *word)
{
	const struct kind *last = &kinds[nitems(kinds)]; /* none yet */

	for (size_t i = 0; i < entries->count; i++) {
		const struct entry *entry = &entries->items[i];

		if (word != NULL && !is_chosen(entry, word))
			continue;
		if (entry->kind != last && !options->raw_dump) {
			if (is_kind(entry->kind, "metric"))
				puts("\nMetrics:\n");
			if (is_kind(entry->kind, "metricgroup"))
				puts("\nMetric Groups:\n");
		}
		last = entry->kind;
		print_entry(options, entry);
	}
}

int
command_perf_list(const struct options *options)
{
	struct entries entries = { 0 };
	json_t *events, *metrics;

	if (options->json)
		die_usage("pmcctl events --json lists the events as JSON");
	for (int i = 0; i < options->noperands; i++)
		if (strcmp(options->operands[i], "sdt") == 0)
			die_usage(
			    "perf list sdt is not supported: pmcctl trace "
			    "logs the calls of a program's functions");
	connection_open(options, FALLBACK_QUIET);
	events = connection_call("events.list", NULL);
	metrics = connection_call("metrics.list", NULL);
	add_events(&entries, events);
	add_metrics(&entries, metrics);
	sort(entries.items, entries.count, sizeof(*entries.items),
	    compare_entries);
	for (int i = 0; i == 0 || i < options->noperands; i++)
		print_chosen(options, &entries, options->operands[i]);
	free(entries.items);
	json_decref(metrics);
	json_decref(events);
	return (EXIT_SUCCESS);
}

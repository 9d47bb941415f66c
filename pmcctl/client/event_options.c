/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gives each --filter and -G to the events before it, as perf does, and takes
 * out the events that only pmcctl can give.
 */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/event_options.h"

/* Holds a text until the exit, as the options do their arguments. */
static const char *
keep(char *text)
{
	static struct words kept;

	words_add(&kept, text, 0);
	return (text);
}

/*
 * Returns the length of a list's first event, group or pattern, and adds the
 * number of its members to *members.
 */
static size_t
item_length(const char *list, bool slashes, size_t *members)
{
	bool in_quotes = false, in_terms = false;
	int braces = 0;
	size_t len;

	++*members;
	for (len = 0; list[len] != '\0'; len++) {
		char c = list[len];

		in_quotes ^= c == '\'';
		in_terms ^= c == '/' && slashes && !in_quotes &&
		    strncmp(list, "mem:", strlen("mem:")) != 0;
		if (in_quotes || in_terms)
			continue;
		braces += (c == '{' || c == '[') - (c == '}' || c == ']');
		if (c == ',' && braces <= 0)
			break;
		*members += c == ',';
	}
	return (len);
}

/* Each item's events_before is the index of the list that it came from. */
static struct words
split(const struct words *lists, bool events)
{
	struct words items = { 0 };
	size_t members = 0;

	for (size_t i = 0; i < lists->count; i++) {
		const char *at = lists->items[i];

		do {
			size_t len = item_length(at, events, &members);

			words_add(&items, keep(must(strndup(at, len))), i);
			at += len;
		} while (*at++ == ',');
	}
	return (items);
}

static size_t
count_members(const char *item)
{
	size_t members = 0;

	item_length(item, true, &members);
	return (members);
}

static void
free_words(struct words *words)
{
	free(words->items);
	free(words->events_before);
	*words = (struct words){ 0 };
}

/* Returns the list with a filter on each event, also within its groups. */
static char *
add_filter(const char *list, const char *filter)
{
	bool in_quotes = false, in_terms = false, after_group = false;
	char *text = NULL;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));

	for (const char *at = list; *at != '\0'; at++) {
		in_quotes ^= *at == '\'';
		in_terms ^= *at == '/' && !in_quotes;
		if (!in_quotes && !in_terms && (*at == ',' || *at == '}')) {
			if (!after_group)
				fprintf(out, ":filter='%s'", filter);
			after_group = *at == '}';
		}
		fputc(*at, out);
	}
	if (!after_group)
		fprintf(out, ":filter='%s'", filter);
	fclose(out);
	return (must(text));
}

/* The kernel takes either kind of quote, and the event's syntax needs one. */
static const char *
with_double_quotes(const char *filter)
{
	char *text = must(strdup(filter)), *quote;

	if (strchr(text, '\'') != NULL && strchr(text, '"') != NULL)
		die_usage("a filter cannot hold both kinds of quote");
	while ((quote = strchr(text, '\'')) != NULL)
		*quote = '"';
	return (keep(text));
}

/* A hit must pass all the filters that follow its -e. */
static void
apply_filters(struct options *options)
{
	const struct words *filters = &options->filters;

	for (size_t i = 0; i < filters->count;) {
		size_t before = filters->events_before[i];
		const char *filter = with_double_quotes(filters->items[i]);

		if (before == 0)
			die_usage(
			    "--filter must follow the -e of its tracepoint");
		while (
		    ++i < filters->count && filters->events_before[i] == before)
			filter = keep(formatted("(%s) && (%s)", filter,
			    with_double_quotes(filters->items[i])));
		options->events.items[before - 1] =
		    keep(add_filter(options->events.items[before - 1], filter));
	}
}

/*
 * Gives the cgroups of one -G to the events from *next up to the end.  One
 * cgroup is for them all, and a list has one for each, or none.
 */
static void
deal_cgroups(struct options *options, const struct words *events, size_t *next,
    size_t end, const char *list)
{
	struct words names = split(&(struct words){ &list, 1, NULL }, false);
	size_t taken = 0;

	for (; *next < end && taken < names.count; ++*next) {
		const char *name = names.items[taken];

		for (size_t n = count_members(events->items[*next]);
		     n > 0 && names.count > 1; n--)
			if (taken == names.count ||
			    strcmp(names.items[taken++], name) != 0)
				die_usage("-G %s must name the same cgroup for "
					  "each member of %s",
				    list, events->items[*next]);
		options->event_cgroups[*next] = *name != '\0' ? name : NULL;
	}
	while (names.count > 1 && taken < names.count)
		if (*names.items[taken++] != '\0')
			die_usage("-G %s names more cgroups than there are "
				  "events before it; --for-each-cgroup counts "
				  "every event in each",
			    list);
	free_words(&names);
}

/*
 * Whether the -G options divide the events.  Those that come together before or
 * after all events do not.  Nor does a lone one without -a or -C, which perf
 * would refuse.
 */
static bool
cgroups_divide_events(const struct options *options)
{
	const struct words *cgroups = &options->cgroups;
	bool between = false, list = false;

	if (cgroups->count == 0 || cgroups->events_before[0] == 0)
		return (false);
	for (size_t i = 0; i < cgroups->count; i++) {
		const char *text = cgroups->items[i];

		between |= cgroups->events_before[i] < options->events.count;
		list |= text[item_length(text, false, &(size_t){ 0 })] == ',';
	}
	return (list ||
	    (between &&
		(cgroups->count > 1 || options->all_cpus ||
		    options->cpus != NULL || options->as_perf)));
}

static bool
is_one_cgroup(const char *const *cgroups, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (cgroups[i] == NULL || strcmp(cgroups[i], cgroups[0]) != 0)
			return (false);
	return (true);
}

static void
apply_cgroups(struct options *options)
{
	struct words events = split(&options->events, true);
	struct words *cgroups = &options->cgroups;
	size_t next = 0, end = 0;

	options->event_cgroups = must(calloc(events.count + 1, sizeof(char *)));
	for (size_t i = 0; i < cgroups->count; i++) {
		while (end < events.count &&
		    events.events_before[end] < cgroups->events_before[i])
			end++;
		if (next == end)
			die_usage("-G %s follows no event of its own",
			    cgroups->items[i]);
		deal_cgroups(options, &events, &next, end, cgroups->items[i]);
	}
	free_words(&options->events);
	options->events = events;
	if (is_one_cgroup(options->event_cgroups, events.count)) {
		cgroups->items[0] = options->event_cgroups[0];
		cgroups->count = 1;
		free(options->event_cgroups);
		options->event_cgroups = NULL;
	} else if (strcmp(options->command, "stat") != 0)
		die_usage(
		    "-G is for the events before it, and %s takes one "
		    "target for all its events; put -G after them, or run "
		    "it once for each cgroup",
		    options->command);
	else if (options->as_perf && !options->all_cpus &&
	    options->cpus == NULL)
		die_usage(
		    "-G is for the events before it, and the others need -a or -C");
	else {
		cgroups->count = 0;
		options->all_cpus = true;
	}
}

static bool
is_command_time(const char *event)
{
	event += strspn(event, " ");
	return (strcmp(event, "user_time") == 0 ||
	    strcmp(event, "system_time") == 0);
}

/* The other items are joined again, as a qualifier belongs to its event. */
static void
take_command_times(struct options *options)
{
	struct words items = split(&options->events, true);
	const char *others = NULL;
	size_t place = 0;

	for (size_t i = 0; i < items.count; i++) {
		const char *item = items.items[i];

		if (is_command_time(item))
			words_add(&options->command_times,
			    item + strspn(item, " "), place);
		else if (others != NULL)
			others = keep(formatted("%s,%s", others, item));
		else
			others = item;
		place += count_members(item);
	}
	free_words(&items);
	if (options->command_times.count == 0)
		return;
	if (options->event_cgroups != NULL)
		die_usage("%s cannot be used when -G divides the events; "
			  "task-clock can",
		    options->command_times.items[0]);
	options->events.items[0] = others;
	options->events.count = others != NULL;
	options->null |=
	    others == NULL && options->metrics.count + options->detail == 0;
}

const char *
event_options_clock_for_cycles(const struct options *options)
{
	const char *event =
	    options->events.count == 1 ? options->events.items[0] : "";
	bool user, kernel;

	if (strncmp(event, "cpu-", strlen("cpu-")) == 0)
		event += strlen("cpu-");
	if (strncmp(event, "cycles", strlen("cycles")) != 0)
		return (NULL);
	event += strlen("cycles");
	if (event[strspn(event, ":ukP")] != '\0')
		return (NULL);
	user = strchr(event, 'u') != NULL;
	kernel = strchr(event, 'k') != NULL;
	if (user == kernel)
		return ("cpu-clock");
	return (user ? "cpu-clock:u" : "cpu-clock:k");
}

void
event_options_resolve(struct options *options)
{
	if (options->all_user && options->all_kernel)
		die_usage("choose --all-user or --all-kernel, not both");
	if (options->null &&
	    options->events.count + options->metrics.count + options->detail >
		0)
		die_usage("-n counts nothing; leave out -e, -M and -d");
	if (options->delay != NULL && strcmp(options->delay, "0") == 0)
		options->delay = NULL;
	apply_filters(options);
	if (cgroups_divide_events(options))
		apply_cgroups(options);
	if (strcmp(options->command, "stat") == 0)
		take_command_times(options);
}

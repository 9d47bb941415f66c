/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves and lists subsystem:tracepoint, where either half may be a glob. */

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "events/resolver.h"
#include "events/sysfs.h"

/* A search adds what it finds to a list. */
struct search {
	const char *subsystem, *event; /* patterns */
	const struct query *query;
	struct event_list *list;
	struct fault *fault;
};

static bool
is_glob(const struct search *search)
{
	return (
	    syntax_is_glob(search->subsystem) || syntax_is_glob(search->event));
}

static int
take_tracepoint(
    const struct search *search, const char *subsystem, const char *event)
{
	char name[EVENT_TEXT_MAX];
	struct event_spec *spec;
	uint64_t id;

	/* An entry without an id is a control file, not a tracepoint. */
	if (sysfs_read_number(SYSFS_TRACEPOINTS, subsystem, event, "id", &id) ==
	    -1)
		return (0);
	snprintf(name, sizeof(name), "%s:%s", subsystem, event);
	spec = query_add(search->query, search->list,
	    is_glob(search) ? name : NULL, search->fault);
	if (spec == NULL)
		return (-1);
	spec->encoding.class = EVENT_TRACEPOINT;
	spec->encoding.codes[0] = (struct code){
		.valid = 1, .type = TYPE_TRACEPOINT, .config = { id }
	};
	return (0);
}

static int
search_subsystem(const struct search *search, const char *subsystem)
{
	struct string_list events;
	int result = 0;

	if (!syntax_is_glob(search->event))
		return (take_tracepoint(search, subsystem, search->event));
	sysfs_list(SYSFS_TRACEPOINTS, subsystem, NULL, &events);
	for (size_t i = 0; i < events.count && result == 0; i++)
		if (fnmatch(search->event, events.items[i], 0) == 0)
			result =
			    take_tracepoint(search, subsystem, events.items[i]);
	string_list_free(&events);
	return (result);
}

/* Searches each subsystem that matches, and frees the list of them. */
static int
search_subsystems(const struct search *search, struct string_list *subsystems)
{
	int result = 0;

	for (size_t i = 0; i < subsystems->count && result == 0; i++)
		if (fnmatch(search->subsystem, subsystems->items[i], 0) == 0)
			result = search_subsystem(search, subsystems->items[i]);
	string_list_free(subsystems);
	return (result);
}

int
tracepoint_check(const struct query *query, struct fault *fault)
{
	if (query->tracing)
		return (0);
	return (fail(fault, FAULT_DENIED,
	    "\"%.160s\" names no event but perhaps a tracepoint, and only root "
	    "may count those; run as root, or see \"pmcctl events\"",
	    query->text));
}

int
tracepoint_resolve(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	const struct search search = { query->head, query->masks[0], query,
		list, fault };
	size_t before = list->count;
	struct string_list subsystems;

	if (query->mask_count != 1 || query->term_count > 0 ||
	    query->prefix != NULL)
		return (0);
	if (tracepoint_check(query, fault) == -1)
		return (-1);
	if (!is_glob(&search) && search_subsystem(&search, query->head) == -1)
		return (-1);
	if (list->count > before)
		return (1);
	if (sysfs_list(SYSFS_TRACEPOINTS, NULL, NULL, &subsystems) == -1)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "\"%.160s\" names no event, and the tracepoints cannot be "
		    "read (%s); pmcd must run as root on Linux with tracefs",
		    query->text, strerror(errno)));
	if (search_subsystems(&search, &subsystems) == -1)
		return (-1);
	return (list->count > before);
}

static void
visit_tracepoint(
    const struct walk *walk, const char *subsystem, const char *event)
{
	char name[EVENT_TEXT_MAX];
	const struct event_info info = {
		.name = name, .kind = "tracepoint", .description = "Tracepoint"
	};
	uint64_t id;

	snprintf(name, sizeof(name), "%s:%s", subsystem, event);
	if (walk->names_only ?
		strcmp(event, "enable") != 0 && strcmp(event, "filter") != 0 :
		sysfs_read_number(
		    SYSFS_TRACEPOINTS, subsystem, event, "id", &id) == 0)
		walk->visit(&info, walk->argument);
}

bool
tracepoint_walk(struct walk *walk)
{
	return (walk->tracing &&
	    walk_folders(walk, SYSFS_TRACEPOINTS, NULL, visit_tracepoint));
}

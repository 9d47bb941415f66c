/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves and lists subsystem:tracepoint, where either half may be a glob. */

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "events/filter.h"
#include "events/resolver.h"
#include "events/sysfs.h"

#define ENTRIES_PER_STEP 16

/* An entry without an id is a control file, not a tracepoint. */
static bool
find_id(const char *subsystem, const char *event, uint64_t *id)
{
	return (sysfs_read_number(
		    SYSFS_TRACEPOINTS, subsystem, event, "id", id) == 0);
}

static bool
is_glob(const struct query *query)
{
	return (syntax_is_glob(query->head) || syntax_is_glob(query->masks[0]));
}

/* Adds one tracepoint, if there is such a one.  Returns as a resolver does. */
static int
add(const struct query *query, const char *subsystem, const char *event,
    struct event_list *list, struct fault *fault)
{
	char name[EVENT_TEXT_MAX];
	struct event_spec *spec;
	uint64_t id;

	if (!find_id(subsystem, event, &id))
		return (0);
	snprintf(name, sizeof(name), "%s:%s", subsystem, event);
	spec = query_add(query, list,
	    is_glob(query) || query->filter != NULL ? name : NULL, fault);
	if (spec == NULL)
		return (-1);
	spec->encoding.class = EVENT_TRACEPOINT;
	spec->encoding.codes[0] = (struct code){
		.valid = 1, .type = TYPE_TRACEPOINT, .config = { id }
	};
	if (query->filter != NULL &&
	    filter_set(&spec->encoding, query->filter, fault) == -1)
		return (-1);
	return (1);
}

/* Turns to the next subsystem.  Returns 1 if it found or listed anything. */
static int
enter_subsystem(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	struct walk *walk = query->glob;
	const char *subsystem = walk->folders.items[walk->part++];

	string_list_free(&walk->files);
	walk->row = 0;
	if (fnmatch(query->head, subsystem, 0) != 0)
		return (0);
	if (!syntax_is_glob(query->masks[0]))
		return (add(query, subsystem, query->masks[0], list, fault));
	sysfs_list(SYSFS_TRACEPOINTS, subsystem, NULL, &walk->files);
	return (1);
}

/* Adds the next few matches.  Returns 0 if there are no more. */
static int
search(const struct query *query, struct event_list *list, struct fault *fault)
{
	struct walk *walk = query->glob;
	int result = 0;

	for (int n = 0; n < ENTRIES_PER_STEP && result == 0; n++) {
		const char *event = string_list_at(&walk->files, walk->row++);

		if (event == NULL && walk->part == walk->folders.count)
			return (0);
		if (event == NULL)
			result = enter_subsystem(query, list, fault);
		else if (fnmatch(query->masks[0], event, 0) == 0)
			result = add(query, walk->folders.items[walk->part - 1],
			    event, list, fault);
	}
	return (result == -1 ? -1 : RESOLVE_AGAIN);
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
	struct walk *walk = query->glob;
	int found;

	if (query->mask_count != 1 || query->term_count > 0 ||
	    query->prefix != NULL)
		return (0);
	if (tracepoint_check(query, fault) == -1)
		return (-1);
	if (!is_glob(query) &&
	    (found = add(query, query->head, query->masks[0], list, fault)) !=
		0)
		return (found);
	if (walk->part == 0 &&
	    sysfs_list(SYSFS_TRACEPOINTS, NULL, NULL, &walk->folders) == -1)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "\"%.160s\" names no event, and the tracepoints cannot be "
		    "read (%s); pmcd must run as root on Linux with tracefs",
		    query->text, strerror(errno)));
	return (is_glob(query) ? search(query, list, fault) : 0);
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
	if (find_id(subsystem, event, &id))
		walk->visit(&info, walk->argument);
}

bool
tracepoint_walk(struct walk *walk)
{
	return (walk->tracing &&
	    walk_folders(walk, SYSFS_TRACEPOINTS, NULL, visit_tracepoint));
}

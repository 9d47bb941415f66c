/* SPDX-License-Identifier: BSD-2-Clause */

/* subsystem:tracepoint, where either half may be a glob. */

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "events/resolve.h"
#include "events/tree.h"

typedef int tracepoint_visitor(const char *name, uint64_t id, void *);

struct addition {
	const struct query *query;
	struct event_list *list;
	struct fault *fault;
	bool glob;
};

struct listing {
	name_visitor *visit;
	void *argument;
};

static int
visit_one(const char *subsystem, const char *event, tracepoint_visitor *visit,
    void *argument)
{
	char name[EVENT_TEXT_MAX];
	uint64_t id;

	/* What has no id is one of the control files among the folders. */
	if (tree_read_number(TREE_TRACEPOINTS, subsystem, event, "id", &id) ==
	    -1)
		return (0);
	snprintf(name, sizeof(name), "%s:%s", subsystem, event);
	return (visit(name, id, argument));
}

static int
visit_subsystem(const char *subsystem, const char *pattern,
    tracepoint_visitor *visit, void *argument)
{
	struct string_list events;
	int result = 0;

	if (!syntax_is_glob(pattern))
		return (visit_one(subsystem, pattern, visit, argument));
	tree_list(TREE_TRACEPOINTS, subsystem, NULL, &events);
	for (size_t i = 0; i < events.count && result == 0; i++)
		if (fnmatch(pattern, events.items[i], 0) == 0)
			result = visit_one(
			    subsystem, events.items[i], visit, argument);
	string_list_free(&events);
	return (result);
}

/* Frees the list of subsystems. */
static int
visit_all(struct string_list *subsystems, const char *subsystem,
    const char *event, tracepoint_visitor *visit, void *argument)
{
	int result = 0;

	for (size_t i = 0; i < subsystems->count && result == 0; i++)
		if (fnmatch(subsystem, subsystems->items[i], 0) == 0)
			result = visit_subsystem(
			    subsystems->items[i], event, visit, argument);
	string_list_free(subsystems);
	return (result);
}

static int
add(const char *name, uint64_t id, void *argument)
{
	const struct addition *addition = argument;
	struct event_spec *spec = query_add(addition->query, addition->list,
	    addition->glob ? name : NULL, addition->fault);

	if (spec == NULL)
		return (-1);
	spec->encoding.class = EVENT_TRACEPOINT;
	spec->encoding.codes[0] = (struct code){
		.valid = 1, .type = TYPE_TRACEPOINT, .config = { id }
	};
	return (0);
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
	struct addition addition = { query, list, fault, false };
	size_t before = list->count;
	struct string_list subsystems;

	if (query->mask_count != 1 || query->term_count > 0 ||
	    query->prefix != NULL)
		return (0);
	if (tracepoint_check(query, fault) == -1)
		return (-1);
	addition.glob =
	    syntax_is_glob(query->head) || syntax_is_glob(query->masks[0]);
	if (!addition.glob &&
	    visit_one(query->head, query->masks[0], add, &addition) == -1)
		return (-1);
	if (list->count > before)
		return (1);
	if (tree_list(TREE_TRACEPOINTS, NULL, NULL, &subsystems) == -1)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "\"%.160s\" names no event, and the tracepoints cannot be "
		    "read (%s); pmcd must run as root on Linux with tracefs",
		    query->text, strerror(errno)));
	if (visit_all(&subsystems, query->head, query->masks[0], add,
		&addition) == -1)
		return (-1);
	return (list->count > before);
}

static int
list_one(const char *name, uint64_t id, void *argument)
{
	const struct listing *listing = argument;
	const struct event_info info = {
		.name = name, .kind = "tracepoint", .description = "Tracepoint"
	};

	(void)id;
	return (listing->visit(&info, listing->argument));
}

int
tracepoint_walk(name_visitor *visit, void *argument)
{
	struct listing listing = { visit, argument };
	struct string_list subsystems;

	tree_list(TREE_TRACEPOINTS, NULL, NULL, &subsystems);
	return (visit_all(&subsystems, "*", "*", list_one, &listing));
}

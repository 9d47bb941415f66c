/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves and lists the kernel's software events, and elapsed time. */

#include <string.h>

#include "events/resolver.h"
#include "os/system.h"
#include "proto/value.h"

/* A row's index is its number in the kernel's ABI. */
static const struct software {
	const char *name, *alias, *description;
	bool whole; /* as in struct event_spec */
	bool clock;
} events[] = {
	{ "cpu-clock", NULL, "Time by each CPU's clock", true, true },
	{ "task-clock", NULL, "Time that the target ran", true, true },
	{ "page-faults", "faults", "Page faults", false, false },
	{ "context-switches", "cs", "Switches between tasks", true, false },
	{ "cpu-migrations", "migrations", "Moves to another CPU", true, false },
	{ "minor-faults", NULL, "Page faults without I/O", false, false },
	{ "major-faults", NULL, "Page faults that needed I/O", false, false },
	{ "alignment-faults", NULL, "Unaligned accesses that the kernel mended",
	    false, false },
	{ "emulation-faults", NULL, "Instructions that the kernel emulated",
	    false, false },
	{ "dummy", NULL, "A placeholder that counts nothing", false, false },
	{ "bpf-output", NULL, "A channel for BPF programs; counts nothing",
	    false, false },
	{ "cgroup-switches", NULL, "Switches to a task of another cgroup", true,
	    false },
};

static const struct event_info duration = { .name = "duration_time",
	.kind = "software",
	.description = "Time that the session has been counting" };

int
software_finish(
    const struct query *query, struct event_spec *spec, struct fault *fault)
{
	struct code *code = &spec->encoding.codes[0];

	if (code->config[0] >= nitems(events) || code->config[1] != 0 ||
	    code->config[2] != 0)
		return (query_fail(query, fault,
		    "software events have a config from 0 to %zu, and no "
		    "config1 or config2",
		    nitems(events) - 1));
	spec->encoding.class = EVENT_SOFTWARE;
	code->valid = 1;
	code->type = TYPE_SOFTWARE;
	spec->whole =
	    events[code->config[0]].whole || !os_system.splits_software_events;
	if (events[code->config[0]].clock) {
		strlcpy(spec->unit, "msec", sizeof(spec->unit));
		spec->scale = 1e-6;
	}
	return (0);
}

int
software_find(const char *name)
{
	for (size_t i = 0; i < nitems(events); i++)
		if (syntax_same(name, events[i].name) ||
		    (events[i].alias != NULL &&
			syntax_same(name, events[i].alias)))
			return (i);
	return (-1);
}

int
software_resolve(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	const char *name = query->head;
	int config = software_find(name);
	struct event_spec *spec;

	if (query->prefix != NULL && strcasecmp(query->prefix, "perf") != 0)
		return (0);
	if (syntax_same(name, "user_time") || syntax_same(name, "system_time"))
		return (query_fail(query, fault,
		    "only pmcctl stat gives %s, for its command and with no modifier; task-clock "
		    "counts user and system time together",
		    name));
	if (config == -1 && !syntax_same(name, duration.name))
		return (0);
	if (query_no_terms(query, fault) == -1 ||
	    (spec = query_add(query, list, NULL, fault)) == NULL)
		return (-1);
	if (config != -1) {
		spec->encoding.codes[0].config[0] = config;
		return (software_finish(query, spec, fault) == -1 ? -1 : 1);
	}
	spec->encoding.class = EVENT_DURATION;
	spec->encoding.codes[0].valid = 1;
	spec->whole = true;
	strlcpy(spec->unit, "ns", sizeof(spec->unit));
	return (1);
}

void
software_list(event_visitor *visit, void *argument)
{
	for (size_t i = 0; i < nitems(events); i++) {
		struct event_info info = { .name = events[i].name,
			.alias = events[i].alias,
			.kind = "software",
			.description = events[i].description };

		visit(&info, argument);
	}
	visit(&duration, argument);
}

/* SPDX-License-Identifier: BSD-2-Clause */

#include <string.h>

#include "events/catalogue.h"
#include "proto/value.h"

static const struct {
	catalogue_finder *find;
	catalogue_walker *walk;
} catalogues[] = {
	{ perfmon_find, perfmon_walk },
	{ builtin_find, builtin_walk },
	{ p6_find, p6_walk },
	{ pfm_find, pfm_walk },
};

struct tour {
	struct lookup lookup;
	size_t catalogue;
	name_visitor *visit;
	void *argument;
};

/* Asks the first few catalogues. */
static int
find(const struct lookup *lookup, size_t count, struct x86_event *event,
    struct fault *fault)
{
	int result = 0;

	for (size_t i = 0; i < count; i++) {
		int found;

		*event = (struct x86_event){ 0 };
		found = catalogues[i].find(lookup, event, fault);
		if (found == 1 ||
		    (found == -1 && fault->kind != FAULT_UNKNOWN_EVENT))
			return (found);
		if (found == -1)
			result = -1;
	}
	return (result);
}

int
catalogue_find(
    const struct lookup *lookup, struct x86_event *event, struct fault *fault)
{
	return (find(lookup, nitems(catalogues), event, fault));
}

static bool
is_among(const struct lookup *lookup, size_t count)
{
	struct x86_event event;
	struct fault fault;
	int found = find(lookup, count, &event, &fault);

	return (
	    found == 1 || (found == -1 && fault.kind != FAULT_UNKNOWN_EVENT));
}

/* Passes over a name that an earlier catalogue or kind of core has given. */
static int
visit_entry(const char *name, const char *description, void *argument)
{
	const struct tour *tour = argument;
	const struct event_info info = {
		.name = name, .kind = "vendor", .description = description
	};
	struct lookup lookup = { tour->lookup.pmu, tour->lookup.kind, name };

	if (is_among(&lookup, tour->catalogue))
		return (0);
	while (--lookup.kind >= 0)
		if (is_among(&lookup, nitems(catalogues)))
			return (0);
	return (tour->visit(&info, tour->argument));
}

int
catalogue_walk(name_visitor *visit, void *argument)
{
	struct tour tour = { { .pmu = x86_host() }, 0, visit, argument };
	struct lookup *at = &tour.lookup;

	for (at->kind = 0; at->kind < at->pmu->core_type_count; at->kind++)
		for (size_t i = 0; i < nitems(catalogues); i++) {
			tour.catalogue = i;
			if (catalogues[i].walk(at, visit_entry, &tour) == -1)
				return (-1);
		}
	return (0);
}

bool
catalogue_lists(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *p = list; (p = strstr(p, word)) != NULL; p += length)
		if ((p == list || p[-1] == ' ') &&
		    (p[length] == ' ' || p[length] == '\0'))
			return (true);
	return (false);
}

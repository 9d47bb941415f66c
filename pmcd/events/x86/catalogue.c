/* SPDX-License-Identifier: BSD-2-Clause */

/* Searches and lists all the catalogues of vendors' names as one. */

#include <stdio.h>

#include "events/x86/catalogue.h"
#include "proto/value.h"

#define FILES 0 /* their place among the catalogues */

static const struct {
	catalogue_finder *find;
	catalogue_lister *list;
} catalogues[] = {
	{ files_find, files_list },
	{ builtin_find, builtin_list },
	{ p6_find, p6_list },
	{ libpfm_find, libpfm_list },
};

struct listing {
	struct lookup lookup;
	size_t catalogue;
	const struct walk *walk;
};

bool
catalogue_can_count(const struct lookup *lookup, const struct x86_event *event)
{
	struct fault fault;
	struct code code;

	return (x86_encode(lookup->pmu, lookup->core_type, event, 0, &code,
		    &fault) == 0);
}

/* Asks the catalogues from first up to, but not including, end. */
static int
find(const struct lookup *lookup, size_t first, size_t end,
    struct x86_event *event, struct fault *fault)
{
	int result = 0;

	for (size_t i = first; i < end; i++) {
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
	int found = find(lookup, 0, FILES + 1, event, fault);
	struct x86_event other;
	struct fault ignored;

	if (found == 0)
		return (
		    find(lookup, FILES + 1, nitems(catalogues), event, fault));
	if (found == 1 && catalogue_can_count(lookup, event))
		return (1);
	/* An entry that cannot be used must not hide a name that works. */
	if (find(lookup, FILES + 1, nitems(catalogues), &other, &ignored) !=
		1 ||
	    !catalogue_can_count(lookup, &other))
		return (found);
	*event = other;
	return (1);
}

/* As find(), but a name that is known and refused counts as found. */
static int
find_known(const struct lookup *lookup, size_t count)
{
	struct x86_event event;
	struct fault fault;
	int found = find(lookup, 0, count, &event, &fault);

	return (found == -1 && fault.kind != FAULT_UNKNOWN_EVENT ? 1 : found);
}

int
arch_find_mask(const char *event, const char *mask)
{
	char name[2 * EVENT_TEXT_MAX];
	const struct lookup lookup = { x86_host(), 0, name };

	snprintf(name, sizeof(name), "%s.%s", event, mask);
	return (find_known(&lookup, nitems(catalogues)));
}

/* Whether an earlier catalogue or core type has already given a name. */
static bool
is_repeat(const struct listing *listing, const char *name)
{
	struct lookup lookup = { listing->lookup.pmu, listing->lookup.core_type,
		name };

	if (find_known(&lookup, listing->catalogue) == 1)
		return (true);
	while (--lookup.core_type >= 0)
		if (find_known(&lookup, nitems(catalogues)) == 1)
			return (true);
	return (false);
}

static void
visit_entry(const char *name, const char *description, void *argument)
{
	const struct listing *listing = argument;
	const struct walk *walk = listing->walk;
	const struct event_info info = {
		.name = name, .kind = "vendor", .description = description
	};

	if (walk->names_only || !is_repeat(listing, name))
		walk->visit(&info, walk->argument);
}

/* The parts of this walk are the catalogues of each core type in turn. */
bool
arch_walk_vendor(struct walk *walk)
{
	struct listing listing = {
		{ .pmu = x86_host(),
		    .core_type = (int)(walk->part / nitems(catalogues)) },
		walk->part % nitems(catalogues), walk
	};

	if (listing.lookup.core_type >= listing.lookup.pmu->core_type_count)
		return (false);
	if (!catalogues[listing.catalogue].list(
		&listing.lookup, walk->row++, visit_entry, &listing)) {
		walk->part++;
		walk->row = 0;
	}
	return (true);
}

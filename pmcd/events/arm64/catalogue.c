/* SPDX-License-Identifier: BSD-2-Clause */

/* Searches and lists the names of an Arm core's events. */

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "arm64/pmu.h"
#include "events/arm64/catalogue.h"
#include "events/libpfm_load.h"
#include "events/sysfs_format.h"
#include "events/vendor/files.h"

/* The parts of a walk.  The kernel's names are listed with the other PMUs'. */
enum {
	FILES,
	LIBPFM,
	CATALOGUES
};

/* The first entry that works is taken.  If none does, the first says why. */
static int
find_in_files(int type, const char *name, uint64_t *event, struct fault *fault)
{
	struct vendor_search search = { .name = name, .core_type = type };
	const struct vendor_event *entry, *first = NULL;

	while ((entry = vendor_next(&search)) != NULL) {
		*event = entry->code.event;
		if (entry->refusal == NULL)
			return (1);
		if (first == NULL)
			first = entry;
	}
	return (first != NULL ?
		fail(fault, FAULT_BAD_EVENT, "%s", first->refusal) :
		0);
}

/* The manuals write names in capitals, and sysfs does not. */
int
catalogue_find_kernels(
    int type, const char *name, uint64_t *event, struct fault *fault)
{
	const struct query query = { .text = name };
	struct event_spec ignored;
	char lower[EVENT_TEXT_MAX];
	uint64_t config[3] = { 0 };
	int found;

	strlcpy(lower, name, sizeof(lower));
	for (char *at = lower; *at != '\0'; at++)
		*at = (char)tolower((unsigned char)*at);
	found = format_alias(&query, arm64_host()->core_types[type].name, lower,
	    config, &ignored, fault);
	*event = config[0];
	return (found);
}

/* pmcd's name for the core comes first, and then libpfm4's own detection. */
const char *
catalogue_libpfm_pmu(int type)
{
	const struct arm64_pmu *pmu = arm64_host();
	const struct libpfm_core *core;
	const char *detected = NULL;

	for (size_t n = 0; (core = libpfm_core(n)) != NULL; n++) {
		if (strcmp(core->name, pmu->core_types[type].part->name) == 0)
			return (core->name);
		if (core->present && pmu->core_type_count == 1)
			detected = core->name;
	}
	return (detected);
}

static bool
find_in_libpfm(int type, const char *name, uint64_t *event)
{
	const char *pmu = catalogue_libpfm_pmu(type);
	const struct libpfm_names *list =
	    pmu != NULL ? libpfm_names(pmu) : NULL;
	char request[2 * EVENT_TEXT_MAX];
	struct libpfm_code code;

	for (size_t n = 0; list != NULL && n < list->count; n++) {
		if (!syntax_same(list->names[n].event, name))
			continue;
		snprintf(request, sizeof(request), "%s::%s", pmu,
		    list->names[n].event);
		if (libpfm_encode(request, &code) != LIBPFM_OK)
			break;
		*event = code.select & ARM64_EVENT_BITS;
		return (true);
	}
	return (false);
}

/* An entry that cannot be used must not hide a name that works. */
int
catalogue_find(int type, const char *name, uint64_t *event, struct fault *fault)
{
	int found = find_in_files(type, name, event, fault);
	struct fault ignored;

	if (found != 1 &&
	    (catalogue_find_kernels(type, name, event, &ignored) == 1 ||
		find_in_libpfm(type, name, event)))
		return (1);
	return (found);
}

/* Arm's events have no unit masks. */
int
arch_find_mask(const char *name, const char *mask)
{
	struct fault ignored;
	uint64_t event;

	(void)mask;
	return (catalogue_find(0, name, &event, &ignored) != 0 ? -1 : 0);
}

/* Whether an earlier catalogue or core type has already listed a name. */
static bool
is_repeat(int type, int catalogue, const char *name)
{
	struct fault ignored;
	uint64_t event;

	if (catalogue == LIBPFM &&
	    find_in_files(type, name, &event, &ignored) != 0)
		return (true);
	while (--type >= 0)
		if (find_in_files(type, name, &event, &ignored) != 0 ||
		    find_in_libpfm(type, name, &event))
			return (true);
	return (false);
}

/* Returns false past the last row.  A row may have no name to list. */
static bool
row_at(int type, int catalogue, size_t n, struct event_info *info)
{
	const struct vendor_event *event;
	const struct libpfm_names *list;
	const char *pmu;

	if (catalogue == FILES) {
		if (!vendor_event_at(type, n, &event))
			return (false);
		if (event != NULL) {
			info->name = event->name;
			info->description = event->description;
		}
		return (true);
	}
	if ((pmu = catalogue_libpfm_pmu(type)) == NULL ||
	    n >= (list = libpfm_names(pmu))->count)
		return (false);
	info->name = list->names[n].event;
	info->description = list->names[n].description;
	return (true);
}

bool
arch_walk_vendor(struct walk *walk)
{
	int type = (int)(walk->part / CATALOGUES);
	int catalogue = (int)(walk->part % CATALOGUES);
	struct event_info info = { .kind = "vendor" };

	if (type >= arm64_host()->core_type_count)
		return (false);
	if (!row_at(type, catalogue, walk->row++, &info)) {
		walk->part++;
		walk->row = 0;
	} else if (info.name != NULL &&
	    (walk->names_only || !is_repeat(type, catalogue, info.name))) {
		walk->visit(&info, walk->argument);
	}
	return (true);
}

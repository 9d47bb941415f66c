/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The catalogues of vendors' event names.  They are asked in this order:
 * the vendors' own files, the built-in tables, P6's table, and libpfm4.  Each
 * loads itself when it is first asked.
 */

#ifndef PMCD_EVENTS_X86_CATALOGUE_H
#define PMCD_EVENTS_X86_CATALOGUE_H

#include "events/arch.h"
#include "x86/encode.h"

struct lookup {
	const struct x86_pmu *pmu;
	int core_type;
	const char *name; /* with its unit masks after dots: "L2_RQSTS.MISS" */
};

/*
 * Returns 1 if it finds the event, 0 if not, or fails.  FAULT_UNKNOWN_EVENT
 * means that the event lacks one of the unit masks, which a later catalogue may
 * have.  Any other fault ends the search, unless it is the files'.
 */
typedef int catalogue_finder(
    const struct lookup *, struct x86_event *, struct fault *);

/*
 * A lister visits the name in its nth row for the lookup's core type, unless
 * that row has none to list.  It returns false past its last row.
 */
typedef void catalogue_visitor(
    const char *name, const char *description, void *);
typedef bool catalogue_lister(
    const struct lookup *, size_t n, catalogue_visitor *, void *);

catalogue_finder files_find, builtin_find, p6_find, libpfm_find;
catalogue_lister files_list, builtin_list, p6_list, libpfm_list;

/* Returns the installed libpfm4's name for a core type, or NULL. */
const char *libpfm_pmu(const struct x86_pmu *, int core_type);

/* Gives a typical machine of an unknown model the core types in the maps. */
void files_describe_core_types(struct x86_pmu *);

/* Whether the lookup's core type can count an event as it stands. */
bool catalogue_can_count(const struct lookup *, const struct x86_event *);

/* Asks each catalogue in turn. */
catalogue_finder catalogue_find;

#endif

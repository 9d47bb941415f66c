/* SPDX-License-Identifier: BSD-2-Clause */

/* A walk over the names of all events, which can pause after any of them. */

#ifndef PMCD_EVENTS_WALK_H
#define PMCD_EVENTS_WALK_H

#include "core/event_list.h"
#include "events/sysfs.h"

/* One event in a listing.  The strings last only for the visit. */
struct event_info {
	const char *name;
	const char *alias; /* or NULL */
	const char *kind;  /* as events.list gives it */
	const char *description;
	const struct event_spec *spec; /* what the name alone resolves to */
};

typedef void event_visitor(const struct event_info *, void *);

/*
 * A walk starts zeroed but for its first two members.  It points into no
 * catalogue, so it is safe, though not complete, if they are reloaded.
 */
struct walk {
	bool tracing; /* it includes the tracepoints */

	/* It is quick, but its names may repeat or lack descriptions. */
	bool names_only;

	size_t family, part, row;	   /* how far it has come */
	struct string_list folders, files; /* in a family from sysfs */
	event_visitor *visit;		   /* for the current step */
	void *argument;
};

/* Visits one name, or none, or with names_only some.  False means the end. */
bool walk_step(struct walk *, event_visitor *, void *);
void walk_free(struct walk *);

/*
 * Steps to the next entry of root/FOLDER/below, where below may be NULL, and
 * calls the function with it.  Returns as walk_step() does.
 */
bool walk_folders(struct walk *, enum sysfs_root, const char *below,
    void (*)(const struct walk *, const char *folder, const char *entry));

#endif

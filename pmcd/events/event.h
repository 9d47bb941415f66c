/* SPDX-License-Identifier: BSD-2-Clause */

/* The translation of the event names that users type into encodings. */

#ifndef PMCD_EVENTS_EVENT_H
#define PMCD_EVENTS_EVENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/fault.h"
#include "core/event_list.h"
#include "events/walk.h"

/*
 * Appends the events of one comma-separated list to an event_list that began
 * zeroed.  An event that is well known but absent here is no failure: it is
 * marked unsupported, as in a lenient list is any that another host might have.
 * With tracing false, tracepoints are refused as
 * FAULT_DENIED without showing which exist.  A failure leaves the list as it
 * was.
 */
int event_parse(
    struct event_list *, const char *, bool tracing, struct fault *);

/* The same for a formula's events: it makes no group, and inserts no leader. */
int event_parse_loose(
    struct event_list *, const char *, bool tracing, struct fault *);

/* How far event_parse_step() has come.  It starts zeroed. */
struct event_parser {
	unsigned reloads; /* data_file_reloads, when it began */
	size_t texts;	  /* how many have been begun */
	const char
	    *rest;     /* of the latest, from the current group or event on */
	size_t member; /* of that group */
	size_t item_first, event_first; /* where those two begin in the list */
	struct walk glob;
	bool loose;   /* as for event_parse_loose() */
	bool listing; /* the events will not be counted */
};

/*
 * Does a little of what event_parse() would do for each of an array of strings,
 * which may be NULL.  The list must begin empty, because the work starts again
 * if the event files are reloaded.  Returns 1 if there is more to do, 0 if not,
 * or -1.  Free both the parser and the list, even after a failure.
 */
int event_parse_step(struct event_parser *, struct event_list *,
    const json_t *texts, bool tracing, struct fault *);
void event_parser_free(struct event_parser *);

/*
 * Takes one step of a walk, as walk_step() does, but visits only an event whose
 * name or description matches the pattern, and resolves it first.  The pattern
 * is a glob, or else a substring; case is ignored; NULL matches all.
 */
bool event_list_step(
    struct walk *, const char *pattern, event_visitor *, void *);

/*
 * Sets the folder of the vendor's event files; until then there is none.  The
 * files are read when first needed, and again after each call of this.
 */
void event_set_folder(const char *);

/* The same, with a folder of the user's own, or "", whose files come first. */
void event_set_folders(const char *user_folder, const char *folder);

/* Returns the folder whose files come first, which is where new ones go. */
const char *event_first_folder(void);

/* Loads the host's files at once, so that their mistakes are known. */
void event_load_files(void);

/* Whether the folders hold any map. */
bool event_has_maps(void);

/* Whether no file is for the host.  If so, the fault names the cure. */
bool event_lacks_files(struct fault *);

/* Reads the files of every CPU, logs their mistakes, and fails if any has one.
 */
int event_check_files(void);

/* Returns the nth mistake in the files read so far, or NULL past the last. */
const char *event_problem(size_t);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_ANNOTATE_SOURCE_FILES_H
#define PMCCTL_ANNOTATE_SOURCE_FILES_H

#include "pmcctl/profile/profile.h"

struct source_files {
	struct profile *profile; /* which gets the notes */
	const char *folder;	 /* to look in first, or NULL */
	struct hash_table files; /* by path */
	const char *first_missing;
	size_t nmissing;
};

void source_files_init(struct source_files *, struct profile *, const char *);

/*
 * Returns a line without its indentation, or NULL if it cannot be had.  A file
 * that is newer than the object, which was built from it, gets a note.
 */
const char *source_line(struct source_files *, const struct object *,
    const char *path, uint32_t line);

/* Adds a note on the files that were not found, and frees the lines. */
void source_files_close(struct source_files *);

#endif

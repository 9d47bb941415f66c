/* SPDX-License-Identifier: BSD-2-Clause */

/* Where event files come from.  Any failure but a missing file is fatal. */

#ifndef PMCCTL_INSTALL_ORIGIN_H
#define PMCCTL_INSTALL_ORIGIN_H

#include <stdbool.h>
#include <stddef.h>

struct origin {
	const char *base; /* the folder or URL of a map, with a final slash */
	bool remote;
	const char *index; /* a URL below which folders are listed, or NULL */
};

/* Returns a file's bytes and a NUL, for free(3), or NULL if it is missing. */
char *origin_read(const struct origin *, const char *name, size_t *length);

/*
 * Calls back with the name of each event file in a folder, perhaps twice.  The
 * folder is "" or ends with a slash.  One that is missing has no files.
 */
void origin_list(const struct origin *, const char *folder,
    void (*)(void *, const char *name), void *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens the files that describe an object, if they can be shown to be of the
 * code that ran.  The caller ends with binary_close(), whatever the result.
 */

#ifndef PMCCTL_SYMBOL_OBJECT_FILES_H
#define PMCCTL_SYMBOL_OBJECT_FILES_H

#include "pmcctl/symbol/search.h"

/* How much a file says about its code. */
enum debug_level {
	HAS_NOTHING, /* there is no file */
	HAS_CODE,
	HAS_SYMBOLS,
	HAS_DWARF
};

/* The image may be NULL. */
enum debug_level debug_level(Elf *);

/*
 * Opens a program, a library or the vDSO.  Returns NULL, or else why it cannot,
 * in words that follow the path, such as "has been replaced".
 */
const char *object_open(
    struct binary *, struct profile *, const struct object *);

/*
 * Opens a separate debug file, or returns -1.  "itself" is from object_open(),
 * which may have failed.  The folder may be NULL.  No server is asked.
 */
int object_open_debug(struct binary *, const struct object *,
    const struct binary *itself, const char *debug_dir);

/* The same for a search, which may ask a server. */
int search_open_debug(
    struct binary *, const struct search *, const struct binary *itself);

/*
 * Opens the file in which dwz(1) put what the DWARF of several files shares.
 * Returns -1 if there is none, with a note if there should be.
 */
int search_open_shared(struct binary *, struct search *, const struct binary *);

/* Holds open the debug files that an object has in the root of a container. */
void object_hold_debug(struct object *, const struct binary *itself, int root);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens the files that describe an object, if they can be shown to be of the
 * code that ran.  The caller ends with binary_close(), whatever the result.
 */

#ifndef PMCCTL_SYMBOL_OBJECT_FILES_H
#define PMCCTL_SYMBOL_OBJECT_FILES_H

#include "pmcctl/symbol/binary.h"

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

#endif

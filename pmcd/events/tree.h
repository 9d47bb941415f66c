/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The trees of files in which a kernel describes its events.  A path is given
 * as up to three names, the unused ones NULL.  A name that holds a slash or
 * starts with a dot does not exist, so a client's text may be passed as it is
 * and cannot lead out of the tree.  Failures set errno.
 */

#ifndef PMCD_EVENTS_TREE_H
#define PMCD_EVENTS_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "events/string_list.h"

enum tree {
	TREE_PMUS,
	TREE_TRACEPOINTS,
	TREES
};

/* For tests: reads a tree from this folder, or with NULL the kernel's. */
void tree_set_root(enum tree, const char *);

/* The text loses its last newline.  One that does not fit is EFBIG. */
int tree_read(enum tree, const char *, const char *, const char *, char *text,
    size_t size);
int tree_read_number(
    enum tree, const char *, const char *, const char *, uint64_t *);

/* In natural order.  After a failure the list is empty. */
int tree_list(enum tree, const char *, const char *, struct string_list *);

/* Whether errno means only that there is no such file. */
bool tree_absent(void);

/* Each OS has this.  Opens a file or folder by its path within a tree. */
int os_open_in_tree(enum tree, const char *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SYMBOL_BINARY_H
#define PMCCTL_SYMBOL_BINARY_H

#include <sys/stat.h>

#include <gelf.h>

#include "pmcctl/profile/profile.h"

#define BUILD_ID_MAX 64 /* bytes; a longer one counts as none */

struct binary {
	int fd;
	struct stat st;
	Elf *elf;
	char build_id[2 * BUILD_ID_MAX + 1]; /* in hex, or "" */
};

/*
 * Opens a path that another user may have chosen, if it is a regular file.
 * Returns the descriptor, or -1 with errno set.
 */
int open_regular(const char *path, int flags, struct stat *);

/* These return -1 with errno set.  The second takes the descriptor. */
int binary_open(struct binary *, const char *path);
int binary_adopt(struct binary *, int fd);
void binary_close(struct binary *);

/* Whether a file has the object's size and time. */
bool binary_unchanged(const struct object *, const struct stat *);

#endif

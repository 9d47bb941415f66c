/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reaches the files and the memory of another process.  The process may be a
 * stranger's, so any path that it gives may lead anywhere.
 */

#ifndef PMCCTL_BASE_OS_FILES_H
#define PMCCTL_BASE_OS_FILES_H

#include <sys/types.h>
#include <sys/stat.h>

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Opens a path for reading only if it is a regular file, as merely opening a
 * device can have effects.  With a root other than AT_FDCWD, the path and its
 * links are resolved within that folder.  Returns -1 with errno set.
 */
int os_open_regular(int root, const char *path, int flags, struct stat *);

/* Returns a process's root folder, AT_FDCWD if it is ours, or -1. */
int os_open_root(pid_t);

/* Opens a folder in a root that is not AT_FDCWD, to serve as a root itself. */
int os_open_folder(int root, const char *path);

/*
 * Calls back with paths that may lead to the file that a process has mapped at
 * an address under a name, even if it has been deleted.  It stops at true.
 */
bool os_each_link(pid_t, uint64_t address, const char *name,
    bool (*)(void *, const char *path), void *);

struct os_mapping {
	uint64_t start, end, offset, inode;
	char path[PATH_MAX];
};

/* Finds the first mapping of a file that ends above an address, or returns -1.
 */
int os_mapping_from(pid_t, uint64_t address, struct os_mapping *);

/* Returns -1 unless it could read all of it. */
int os_read_memory(pid_t, uint64_t address, void *, size_t);

/* Returns a copy of a file in memory, with its size and times, or -1. */
int os_copy_file(int fd, const struct stat *);

/* Returns a path at which we can open that file again, for free(3), or NULL. */
char *os_visible_path(int fd);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Folders of vendors' event files, which pmcctl installs and the daemon reads.
 * Failures set errno.
 */

#ifndef PROTO_EVENT_FOLDER_H
#define PROTO_EVENT_FOLDER_H

#include <dirent.h>
#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

#define PROTO_FILE_MAX (64 << 20) /* bytes; Intel's largest have about 5 MB */

/*
 * Where a map may be within a folder, in order of priority, and then NULL.  The
 * first is "", the folder itself, and the others end with a slash.
 */
extern const char *const proto_folder_places[];

/* Gives the folder of this user's own files.  Root has none. */
bool proto_folder_of_user(char path[PATH_MAX]);

/* Fails if a path does not exist, or with EXDEV if it leads out by a link. */
int proto_folder_holds(const char *folder, const char *path);

/* Whether this names a file of events or metrics in one of Linux's folders. */
bool proto_folder_is_event_file(const char *name);

/* Lists those files in order, and returns as scandir(3) does. */
int proto_folder_list(const char *folder, struct dirent ***);

/* Returns a regular file's bytes and a NUL, for free(3), or NULL. */
char *proto_folder_read(const char *path, size_t *length);

/*
 * Loads a JSON file, with Jansson's flags.  If it cannot be read at all, the
 * error has the reason and its line is 0.
 */
json_t *proto_folder_load(const char *path, size_t flags, json_error_t *);

/* Like strerror(3), with the meanings that these functions give to errno. */
const char *proto_folder_error(int);

#endif

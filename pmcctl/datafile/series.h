/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The files of record --switch-output.  Each has the output's name, a dot, and
 * the time of its start in UTC, so that names sort by age.
 */

#ifndef PMCCTL_DATAFILE_SERIES_H
#define PMCCTL_DATAFILE_SERIES_H

#include <stddef.h>

/* Starts zeroed. */
struct path_list {
	char **items;
	size_t count;
};

void path_list_add(struct path_list *, const char *);
void path_list_free(struct path_list *);

/*
 * Returns the path of a file that starts now, for free(3).  It sorts after all
 * that this process was given before, even within one hundredth of a second.
 */
char *series_next_path(const char *output);

/* Adds the files of every series in a folder.  Returns -1 with errno. */
int series_list_folder(struct path_list *, const char *folder);

/* Dies unless there is room for a file that is worth starting. */
void series_require_room(const char *output);

/* Removes the oldest files but "current", until at most so many are left. */
void series_prune(const char *output, const char *current, size_t most);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* Counts the daemon's descriptors on Linux. */

#include <sys/stat.h>

#include <dirent.h>
#include <stddef.h>

#include "os/descriptors.h"

#define FOLDER "/proc/self/fd"

/* Since Linux 6.2 the folder's size is the count, which saves listing it. */
long
descriptors_count(void)
{
	const struct dirent *entry;
	long count = -1; /* leaves out the listing's own descriptor */
	struct stat st;
	DIR *folder;

	if (stat(FOLDER, &st) == 0 && st.st_size > 0)
		return ((long)st.st_size);
	if ((folder = opendir(FOLDER)) == NULL)
		return (-1);
	while ((entry = readdir(folder)) != NULL)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return (count);
}

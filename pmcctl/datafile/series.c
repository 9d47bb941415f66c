/* SPDX-License-Identifier: BSD-2-Clause */

/* Names, lists and removes the files of a recording that switches output. */

#include <sys/param.h>
#include <sys/statvfs.h>

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/datafile/series.h"

/* As in perf, a name ends with the date and the time, in hundredths. */
#define SUFFIX_LEN (sizeof(".YYYYmmddHHMMSScc") - 1)

/* With less, a stream of tiny files would push the good ones out. */
#define ROOM_MIN (1024 * 1024)

void
path_list_add(struct path_list *list, const char *path)
{
	list->items = grow(list->items, list->count, sizeof(*list->items));
	list->items[list->count++] = must(strdup(path));
}

void
path_list_free(struct path_list *list)
{
	while (list->count > 0)
		free(list->items[--list->count]);
	free(list->items);
	list->items = NULL;
}

char *
series_next_path(const char *output)
{
	static int64_t last;
	int64_t now = last = MAX(realtime_ns(), last + 10 * NS_PER_MS);
	time_t seconds = (time_t)(now / NS_PER_S);
	char stamp[32] = "";
	struct tm tm;

	if (gmtime_r(&seconds, &tm) != NULL)
		strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", &tm);
	return (formatted("%s.%s%02d", output, stamp,
	    (int)(now % NS_PER_S / (10 * NS_PER_MS))));
}

/* With no stem, the name may be of any series. */
static bool
is_in_series(const char *name, const char *stem)
{
	size_t len = strlen(name), stem_len = len - SUFFIX_LEN;

	if (len < SUFFIX_LEN || name[stem_len] != '.' ||
	    strspn(name + stem_len + 1, "0123456789") != SUFFIX_LEN - 1)
		return (false);
	return (stem == NULL ||
	    (strlen(stem) == stem_len && strncmp(name, stem, stem_len) == 0));
}

static int
compare_paths(const void *left, const void *right)
{
	return (strcmp(*(char *const *)left, *(char *const *)right));
}

static int
list_series(struct path_list *list, const char *folder, const char *stem)
{
	const char *slash = *last_component(folder) != '\0' ? "/" : "";
	DIR *dir = opendir(folder);
	const struct dirent *entry;

	if (dir == NULL)
		return (-1);
	while ((entry = readdir(dir)) != NULL) {
		char *path;

		if (!is_in_series(entry->d_name, stem))
			continue;
		path = formatted("%s%s%s", folder, slash, entry->d_name);
		path_list_add(list, path);
		free(path);
	}
	closedir(dir);
	return (0);
}

int
series_list_folder(struct path_list *list, const char *folder)
{
	return (list_series(list, folder, NULL));
}

static char *
folder_of(const char *path)
{
	size_t len = (size_t)(last_component(path) - path);

	return (must(len > 0 ? strndup(path, len) : strdup(".")));
}

/* Other troubles are reported when the file is made. */
void
series_require_room(const char *output)
{
	char *folder = folder_of(output);
	struct statvfs fs;
	bool full = statvfs(folder, &fs) == 0 && fs.f_blocks > 0 &&
	    (uint64_t)fs.f_bavail * fs.f_frsize < ROOM_MIN;

	free(folder);
	if (full)
		die("cannot start a file of %s: its disk has under 1 MiB free",
		    output);
}

void
series_prune(const char *output, const char *current, size_t most)
{
	char *folder = folder_of(output);
	struct path_list files = { 0 };
	size_t left;

	if (list_series(&files, folder, last_component(output)) == -1)
		complain("cannot look for old profiles in %s: %s", folder,
		    strerror(errno));
	sort(files.items, files.count, sizeof(*files.items), compare_paths);
	left = files.count;
	for (size_t i = 0; i < files.count && left > most; i++) {
		const char *path = files.items[i];

		if (strcmp(last_component(path), last_component(current)) == 0)
			continue;
		if (unlink(path) == -1 && errno != ENOENT)
			complain("cannot remove %s: %s", path, strerror(errno));
		left--;
	}
	path_list_free(&files);
	free(folder);
}

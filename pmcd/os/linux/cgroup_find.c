/* SPDX-License-Identifier: BSD-2-Clause */

/* The cgroups that match a pattern, and word of when those may have changed. */

#include <sys/inotify.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "os/linux/cgroup_root.h"

#define MATCHES_MAX 8192

struct search {
	int notifier;
	struct cgroup_matches *matches;
	struct fault *fault;
	char path[PATH_MAX];
};

int
cgroup_notifier(struct fault *fault)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (fd == -1)
		return (fail(fault, FAULT_RESOURCES,
		    "cannot watch for cgroups: %s; raise fs.inotify.max_user_instances",
		    strerror(errno)));
	return (fd);
}

static int
add_match(struct search *search, int dir)
{
	struct cgroup_matches *matches = search->matches;
	struct cgroup_match *list;
	struct stat st;

	if (fstat(dir, &st) == -1)
		return (errno == ENOMEM ? fail_memory(search->fault) : 0);
	if (matches->count == MATCHES_MAX)
		return (fail(search->fault, FAULT_LIMIT,
		    "over %d cgroups match; narrow the pattern", MATCHES_MAX));
	if ((list = reallocarray(
		 matches->list, matches->count + 1, sizeof(*list))) == NULL)
		return (fail_memory(search->fault));
	matches->list = list;
	list[matches->count].id = st.st_ino;
	list[matches->count].path =
	    strdup(search->path[0] != '\0' ? search->path + 1 : "/");
	if (list[matches->count].path == NULL)
		return (fail_memory(search->fault));
	matches->count++;
	return (0);
}

/* A folder is watched before it is listed, so that no change slips between. */
static DIR *
watch_and_list(struct search *search, int dir)
{
	char path[32];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", dir);
	if (inotify_add_watch(search->notifier, path,
		IN_CREATE | IN_DELETE | IN_MOVE) != -1 &&
	    (folder = fdopendir(dir)) != NULL)
		return (folder);
	fault_set(search->fault, FAULT_RESOURCES,
	    "cannot watch for cgroups: %s", strerror(errno));
	close(dir);
	return (NULL);
}

/* Consumes the folder.  It recurses once for each part of the pattern. */
static int
descend(struct search *search, int dir, const char *pattern)
{
	size_t len, depth = strlen(search->path);
	const struct dirent *entry;
	char part[NAME_MAX + 1];
	int result = 0;
	DIR *folder;

	pattern += strspn(pattern, "/");
	if ((len = strcspn(pattern, "/")) == 0) {
		result = add_match(search, dir);
		close(dir);
		return (result);
	}
	snprintf(part, sizeof(part), "%.*s", (int)len, pattern);
	if ((folder = watch_and_list(search, dir)) == NULL)
		return (-1);
	while (result == 0 && (errno = 0, entry = readdir(folder)) != NULL) {
		const char *name = entry->d_name;
		int child;

		/* Backslashes are not special, as systemd's names hold them. */
		if (entry->d_type != DT_DIR || strcmp(name, ".") == 0 ||
		    strcmp(name, "..") == 0 ||
		    fnmatch(part, name, FNM_NOESCAPE) != 0 ||
		    snprintf(search->path + depth, PATH_MAX - depth, "/%s",
			name) >= (int)(PATH_MAX - depth))
			continue;
		if ((child = openat(
			 dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) != -1)
			result = descend(search, child, pattern + len);
		else if (errno != ENOENT && errno != ENODEV)
			result = fail(search->fault, FAULT_RESOURCES,
			    "cannot open cgroup %.200s: %s", search->path,
			    strerror(errno));
	}
	if (result == 0 && errno == ENOMEM)
		result = fail_memory(search->fault);
	closedir(folder);
	return (result);
}

static int
compare_paths(const void *a, const void *b)
{
	return (strcmp(((const struct cgroup_match *)a)->path,
	    ((const struct cgroup_match *)b)->path));
}

int
cgroup_find(const char *pattern, int notifier, struct cgroup_matches *matches,
    struct fault *fault)
{
	struct search search = { notifier, matches, fault, "" };
	char news[4096];
	int root;

	*matches = (struct cgroup_matches){ NULL, 0 };
	for (int i = 0; i < 256 && read(notifier, news, sizeof(news)) > 0; i++)
		continue;
	if ((root = cgroup_root(fault)) == -1)
		return (-1);
	if (descend(&search, root, pattern) == -1) {
		cgroup_matches_free(matches);
		return (-1);
	}
	if (matches->count > 0)
		qsort(matches->list, matches->count, sizeof(*matches->list),
		    compare_paths);
	return (0);
}

void
cgroup_matches_free(struct cgroup_matches *matches)
{
	while (matches->count > 0)
		free(matches->list[--matches->count].path);
	free(matches->list);
	matches->list = NULL;
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Replaces installed event files at one stroke. */

#include <sys/file.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/install/store.h"

#define HIDDEN ".pmcctl-"
#define NEW_LINK HIDDEN "link"
#define OPEN_FOLDERS 8 /* for nftw(3) */

const char *const store_kind_names[STORE_KINDS] = { "perfmon", "x86", "arm64" };

static char top[PATH_MAX];
static int top_fd = -1;
static bool committed;

static _Noreturn void
fail_on(const char *path)
{
	die("cannot write %s: %s", path, strerror(errno));
}

/* Makes each folder that a slash follows. */
static void
make_folders(char *path)
{
	for (char *at = path; (at = strchr(at + 1, '/')) != NULL;) {
		*at = '\0';
		if (mkdir(path, 0755) == -1 && errno != EEXIST)
			fail_on(path);
		*at = '/';
	}
}

static bool
is_linked(const char *name)
{
	for (int kind = 0; kind < STORE_KINDS; kind++) {
		char target[PATH_MAX] = "";

		if (readlinkat(top_fd, store_kind_names[kind], target,
			sizeof(target) - 1) != -1 &&
		    strcmp(target, name) == 0)
			return (true);
	}
	return (false);
}

static int
remove_entry(const char *path, const struct stat *st, int type, struct FTW *at)
{
	(void)st, (void)type, (void)at;
	return (remove(path));
}

static void
remove_unlinked(void)
{
	DIR *folder = opendir(top);
	const struct dirent *entry;
	char path[2 * PATH_MAX];

	while (folder != NULL && (entry = readdir(folder)) != NULL) {
		if (strncmp(entry->d_name, HIDDEN, strlen(HIDDEN)) != 0 ||
		    is_linked(entry->d_name))
			continue;
		snprintf(path, sizeof(path), "%s/%s", top, entry->d_name);
		if (nftw(path, remove_entry, OPEN_FOLDERS,
			FTW_DEPTH | FTW_PHYS) != 0)
			complain("cannot remove %s: %s", path, strerror(errno));
	}
	if (folder != NULL)
		closedir(folder);
}

static void
finish(void)
{
	remove_unlinked();
	if (!committed)
		complain("the files in %s are as they were", top);
}

void
store_open(const char *folder)
{
	char path[PATH_MAX + 1];

	/* Every user's private daemon reads what root installs. */
	umask(022);
	strlcpy(top, folder, sizeof(top));
	snprintf(path, sizeof(path), "%s/", top);
	make_folders(path);
	if ((top_fd = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1)
		fail_on(top);
	if (flock(top_fd, LOCK_EX | LOCK_NB) == -1)
		die("cannot lock %s: %s; another pmcctl may be installing there",
		    top, strerror(errno));
	remove_unlinked();
	atexit(finish);
}

char *
store_stage(void)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/" HIDDEN "XXXXXX", top);
	if (mkdtemp(path) == NULL || chmod(path, 0755) == -1)
		fail_on(top);
	return (must(strdup(path)));
}

void
store_write(
    const char *stage, const char *name, const char *text, size_t length)
{
	char *path = formatted("%s/%s", stage, name);
	FILE *file;

	make_folders(path);
	if ((file = fopen(path, "we")) == NULL ||
	    fwrite(text, 1, length, file) != length || fclose(file) != 0)
		fail_on(path);
	free(path);
}

bool
store_is_staged(const char *stage, const char *name)
{
	char *path = formatted("%s/%s", stage, name);
	bool exists = access(path, F_OK) == 0;

	free(path);
	return (exists);
}

char *
store_installed_path(enum store_kind kind, const char *name)
{
	return (formatted("%s/%s/%s", top, store_kind_names[kind], name));
}

bool
store_is_installed(enum store_kind kind, const char *name)
{
	char *path = store_installed_path(kind, name);
	bool exists = access(path, F_OK) == 0;

	free(path);
	return (exists);
}

static int
sync_entry(const char *path, const struct stat *st, int type, struct FTW *at)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), result;

	(void)st, (void)type, (void)at;
	if (fd == -1)
		return (-1);
	result = fsync(fd);
	close(fd);
	return (result);
}

/* After a power cut, a link must not lead to files that were never written. */
static void
prepare(const char *name, const char *stage)
{
	struct stat st;

	if (fstatat(top_fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !S_ISLNK(st.st_mode))
		die("%s/%s was not installed by pmcctl; move it away first",
		    top, name);
	if (nftw(stage, sync_entry, OPEN_FOLDERS, FTW_PHYS) != 0)
		fail_on(stage);
}

void
store_commit(char *const stages[STORE_KINDS])
{
	for (int kind = 0; kind < STORE_KINDS; kind++)
		if (stages[kind] != NULL)
			prepare(store_kind_names[kind], stages[kind]);
	for (int kind = 0; kind < STORE_KINDS; kind++) {
		if (stages[kind] == NULL)
			continue;
		if (symlinkat(last_component(stages[kind]), top_fd, NEW_LINK) ==
			-1 ||
		    renameat(
			top_fd, NEW_LINK, top_fd, store_kind_names[kind]) == -1)
			fail_on(top);
		committed = true;
	}
	if (fsync(top_fd) == -1)
		fail_on(top);
}

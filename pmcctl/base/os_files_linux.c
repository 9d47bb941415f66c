/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements os_files.h for Linux, by way of /proc. */

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include <linux/openat2.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os_files.h"
#include "pmcctl/base/util.h"

#define PROC_PATH_SIZE 96
#define DESCRIPTORS_MAX 4096 /* that are looked through in one process */
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static int
open_within(int root, const char *path, int flags)
{
	struct open_how how = { .flags = (uint64_t)flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd;

	if (root == AT_FDCWD)
		return (open(path, flags));
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	/* Before Linux 5.6, and where seccomp forbids it, links can lead out.
	 */
	if (fd == -1 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		fd = openat(root, path + strspn(path, "/"), flags);
	return (fd);
}

static bool
is_regular(int fd, struct stat *st)
{
	errno = EINVAL;
	return (fstat(fd, st) == 0 && S_ISREG(st->st_mode));
}

/* O_PATH pins what the path leads to without opening it. */
int
os_open_regular(int root, const char *path, int flags, struct stat *st)
{
	int pinned = open_within(root, path, O_PATH | O_CLOEXEC | flags);
	char again[PROC_PATH_SIZE];
	int fd = -1;

	if (pinned == -1)
		return (-1);
	snprintf(again, sizeof(again), "/proc/self/fd/%d", pinned);
	if (is_regular(pinned, st) && (fd = open(again, READ_FLAGS)) == -1 &&
	    errno == ENOENT)
		fd = open_within(root, path, READ_FLAGS | flags); /* no /proc */
	close(pinned);
	if (fd == -1 || is_regular(fd, st))
		return (fd);
	close(fd);
	return (-1);
}

static bool
same_file(const struct stat *a, const struct stat *b)
{
	return (a->st_dev == b->st_dev && a->st_ino == b->st_ino);
}

static bool
shares(pid_t pid, const char *link)
{
	char its_path[PROC_PATH_SIZE], our_path[PROC_PATH_SIZE];
	struct stat its, ours;

	snprintf(its_path, sizeof(its_path), "/proc/%d/%s", pid, link);
	snprintf(our_path, sizeof(our_path), "/proc/self/%s", link);
	return (stat(its_path, &its) == 0 && stat(our_path, &ours) == 0 &&
	    same_file(&its, &ours));
}

int
os_open_root(pid_t pid)
{
	char path[PROC_PATH_SIZE];

	if (shares(pid, "root") && shares(pid, "ns/mnt"))
		return (AT_FDCWD);
	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return (open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

int
os_open_folder(int root, const char *path)
{
	return (open_within(root, path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

static bool
each_descriptor(
    pid_t pid, const char *name, bool (*take)(void *, const char *), void *arg)
{
	char *path = formatted("/proc/%d/fd", pid), target[PATH_MAX];
	DIR *folder = opendir(path);
	const struct dirent *entry;
	bool taken = false;

	free(path);
	if (folder == NULL)
		return (false);
	name = last_component(name);
	for (int n = 0;
	     !taken && n < DESCRIPTORS_MAX && (entry = readdir(folder)) != NULL;
	     n++) {
		ssize_t len = readlinkat(
		    dirfd(folder), entry->d_name, target, sizeof(target) - 1);

		target[len > 0 ? len : 0] = '\0';
		if (strncmp(last_component(target), name, strlen(name)) != 0)
			continue;
		path = formatted("/proc/%d/fd/%s", pid, entry->d_name);
		taken = take(arg, path);
		free(path);
	}
	closedir(folder);
	return (taken);
}

/* Only root may follow the links in map_files, so the others are tried too. */
bool
os_each_link(pid_t pid, uint64_t address, const char *name,
    bool (*take)(void *, const char *), void *arg)
{
	char path[PROC_PATH_SIZE];
	struct os_mapping mapping;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (take(arg, path))
		return (true);
	if (os_mapping_from(pid, address, &mapping) == 0) {
		snprintf(path, sizeof(path),
		    "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
		    mapping.start, mapping.end);
		if (take(arg, path))
			return (true);
	}
	return (each_descriptor(pid, name, take, arg));
}

/* A line is "START-END MODE OFFSET DEVICE INODE PATH". */
static bool
parse_mapping(char *line, struct os_mapping *mapping)
{
	mapping->start = strtoull(line, &line, 16);
	if (*line != '-')
		return (false);
	mapping->end = strtoull(line + 1, &line, 16);
	if (*line != ' ' || (line = strchr(line + 1, ' ')) == NULL)
		return (false);
	mapping->offset = strtoull(line, &line, 16);
	if (*line != ' ' || (line = strchr(line + 1, ' ')) == NULL)
		return (false);
	mapping->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	strlcpy(mapping->path, line, sizeof(mapping->path));
	return (*line == '/');
}

int
os_mapping_from(pid_t pid, uint64_t address, struct os_mapping *mapping)
{
	char path[PROC_PATH_SIZE], *line = NULL;
	size_t size = 0;
	bool found = false;
	FILE *in;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	if ((in = fopen(path, "re")) == NULL)
		return (-1);
	while (!found && getline(&line, &size, in) > 0)
		found = parse_mapping(line, mapping) && mapping->end > address;
	free(line);
	fclose(in);
	return (found ? 0 : -1);
}

int
os_read_memory(pid_t pid, uint64_t address, void *buffer, size_t size)
{
	char path[PROC_PATH_SIZE];
	ssize_t got;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	if ((fd = open(path, O_RDONLY | O_CLOEXEC)) == -1)
		return (-1);
	got = pread(fd, buffer, size, (off_t)address);
	close(fd);
	return (got == (ssize_t)size ? 0 : -1);
}

int
os_copy_file(int fd, const struct stat *st)
{
	struct timespec times[] = { st->st_atim, st->st_mtim };
	int copy = memfd_create("pmcd-copy", MFD_CLOEXEC);
	off_t at = 0;

	if (copy == -1 ||
	    (sendfile(copy, fd, &at, (size_t)st->st_size) == st->st_size &&
		futimens(copy, times) == 0))
		return (copy);
	close(copy);
	return (-1);
}

char *
os_visible_path(int fd)
{
	char link[PROC_PATH_SIZE], *path;
	struct stat held, named;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	path = realpath(link, NULL);
	if (path != NULL && fstat(fd, &held) == 0 && stat(path, &named) == 0 &&
	    same_file(&held, &named))
		return (path);
	free(path);
	return (NULL);
}

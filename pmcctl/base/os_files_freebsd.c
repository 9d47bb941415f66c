/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements os_files.h for FreeBSD.  Its kernel gives paths from the reader's
 * root, even for a jail, and has no way to open a file that has been deleted.
 */

#include <sys/param.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "pmcctl/base/os_files.h"

int
os_open_regular(int root __unused, const char *path, int flags, struct stat *st)
{
	int fd;

	if (stat(path, st) == -1)
		return (-1);
	if (S_ISREG(st->st_mode)) {
		fd = open(
		    path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
		if (fd == -1 || (fstat(fd, st) == 0 && S_ISREG(st->st_mode)))
			return (fd);
		close(fd);
	}
	errno = EINVAL;
	return (-1);
}

int
os_open_root(pid_t pid __unused)
{
	return (AT_FDCWD);
}

int
os_open_folder(int root __unused, const char *path __unused)
{
	return (-1);
}

bool
os_each_link(pid_t pid __unused, uint64_t address __unused,
    const char *name __unused, bool (*take)(void *, const char *) __unused,
    void *arg __unused)
{
	return (false);
}

int
os_mapping_from(pid_t pid __unused, uint64_t address __unused,
    struct os_mapping *mapping __unused)
{
	return (-1);
}

/* Only a debugger that has stopped a process can read it. */
int
os_read_memory(pid_t pid __unused, uint64_t address __unused,
    void *buffer __unused, size_t size __unused)
{
	return (-1);
}

int
os_copy_file(int fd __unused, const struct stat *st __unused)
{
	return (-1);
}

char *
os_visible_path(int fd __unused)
{
	return (NULL);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads files and lists folders below the roots of sysfs and tracefs. */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "events/syntax.h"
#include "events/sysfs.h"

static const char *roots[SYSFS_ROOTS];

void
sysfs_set_root(enum sysfs_root root, const char *path)
{
	roots[root] = path;
}

bool
sysfs_absent(void)
{
	return (errno == ENOENT || errno == ENOTDIR || errno == EISDIR ||
	    errno == ENAMETOOLONG);
}

static int
open_path(enum sysfs_root root, const char *a, const char *b, const char *c)
{
	const char *const names[] = { a, b, c };
	char path[PATH_MAX];

	strlcpy(path, roots[root] != NULL ? roots[root] : ".", sizeof(path));
	for (int i = 0; i < 3 && names[i] != NULL; i++) {
		strlcat(path, "/", sizeof(path));
		if (names[i][0] == '.' || names[i][0] == '\0' ||
		    strchr(names[i], '/') != NULL ||
		    strlcat(path, names[i], sizeof(path)) >= sizeof(path)) {
			errno = ENOENT;
			return (-1);
		}
	}
	return (roots[root] != NULL ? open(path, O_RDONLY | O_CLOEXEC) :
				      sysfs_open(root, path));
}

/* Callers take any failure for a missing file, so a shortage is noted here. */
static int
failure(int error)
{
	errno = error;
	fault_note_errno();
	return (-1);
}

int
sysfs_read(enum sysfs_root root, const char *a, const char *b, const char *c,
    char *text, size_t size)
{
	int fd = open_path(root, a, b, c), error;
	ssize_t length;

	if (fd == -1)
		return (failure(errno));
	length = read(fd, text, size);
	error = length == -1 ? errno : EFBIG;
	close(fd);
	if (length == -1 || (size_t)length == size)
		return (failure(error));
	text[length - (length > 0 && text[length - 1] == '\n')] = '\0';
	return (0);
}

int
sysfs_read_number(enum sysfs_root root, const char *a, const char *b,
    const char *c, uint64_t *number)
{
	char text[32];

	if (sysfs_read(root, a, b, c, text, sizeof(text)) == -1)
		return (-1);
	if (syntax_number(text, number))
		return (0);
	errno = EINVAL;
	return (-1);
}

static int
compare(const void *a, const void *b)
{
	return (strverscmp(*(char *const *)a, *(char *const *)b));
}

int
sysfs_list(enum sysfs_root root, const char *a, const char *b,
    struct string_list *list)
{
	int fd = open_path(root, a, b, NULL), error = 0;
	const struct dirent *entry;
	DIR *folder;

	*list = (struct string_list){ 0 };
	if (fd == -1)
		return (failure(errno));
	if ((folder = fdopendir(fd)) == NULL) {
		error = errno;
		close(fd);
		return (failure(error));
	}
	while (error == 0 && (errno = 0, entry = readdir(folder)) != NULL)
		if (entry->d_name[0] != '.' &&
		    string_list_add(list, entry->d_name) == -1)
			error = ENOMEM;
	if (error == 0)
		error = errno;
	closedir(folder);
	if (error != 0) {
		string_list_free(list);
		return (failure(error));
	}
	if (list->count > 0)
		qsort(list->items, list->count, sizeof(*list->items), compare);
	return (0);
}

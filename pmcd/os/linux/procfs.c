/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads small files in /proc and /sys, and parses a task's status file. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/procfs.h"

int
procfs_read(int dir, const char *path, char *text, size_t size)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC), error;
	ssize_t len;

	if (fd == -1)
		return (-1);
	len = read(fd, text, size - 1);
	error = errno;
	close(fd);
	errno = error;
	if (len == -1)
		return (-1);
	text[len] = '\0';
	return (0);
}

long
procfs_number(const char *path, long fallback)
{
	char text[32], *end;
	long number;

	if (procfs_read(AT_FDCWD, path, text, sizeof(text)) == -1)
		return (fallback);
	number = strtol(text, &end, 10);
	return (end == text ? fallback : number);
}

/* Returns the text after "key:", or NULL if the line has another key. */
static char *
value_of(char *line, const char *key)
{
	size_t len = strlen(key);

	if (strncmp(line, key, len) != 0 || line[len] != ':')
		return (NULL);
	return (line + len + 1 + strspn(line + len + 1, "\t "));
}

/* Returns 1 for a line that an access decision cannot do without. */
static int
parse_line(char *line, struct task_status *status)
{
	char *p;

	if ((p = value_of(line, "State")) != NULL) {
		status->state = *p;
	} else if ((p = value_of(line, "Tgid")) != NULL) {
		status->tgid = (pid_t)strtol(p, NULL, 10);
	} else if ((p = value_of(line, "Uid")) != NULL) {
		for (int i = 0; i < 3; i++)
			status->uids[i] = (uid_t)strtoul(p, &p, 10);
		return (1);
	} else if ((p = value_of(line, "Gid")) != NULL) {
		for (int i = 0; i < 3; i++)
			status->gids[i] = (gid_t)strtoul(p, &p, 10);
		return (1);
	} else if ((p = value_of(line, "CapPrm")) != NULL) {
		status->capabilities = strtoull(p, NULL, 16);
		return (1);
	} else if ((p = value_of(line, "CapBnd")) != NULL) {
		status->bounding_set = strtoull(p, NULL, 16);
	} else if ((p = value_of(line, "NSpid")) != NULL) {
		while (*p != '\n' && status->levels < PROCFS_PID_LEVELS)
			status->ids[status->levels++] =
			    (pid_t)strtol(p, &p, 10);
	} else if ((p = value_of(line, "Seccomp")) != NULL) {
		status->seccomp = (int)strtol(p, NULL, 10);
	}
	return (0);
}

int
procfs_status(int dir, const char *path, struct task_status *status)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	int essentials = 0, error = ESRCH;
	char *line = NULL;
	size_t size = 0;
	struct stat st;
	FILE *file;

	if (fd == -1)
		return (-1);
	if ((file = fdopen(fd, "r")) == NULL) {
		close(fd);
		errno = ENOMEM;
		return (-1);
	}
	memset(status, 0, sizeof(*status));
	/* It is read by lines, as the list of groups can be of any length. */
	while (getline(&line, &size, file) > 0)
		essentials += parse_line(line, status);
	if (!feof(file) || fstat(fd, &st) == -1) {
		error = errno;
	} else if (essentials == 3) {
		status->file_owner = st.st_uid;
		error = 0;
	}
	free(line);
	fclose(file);
	errno = error;
	return (error == 0 ? 0 : -1);
}

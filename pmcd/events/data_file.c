/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens the files that define events and metrics, and records mistakes. */

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "events/data_file.h"

#define PROBLEMS_MAX 32

unsigned data_file_reloads;

FILE *
data_file_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat st;
	FILE *file;

	if (fd == -1)
		return (NULL);
	/* Reading anything else could block the daemon. */
	errno = EINVAL;
	if (fstat(fd, &st) == -1 || !S_ISREG(st.st_mode) ||
	    (file = fdopen(fd, "r")) == NULL) {
		close(fd);
		return (NULL);
	}
	return (file);
}

void
data_file_report(struct string_list *problems, const char *problem)
{
	if (problems->count == PROBLEMS_MAX)
		return;
	if (problems->count == PROBLEMS_MAX - 1)
		problem = "the files have more mistakes than these";
	log_warn("%s", problem);
	(void)string_list_add(problems, problem);
}

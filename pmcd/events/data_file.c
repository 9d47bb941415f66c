/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens the files that define events and metrics, and records mistakes. */

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "events/data_file.h"
#include "proto/event_folder.h"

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

json_t *
data_file_json(const char *path, size_t flags, struct fault *fault)
{
	json_error_t error;
	json_t *root = proto_folder_load(path, flags, &error);

	if (root == NULL && error.line <= 0)
		fault_set(fault, fault_of_errno(FAULT_BAD_EVENT), "%s: %s",
		    path, error.text);
	else if (root == NULL)
		fault_set(fault, fault_of_errno(FAULT_BAD_EVENT),
		    "%s:%d:%d: %s", path, error.line, error.column, error.text);
	return (root);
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

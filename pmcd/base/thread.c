/* SPDX-License-Identifier: BSD-2-Clause */

/* Starts a thread in a way that does not disturb the loop. */

#include <sys/resource.h>

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/thread.h"

#define DESCRIPTORS_EXPECTED 32768

/*
 * Once threads share the table of descriptors, Linux pauses for milliseconds
 * whenever it has to enlarge it.  So it is enlarged beforehand.
 */
static void
enlarge_descriptor_table(void)
{
	struct rlimit files;
	int fd;

	if (getrlimit(RLIMIT_NOFILE, &files) == -1)
		return;
	if (files.rlim_cur > DESCRIPTORS_EXPECTED)
		files.rlim_cur = DESCRIPTORS_EXPECTED;
	fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)files.rlim_cur - 1);
	if (fd != -1)
		close(fd);
}

int
thread_start(pthread_t *thread, void *(*run)(void *))
{
	sigset_t all, before;
	int error;

	enlarge_descriptor_table();
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, run, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return (error);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Closes descriptors on a second thread, which is started at the first use, so
 * that a slow close does not hold up the event loop.
 */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "source/perf/deferred_close.h"

/* The threads share only this pipe, which carries descriptor numbers. */
static int queue[2];

static void *
run(void *arg)
{
	int fd;

	while (read(queue[0], &fd, sizeof(fd)) == sizeof(fd))
		close(fd);
	return (arg);
}

static bool
start(void)
{
	sigset_t all, mask;
	pthread_t thread;
	bool started;

	if (pipe2(queue, O_CLOEXEC) == -1)
		return (false);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	started = fcntl(queue[1], F_SETFL, O_NONBLOCK) == 0 &&
	    pthread_create(&thread, NULL, run, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (started) {
		pthread_detach(thread);
	} else {
		close(queue[0]);
		close(queue[1]);
	}
	return (started);
}

void
deferred_close(int fd)
{
	static bool started;

	started = started || start();
	if (!started || write(queue[1], &fd, sizeof(fd)) != sizeof(fd))
		close(fd);
}

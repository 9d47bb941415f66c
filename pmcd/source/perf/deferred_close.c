/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Closes descriptors on a second thread, which is started at the first use, so
 * that a slow close does not hold up the event loop.
 */

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#include "base/thread.h"
#include "source/perf/deferred_close.h"

/* The threads share only a pipe of descriptor numbers, and its length. */
static int queue[2];
static atomic_size_t queued;

static void *
run(void *arg)
{
	int fd;

	while (read(queue[0], &fd, sizeof(fd)) == sizeof(fd)) {
		close(fd);
		queued--;
	}
	return (arg);
}

static bool
start(void)
{
	pthread_t thread;
	bool started;

	if (pipe2(queue, O_CLOEXEC) == -1)
		return (false);
	started = fcntl(queue[1], F_SETFL, O_NONBLOCK) == 0 &&
	    thread_start(&thread, run) == 0;
	if (started) {
		pthread_detach(thread);
	} else {
		close(queue[0]);
		close(queue[1]);
	}
	return (started);
}

/* A write of up to PIPE_BUF bytes is done whole or not at all. */
void
deferred_close(const int *fds, size_t count)
{
	static bool started;

	started = started || start();
	while (started && count > 0) {
		size_t part = count < PIPE_BUF / sizeof(*fds) ?
		    count :
		    PIPE_BUF / sizeof(*fds);

		queued += part;
		if (write(queue[1], fds + count - part, part * sizeof(*fds)) ==
		    -1) {
			queued -= part;
			break;
		}
		count -= part;
	}
	while (count > 0)
		close(fds[--count]);
}

void
deferred_close_wait(void)
{
	static const struct timespec pause = { 0, 100000 };

	while (queued > 0)
		nanosleep(&pause, NULL);
}

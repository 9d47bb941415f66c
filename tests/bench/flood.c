/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * usage: flood socket uid cpu flood|work|deaf|drip|MILLISECONDS <requests
 *
 * A client of that user, on that CPU, for fairness.py.  It sends its input over
 * and over: without waiting for replies, likewise but failing at an error,
 * without reading them, or a byte at a time.  It says when it has begun, and
 * ends with its parent.  Given a time, it instead polls once a millisecond for
 * that long, and prints how long each poll waited, in nanoseconds.
 */

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <err.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define INTERVAL_NS 1000000

static char text[2 << 20], replies[1 << 16];
static size_t length;

static int64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((int64_t)now.tv_sec * 1000000000 + now.tv_nsec);
}

/*
 * Polls fall due on a fixed schedule.  Each waits from then until the reply to
 * the next request that is sent, so a stall is charged to every poll in it.
 */
static void
poll_on_schedule(int fd, size_t polls)
{
	int64_t *waits = calloc(polls, sizeof(*waits)), due = now_ns();

	if (waits == NULL)
		err(1, "cannot keep %zu times", polls);
	for (size_t n = 0; n < polls;) {
		const struct timespec until = { due / 1000000000,
			due % 1000000000 };
		int64_t sent, answered;
		ssize_t len;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		sent = now_ns();
		if ((len = write(fd, text, length)) > 0)
			len = read(fd, replies, sizeof(replies));
		answered = now_ns();
		if (len <= 0 || memmem(replies, len, "\"counts\"", 8) == NULL)
			errx(1, "the poller got no reading: %.300s", replies);
		for (; n < polls && due <= sent; due += INTERVAL_NS)
			waits[n++] = answered - due;
	}
	for (size_t n = 0; n < polls; n++)
		printf("%jd\n", (intmax_t)waits[n]);
	free(waits);
}

static bool
take_replies(int fd, bool strict)
{
	ssize_t len = read(fd, replies, sizeof(replies) - 1);
	const char *error;

	if (len <= 0)
		return (false);
	replies[len] = '\0';
	if (strict && (error = strstr(replies, "\"error\":{")) != NULL)
		errx(1, "the flooder was refused: %.300s", error);
	return (true);
}

static void
flood(int fd, short events, size_t most, bool strict)
{
	static const struct timespec pause = { 0, 20000 };
	struct pollfd state = { .fd = fd, .events = events };
	size_t at = 0;
	ssize_t len;

	puts("begun");
	fflush(stdout);
	while (poll(&state, 1, -1) == 1 && (state.revents & ~events) == 0) {
		if ((state.revents & POLLIN) != 0 && !take_replies(fd, strict))
			break;
		if ((state.revents & POLLOUT) != 0 &&
		    (len = send(fd, text + at,
			 length - at < most ? length - at : most,
			 MSG_DONTWAIT)) > 0)
			at = (at + (size_t)len) % length;
		/* The poller shares this CPU, and the socket holds enough. */
		nanosleep(&pause, NULL);
	}
	errx(1, "the flooder was cut off");
}

int
main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *way = argv[argc - 1];
	size_t polls = strtoul(way, NULL, 10);
	cpu_set_t set;
	uid_t uid;
	int fd;

	if (argc != 5 || (length = fread(text, 1, sizeof(text), stdin)) == 0)
		errx(2, "usage: flood socket uid cpu way <requests");
	strlcpy(address.sun_path, argv[1], sizeof(address.sun_path));
	uid = (uid_t)strtoul(argv[2], NULL, 10);
	CPU_ZERO(&set);
	CPU_SET(strtoul(argv[3], NULL, 10), &set);
	if (sched_setaffinity(0, sizeof(set), &set) == -1 ||
	    setgid(uid) == -1 || setuid(uid) == -1 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) == -1 ||
	    prctl(PR_SET_TIMERSLACK, 1) == -1 ||
	    (fd = socket(AF_UNIX, SOCK_STREAM, 0)) == -1 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) == -1)
		err(1, "cannot become a client");
	if (polls > 0)
		poll_on_schedule(fd, polls);
	else
		flood(fd, strcmp(way, "deaf") == 0 ? POLLOUT : POLLIN | POLLOUT,
		    strcmp(way, "drip") == 0 ? 1 : length,
		    strcmp(way, "work") == 0);
	return (0);
}

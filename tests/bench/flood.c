/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * usage: flood socket uid cpu victim|flood|deaf|drip <requests
 *
 * A client of that user, on that CPU, for fairness.py.  It sends its input over
 * and over: without waiting for replies, without reading them, or a byte at a
 * time.  It says when it has begun, and ends with its parent.  The victim sends
 * it once a millisecond, and prints how long each reply took, in nanoseconds.
 */

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <err.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define INTERVAL_NS 1000000
#define SPELL_NS 400000000

static char text[2 << 20], replies[1 << 16];
static size_t length;

static int64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((int64_t)now.tv_sec * 1000000000 + now.tv_nsec);
}

/* The requests that a slow reply held back count too, each as it would wait. */
static void
suffer(int fd)
{
	static const struct timespec interval = { 0, INTERVAL_NS };
	int64_t end = now_ns() + SPELL_NS, began;

	while ((began = now_ns()) < end) {
		ssize_t len = write(fd, text, length);

		if (len > 0)
			len = read(fd, replies, sizeof(replies));
		if (len <= 0 || memmem(replies, len, "\"counts\"", 8) == NULL)
			errx(1, "the victim got no reading");
		for (int64_t ns = now_ns() - began; ns > 0; ns -= INTERVAL_NS)
			printf("%jd\n", (intmax_t)ns);
		nanosleep(&interval, NULL);
	}
}

static void
flood(int fd, short events, size_t most)
{
	static const struct timespec pause = { 0, 20000 };
	struct pollfd state = { .fd = fd, .events = events };
	size_t at = 0;
	ssize_t len;

	puts("begun");
	fflush(stdout);
	while (poll(&state, 1, -1) == 1 && (state.revents & ~events) == 0) {
		if ((state.revents & POLLIN) != 0 &&
		    read(fd, replies, sizeof(replies)) <= 0)
			break;
		if ((state.revents & POLLOUT) != 0 &&
		    (len = send(fd, text + at,
			 length - at < most ? length - at : most,
			 MSG_DONTWAIT)) > 0)
			at = (at + (size_t)len) % length;
		/* The victim shares this CPU, and the socket holds enough. */
		nanosleep(&pause, NULL);
	}
	errx(1, "the flooder was cut off");
}

int
main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *way = argv[argc - 1];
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
	if (strcmp(way, "victim") == 0)
		suffer(fd);
	else
		flood(fd, strcmp(way, "deaf") == 0 ? POLLOUT : POLLIN | POLLOUT,
		    strcmp(way, "drip") == 0 ? 1 : length);
	return (0);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Sends a service manager the daemon's state, and signs of life. */

#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <errno.h>
#include <event2/event.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "notify.h"
#include "os/machine.h"
#include "proto/value.h"

static struct event *watchdog;

static const char *const names[] = {
	[NOTIFY_READY] = "READY",
	[NOTIFY_RELOADING] = "RELOADING",
	[NOTIFY_STOPPING] = "STOPPING",
	[NOTIFY_ALIVE] = "WATCHDOG",
};

static int
send_to(const char *path, const char *message)
{
	/* At boot the manager's queue can be full for a moment. */
	static const struct timeval patience = { .tv_sec = 5 };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strlcpy(address.sun_path, path, sizeof(address.sun_path));
	int fd, error = 0;

	if (len >= sizeof(address.sun_path))
		return (ENAMETOOLONG);
	if (path[0] == '@') /* the abstract namespace */
		address.sun_path[0] = '\0';
	if ((fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) == -1)
		return (errno);
	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience,
		sizeof(patience)) == -1 ||
	    sendto(fd, message, strlen(message), 0,
		(const struct sockaddr *)&address,
		(socklen_t)(offsetof(struct sockaddr_un, sun_path) + len)) ==
		-1)
		error = errno;
	close(fd);
	return (error);
}

void
notify(enum notify_state state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	char message[64];
	int error;

	if (path == NULL || path[0] == '\0')
		return;
	/* The time tells the manager which request a reload answers. */
	snprintf(message, sizeof(message), "%s=1\nMONOTONIC_USEC=%" PRIu64 "\n",
	    names[state], machine_now() / 1000);
	if ((error = send_to(path, message)) != 0)
		log_warn("cannot notify the service manager at %s: %s", path,
		    strerror(error));
}

static void
on_watchdog(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	notify(NOTIFY_ALIVE);
}

/* Returns 0 unless the variable holds a number. */
static uint64_t
number_in(const char *variable)
{
	const char *text = getenv(variable);
	uint64_t number = 0;

	if (text != NULL)
		proto_u64_parse(text, &number);
	return (number);
}

/* Three signs are sent in each period, so that a late one is still in time. */
int
notify_init(struct event_base *base)
{
	uint64_t us = number_in("WATCHDOG_USEC") / 3;
	uint64_t pid = number_in("WATCHDOG_PID");
	struct timeval interval = { (time_t)(us / 1000000),
		(suseconds_t)(us % 1000000) };

	if (us == 0 || getenv("NOTIFY_SOCKET") == NULL ||
	    (pid != 0 && pid != (uint64_t)getpid()))
		return (0);
	watchdog = event_new(base, -1, EV_PERSIST, on_watchdog, NULL);
	return (watchdog == NULL ? -1 : event_add(watchdog, &interval));
}

void
notify_fini(void)
{
	if (watchdog != NULL)
		event_free(watchdog);
	watchdog = NULL;
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Creates the daemon's socket, and accepts connections on it. */

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <errno.h>
#include <event2/event.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "rpc/conn.h"
#include "rpc/listen.h"

#define STREAM (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)
#define ACCEPTS_AT_ONCE 8

static int listener = -1;
static bool adopted;
static char bound_path[PATH_MAX]; /* absolute, as the daemon changes folder */
static struct stat bound;
static struct event *incoming, *resume;

static int
clear_stale(const struct sockaddr_un *address, struct fault *fault)
{
	const char *path = address->sun_path;
	struct stat st;
	int fd, error;

	if (lstat(path, &st) == -1)
		return (0);
	if (!S_ISSOCK(st.st_mode))
		return (fail(fault, FAULT_EXISTS,
		    "%s exists and is not a socket; move it, or name another "
		    "with -s",
		    path));
	if ((fd = socket(AF_UNIX, STREAM, 0)) == -1)
		return (fail(
		    fault, FAULT_RESOURCES, "socket: %s", strerror(errno)));
	error = connect(fd, (const struct sockaddr *)address,
		    sizeof(*address)) == 0 ?
	    EAGAIN :
	    errno;
	close(fd);
	if (error == EAGAIN)
		return (fail(fault, FAULT_EXISTS,
		    "a daemon is already listening on %s; stop it, or name "
		    "another socket with -s",
		    path));
	if (error == ECONNREFUSED && unlink(path) == 0)
		return (0);
	return (fail(fault, FAULT_DENIED,
	    "cannot replace %s: %s; remove it, or name another socket with -s",
	    path, strerror(error == ECONNREFUSED ? errno : error)));
}

/* A service is for everyone; an ordinary user's daemon is for that user. */
static int
bind_socket(const struct sockaddr_un *address)
{
	char folder[sizeof(address->sun_path)];
	mode_t mask = umask(022);
	int result;

	strlcpy(folder, address->sun_path, sizeof(folder));
	/* If this fails and the folder is missing, bind() will say so. */
	result = mkdir(dirname(folder), 0755) == -1 && errno == EACCES ? -1 : 0;
	umask(geteuid() == 0 ? 0111 : 0177);
	if (result == 0)
		result = bind(listener, (const struct sockaddr *)address,
		    sizeof(*address));
	umask(mask);
	return (result);
}

int
listen_open(const char *path, struct fault *fault)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (path[0] == '\0' ||
	    strlcpy(address.sun_path, path, sizeof(address.sun_path)) >=
		sizeof(address.sun_path))
		return (fail(fault, FAULT_PARAMS,
		    "the socket's path must be 1 to %zu bytes long, and \"%.200s\" "
		    "is not",
		    sizeof(address.sun_path) - 1, path));
	if (clear_stale(&address, fault) == -1)
		return (-1);
	if ((listener = socket(AF_UNIX, STREAM, 0)) == -1 ||
	    bind_socket(&address) == -1 || realpath(path, bound_path) == NULL ||
	    lstat(bound_path, &bound) == -1 ||
	    listen(listener, SOMAXCONN) == -1)
		return (fail(fault, FAULT_DENIED,
		    "cannot listen on %s: %s; name a socket in a folder that you "
		    "may write to with -s",
		    path, strerror(errno)));
	return (0);
}

void
listen_adopt(int fd)
{
	listener = fd;
	adopted = true;
}

/* An adopted socket has no file whose mode would keep other users out. */
static bool
may_connect(int client)
{
	uid_t uid;
	gid_t gid;

	return (!adopted ||
	    (getpeereid(client, &uid, &gid) == 0 && uid == geteuid()));
}

static void
on_resume(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	if (event_add(incoming, NULL) == -1)
		log_error("cannot accept connections any more");
}

static void
on_incoming(int fd, short what, void *base)
{
	static const struct timeval pause = { 0, 100000 };
	static bool warned;

	(void)what;
	for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
		int client =
		    accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (client != -1) {
			warned = false;
			if (may_connect(client))
				conn_open(base, client);
			else
				close(client);
			continue;
		}
		if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
			return;
		/* The socket stays readable, so trying again now would spin. */
		if (!warned)
			log_warn("cannot accept connections for now: %s",
			    strerror(errno));
		warned = true;
		if (evtimer_add(resume, &pause) == 0)
			event_del(incoming);
		return;
	}
}

int
listen_start(struct event_base *base, struct fault *fault)
{
	if (listener == -1)
		return (0);
	incoming =
	    event_new(base, listener, EV_READ | EV_PERSIST, on_incoming, base);
	resume = evtimer_new(base, on_resume, NULL);
	if (incoming == NULL || resume == NULL ||
	    event_add(incoming, NULL) == -1)
		return (fail_memory(fault));
	return (0);
}

void
listen_close(void)
{
	struct stat st;

	if (incoming != NULL)
		event_free(incoming);
	if (resume != NULL)
		event_free(resume);
	if (bound_path[0] != '\0' && lstat(bound_path, &st) == 0 &&
	    st.st_dev == bound.st_dev && st.st_ino == bound.st_ino &&
	    unlink(bound_path) == -1)
		log_warn("cannot remove %s: %s", bound_path, strerror(errno));
	if (listener != -1)
		close(listener);
}

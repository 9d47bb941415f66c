/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens and closes connections to the daemon. */

#include <sys/socket.h>
#include <sys/un.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "libpmcd/connection.h"
#include "libpmcd/os.h"
#include "proto/value.h"

const char *
pmcd_version(void)
{
	return (PMCD_VERSION);
}

static const char *
default_path(void)
{
	const char *path = getenv("PMCD_CONTROL");

	/* A set-id program must not let its invoker choose the daemon. */
	if (path == NULL || *path == '\0' || getuid() != geteuid() ||
	    getgid() != getegid())
		return (PROTO_SOCKET);
	return (path);
}

static int
fail_connect(const char *path, int number)
{
	if (number == ENOENT || number == ECONNREFUSED)
		return (fail(number, "no-daemon",
		    "no daemon answers at %s; start pmcd, or name its socket "
		    "in PMCD_CONTROL",
		    path));
	return (fail(number, "connection", "cannot connect to %s: %s", path,
	    strerror(number)));
}

/* Anyone can take an abstract name once the daemon that had it has gone. */
static int
check_listener(int fd, const char *path)
{
	uid_t uid = libpmcd_os_peer(fd);

	if (uid == 0 || uid == geteuid())
		return (fd);
	close(fd);
	return (fail(EACCES, "connection",
	    "another user listens at %s; name a socket of your own or root's",
	    path));
}

static int
connect_to(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strlen(path);
	socklen_t size = sizeof(address);
	int fd, number, type = SOCK_STREAM | SOCK_CLOEXEC;

	if (len == 0 || len >= sizeof(address.sun_path))
		return (fail_argument("a socket's path takes 1 to %zu bytes, "
				      "and \"%.200s\" has %zu",
		    sizeof(address.sun_path) - 1, path, len));
	memcpy(address.sun_path, path, len + 1);
	if (path[0] == '@') {
		type |= SOCK_NONBLOCK; /* the listener may never accept */
		address.sun_path[0] = '\0';
		size =
		    (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len);
	}
	do {
		fd = socket(AF_UNIX, type, 0);
		if (fd == -1)
			return (fail_connect(path, errno));
		if (connect(fd, (struct sockaddr *)&address, size) == 0)
			return (path[0] == '@' ? check_listener(fd, path) : fd);
		number = errno;
		close(fd);
	} while (number == EINTR);
	return (fail_connect(path, number));
}

struct pmcd *
pmcd_connect(const char *path)
{
	struct pmcd *pmcd;
	int fd;

	if ((fd = connect_to(path != NULL ? path : default_path())) == -1)
		return (NULL);
	if ((pmcd = pmcd_adopt(fd)) == NULL) {
		close(fd);
		libpmcd_error_raise(libpmcd_error());
	}
	return (pmcd);
}

static bool
init_locks(struct pmcd *pmcd)
{
	pthread_condattr_t attr;
	bool ok;

	if (pthread_condattr_init(&attr) != 0)
		return (false);
	ok = pthread_condattr_setclock(&attr, CLOCK_MONOTONIC) == 0 &&
	    pthread_cond_init(&pmcd->progress, &attr) == 0;
	pthread_condattr_destroy(&attr);
	if (ok && pthread_mutex_init(&pmcd->lock, NULL) != 0) {
		pthread_cond_destroy(&pmcd->progress);
		return (false);
	}
	return (ok);
}

struct pmcd *
pmcd_adopt(int fd)
{
	struct pmcd *pmcd;
	int type;
	socklen_t len = sizeof(type);

	errno = 0;
	if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &len) == -1 ||
	    type != SOCK_STREAM || fcntl(fd, F_SETFD, FD_CLOEXEC) == -1) {
		(void)(errno == ENOMEM ?
			fail_memory() :
			fail_argument(
			    "descriptor %d is not a stream socket", fd));
		return (NULL);
	}
	if ((pmcd = calloc(1, sizeof(*pmcd))) == NULL || !init_locks(pmcd)) {
		free(pmcd);
		(void)fail_memory();
		return (NULL);
	}
	pmcd->fetch_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	pmcd->stream.fd = fd;
	pmcd->timeout_ms = -1;
	TAILQ_INIT(&pmcd->requests);
	TAILQ_INIT(&pmcd->inbox);
	return (pmcd);
}

void
pmcd_disconnect(struct pmcd *pmcd)
{
	struct pmcd_message *message, *next_message;
	struct request *request, *next_request;

	if (pmcd == NULL)
		return;
	TAILQ_FOREACH_SAFE(message, &pmcd->inbox, link, next_message)
		pmcd_message_free(message);
	TAILQ_FOREACH_SAFE(request, &pmcd->requests, link, next_request)
		free(request);
	libpmcd_copies_unmap_all(&pmcd->copy_rings);
	pthread_cond_destroy(&pmcd->progress);
	pthread_mutex_destroy(&pmcd->fetch_lock);
	pthread_mutex_destroy(&pmcd->lock);
	libpmcd_stream_close(&pmcd->stream);
	free(pmcd);
}

void
pmcd_set_timeout(struct pmcd *pmcd, int ms)
{
	pthread_mutex_lock(&pmcd->lock);
	pmcd->timeout_ms = ms;
	pthread_mutex_unlock(&pmcd->lock);
}

int
pmcd_fd(const struct pmcd *pmcd)
{
	return (pmcd->stream.fd);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Passes descriptors to a client with SCM_RIGHTS. */

#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "rpc/fdpass.h"

static void
trim(struct fd_list *list, unsigned count)
{
	while (list->count > count)
		close(list->fds[--list->count]);
}

int
fd_list_check_empty(const struct fd_list *list, struct fault *fault)
{
	if (list->count == 0)
		return (0);
	return (fail(fault, FAULT_BUSY,
	    "the descriptors of an earlier request are still unsent; read its "
	    "reply first"));
}

int
fd_list_add(struct fd_list *list, const int *fds, unsigned count)
{
	unsigned before = list->count;

	if (count > PROTO_FDS_MAX - before)
		return (-1);
	for (unsigned i = 0; i < count; i++) {
		int copy = fcntl(fds[i], F_DUPFD_CLOEXEC, 0);

		if (copy == -1) {
			trim(list, before);
			return (-1);
		}
		list->fds[list->count++] = copy;
	}
	return (0);
}

void
fd_list_clear(struct fd_list *list)
{
	trim(list, 0);
}

ssize_t
fd_list_send(struct fd_list *list, int socket, void *bytes, size_t len)
{
	const int flags = MSG_NOSIGNAL | MSG_DONTWAIT;
	size_t size = list->count * sizeof(list->fds[0]);
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(list->fds))];
	} control;
	struct iovec data = { bytes, len };
	struct msghdr message = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(size) };
	ssize_t sent;

	if (size == 0)
		return (send(socket, bytes, len, flags));
	memset(&control, 0, sizeof(control));
	control.header.cmsg_len = CMSG_LEN(size);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), list->fds, size);
	sent = sendmsg(socket, &message, flags);
	if (sent == -1 &&
	    (errno == EAGAIN || errno == EINTR || fault_is_shortage(errno)))
		return (-1);
	/* If the kernel will not pass them, the reply is sent without them. */
	fd_list_clear(list);
	return (sent != -1 ? sent : send(socket, bytes, len, flags));
}

/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "rpc/fdpass.h"

static void
trim(struct parcel *parcel, unsigned count)
{
	while (parcel->count > count)
		close(parcel->fds[--parcel->count]);
}

int
parcel_check_empty(const struct parcel *parcel, struct fault *fault)
{
	if (parcel->count == 0)
		return (0);
	return (fail(fault, FAULT_BUSY,
	    "the descriptors of an earlier request are still unsent; read its "
	    "reply first"));
}

int
parcel_add(struct parcel *parcel, const int *fds, unsigned count)
{
	unsigned before = parcel->count;

	if (count > PROTO_FDS_MAX - before)
		return (-1);
	for (unsigned i = 0; i < count; i++) {
		int copy = fcntl(fds[i], F_DUPFD_CLOEXEC, 0);

		if (copy == -1) {
			trim(parcel, before);
			return (-1);
		}
		parcel->fds[parcel->count++] = copy;
	}
	return (0);
}

void
parcel_clear(struct parcel *parcel)
{
	trim(parcel, 0);
}

ssize_t
parcel_send(struct parcel *parcel, int socket, void *bytes, size_t len)
{
	const int flags = MSG_NOSIGNAL | MSG_DONTWAIT;
	size_t size = parcel->count * sizeof(parcel->fds[0]);
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(parcel->fds))];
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
	memcpy(CMSG_DATA(&control.header), parcel->fds, size);
	sent = sendmsg(socket, &message, flags);
	if (sent == -1 &&
	    (errno == EAGAIN || errno == EINTR || fault_is_shortage(errno)))
		return (-1);
	/* If the kernel will not pass them, the reply still goes without. */
	parcel_clear(parcel);
	return (sent != -1 ? sent : send(socket, bytes, len, flags));
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Buffers lines to and from a socket, and receives passed descriptors. */

#include <sys/resource.h>
#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libpmcd/stream.h"

#define RAISED_FD_BASE 512 /* leaves room below select(2)'s limit */
#define READ_SIZE 16384
#define BUFFER_MAX ((size_t)256 << 20) /* far above any real reply */

static int
reserve(struct buffer *buffer, size_t room)
{
	size_t used = buffer->end - buffer->start, size = 2 * (used + room);
	char *data;

	if (buffer->size - buffer->end >= room)
		return (0);
	if (used + room > BUFFER_MAX) {
		errno = ENOBUFS;
		return (-1);
	}
	if (buffer->start > 0)
		memmove(buffer->data, buffer->data + buffer->start, used);
	buffer->start = 0;
	buffer->end = used;
	if (buffer->size >= size)
		return (0);
	if ((data = realloc(buffer->data, size)) == NULL)
		return (-1);
	buffer->data = data;
	buffer->size = size;
	return (0);
}

static int
unless_transient(void)
{
	return (errno == EAGAIN || errno == EINTR ? 0 : -1);
}

int
libpmcd_raise_fd(int *fd)
{
	struct rlimit limit;
	rlim_t least;
	int copy;

	if (getrlimit(RLIMIT_NOFILE, &limit) == -1 ||
	    (rlim_t)*fd >= limit.rlim_cur / 2)
		return (-1);
	least = limit.rlim_cur / 4;
	if (least > RAISED_FD_BASE)
		least = RAISED_FD_BASE;
	if ((copy = fcntl(*fd, F_DUPFD_CLOEXEC, (int)least)) == -1)
		return (-1);
	close(*fd);
	*fd = copy;
	return ((rlim_t)copy - least < limit.rlim_cur / 2 ? 0 : -1);
}

void
libpmcd_passed_fds_close(struct passed_fds *passed)
{
	while (passed->count > 0)
		close(passed->fds[--passed->count]);
}

void
libpmcd_stream_close(struct stream *stream)
{
	libpmcd_passed_fds_close(&stream->passed);
	close(stream->fd);
	free(stream->in.data);
	free(stream->out.data);
}

int
libpmcd_stream_put(struct stream *stream, const char *text, size_t len)
{
	struct buffer *out = &stream->out;

	if (reserve(out, len + 1) == -1)
		return (-1);
	memcpy(out->data + out->end, text, len);
	out->end += len;
	out->data[out->end++] = '\n';
	return (0);
}

bool
libpmcd_stream_unsent(const struct stream *stream)
{
	return (stream->out.start < stream->out.end);
}

int
libpmcd_stream_flush(struct stream *stream)
{
	struct buffer *out = &stream->out;

	while (out->start < out->end) {
		ssize_t sent = send(stream->fd, out->data + out->start,
		    out->end - out->start, MSG_DONTWAIT | MSG_NOSIGNAL);

		/* The peer may have said why it hung up, so go on to read. */
		if (sent == -1 && (errno == EPIPE || errno == ECONNRESET))
			break;
		if (sent == -1)
			return (unless_transient());
		out->start += sent;
	}
	out->start = out->end = 0;
	return (0);
}

static ssize_t
receive(struct stream *stream, void *bytes, size_t len)
{
	struct passed_fds *passed = &stream->passed;
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(passed->fds))];
	} control;
	struct iovec data = { bytes, len };
	struct msghdr message = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(passed->fds)) };
	ssize_t got =
	    recvmsg(stream->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (got > 0 && CMSG_FIRSTHDR(&message) != NULL &&
	    control.header.cmsg_level == SOL_SOCKET &&
	    control.header.cmsg_type == SCM_RIGHTS) {
		libpmcd_passed_fds_close(passed);
		passed->count =
		    (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(passed->fds, CMSG_DATA(&control.header),
		    passed->count * sizeof(int));
	}
	return (got);
}

int
libpmcd_stream_fill(struct stream *stream)
{
	struct buffer *in = &stream->in;
	ssize_t got;

	if (reserve(in, READ_SIZE) == -1)
		return (-1);
	got = receive(stream, in->data + in->end, in->size - in->end);
	if (got == 0)
		errno = ECONNRESET;
	if (got <= 0)
		return (unless_transient());
	in->end += got;
	return (0);
}

const char *
libpmcd_stream_line(struct stream *stream, size_t *len)
{
	struct buffer *in = &stream->in;
	size_t used = in->end - in->start;
	const char *line, *newline;

	if (stream->searched == used)
		return (NULL);
	line = in->data + in->start;
	newline =
	    memchr(line + stream->searched, '\n', used - stream->searched);
	stream->searched = newline == NULL ? used : 0;
	if (newline == NULL)
		return (NULL);
	*len = newline - line;
	in->start += *len + 1;
	return (line);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Lines over a socket.  Nothing here blocks, locks or raises SIGPIPE.  A call
 * that fails returns -1 and sets errno alone.
 */

#ifndef LIBPMCD_STREAM_H
#define LIBPMCD_STREAM_H

#include <stdbool.h>
#include <stddef.h>

#include "proto/value.h"

/* Descriptors that arrived in one SCM_RIGHTS message. */
struct passed_fds {
	size_t count;
	int fds[PROTO_FDS_MAX];
};

struct buffer {
	char *data;
	size_t start, end, size;
};

struct stream {
	int fd;
	struct buffer in, out;
	struct passed_fds passed; /* the last to have come */
	size_t searched; /* bytes of input that are known to hold no newline */
};

void libpmcd_passed_fds_close(struct passed_fds *);

/*
 * Gives a descriptor a high number, as a program that closes them all would
 * soon use a low one again.  Returns -1, with the descriptor still open, if
 * the program would have less than half of its numbers left.
 */
int libpmcd_raise_fd(int *fd);
void libpmcd_stream_close(struct stream *);

/* Queues the text and a newline. */
int libpmcd_stream_put(struct stream *, const char *, size_t);
bool libpmcd_stream_unsent(const struct stream *);
int libpmcd_stream_flush(struct stream *);

/* Reads once, if there is anything.  The end of the stream is ECONNRESET. */
int libpmcd_stream_fill(struct stream *);

/* Returns the next whole line, which lasts until the next fill, or NULL. */
const char *libpmcd_stream_line(struct stream *, size_t *len);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A growable queue of bytes that remembers failure, so that a whole message can
 * be written and then checked once.  It starts zeroed, and holds no memory
 * while it is empty.
 */

#ifndef PMCD_RPC_BUF_H
#define PMCD_RPC_BUF_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct buf {
	char *data;
	size_t start, end, size;
	size_t limit; /* growing past this fails; 0 for none */
	bool failed;
	bool borrowed; /* the memory is the caller's */
};

/* A buffer that starts in an array, and so cannot fail while it is short. */
#define BUF_IN(array)  \
	((struct buf){ \
	    .data = (array), .size = sizeof(array), .borrowed = true })

#define buf_length(buf) ((buf)->end - (buf)->start)
#define buf_bytes(buf) ((buf)->data + (buf)->start)

/* Makes room for that many more bytes, or marks the buffer as failed. */
bool buf_reserve(struct buf *, size_t);

/* Like buf_reserve(), but a failure leaves the buffer usable. */
bool buf_try(struct buf *, size_t);

/* This is inline because a reply is made of many short constants. */
static inline void
buf_add(struct buf *buf, const void *bytes, size_t len)
{
	size_t end = buf->end + len;

	if (len == 0 || buf->failed ||
	    ((end > buf->size || (buf->limit > 0 && end > buf->limit)) &&
		!buf_reserve(buf, len)))
		return;
	memcpy(buf->data + buf->end, bytes, len);
	buf->end += len;
}

static inline void
buf_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

/*
 * Appends the second buffer to the first and clears it.  If the second had
 * failed, so has the first.
 */
void buf_move(struct buf *, struct buf *);

void buf_consume(struct buf *, size_t);
void buf_clear(struct buf *);

#endif

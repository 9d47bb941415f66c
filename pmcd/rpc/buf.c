/* SPDX-License-Identifier: BSD-2-Clause */

/* Grows, shrinks and moves the byte queues that hold requests and replies. */

#include <stdlib.h>

#include "rpc/buf.h"

#define SIZE_MIN 1024

/* Grows or shrinks the memory to hold that much more. */
static bool
make_room(struct buf *buf, size_t more)
{
	size_t length = buf_length(buf), size = SIZE_MIN;
	char *data;

	if (buf->start > 0)
		memmove(buf->data, buf_bytes(buf), length);
	buf->start = 0;
	buf->end = length;
	while (size < length + more)
		size *= 2;
	if ((data = realloc(buf->borrowed ? NULL : buf->data, size)) == NULL)
		return (false);
	if (buf->borrowed)
		memcpy(data, buf->data, length);
	buf->borrowed = false;
	buf->data = data;
	buf->size = size;
	return (true);
}

bool
buf_try(struct buf *buf, size_t len)
{
	return (!buf->failed &&
	    (buf->limit == 0 || buf_length(buf) + len <= buf->limit) &&
	    (len <= buf->size - buf->end || make_room(buf, len)));
}

bool
buf_reserve(struct buf *buf, size_t len)
{
	buf->failed = !buf_try(buf, len);
	return (!buf->failed);
}

void
buf_move(struct buf *to, struct buf *from)
{
	to->failed |= from->failed;
	if (buf_length(from) > 0 && to->size == 0 && !to->failed &&
	    !from->borrowed) {
		*to = *from;
		from->data = NULL;
		buf_consume(to, 0);
	} else if (buf_length(from) > 0) {
		buf_add(to, buf_bytes(from), buf_length(from));
	}
	buf_clear(from);
}

void
buf_consume(struct buf *buf, size_t len)
{
	buf->start += len;
	if (buf->start == buf->end && !buf->failed)
		buf_clear(buf);
	else if (buf->size > SIZE_MIN && buf_length(buf) < buf->size / 4)
		make_room(buf, 0); /* users are charged for the length alone */
}

void
buf_clear(struct buf *buf)
{
	if (!buf->borrowed)
		free(buf->data);
	*buf = (struct buf){ .limit = buf->limit };
}

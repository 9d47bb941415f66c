/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A queue of bytes that remembers failure, so that a whole message is written
 * and then checked once.  It starts zeroed, and holds no memory while empty.
 */

#ifndef PMCD_RPC_BUF_H
#define PMCD_RPC_BUF_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct buf {
	char *data;
	size_t start, end, size;
	size_t limit; /* growing past this fails; 0 for none */
	bool failed;
	bool lent; /* the memory is the caller's */
};

/* A buffer that starts in an array, and so cannot fail while it is short. */
#define BUF_IN(array) \
	((struct buf){ .data = (array), .size = sizeof(array), .lent = true })

#define buf_length(buf) ((buf)->end - (buf)->start)
#define buf_bytes(buf) ((buf)->data + (buf)->start)

/* Whether there is room for that much more.  If not, it has failed. */
bool buf_reserve(struct buf *, size_t);

/* The same, but the buffer stays usable. */
bool buf_try(struct buf *, size_t);

/* Inline, as a reply is made of many short constants. */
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

/* JSON: a number, a number in a string, a string, and any value. */
void buf_number(struct buf *, uint64_t);
void buf_count(struct buf *, uint64_t);
void buf_string(struct buf *, const char *);
void buf_json(struct buf *, const json_t *);

/* Punctuation and a key as they are, and a string; or nothing if it is NULL. */
void buf_member(struct buf *, const char *key, const char *);

/* Like buf_json(), but consumes the value, which is NULL if building failed. */
void buf_take(struct buf *, json_t *);

/* Appends the second, which is cleared, and takes on its failure. */
void buf_move(struct buf *, struct buf *);

void buf_consume(struct buf *, size_t);
void buf_clear(struct buf *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "proto/text.h"
#include "proto/value.h"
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
	if ((data = realloc(buf->lent ? NULL : buf->data, size)) == NULL)
		return (false);
	if (buf->lent)
		memcpy(data, buf->data, length);
	buf->lent = false;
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
buf_number(struct buf *buf, uint64_t number)
{
	char text[PROTO_U64_SIZE];

	buf_add(buf, text, proto_u64_format(text, number));
}

void
buf_count(struct buf *buf, uint64_t count)
{
	char text[PROTO_U64_SIZE + 1] = "\"";
	size_t digits = proto_u64_format(text + 1, count);

	text[digits + 1] = '"';
	buf_add(buf, text, digits + 2);
}

/* Bytes that are not printable text are shown as \xNN, as everywhere else. */
void
buf_string(struct buf *buf, const char *text)
{
	buf_text(buf, "\"");
	while (*text != '\0') {
		char escape[sizeof("\\\\xNN")];
		size_t plain = 0, len;

		while (text[plain] != '"' && text[plain] != '\\' &&
		    (len = proto_text_printable(text + plain)) > 0)
			plain += len;
		buf_add(buf, text, plain);
		text += plain;
		if (*text == '\0')
			break;
		snprintf(escape, sizeof(escape),
		    *text == '"' || *text == '\\' ? "\\%c" : "\\\\x%02x",
		    (unsigned char)*text);
		buf_text(buf, escape);
		text++;
	}
	buf_text(buf, "\"");
}

static int
dump(const char *bytes, size_t len, void *arg)
{
	struct buf *buf = arg;

	buf_add(buf, bytes, len);
	return (buf->failed ? -1 : 0);
}

void
buf_json(struct buf *buf, const json_t *value)
{
	if (json_dump_callback(
		value, dump, buf, JSON_COMPACT | JSON_ENCODE_ANY) == -1)
		buf->failed = true;
}

void
buf_take(struct buf *buf, json_t *value)
{
	buf_json(buf, value);
	json_decref(value);
}

void
buf_move(struct buf *to, struct buf *from)
{
	to->failed |= from->failed;
	if (buf_length(from) > 0 && to->size == 0 && !to->failed &&
	    !from->lent) {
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
	if (!buf->lent)
		free(buf->data);
	*buf = (struct buf){ .limit = buf->limit };
}

void
buf_member(struct buf *out, const char *key, const char *text)
{
	if (text == NULL)
		return;
	buf_text(out, key);
	buf_string(out, text);
}

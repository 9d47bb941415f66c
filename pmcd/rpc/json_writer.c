/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes JSON values into a buffer, with the punctuation between them. */

#include <inttypes.h>
#include <stdio.h>

#include "proto/text.h"
#include "proto/value.h"
#include "rpc/json_writer.h"

/* A value needs a comma before it unless it is the first in its container. */
static void
begin_value(struct buf *out, const char *key)
{
	char last = buf_length(out) > 0 ? out->data[out->end - 1] : '[';

	if (last != '[' && last != '{' && last != ':' && last != ',')
		buf_text(out, ",");
	if (key != NULL) {
		buf_text(out, "\"");
		buf_text(out, key);
		buf_text(out, "\":");
	}
}

void
jw_raw(struct buf *out, const char *key, const char *json)
{
	begin_value(out, key);
	buf_text(out, json);
}

void
jw_object(struct buf *out, const char *key)
{
	jw_raw(out, key, "{");
}

void
jw_object_end(struct buf *out)
{
	buf_text(out, "}");
}

void
jw_array(struct buf *out, const char *key)
{
	jw_raw(out, key, "[");
}

void
jw_array_end(struct buf *out)
{
	buf_text(out, "]");
}

void
jw_bool(struct buf *out, const char *key, bool value)
{
	jw_raw(out, key, value ? "true" : "false");
}

void
jw_flag(struct buf *out, const char *key, bool value)
{
	if (value)
		jw_bool(out, key, true);
}

void
jw_null(struct buf *out, const char *key)
{
	jw_raw(out, key, "null");
}

void
jw_number(struct buf *out, const char *key, uint64_t number)
{
	char text[PROTO_U64_SIZE];

	begin_value(out, key);
	buf_add(out, text, proto_u64_format(text, number));
}

void
jw_count(struct buf *out, const char *key, uint64_t count)
{
	char text[PROTO_U64_SIZE + 1] = "\"";
	size_t digits = proto_u64_format(text + 1, count);

	text[digits + 1] = '"';
	begin_value(out, key);
	buf_add(out, text, digits + 2);
}

void
jw_hex(struct buf *out, const char *key, uint64_t value)
{
	char text[sizeof("\"0x0123456789abcdef\"")];

	snprintf(text, sizeof(text), "\"0x%" PRIx64 "\"", value);
	jw_raw(out, key, text);
}

void
jw_string(struct buf *out, const char *key, const char *text)
{
	if (text == NULL) {
		jw_null(out, key);
		return;
	}
	jw_raw(out, key, "\"");
	while (*text != '\0') {
		char escape[sizeof("\\\\xNN")];
		size_t plain = 0, len;

		while (text[plain] != '"' && text[plain] != '\\' &&
		    (len = proto_text_printable(text + plain)) > 0)
			plain += len;
		buf_add(out, text, plain);
		text += plain;
		if (*text == '\0')
			break;
		snprintf(escape, sizeof(escape),
		    *text == '"' || *text == '\\' ? "\\%c" : "\\\\x%02x",
		    (unsigned char)*text);
		buf_text(out, escape);
		text++;
	}
	buf_text(out, "\"");
}

void
jw_optional(struct buf *out, const char *key, const char *text)
{
	if (text != NULL)
		jw_string(out, key, text);
}

static int
append_dump(const char *bytes, size_t len, void *arg)
{
	struct buf *out = arg;

	buf_add(out, bytes, len);
	return (out->failed ? -1 : 0);
}

void
jw_value(struct buf *out, const char *key, const json_t *value)
{
	begin_value(out, key);
	if (json_dump_callback(
		value, append_dump, out, JSON_COMPACT | JSON_ENCODE_ANY) == -1)
		out->failed = true;
}

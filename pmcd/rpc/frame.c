/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the ends of lines in a client's input, and enforces their limits. */

#include "proto/value.h"
#include "rpc/frame.h"

/* Each value costs jansson up to 200 bytes, for as little as 3 of text. */
#define VALUES_MAX 32768

static int
scan(struct frame *frame, char c, struct fault *fault)
{
	if (frame->escaped) {
		frame->escaped = false;
	} else if (c == '"') {
		frame->in_string = !frame->in_string;
	} else if (frame->in_string) {
		frame->escaped = c == '\\';
	} else if (c == '[' || c == '{' || c == ',') {
		frame->depth += c != ',';
		frame->values++;
	} else if ((c == ']' || c == '}') && frame->depth > 0) {
		frame->depth--;
	}
	if (frame->depth > PROTO_DEPTH_MAX)
		return (fail(fault, FAULT_TOO_LARGE,
		    "the request is nested too deeply; the limit is %d levels",
		    PROTO_DEPTH_MAX));
	if (frame->values > VALUES_MAX)
		return (fail(fault, FAULT_TOO_LARGE,
		    "the request has over %d values; split it", VALUES_MAX));
	/* One more byte is allowed if it may be the start of a CRLF. */
	if (++frame->scanned > PROTO_LINE_MAX + (c == '\r' ? 1U : 0U))
		return (fail(fault, FAULT_TOO_LARGE,
		    "the line is longer than the limit of 1 MiB; split the "
		    "request, and end each with a newline"));
	return (0);
}

static void
skip_more(struct frame *frame, struct buf *buf)
{
	const char *newline;

	if (buf_length(buf) == 0)
		return;
	newline = memchr(buf_bytes(buf), '\n', buf_length(buf));
	frame->skipping = newline == NULL;
	buf_consume(buf,
	    newline == NULL ? buf_length(buf) :
			      (size_t)(newline + 1 - buf_bytes(buf)));
}

void
frame_skip(struct frame *frame, struct buf *buf)
{
	*frame = (struct frame){ .skipping = true };
	skip_more(frame, buf);
}

ssize_t
frame_next(
    struct frame *frame, struct buf *buf, bool at_end, struct fault *fault)
{
	size_t len;

	if (frame->skipping)
		skip_more(frame, buf);
	while (frame->scanned < buf_length(buf) &&
	    buf_bytes(buf)[frame->scanned] != '\n') {
		if (scan(frame, buf_bytes(buf)[frame->scanned], fault) == -1) {
			frame_skip(frame, buf);
			return (-1);
		}
	}
	if (frame->scanned < buf_length(buf))
		len = frame->scanned + 1;
	else if (at_end && frame->scanned > 0)
		len = frame->scanned;
	else
		return (0);
	*frame = (struct frame){ 0 };
	return ((ssize_t)len);
}

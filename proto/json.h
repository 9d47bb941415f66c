/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Between text and jansson's trees, even when memory runs out.  jansson's own
 * json_loadb() and json_dumps() overlook failed allocations: 2.14 then drops a
 * digit or a key, aborts, or writes past a buffer.
 */

#ifndef PROTO_JSON_H
#define PROTO_JSON_H

#include <jansson.h>
#include <stdbool.h>

/*
 * This is like json_loadb(), to a depth of 64 and without
 * JSON_DECODE_INT_AS_REAL.  On failure errno is ENOMEM or EINVAL.  The locale's
 * decimal point must be ".".
 */
json_t *proto_json_load(const char *, size_t, size_t flags, json_error_t *);

/*
 * These do the same a piece at a time, on a copy of the text.  A step takes
 * about that many bytes, and returns true if there is more to do.  The end
 * frees the parser, and fails if it comes early.
 */
struct proto_json_parser *proto_json_begin(const char *, size_t, size_t flags);
bool proto_json_step(struct proto_json_parser *, size_t bytes);
json_t *proto_json_end(struct proto_json_parser *, json_error_t *);

/* Roughly how many bytes the tree that has been parsed so far takes. */
size_t proto_json_memory(const struct proto_json_parser *);

/* This is like json_dumps(), but always compact.  Use free(3) on the result. */
char *proto_json_dump(const json_t *, size_t flags);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Between text and jansson's trees, even when memory runs out.  jansson's own
 * json_loadb() and json_dumps() overlook failed allocations: 2.14 then drops a
 * digit or a key, aborts, or writes past a buffer.
 */

#ifndef PROTO_JSON_H
#define PROTO_JSON_H

#include <jansson.h>

/*
 * This is like json_loadb(), to a depth of 64 and without
 * JSON_DECODE_INT_AS_REAL.  On failure errno is ENOMEM or EINVAL.  The locale's
 * decimal point must be ".".
 */
json_t *proto_json_load(const char *, size_t, size_t flags, json_error_t *);

/* This is like json_dumps(), but always compact.  Use free(3) on the result. */
char *proto_json_dump(const json_t *, size_t flags);

#endif

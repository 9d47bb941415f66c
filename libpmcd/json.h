/* SPDX-License-Identifier: BSD-2-Clause */

/* jansson in the C locale, whatever the caller's is. */

#ifndef LIBPMCD_JSON_H
#define LIBPMCD_JSON_H

#include <jansson.h>
#include <stdint.h>

/* Like proto_json_load(). */
json_t *libpmcd_json_load(const char *, size_t, size_t flags, json_error_t *);

/* One line of text, without its newline.  NULL if memory runs out. */
char *libpmcd_json_dump(const json_t *);

/* NULL, with the thread's error set, unless the text is UTF-8. */
json_t *libpmcd_json_string(const char *text, const char *what);

/* A decimal string. */
json_t *libpmcd_json_count(uint64_t);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* JSON helpers that work in the C locale, whatever the caller's is. */

#ifndef LIBPMCD_JSON_H
#define LIBPMCD_JSON_H

#include <jansson.h>
#include <stdint.h>

/* This is proto_json_load() in the C locale. */
json_t *libpmcd_json_load(const char *, size_t, size_t flags, json_error_t *);

/* Returns one line of text, without its newline, or NULL if memory runs out. */
char *libpmcd_json_dump(const json_t *);

/* Returns NULL, with the thread's error set, unless the text is UTF-8. */
json_t *libpmcd_json_string(const char *text, const char *what);

/* Returns a count as a decimal string. */
json_t *libpmcd_json_count(uint64_t);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Writes JSON text straight into a buffer, which is several times faster than
 * building a jansson tree.  The writer places the commas.
 *
 * Each function takes the key of the member to write, or NULL for an element of
 * an array.  A key is a constant that needs no escapes.  Failure is recorded in
 * the buffer.
 */

#ifndef PMCD_RPC_JSON_WRITER_H
#define PMCD_RPC_JSON_WRITER_H

#include <jansson.h>

#include "rpc/buf.h"

void jw_object(struct buf *, const char *key);
void jw_object_end(struct buf *);
void jw_array(struct buf *, const char *key);
void jw_array_end(struct buf *);

void jw_bool(struct buf *, const char *key, bool);
void jw_null(struct buf *, const char *key);
void jw_number(struct buf *, const char *key, uint64_t);

/* These two write numbers as strings, which no JSON parser will round. */
void jw_count(struct buf *, const char *key, uint64_t);
void jw_hex(struct buf *, const char *key, uint64_t);

/* Bytes that are not printable text are shown as \xNN.  NULL becomes null. */
void jw_string(struct buf *, const char *key, const char *);

/* These two leave the member out if the string is NULL or the flag is false. */
void jw_optional(struct buf *, const char *key, const char *);
void jw_flag(struct buf *, const char *key, bool);

/* Writes text that is already JSON. */
void jw_raw(struct buf *, const char *key, const char *);
void jw_value(struct buf *, const char *key, const json_t *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TEXT_REPLY_FIELDS_H
#define PMCCTL_TEXT_REPLY_FIELDS_H

#include <jansson.h>
#include <stdbool.h>

/* Returns a member that is a string, or the default.  It is not cleaned. */
const char *member_text(const json_t *, const char *key, const char *absent);

/* Returns a member that is a number, or a count in a string; otherwise NAN. */
double member_number(const json_t *, const char *key);
bool member_flag(const json_t *, const char *key);

/* Returns whether two objects have the same string under a key. */
bool same_member(const json_t *, const json_t *, const char *key);

/*
 * Any value, without JSON's punctuation: {"pid":[4,7]} becomes "pid 4, 7".
 * The text lasts until the next call.
 */
const char *describe(json_t *);

/* Describes counters' names as "0-3,F0", or "-".  The next call reuses it. */
const char *describe_counters(const json_t *);

#endif

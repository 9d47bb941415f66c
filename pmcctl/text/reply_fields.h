/* SPDX-License-Identifier: BSD-2-Clause */

/* Words for the JSON in the daemon's replies.  None of them is cleaned yet. */

#ifndef PMCCTL_TEXT_REPLY_FIELDS_H
#define PMCCTL_TEXT_REPLY_FIELDS_H

#include <jansson.h>
#include <stdbool.h>

/* A member that is a string, or the default. */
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

/* An array of counters' names as "0-3,F0", or "-".  It lasts likewise. */
const char *describe_counters(const json_t *);

#endif

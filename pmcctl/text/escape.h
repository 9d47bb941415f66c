/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TEXT_ESCAPE_H
#define PMCCTL_TEXT_ESCAPE_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Writes cleaned text, with each of the special characters replaced. */
void text_put(FILE *, const char *text, const char *const special[][2]);

json_t *text_json(const char *); /* cleaned; null for NULL */
json_t *text_json_count(uint64_t);

/* Prints a value on one line, and drops the reference to it. */
void text_json_line(FILE *, json_t *);

/* Writes a comma and a CSV field that cannot be a formula.  NULL is empty. */
void csv_put_text(FILE *, const char *);

#endif

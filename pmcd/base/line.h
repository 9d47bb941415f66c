/* SPDX-License-Identifier: BSD-2-Clause */

/* Files of "key value" lines with # comments, however they were saved. */

#ifndef PMCD_BASE_LINE_H
#define PMCD_BASE_LINE_H

#include <stdio.h>

#include "base/fault.h"

#define BLANKS " \t\r\n"

/* Returns 1 for a line, 0 at the end, and -1 if the rest is unreadable. */
int line_read(FILE *, char *line, size_t size, struct fault *);

/* Cuts a line into its first word and the rest.  NULL if it has no word. */
char *line_split(char *line, char **rest);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TEXT_FOOTNOTES_H
#define PMCCTL_TEXT_FOOTNOTES_H

#include "pmcctl/base/util.h"

/* Returns the note's number, which is the same for the same text. */
size_t footnotes_add(const char *, ...) PRINTF_LIKE(1);

/* Whether any have been added since they were last printed. */
bool footnotes_pending(void);
void footnotes_print(FILE *);

#endif

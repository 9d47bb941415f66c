/* SPDX-License-Identifier: BSD-2-Clause */

/* Who is on which counter, from the result of counters.list. */

#ifndef PMCCTL_TEXT_COUNTERS_TABLE_H
#define PMCCTL_TEXT_COUNTERS_TABLE_H

#include <jansson.h>
#include <stdio.h>

void counters_print(FILE *, json_t *);

#endif

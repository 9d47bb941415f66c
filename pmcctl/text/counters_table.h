/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TEXT_COUNTERS_TABLE_H
#define PMCCTL_TEXT_COUNTERS_TABLE_H

#include <jansson.h>
#include <stdio.h>

void counters_print(FILE *, json_t *);

#endif

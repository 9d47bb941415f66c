/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_CORE_COUNTER_NAMES_H
#define PMCD_CORE_COUNTER_NAMES_H

#include "core/encoding.h"

#define COUNTER_NAME_MAX 8
#define COUNTER_LIST_MAX (COUNTERS_MAX * 5)

/* A name is such as "0", "F0", "U0", "UF", "IF" or "IO". */
char *counter_name(int counter, char[COUNTER_NAME_MAX]);

/* Writes the names of a set of counters, as "0,1,F0". */
char *counter_list(uint64_t, char[COUNTER_LIST_MAX]);

#endif

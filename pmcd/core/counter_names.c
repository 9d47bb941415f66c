/* SPDX-License-Identifier: BSD-2-Clause */

/* Names counters for replies and messages. */

#include <stdio.h>
#include <string.h>

#include "core/counter_names.h"

char *
counter_name(int counter, char name[COUNTER_NAME_MAX])
{
	if (counter == COUNTER_UNCORE_FIXED)
		strlcpy(name, "UF", COUNTER_NAME_MAX);
	else if ((COUNTER_BIT(counter) & COUNTERS_IBS) != 0)
		strlcpy(name, counter == COUNTER_IBS ? "IF" : "IO",
		    COUNTER_NAME_MAX);
	else if (counter >= COUNTER_FIXED)
		snprintf(name, COUNTER_NAME_MAX, "%c%d",
		    counter >= COUNTER_UNCORE ? 'U' : 'F', counter % 16);
	else
		snprintf(name, COUNTER_NAME_MAX, "%d", counter % COUNTER_FIXED);
	return (name);
}

char *
counter_list(uint64_t set, char list[COUNTER_LIST_MAX])
{
	char name[COUNTER_NAME_MAX];

	for (list[0] = '\0'; set != 0; set &= set - 1) {
		if (list[0] != '\0')
			strlcat(list, ",", COUNTER_LIST_MAX);
		strlcat(list, counter_name(__builtin_ctzll(set), name),
		    COUNTER_LIST_MAX);
	}
	return (list);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl counters shows what is being counted, and for whom. */

#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/counters_table.h"

static void
print(const struct options *options, json_t *result)
{
	(void)options;
	counters_print(stdout, result);
}

int
command_counters(const struct options *options)
{
	return (connection_show(
	    options, FALLBACK_NONE, "counters.list", NULL, print));
}

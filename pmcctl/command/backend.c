/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl backend chooses the source of hardware counts. */

#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

static void
print(const struct options *options, json_t *backend)
{
	(void)options;
	grid_paragraph(stdout, 0, "Hardware events use %s: %s.",
	    member_text(backend, "active", "?"),
	    member_text(backend, "reason", "?"));
}

int
command_backend(const struct options *options)
{
	return (connection_show(options, FALLBACK_NONE, "backend.set",
	    must(
		json_pack("{so}", "backend", param_text(options->operands[0]))),
	    print));
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl stop, reset and delete each make one call on named sessions. */

#include <stdlib.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"

static int
change_each(const struct options *options, int (*change)(struct pmcd_session *))
{
	struct pmcd *pmcd = connection_open(options, FALLBACK_NONE);
	int status = EXIT_SUCCESS;

	for (char **name = options->operands; *name != NULL; name++) {
		struct pmcd_session *session = connection_attach(pmcd, *name);

		if (change(session) == -1) {
			complain("%s", pmcd_error_message());
			status = EXIT_FAILURE;
		}
		if (change != pmcd_session_close) /* which frees it */
			pmcd_session_detach(session);
	}
	return (status);
}

int
command_stop(const struct options *options)
{
	return (change_each(options, pmcd_session_stop));
}

int
command_reset(const struct options *options)
{
	return (change_each(options, pmcd_session_reset));
}

int
command_delete(const struct options *options)
{
	return (change_each(options, pmcd_session_close));
}

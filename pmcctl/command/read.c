/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl read prints a named session's counts. */

#include <stdlib.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/stat/printer.h"

static char *
make_title(const char *name, const struct pmcd_reading *reading)
{
	const char *state = "";

	if (pmcd_reading_exited(reading))
		state = ", whose target has exited";
	else if (!pmcd_reading_running(reading))
		state = ", which is stopped";
	return (formatted("session %s%s", name, state));
}

int
command_read(const struct options *options)
{
	const char *name = options->operands[0];
	struct pmcd_reading *reading;
	struct pmcd_session *session;
	struct printer printer;

	printer_init(&printer, options, stdout);
	session =
	    connection_attach(connection_open(options, FALLBACK_NONE), name);
	reading = pmcd_session_read(
	    session, options->per_cpu ? PMCD_READ_PER_CPU : PMCD_READ_TOTALS);
	pmcd_session_detach(session);
	if (reading == NULL)
		die("%s", pmcd_error_message());
	printer_open(&printer, make_title(name, reading));
	printer_add(&printer, reading, NULL);
	return (printer_close(&printer) == -1 ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl read prints a named session's counts. */

#include <stdlib.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/stat/printer.h"

static char *
make_title(const char *name, const struct pmcd_reading *reading, bool recent)
{
	const char *state = "";

	if (pmcd_reading_exited(reading))
		state = ", whose target has exited";
	else if (pmcd_reading_idle(reading))
		state = ", which was stopped because nobody read it";
	else if (!pmcd_reading_running(reading))
		state = ", which is stopped";
	return (formatted("%ssession %s%s",
	    recent ? "the recent window of " : "", name, state));
}

/* -x has no title, and no field for these. */
static void
print_notes(const char *name, const struct pmcd_reading *reading, bool recent)
{
	if (pmcd_reading_exited(reading))
		complain("the target of session %s has exited", name);
	else if (pmcd_reading_idle(reading))
		complain(
		    "session %s is idle: it was stopped because nobody read "
		    "it; pmcctl start resumes it",
		    name);
	if (pmcd_reading_gap_ns(reading) > 0 && !recent)
		complain("session %s has a gap: %.3f s were not measured", name,
		    (double)pmcd_reading_gap_ns(reading) / NS_PER_S);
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
	reading = pmcd_session_read(session,
	    (options->per_cpu ? PMCD_READ_PER_CPU : PMCD_READ_TOTALS) |
		(options->recent ? PMCD_READ_RECENT : 0) |
		(options->no_merge ? PMCD_READ_NO_MERGE : 0));
	pmcd_session_detach(session);
	if (reading == NULL)
		die("%s", pmcd_error_message());
	printer_open(&printer, make_title(name, reading, options->recent));
	if (printer.format == &format_perf)
		print_notes(name, reading, options->recent);
	printer_add(&printer, reading, NULL);
	return (printer_close(&printer) == -1 ? EXIT_FAILURE : EXIT_SUCCESS);
}

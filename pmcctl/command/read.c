/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "pmcctl/command/command.h"
#include "pmcctl/output/report.h"
#include "pmcctl/service.h"
#include "pmcctl/util.h"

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
	struct report report;

	report_init(&report, options, stdout);
	session = service_attach(service_connect(options, FALLBACK_NONE), name);
	reading = pmcd_session_read(
	    session, options->per_cpu ? PMCD_READ_PER_CPU : PMCD_READ_TOTALS);
	pmcd_session_detach(session);
	if (reading == NULL)
		die("%s", pmcd_error_message());
	report_open(&report, make_title(name, reading));
	report_add(&report, reading, NULL);
	return (report_close(&report) == -1 ? EXIT_FAILURE : EXIT_SUCCESS);
}

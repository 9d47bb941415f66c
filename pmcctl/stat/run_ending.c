/* SPDX-License-Identifier: BSD-2-Clause */

/* Records in a run's last reading how its command ended. */

#include <sys/wait.h>

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/run.h"

/* Returns the members of the object "ending", for free(3). */
static char *
describe_ending(const struct run *run)
{
	int status = run->child.status;

	if (run->ending == ENDING_TIME_UP)
		return (formatted("\"how\":\"timeout\""));
	if (run->ending == ENDING_INTERRUPTED)
		return (formatted("\"how\":\"interrupt\""));
	if (run->ending != ENDING_FINISHED)
		return (formatted("\"how\":\"unknown\""));
	if (WIFSIGNALED(status))
		return (formatted(
		    "\"how\":\"signal\",\"signal\":%d", WTERMSIG(status)));
	return (
	    formatted("\"how\":\"exit\",\"status\":%d", WEXITSTATUS(status)));
}

/* The daemon's own text stays as it is, and the member goes before its end. */
void
measure_record_ending(struct run *run)
{
	const char *text = pmcd_reading_json(run->reading);
	char *members = describe_ending(run);
	char *whole = formatted(
	    "%.*s,\"ending\":{%s}}", (int)strlen(text) - 1, text, members);

	pmcd_reading_free(run->reading);
	if ((run->reading = pmcd_reading_parse(whole)) == NULL)
		die("%s", pmcd_error_message());
	free(members);
	free(whole);
}

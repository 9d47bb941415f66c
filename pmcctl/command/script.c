/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl script is report --format script, under the name that perf gives it.
 */

#include "pmcctl/command/command.h"

int
command_script(const struct options *options)
{
	struct options report = *options;

	report.format = options->json ? "samples" : "script";
	report.json = false;
	return (command_report(&report));
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl diff is report --base, with the name and the arguments of perf's. */

#include "pmcctl/base/util.h"
#include "pmcctl/command/command.h"
#include "pmcctl/datafile/input.h"

/* As in perf, the last two recordings are the default, and one file is NEW. */
int
command_diff(const struct options *options)
{
	struct options report = *options;
	char *old = formatted("%s.old", input_default(options));
	int status;

	if (options->base != NULL || options->input != NULL)
		die_usage(
		    "diff takes its files as OLD NEW, without -i or --base");
	report.base = options->noperands == 2 ? options->operands[0] : old;
	report.input = options->noperands > 0 ?
	    options->operands[options->noperands - 1] :
	    input_default(options);
	report.operands += report.noperands;
	report.noperands = 0;
	status = command_report(&report);
	free(old);
	return (status);
}

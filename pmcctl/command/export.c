/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl export serves Prometheus's metrics, or prints them once. */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/export/prometheus.h"
#include "pmcctl/export/series.h"

static int
print_once(const struct options *options, FILE *out)
{
	struct prometheus_page page =
	    prometheus_scrape(options, options->per_cpu, NULL);

	fwrite(page.text, 1, page.length, out);
	if (page.up)
		return (EXIT_SUCCESS);
	complain("%s", connection_failure());
	return (EXIT_FAILURE);
}

/* The textfile collector may read at any moment, so the file appears whole. */
static int
replace_file(const struct options *options)
{
	char *temporary = formatted("%s.%d~", options->output, (int)getpid());
	FILE *out = fopen(temporary, "wxe");
	int status;

	if (out == NULL)
		die("cannot write %s: %s", options->output, strerror(errno));
	status = print_once(options, out);
	if ((ferror(out) | fclose(out)) != 0 ||
	    rename(temporary, options->output) == -1) {
		complain(
		    "cannot write %s: %s", options->output, strerror(errno));
		unlink(temporary);
		status = EXIT_FAILURE;
	}
	free(temporary);
	return (status);
}

int
command_export(const struct options *options)
{
	if (options->once && options->listen != NULL)
		die_usage("--once serves nothing; leave out --listen");
	if (!options->once && options->output != NULL)
		die_usage("-o needs --once");
	for (size_t i = 0; i < options->excluded.count; i++)
		series_exclude(options->excluded.items[i]);
	if (options->output != NULL && strcmp(options->output, "-") != 0)
		return (replace_file(options));
	if (options->once)
		return (print_once(options, stdout));
	http_serve(options);
	return (EXIT_SUCCESS);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Collects the readings of stat and read, and prints them in some format. */

#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/printer.h"

/* --json prints each result of session.read as the daemon sent it. */
static void
print_json(const struct printer *printer)
{
	fprintf(printer->out, "%s\n", pmcd_reading_json(printer->reading));
}

static const struct format format_json = { .print = print_json };

void
printer_init(struct printer *printer, const struct options *options, FILE *out)
{
	if (options->json + options->csv + (options->separator != NULL) > 1)
		die_usage("choose one format: --json, --csv or -x");
	if (options->append && options->output == NULL)
		die_usage("--append needs -o");
	*printer = (struct printer){ .options = options,
		.format = &format_table,
		.out = out,
		.out_name =
		    out == stdout ? "standard output" : "standard error",
		.view = (options->per_cpu ? VIEW_PER_CPU : 0) |
		    (options->recent ? VIEW_RECENT : 0) |
		    (options->interval_ms > 0 ? VIEW_LAP : 0),
		.run = 1,
		.fresh = true };
	if (options->json)
		printer->format = &format_json;
	else if (options->csv)
		printer->format = &format_csv;
	else if (options->separator != NULL)
		printer->format = &format_perf;
}

void
printer_open(struct printer *printer, char *title)
{
	const struct options *options = printer->options;
	struct stat st;

	printer->title = title;
	if (options->output == NULL)
		return;
	if (strcmp(options->output, "-") == 0) {
		printer->out = stdout;
		printer->out_name = "standard output";
		return;
	}
	printer->out_name = options->output;
	printer->out = results_open(options->output);
	printer->replaces = !options->append;
	if (fstat(fileno(printer->out), &st) == -1)
		die("cannot write to %s: %s", options->output, strerror(errno));
	printer->appending = options->append && st.st_size > 0;
}

/* It is said again only if the number changes. */
static void
note_uncounted_cgroups(struct printer *printer)
{
	size_t failed;
	const char *reason =
	    pmcd_reading_cgroup_trouble(printer->reading, &failed);

	if (reason == NULL || printer->cgroups_noted == failed + 1)
		return;
	printer->cgroups_noted = failed + 1;
	if (failed > 1)
		complain("%zu cgroups are not counted; %s", failed, reason);
	else
		complain("%s", reason);
}

static void
print(struct printer *printer)
{
	if (printer->replaces)
		printer->failed =
		    results_begin(printer->out, printer->out_name) == -1;
	printer->replaces = false;
	if (!printer->failed) {
		printer->format->print(printer);
		printer->failed =
		    check_written(printer->out, printer->out_name) == -1;
		clearerr(printer->out); /* it has been reported */
	}
	if (printer->format != &format_json)
		note_uncounted_cgroups(printer);
	printer->fresh = false;
	pmcd_reading_free(printer->reading);
	printer->reading = NULL;
	rows_clear(&printer->rows);
	printer->elapsed = printer->user = printer->system =
	    (struct stats){ 0 };
}

int
printer_add(struct printer *printer, struct pmcd_reading *reading,
    const struct times *times)
{
	uint64_t now = (printer->view & VIEW_RECENT) != 0 ?
	    pmcd_reading_recent_ns(reading) :
	    pmcd_reading_elapsed_ns(reading);
	bool lap = (printer->view & VIEW_LAP) != 0;

	pmcd_reading_free(printer->reading);
	printer->reading = reading;
	rows_add(&printer->rows, reading, printer->view);
	if (times != NULL && !lap) {
		stats_add(&printer->elapsed, times->elapsed);
		stats_add(&printer->user, times->user);
		stats_add(&printer->system, times->system);
	} else {
		/* Time runs backwards if root resets the session. */
		uint64_t since =
		    printer->lap_start <= now ? printer->lap_start : 0;

		stats_add(&printer->elapsed, (double)(now - since) / NS_PER_S);
	}
	printer->lap_start = now;
	printer->time = (double)now / NS_PER_S;
	if (lap || !printer->format->averages)
		print(printer);
	return (printer->failed ? -1 : 0);
}

void
printer_next_run(struct printer *printer)
{
	printer->run++;
	printer->lap_start = 0;
}

int
printer_close(struct printer *printer)
{
	if (printer->reading != NULL)
		print(printer);
	if (printer->region_events != NULL && !printer->failed) {
		regions_print(
		    printer->out, &printer->regions, printer->region_events);
		printer->failed =
		    check_written(printer->out, printer->out_name) == -1;
	}
	pmcd_reading_free(printer->region_events);
	regions_clear(&printer->regions);
	if (printer->out != stdout && printer->out != stderr &&
	    fclose(printer->out) == EOF && !printer->failed) {
		complain("cannot write to %s: %s", printer->out_name,
		    strerror(errno));
		printer->failed = true;
	}
	free(printer->title);
	return (printer->failed ? -1 : 0);
}

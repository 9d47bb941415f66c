/* SPDX-License-Identifier: BSD-2-Clause */

/* Collects the readings of stat and read, and prints them in some format. */

#include <sys/param.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/printer.h"

#define CLEAR_SCREEN "\033[H\033[2J"

/*
 * --json prints each result of session.read as the daemon sent it.  perf stat
 * has another format under that name, so stat adds a member that says which.
 */
static void
print_json(const struct printer *printer)
{
	const char *text = pmcd_reading_json(printer->reading);
	const char *command = printer->options->command;

	if (command != NULL && strcmp(command, "stat") == 0)
		fprintf(printer->out, "%.*s,\"format\":\"pmcd\"}\n",
		    (int)strlen(text) - 1, text);
	else
		fprintf(printer->out, "%s\n", text);
}

static const struct format format_json = { .print = print_json };

static const struct format *
choose_format(const struct options *options)
{
	if (options->json + options->json_output + options->csv +
		(options->separator != NULL) >
	    1)
		die_usage("choose one format: --json, --csv or -x");
	if (options->metric_only && (options->json || options->csv))
		die_usage(
		    "--metric-only goes with the table, -x and "
		    "--json-output; --json and --csv have metrics as rows");
	if (options->metric_only)
		return (&format_metric_only);
	if (options->json || options->csv)
		return (options->json ? &format_json : &format_csv);
	if (options->json_output)
		return (&format_perf_json);
	if (options->separator != NULL)
		return (&format_perf);
	return (options->as_perf ? &format_perf_table : &format_table);
}

/* A copy is used, so that the command's end of it stays as it was given. */
static void
open_log(struct printer *printer, const char *text)
{
	uint64_t fd;

	if (proto_u64_parse(text, &fd) == -1 || fd > INT_MAX)
		die_usage(
		    "--log-fd takes a descriptor's number, not \"%s\"", text);
	if (fd == STDERR_FILENO)
		return;
	printer->out_name = "the descriptor of --log-fd";
	printer->out = fdopen(fcntl((int)fd, F_DUPFD_CLOEXEC, 0), "w");
	if (printer->out == NULL)
		die("--log-fd %s is not a descriptor that is open for writing",
		    text);
}

void
printer_init(struct printer *printer, const struct options *options, FILE *out)
{
	if (options->append && options->output == NULL &&
	    options->log_fd == NULL)
		die_usage("--append needs -o");
	if (options->output != NULL && options->log_fd != NULL)
		die_usage("choose -o or --log-fd, not both");
	*printer = (struct printer){ .options = options,
		.format = choose_format(options),
		.out = out,
		.out_name =
		    out == stdout ? "standard output" : "standard error",
		.view = (options->per_cpu ? VIEW_PER_CPU : 0) |
		    (options->recent ? VIEW_RECENT : 0) |
		    (options->interval_ms > 0 ? VIEW_LAP : 0),
		.run = 1,
		.fresh = true };
	/* Later, that number could be our own connection's. */
	if (options->log_fd != NULL)
		open_log(printer, options->log_fd);
}

void
printer_open(struct printer *printer, char *title)
{
	const struct options *options = printer->options;
	struct stat st;

	printer->title = title;
	/* To perf, "-" is the default. */
	if (options->output == NULL ||
	    (options->as_perf && strcmp(options->output, "-") == 0))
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
	const struct options *options = printer->options;
	bool silent = options->quiet && options->output == NULL &&
	    options->log_fd == NULL;

	if (printer->replaces)
		printer->failed =
		    results_begin(printer->out, printer->out_name) == -1;
	printer->replaces = false;
	if (!printer->failed && !silent) {
		if (options->interval_clear && (printer->view & VIEW_LAP) != 0)
			fputs(CLEAR_SCREEN, printer->out);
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
	/* Under -n the session's only row is there to keep the time. */
	if (!printer->options->null ||
	    printer->options->command_times.count > 0)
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
	if (printer->origin_ns != 0)
		now = MAX(pmcd_reading_time_ns(reading), printer->origin_ns) -
		    printer->origin_ns;
	printer->time = (double)now / NS_PER_S;
	if (lap || printer->totals || !printer->format->averages)
		print(printer);
	return (printer->failed ? -1 : 0);
}

int
printer_add_totals(struct printer *printer, struct pmcd_reading *reading,
    const struct times *times)
{
	unsigned view = printer->view;
	int result;

	printer->view &= ~(unsigned)VIEW_LAP;
	printer->totals = true;
	printer->lap_start = 0;
	result = printer_add(printer, reading, times);
	printer->totals = false;
	printer->view = view;
	return (result);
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

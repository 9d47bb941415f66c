/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * -x: the fields of perf stat -x, for scripts that already parse them.
 *
 *	[time] [cpu] value unit event [cgroup] [spread] ns percent metric unit
 */

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmcctl/output/derived.h"
#include "pmcctl/output/report.h"
#include "pmcctl/util.h"

static void
put_text(FILE *out, const char *text, const char *suffix, const char *sep)
{
	char *clean = cleaned(text);

	fprintf(out, "%s%s%s", clean, suffix, sep);
	free(clean);
}

static void
put_value(FILE *out, const struct row *row, const char *sep)
{
	if (row_has_value(row))
		fprintf(out, "%.*Lf", row->scale == floor(row->scale) ? 0 : 2,
		    row_value(row));
	else if (row->state == PMCD_UNSUPPORTED)
		fputs("<not supported>", out);
	else
		fputs("<not counted>", out);
	fputs(sep, out);
}

/* To perf, a rate is per second of CPU time, if a clock event gives that. */
static void
put_derived(const struct report *report, const struct row *row, const char *sep)
{
	struct derived derived;

	if (derived_ratio(
		&report->rows, row, (double)report->elapsed.mean, &derived))
		fprintf(report->out, "%.*f%s%s\n", derived.decimals,
		    derived.value, sep, derived.perf_label);
	else if (derived_rate(
		     row, derived_cpu_time(&report->rows, row), &derived))
		fprintf(report->out, "%.3f%s%s\n", derived.value, sep,
		    derived.perf_label);
	else
		fprintf(report->out, "%s\n", sep);
}

/* perf's spread is the standard error of the mean. */
static double
standard_error(const struct tally *tally)
{
	if (tally->count < 2)
		return (0);
	return (tally_spread(tally) / sqrt((double)tally->count));
}

/* As in perf, a metric's line has only the last two fields filled in. */
static void
put_metric(const struct report *report, const struct row *row, const char *sep)
{
	const struct options *options = report->options;
	int empty = 5 + (options->cgroup != NULL) + (options->repeat != 1);

	while (empty-- > 0)
		fputs(sep, report->out);
	if (row_has_value(row) && row->state <= PMCD_ESTIMATED)
		fprintf(
		    report->out, "%.*Lf", row_decimals(row), row_value(row));
	fputs(sep, report->out);
	put_text(report->out, row->unit, *row->unit != '\0' ? "  " : "", "");
	put_text(report->out, row->event, row_suffix(row), "\n");
}

static void
print_row(const struct report *report, const struct row *row, const char *sep)
{
	const struct options *options = report->options;
	FILE *out = report->out;

	if ((report->view & VIEW_LAP) != 0)
		fprintf(out, "%16.9f%s", report_time(report), sep);
	if (row->cpu >= 0)
		fprintf(out, "CPU%d", row->cpu);
	if ((report->view & VIEW_PER_CPU) != 0)
		fputs(sep, out);
	if (row->metric) {
		put_metric(report, row, sep);
		return;
	}
	put_value(out, row, sep);
	put_text(out, row->unit, "", sep);
	put_text(out, row->event, row_suffix(row), sep);
	if (options->cgroup != NULL || *row->cgroup != '\0')
		put_text(out,
		    options->cgroup != NULL ? options->cgroup : row->cgroup, "",
		    sep);
	if (options->repeat != 1)
		fprintf(
		    out, "%.2f%%%s", 100 * standard_error(&row->value), sep);
	fprintf(out, "%.0Lf%s%.2f%s", row->running_ns.mean, sep,
	    100 * row_share_measured(row), sep);
	put_derived(report, row, sep);
}

static void
print(const struct report *report)
{
	const char *sep = report->options->separator;

	if (strcmp(sep, "\\t") == 0)
		sep = "\t";
	if (report->fresh && report->out != stdout && report->out != stderr) {
		time_t started = time(NULL) - (time_t)report_time(report);
		char date[32];

		if (ctime_r(&started, date) != NULL)
			fprintf(report->out, "# started on %s\n", date);
	}
	for (size_t i = 0; i < report->rows.count; i++)
		print_row(report, &report->rows.items[i], sep);
}

const struct format format_perf = { .averages = true, .print = print };

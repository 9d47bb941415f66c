/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements -x: the fields of perf stat -x, for scripts that parse them.
 *
 *	[time] [cpu or thread] value unit event [cgroup] [spread] ns percent
 *	metric unit
 */

#include <sys/param.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/target.h"
#include "pmcctl/stat/derived.h"
#include "pmcctl/stat/printer.h"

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
put_derived(
    const struct printer *printer, const struct row *row, const char *sep)
{
	struct derived derived;

	if (derived_ratio(&printer->rows, row,
		row_elapsed(row, &printer->elapsed), &derived))
		fprintf(printer->out, "%.*f%s%s\n", derived.decimals,
		    derived.value, sep, derived.perf_label);
	else if (derived_rate(
		     row, derived_cpu_time(&printer->rows, row), &derived))
		fprintf(printer->out, "%.3f%s%s\n", derived.value, sep,
		    derived.perf_label);
	else
		fprintf(printer->out, "%s\n", sep);
}

/* perf's spread is the standard error of the mean. */
static double
standard_error(const struct stats *stats)
{
	return (stats_spread(stats) / sqrt((double)MAX(stats->count, 1)));
}

/* As in perf, a metric's line has only the last two fields filled in. */
static void
put_metric(
    const struct printer *printer, const struct row *row, const char *sep)
{
	const struct options *options = printer->options;
	int empty = 5 + target_has_cgroups(options) + (options->repeat != 1);

	while (empty-- > 0)
		fputs(sep, printer->out);
	if (row_has_value(row) && row->state <= PMCD_ESTIMATED)
		fprintf(
		    printer->out, "%.*Lf", row_decimals(row), row_value(row));
	fputs(sep, printer->out);
	put_text(printer->out, row->unit, *row->unit != '\0' ? "  " : "", "");
	put_text(printer->out, row->event, row_suffix(row), "\n");
}

/* Only an exact count shows 100, which is how perf's readers tell. */
static double
percent_measured(const struct row *row)
{
	double percent = 100 * row_share_measured(row);

	return (row_has_value(row) && row->state != PMCD_EXACT ?
		MIN(percent, 99.99) :
		percent);
}

/*
 * perf has no field for a reason, so each is given once on standard error.
 * <not counted> is sign enough if the counts themselves go there.
 */
static void
explain(const struct printer *printer, const struct row *row)
{
	static struct hash_table given;
	uint32_t known = given.count;
	char *note;

	if (row->state < PMCD_PARTIAL || row->state == PMCD_UNSUPPORTED ||
	    (!row_has_value(row) && printer->out == stderr))
		return;
	note = formatted("%s%s is %s: %s", row->event, row_suffix(row),
	    row_has_value(row) ? "partial" : "not counted",
	    row->reason != NULL ? row->reason : "no reason was given");
	if (hash_add(&given, note, strlen(note)) == known)
		complain("%s", note);
	free(note);
}

static void
print_row(const struct printer *printer, const struct row *row, const char *sep)
{
	const struct options *options = printer->options;
	FILE *out = printer->out;

	if ((printer->view & VIEW_LAP) != 0)
		fprintf(out, "%16.9f%s", printer->time, sep);
	if (row->cpu >= 0)
		fprintf(out, "CPU%d", row->cpu);
	if ((printer->view & VIEW_PER_CPU) != 0)
		fputs(sep, out);
	if (options->per_thread)
		put_text(out, row->thread, "", sep);
	if (row->metric) {
		put_metric(printer, row, sep);
		return;
	}
	put_value(out, row, sep);
	put_text(out, row->unit, "", sep);
	put_text(out, row->event, row_suffix(row), sep);
	if (*row->cgroup != '\0')
		put_text(out, row->cgroup, "", sep);
	else if (options->cgroups.count > 0)
		put_text(out, options->cgroups.items[0], "", sep);
	if (options->repeat != 1)
		fprintf(
		    out, "%.2f%%%s", 100 * standard_error(&row->value), sep);
	fprintf(out, "%.0Lf%s%.2f%s", row->running_ns.mean, sep,
	    percent_measured(row), sep);
	put_derived(printer, row, sep);
}

static void
print(const struct printer *printer)
{
	const char *sep = printer->options->separator;

	if (strcmp(sep, "\\t") == 0)
		sep = "\t";
	if (printer->fresh && printer->out != stdout &&
	    printer->out != stderr) {
		time_t started = time(NULL) - (time_t)printer->time;
		char date[32];

		if (ctime_r(&started, date) != NULL)
			fprintf(printer->out, "# started on %s\n", date);
	}
	for (size_t i = 0; i < printer->rows.count; i++)
		print_row(printer, &printer->rows.items[i], sep);
	for (size_t i = 0; i < printer->rows.count; i++)
		explain(printer, &printer->rows.items[i]);
}

const struct format format_perf = { .averages = true, .print = print };

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements -x: the fields of perf stat -x, for scripts that parse them.
 *
 *	[time] [cpu, thread, or area and its size] value unit event [cgroup]
 *	[spread] ns percent metric unit
 */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/stat/perf_fields.h"

const char *
perf_separator(const struct printer *printer)
{
	const char *sep = printer->options->separator;

	return (strcmp(sep, "\\t") == 0 ? "\t" : sep);
}

/* Takes ownership of the text. */
static void
put_field(const struct printer *printer, char *text)
{
	fprintf(printer->out, "%s%s", text, perf_separator(printer));
	free(text);
}

void
perf_put_csv_prefix(const struct printer *printer, const struct row *row)
{
	if ((printer->view & VIEW_LAP) != 0)
		put_field(printer, formatted("%16.9f", printer->time));
	else if (printer->options->summary && !printer->options->no_csv_summary)
		put_field(printer, formatted("%16s", "summary"));
	if (perf_place_kind(printer) != NULL)
		put_field(printer, perf_place(row));
	if (*row->area != '\0')
		put_field(printer, formatted("%zu", area_size(row->area)));
}

static void
put_count(const struct printer *printer, const struct row *row)
{
	const char *cgroup = perf_cgroup(printer, row);

	put_field(printer,
	    row_has_value(row) ?
		formatted("%.*Lf", perf_decimals(row), row_value(row)) :
		formatted("%s", perf_missing(row)));
	put_field(printer, cleaned(row->unit));
	put_field(printer, perf_name(row));
	if (cgroup != NULL)
		put_field(printer, cleaned(cgroup));
	if (printer->options->repeat != 1)
		put_field(
		    printer, formatted("%.2f%%", perf_noise(&row->value)));
	put_field(printer, formatted("%.0Lf", row->running_ns.mean));
	put_field(printer, formatted("%.2f", perf_percent_running(row)));
}

/* As in perf, a metric's line has only the last two fields, and its cgroup. */
static void
put_metric_gap(const struct printer *printer, const struct row *row)
{
	const char *sep = perf_separator(printer);

	fprintf(printer->out, "%s%s%s", sep, sep, sep);
	if (perf_cgroup(printer, row) != NULL)
		put_field(printer, cleaned(row->cgroup));
	fprintf(printer->out, "%s%s%s",
	    printer->options->repeat != 1 ? sep : "", sep, sep);
}

static void
print_row(const struct printer *printer, const struct row *row)
{
	struct derived derived;
	bool known = perf_derived(printer, row, &derived);
	char *label = row->metric ?
	    perf_name(row) :
	    formatted("%s", known ? derived.perf_label : "");

	perf_put_csv_prefix(printer, row);
	(row->metric ? put_metric_gap : put_count)(printer, row);
	if (known)
		fprintf(printer->out, "%.*f", derived.decimals, derived.value);
	fprintf(printer->out, "%s%s\n", perf_separator(printer), label);
	free(label);
}

static void
print(const struct printer *printer)
{
	perf_begin(printer);
	for (size_t i = 0; i < printer->rows.count; i++)
		print_row(printer, &printer->rows.items[i]);
	perf_explain(printer);
}

const struct format format_perf = { .averages = true, .print = print };

/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints the table of perf stat, with the widths and words of perf 6.1. */

#include <sys/param.h>

#include <locale.h>
#include <math.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/target.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/stat/perf_fields.h"

#define LAPS_PER_HEADING 25
#define NAME_WIDTH 32
#define DERIVED_WIDTH 35

static const struct place {
	const char *kind, *heading;
	int width;
} places[] = {
	{ "cpu", "CPU        ", 10 },
	{ "thread", "            comm-pid      ", 25 },
	{ "core", "core            cpus ", 15 },
	{ "die", "die          cpus ", 12 },
	{ "socket", "socket cpus ", 6 },
	{ "node", "node   cpus ", 6 },
};

static const struct place *
find_place(const struct printer *printer)
{
	const char *kind = perf_place_kind(printer);

	for (size_t i = 0; i < nitems(places) && kind != NULL; i++)
		if (strcmp(places[i].kind, kind) == 0)
			return (&places[i]);
	return (NULL);
}

/* A thread's name and its number are lined up at the hyphen between them. */
void
perf_put_table_prefix(const struct printer *printer, const struct row *row)
{
	const struct place *place = find_place(printer);
	char *name = perf_place(row);
	const char *hyphen = strrchr(name, '-');
	FILE *out = printer->out;

	if ((printer->view & VIEW_LAP) != 0)
		fprintf(out, "%16.9f ", printer->time);
	if (*row->thread != '\0' && hyphen != NULL)
		fprintf(out, "%16.*s%-9s ", (int)(hyphen - name), name, hyphen);
	else if (place != NULL)
		fprintf(out, "%-*s ", place->width, name);
	if (*row->area != '\0')
		fprintf(out, "%4zu ", area_size(row->area));
	free(name);
}

void
perf_put_place_heading(const struct printer *printer)
{
	const struct place *place = find_place(printer);

	fputs(place != NULL ? place->heading : "", printer->out);
}

void
perf_put_lap_heading(const struct printer *printer)
{
	fputs("#           time ", printer->out);
	perf_put_place_heading(printer);
}

static void
put_list(FILE *out, const char *what, const struct words *words)
{
	for (size_t i = 0; i < words->count; i++) {
		char *clean = cleaned(words->items[i]);

		fprintf(out, "%s%s", i == 0 ? what : ",", clean);
		free(clean);
	}
}

static void
put_command(FILE *out, const struct options *options)
{
	for (int i = 0; i < options->noperands; i++) {
		char *clean = cleaned(options->operands[i]);

		fprintf(out, "%c%s", i == 0 ? '\'' : ' ', clean);
		free(clean);
	}
}

void
perf_put_title(const struct printer *printer)
{
	const struct options *options = printer->options;
	FILE *out = printer->out;

	fputs("\n Performance counter stats for ", out);
	put_list(out, "process id '", &options->pids);
	put_list(out, "thread id '", &options->tids);
	if (options->cpus != NULL)
		fprintf(out, "'CPU(s) %s", options->cpus);
	else if (target_kind(options) == TARGET_CPUS)
		fputs("'system wide", out);
	else if (target_kind(options) == TARGET_NONE)
		put_command(out, options);
	fputc('\'', out);
	if (printer->elapsed.count > 1)
		fprintf(out, " (%ld runs)", printer->elapsed.count);
	fputs(":\n\n", out);
}

void
perf_put_times(const struct printer *printer)
{
	double mean = (double)printer->elapsed.mean;
	double noise = perf_noise(&printer->elapsed),
	       error = mean * noise / 100;
	int decimals = error > 0 ? (int)ceil(-log10(error)) + 2 : 9;
	FILE *out = printer->out;

	decimals = MAX(2, MIN(decimals, 9));
	if (printer->rows.count > 0)
		fputc('\n', out);
	if (printer->elapsed.count > 1) {
		fprintf(out,
		    "%18.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n",
		    decimals, mean, decimals, error, noise);
		return;
	}
	fprintf(out, "%18.9f seconds time elapsed\n\n", mean);
	if (printer->user.count > 0)
		fprintf(out, "%18.9Lf seconds user\n%18.9Lf seconds sys\n\n\n",
		    printer->user.mean, printer->system.mean);
}

/* Only the count follows the locale, which may group its digits. */
static void
put_value(const struct printer *printer, const struct row *row)
{
	if (!row_has_value(row)) {
		fprintf(printer->out, "%18s ", perf_missing(row));
		return;
	}
	if (!printer->options->no_big_num)
		setlocale(LC_NUMERIC, "");
	fprintf(printer->out, "%'18.*Lf ", perf_decimals(row), row_value(row));
	setlocale(LC_NUMERIC, "C");
}

static char *
describe_derived(const struct printer *printer, const struct row *row)
{
	struct derived derived;
	bool known = perf_derived(printer, row, &derived);
	char *name = perf_name(row), *text;
	const char *label = row->metric || !known ? name : derived.perf_label;

	if (!known)
		text = row->metric ? formatted(" # %8s %s", "", name) :
				     formatted("%s", "");
	else if (derived.decimals == 2)
		text = formatted(" # %7.2f%c %s", derived.value,
		    derived.percent ? '%' : ' ', label);
	else
		text = formatted(
		    " # %8.*f %s", derived.decimals, derived.value, label);
	free(name);
	return (text);
}

static void
print_row(const struct printer *printer, const struct row *row)
{
	const char *cgroup = perf_cgroup(printer, row);
	char *name = row->metric ? formatted("%s", "") : perf_name(row);
	char *unit = cleaned(row->metric ? "" : row->unit);
	char *path = cleaned(cgroup != NULL ? cgroup : "");
	char *derived = describe_derived(printer, row);
	FILE *out = printer->out;

	perf_put_table_prefix(printer, row);
	if (row->metric)
		fprintf(out, "%18s ", "");
	else
		put_value(printer, row);
	fprintf(out, "%-4s %-*s%s%s%-*s", unit, NAME_WIDTH, name,
	    cgroup != NULL ? " " : "", path, DERIVED_WIDTH, derived);
	if (perf_noise(&row->value) > 0)
		fprintf(out, "  ( +-%6.2f%% )", perf_noise(&row->value));
	if (!row->metric && perf_percent_running(row) < 100)
		fprintf(out, "  (%.2f%%)", perf_percent_running(row));
	fputc('\n', out);
	free(derived);
	free(path);
	free(unit);
	free(name);
}

static void
print(const struct printer *printer)
{
	static unsigned laps;
	bool lap = (printer->view & VIEW_LAP) != 0;

	perf_begin(printer);
	if (!lap)
		perf_put_title(printer);
	else if (laps++ % LAPS_PER_HEADING == 0 ||
	    printer->options->interval_clear) {
		perf_put_lap_heading(printer);
		fprintf(printer->out, "%18s unit events\n", "counts");
	}
	for (size_t i = 0; i < printer->rows.count; i++)
		print_row(printer, &printer->rows.items[i]);
	if (!lap)
		perf_put_times(printer);
	perf_explain(printer);
}

const struct format format_perf_table = { .averages = true, .print = print };

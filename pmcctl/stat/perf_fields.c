/* SPDX-License-Identifier: BSD-2-Clause */

/* Works out the fields of perf stat's formats, as perf 6.1 has them. */

#include <sys/param.h>

#include <math.h>
#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/util.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/stat/perf_fields.h"

const char *
perf_place_kind(const struct printer *printer)
{
	if ((printer->view & VIEW_PER_CPU) != 0)
		return ("cpu");
	return (printer->options->per_thread ? "thread" :
					       area_kind(printer->options));
}

char *
perf_place(const struct row *row)
{
	if (row->cpu >= 0)
		return (formatted("CPU%d", row->cpu));
	return (cleaned(*row->area != '\0' ? row->area : row->thread));
}

char *
perf_name(const struct row *row)
{
	const char *unit = row->metric ? row->unit : "";
	char *name = formatted("%s%s%s%s", unit, *unit != '\0' ? "  " : "",
	    row->event, row_suffix(row));
	char *clean = cleaned(name);

	free(name);
	return (clean);
}

const char *
perf_cgroup(const struct printer *printer, const struct row *row)
{
	const struct options *options = printer->options;

	if (*row->cgroup != '\0' || options->event_cgroups != NULL)
		return (row->cgroup);
	return (options->cgroups.count > 0 ? options->cgroups.items[0] : NULL);
}

const char *
perf_missing(const struct row *row)
{
	if (row_has_value(row))
		return (NULL);
	return (row->state == PMCD_UNSUPPORTED ? "<not supported>" :
						 "<not counted>");
}

int
perf_decimals(const struct row *row)
{
	return (row->scale == floor(row->scale) ? 0 : 2);
}

/* Only an exact count shows 100, which is how perf's readers tell. */
double
perf_percent_running(const struct row *row)
{
	double percent = 100 * row_share_measured(row);

	return (row_has_value(row) && row->state != PMCD_EXACT ?
		MIN(percent, 99.99) :
		percent);
}

double
perf_noise(const struct stats *stats)
{
	return (100 * stats_spread(stats) / sqrt((double)MAX(stats->count, 1)));
}

/* To perf, a rate is per second of CPU time, if a clock event gives that. */
bool
perf_derived(const struct printer *printer, const struct row *row,
    struct derived *derived)
{
	const struct rows *rows = &printer->rows;

	if (row->metric) {
		*derived = (struct derived){ .value = (double)row_value(row),
			.decimals = row_decimals(row) };
		return (row_has_value(row) && row->state <= PMCD_ESTIMATED);
	}
	if (derived_ratio(
		rows, row, row_elapsed(row, &printer->elapsed), derived))
		return (true);
	if (!derived_rate(row, derived_cpu_time(rows, row), derived))
		return (false);
	derived->decimals = 3;
	return (true);
}

void
perf_begin(const struct printer *printer)
{
	time_t started = time(NULL) - (time_t)printer->time;
	char date[32];

	if (printer->fresh && printer->options->output != NULL &&
	    printer->out != stdout && printer->out != stderr &&
	    ctime_r(&started, date) != NULL)
		fprintf(printer->out, "# started on %s\n", date);
}

/* <not counted> is sign enough if the counts themselves go to stderr. */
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

void
perf_explain(const struct printer *printer)
{
	for (size_t i = 0; i < printer->rows.count; i++)
		explain(printer, &printer->rows.items[i]);
}

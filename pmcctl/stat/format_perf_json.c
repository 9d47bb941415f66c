/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --json-output: the objects of perf stat -j, with its spacing. */

#include "pmcctl/base/util.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/stat/perf_fields.h"
#include "pmcctl/text/escape.h"

static void
put_string(FILE *out, const char *text)
{
	json_t *json = text_json(text);

	json_dumpf(json, out, JSON_ENCODE_ANY);
	json_decref(json);
}

void
perf_put_json_text(FILE *out, const char *key, const char *text)
{
	put_string(out, key);
	fputs(" : ", out);
	put_string(out, text);
}

/* Prints a member that is not the last. */
static void
put_member(FILE *out, const char *key, const char *text)
{
	perf_put_json_text(out, key, text);
	fputs(", ", out);
}

void
perf_put_json_prefix(const struct printer *printer, const struct row *row)
{
	FILE *out = printer->out;

	fputc('{', out);
	if ((printer->view & VIEW_LAP) != 0)
		fprintf(out, "\"interval\" : %.9f, ", printer->time);
	if (row->cpu >= 0)
		fprintf(out, "\"cpu\" : \"%d\", ", row->cpu);
	if (*row->thread != '\0')
		put_member(out, "thread", row->thread);
	if (*row->area != '\0') {
		put_member(out, perf_place_kind(printer), row->area);
		fprintf(
		    out, "\"aggregate-number\" : %zu, ", area_size(row->area));
	}
}

static void
put_count(
    const struct printer *printer, const struct row *row, const char *name)
{
	const char *cgroup = perf_cgroup(printer, row);
	FILE *out = printer->out;

	if (row_has_value(row))
		fprintf(out, "\"counter-value\" : \"%Lf\", ", row_value(row));
	else
		put_member(out, "counter-value", perf_missing(row));
	put_member(out, "unit", row->unit);
	put_member(out, "event", name);
	if (cgroup != NULL)
		put_member(out, "cgroup", cgroup);
	if (printer->options->repeat != 1)
		fprintf(out, "\"variance\" : %.2f, ", perf_noise(&row->value));
	fprintf(out, "\"event-runtime\" : %.0Lf, \"pcnt-running\" : %.2f, ",
	    row->running_ns.mean, perf_percent_running(row));
}

/* perf gives a count that has no ratio a 0.  A metric with no value is null. */
static void
print_row(const struct printer *printer, const struct row *row)
{
	struct derived derived;
	bool known = perf_derived(printer, row, &derived);
	char *name = perf_name(row);
	const char *label = known ? derived.perf_label : "";
	FILE *out = printer->out;

	perf_put_json_prefix(printer, row);
	if (!row->metric)
		put_count(printer, row, name);
	else if (*row->cgroup != '\0')
		put_member(out, "cgroup", row->cgroup);
	if (known || !row->metric)
		fprintf(
		    out, "\"metric-value\" : %f, ", known ? derived.value : 0);
	else
		fputs("\"metric-value\" : null, ", out);
	perf_put_json_text(out, "metric-unit", row->metric ? name : label);
	fputs("}\n", out);
	free(name);
}

static void
print(const struct printer *printer)
{
	perf_begin(printer);
	for (size_t i = 0; i < printer->rows.count; i++)
		print_row(printer, &printer->rows.items[i]);
	perf_explain(printer);
}

const struct format format_perf_json = { .averages = true, .print = print };

/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints bench's results for programs, as JSON or as CSV. */

#include <math.h>

#include "pmcctl/bench/report.h"
#include "pmcctl/text/escape.h"

static const char *const kind_names[QUANTITY_KINDS] = { "usage", "event",
	"metric", "region" };

/* The words are those of pmcctl compare. */
static const char *
verdict_of(const struct series *series)
{
	if (!series->compared)
		return ("unknown");
	if (series->amount.low > 0)
		return ("more");
	return (series->amount.high < 0 ? "fewer" : "same");
}

/* JSON has no infinity; jansson gives NULL for it, which packs as null. */
static json_t *
interval_json(const struct series *series, const struct interval *interval)
{
	if (!series->compared)
		return (json_null());
	return (must(json_pack("{so? so? so?}", "value",
	    json_real(interval->value), "low", json_real(interval->low), "high",
	    json_real(interval->high))));
}

static json_t *
summary_json(const struct results *results, const struct series *series)
{
	const struct summary *summary = &series->summary;
	json_t *values;

	if (!results_complete(results, series))
		return (must(json_pack("{sn sn sn sn sn sn sn so}", "median",
		    "least", "most", "mean", "spread", "outliers", "values",
		    "reason", text_json(report_reason(series)))));
	values = must(json_array());
	for (long i = 0; i < results->rounds; i++)
		json_array_append_new(values, json_real(series->values[i]));
	return (must(json_pack("{sf sf sf sf sf sI so}", "median",
	    summary->median, "least", summary->least, "most", summary->most,
	    "mean", summary->mean, "spread", summary->spread, "outliers",
	    (json_int_t)summary->outliers, "values", values)));
}

static json_t *
series_json(const struct results *results, const struct quantity *quantity,
    const struct series *series)
{
	json_t *json = must(json_pack("{so ss so sb sb so so ss sb sb}", "name",
	    text_json(quantity->name), "kind", kind_names[quantity->kind],
	    "unit", text_json(quantity->unit), "narrowed",
	    *quantity->suffix != '\0', "estimated", series->estimated,
	    "difference", interval_json(series, &series->amount), "percent",
	    interval_json(series, &series->percent), "verdict",
	    verdict_of(series), "judged", quantity->judged, "exceeds",
	    series->gate == GATE_EXCEEDED));

	json_object_update_new(json, summary_json(results, series));
	return (json);
}

static json_t *
command_json(const struct bench_report *report, size_t c)
{
	static const char *const stops[] = { [STOP_ROUNDS] = "rounds",
		[STOP_NARROW] = "precision",
		[STOP_TIME] = "time",
		[STOP_INTERRUPT] = "interrupt" };
	const struct bench_command *command = &report->commands[c];
	const struct results *results = &report->results;
	const struct quantity *quantity;
	json_t *list = must(json_array());

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++)
		json_array_append_new(
		    list, series_json(results, quantity, &quantity->series[c]));
	return (must(json_pack("{so so so sI ss sI so}", "command",
	    text_json(command->text), "name", text_json(command->name), "shell",
	    text_json(report->shell), "rounds", (json_int_t)results->rounds,
	    "stopped_by", stops[report->stop], "failures",
	    (json_int_t)command->failures, "results", list)));
}

void
bench_print_json(FILE *out, const struct bench_report *report)
{
	for (size_t c = 0; c < report->results.ncommands; c++) {
		json_t *json = command_json(report, c);

		json_dumpf(json, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
		fputc('\n', out);
		json_decref(json);
	}
}

static void
csv_put_number(FILE *out, bool known, double value)
{
	fputc(',', out);
	if (known && isfinite(value))
		fprintf(out, "%.15g", value);
}

static void
print_csv_row(FILE *out, const struct bench_report *report,
    const struct quantity *quantity, size_t c)
{
	const struct series *series = &quantity->series[c];
	const struct summary *summary = &series->summary;
	bool complete = results_complete(&report->results, series);
	const double figures[] = { summary->median, summary->least,
		summary->most, summary->mean, summary->spread,
		(double)summary->outliers };

	fprintf(out, "%zu", c + 1);
	csv_put_text(out, report->commands[c].name);
	csv_put_text(out, quantity->name);
	csv_put_text(out, quantity->unit);
	fprintf(out, ",%ld", report->results.rounds);
	for (size_t i = 0; i < nitems(figures); i++)
		csv_put_number(out, complete, figures[i]);
	csv_put_number(out, series->compared, series->percent.value);
	csv_put_number(out, series->compared, series->percent.low);
	csv_put_number(out, series->compared, series->percent.high);
	fprintf(out, ",%s,%s", verdict_of(series),
	    series->gate == GATE_EXCEEDED ? "true" : "false");
	csv_put_text(out, complete ? NULL : report_reason(series));
	fputs("\r\n", out);
}

void
bench_print_csv(FILE *out, const struct bench_report *report)
{
	const struct results *results = &report->results;
	const struct quantity *quantity;

	fputs("number,command,name,unit,rounds,median,least,most,mean,spread,"
	      "outliers,percent,low,high,verdict,exceeds,reason\r\n",
	    out);
	for (size_t c = 0; c < results->ncommands; c++)
		for (size_t i = 0;
		     (quantity = results_quantity(results, i)) != NULL; i++)
			print_csv_row(out, report, quantity, c);
}

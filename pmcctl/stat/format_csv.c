/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements stat --csv: RFC 4180, with the same columns for any options. */

#include <inttypes.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/printer.h"
#include "pmcctl/text/escape.h"

/* New columns go at the end. */
#define HEADER                                                          \
	"run,elapsed_ns,cpu,event,state,value,low,high,raw,enabled_ns," \
	"running_ns,unit,scale,narrowed,reason,cgroup,status,gap_ns,"   \
	"thread,area\r\n"

static const char *
status_of(const struct pmcd_reading *reading)
{
	if (pmcd_reading_exited(reading))
		return ("exited");
	if (pmcd_reading_idle(reading))
		return ("idle");
	return (pmcd_reading_running(reading) ? "running" : "stopped");
}

static void
print_count(void *arg, const struct pmcd_count *count)
{
	const struct printer *printer = arg;
	bool recent = (printer->view & VIEW_RECENT) != 0;
	FILE *out = printer->out;
	uint64_t value;
	double real;

	fprintf(out, "%d,%" PRIu64 ",", printer->run,
	    recent ? pmcd_count_elapsed_ns(count) :
		     pmcd_reading_elapsed_ns(printer->reading));
	if (pmcd_count_cpu(count) >= 0)
		fprintf(out, "%d", pmcd_count_cpu(count));
	csv_put_text(out, pmcd_count_event(count));
	csv_put_text(out, pmcd_state_name(pmcd_count_state(count)));
	for (enum pmcd_field field = 0; field <= PMCD_RUNNING_NS; field++) {
		fputc(',', out);
		if (pmcd_count_get(count, field, &value))
			fprintf(out, "%" PRIu64, value);
		else if (pmcd_count_real(count, field, &real))
			fprintf(out, "%.15g", real);
	}
	csv_put_text(out, pmcd_count_unit(count));
	fprintf(out, ",%.15g,%s", pmcd_count_scale(count),
	    pmcd_count_narrowed(count) ? "true" : "false");
	csv_put_text(out, pmcd_count_reason(count));
	csv_put_text(out, pmcd_count_cgroup(count));
	fprintf(out, ",%s,%" PRIu64, status_of(printer->reading),
	    recent ? 0 : pmcd_reading_gap_ns(printer->reading));
	csv_put_text(out, pmcd_count_thread(count));
	csv_put_text(out, pmcd_count_area(count));
	fputs("\r\n", out);
}

static void
print(const struct printer *printer)
{
	if (printer->fresh && !printer->appending)
		fputs(HEADER, printer->out);
	view_each(
	    printer->reading, printer->view, print_count, (void *)printer);
}

const struct format format_csv = { .averages = false, .print = print };

/* SPDX-License-Identifier: BSD-2-Clause */

/* --csv: RFC 4180, with the same columns whatever the other options are. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/output/csv.h"
#include "pmcctl/output/report.h"
#include "pmcctl/util.h"

/* New columns go at the end. */
#define HEADER                                                          \
	"run,elapsed_ns,cpu,event,state,value,low,high,raw,enabled_ns," \
	"running_ns,unit,scale,narrowed,reason,cgroup\r\n"

void
csv_put_text(FILE *out, const char *raw)
{
	char *text = cleaned(raw != NULL ? raw : "");
	bool quoted = strpbrk(text, ",\"") != NULL;

	fputs(quoted ? ",\"" : ",", out);
	/* Other users name events, and a spreadsheet would run a formula. */
	if (strspn(text, "=+-@") > 0)
		fputc('\'', out);
	for (const char *p = text; *p != '\0'; p++) {
		if (*p == '"')
			fputc('"', out);
		fputc(*p, out);
	}
	if (quoted)
		fputc('"', out);
	free(text);
}

static void
print_count(void *arg, const struct pmcd_count *count)
{
	const struct report *report = arg;
	FILE *out = report->out;
	uint64_t value;
	double real;

	fprintf(out, "%d,%" PRIu64 ",", report->run,
	    pmcd_reading_elapsed_ns(report->reading));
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
	fputs("\r\n", out);
}

static void
print(const struct report *report)
{
	if (report->fresh && !report->appending)
		fputs(HEADER, report->out);
	view_each(report->reading, report->view, print_count, (void *)report);
}

const struct format format_csv = { .averages = false, .print = print };

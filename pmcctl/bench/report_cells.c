/* SPDX-License-Identifier: BSD-2-Clause */

/* Formats the figures that bench's table and its Markdown both show. */

#include <math.h>
#include <string.h>

#include "pmcctl/bench/report.h"

/* Returns the decimals that give three significant digits at least. */
static int
decimals_for(double value)
{
	double size = fabs(value);
	int decimals = 0;

	while (size > 0 && size < 100 && decimals < 9) {
		size *= 10;
		decimals++;
	}
	return (decimals);
}

void
report_value(
    char text[CELL_SIZE], const struct quantity *quantity, double value)
{
	static const struct {
		const char *base, *name;
		double size;
	} multiples[] = { { UNIT_SECONDS, "s", 1 },
		{ UNIT_SECONDS, "ms", 1e-3 }, { UNIT_SECONDS, "us", 1e-6 },
		{ UNIT_BYTES, "GiB", 0x1p30 }, { UNIT_BYTES, "MiB", 0x1p20 },
		{ UNIT_BYTES, "KiB", 0x1p10 } };
	const char *unit = quantity->unit;
	bool counted = *unit == '\0' && quantity->kind != QUANTITY_METRIC;
	double size = 1;

	for (size_t i = 0; i < nitems(multiples); i++) {
		if (strcmp(multiples[i].base, quantity->unit) != 0)
			continue;
		unit = multiples[i].name;
		if (fabs(value) >= (size = multiples[i].size))
			break;
	}
	value /= size;
	snprintf(text, CELL_SIZE, "%s%s%.32s",
	    NUMBER(value,
		counted ? fabs(value) < 100 && value != floor(value) :
			  decimals_for(value)),
	    *unit != '\0' ? " " : "", unit);
}

/* From a base of zero there is no percentage, so the amount is shown. */
static char *
format_change(char text[CELL_SIZE], const struct quantity *quantity,
    const struct series *series, double percent, double amount)
{
	const struct interval *range = &series->percent;
	char size[CELL_SIZE];

	if (isfinite(range->low) && isfinite(range->high))
		snprintf(size, sizeof(size), "%s%%",
		    NUMBER(fabs(percent), fabs(percent) < 100 ? 1 : 0));
	else
		report_value(size, quantity, fabs(amount));
	snprintf(text, CELL_SIZE, "%c%.*s", amount < 0 ? '-' : '+', NUMBER_SIZE,
	    size);
	return (text);
}

static void
set_change(char cells[CELLS][CELL_SIZE], const struct quantity *quantity,
    const struct series *series)
{
	const struct interval *percent = &series->percent;
	const struct interval *amount = &series->amount;
	char low[CELL_SIZE], high[CELL_SIZE];

	format_change(cells[CELL_CHANGE], quantity, series, percent->value,
	    amount->value);
	snprintf(cells[CELL_INTERVAL], CELL_SIZE, "%.*s to %.*s", NUMBER_SIZE,
	    format_change(low, quantity, series, percent->low, amount->low),
	    NUMBER_SIZE,
	    format_change(high, quantity, series, percent->high, amount->high));
	if (series->gate == GATE_EXCEEDED)
		strlcpy(cells[CELL_VERDICT], "FAILS", CELL_SIZE);
	else if (amount->low > 0 || amount->high < 0)
		strlcpy(cells[CELL_VERDICT], amount->low > 0 ? "more" : "less",
		    CELL_SIZE);
}

bool
report_row(char cells[CELLS][CELL_SIZE], const struct results *results,
    const struct quantity *quantity, size_t command)
{
	const struct series *series = &quantity->series[command];
	const struct summary *summary = &series->summary;

	if (!results_complete(results, series))
		return (false);
	memset(cells, 0, CELLS * sizeof(*cells));
	report_value(cells[CELL_MEDIAN], quantity, summary->median);
	report_value(cells[CELL_LEAST], quantity, summary->least);
	snprintf(cells[CELL_SPREAD], CELL_SIZE, "%s%%",
	    NUMBER(100 * summary->spread, 1));
	snprintf(cells[CELL_OUTLIERS], CELL_SIZE, "%ld", summary->outliers);
	if (series->compared)
		set_change(cells, quantity, series);
	return (true);
}

const char *
report_reason(const struct series *series)
{
	return (series->reason != NULL ? series->reason :
					 "some runs or all did not have it");
}

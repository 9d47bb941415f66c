/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads and abbreviates the figures that top shows. */

#include <math.h>
#include <string.h>

#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/figures.h"

void
figure_add(struct grid *grid, const char *prefix, double value)
{
	static const char *const multiples[] = { "", "K", "M", "G", "T", "P",
		"E" };
	size_t power = 0;
	int decimals;

	for (; fabs(value) >= 999.5 && power < nitems(multiples) - 1; power++)
		value /= 1000;
	if ((power == 0 && value == floor(value)) || fabs(value) >= 99.95)
		decimals = 0;
	else
		decimals = fabs(value) >= 9.995 ? 1 : 2;
	if (isnan(value))
		grid_add(grid, "-");
	else
		grid_add(grid, "%s%.*f%s", prefix, decimals, value,
		    multiples[power]);
}

double
figure_value(const json_t *row, const json_t *part)
{
	const json_t *scale = json_object_get(row, "scale");

	return (member_number(part, "value") *
	    (scale != NULL ? json_number_value(scale) : 1));
}

bool
figure_has_state(const json_t *part, const char *state)
{
	return (strcmp(member_text(part, "state", ""), state) == 0);
}

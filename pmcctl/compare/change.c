/* SPDX-License-Identifier: BSD-2-Clause */

/* Decides whether a count changed between two sets of runs, beyond noise. */

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmcctl/compare/change.h"

bool
row_fully_counted(const struct row *row)
{
	return (row != NULL && row->state <= PMCD_ESTIMATED &&
	    row->value.count == row->runs);
}

static bool
explain_missing(
    struct change *change, const struct row *row, const char *file_name)
{
	if (row == NULL)
		snprintf(change->reason, sizeof(change->reason),
		    "not in the %s file", file_name);
	else if (!row_fully_counted(row))
		snprintf(change->reason, sizeof(change->reason),
		    "%s in the %s file: %s",
		    row->state == PMCD_PARTIAL ? "partial" : "not counted",
		    file_name,
		    row->reason != NULL ? row->reason : "no reason was given");
	return (change->reason[0] != '\0');
}

bool
is_scheduler_event(const char *name)
{
	return (strstr(name, "context-switches") != NULL ||
	    strstr(name, "cpu-migrations") != NULL);
}

static bool
is_time(const struct row *row)
{
	return (strcmp(row->unit, "msec") == 0 || strcmp(row->unit, "ns") == 0);
}

void
change_compute(struct change *change, const struct row *old,
    const struct row *new, double drift)
{
	*change = (struct change){ .old = old,
		.new = new,
		.row = new != NULL ? new : old,
		.result = CHANGE_UNKNOWN };
	if (explain_missing(change, new, "new") ||
	    explain_missing(change, old, "old") || old == NULL || new == NULL)
		return;
	if (old->narrowed != new->narrowed) {
		snprintf(change->reason, sizeof(change->reason),
		    "narrowed to user mode in the %s file only; ask for :u in "
		    "both",
		    old->narrowed ? "old" : "new");
		return;
	}
	change->difference = (double)(row_value(new) - row_value(old));
	if (is_time(old))
		change->allowance = fabs((double)row_value(old)) * drift / 100;
	if (!stats_margin(&old->value, &new->value, &change->margin)) {
		change->result = CHANGE_UNTESTED;
		return;
	}
	change->margin = change->margin * new->scale + change->allowance;
	if (fabs(change->difference) <= change->margin)
		change->result = CHANGE_SAME;
	else
		change->result =
		    change->difference > 0 ? CHANGE_MORE : CHANGE_FEWER;
}

bool
change_has_interval(const struct change *change)
{
	return (change->result > CHANGE_UNTESTED);
}

double
change_percent(const struct change *change, double amount)
{
	double base = fabs((double)row_value(change->old));

	if (base == 0)
		return (amount == 0 ? 0 : copysign(INFINITY, amount));
	return (100 * amount / base);
}

bool
change_exceeds(const struct change *change, double percent)
{
	bool rose = change->result == CHANGE_MORE ||
	    (change->result == CHANGE_UNTESTED &&
		change->difference > change->allowance);

	return (change->judged && rose &&
	    change_percent(change, change->difference) > percent);
}

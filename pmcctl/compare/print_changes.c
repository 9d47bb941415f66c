/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints what pmcctl compare found, as a table or as JSON. */

#include <math.h>
#include <stdlib.h>

#include <jansson.h>

#include "pmcctl/compare/change.h"
#include "pmcctl/text/footnotes.h"
#include "pmcctl/text/grid.h"

static const char *const result_names[] = {
	[CHANGE_UNKNOWN] = "unknown",
	[CHANGE_UNTESTED] = "untested",
	[CHANGE_SAME] = "same",
	[CHANGE_MORE] = "more",
	[CHANGE_FEWER] = "fewer",
};

static const struct column columns[] = {
	{ .heading = "cgroup", .gap = 1 },
	{ .heading = "event", .gap = 1 },
	{ .heading = "old", .gap = 2, .right = true },
	{ .heading = "new", .gap = 2, .right = true },
	{ .heading = "change", .gap = 2, .right = true },
	{ .heading = "95%", .gap = 1, .right = true },
	{ .gap = 2 },
};

static void
add_mean(struct grid *grid, const struct row *row)
{
	int decimals;

	if (!row_fully_counted(row)) {
		grid_add(grid, "-");
		return;
	}
	if ((decimals = row_decimals(row)) == 0)
		decimals = row_value(row) < 1000 && row->runs > 1;
	grid_add(grid, "%s", NUMBER(row_value(row), decimals));
}

/* From a baseline of zero there is no percentage, so the amount is shown. */
static void
add_amount(struct grid *grid, const struct change *change, const char *sign,
    double amount)
{
	double percent = change_percent(change, fabs(amount));

	if (row_value(change->old) == 0 && row_value(change->new) != 0)
		grid_add(grid, "%s%s", sign, NUMBER(fabs(amount), 1));
	else
		grid_add(grid, "%s%s%%", sign,
		    NUMBER(percent, percent < 100 ? 2 : 0));
}

static void
add_change(struct grid *grid, const struct change *change)
{
	const struct row *row = change->row;

	grid_add(grid, "%s", row->cgroup);
	if (*row->unit != '\0')
		grid_add(
		    grid, "%s%s (%s)", row->event, row_suffix(row), row->unit);
	else
		grid_add(grid, "%s%s", row->event, row_suffix(row));
	add_mean(grid, change->old);
	add_mean(grid, change->new);
	if (change->result == CHANGE_UNKNOWN) {
		grid_skip(grid, 2);
		grid_add(grid, "[%zu]", footnotes_add("%s", change->reason));
		return;
	}
	add_amount(grid, change, change->difference < 0 ? "-" : "+",
	    change->difference);
	if (change_has_interval(change)) {
		add_amount(grid, change, "±", change->margin);
		grid_add(grid, "%s",
		    change->result == CHANGE_SAME ?
			"~" :
			result_names[change->result]);
	} else {
		grid_skip(grid, 1);
		grid_add(grid, "[%zu]",
		    footnotes_add(
			"no interval, as that takes two runs or more in "
			"each file; use stat -r"));
	}
}

static void
print_unchecked(const struct runs *runs)
{
	if (runs->unchecked)
		grid_paragraph(stdout, 1,
		    " %s does not say how its runs ended, so a failed one would "
		    "go unnoticed.",
		    runs->path);
}

void
comparison_print_table(const struct comparison *comparison)
{
	struct grid grid = GRID(columns);
	bool noise = false, widened = false;

	grid_paragraph(stdout, 1,
	    " From %s (%ld run%s) to %s (%ld run%s):", comparison->old.path,
	    comparison->old.count, comparison->old.count == 1 ? "" : "s",
	    comparison->new.path, comparison->new.count,
	    comparison->new.count == 1 ? "" : "s");
	putchar('\n');
	for (size_t i = 0; i < comparison->count; i++) {
		add_change(&grid, &comparison->changes[i]);
		noise |= comparison->changes[i].result == CHANGE_SAME;
		widened |= comparison->changes[i].allowance > 0;
	}
	grid_print(&grid, stdout, true);
	if (noise || footnotes_pending())
		putchar('\n');
	if (noise)
		puts("  ~  no change beyond the spread between runs");
	footnotes_print(stdout);
	if (widened || comparison->old.unchecked || comparison->new.unchecked)
		putchar('\n');
	if (widened)
		grid_paragraph(stdout, 1,
		    " Times drift between batches, so each is allowed %g%% more "
		    "either way (--drift).  pmcctl bench interleaves the runs, "
		    "and finds smaller changes.",
		    comparison->drift);
	print_unchecked(&comparison->old);
	print_unchecked(&comparison->new);
}

/* JSON has no infinity; jansson gives NULL for it, which packs as null. */
static json_t *
number_if(bool known, double value)
{
	return (known ? json_real(value) : NULL);
}

static json_t *
row_json(const struct row *row)
{
	bool counted = row_fully_counted(row);

	if (row == NULL)
		return (NULL);
	return (json_pack("{s:I, s:s, s:o?}", "runs", (json_int_t)row->runs,
	    "state", pmcd_state_name(row->state), "mean",
	    number_if(counted, (double)row_value(row))));
}

static json_t *
amount_json(const struct change *change, bool percent)
{
	double amounts[] = { change->difference,
		change->difference - change->margin,
		change->difference + change->margin };
	bool interval = change_has_interval(change);

	if (change->result == CHANGE_UNKNOWN ||
	    (percent && row_value(change->old) == 0))
		return (NULL);
	for (size_t i = 0; percent && i < nitems(amounts); i++)
		amounts[i] = change_percent(change, amounts[i]);
	return (json_pack("{s:f, s:o?, s:o?}", "value", amounts[0], "low",
	    number_if(interval, amounts[1]), "high",
	    number_if(interval, amounts[2])));
}

void
comparison_print_json(const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++) {
		const struct change *change = &comparison->changes[i];
		const struct row *row = change->row;
		char *reason = cleaned(change->reason);
		json_t *json = must(json_pack(
		    "{s:s, s:s*, s:s*, s:o?, s:o?, s:o?, s:o?, s:o*, s:s, s:b, s:s*}",
		    row->metric ? "metric" : "event", row->event, "cgroup",
		    *row->cgroup != '\0' ? row->cgroup : NULL, "unit",
		    *row->unit != '\0' ? row->unit : NULL, "old",
		    row_json(change->old), "new", row_json(change->new),
		    "difference", amount_json(change, false), "percent",
		    amount_json(change, true), "drift",
		    number_if(change->allowance > 0, comparison->drift),
		    "verdict", result_names[change->result], "exceeds",
		    change_exceeds(change, comparison->limit), "reason",
		    *reason != '\0' ? reason : NULL));

		json_dumpf(
		    json, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
		putchar('\n');
		json_decref(json);
		free(reason);
	}
}

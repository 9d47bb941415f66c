/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --format top: the costliest functions, or other sort keys. */

#include <ctype.h>
#include <stdlib.h>

#include "pmcctl/report/render.h"
#include "pmcctl/text/grid.h"

static void
add_share(struct grid *grid, const struct selection *selection, int which,
    struct cost cost)
{
	grid_add(grid, "%.2f%%", selection_share(selection, which, cost));
}

/*
 * Without callers, a total differs from self only by inlined functions, and
 * only in rows that name code.
 */
static bool
has_totals(const struct selection *selection)
{
	const struct profile *profile = selection->profiles[CURRENT].profile;

	return (profile->has_callers ||
	    (selection->labels.by_frame && profile->inlined_calls.count > 0));
}

static void
add_costs(
    struct grid *grid, const struct render *render, const struct costs *costs)
{
	const struct selection *selection = &render->selection;

	add_share(grid, selection, CURRENT, costs->self[CURRENT]);
	if (has_totals(selection))
		add_share(grid, selection, CURRENT, costs->total[CURRENT]);
	else
		grid_skip(grid, 1);
	grid_add(grid, "%s", NUMBER(costs->self[CURRENT].count, 0));
}

static void
add_change(
    struct grid *grid, const struct render *render, const struct costs *costs)
{
	const struct selection *selection = &render->selection;
	const struct cost *cost = render->by_total ? costs->total : costs->self;
	long double then = cost[BASE].weight,
		    change = cost[CURRENT].weight - then;
	char *amount = render_amount(
	    labelled_event(&selection->profiles[CURRENT]), change);

	add_share(grid, selection, BASE, cost[BASE]);
	add_share(grid, selection, CURRENT, cost[CURRENT]);
	grid_add(grid, "%s%s", change > 0 ? "+" : "", amount);
	if (change != 0 && (then == 0 || cost[CURRENT].weight == 0))
		grid_add(grid, then == 0 ? "new" : "gone");
	else
		grid_add(grid, "%+.1Lf%%", then > 0 ? 100 * change / then : 0);
	free(amount);
}

static void
print_rows(const struct render *render, const struct rank *ranks, size_t count)
{
	const struct selection *selection = &render->selection;
	const struct labels *labels = &selection->labels;
	bool compares = selection->nprofiles > 1;
	char *counted =
	    formatted("%s", selection->profiles[CURRENT].profile->observations);
	const char *plain[] = { "Self", "Total", counted, NULL };
	const char *changed[] = { "Base", render->by_total ? "Total" : "Self",
		"Change", "Of base", NULL };
	struct column columns[GRID_COLUMNS_MAX];
	struct grid grid = { .columns = columns };

	*counted = (char)toupper((unsigned char)*counted);
	for (const char **at = compares ? changed : plain; *at != NULL; at++)
		render_add_column(&grid, columns, *at, true);
	for (size_t key = 0; key < labels->nkeys; key++)
		render_add_column(
		    &grid, columns, labels->keys[key]->heading, false);
	for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
		(compares ? add_change : add_costs)(
		    &grid, render, &rank->costs);
		for (size_t key = 0; key < labels->nkeys; key++)
			grid_add(&grid, "%s%s",
			    labels_value(labels, key, rank->task, rank->frame),
			    rank->inlined &&
				    labels->keys[key]->of_frame == frame_name ?
				INLINED_SUFFIX :
				"");
	}
	grid_print(&grid, render->out, !render->options->quiet);
	free(counted);
}

static void
print(const struct render *render)
{
	size_t count, omitted;
	struct rank *ranks = render_ranks(render, &count, &omitted);

	render_headings(render);
	print_rows(render, ranks, count);
	render_omitted(render, omitted);
	free(ranks);
}

const struct renderer render_top = { .name = "top",
	.keys = "function,library",
	.shows = SHOWS_EACH,
	.compares = true,
	.print = print };

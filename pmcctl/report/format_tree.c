/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --format tree: each function under its caller, costliest first. */

#include "pmcctl/report/render.h"
#include "pmcctl/text/grid.h"

static const struct column columns[] = {
	{ "Total", .gap = 2, .right = true },
	{ "Self", .gap = 2, .right = true },
	{ "Calls from the outermost in", .gap = 2 },
};

static void
print(const struct render *render)
{
	const struct selection *selection = &render->selection;
	struct grid grid = GRID(columns);
	struct hash_table nodes;
	const struct node *node = summary_tree(selection, &nodes, true)->child;
	int depth = 0;

	render_headings(render);
	while (node != NULL) {
		double total = selection_share(
		    selection, CURRENT, node->costs.total[CURRENT]);
		bool shown = total >= render->percent_limit;

		if (shown) {
			grid_add(&grid, "%.2f%%", total);
			grid_add(&grid, "%.2f%%",
			    selection_share(
				selection, CURRENT, node->costs.self[CURRENT]));
			grid_add(&grid, "%*s%s", 2 * depth, "", node->text);
		}
		node = node_next(node, shown, &depth);
	}
	grid_print(&grid, render->out, true);
	hash_free(&nodes);
}

const struct renderer render_tree = {
	.name = "tree", .keys = "function", .shows = SHOWS_EACH, .print = print
};

/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints an explanation for a terminal. */

#include <math.h>

#include "pmcctl/explain/explanation.h"
#include "pmcctl/text/grid.h"

static const struct column columns[] = {
	{ .heading = "", .width = 1 },
	{ .heading = "", .gap = 1 },
	{ .heading = "share", .gap = 2, .right = true },
	{ .heading = "95% interval", .gap = 2, .right = true },
	{ .heading = "", .gap = 2, .wraps = true },
};

static const char *
remark_on(const struct explanation *e, const struct node *node)
{
	if (isnan(node->share))
		return (node->reason != NULL ? node->reason : "");
	if (node == e->bottleneck)
		return ("<== bottleneck");
	if (node == e->rival)
		return ("<-- or this");
	return (node->over && !node->on_path && !e->software ?
		"over its threshold" :
		"");
}

static void
add_row(struct grid *grid, const struct explanation *e, const struct node *node)
{
	bool folded = node->children != NULL && !node_is_open(e, node);

	grid_add(grid, "%s", node->on_path ? ">" : "");
	grid_add(grid, "%*s%s%s%s", 2 * (node->level - 1), "", node->name,
	    node->core_wide ? "*" : "", folded ? " [+]" : "");
	if (isnan(node->share))
		grid_add(grid, "-");
	else
		grid_add(grid, "%.1f%%", node->share);
	if (isnan(node->low))
		grid_skip(grid, 1);
	else
		grid_add(grid, "%4.1f - %4.1f", node->low, node->high);
	grid_add(grid, "%s", remark_on(e, node));
}

void
explanation_print_table(const struct explanation *e, FILE *out)
{
	struct grid grid = GRID(columns);

	fprintf(out, "\n%s %s, over %.2f s:\n\n",
	    e->software ? "Elapsed time of" : "Top-down analysis of", e->title,
	    e->seconds);
	for (const struct node *node = e->root.children; node != NULL;
	     node = node_next(node, node_is_open(e, node)))
		add_row(&grid, e, node);
	grid_print(&grid, out, true);
	fputc('\n', out);
	for (size_t i = 0; i < e->nnotes; i++)
		grid_paragraph(out, 0, "%s", e->notes[i]);
	if (e->nnotes > 0)
		fputc('\n', out);
	if (e->caution != NULL)
		grid_paragraph(out, 0, "%s", e->caution);
	grid_paragraph(out, 0, "%s", e->sentence);
	fprintf(out, "To find the place:\n\n    %s\n\n", e->command);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements --format tree: each function under its caller, costliest first.
 * A tree can have millions of rows, so each is printed as it is reached.
 */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/profile/call_tree.h"
#include "pmcctl/report/render.h"

#define SHARE_SIZE 16

/* A column of percentages.  Most rows repeat the cell of the row before. */
struct shares {
	int width; /* 0 if the column is left out */
	uint64_t weight;
	char text[SHARE_SIZE]; /* of that weight, or "" */
};

struct printer {
	const struct render *render;
	struct call_tree *tree;
	struct shares total, self;
	struct bytes line;
};

static double
share_of(const struct printer *printer, const struct cost cost[PROFILES_MAX])
{
	return (selection_share(
	    &printer->render->selection, CURRENT, cost[CURRENT]));
}

static bool
is_shown(const struct printer *printer, const struct node *node)
{
	return (share_of(printer, node->costs.total) >=
	    printer->render->percent_limit);
}

static int
width_of(double share)
{
	return (snprintf(NULL, 0, "%.2f%%", share));
}

/* Only the few nodes of 10% or more can widen a column. */
static void
fit_columns(struct printer *printer)
{
	const struct node *node;
	bool wide = true;

	printer->total.width = printer->self.width = width_of(0);
	tree_root(printer->tree);
	while ((node = tree_next(printer->tree, wide)) != NULL) {
		double total = share_of(printer, node->costs.total);

		wide = total > 9 && is_shown(printer, node);
		if (!wide)
			continue;
		printer->total.width =
		    MAX(printer->total.width, width_of(total));
		printer->self.width = MAX(printer->self.width,
		    width_of(share_of(printer, node->costs.self)));
	}
	if (printer->render->selection.relation == RELATION_CALLERS)
		printer->self.width = 0;
}

static void
put_share(struct printer *printer, struct shares *column,
    const struct cost cost[PROFILES_MAX])
{
	if (column->width == 0)
		return;
	if (*column->text == '\0' || column->weight != cost[CURRENT].weight)
		snprintf(column->text, sizeof(column->text), "  %*.2f%%",
		    column->width - 1, share_of(printer, cost));
	column->weight = cost[CURRENT].weight;
	put_bytes(&printer->line, column->text, strlen(column->text));
}

static void
print_row(struct printer *printer, const struct node *node)
{
	static const char spaces[] = "                                        "
				     "                                        ";
	const char *text =
	    label_clean_text(&printer->render->selection.labels, node->label);
	struct bytes *line = &printer->line;

	put_share(printer, &printer->total, node->costs.total);
	put_share(printer, &printer->self, node->costs.self);
	for (size_t left = 2 * node->depth, some; left > 0; left -= some)
		put_bytes(line, spaces, some = MIN(left, sizeof(spaces) - 1));
	put_bytes(line, text, strlen(text));
	if (node->inlined)
		put_bytes(line, INLINED_SUFFIX, strlen(INLINED_SUFFIX));
	put_bytes(line, "\n", 1);
	fwrite(line->data, 1, line->size, printer->render->out);
	line->size = 0;
}

static void
print_headings(const struct printer *printer)
{
	FILE *out = printer->render->out;

	fprintf(out, "  %*s", printer->total.width, "Total");
	if (printer->self.width == 0)
		fputs("  Callers from the innermost out\n", out);
	else
		fprintf(out, "  %*s  Calls from the outermost in\n",
		    printer->self.width, "Self");
}

static void
print(const struct render *render)
{
	struct printer printer = { .render = render,
		.tree = tree_open(&render->selection, TREE_BY_COST) };
	const struct node *node;
	bool shown = true, first = true;

	render_headings(render);
	fit_columns(&printer);
	tree_root(printer.tree);
	while ((node = tree_next(printer.tree, shown)) != NULL) {
		if (!(shown = is_shown(&printer, node)))
			continue;
		if (first)
			print_headings(&printer);
		print_row(&printer, node);
		first = false;
	}
	free(printer.line.data);
	tree_close(printer.tree);
}

const struct renderer render_tree = {
	.name = "tree", .keys = "function", .shows = SHOWS_EACH, .print = print
};

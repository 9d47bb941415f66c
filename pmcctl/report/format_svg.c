/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements --format svg: a flame graph.  It is complete without its script,
 * which an <img> does not run.  Each frame is a nested <svg>, which clips text.
 */

#include <sys/param.h>

#include <math.h>
#include <stdlib.h>

#include "pmcctl/report/render.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"

#define ROW 18	       /* pixels */
#define NARROWEST 0.05 /* percent, unless the user sets a limit */
#define NARROWEST_TEXT 1.5
#define NOTES_MAX 5

/* The last two are valid UTF-8, but not XML. */
static const char *const special[][2] = { { "&", "&amp;" }, { "<", "&lt;" },
	{ ">", "&gt;" }, { "\"", "&quot;" }, { "'", "&apos;" },
	{ "\xef\xbf\xbe", "\\xef\\xbf\\xbe" },
	{ "\xef\xbf\xbf", "\\xef\\xbf\\xbf" }, { NULL, NULL } };

struct colour {
	int red, green, blue;
};

/* Each kind of object has a range of colours, in which a name picks a shade. */
static const struct colour ranges[OBJECT_KINDS + 1][2] = {
	[OBJECT_UNKNOWN] = { { 200, 200, 200 }, { 200, 200, 200 } },
	[OBJECT_KERNEL] = { { 130, 180, 235 }, { 170, 215, 240 } },
	[OBJECT_FILE] = { { 245, 130, 85 }, { 252, 215, 100 } },
	[OBJECT_VDSO] = { { 130, 180, 235 }, { 170, 215, 240 } },
	[OBJECT_JIT] = { { 120, 200, 120 }, { 190, 225, 130 } },
	[OBJECT_KINDS] = { { 215, 205, 190 }, { 230, 222, 210 } },
};

static const struct colour same = { 235, 235, 235 };
static const struct colour more = { 245, 95, 85 };
static const struct colour less = { 95, 150, 245 };

static struct colour
blend(struct colour from, struct colour to, double part)
{
	return ((struct colour){ from.red + (int)((to.red - from.red) * part),
	    from.green + (int)((to.green - from.green) * part),
	    from.blue + (int)((to.blue - from.blue) * part) });
}

static struct colour
colour_of(const struct selection *selection, const struct node *node)
{
	double now = (double)node->costs.total[CURRENT].weight;
	double then = (double)node->costs.total[BASE].weight;
	const struct colour *range = ranges[node->label != NO_ID ?
		label_kind(&selection->labels, node->label) :
		OBJECT_KINDS];
	unsigned hash = 0;

	if (selection->nprofiles > 1)
		return (blend(same, now > then ? more : less,
		    fabs(now - then) / MAX(MAX(now, then), 1)));
	for (const char *at = node->text; *at != '\0'; at++)
		hash = hash * 31 + (unsigned char)*at;
	return (blend(range[0], range[1], hash % 101 / 100.0));
}

static double
width_of(const struct selection *selection, const struct node *node)
{
	if (node->parent == NULL)
		return (100);
	return (
	    selection_share(selection, CURRENT, node->costs.total[CURRENT]));
}

static double
narrowest(const struct render *render)
{
	return (render->percent_limit > 0 ? render->percent_limit : NARROWEST);
}

static void
print_cost(const struct render *render, const struct node *node, int which)
{
	const struct labelled_profile *labelled =
	    &render->selection.profiles[which];
	struct cost cost = node->costs.total[which];
	char *amount = render_amount(labelled_event(labelled), cost.weight);

	fprintf(render->out, "%s%.2f%%, %s, %s %s",
	    which == BASE ? "; was " : "",
	    selection_share(&render->selection, which, cost), amount,
	    NUMBER(cost.count, 0), labelled->profile->observations);
	free(amount);
}

static void
print_frames(
    const struct render *render, const struct node *node, double x, int y)
{
	const struct selection *selection = &render->selection;
	struct colour colour = colour_of(selection, node);
	double width = width_of(selection, node);
	FILE *out = render->out;

	if (width < narrowest(render))
		return;
	fprintf(out,
	    "<svg x=\"%.5f%%\" y=\"%d\" width=\"%.5f%%\" height=\"%d\"%s><title>",
	    x, y, width, ROW,
	    width < NARROWEST_TEXT ? " class=\"narrow\"" : "");
	text_put(out, node->text, special);
	fputs(" (", out);
	for (int which = 0; which < (int)selection->nprofiles; which++)
		print_cost(render, node, which);
	fprintf(out,
	    ")</title><rect width=\"100%%\" height=\"100%%\" "
	    "fill=\"#%02x%02x%02x\"/><text x=\"4\" y=\"13\">",
	    colour.red, colour.green, colour.blue);
	text_put(out, node->text, special);
	fputs("</text></svg>\n", out);
	for (node = node->child; node != NULL; node = node->sibling) {
		print_frames(render, node, x, y - ROW);
		x += width_of(selection, node);
	}
}

static int
count_rows(const struct render *render, const struct node *node)
{
	const struct selection *selection = &render->selection;
	int depth = 1, rows = 1;

	while (node != NULL) {
		bool shown = width_of(selection, node) >= narrowest(render);

		if (shown)
			rows = MAX(rows, depth);
		node = node_next(node, shown, &depth);
	}
	return (rows);
}

static void
print_line(FILE *out, const char *attributes, int row, const char *text)
{
	fprintf(out, "<text %s y=\"%d\">", attributes, row * ROW);
	text_put(out, text, special);
	fputs("</text>\n", out);
}

/* The controls are by the root, since a graph can be taller than the window. */
static void
print_legend(const struct render *render, int below, int nnotes)
{
	const struct selection *selection = &render->selection;
	char *heading = render_heading(&selection->profiles[CURRENT]);
	FILE *out = render->out;

	print_line(out, "id=\"heading\" x=\"1%\"", 1, heading);
	if (selection->nprofiles > 1)
		print_line(out, "class=\"note\" x=\"1%\"", below + 1,
		    "Red costs more than in the base profile, and blue less.");
	print_line(out,
	    "id=\"reset\" class=\"button\" x=\"78%\" text-anchor=\"end\"",
	    below + 1, "Reset zoom");
	print_line(out,
	    "id=\"search\" class=\"button\" x=\"85%\" text-anchor=\"end\"",
	    below + 1, "Search");
	print_line(
	    out, "id=\"matched\" x=\"99%\" text-anchor=\"end\"", below + 1, "");
	print_line(out, "id=\"detail\" x=\"1%\"", below, "");
	for (int i = 0; i < nnotes; i++)
		print_line(out, "class=\"note\" x=\"1%\"", below + 2 + i,
		    selection->profiles[CURRENT].profile->notes[i]);
	free(heading);
}

static void
print(const struct render *render)
{
	const struct selection *selection = &render->selection;
	struct hash_table nodes;
	const struct node *root = summary_tree(selection, &nodes, false);
	int rows = count_rows(render, root), below = rows + 3;
	int nnotes =
	    (int)MIN(selection->profiles[CURRENT].profile->nnotes, NOTES_MAX);
	int height = (below + 1 + nnotes) * ROW + ROW / 2;
	FILE *out = render->out;

	fprintf(out,
	    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" "
	    "height=\"%d\" viewBox=\"0 0 1200 %d\">\n<style>\n%s</style>\n"
	    "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
	    height, height, svg_style);
	print_legend(render, below, nnotes);
	fprintf(out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n",
	    2 * ROW);
	print_frames(render, root, 0, (rows - 1) * ROW);
	fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
	    svg_script);
	hash_free(&nodes);
}

const struct renderer render_svg = { .name = "svg",
	.keys = "function",
	.shows = SHOWS_ONE,
	.compares = true,
	.print = print };

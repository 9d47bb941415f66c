/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements --format svg: a flame graph.  It is complete without its script,
 * which an <img> does not run.  Each frame is a nested <svg>, which clips text.
 */

#include <sys/param.h>

#include <math.h>
#include <stdlib.h>

#include "pmcctl/profile/call_tree.h"
#include "pmcctl/report/render.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"

#define ROW 18		   /* pixels */
#define NARROWEST 0.05	   /* percent, unless the user sets a limit */
#define NARROWEST_TEXT 2.8 /* percent; four characters fit */
#define INLINED_PALLOR 0.4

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
	[OBJECT_MARKER] = { { 200, 200, 200 }, { 200, 200, 200 } },
	[OBJECT_KINDS] = { { 215, 205, 190 }, { 230, 222, 210 } },
};

struct graph {
	const struct render *render;
	const struct selection *selection;
	struct call_tree *tree;
	double whole; /* the root's weight */
	bool has_waits;
	int rows;
	double narrowest;
	char **notes; /* their lines */
	size_t nnotes;
};

static const struct colour white = { 255, 255, 255 };
static const struct colour waiting = { 180, 165, 235 };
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
	struct colour colour;
	unsigned hash = 0;

	if (selection->nprofiles > 1)
		return (blend(same, now > then ? more : less,
		    fabs(now - then) / MAX(MAX(now, then), 1)));
	for (const char *at = node->text; *at != '\0'; at++)
		hash = hash * 31 + (unsigned char)*at;
	colour = blend(range[0], range[1], hash % 101 / 100.0);
	colour = blend(colour, waiting, (double)node->off_cpu / MAX(now, 1));
	return (blend(colour, white, node->inlined ? INLINED_PALLOR : 0));
}

static double
percent_of(const struct graph *graph, uint64_t weight)
{
	return (graph->whole > 0 ? 100 * (double)weight / graph->whole : 0);
}

static double
width_of(const struct graph *graph, const struct node *node)
{
	if (node->depth == 0)
		return (100);
	return (percent_of(graph, node->costs.total[CURRENT].weight));
}

static bool
is_shown(const struct graph *graph, const struct node *node)
{
	return (width_of(graph, node) >= graph->narrowest);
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
print_title(const struct graph *graph, const struct node *node)
{
	FILE *out = graph->render->out;

	text_put(out, node->text, special);
	fputs(node->inlined ? " (inlined; " : " (", out);
	for (int which = 0; which < (int)graph->selection->nprofiles; which++)
		print_cost(graph->render, node, which);
	if (node->off_cpu > 0)
		fprintf(out, "; %.1f%% of it off the CPU",
		    100 * (double)node->off_cpu /
			(double)node->costs.total[CURRENT].weight);
	fputc(')', out);
}

static void
print_frame(const struct graph *graph, const struct node *node)
{
	struct colour colour = colour_of(graph->selection, node);
	double width = width_of(graph, node);
	FILE *out = graph->render->out;

	fprintf(out,
	    "<svg x=\"%.5f%%\" y=\"%d\" width=\"%.5f%%\" height=\"%d\"%s><title>",
	    percent_of(graph, node->left),
	    (graph->rows - 1 - (int)node->depth) * ROW, width, ROW,
	    width < NARROWEST_TEXT ? " class=\"narrow\"" : "");
	print_title(graph, node);
	fprintf(out,
	    "</title><rect width=\"100%%\" height=\"100%%\" "
	    "fill=\"#%02x%02x%02x\"/><text x=\"4\" y=\"13\">",
	    colour.red, colour.green, colour.blue);
	text_put(out, node->text, special);
	fputs("</text></svg>\n", out);
}

static void
print_frames(const struct graph *graph)
{
	for (const struct node *node = tree_root(graph->tree); node != NULL;
	     node = tree_next(graph->tree, is_shown(graph, node)))
		if (is_shown(graph, node))
			print_frame(graph, node);
}

static void
measure(struct graph *graph)
{
	const struct node *node = tree_root(graph->tree);

	graph->whole = (double)node->costs.total[CURRENT].weight;
	graph->has_waits = node->off_cpu > 0;
	graph->rows = 1;
	for (; node != NULL;
	     node = tree_next(graph->tree, is_shown(graph, node)))
		if (is_shown(graph, node))
			graph->rows = MAX(graph->rows, (int)node->depth + 1);
}

/* Returns what a reader could not guess about the graph, or NULL. */
static const char *
key_to(const struct graph *graph)
{
	if (graph->selection->nprofiles > 1)
		return (
		    "Red costs more than in the base profile, and blue less.");
	if (graph->selection->relation == RELATION_CALLERS)
		return ("Each function has its callers above it.");
	if (graph->has_waits)
		return (
		    "The more violet a function is, the more of its time was "
		    "spent off the CPU.");
	return (NULL);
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
print_legend(const struct graph *graph, int below)
{
	const struct selection *selection = graph->selection;
	char *heading = render_heading(&selection->profiles[CURRENT]);
	FILE *out = graph->render->out;

	print_line(out, "id=\"heading\" x=\"1%\"", 1, heading);
	if (key_to(graph) != NULL)
		print_line(
		    out, "class=\"note\" x=\"1%\"", below + 1, key_to(graph));
	print_line(out,
	    "id=\"reset\" class=\"button\" x=\"78%\" text-anchor=\"end\"",
	    below + 1, "Reset zoom");
	print_line(out,
	    "id=\"search\" class=\"button\" x=\"85%\" text-anchor=\"end\"",
	    below + 1, "Search");
	print_line(
	    out, "id=\"matched\" x=\"99%\" text-anchor=\"end\"", below + 1, "");
	print_line(out, "id=\"detail\" x=\"1%\"", below, "");
	for (size_t i = 0; i < graph->nnotes; i++)
		print_line(out, "class=\"note\" x=\"1%\"", below + 2 + (int)i,
		    graph->notes[i]);
	free(heading);
}

static void
print(const struct render *render)
{
	const struct selection *selection = &render->selection;
	struct graph graph = { .render = render,
		.selection = selection,
		.tree = tree_open(selection, 0),
		.narrowest = render->percent_limit > 0 ? render->percent_limit :
							 NARROWEST };
	FILE *out = render->out;
	int below, height;

	measure(&graph);
	graph.notes = svg_notes(selection, graph.narrowest, &graph.nnotes);
	below = graph.rows + 3;
	height = (below + 1 + (int)graph.nnotes) * ROW + ROW / 2;
	fprintf(out,
	    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" "
	    "height=\"%d\" viewBox=\"0 0 1200 %d\">\n<style>\n%s</style>\n"
	    "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
	    height, height, svg_style);
	print_legend(&graph, below);
	fprintf(out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n",
	    2 * ROW);
	print_frames(&graph);
	fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
	    svg_script);
	while (graph.nnotes > 0)
		free(graph.notes[--graph.nnotes]);
	free(graph.notes);
	tree_close(graph.tree);
}

const struct renderer render_svg = { .name = "svg",
	.keys = "function",
	.shows = SHOWS_ONE,
	.compares = true,
	.print = print };

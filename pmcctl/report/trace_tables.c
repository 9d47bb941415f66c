/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements top, tree and JSON for a trace, with its events side by side. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/datafile/trace_records.h"
#include "pmcctl/profile/call_tree.h"
#include "pmcctl/report/render.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"
#include "pmcd.h"

struct row {
	uint32_t task, frame;
	const struct costs *costs[TRACE_EVENTS];
};

/* Every event has the same rows, each in an order of its own. */
struct rows {
	struct rank *ranks[TRACE_EVENTS];
	struct row *rows;
	size_t count, omitted;
};

struct cost_table {
	const struct render *render;
	const struct profile *profile;
	struct column columns[GRID_COLUMNS_MAX];
	struct grid grid;
	struct hash_table headings;
};

static const struct profile *
profile_of(const struct render *render)
{
	return (render->selection.profiles[CURRENT].profile);
}

static struct selection
selection_for(const struct render *render, size_t event)
{
	struct selection selection = render->selection;

	selection.profiles[CURRENT].event = (uint32_t)event;
	return (selection);
}

static int
by_labels(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return (a->task != b->task ? ORDER(a->task, b->task) :
				     ORDER(a->frame, b->frame));
}

static void
rows_make(struct rows *rows, const struct render *render)
{
	struct rank *shown;
	size_t all;

	*rows = (struct rows){ 0 };
	shown = render_ranks(render, &rows->count, &rows->omitted);
	rows->rows = must(calloc(rows->count + 1, sizeof(*rows->rows)));
	for (size_t event = 0; event < profile_of(render)->nevents; event++) {
		struct selection selection = selection_for(render, event);
		struct rank *ranks = summary_rank(&selection, false, &all);

		sort(ranks, all, sizeof(*ranks), by_labels);
		for (size_t i = 0; i < rows->count; i++) {
			const struct rank *rank = must(bsearch(
			    &shown[i], ranks, all, sizeof(*ranks), by_labels));

			rows->rows[i].task = rank->task;
			rows->rows[i].frame = rank->frame;
			rows->rows[i].costs[event] = &rank->costs;
		}
		rows->ranks[event] = ranks;
	}
	free(shown);
}

static void
rows_free(struct rows *rows)
{
	for (size_t event = 0; event < TRACE_EVENTS; event++)
		free(rows->ranks[event]);
	free(rows->rows);
}

/* Whether an event was not counted in these calls, as opposed to being 0. */
static bool
is_unknown(const struct costs *const costs[], size_t event)
{
	return (event > 0 && costs[event]->self[CURRENT].count == 0 &&
	    costs[event]->self[CURRENT].weight == 0 &&
	    (costs[0]->self[CURRENT].count > 0 ||
		costs[event]->total[CURRENT].count == 0));
}

static void
start_table(struct cost_table *table, const struct render *render)
{
	*table = (struct cost_table){ .render = render,
		.profile = profile_of(render),
		.grid.columns = table->columns };
	render_add_column(&table->grid, table->columns, "Calls", true);
	for (size_t event = 0; event < table->profile->nevents; event++) {
		char *name = cleaned(table->profile->events[event].name);
		char *heading = formatted("Total %s", name);
		uint32_t id =
		    hash_add(&table->headings, heading, strlen(heading));

		render_add_column(&table->grid, table->columns,
		    hash_key(&table->headings, id), true);
		render_add_column(&table->grid, table->columns, "Self", true);
		free(heading);
		free(name);
	}
	render_headings(render);
}

static void
add_costs(struct cost_table *table, const struct costs *const costs[])
{
	grid_add(&table->grid, "%s", NUMBER(costs[0]->self[CURRENT].count, 0));
	for (size_t event = 0; event < table->profile->nevents; event++)
		for (int self = 0; self < 2; self++) {
			const struct cost *cost =
			    self ? costs[event]->self : costs[event]->total;
			struct event alone = table->profile->events[event];
			char *amount;

			/* No one unit would suit all the calls. */
			alone.total = cost[CURRENT];
			amount = render_amount(&alone, cost[CURRENT].weight);
			grid_add(&table->grid, "%s",
			    is_unknown(costs, event) ? "-" : amount);
			free(amount);
		}
}

static void
print_table(struct cost_table *table)
{
	grid_print(&table->grid, table->render->out, true);
	hash_free(&table->headings);
}

static void
print_top(const struct render *render)
{
	const struct labels *labels = &render->selection.labels;
	struct cost_table table;
	struct rows rows;

	rows_make(&rows, render);
	start_table(&table, render);
	for (size_t key = 0; key < labels->nkeys; key++)
		render_add_column(&table.grid, table.columns,
		    labels->keys[key]->heading, false);
	for (struct row *row = rows.rows; row < rows.rows + rows.count; row++) {
		add_costs(&table, row->costs);
		for (size_t key = 0; key < labels->nkeys; key++)
			grid_add(&table.grid, "%s",
			    labels_value(labels, key, row->task, row->frame));
	}
	print_table(&table);
	render_omitted(render, rows.omitted);
	rows_free(&rows);
}

static void
add_node(struct cost_table *table, const struct call_tree *tree,
    const struct node *node)
{
	struct costs each[TRACE_EVENTS] = { 0 };
	const struct costs *costs[TRACE_EVENTS];

	for (uint32_t event = 0; event < TRACE_EVENTS; event++) {
		if (event < table->profile->nevents)
			each[event] = tree_costs(tree, event);
		costs[event] = &each[event];
	}
	add_costs(table, costs);
	grid_add(
	    &table->grid, "%*s%s", 2 * (int)(node->depth - 1), "", node->text);
}

/* Rows are not kept: one walk finds the columns' widths, and another prints. */
static void
walk_tree(struct cost_table *table, struct call_tree *tree, bool prints)
{
	const struct render *render = table->render;
	const struct node *node;
	bool shown = true, first = true;

	tree_root(tree);
	while ((node = tree_next(tree, shown)) != NULL) {
		shown =
		    selection_share(&render->selection, CURRENT,
			node->costs.total[CURRENT]) >= render->percent_limit;
		if (!shown)
			continue;
		add_node(table, tree, node);
		if (prints)
			grid_print(&table->grid, render->out, first);
		else
			grid_measure(&table->grid);
		first = false;
	}
}

static void
print_tree(const struct render *render)
{
	struct call_tree *tree =
	    tree_open(&render->selection, TREE_BY_COST | TREE_ALL_EVENTS);
	struct cost_table table;

	start_table(&table, render);
	render_add_column(&table.grid, table.columns, "Function", false);
	walk_tree(&table, tree, false);
	walk_tree(&table, tree, true);
	print_table(&table);
	tree_close(tree);
}

static json_t *
make_count(const struct profile *profile, const struct row *row, size_t id)
{
	const struct costs *costs = row->costs[id];
	bool unknown = is_unknown(row->costs, id);
	uint64_t counted = costs->self[CURRENT].count;
	bool whole = counted == row->costs[0]->self[CURRENT].count &&
	    profile->dropped == 0;
	enum pmcd_state state = whole ? PMCD_EXACT : PMCD_PARTIAL;

	return (json_pack("{so ss so so so}", "event",
	    text_json(profile->events[id].name), "state",
	    pmcd_state_name(unknown ? PMCD_UNCOUNTED : state), "calls",
	    text_json_count(counted), "inclusive",
	    unknown ? json_null() :
		      text_json_count(costs->total[CURRENT].weight),
	    "exclusive",
	    unknown ? json_null() :
		      text_json_count(costs->self[CURRENT].weight)));
}

static json_t *
make_line(const struct render *render, const struct row *row)
{
	const struct labels *labels = &render->selection.labels;
	const struct profile *profile = profile_of(render);
	const struct costs *time = row->costs[0];
	json_t *line = must(json_object()), *counts = must(json_array());

	for (size_t key = 0; key < labels->nkeys; key++) {
		json_object_set_new(line, labels->keys[key]->name,
		    text_json(
			labels_value(labels, key, row->task, row->frame)));
		if (key == 0)
			json_object_set_new(line, "calls",
			    text_json_count(time->self[CURRENT].count));
	}
	json_object_set_new(
	    line, "inclusive_ns", text_json_count(time->total[CURRENT].weight));
	json_object_set_new(
	    line, "exclusive_ns", text_json_count(time->self[CURRENT].weight));
	for (size_t id = 1; id < profile->nevents; id++)
		json_array_append_new(counts, make_count(profile, row, id));
	json_object_set_new(line, "counts", counts);
	json_object_set_new(line, "dropped", text_json_count(profile->dropped));
	return (line);
}

static void
print_json(const struct render *render)
{
	struct rows rows;

	rows_make(&rows, render);
	for (size_t i = 0; i < rows.count; i++)
		text_json_line(render->out, make_line(render, &rows.rows[i]));
	rows_free(&rows);
}

const struct renderer render_calls_top = { .name = "top",
	.keys = "function,library",
	.shows = SHOWS_ALL,
	.print = print_top };

const struct renderer render_calls_tree = { .name = "tree",
	.keys = "function",
	.shows = SHOWS_ALL,
	.print = print_tree };

const struct renderer render_calls_json = { .name = "json",
	.keys = "function,library",
	.shows = SHOWS_ALL,
	.print = print_json };

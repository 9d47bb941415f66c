/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints a listing for people: the costliest lines, and then all the code. */

#include <inttypes.h>
#include <string.h>

#include "pmcctl/annotate/listing.h"
#include "pmcctl/text/grid.h"

#define CONTEXT 3 /* instructions on each side of one that is shown */
#define SHARE_WIDTH 7

struct table {
	FILE *out;
	const struct listing *listing;
	double limit;
	bool has_self, has_calls;
	struct grid grid;
};

static void
print_heading(const struct table *table)
{
	const struct listing *listing = table->listing;
	const struct code_cost *cost = &listing->cost;
	struct cost whole = listing->event->total;
	char *calls = formatted(
	    ", and %.2f%% with its callees", cost_share(cost->total, whole));

	grid_paragraph(table->out, 4, "%s%s%s in %s: %.2f%% of %s in %s %s%s",
	    listing->function, listing->host != NULL ? ", inlined into " : "",
	    listing->host != NULL ? listing->host : "",
	    object_name(listing->object), cost_share(cost->self, whole),
	    listing->event->name, NUMBER(cost->self.count, 0),
	    listing->profile->observations, table->has_calls ? calls : "");
	free(calls);
}

static void
start_grid(struct table *table, struct column columns[4], const char *place,
    const char *text)
{
	columns[0] = (struct column){ "Self", .gap = 2, .right = true,
		.width = table->has_self ? SHARE_WIDTH : 0 };
	columns[1] = (struct column){ "Total", .gap = 2, .right = true,
		.width = table->has_calls ? SHARE_WIDTH : 0 };
	columns[2] = (struct column){ place, .gap = 2, .right = true };
	columns[3] = (struct column){ text, .gap = 2 };
	table->grid = (struct grid){ .columns = columns, .ncolumns = 4 };
	fputc('\n', table->out);
}

static void
add_share(struct table *table, bool shown, struct cost part, struct cost whole)
{
	if (shown && part.count > 0)
		grid_add(&table->grid, "%.2f%%", cost_share(part, whole));
	else
		grid_skip(&table->grid, 1);
}

static void
add_shares(struct table *table, const struct code_cost *cost)
{
	const struct code_cost *whole = &table->listing->cost;

	add_share(table, table->has_self, cost->self, whole->self);
	add_share(table, table->has_calls, cost->total, whole->total);
}

static bool
is_hot(const struct table *table, const struct code_cost *cost)
{
	return (cost->total.count > 0 &&
	    listing_reaches(table->listing, cost, table->limit));
}

static void
print_lines(struct table *table)
{
	const struct listing *listing = table->listing;
	struct column columns[4];
	bool started = false;

	for (size_t i = 0; i < listing->nlines; i++) {
		const struct code_line *line = listing->lines[i];

		if (!is_hot(table, &line->cost))
			continue;
		if (!started)
			start_grid(table, columns, "Line", "Source");
		started = true;
		add_shares(table, &line->cost);
		grid_add(&table->grid, "%s:%u", last_component(line->source),
		    line->number);
		grid_add(
		    &table->grid, "%s", line->text != NULL ? line->text : "");
	}
	if (started)
		grid_print(&table->grid, table->out, true);
}

static bool
is_shown(const struct table *table, size_t at)
{
	const struct listing *listing = table->listing;

	for (size_t i = at > CONTEXT ? at - CONTEXT : 0;
	     i <= at + CONTEXT && i < listing->ninstructions; i++)
		if (listing_reaches(
			listing, &listing->instructions[i].cost, table->limit))
			return (true);
	return (false);
}

static bool
same_place(const struct instruction *a, const struct instruction *b)
{
	if (a->inlined == NULL || b->inlined == NULL)
		return (a->line == b->line && a->inlined == b->inlined);
	return (a->line == b->line && strcmp(a->inlined, b->inlined) == 0);
}

static void
add_source(struct table *table, const struct instruction *instruction)
{
	const struct code_line *line = instruction->line;
	const char *inlined = instruction->inlined;

	grid_skip(&table->grid, 3);
	grid_add(&table->grid, "%s:%u%s%s%s%s", last_component(line->source),
	    line->number, inlined != NULL ? ", inlined " : "",
	    inlined != NULL ? inlined : "", line->text != NULL ? ": " : "",
	    line->text != NULL ? line->text : "");
}

static void
add_instruction(struct table *table, const struct instruction *instruction)
{
	add_shares(table, &instruction->cost);
	grid_add(&table->grid, "%" PRIx64, instruction->address);
	if (instruction->text != NULL)
		grid_add(&table->grid, "    %s", instruction->text);
	else
		grid_skip(&table->grid, 1);
}

static void
add_gap(struct table *table, size_t *hidden)
{
	if (*hidden == 0)
		return;
	grid_skip(&table->grid, 3);
	grid_add(&table->grid, "... %s more", NUMBER(*hidden, 0));
	*hidden = 0;
}

static void
print_code(struct table *table)
{
	const struct listing *listing = table->listing;
	const struct instruction *last = NULL;
	struct column columns[4];
	size_t hidden = 0;

	start_grid(table, columns, "Address", "Code");
	for (size_t i = 0; i < listing->ninstructions; i++) {
		const struct instruction *instruction =
		    &listing->instructions[i];

		if (!is_shown(table, i)) {
			hidden++;
			last = NULL;
			continue;
		}
		add_gap(table, &hidden);
		if (instruction->line != NULL &&
		    (last == NULL || !same_place(last, instruction)))
			add_source(table, instruction);
		add_instruction(table, last = instruction);
	}
	add_gap(table, &hidden);
	grid_print(&table->grid, table->out, true);
}

void
listing_print(FILE *out, const struct listing *listing, double percent_limit)
{
	const struct code_cost *cost = &listing->cost;
	struct table table = { .out = out,
		.listing = listing,
		.limit = percent_limit,
		.has_self = cost->self.count > 0,
		.has_calls = cost->total.count > cost->self.count };

	print_heading(&table);
	print_lines(&table);
	print_code(&table);
}

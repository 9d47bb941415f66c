/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints the table of regions, with lines for each one's time and events. */

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "pmcctl/stat/printer.h"
#include "pmcctl/text/footnotes.h"
#include "pmcctl/text/grid.h"

static const struct column columns[] = {
	{ .heading = "thread", .gap = 1, .right = true },
	{ .heading = "region", .gap = 1, .widest = 40 },
	{ .heading = "calls", .gap = 2, .right = true },
	{ .heading = "inclusive", .gap = 2, .right = true },
	{ .heading = "exclusive", .gap = 2, .right = true },
	/* the unit */
	{ .gap = 1 },
	{ .heading = "event", .gap = 2 },
	/* the note */
	{ .gap = 1 },
};

#define LEADING_COLUMNS 3

static void
add_values(struct grid *grid, const struct region_cell *cell,
    enum pmcd_state state, long double scale, int decimals)
{
	for (int extent = 0; extent < EXTENTS; extent++)
		if (state > PMCD_PARTIAL)
			grid_add(grid, "not counted");
		else
			grid_add(grid, "%s%s",
			    state == PMCD_PARTIAL ? ">= " : "",
			    NUMBER(cell->value[extent] * scale, decimals));
}

static void
add_event(struct grid *grid, const struct regions *regions,
    const struct region *region, unsigned column,
    const struct pmcd_count *count)
{
	const char *unit = pmcd_count_unit(count), *reason;
	enum pmcd_state state = region_state(regions, region, column, &reason);
	double scale = pmcd_count_scale(count);

	grid_skip(grid, LEADING_COLUMNS);
	add_values(grid, &region->cells[column], state,
	    (long double)scale / regions->runs, scale == floor(scale) ? 0 : 3);
	grid_add(grid, "%s", unit != NULL ? unit : "");
	grid_add(grid, "%s", pmcd_count_event(count));
	if (reason != NULL)
		grid_add(grid, "[%zu]", footnotes_add("%s", reason));
	else
		grid_skip(grid, 1);
}

static void
mark(char text[NUMBER_SIZE], const struct region *region, uint64_t times,
    const char *what, const char *rest)
{
	text[0] = '\0';
	if (times > 0)
		snprintf(text, NUMBER_SIZE, "[%zu]",
		    footnotes_add("\"%s\" was %s %" PRIu64 " time%s%s",
			region->name, what, times, times > 1 ? "s" : "", rest));
}

static void
add_mistakes(struct grid *grid, const struct region *region)
{
	char unended[NUMBER_SIZE], unmatched_ends[NUMBER_SIZE];

	mark(unended, region, region->unended, "left open",
	    "; such a call is not counted");
	mark(unmatched_ends, region, region->unmatched_ends, "ended",
	    " without a begin on that thread");
	grid_add(grid, "%s%s", unended, unmatched_ends);
}

static void
add_region(struct grid *grid, const struct regions *regions,
    const struct region *region, const struct pmcd_reading *reading)
{
	if (region->tid != 0)
		grid_add(grid, "%d", (int)region->tid);
	else
		grid_skip(grid, 1);
	grid_add(grid, "%*s%s", 2 * ((int)region->depth - 1), "", region->name);
	grid_add(grid, "%s",
	    NUMBER((long double)region->calls / regions->runs,
		region->calls % regions->runs == 0 ? 0 : 1));
	add_values(grid, &region->cells[0],
	    region->calls > 0 ? PMCD_EXACT : PMCD_UNCOUNTED,
	    1e-6L / regions->runs, 3);
	grid_add(grid, "%s", region->calls > 0 ? "msec" : "");
	grid_add(grid, "elapsed");
	add_mistakes(grid, region);
	for (unsigned c = 1; c < regions->columns && region->calls > 0; c++) {
		const struct pmcd_count *count =
		    pmcd_reading_count(reading, c - 1);

		if (pmcd_count_state(count) != PMCD_UNSUPPORTED)
			add_event(grid, regions, region, c, count);
	}
}

/* Clock events are left out, as they would only repeat the time. */
static void
print_cost(FILE *out, const struct regions *regions,
    const struct pmcd_reading *reading)
{
	char *text = NULL;
	size_t len;
	FILE *list = must(open_memstream(&text, &len));

	fprintf(list, "%s ns", NUMBER(regions->cost[0], 0));
	for (unsigned c = 1; c < regions->columns; c++) {
		const struct pmcd_count *count =
		    pmcd_reading_count(reading, c - 1);

		if (regions->cost[c] > 0 && pmcd_count_unit(count) == NULL)
			fprintf(list, ", %s %s", NUMBER(regions->cost[c], 0),
			    pmcd_count_event(count));
	}
	fclose(list);
	grid_paragraph(out, 1,
	    " A begin and its end cost %s, which the regions' figures leave out.",
	    (char *)must(text));
	free(text);
}

void
regions_print(FILE *out, const struct regions *regions,
    const struct pmcd_reading *reading)
{
	struct grid grid = GRID(columns);

	for (const struct region *r = &regions->root;
	     (r = regions_next(r)) != NULL;)
		add_region(&grid, regions, r, reading);
	grid_print(&grid, out, true);
	fputc('\n', out);
	footnotes_print(out);
	print_cost(out, regions, reading);
	if (regions->columns == 1 && regions->failure != NULL)
		grid_paragraph(out, 1, " The regions have no counts: %s",
		    regions->failure);
	if (regions->lost > 0)
		grid_paragraph(out, 1,
		    " %" PRIu64
		    " calls are missing: there is room for %d regions over all "
		    "threads, nested %d deep.",
		    regions->lost, REGION_SHM_ENTRIES, REGION_DEPTH_MAX);
	if (regions->damaged)
		grid_paragraph(out, 1,
		    " The command overwrote the memory that holds its regions, so these "
		    "figures may be wrong.");
	fputc('\n', out);
}

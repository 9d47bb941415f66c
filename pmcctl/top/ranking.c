/* SPDX-License-Identifier: BSD-2-Clause */

/* Fills, sorts and prints top's table of processes, cgroups or CPUs. */

#include <sys/param.h>

#include <math.h>
#include <string.h>
#include <strings.h>

#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/figures.h"
#include "pmcctl/top/ranking.h"
#include "proto/text.h"

#define CPU_TIME_HEADING "%CPU"
#define NAME_CELLS_MIN 15 /* the longest name of a Linux process */
#define GAP 2

/* A container's id has this many hex digits, and its tools show the first. */
#define CONTAINER_ID_DIGITS 64
#define SHORT_ID_DIGITS 12

/* Columns are numbered by their figures, and these come after them. */
enum {
	COLUMN_NUMBER = RANKING_FIGURES_MAX,
	COLUMN_NAME,
	COLUMN_USER
};

/* The columns that are shown, from left to right. */
struct layout {
	int columns[GRID_COLUMNS_MAX];
	size_t count;
};

/* qsort(3) passes no argument to its comparison. */
static int sort_column;
static bool sort_reversed;

struct ranked_row *
ranking_add_row(
    struct ranking *ranking, long number, const char *name, const char *user)
{
	struct ranked_row *row;

	ranking->rows = grow(ranking->rows, ranking->nrows, sizeof(*row));
	row = &ranking->rows[ranking->nrows++];
	row->number = number;
	row->name = name != NULL ? must(strdup(name)) : NULL;
	row->user = user != NULL ? must(strdup(user)) : NULL;
	for (size_t i = 0; i < RANKING_FIGURES_MAX; i++)
		row->figures[i] = NAN;
	return (row);
}

static enum figure_kind
kind_of(const struct ranking *ranking, const json_t *row, const char *name)
{
	if (json_object_get(row, "metric") != NULL)
		return (FIGURE_METRIC);
	if (ranking->cpu_time &&
	    (strcmp(name, "task-clock") == 0 || strcmp(name, "cpu-clock") == 0))
		return (FIGURE_CPU_TIME);
	return (FIGURE_RATE);
}

/* Returns -1 if the column is new and there is no room for it. */
static int
find_or_add_column(
    struct ranking *ranking, const char *name, enum figure_kind kind)
{
	char *clean =
	    cleaned(kind == FIGURE_CPU_TIME ? CPU_TIME_HEADING : name);
	char *heading = formatted("%s%s", clean,
	    kind == FIGURE_RATE && ranking->rate_suffix != NULL ?
		ranking->rate_suffix :
		"");
	size_t i = 0;

	free(clean);
	while (i < ranking->ncolumns &&
	    strcmp(ranking->columns[i].heading, heading) != 0)
		i++;
	if (i == ranking->ncolumns && i < RANKING_FIGURES_MAX)
		ranking->columns[ranking->ncolumns++] =
		    (struct figure_column){ heading, kind };
	else
		free(heading);
	return (i < RANKING_FIGURES_MAX ? (int)i : -1);
}

void
ranking_set(struct ranking *ranking, struct ranked_row *ranked,
    const json_t *row, const json_t *part, double seconds)
{
	const char *name =
	    member_text(row, "event", member_text(row, "metric", "?"));
	const json_t *lap = json_object_get(part, "lap");
	enum figure_kind kind = kind_of(ranking, row, name);
	int column;

	if (figure_has_state(row, "unsupported") ||
	    (ranking->hide_operands &&
		(strcmp(name, "cycles") == 0 ||
		    strcmp(name, "instructions") == 0)) ||
	    (column = find_or_add_column(ranking, name, kind)) == -1)
		return;
	ranked->exact[column] = figure_has_state(lap, "exact");
	if (kind == FIGURE_METRIC)
		ranked->figures[column] = figure_value(row, lap);
	else if (seconds > 0 && kind == FIGURE_RATE)
		ranked->figures[column] = figure_value(row, lap) / seconds;
	else if (seconds > 0 && !ranked->has_idle_time)
		ranked->figures[column] =
		    100 * member_number(lap, "value") / (seconds * NS_PER_S);
}

void
ranking_clear(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->nrows; i++) {
		free(ranking->rows[i].name);
		free(ranking->rows[i].user);
	}
	free(ranking->rows);
	free(ranking->note);
	ranking->rows = NULL;
	ranking->note = NULL;
	ranking->nrows = 0;
}

static const char *
heading_of(const struct ranking *ranking, int column)
{
	switch (column) {
	case COLUMN_NUMBER:
		return (ranking->number_heading);
	case COLUMN_NAME:
		return (ranking->name_heading);
	case COLUMN_USER:
		return (ranking->user_heading);
	default:
		return (ranking->columns[column].heading);
	}
}

/* Names come after the figures, as their lengths vary most. */
static struct layout
lay_out(const struct ranking *ranking)
{
	struct layout layout = { 0 };

	if (ranking->number_heading != NULL)
		layout.columns[layout.count++] = COLUMN_NUMBER;
	for (enum figure_kind kind = 0; kind <= FIGURE_RATE; kind++)
		for (size_t i = 0; i < ranking->ncolumns; i++)
			if (ranking->columns[i].kind == kind)
				layout.columns[layout.count++] = (int)i;
	for (int column = COLUMN_NAME; column <= COLUMN_USER; column++)
		if (heading_of(ranking, column) != NULL)
			layout.columns[layout.count++] = column;
	return (layout);
}

/* Returns the place in the layout of the column with that heading, or -1. */
static int
place_of(const struct ranking *ranking, const struct layout *layout,
    const char *heading)
{
	for (size_t i = 0; heading != NULL && i < layout->count; i++)
		if (strcasecmp(
			heading, heading_of(ranking, layout->columns[i])) == 0)
			return ((int)i);
	return (-1);
}

void
ranking_sort_by(struct ranking *ranking, const char *heading)
{
	struct layout layout = lay_out(ranking);
	int place = place_of(ranking, &layout, heading);
	char known[512] = "";

	if (heading == NULL)
		place =
		    ranking->ncolumns > 0 && ranking->number_heading != NULL;
	if (place != -1) {
		ranking->sorted_by = heading_of(ranking, layout.columns[place]);
		return;
	}
	for (size_t i = 0; i < layout.count; i++) {
		strlcat(known, i > 0 ? ", " : "", sizeof(known));
		strlcat(known, heading_of(ranking, layout.columns[i]),
		    sizeof(known));
	}
	die_usage("there is no column \"%s\" to sort by; here there are %s, "
		  "and -e and -M choose others",
	    heading, known);
}

void
ranking_move_sort(struct ranking *ranking, int columns)
{
	struct layout layout = lay_out(ranking);
	int place = place_of(ranking, &layout, ranking->sorted_by) + columns;

	if (place >= 0 && place < (int)layout.count)
		ranking->sorted_by = heading_of(ranking, layout.columns[place]);
}

static int
compare_text(const char *a, const char *b)
{
	return (strcmp(a != NULL ? a : "", b != NULL ? b : ""));
}

/* Labels rise and figures fall.  A missing figure is last in either order. */
static int
compare_rows(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;
	int order;

	if (a->total != b->total)
		return (b->total - a->total);
	if (sort_column == COLUMN_NUMBER)
		order = ORDER(a->number, b->number);
	else if (sort_column == COLUMN_NAME)
		order = compare_text(a->name, b->name);
	else if (sort_column == COLUMN_USER)
		order = compare_text(a->user, b->user);
	else if (!isnan(a->figures[sort_column]) !=
	    !isnan(b->figures[sort_column]))
		return (isnan(a->figures[sort_column]) ? 1 : -1);
	else
		order = ORDER(b->figures[sort_column], a->figures[sort_column]);
	if (order != 0)
		return (sort_reversed ? -order : order);
	order = ORDER(a->number, b->number);
	return (order != 0 ? order : compare_text(a->name, b->name));
}

static void
shorten_container_ids(char *name)
{
	for (size_t digits; *name != '\0'; name += MAX(digits, 1)) {
		digits = strspn(name, "0123456789abcdef");
		if (digits != CONTAINER_ID_DIGITS)
			continue;
		memmove(name + SHORT_ID_DIGITS, name + digits,
		    strlen(name + digits) + 1);
		digits = SHORT_ID_DIGITS;
	}
}

/* The end of a path says most, so one that is too long loses its start. */
static void
add_name(struct grid *grid, const char *name, int room)
{
	char *clean = cleaned(name != NULL ? name : ""), *rest = clean;

	if (room > 0)
		shorten_container_ids(clean);
	while (room > 0 && cells_of(rest, strlen(rest)) > room - (rest > clean))
		rest += MAX(proto_text_printable(rest), 1);
	grid_add(grid, "%s%s", rest > clean ? "<" : "", rest);
	free(clean);
}

static void
add_cell(struct grid *grid, const struct ranking *ranking,
    const struct ranked_row *row, int column, int room)
{
	if (column == COLUMN_NUMBER && row->total)
		grid_add(grid, "all");
	else if (column == COLUMN_NUMBER)
		grid_add(grid, "%ld", row->number);
	else if (column == COLUMN_NAME)
		add_name(grid, row->name, room);
	else if (column == COLUMN_USER)
		grid_add(grid, "%s", row->user);
	else if (ranking->columns[column].kind == FIGURE_CPU_TIME &&
	    !isnan(row->figures[column]))
		grid_add(grid, "%s%.1f", row->exact[column] ? "" : "~",
		    row->figures[column]);
	else
		figure_add(
		    grid, row->exact[column] ? "" : "~", row->figures[column]);
}

static void
add_rows(struct grid *grid, const struct ranking *ranking,
    const struct layout *layout, size_t limit, int room)
{
	size_t shown = 0;

	for (size_t i = 0; i < ranking->nrows && (limit == 0 || shown < limit);
	     i++) {
		for (size_t c = 0; c < layout->count; c++)
			add_cell(grid, ranking, &ranking->rows[i],
			    layout->columns[c], room);
		shown += !ranking->rows[i].total;
	}
}

/* Returns the cells that the measured grid leaves for names. */
static int
room_for_names(const struct grid *grid, const struct layout *layout, int width)
{
	for (size_t c = 0; c < layout->count; c++) {
		width -= grid->columns[c].gap;
		if (layout->columns[c] == COLUMN_NAME)
			break;
		width -= grid->widths[c];
	}
	return (MAX(width, NAME_CELLS_MIN));
}

void
ranking_print(struct ranking *ranking, FILE *out, size_t limit, int width)
{
	struct layout layout = lay_out(ranking);
	struct column columns[GRID_COLUMNS_MAX];
	struct grid grid = { .columns = columns, .ncolumns = layout.count };
	int place = place_of(ranking, &layout, ranking->sorted_by), room = 0;

	if (place != -1) {
		sort_column = layout.columns[place];
		sort_reversed = ranking->reversed;
		sort(ranking->rows, ranking->nrows, sizeof(*ranking->rows),
		    compare_rows);
	}
	/* A least width keeps the figures from shifting at each refresh. */
	for (size_t c = 0; c < layout.count; c++) {
		bool figure = layout.columns[c] < RANKING_FIGURES_MAX;

		columns[c] = (struct column){ .gap = c > 0 ? GAP : 0,
			.heading = heading_of(ranking, layout.columns[c]),
			.width = figure ? (int)strlen("99.9K") : 0,
			.right = figure };
	}
	if (width > 0) {
		add_rows(&grid, ranking, &layout, limit, NAME_CELLS_MIN);
		grid_measure(&grid);
		room = room_for_names(&grid, &layout, width);
	}
	add_rows(&grid, ranking, &layout, limit, room);
	grid_print(&grid, out, true);
}

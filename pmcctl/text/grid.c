/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints text in aligned columns, and escapes unprintable bytes in it. */

#include <sys/param.h>
#include <sys/ioctl.h>

#include <assert.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/text/grid.h"

#define NARROWEST_WRAP 16

__attribute__((format(printf, 1, 0))) static char *
format_clean(const char *format, va_list ap)
{
	char *text = vformatted(format, ap), *clean = cleaned(text);

	free(text);
	return (clean);
}

/* Lines that go to a file or a pipe stay whole, for grep's sake. */
static int
line_width(FILE *out)
{
	struct winsize size;

	if (ioctl(fileno(out), TIOCGWINSZ, &size) == -1)
		return (INT_MAX);
	return (size.ws_col > 0 ? size.ws_col : 80);
}

static void
print_wrapped(FILE *out, const char *text, int at, int indent, int limit)
{
	if (limit - indent < NARROWEST_WRAP)
		limit = INT_MAX;
	for (bool first = true; *text != '\0'; first = false) {
		size_t spaces = strspn(text, " ");
		size_t len = spaces + strcspn(text + spaces, " ");

		if (!first && cells_of(text, len) > limit - at) {
			fprintf(out, "\n%*s", indent, "");
			at = indent;
			text += spaces;
			len -= spaces;
		}
		fwrite(text, 1, len, out);
		at += cells_of(text, len);
		text += len;
	}
}

void
grid_add(struct grid *grid, const char *format, ...)
{
	va_list ap;

	assert(grid->ncolumns > 0 && grid->ncolumns <= GRID_COLUMNS_MAX);
	grid->cells = grow(grid->cells, grid->ncells, sizeof(*grid->cells));
	va_start(ap, format);
	grid->cells[grid->ncells++] = format_clean(format, ap);
	va_end(ap);
}

void
grid_skip(struct grid *grid, int cells)
{
	while (cells-- > 0)
		grid_add(grid, "%s", "");
}

static const char *
heading_of(const struct column *column)
{
	return (column->heading != NULL ? column->heading : "");
}

static void
fit_columns(struct grid *grid)
{
	for (size_t i = 0; i < grid->ncells; i++) {
		const struct column *column =
		    &grid->columns[i % grid->ncolumns];
		const char *text = grid->cells[i];
		const char *heading = heading_of(column);
		int *width = &grid->widths[i % grid->ncolumns];
		int need = MAX(cells_of(text, strlen(text)), column->width);

		if (column->widest > 0)
			need = MIN(need, column->widest);
		if (need > 0)
			*width = MAX(*width, MAX(need, (int)strlen(heading)));
	}
}

/* If cells is NULL, prints the headings.  No line ends in spaces. */
static void
print_row(const struct grid *grid, FILE *out, char *const *cells, int limit)
{
	int at = 0, edge = 0;

	for (size_t i = 0; i < grid->ncolumns; i++) {
		const struct column *column = &grid->columns[i];
		const char *text =
		    cells != NULL ? cells[i] : heading_of(column);
		int width = cells_of(text, strlen(text)), start;

		if (grid->widths[i] == 0)
			continue;
		start = MAX(edge, at) + column->gap;
		edge = start + grid->widths[i];
		if (width == 0)
			continue;
		if (column->right)
			start = edge - width;
		fprintf(out, "%*s", start - at, "");
		print_wrapped(
		    out, text, start, start, column->wraps ? limit : INT_MAX);
		at = start + width;
	}
	fputc('\n', out);
}

static void
remove_rows(struct grid *grid)
{
	while (grid->ncells > 0)
		free(grid->cells[--grid->ncells]);
	free(grid->cells);
	grid->cells = NULL;
}

void
grid_measure(struct grid *grid)
{
	fit_columns(grid);
	remove_rows(grid);
}

void
grid_print(struct grid *grid, FILE *out, bool headings)
{
	int limit = INT_MAX;

	assert(grid->ncells % grid->ncolumns == 0);
	for (size_t i = 0; i < grid->ncolumns; i++)
		if (grid->columns[i].wraps)
			limit = line_width(out);
	fit_columns(grid);
	if (headings && grid->ncells > 0)
		print_row(grid, out, NULL, limit);
	for (size_t i = 0; i < grid->ncells; i += grid->ncolumns)
		print_row(grid, out, grid->cells + i, limit);
	remove_rows(grid);
}

void
grid_paragraph(FILE *out, int indent, const char *format, ...)
{
	va_list ap;
	char *text;

	va_start(ap, format);
	text = format_clean(format, ap);
	va_end(ap);
	print_wrapped(out, text, 0, indent, line_width(out));
	fputc('\n', out);
	free(text);
}

char *
format_number(char text[NUMBER_SIZE], long double value, int decimals)
{
	char plain[NUMBER_SIZE * 3 / 4];
	const char *from = plain;
	char *to = text;
	size_t digits;

	if (snprintf(plain, sizeof(plain), "%.*Lf", decimals, value) >=
	    (int)sizeof(plain))
		snprintf(plain, sizeof(plain), "%Le", value);
	if (*from == '-')
		*to++ = *from++;
	for (digits = strspn(from, "0123456789"); digits > 0; digits--) {
		*to++ = *from++;
		if (digits > 1 && digits % 3 == 1)
			*to++ = ',';
	}
	memcpy(to, from, strlen(from) + 1);
	return (text);
}

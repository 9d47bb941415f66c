/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Prints bench's results as GitHub's Markdown, for a pull request.  Commands
 * and names go in code spans, where nothing is a link, a mention or HTML.
 */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/bench/report.h"
#include "pmcctl/text/escape.h"

static void
put_text(FILE *out, const char *text)
{
	static const char *const special[][2] = { { "\\", "\\\\" },
		{ "`", "\\`" }, { "*", "\\*" }, { "_", "\\_" }, { "[", "\\[" },
		{ "<", "&lt;" }, { "&", "&amp;" }, { "|", "\\|" },
		{ "~", "\\~" }, { "$", "\\$" }, { NULL, NULL } };

	text_put(out, text, special);
}

static void
put_backticks(FILE *out, size_t count)
{
	while (count-- > 0)
		fputc('`', out);
}

/* In a table, a bar ends the cell even within a code span. */
static void
put_code(FILE *out, const char *text, bool in_table)
{
	static const char *const bar[][2] = { { "|", "\\|" }, { NULL, NULL } };
	size_t fence = 1;
	const char *padding;

	for (const char *p = text; *p != '\0'; p++)
		fence = MAX(fence, strspn(p, "`") + 1);
	padding = fence > 1 || *text == ' ' ? " " : "";
	put_backticks(out, fence);
	fputs(padding, out);
	text_put(out, text, in_table ? bar : bar + 1);
	fputs(padding, out);
	put_backticks(out, fence);
}

static void
print_row(FILE *out, const struct quantity *quantity,
    char cells[CELLS][CELL_SIZE], int ncells)
{
	char *name = formatted("%s%s", quantity->name, quantity->suffix);

	fputs("| ", out);
	put_code(out, name, true);
	for (int i = 0; i < ncells; i++) {
		const char *bold =
		    i == CELL_VERDICT && *cells[i] != '\0' ? "**" : "";

		fprintf(out, " | %s", bold);
		put_text(out, cells[i]);
		fputs(bold, out);
	}
	fputs(" |\n", out);
	free(name);
}

static void
print_command(FILE *out, const struct bench_report *report, size_t c)
{
	const struct results *results = &report->results;
	const struct quantity *quantity;
	char cells[CELLS][CELL_SIZE];

	fprintf(out, "**Command %zu:** ", c + 1);
	put_code(out, report->commands[c].name, false);
	fprintf(out, "\n\n| | Median | Least | Spread | Outliers |%s\n",
	    c > 0 ? " Change | 95% interval | |" : "");
	fprintf(out, "|---|--:|--:|--:|--:|%s\n", c > 0 ? "--:|--:|---|" : "");
	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++)
		if (report_row(cells, results, quantity, c))
			print_row(
			    out, quantity, cells, c > 0 ? CELLS : CELL_CHANGE);
	fputc('\n', out);
}

static void
print_note(FILE *out, const char *names, const char *text)
{
	fputs("- ", out);
	if (names != NULL) {
		put_code(out, names, false);
		fputc(' ', out);
	}
	put_text(out, text);
	fputc('\n', out);
}

void
bench_print_markdown(FILE *out, const struct bench_report *report)
{
	for (size_t c = 0; c < report->results.ncommands; c++)
		print_command(out, report, c);
	report_gate(out, report, print_note);
	report_notes(out, report, print_note);
}

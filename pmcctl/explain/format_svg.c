/* SPDX-License-Identifier: BSD-2-Clause */

/* Draws an explanation as a tree of bars, each with its interval. */

#include <math.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/explain/explanation.h"
#include "pmcctl/text/escape.h"

/* Lengths are in pixels. */
#define WIDTH 920
#define MARGIN 20
#define INDENT 18
#define ROW 24
#define LINE 19
#define BARS_LEFT 310
#define PERCENT 4.4 /* the length of one percent */
#define BARS_RIGHT (BARS_LEFT + 100 * PERCENT)
#define LINE_BYTES 108 /* that fit across the picture */

static const char style[] =
    "<style>text{font:13px sans-serif;fill:#222;white-space:pre}"
    ".title{font-size:16px;font-weight:bold}.path{font-weight:bold}"
    ".faint{fill:#666}.code{font-family:monospace}</style>\n";

static void
put_text(FILE *out, double x, int y, const char *class, const char *text)
{
	static const char *const entities[][2] = { { "&", "&amp;" },
		{ "<", "&lt;" }, { ">", "&gt;" }, { NULL, NULL } };

	fprintf(out, "<text x=\"%.0f\" y=\"%d\" class=\"%s\">", x, y, class);
	text_put(out, text, entities);
	fputs("</text>\n", out);
}

/* Breaks at a space if there is one, and never inside a character. */
static size_t
line_length(const char *text, size_t most)
{
	size_t length = most;

	if (strlen(text) <= most)
		return (strlen(text));
	while (length > 0 && text[length - 1] != ' ')
		length--;
	if (length > 0)
		return (length);
	while ((text[most] & 0xc0) == 0x80)
		most--;
	return (most);
}

/* These return the height at which the next part starts. */
static int
put_paragraph(FILE *out, int y, const char *class, const char *text)
{
	size_t most =
	    strcmp(class, "title") == 0 ? LINE_BYTES * 3 / 4 : LINE_BYTES;

	for (size_t length; text != NULL && *text != '\0'; text += length) {
		char *line;

		length = line_length(text, most);
		line = must(strndup(text, length));
		put_text(out, MARGIN, y += LINE, class, line);
		free(line);
	}
	return (y);
}

static int
put_node(FILE *out, int y, const struct explanation *e, const struct node *node)
{
	bool folded = node->children != NULL && !node_is_open(e, node);
	const char *class = node->on_path ? "path" : node->over ? "" : "faint";
	char *name = formatted("%s%s%s", node->name, node->core_wide ? "*" : "",
	    folded ? " [+]" : "");
	char *figure = isnan(node->share) ? formatted("not measured") :
	    isnan(node->low)		  ? formatted("%.1f%%", node->share) :
			       formatted("%.1f%% (%.1f - %.1f)", node->share,
				   node->low, node->high);

	put_text(out, MARGIN + INDENT * (node->level - 1), y + 16, class, name);
	put_text(out, BARS_RIGHT + 12, y + 16, class, figure);
	if (!isnan(node->share))
		fprintf(out,
		    "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"16\" "
		    "fill=\"%s\"/>\n",
		    BARS_LEFT, y + 4, node->share * PERCENT,
		    node->on_path  ? "#e4572e" :
			node->over ? "#f3b562" :
				     "#b8c4cf");
	if (node->high > node->low)
		fprintf(out,
		    "<path d=\"M%.1f %dv8m0 -4H%.1fm0 -4v8\" fill=\"none\" "
		    "stroke=\"#222\"/>\n",
		    BARS_LEFT + node->low * PERCENT, y + 8,
		    BARS_LEFT + node->high * PERCENT);
	free(name);
	free(figure);
	return (y + ROW);
}

static int
put_tree(FILE *out, int y, const struct explanation *e)
{
	const struct node *node;
	int rows = 0;

	for (node = e->root.children; node != NULL; rows++)
		node = node_next(node, node_is_open(e, node));
	for (int percent = 0; percent <= 100; percent += 25) {
		double x = BARS_LEFT + percent * PERCENT;

		fprintf(out,
		    "<text x=\"%.0f\" y=\"%d\" class=\"faint\" "
		    "text-anchor=\"middle\">%d%%</text>\n"
		    "<path d=\"M%.0f %dv%d\" stroke=\"#e2e2e2\"/>\n",
		    x, y + 18, percent, x, y + ROW, rows * ROW);
	}
	y += ROW;
	for (node = e->root.children; node != NULL;
	     node = node_next(node, node_is_open(e, node)))
		y = put_node(out, y, e, node);
	return (y);
}

/* The height is known only once the body has been drawn. */
void
explanation_print_svg(const struct explanation *e, FILE *out)
{
	char *text = NULL;
	char *title = formatted("%s %s, over %.2f s",
	    e->software ? "Elapsed time of" : "Top-down analysis of", e->title,
	    e->seconds);
	size_t length;
	FILE *body = must(open_memstream(&text, &length));
	int y = put_paragraph(body, LINE / 2, "title", title);

	y = put_tree(body, y + LINE / 2, e) + LINE / 2;
	y = put_paragraph(body, y, "", e->caution);
	y = put_paragraph(body, y, "path", e->sentence);
	y = put_paragraph(body, y + LINE / 2, "code", e->command) + LINE / 2;
	for (size_t i = 0; i < e->nnotes; i++)
		y = put_paragraph(body, y, "faint", e->notes[i]);
	fclose(body);
	fprintf(out,
	    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" "
	    "height=\"%d\" viewBox=\"0 0 %d %d\">\n%s"
	    "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
	    WIDTH, y + MARGIN, WIDTH, y + MARGIN, style, (char *)must(text));
	free(title);
	free(text);
}

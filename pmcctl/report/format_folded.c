/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --format folded: "main;f;g 123", or with a base "f;g 100 123". */

#include <inttypes.h>
#include <string.h>

#include "pmcctl/profile/call_tree.h"
#include "pmcctl/report/render.h"

#define SEMICOLON "\\x3b" /* within a name */

/* The text of the path to a node, and where that of each ancestor ends. */
struct line {
	struct bytes text;
	size_t *ends; /* by depth */
	size_t nends;
};

static void
extend(struct line *line, const struct labels *labels, const struct node *node)
{
	const char *name = label_clean_text(labels, node->label);

	while (line->nends <= node->depth)
		line->ends = grow(line->ends, line->nends++, sizeof(size_t));
	line->text.size = line->ends[node->depth - 1];
	put_bytes(&line->text, ";", node->depth > 1);
	for (;;) {
		size_t len = strcspn(name, ";");

		put_bytes(&line->text, name, len);
		if (name[len] == '\0')
			break;
		put_bytes(&line->text, SEMICOLON, strlen(SEMICOLON));
		name += len + 1;
	}
	line->ends[node->depth] = line->text.size;
}

/* Sample counts are easier to read, but right only if all weigh alike. */
static bool
weights_are_equal(const struct selection *selection)
{
	const struct event *event =
	    labelled_event(&selection->profiles[CURRENT]);
	const struct event *base =
	    labelled_event(&selection->profiles[selection->nprofiles - 1]);

	return (!event->uneven && !base->uneven &&
	    event->total.weight * base->total.count ==
		base->total.weight * event->total.count);
}

static void
print(const struct render *render)
{
	const struct selection *selection = &render->selection;
	bool counts = weights_are_equal(selection);
	struct call_tree *tree = tree_open(selection, 0);
	struct line line = { 0 };
	const struct node *node;

	tree_root(tree);
	while ((node = tree_next(tree, true)) != NULL) {
		const struct cost *self = node->costs.self;

		extend(&line, &selection->labels, node);
		if (counts ?
			self[CURRENT].count == 0 && self[BASE].count == 0 :
			self[CURRENT].weight == 0 && self[BASE].weight == 0)
			continue;
		fwrite(line.text.data, 1, line.text.size, render->out);
		for (size_t which = selection->nprofiles; which-- > 0;)
			fprintf(render->out, " %" PRIu64,
			    counts ? self[which].count : self[which].weight);
		fputc('\n', render->out);
	}
	free(line.text.data);
	free(line.ends);
	tree_close(tree);
}

const struct renderer render_folded = { .name = "folded",
	.keys = "function",
	.shows = SHOWS_ONE,
	.compares = true,
	.print = print };

/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --format folded: "main;f;g 123", or with a base "f;g 100 123". */

#include <inttypes.h>

#include "pmcctl/report/render.h"
#include "pmcctl/text/escape.h"

static const char *const special[][2] = { { ";", "\\x3b" }, { NULL, NULL } };

static void
print_path(FILE *out, const struct node *node)
{
	if (node->parent->parent != NULL) {
		print_path(out, node->parent);
		fputc(';', out);
	}
	text_put(out, node->text, special);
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
	struct hash_table nodes;
	int depth = 0;

	for (const struct node *node =
		 summary_tree(selection, &nodes, false)->child;
	     node != NULL; node = node_next(node, true, &depth)) {
		const struct cost *self = node->costs.self;

		if (counts ?
			self[CURRENT].count == 0 && self[BASE].count == 0 :
			self[CURRENT].weight == 0 && self[BASE].weight == 0)
			continue;
		print_path(render->out, node);
		for (size_t which = selection->nprofiles; which-- > 0;)
			fprintf(render->out, " %" PRIu64,
			    counts ? self[which].count : self[which].weight);
		fputc('\n', render->out);
	}
	hash_free(&nodes);
}

const struct renderer render_folded = { .name = "folded",
	.keys = "function",
	.shows = SHOWS_ONE,
	.compares = true,
	.print = print };

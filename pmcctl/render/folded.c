/* SPDX-License-Identifier: BSD-2-Clause */

/* --format folded: "main;f;g 123", and with a base "main;f;g 100 123". */

#include <inttypes.h>

#include "pmcctl/output/text.h"
#include "pmcctl/render/render.h"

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

/* Counts are easier to read, but true to the cost only if all weigh alike. */
static bool
counts_will_do(const struct subject *subject)
{
	const struct event *event = side_event(&subject->sides[THIS]);
	const struct event *base =
	    side_event(&subject->sides[subject->nsides - 1]);

	return (!event->uneven && !base->uneven &&
	    event->total.weight * base->total.count ==
		base->total.weight * event->total.count);
}

static void
print(const struct render *render)
{
	const struct subject *subject = &render->subject;
	bool counts = counts_will_do(subject);
	struct table nodes;
	int depth = 0;

	for (const struct node *node =
		 summary_tree(subject, &nodes, false)->child;
	     node != NULL; node = node_next(node, true, &depth)) {
		const struct cost *self = node->costs.self;

		if (counts ? self[THIS].count == 0 && self[BASE].count == 0 :
			     self[THIS].weight == 0 && self[BASE].weight == 0)
			continue;
		print_path(render->out, node);
		for (size_t side = subject->nsides; side-- > 0;)
			fprintf(render->out, " %" PRIu64,
			    counts ? self[side].count : self[side].weight);
		fputc('\n', render->out);
	}
	table_free(&nodes);
}

const struct renderer render_folded = { .name = "folded",
	.keys = "function",
	.shows = SHOWS_ONE,
	.compares = true,
	.print = print };

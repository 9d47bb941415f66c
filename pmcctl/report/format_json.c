/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements report --json: an object for each row of --format top. */

#include <stdlib.h>

#include "pmcctl/report/render.h"
#include "pmcctl/text/escape.h"

static json_t *
make_row(const struct render *render, const struct rank *rank)
{
	const struct labels *labels = &render->selection.labels;
	struct field fields[FIELDS_MAX];
	size_t count = render_fields(render, rank, fields);
	json_t *row = must(json_object());

	for (size_t key = 0; key < labels->nkeys; key++)
		json_object_set_new(row, labels->keys[key]->name,
		    text_json(
			labels_value(labels, key, rank->task, rank->frame)));
	for (const struct field *at = fields; at < fields + count; at++)
		json_object_set_new(row, at->name,
		    at->percent ? json_real(at->share) :
				  text_json_count(at->count));
	json_object_set_new(row, "event",
	    text_json(
		labelled_event(&render->selection.profiles[CURRENT])->name));
	if (rank->inlined && labels->by_function)
		json_object_set_new(row, "inlined", json_true());
	if (render_relation(render) != NULL)
		json_object_set_new(
		    row, "relation", json_string(render_relation(render)));
	return (row);
}

static void
print(const struct render *render)
{
	size_t count, omitted;
	struct rank *ranks = render_ranks(render, &count, &omitted);

	for (size_t i = 0; i < count; i++)
		text_json_line(render->out, make_row(render, &ranks[i]));
	free(ranks);
}

const struct renderer render_json = { .name = "json",
	.keys = "function,library",
	.shows = SHOWS_EACH,
	.compares = true,
	.print = print };

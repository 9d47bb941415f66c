/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements report --csv: the rows of --format top, by RFC 4180. */

#include <inttypes.h>
#include <stdlib.h>

#include "pmcctl/report/render.h"
#include "pmcctl/text/escape.h"

static void
print_header(const struct render *render)
{
	const struct labels *labels = &render->selection.labels;
	struct field fields[FIELDS_MAX];
	size_t count = render_fields(render, &(struct rank){ 0 }, fields);

	for (size_t i = 0; i < count; i++)
		fprintf(render->out, "%s,", fields[i].name);
	fputs("event", render->out);
	for (size_t key = 0; key < labels->nkeys; key++)
		csv_put_text(render->out, labels->keys[key]->name);
	if (render_relation(render) != NULL)
		fputs(",relation", render->out);
	fputs("\r\n", render->out);
}

static void
print_row(const struct render *render, const struct rank *rank)
{
	const struct labels *labels = &render->selection.labels;
	struct field fields[FIELDS_MAX];
	size_t count = render_fields(render, rank, fields);
	FILE *out = render->out;

	for (size_t i = 0; i < count; i++) {
		if (i > 0)
			fputc(',', out);
		if (fields[i].percent)
			fprintf(out, "%.4f", fields[i].share);
		else
			fprintf(out, "%" PRIu64, fields[i].count);
	}
	csv_put_text(
	    out, labelled_event(&render->selection.profiles[CURRENT])->name);
	for (size_t key = 0; key < labels->nkeys; key++)
		csv_put_text(
		    out, labels_value(labels, key, rank->task, rank->frame));
	if (render_relation(render) != NULL)
		csv_put_text(out, render_relation(render));
	fputs("\r\n", out);
}

static void
print(const struct render *render)
{
	size_t count, omitted;
	struct rank *ranks = render_ranks(render, &count, &omitted);

	if (render->first)
		print_header(render);
	for (size_t i = 0; i < count; i++)
		print_row(render, &ranks[i]);
	free(ranks);
}

const struct renderer render_csv = { .name = "csv",
	.keys = "function,library",
	.shows = SHOWS_EACH,
	.compares = true,
	.print = print };

/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "pmcctl/output/grid.h"
#include "pmcctl/render/render.h"

/* So that one long name does not push the next column off every line. */
#define PADDED_WIDTH_MAX 48

struct rank *
render_ranks(const struct render *render, size_t *count, size_t *omitted)
{
	const struct subject *subject = &render->subject;
	size_t all;
	struct rank *ranks = summary_rank(subject, render->by_total, &all);

	*count = 0;
	for (size_t i = 0; i < all && *count < render->limit; i++) {
		const struct costs *costs = &ranks[i].costs;
		bool large = false;

		for (int side = 0; side < (int)subject->nsides; side++)
			large |= subject_share(subject, side,
				     render->by_total ? costs->total[side] :
							costs->self[side]) >=
			    render->percent_limit;
		if (large)
			ranks[(*count)++] = ranks[i];
	}
	*omitted = all - *count;
	return (ranks);
}

void
render_omitted(const struct render *render, size_t omitted)
{
	char number[NUMBER_SIZE];

	if (omitted > 0)
		fprintf(render->out, "  and %s more%s\n",
		    format_number(number, omitted, 0),
		    render->percent_limit > 0 ? "" : "; --limit 0 shows all");
}

char *
render_amount(const struct event *event, long double weight)
{
	static const struct {
		const char *name;
		int64_t ns;
		int decimals;
	} units[] = { { "s", NS_PER_S, 3 }, { "ms", NS_PER_MS, 2 },
		{ "us", 1000, 1 }, { "ns", 1, 0 } };
	char number[NUMBER_SIZE];
	size_t i = 0;

	if (strcmp(event->unit, "ns") != 0)
		return (formatted("%s", format_number(number, weight, 0)));
	/* The whole chooses the unit, so that a column has only one. */
	while (i + 1 < nitems(units) &&
	    event->total.weight < (uint64_t)units[i].ns)
		i++;
	return (formatted("%s %s",
	    format_number(number, weight / units[i].ns, units[i].decimals),
	    units[i].name));
}

char *
render_heading(const struct side *side)
{
	const struct profile *profile = side->profile;
	const struct event *event = side_event(side);
	char number[NUMBER_SIZE], *heading;
	char *amount = render_amount(event, event->total.weight);

	heading = formatted("%s: %s in %s %s of %s", event->name, amount,
	    format_number(number, event->total.count, 0), profile->observations,
	    profile->title);
	free(amount);
	return (heading);
}

size_t
render_figures(const struct render *render, const struct rank *rank,
    struct figure figures[FIGURES_MAX])
{
	static const char *const names[SIDES][5] = {
		{ "samples", "self", "total", "self_percent", "total_percent" },
		{ "base_samples", "base_self", "base_total",
		    "base_self_percent", "base_total_percent" },
	};
	static const char *const calls[SIDES] = { "calls", "base_calls" };
	const struct subject *subject = &render->subject;
	bool traced = strcmp(subject->sides[THIS].profile->observations,
			  calls[THIS]) == 0;
	struct figure *next = figures;

	for (int side = 0; side < (int)MIN(subject->nsides, SIDES); side++) {
		const char *const *name = names[side];
		struct cost self = rank->costs.self[side];
		struct cost total = rank->costs.total[side];

		*next++ = (struct figure){ traced ? calls[side] : name[0],
			.count = self.count };
		*next++ = (struct figure){ name[1], .count = self.weight };
		*next++ = (struct figure){ name[2], .count = total.weight };
		*next++ = (struct figure){ name[3], true,
			.share = subject_share(subject, side, self) };
		*next++ = (struct figure){ name[4], true,
			.share = subject_share(subject, side, total) };
	}
	return ((size_t)(next - figures));
}

void
render_headings(const struct render *render)
{
	if (!render->first)
		fputc('\n', render->out);
	for (size_t side = 0; side < render->subject.nsides; side++) {
		char *heading = render_heading(&render->subject.sides[side]);

		grid_paragraph(render->out, 4, "%s%s",
		    side == BASE ? "against " : "", heading);
		free(heading);
	}
	fputc('\n', render->out);
}

void
render_add_column(
    struct grid *grid, struct column *columns, const char *heading, bool number)
{
	columns[grid->ncolumns++] = (struct column){ .heading = heading,
		.gap = 2,
		.right = number,
		.widest = number ? 0 : PADDED_WIDTH_MAX };
}

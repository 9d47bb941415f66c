/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds what report's formats share: row limits, headings and amounts. */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "pmcctl/report/render.h"
#include "pmcctl/text/grid.h"

/* This keeps one long name from pushing the next column off every line. */
#define PADDED_WIDTH_MAX 48

struct rank *
render_ranks(const struct render *render, size_t *count, size_t *omitted)
{
	const struct selection *selection = &render->selection;
	size_t all;
	struct rank *ranks = summary_rank(selection, render->by_total, &all);

	*count = 0;
	for (size_t i = 0; i < all && *count < render->limit; i++) {
		const struct costs *costs = &ranks[i].costs;
		bool large = false;

		for (int which = 0; which < (int)selection->nprofiles; which++)
			large |= selection_share(selection, which,
				     render->by_total ? costs->total[which] :
							costs->self[which]) >=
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
	if (omitted > 0 && !render->options->quiet)
		fprintf(render->out, "  and %s more%s\n", NUMBER(omitted, 0),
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
	size_t i = 0;

	if (strcmp(event->unit, "ns") != 0)
		return (formatted("%s", NUMBER(weight, 0)));
	/* The event's total chooses the unit, so that a column has only one. */
	while (i + 1 < nitems(units) &&
	    event->total.weight < (uint64_t)units[i].ns)
		i++;
	return (formatted("%s %s",
	    NUMBER(weight / units[i].ns, units[i].decimals), units[i].name));
}

char *
render_heading(const struct labelled_profile *labelled)
{
	const struct profile *profile = labelled->profile;
	const struct event *event = labelled_event(labelled);
	char *amount = render_amount(event, event->total.weight);
	double kept = (double)event->total.weight;
	char *part = event->filtered_out == 0 ?
	    formatted("%s", "") :
	    formatted(", filtered to %.2f%% of the whole",
		100 * kept / (kept + (double)event->filtered_out));
	char *heading = formatted("%s: %s in %s %s of %s%s", event->name,
	    amount, NUMBER(event->total.count, 0), profile->observations,
	    profile->title, part);

	free(amount);
	free(part);
	return (heading);
}

size_t
render_fields(const struct render *render, const struct rank *rank,
    struct field fields[FIELDS_MAX])
{
	static const char *const names[PROFILES_MAX][5] = {
		{ "samples", "self", "total", "self_percent", "total_percent" },
		{ "base_samples", "base_self", "base_total",
		    "base_self_percent", "base_total_percent" },
	};
	static const char *const calls[PROFILES_MAX] = { "calls",
		"base_calls" };
	const struct selection *selection = &render->selection;
	bool traced = strcmp(selection->profiles[CURRENT].profile->observations,
			  calls[CURRENT]) == 0;
	struct field *next = fields;

	for (int which = 0;
	     which < (int)MIN(selection->nprofiles, PROFILES_MAX); which++) {
		const char *const *name = names[which];
		struct cost self = rank->costs.self[which];
		struct cost total = rank->costs.total[which];

		*next++ = (struct field){ traced ? calls[which] : name[0],
			.count = self.count };
		*next++ = (struct field){ name[1], .count = self.weight };
		*next++ = (struct field){ name[2], .count = total.weight };
		*next++ = (struct field){ name[3], true,
			.share = selection_share(selection, which, self) };
		*next++ = (struct field){ name[4], true,
			.share = selection_share(selection, which, total) };
	}
	return ((size_t)(next - fields));
}

const char *
render_relation(const struct render *render)
{
	static const char *const names[] = {
		[RELATION_CALLERS] = "caller", [RELATION_CALLEES] = "callee"
	};

	return (names[render->selection.relation]);
}

static void
print_subject(const struct render *render)
{
	const struct selection *selection = &render->selection;
	struct costs costs = summary_subject(selection);

	grid_paragraph(render->out, 4,
	    "The %ss of %s, which has %.2f%% self and %.2f%% in total",
	    render_relation(render), render->subject,
	    selection_share(selection, CURRENT, costs.self[CURRENT]),
	    selection_share(selection, CURRENT, costs.total[CURRENT]));
}

void
render_headings(const struct render *render)
{
	if (!render->first)
		fputc('\n', render->out);
	if (render->options->quiet)
		return;
	for (size_t which = 0; which < render->selection.nprofiles; which++) {
		char *heading =
		    render_heading(&render->selection.profiles[which]);

		grid_paragraph(render->out, 4, "%s%s",
		    which == BASE ? "against " : "", heading);
		free(heading);
	}
	if (render->selection.relation != RELATION_NONE)
		print_subject(render);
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

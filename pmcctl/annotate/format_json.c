/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements annotate --json: an object for each function. */

#include <inttypes.h>

#include "pmcctl/annotate/listing.h"
#include "pmcctl/text/escape.h"

/* The members are those of report's rows. */
static json_t *
with_costs(
    json_t *object, const struct code_cost *cost, const struct code_cost *whole)
{
	json_object_update_new(must(object),
	    must(json_pack("{so so so sf sf}", "samples",
		text_json_count(cost->self.count), "self",
		text_json_count(cost->self.weight), "total",
		text_json_count(cost->total.weight), "self_percent",
		cost_share(cost->self, whole->self), "total_percent",
		cost_share(cost->total, whole->total))));
	return (object);
}

static json_t *
make_lines(const struct listing *listing, double limit)
{
	json_t *lines = must(json_array());

	for (size_t i = 0; i < listing->nlines; i++) {
		const struct code_line *line = listing->lines[i];

		if (!listing_reaches(listing, &line->cost, limit))
			continue;
		json_array_append_new(lines,
		    with_costs(
			json_pack("{so sI so}", "file", text_json(line->source),
			    "line", (json_int_t)line->number, "text",
			    text_json(line->text)),
			&line->cost, &listing->cost));
	}
	return (lines);
}

static json_t *
make_instruction(const struct instruction *instruction)
{
	const struct code_line *line = instruction->line;

	return (json_pack("{so so so so so}", "address",
	    json_sprintf("0x%" PRIx64, instruction->address), "text",
	    text_json(instruction->text), "file",
	    text_json(line != NULL ? line->source : NULL), "line",
	    line != NULL ? json_integer(line->number) : json_null(), "inlined",
	    text_json(instruction->inlined)));
}

static json_t *
make_instructions(const struct listing *listing, double limit)
{
	json_t *instructions = must(json_array());

	for (size_t i = 0; i < listing->ninstructions; i++) {
		const struct instruction *instruction =
		    &listing->instructions[i];

		if (listing_reaches(listing, &instruction->cost, limit))
			json_array_append_new(instructions,
			    with_costs(make_instruction(instruction),
				&instruction->cost, &listing->cost));
	}
	return (instructions);
}

void
listing_print_json(
    FILE *out, const struct listing *listing, double percent_limit)
{
	struct cost whole = listing->event->total;
	json_t *object =
	    with_costs(json_pack("{so so so so so}", "function",
			   text_json(listing->function), "inlined_into",
			   text_json(listing->host), "library",
			   text_json(object_name(listing->object)), "event",
			   text_json(listing->event->name), "problem",
			   text_json(listing->problem)),
		&listing->cost, &(struct code_cost){ whole, whole });

	json_object_set_new(
	    object, "lines", make_lines(listing, percent_limit));
	json_object_set_new(
	    object, "instructions", make_instructions(listing, percent_limit));
	text_json_line(out, object);
}

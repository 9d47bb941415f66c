/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl annotate shows a function's source and instructions with their shares.
 */

#include <sys/param.h>

#include <string.h>
#include <unistd.h>

#include "pmcctl/annotate/listing.h"
#include "pmcctl/command/command.h"
#include "pmcctl/report/output.h"

/* On a terminal, a long function is cut down to its hot parts. */
#define TERMINAL_INSTRUCTIONS 100
#define TERMINAL_PERCENT_LIMIT 0.5
#define TERMINAL_FUNCTIONS 3

struct annotation {
	const struct options *options;
	double percent_limit;
	struct input input;
	uint32_t event;
	struct hot_code code;
	size_t first, count; /* the functions that are shown */
	struct source_files sources;
	FILE *out;
};

static void
find_by_name(struct annotation *a, const char *name)
{
	struct profile *profile = &a->input.profile;
	bool *wanted = must(calloc(profile->frames.count + 1, sizeof(*wanted)));
	bool found = frames_mark(profile, name, wanted);

	a->code = hot_code_find(profile, a->event, wanted);
	free(wanted);
	if (!found)
		die("%s has %s", a->input.reader.name,
		    frames_explain_missing(profile, name));
	if (a->code.count == 0)
		die("%s has no samples of %s%s", name,
		    profile->events[a->event].name,
		    a->input.filter.active ? " that pass the filters" : "");
	a->count = a->code.count;
}

static bool
is_in_file(const struct profile *profile, const struct hot_function *function)
{
	enum object_kind kind = profile->objects[function->real->object].kind;

	return (kind == OBJECT_FILE || kind == OBJECT_VDSO);
}

/* The kernel's code and a JIT compiler's cannot be disassembled. */
static void
find_hottest(struct annotation *a)
{
	struct profile *profile = &a->input.profile;
	size_t i = 0;
	char *name;

	a->code = hot_code_find(profile, a->event, NULL);
	if (a->code.count == 0)
		die("%s", output_explain_empty(&a->input));
	a->count = 1;
	while (i < a->code.count && !is_in_file(profile, &a->code.functions[i]))
		i++;
	if (i == 0 || i == a->code.count)
		return;
	a->first = i;
	name = frame_name(profile, a->code.functions[0].real);
	profile_note(
	    profile, "%s costs more, but its code is in no file", name);
	free(name);
}

static void
limit_functions(struct annotation *a)
{
	size_t most =
	    a->options->limit > 0 ? (size_t)a->options->limit : SIZE_MAX;

	if (a->options->limit == -1 && !a->options->json &&
	    isatty(fileno(a->out)))
		most = TERMINAL_FUNCTIONS;
	if (a->count > 1)
		profile_note(&a->input.profile,
		    "%s is the name of %zu pieces of code, shown the costliest "
		    "first%s; --dsos, --focus or a full name chooses among them",
		    a->options->operands[0], a->count,
		    a->count > most ? " (all with --limit 0)" : "");
	a->count = MIN(a->count, most);
}

static void
print(struct annotation *a, const struct listing *listing, bool first)
{
	double limit = a->percent_limit;

	if (a->options->json) {
		listing_print_json(a->out, listing, limit);
		return;
	}
	if (a->options->percent_limit == NULL && isatty(fileno(a->out)) &&
	    listing->ninstructions > TERMINAL_INSTRUCTIONS) {
		limit = TERMINAL_PERCENT_LIMIT;
		profile_note(&a->input.profile,
		    "--percent-limit 0 shows all of %s", listing->function);
	}
	if (!first)
		fputc('\n', a->out);
	listing_print(a->out, listing, limit);
}

/* Returns whether the function could be disassembled. */
static bool
show(struct annotation *a, size_t which)
{
	struct profile *profile = &a->input.profile;
	struct listing listing;
	bool whole;

	listing_make(&listing, profile, a->event, &a->code.functions[which],
	    &a->sources, a->options);
	print(a, &listing, which == a->first);
	if (!(whole = listing.problem == NULL))
		profile_note(profile,
		    "only the sampled addresses of %s are shown, as %s",
		    listing.function, listing.problem);
	else if (listing.nlines == 0)
		profile_note(profile,
		    "%s has no source lines for %s; compile it with -g, install "
		    "its debug package, or give --debug-dir",
		    listing.object->path, listing.function);
	listing_free(&listing);
	return (whole);
}

static void
open_input(struct annotation *a)
{
	const struct options *options = a->options;
	struct profile *profile = &a->input.profile;

	input_open(&a->input, input_paths(options, 0), options, INPUT_STACKS);
	if (a->input.reader.kind != FILE_SAMPLES)
		die("%s is from pmcctl trace, and annotate is for a file from "
		    "pmcctl record",
		    a->input.reader.name);
	a->event = event_need(&a->input, options->event);
	if (options->event == NULL && profile->nevents > 1)
		event_note_choices(profile);
	if (options->noperands > 0)
		find_by_name(a, options->operands[0]);
	else
		find_hottest(a);
	if (options->full_names)
		profile_use_full_names(profile);
}

int
command_annotate(const struct options *options)
{
	struct annotation a = { .options = options,
		.percent_limit = output_percent_limit(options) };
	bool any_whole = false;
	int result;

	open_input(&a);
	source_files_init(&a.sources, &a.input.profile, options->source_dir);
	a.out = output_open(options, &a.input, 1);
	limit_functions(&a);
	for (size_t i = 0; i < a.count; i++)
		any_whole |= show(&a, a.first + i);
	result = output_close(a.out, options);
	source_files_close(&a.sources);
	output_notes(&a.input.profile, "note");
	hot_code_free(&a.code);
	input_close(&a.input);
	return (result == 0 && any_whole ? EXIT_SUCCESS : EXIT_FAILURE);
}

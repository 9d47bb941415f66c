/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl report chooses a format and events, and shows a profile or a trace. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/command/command.h"
#include "pmcctl/datafile/input.h"
#include "pmcctl/datafile/sample_records.h"
#include "pmcctl/report/render.h"

#define TERMINAL_ROWS 30
#define TERMINAL_NOTES 10

static const struct renderer dumpers[] = {
	{ "samples", "function", SHOWS_ALL, .dump = samples_dump,
	    .kind = FILE_SAMPLES },
	{ "calls", "function", SHOWS_ALL, .dump = calls_dump,
	    .kind = FILE_TRACE },
	{ "chrome", "function", SHOWS_ALL, .dump = calls_chrome,
	    .kind = FILE_TRACE },
};

static const struct renderer *const renderers[] = { &render_top, &render_tree,
	&render_folded, &render_pprof, &render_svg, &render_json, &render_csv,
	&dumpers[0], &dumpers[1], &dumpers[2] };

static const struct renderer *const trace_renderers[] = { &render_calls_top,
	&render_calls_tree, &render_calls_json };

static const struct renderer *
choose_renderer(const struct options *options)
{
	const char *name = options->format != NULL ? options->format : "top";

	if (options->json + options->csv + (strcmp(name, "top") != 0) > 1)
		die_usage("choose one of --json, --csv and --format");
	if (options->json || options->csv)
		return (options->json ? &render_json : &render_csv);
	for (size_t i = 0; i < nitems(renderers); i++)
		if (strcmp(renderers[i]->name, name) == 0)
			return (renderers[i]);
	die_usage("unknown format \"%s\"; the formats are top, tree, folded, "
		  "pprof, svg, samples, calls and chrome",
	    name);
}

static const struct renderer *
renderer_for_file(
    const struct renderer *renderer, const struct reader *reader, bool compares)
{
	bool is_trace = reader->kind == FILE_TRACE;

	if (renderer->dump != NULL && renderer->kind != reader->kind)
		die("%s is from pmcctl %s, and --format %s is for a file "
		    "from pmcctl %s",
		    reader->name, is_trace ? "trace" : "record", renderer->name,
		    is_trace ? "record" : "trace");
	for (size_t i = 0; i < nitems(trace_renderers); i++)
		if (is_trace && !compares &&
		    strcmp(trace_renderers[i]->name, renderer->name) == 0)
			return (trace_renderers[i]);
	return (renderer);
}

/* "cycles" also finds "cycles:u", which is what an ordinary user records. */
static uint32_t
find_event(const struct profile *profile, const char *name)
{
	size_t len = strcspn(name, ":");
	uint32_t like = NO_ID;

	for (uint32_t id = 0; id < profile->nevents; id++) {
		const char *its = profile->events[id].name;

		if (strcmp(its, name) == 0)
			return (id);
		if (like == NO_ID && name[len] == '\0' &&
		    strncmp(its, name, len) == 0 && its[len] == ':')
			like = id;
	}
	return (like);
}

static const char *
list_events(struct profile *profile)
{
	const char *list = "no event";

	for (size_t i = 0; i < profile->nevents; i++)
		list = profile_format(profile, "%s%s%s", i > 0 ? list : "",
		    i > 0 ? ", " : "", profile->events[i].name);
	return (list);
}

static uint32_t
need_event(struct input *input, const char *name)
{
	uint32_t id = find_event(&input->profile, name);

	if (id == NO_ID)
		die("%s has no event called %s; it has %s", input->reader.name,
		    name, list_events(&input->profile));
	return (id);
}

/* Returns the ids of the events to show, ending with NO_ID, for free(3). */
static uint32_t *
choose_events(
    struct input *input, const struct renderer *renderer, const char *wanted)
{
	struct profile *profile = &input->profile;
	uint32_t *ids = must(calloc(profile->nevents + 1, sizeof(*ids)));
	size_t count = 0;

	if (profile->nevents == 0)
		die("%s was cut short before its first event",
		    input->reader.name);
	if (wanted != NULL)
		ids[count++] = need_event(input, wanted);
	for (uint32_t id = 0; id < profile->nevents && wanted == NULL; id++)
		if (id == 0 ||
		    (renderer->shows == SHOWS_EACH &&
			!profile->events[id].derived))
			ids[count++] = id;
	ids[count] = NO_ID;
	if (wanted == NULL && renderer->shows != SHOWS_ALL &&
	    count < profile->nevents)
		profile_note(
		    profile, "-e chooses among %s", list_events(profile));
	if (profile->stacks.count == 0)
		profile_note(profile, "%s has no %s%s", input->reader.name,
		    profile->observations,
		    input->reader.kind == FILE_TRACE ?
			"" :
			"; record for longer, or at a higher rate");
	return (ids);
}

static bool
to_stdout(const struct options *options)
{
	return (options->output == NULL || strcmp(options->output, "-") == 0);
}

static FILE *
open_output(const struct options *options, const struct input *inputs, size_t n)
{
	FILE *out;

	if (to_stdout(options))
		return (stdout);
	for (size_t i = 0; i < n; i++)
		if (input_is(&inputs[i], options->output))
			die_usage(
			    "-o would write over the profile %s; -i names "
			    "the input",
			    options->output);
	if ((out = fopen(options->output, "we")) == NULL)
		die("cannot write to %s: %s", options->output, strerror(errno));
	return (out);
}

static void
print_notes(const struct profile *profile, const char *prefix)
{
	size_t most = isatty(STDERR_FILENO) ? TERMINAL_NOTES : SIZE_MAX;

	for (size_t i = 0; i < profile->nnotes && i < most; i++)
		complain("%s: %s", prefix, profile->notes[i]);
	if (profile->nnotes > most)
		complain("%zu more notes are shown if standard error is not a "
			 "terminal",
		    profile->nnotes - most);
}

static void
show(struct render *render, const struct renderer *renderer,
    struct input inputs[PROFILES_MAX], const struct options *options)
{
	struct labelled_profile *profiles = render->selection.profiles;
	size_t nprofiles = render->selection.nprofiles;
	uint32_t *ids =
	    choose_events(&inputs[CURRENT], renderer, options->event);

	/* Whatever can fail does so before the output is replaced. */
	for (uint32_t *id = ids; *id != NO_ID && nprofiles > 1; id++)
		need_event(
		    &inputs[BASE], inputs[CURRENT].profile.events[*id].name);
	render->out = open_output(options, inputs, nprofiles);
	if (options->limit == -1 && strcmp(renderer->name, "top") == 0 &&
	    isatty(fileno(render->out)))
		render->limit = TERMINAL_ROWS;
	for (uint32_t *id = ids; *id != NO_ID; id++) {
		profiles[CURRENT].event = *id;
		if (nprofiles > 1)
			profiles[BASE].event = need_event(&inputs[BASE],
			    labelled_event(&profiles[CURRENT])->name);
		render->first = id == ids;
		if (renderer->dump != NULL)
			renderer->dump(&inputs[CURRENT].records,
			    &inputs[CURRENT].reader, render->out);
		else
			renderer->print(render);
	}
	free(ids);
}

static int
close_output(FILE *out, const struct options *options)
{
	int result;

	if (out == stdout) {
		fflush(out); /* main() reports its errors */
		return (0);
	}
	result = check_written(out, options->output);
	if (fclose(out) == EOF && result == 0)
		die("cannot write to %s: %s", options->output, strerror(errno));
	return (result);
}

static void
check_options(const struct options *options, const struct renderer *renderer)
{
	if (options->input != NULL && options->noperands > 0)
		die_usage("name one profile; --base names one to compare with");
	if (options->base != NULL && !renderer->compares)
		die_usage("--format %s cannot show --base; top, folded and svg "
			  "can",
		    renderer->name);
	if (options->event != NULL && renderer->dump != NULL)
		die_usage("--format %s shows every event; leave out -e",
		    renderer->name);
	if (renderer->binary && to_stdout(options) && isatty(STDOUT_FILENO))
		die_usage("--format %s is not text; name a file with -o",
		    renderer->name);
}

int
command_report(const struct options *options)
{
	const struct renderer *renderer = choose_renderer(options);
	const char *paths[PROFILES_MAX] = { FILE_DEFAULT, options->base };
	struct render render = { .by_total = options->children,
		.limit = options->limit > 0 ? (size_t)options->limit : SIZE_MAX,
		.percent_limit = options_percent(
		    "--percent-limit", options->percent_limit, 0),
		.chosen = options->event != NULL };
	struct selection *selection = &render.selection;
	size_t nprofiles = selection->nprofiles =
	    options->base != NULL ? PROFILES_MAX : 1;
	struct input inputs[PROFILES_MAX];
	int result;

	check_options(options, renderer);
	if (render.percent_limit > 100)
		die_usage("--percent-limit takes a percentage from 0 to 100");
	if (options->input != NULL)
		paths[CURRENT] = options->input;
	else if (options->noperands > 0)
		paths[CURRENT] = options->operands[0];
	labels_init(&selection->labels,
	    options->sort != NULL ? options->sort : renderer->keys);
	for (size_t i = 0; i < nprofiles; i++) {
		input_open(&inputs[i], paths[i], selection->labels.by_cpu,
		    options->debug_dir);
		labelled_init(&selection->profiles[i], &inputs[i].profile,
		    &selection->labels);
	}
	show(&render,
	    renderer_for_file(renderer, &inputs[CURRENT].reader, nprofiles > 1),
	    inputs, options);
	result = close_output(render.out, options);
	for (size_t i = 0; i < nprofiles; i++) {
		print_notes(&inputs[i].profile,
		    i == BASE ? "note on the base" : "note");
		labelled_free(&selection->profiles[i]);
		input_close(&inputs[i]);
	}
	labels_free(&selection->labels);
	return (result == -1 ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl report chooses a format and events, and shows a profile or a trace. */

#include <string.h>
#include <unistd.h>

#include "pmcctl/command/command.h"
#include "pmcctl/report/output.h"
#include "pmcctl/report/render.h"
#include "pmcctl/report/script_fields.h"

#define TERMINAL_ROWS 30
#define SUBJECTS_MAX 2

/* A function whose callers or callees are shown; or else the whole profile. */
struct subject {
	enum relation relation;
	const char *name;
	bool *frames[PROFILES_MAX];
};

struct report {
	const struct options *options;
	const struct renderer *renderer;
	struct render render;
	struct input inputs[PROFILES_MAX];
	size_t ninputs;
	struct subject subjects[SUBJECTS_MAX];
	size_t nsubjects;
};

static const struct renderer *const renderers[] = { &render_top, &render_tree,
	&render_folded, &render_pprof, &render_svg, &render_json, &render_csv,
	&render_script, &render_samples, &render_calls, &render_chrome };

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
		  "pprof, svg, script, samples, calls and chrome",
	    name);
}

static void
check_options(const struct options *options, const struct renderer *renderer)
{
	int relations =
	    (options->callers_of != NULL) + (options->callees_of != NULL);

	if (options->base != NULL && !renderer->compares)
		die_usage("--format %s cannot show --base; top, folded and svg "
			  "can",
		    renderer->name);
	if (options->event != NULL && renderer->lists == FILE_TRACE)
		die_usage("--format %s shows every event; leave out -e",
		    renderer->name);
	if (relations > 0 && renderer->shows == SHOWS_ALL)
		die_usage("--format %s cannot show --callers or --callees; "
			  "--focus keeps the stacks that hold a function",
		    renderer->name);
	if (relations > 1 && renderer->shows == SHOWS_ONE)
		die_usage("--format %s shows --callers or --callees, not both",
		    renderer->name);
	if (renderer != &render_script &&
	    (options->fields.count > 0 || options->hide_callers ||
		options->nanoseconds))
		die_usage(
		    "-F, -G and --ns are for the text of --format script; "
		    "--sort chooses a table's columns, and -g shows callers first");
	if (renderer != &render_script &&
	    (options->relative_time || options->delta_time || options->header ||
		options->header_only))
		die_usage(
		    "--reltime, --deltatime and --header are for the text of script");
	if (options->relative_time && options->delta_time)
		die_usage("choose --reltime or --deltatime, not both");
	script_fields(&options->fields, false);
	filter_wanted(options);
	if (renderer->binary && output_is_stdout(options) &&
	    isatty(STDOUT_FILENO))
		die_usage("--format %s is not text; name a file with -o",
		    renderer->name);
}

static void
fit_renderer_to_file(struct report *report)
{
	const struct reader *reader = &report->inputs[CURRENT].reader;
	const struct renderer *renderer = report->renderer;
	bool is_trace = reader->kind == FILE_TRACE;

	if (renderer->lists != 0 && renderer->lists != reader->kind)
		die("%s is from pmcctl %s, and --format %s is for a file "
		    "from pmcctl %s",
		    reader->name, is_trace ? "trace" : "record", renderer->name,
		    is_trace ? "record" : "trace");
	if (!is_trace || report->ninputs > 1 ||
	    report->subjects[0].relation != RELATION_NONE)
		return;
	for (size_t i = 0; i < nitems(trace_renderers); i++)
		if (strcmp(trace_renderers[i]->name, renderer->name) == 0)
			report->renderer = trace_renderers[i];
}

static void
add_subject(struct report *report, enum relation relation, const char *name)
{
	struct subject *subject = &report->subjects[report->nsubjects++];
	struct input *current = &report->inputs[CURRENT];
	bool found = false;

	*subject = (struct subject){ .relation = relation, .name = name };
	for (size_t i = 0; i < report->ninputs; i++) {
		const struct profile *profile = &report->inputs[i].profile;

		subject->frames[i] =
		    must(calloc(profile->frames.count + 1, sizeof(bool)));
		found |= frames_mark(profile, name, subject->frames[i]);
	}
	if (!found)
		die("%s has %s", current->reader.name,
		    frames_explain_missing(&current->profile, name));
}

static void
choose_subjects(struct report *report)
{
	const struct options *options = report->options;
	struct input *current = &report->inputs[CURRENT];

	if (options->callers_of != NULL)
		add_subject(report, RELATION_CALLERS, options->callers_of);
	if (options->callees_of != NULL)
		add_subject(report, RELATION_CALLEES, options->callees_of);
	if (report->nsubjects == 0)
		report->nsubjects = 1;
	else if (!current->profile.has_callers &&
	    current->reader.kind == FILE_SAMPLES)
		profile_note(&current->profile,
		    "%s has no call stacks; record with -g",
		    current->reader.name);
}

/* Returns the ids of the events to show, ending with NO_ID, for free(3). */
static uint32_t *
choose_events(struct report *report)
{
	const struct renderer *renderer = report->renderer;
	struct input *input = &report->inputs[CURRENT];
	struct profile *profile = &input->profile;
	const char *wanted = report->options->event;
	uint32_t *ids = must(calloc(profile->nevents + 2, sizeof(*ids)));
	size_t count = 0;

	if (wanted == NULL && renderer->shows != SHOWS_EACH &&
	    event_find(profile, EVENT_WALL_TIME) != NO_ID)
		ids[count++] = event_need(input, EVENT_WALL_TIME);
	else
		ids[count++] = event_need(input, wanted);
	for (uint32_t id = 1; id < profile->nevents && wanted == NULL; id++)
		if (renderer->shows == SHOWS_EACH &&
		    !profile->events[id].derived)
			ids[count++] = id;
	ids[count] = NO_ID;
	if (wanted == NULL && renderer->shows != SHOWS_ALL &&
	    count < profile->nevents)
		event_note_choices(profile);
	return (ids);
}

static void
show_event(struct report *report, uint32_t event)
{
	struct render *render = &report->render;
	struct selection *selection = &render->selection;
	const char *name = report->inputs[CURRENT].profile.events[event].name;

	selection->profiles[CURRENT].event = event;
	if (report->ninputs > 1)
		selection->profiles[BASE].event =
		    event_need(&report->inputs[BASE], name);
	for (size_t i = 0; i < report->nsubjects; i++) {
		const struct subject *subject = &report->subjects[i];

		selection->relation = subject->relation;
		for (size_t which = 0; which < report->ninputs; which++)
			selection->profiles[which].subject =
			    subject->frames[which];
		render->subject = subject->name;
		render->by_total |= subject->relation != RELATION_NONE;
		report->renderer->print(render);
		render->first = false;
	}
}

static void
show(struct report *report)
{
	struct input *current = &report->inputs[CURRENT];
	struct render *render = &report->render;
	uint32_t *ids = choose_events(report);

	/* Whatever can fail does so before the output is replaced. */
	for (uint32_t *id = ids; *id != NO_ID && report->ninputs > 1; id++)
		event_need(
		    &report->inputs[BASE], current->profile.events[*id].name);
	render->out =
	    output_open(report->options, report->inputs, report->ninputs);
	if (report->options->limit == -1 &&
	    strcmp(report->renderer->name, "top") == 0 &&
	    isatty(fileno(render->out)))
		render->limit = TERMINAL_ROWS;
	for (uint32_t *id = ids; *id != NO_ID; id++)
		show_event(report, *id);
	if (current->profile.stacks.count == 0 && current->listed == 0 &&
	    !report->options->header_only)
		profile_note(
		    &current->profile, "%s", output_explain_empty(current));
	free(ids);
}

static void
open_inputs(struct report *report)
{
	const struct options *options = report->options;
	struct selection *selection = &report->render.selection;
	const char *base = options->base;
	struct words paths[PROFILES_MAX] = { [CURRENT] = input_paths(
						 options, options->noperands),
		[BASE] = { .items = &base, .count = 1 } };
	enum input_use use = INPUT_STACKS;

	labels_init(&selection->labels,
	    options->sort != NULL ? options->sort : report->renderer->keys,
	    options->as_perf);
	if (report->renderer->lists != 0)
		use = INPUT_LIST;
	else if (selection->labels.by_cpu)
		use = INPUT_STACKS_BY_CPU;
	report->ninputs = options->base != NULL ? PROFILES_MAX : 1;
	for (size_t i = 0; i < report->ninputs; i++)
		input_open(&report->inputs[i], paths[i], options, use);
}

/* This comes after functions have been looked up, so either name finds one. */
static void
label_inputs(struct report *report)
{
	struct selection *selection = &report->render.selection;

	selection->nprofiles = report->ninputs;
	for (size_t i = 0; i < report->ninputs; i++) {
		struct profile *profile = &report->inputs[i].profile;

		if (report->options->full_names)
			profile_use_full_names(profile);
		labelled_init(
		    &selection->profiles[i], profile, &selection->labels);
	}
}

static void
close_inputs(struct report *report)
{
	struct selection *selection = &report->render.selection;

	for (size_t i = 0; i < report->ninputs; i++) {
		if (!report->options->quiet)
			output_notes(&report->inputs[i].profile,
			    i == BASE ? "note on the base" : "note");
		for (size_t subject = 0; subject < SUBJECTS_MAX; subject++)
			free(report->subjects[subject].frames[i]);
		labelled_free(&selection->profiles[i]);
		input_close(&report->inputs[i]);
	}
	labels_free(&selection->labels);
}

int
command_report(const struct options *options)
{
	struct report report = { .options = options,
		.renderer = choose_renderer(options) };
	int result;

	report.render = (struct render){ .options = options,
		.input = &report.inputs[CURRENT],
		.first = true,
		.by_total = options->children,
		.limit = options->limit > 0 ? (size_t)options->limit : SIZE_MAX,
		.percent_limit = output_percent_limit(options),
		.chosen = options->event != NULL };
	check_options(options, report.renderer);
	open_inputs(&report);
	choose_subjects(&report);
	fit_renderer_to_file(&report);
	label_inputs(&report);
	show(&report);
	result = output_close(report.render.out, options);
	close_inputs(&report);
	return (result == -1 ? EXIT_FAILURE : EXIT_SUCCESS);
}

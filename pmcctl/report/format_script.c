/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements --format script: the text of perf script, which many viewers read.
 * The widths and spaces are those of perf 6.1.
 */

#include <sys/param.h>

#include <inttypes.h>
#include <string.h>

#include "pmcctl/report/sample_list.h"
#include "pmcctl/report/script_fields.h"
#include "pmcctl/text/escape.h"

struct script {
	unsigned fields;
	bool stacks; /* a line for each frame, rather than for each sample */
	bool nanoseconds;
	uint64_t origin_ns; /* from which the next sample's time is counted */
	int event_width;
};

static void
put_clean(FILE *out, const char *text, int width)
{
	char *clean = cleaned(text);

	fprintf(out, "%*s", width, clean);
	free(clean);
}

/* A function of a stripped file is named by its start, as in every report. */
static void
put_symbol(FILE *out, const struct sample_list *list, const struct frame *frame)
{
	const struct script *script = list->arg;
	char *name = frame->function != NULL || frame->size != 0 ?
	    frame_name(list->profile, frame) :
	    formatted("[unknown]");

	fputc(' ', out);
	put_clean(out, name, 0);
	if ((script->fields & SCRIPT_SYMOFF) != 0 && frame->size != 0)
		fprintf(out, "+0x%" PRIx64, frame->address - frame->start);
	free(name);
}

static const char *
perf_name(const struct object *object)
{
	switch (object->kind) {
	case OBJECT_FILE:
	case OBJECT_JIT:
		return (object->path);
	case OBJECT_KERNEL:
		return (PERF_KERNEL_NAME);
	case OBJECT_MARKER:
		return ("[unknown]");
	default:
		return (object_name(object));
	}
}

/* The line may be that of a function which is inlined into the frame's. */
static void
put_place(FILE *out, const struct sample_list *list, const struct frame *frame,
    const struct frame *line)
{
	const struct object *object = &list->profile->objects[frame->object];
	unsigned fields = ((const struct script *)list->arg)->fields;

	fprintf(out, "%16" PRIx64,
	    object->kind != OBJECT_MARKER ? frame->address : 0);
	if ((fields & SCRIPT_SYM) != 0)
		put_symbol(out, list, frame);
	if ((fields & SCRIPT_DSO) != 0 && !frame->inlined) {
		fputs(" (", out);
		put_clean(out, perf_name(object), 0);
		fputc(')', out);
	}
	if ((fields & SCRIPT_SRCLINE) != 0 && line->source != NULL) {
		fputs("\n  ", out);
		put_clean(out, last_component(line->source), 0);
		fprintf(out, ":%u", line->line);
	}
	if (frame->inlined)
		fputs(INLINED_SUFFIX, out);
	fputc('\n', out);
}

/* Without stacks, the one line is the real function's. */
static void
describe_frame(FILE *out, const struct sample_list *list,
    const struct frame *frame, const struct frame *real)
{
	if (((const struct script *)list->arg)->stacks) {
		fputc('\t', out);
		put_place(out, list, frame, frame);
	} else if (frame->inner == NO_ID) {
		fputc(' ', out);
		put_place(out, list, real, frame);
	}
}

static void
put_task(FILE *out, const struct sample_list *list, const struct script *script)
{
	unsigned ids = script->fields & (SCRIPT_PID | SCRIPT_TID);
	const struct task *task = list->task;

	if ((script->fields & SCRIPT_COMM) != 0) {
		put_clean(out, hash_key(&list->profile->texts, task->name),
		    script->stacks ? 0 : 16);
		fputc(' ', out);
	}
	if (ids == (SCRIPT_PID | SCRIPT_TID))
		fprintf(out, "%5d/%-5d ", (int)task->pid, (int)task->tid);
	else if (ids != 0)
		fprintf(out, "%5d ",
		    (int)(ids == SCRIPT_PID ? task->pid : task->tid));
}

/* Only code has names here, so the place of data is never known. */
static void
put_data_address(FILE *out, unsigned fields, const struct sample *sample)
{
	bool known = (sample->details >> PMCD_DETAIL_DATA_ADDRESS & 1) != 0;

	fprintf(out, "%16" PRIx64,
	    known ? sample->detail[PMCD_DETAIL_DATA_ADDRESS] : 0);
	if ((fields & SCRIPT_SYM) != 0)
		fputs(" [unknown]", out);
	if ((fields & SCRIPT_DSO) != 0)
		fputs(" ([unknown])", out);
}

static void
print_sample(FILE *out, struct sample_list *list, const struct sample *sample)
{
	const struct script *script = list->arg;
	unsigned fields = script->fields;
	uint64_t time_ns =
	    sample->time_ns - MIN(script->origin_ns, sample->time_ns);
	unsigned ns = (unsigned)(time_ns % NS_PER_S);

	put_task(out, list, script);
	if ((fields & SCRIPT_CPU) != 0)
		fprintf(out, "[%03d] ", (int)sample->cpu);
	if ((fields & SCRIPT_TIME) != 0)
		fprintf(out, "%5" PRIu64 ".%0*u: ", time_ns / NS_PER_S,
		    script->nanoseconds ? 9 : 6,
		    script->nanoseconds ? ns : ns / 1000);
	if ((fields & SCRIPT_PERIOD) != 0)
		fprintf(out, "%10" PRIu64 " ", sample->period);
	if ((fields & SCRIPT_EVENT) != 0) {
		put_clean(out, list->profile->events[sample->event].name,
		    script->event_width);
		fputs(": ", out);
	}
	if ((fields & SCRIPT_ADDR) != 0)
		put_data_address(out, fields, sample);
	if (script->stacks) {
		fputc('\n', out);
		sample_list_put_stack(list, "", out);
	} else if ((fields & SCRIPT_IP) != 0) {
		list->depth = 1;
		sample_list_put_stack(list, "", out);
		return;
	}
	fputc('\n', out);
}

/* A title starts with its target, or with a quoted command if it has none. */
static bool
is_of_cpus(const char *title)
{
	static const char *const targets[] = { "all CPUs", "CPU", "cgroup " };

	for (size_t i = 0; i < nitems(targets); i++)
		if (strncmp(title, targets[i], strlen(targets[i])) == 0)
			return (true);
	return (false);
}

/* A profile has only an event's name.  Modifiers too follow a colon. */
static bool
is_tracepoint(const char *name)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_-";
	const char *colon = name + strspn(name, letters);
	size_t len = *colon == ':' ? strspn(colon + 1, letters) : 0;

	return (len > 0 && len > strspn(colon + 1, "ukhp") &&
	    colon[1 + len] != '=' &&
	    strncmp(name, "mem:", strlen("mem:")) != 0);
}

static void
note_tracepoints(struct profile *profile)
{
	for (size_t i = 0; i < profile->nevents; i++)
		if (is_tracepoint(profile->events[i].name)) {
			profile_note(profile,
			    "a tracepoint's fields, which perf would print, "
			    "are not stored; record --filter selects by them");
			return;
		}
}

static void
put_header_line(FILE *out, const char *label, const char *text)
{
	fprintf(out, "# %s", label);
	put_clean(out, text, 0);
	fputc('\n', out);
}

/* Has those lines of perf's header that a profile can fill. */
static void
print_header(FILE *out, const struct input *input)
{
	const struct profile *profile = &input->profile;
	struct time_span span = input->samples.span;
	time_t start = (time_t)(profile->start_ns / NS_PER_S);
	char date[64];
	struct tm tm;

	fputs("# ========\n", out);
	if (localtime_r(&start, &tm) != NULL &&
	    strftime(date, sizeof(date), "%a %b %e %H:%M:%S %Y", &tm) > 0)
		put_header_line(out, "captured on    : ", date);
	put_header_line(out, "hostname : ", profile->host);
	put_header_line(out, "cmdline : ", profile->title);
	for (size_t i = 0; i < profile->nevents; i++)
		put_header_line(
		    out, "event : name = ", profile->events[i].name);
	if (span.end_ns > span.start_ns)
		fprintf(out,
		    "# time of first sample : %.6Lf\n"
		    "# time of last sample : %.6Lf\n"
		    "# sample duration : %10.3Lf ms\n",
		    (long double)span.start_ns / NS_PER_S,
		    (long double)span.end_ns / NS_PER_S,
		    (long double)(span.end_ns - span.start_ns) / NS_PER_MS);
	fputs("# ========\n#\n", out);
}

static void
print(const struct render *render)
{
	const struct profile *profile = &render->input->profile;
	const struct options *options = render->options;
	struct script script = { .nanoseconds = options->nanoseconds,
		.fields = script_fields(
		    &options->fields, is_of_cpus(profile->title)) };
	struct sample_list list;
	struct sample sample;
	bool first = true;

	if (options->header || options->header_only)
		print_header(render->out, render->input);
	if (options->header_only)
		return;
	note_tracepoints(&render->input->profile);
	script.stacks = profile->has_callers && !options->hide_callers &&
	    (script.fields & SCRIPT_IP) != 0;
	for (size_t i = 0; i < profile->nevents; i++)
		script.event_width = MAX(
		    script.event_width, (int)strlen(profile->events[i].name));
	sample_list_open(&list, render, describe_frame);
	list.arg = &script;
	for (; sample_list_next(&list, &sample); first = false) {
		if (first && (options->relative_time || options->delta_time))
			script.origin_ns = sample.time_ns;
		print_sample(render->out, &list, &sample);
		if (options->delta_time)
			script.origin_ns = sample.time_ns;
	}
	sample_list_close(&list);
}

const struct renderer render_script = { .name = "script",
	.keys = "function",
	.shows = SHOWS_ALL,
	.lists = FILE_SAMPLES,
	.print = print };

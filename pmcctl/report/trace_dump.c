/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --format calls and --format chrome, which list a trace's calls. */

#include <inttypes.h>
#include <stdlib.h>

#include "pmcctl/datafile/trace_replay.h"
#include "pmcctl/report/render.h"
#include "pmcctl/text/escape.h"

/* A trace has millions of calls and few names, so each is quoted only once. */
struct dumper {
	const struct profile *profile;
	const struct profile_filter *filter;
	FILE *out;
	char **functions; /* by frame */
	char *events[TRACE_EVENTS];
	struct hash_table named; /* tasks */
};

static char *
quoted(const char *text)
{
	json_t *string = text_json(text);
	char *result = must(json_dumps(string, JSON_ENCODE_ANY));

	json_decref(string);
	return (result);
}

static const char *
function_of(struct dumper *d, uint32_t frame)
{
	if (d->functions[frame] == NULL) {
		char *name =
		    frame_name(d->profile, profile_frame(d->profile, frame));

		d->functions[frame] = quoted(name);
		free(name);
	}
	return (d->functions[frame]);
}

static void
run(const struct render *render, struct visitor visitor)
{
	struct input *input = render->input;
	const struct profile *profile = &input->profile;
	struct dumper d = {
		.profile = profile, .filter = &input->filter, .out = render->out
	};

	d.functions = must(calloc(profile->frames.count + 1, sizeof(char *)));
	for (size_t i = 0; i < profile->nevents; i++)
		d.events[i] = quoted(profile->events[i].name);
	visitor.arg = &d;
	replay(&input->records, &input->reader, &visitor, false);
	for (uint32_t id = 0; id < profile->frames.count; id++)
		free(d.functions[id]);
	for (size_t i = 0; i < profile->nevents; i++)
		free(d.events[i]);
	free(d.functions);
	hash_free(&d.named);
}

/* Prints a member and its comma.  Perfetto wants numbers, and jq strings. */
static void
print_counts(struct dumper *d, const struct replay_call *call, bool as_text)
{
	const char *quote = as_text ? "\"" : "";

	fputs("\"counts\":{", d->out);
	for (size_t i = 1; i < d->profile->nevents; i++) {
		fprintf(d->out, "%s%s:", i > 1 ? "," : "", d->events[i]);
		if ((call->known >> i & 1) != 0)
			fprintf(d->out, "%s%" PRIu64 "%s", quote,
			    call->total[i], quote);
		else
			fputs("null", d->out);
	}
	fputs("},", d->out);
}

static void
dump(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	struct dumper *d = arg;

	if (!trace_call_passes(d->filter, thread))
		return;
	fprintf(d->out,
	    "{\"function\":%s,\"caller\":%s,\"pid\":%d,\"tid\":%d,"
	    "\"depth\":%zu,\"time_ns\":\"%" PRIu64 "\","
	    "\"duration_ns\":\"%" PRIu64 "\",",
	    function_of(d, call->callee), function_of(d, call->caller),
	    (int)thread->task.pid, (int)thread->task.tid, thread->depth,
	    call->start_ns, call->total[0]);
	print_counts(d, call, true);
	fprintf(d->out, "\"resumed\":%s}\n", call->resumed ? "true" : "false");
}

static void
print_calls(const struct render *render)
{
	run(render, (struct visitor){ NULL, dump, NULL });
}

/* Leaves the event's object open.  Its time is in microseconds. */
static void
start_event(struct dumper *d, const struct replay_thread *thread, char phase,
    const char *name)
{
	fprintf(d->out,
	    "%s\n{\"ph\":\"%c\",\"name\":%s,\"pid\":%d,\"tid\":%d,"
	    "\"ts\":%" PRIu64 ".%03u",
	    d->named.count > 0 ? "," : "", phase, name, (int)thread->task.pid,
	    (int)thread->task.tid, thread->time_ns / 1000,
	    (unsigned)(thread->time_ns % 1000));
}

static void
print_name(
    struct dumper *d, const struct replay_thread *thread, const char *what)
{
	char *name = quoted(hash_key(&d->profile->texts, thread->task.name));

	start_event(d, thread, 'M', what);
	fprintf(d->out, ",\"args\":{\"name\":%s}}", name);
	free(name);
}

static void
begin(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	const struct task *task = &thread->task;
	struct dumper *d = arg;

	if (!trace_call_passes(d->filter, thread))
		return;
	if ((thread->depth == 1 || d->filter->active) &&
	    hash_find(&d->named, task, sizeof(*task)) == NO_ID) {
		print_name(d, thread, "\"thread_name\"");
		hash_add(&d->named, task, sizeof(*task));
		if (task->tid == task->pid)
			print_name(d, thread, "\"process_name\"");
	}
	start_event(d, thread, 'B', function_of(d, call->callee));
	fputs(",\"cat\":\"call\"}", d->out);
}

static void
end(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	struct dumper *d = arg;

	if (!trace_call_passes(d->filter, thread))
		return;
	start_event(d, thread, 'E', function_of(d, call->callee));
	fputs(",\"cat\":\"call\",\"args\":{", d->out);
	print_counts(d, call, false);
	fprintf(d->out, "\"caller\":%s}}", function_of(d, call->caller));
}

static void
print_chrome(const struct render *render)
{
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", render->out);
	run(render, (struct visitor){ begin, end, NULL });
	fputs("\n]}\n", render->out);
}

const struct renderer render_calls = { .name = "calls",
	.keys = "function",
	.shows = SHOWS_ALL,
	.lists = FILE_TRACE,
	.print = print_calls };

const struct renderer render_chrome = { .name = "chrome",
	.keys = "function",
	.shows = SHOWS_ALL,
	.lists = FILE_TRACE,
	.print = print_chrome };

/* SPDX-License-Identifier: BSD-2-Clause */

/* --format calls and --format chrome, which show a trace call by call. */

#include <inttypes.h>
#include <stdlib.h>

#include "pmcctl/render/text.h"
#include "pmcctl/trace/calls.h"
#include "pmcctl/trace/replay.h"

/* A trace has millions of calls and few names, so each is quoted only once. */
struct exporter {
	const struct profile *profile;
	FILE *out;
	char **functions; /* by frame */
	char *events[TRACE_EVENTS];
	struct table named; /* tasks */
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
function_of(struct exporter *e, uint32_t frame)
{
	if (e->functions[frame] == NULL) {
		char *name =
		    frame_name(e->profile, profile_frame(e->profile, frame));

		e->functions[frame] = quoted(name);
		free(name);
	}
	return (e->functions[frame]);
}

static void
run(struct records *records, struct reader *reader, FILE *out,
    struct visitor visitor)
{
	const struct profile *profile = records->profile;
	struct exporter e = { .profile = profile, .out = out };

	e.functions = must(calloc(profile->frames.count + 1, sizeof(char *)));
	for (size_t i = 0; i < profile->nevents; i++)
		e.events[i] = quoted(profile->events[i].name);
	visitor.arg = &e;
	replay(records, reader, &visitor, false);
	for (uint32_t id = 0; id < profile->frames.count; id++)
		free(e.functions[id]);
	for (size_t i = 0; i < profile->nevents; i++)
		free(e.events[i]);
	free(e.functions);
	table_free(&e.named);
}

/* A member, and its comma.  Perfetto wants numbers, and jq wants text. */
static void
print_counts(struct exporter *e, const struct replay_call *call, bool as_text)
{
	const char *quote = as_text ? "\"" : "";

	fputs("\"counts\":{", e->out);
	for (size_t i = 1; i < e->profile->nevents; i++) {
		fprintf(e->out, "%s%s:", i > 1 ? "," : "", e->events[i]);
		if ((call->known >> i & 1) != 0)
			fprintf(e->out, "%s%" PRIu64 "%s", quote,
			    call->total[i], quote);
		else
			fputs("null", e->out);
	}
	fputs("},", e->out);
}

static void
ignore(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	(void)arg;
	(void)thread;
	(void)call;
}

static void
dump(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	struct exporter *e = arg;

	fprintf(e->out,
	    "{\"function\":%s,\"caller\":%s,\"pid\":%d,\"tid\":%d,"
	    "\"depth\":%zu,\"time_ns\":\"%" PRIu64 "\","
	    "\"duration_ns\":\"%" PRIu64 "\",",
	    function_of(e, call->callee), function_of(e, call->caller),
	    (int)thread->task.pid, (int)thread->task.tid, thread->depth,
	    call->start_ns, call->total[0]);
	print_counts(e, call, true);
	fprintf(e->out, "\"resumed\":%s}\n", call->resumed ? "true" : "false");
}

void
calls_dump(struct records *records, struct reader *reader, FILE *out)
{
	run(records, reader, out, (struct visitor){ ignore, dump, NULL });
}

/* Leaves the event's object open.  Its time is in microseconds. */
static void
start_event(struct exporter *e, const struct replay_thread *thread, char phase,
    const char *name)
{
	fprintf(e->out,
	    "%s\n{\"ph\":\"%c\",\"name\":%s,\"pid\":%d,\"tid\":%d,"
	    "\"ts\":%" PRIu64 ".%03u",
	    e->named.count > 0 ? "," : "", phase, name, (int)thread->task.pid,
	    (int)thread->task.tid, thread->time_ns / 1000,
	    (unsigned)(thread->time_ns % 1000));
}

static void
print_name(
    struct exporter *e, const struct replay_thread *thread, const char *what)
{
	char *name = quoted(table_key(&e->profile->texts, thread->task.name));

	start_event(e, thread, 'M', what);
	fprintf(e->out, ",\"args\":{\"name\":%s}}", name);
	free(name);
}

static void
begin(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	const struct task *task = &thread->task;
	struct exporter *e = arg;

	if (thread->depth == 1 &&
	    table_find(&e->named, task, sizeof(*task)) == NO_ID) {
		print_name(e, thread, "\"thread_name\"");
		table_add(&e->named, task, sizeof(*task));
		if (task->tid == task->pid)
			print_name(e, thread, "\"process_name\"");
	}
	start_event(e, thread, 'B', function_of(e, call->callee));
	fputs(",\"cat\":\"call\"}", e->out);
}

static void
end(void *arg, const struct replay_thread *thread, struct replay_call *call)
{
	struct exporter *e = arg;

	start_event(e, thread, 'E', function_of(e, call->callee));
	fputs(",\"cat\":\"call\",\"args\":{", e->out);
	print_counts(e, call, false);
	fprintf(e->out, "\"caller\":%s}}", function_of(e, call->caller));
}

void
calls_chrome(struct records *records, struct reader *reader, FILE *out)
{
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
	run(records, reader, out, (struct visitor){ begin, end, NULL });
	fputs("\n]}\n", out);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes a trace file, whether its steps come from the hooks or the kernel. */

#include <stdlib.h>
#include <unistd.h>

#include "pmcctl/client/target.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/trace/trace_writer.h"

void
trace_open(struct trace_writer *log, const struct options *options)
{
	char *title = target_title(options);

	*log = (struct trace_writer){ .options = options,
		.start_ns = monotonic_ns() };
	records_start(
	    &log->writer, &log->profile, options->output, FILE_TRACE, title);
	records_put_event(&log->writer, &log->profile, TRACE_TIME);
	objects_init(&log->objects, &log->profile, &log->writer);
	free(title);
}

uint32_t
trace_add_thread(
    struct trace_writer *log, pid_t pid, pid_t tid, const char *name)
{
	struct task task = { (uint32_t)pid, (uint32_t)tid, UNKNOWN,
		profile_text_id(&log->profile, name), NO_ID };

	put_number(&log->writer.fields,
	    records_put_task(&log->writer, &log->profile, &task));
	writer_add(&log->writer, RECORD_THREAD);
	return (log->nthreads++);
}

uint32_t
trace_add_frame(struct trace_writer *log, uint32_t object, uint64_t address)
{
	return (
	    records_put_frame(&log->writer, &log->profile, object, address));
}

void
trace_drop(struct trace_writer *log, uint64_t steps)
{
	if (steps == 0)
		return;
	log->dropped += steps;
	put_number(&log->writer.fields, steps);
	writer_add(&log->writer, RECORD_DROPPED);
}

void
trace_note(struct trace_writer *log, const char *format, ...)
{
	char *note;
	va_list ap;

	va_start(ap, format);
	note = vformatted(format, ap);
	va_end(ap);
	complain("%s", note);
	records_put_note(&log->writer, note);
	free(note);
}

static void
print_summary(const struct trace_writer *log, uint64_t duration_ns)
{
	const struct writer *writer = &log->writer;
	const char *calls = NUMBER(log->calls, 0);

	if (log->options->json)
		text_json_line(stderr,
		    json_pack("{so so so so so}", "file",
			text_json(writer->path), "calls",
			text_json_count(log->calls), "dropped",
			text_json_count(log->dropped), "duration_ns",
			text_json_count(duration_ns), "bytes",
			text_json_count(writer->written)));
	else if (writer->failed)
		complain("%s holds what was traced until then", writer->path);
	else if (log->dropped > 0)
		complain("wrote %s: %s calls; %s entries and returns were "
			 "dropped, so trace less%s",
		    writer->path, calls, NUMBER(log->dropped, 0),
		    log->options->kernel.count > 0 ?
			"" :
			" (see -t) or raise --buffer");
	else if (!log->options->quiet)
		complain("wrote %s: %s calls", writer->path, calls);
	fflush(stderr);
}

int
trace_close(struct trace_writer *log)
{
	struct writer *writer = &log->writer;
	uint64_t duration_ns = (uint64_t)(monotonic_ns() - log->start_ns);
	int result;

	records_finish(
	    writer, &log->profile, duration_ns, log->options->debug_dir);
	objects_free(&log->objects);
	profile_free(&log->profile);
	result = writer_close(writer);
	/* A failure that traced nothing leaves no second file to tidy up. */
	if (writer->abandoned && writer->replaces != NULL && log->calls == 0)
		unlink(writer->path);
	else
		print_summary(log, duration_ns);
	return (result);
}

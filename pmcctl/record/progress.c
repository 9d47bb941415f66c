/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints record's progress line and its summary on standard error. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/record/progress.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"

#define INTERVAL_NS (500 * NS_PER_MS)

#define ERASE_REST "\033[K"

void
progress_init(struct progress *progress, const struct recorder *recorder,
    const struct options *options, int64_t now)
{
	const char *term = getenv("TERM");
	bool shown = !options->quiet && !options->as_perf &&
	    isatty(STDERR_FILENO) &&
	    (term == NULL || strcmp(term, "dumb") != 0);

	*progress = (struct progress){ recorder, options, now,
		shown ? now + INTERVAL_NS : NEVER, false };
}

/* Returns, say, "4,012 samples (3 lost) in 1.0 s, 52 kB", for free(3). */
static char *
describe(const struct recorder *recorder, int64_t duration)
{
	return (formatted("%s sample%s (%s lost) in %.1f s, %s kB",
	    NUMBER(recorder->taken, 0), recorder->taken == 1 ? "" : "s",
	    NUMBER(recorder->lost, 0), (double)duration / NS_PER_S,
	    NUMBER(recorder->writer.written / 1e3L, 1)));
}

/* The cursor goes back, so that the command's next line covers ours. */
int64_t
progress_show(struct progress *progress, int64_t now)
{
	char *text;

	if (now < progress->next)
		return (progress->next);
	progress->next = now + INTERVAL_NS;
	if (tcgetpgrp(STDERR_FILENO) != getpgrp() &&
	    tcgetpgrp(STDERR_FILENO) != -1)
		return (progress->next); /* in the background */
	text = describe(progress->recorder, now - progress->start);
	fprintf(stderr, "\rrecording: %s" ERASE_REST "\r", text);
	fflush(stderr);
	free(text);
	progress->drawn = true;
	return (progress->next);
}

void
progress_clear(struct progress *progress)
{
	if (progress->drawn)
		fputs(ERASE_REST, stderr);
	fflush(stderr);
	progress->drawn = false;
}

static void
summarize_as_perf(const struct recorder *recorder)
{
	char *path = cleaned(recorder->writer.path);

	if (recorder->lost > 0)
		complain("%s samples were lost; -m gives a larger buffer",
		    NUMBER(recorder->lost, 0));
	if (recorder->throttled > 0)
		complain("sampling was throttled");
	fprintf(stderr,
	    "[ perf record: Captured and wrote %.3f MB %s (%ju samples) ]\n",
	    (double)recorder->writer.written / (1024 * 1024), path,
	    (uintmax_t)recorder->taken);
	free(path);
}

void
progress_finish(struct progress *progress, int64_t duration)
{
	const struct recorder *recorder = progress->recorder;
	const struct writer *writer = &recorder->writer;
	char *text = describe(recorder, duration);

	progress_clear(progress);
	if (progress->options->json)
		text_json_line(stderr,
		    json_pack("{so so so so so so}", "file",
			text_json(writer->path), "samples",
			text_json_count(recorder->taken), "lost",
			text_json_count(recorder->lost), "throttled",
			text_json_count(recorder->throttled), "duration_ns",
			text_json_count((uint64_t)duration), "bytes",
			text_json_count(writer->written)));
	else if (writer->failed)
		complain("%s holds what was recorded until then", writer->path);
	else if (!progress->options->quiet && progress->options->as_perf)
		summarize_as_perf(recorder);
	else if (!progress->options->quiet)
		complain("wrote %s: %s%s", writer->path, text,
		    recorder->throttled > 0 ? "; sampling was throttled" : "");
	fflush(stderr);
	free(text);
}

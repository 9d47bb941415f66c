/* SPDX-License-Identifier: BSD-2-Clause */

/* Loads a pmcd.data file of either kind into a profile with function names. */

#include <sys/stat.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/datafile/input.h"
#include "pmcctl/datafile/trace_replay.h"
#include "pmcctl/symbol/symbols.h"

const char *
input_path(const struct options *options, const char *operand)
{
	if (options->input != NULL && operand != NULL)
		die_usage("name one profile%s",
		    options->base == NULL ? "; report --base compares two" :
					    "");
	if (options->input != NULL)
		return (options->input);
	return (operand != NULL ? operand : FILE_DEFAULT);
}

static void
open_file(struct input *input, const char *path)
{
	int stream = -1;

	if (strcmp(path, "-") == 0) {
		path = "standard input";
		stream = STDIN_FILENO;
		if ((input->file = tmpfile()) == NULL)
			die("cannot make a temporary file: %s",
			    strerror(errno));
	} else if ((input->file = fopen(path, "re")) == NULL) {
		die("cannot open %s: %s%s", path, strerror(errno),
		    errno == ENOENT ? "; pmcctl record makes a profile" : "");
	}
	reader_open(&input->reader, fileno(input->file), stream, path);
}

static void
find_names(struct input *input, const struct options *options)
{
	struct profile *profile = &input->profile;

	if (!input->records.ended)
		profile_note(profile,
		    "%s was cut short, or is still being recorded; this is "
		    "what it holds",
		    input->reader.name);
	symbols_find(profile, options->debug_dir);
	symbols_explain(profile);
}

/* Tasks that the filter leaves out still give their processes a name. */
static void
make_filter(
    struct input *input, const struct options *options, struct time_span whole)
{
	for (size_t i = 0; i < input->records.ntasks; i++)
		profile_add_task(&input->profile, &input->records.tasks[i]);
	filter_open(&input->filter, options, &input->profile, whole);
}

static void
read_samples(
    struct input *input, const struct options *options, enum input_use use)
{
	samples_scan(&input->samples, &input->records, &input->reader);
	find_names(input, options);
	if (!options->no_inline)
		profile_expand_inlined(&input->profile);
	make_filter(input, options, input->samples.span);
	if (use == INPUT_LIST)
		return;
	samples_load(
	    &input->samples, &input->filter, use == INPUT_STACKS_BY_CPU);
	samples_close(&input->samples);
}

/* A trace is long, so it is read only once unless a filter needs its names. */
static void
read_trace(
    struct input *input, const struct options *options, enum input_use use)
{
	struct time_span whole;

	if (use == INPUT_STACKS_BY_CPU)
		die("%s is a trace, which cannot be sorted by CPU",
		    input->reader.name);
	if (!filter_wanted(options)) {
		trace_load(&input->records, &input->reader, &input->filter);
		find_names(input, options);
		return;
	}
	whole = trace_scan(&input->records, &input->reader);
	find_names(input, options);
	make_filter(input, options, whole);
	trace_load(&input->records, &input->reader, &input->filter);
}

void
input_open(struct input *input, const char *path, const struct options *options,
    enum input_use use)
{
	*input = (struct input){ .records.profile = &input->profile };
	open_file(input, path);
	profile_init(&input->profile);
	if (input->reader.kind == FILE_SAMPLES)
		read_samples(input, options, use);
	else
		read_trace(input, options, use);
}

bool
input_is(const struct input *input, const char *path)
{
	struct stat ours, its;

	return (fstat(input->reader.fd, &ours) == 0 && stat(path, &its) == 0 &&
	    ours.st_dev == its.st_dev && ours.st_ino == its.st_ino);
}

void
input_close(struct input *input)
{
	filter_close(&input->filter);
	samples_close(&input->samples);
	records_free(&input->records);
	reader_close(&input->reader);
	profile_free(&input->profile);
	fclose(input->file);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Loads a pmcd.data file of either kind into a profile with function names. */

#include <sys/stat.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/datafile/input.h"
#include "pmcctl/datafile/several_files.h"
#include "pmcctl/datafile/trace_replay.h"
#include "pmcctl/symbol/symbols.h"

const char *
input_default(const struct options *options)
{
	return (options->as_perf ? FILE_DEFAULT_AS_PERF : FILE_DEFAULT);
}

/* perf reads a pipe if it has one.  pmcctl's callers may have it for others. */
static const char *
unnamed_input(const struct options *options)
{
	bool piped = is_pipe(STDIN_FILENO);

	if (piped && options->as_perf)
		return ("-");
	if (piped && !options->quiet)
		complain("reading %s, not the pipe; -i - reads standard input",
		    FILE_DEFAULT);
	return (input_default(options));
}

struct words
input_paths(const struct options *options, int noperands)
{
	static const char *path;

	if (options->input != NULL && noperands > 0)
		die_usage("name the profiles with -i or without it, not both");
	if (noperands > 0)
		return (
		    (struct words){ .items = (const char **)options->operands,
			.count = (size_t)noperands });
	path = options->input != NULL ? options->input : unnamed_input(options);
	return ((struct words){ .items = &path, .count = 1 });
}

static FILE *
temporary_file(void)
{
	FILE *file = tmpfile();

	if (file == NULL)
		die("cannot make a temporary file: %s", strerror(errno));
	return (file);
}

static bool
is_folder(const char *path)
{
	struct stat st;

	return (stat(path, &st) == 0 && S_ISDIR(st.st_mode));
}

static void
add_path(struct path_list *list, const char *path)
{
	size_t known = list->count;

	if (strcmp(path, "-") == 0)
		die_usage("standard input cannot be one of several profiles");
	if (!is_folder(path))
		path_list_add(list, path);
	else if (series_list_folder(list, path) == -1)
		die("cannot read %s: %s", path, strerror(errno));
	else if (list->count == known)
		die("%s is not a pmcd profile: it is a folder, with no file "
		    "from record --switch-output",
		    path);
}

/* Returns what several_files_join() does. */
static uint64_t
open_joined(
    struct input *input, struct words paths, const struct options *options)
{
	uint64_t latest_ns;

	for (size_t i = 0; i < paths.count; i++)
		add_path(&input->joined, paths.items[i]);
	input->file = temporary_file();
	latest_ns =
	    several_files_join(fileno(input->file), &input->joined, options);
	reader_open(&input->reader, fileno(input->file), -1,
	    paths.count == 1 ? paths.items[0] : "the set of files");
	return (latest_ns);
}

static void
open_file(struct input *input, const char *path)
{
	int stream = -1;

	if (strcmp(path, "-") == 0) {
		path = "standard input";
		stream = STDIN_FILENO;
		input->file = temporary_file();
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
		profile_note(profile, CUT_SHORT_NOTE, input->reader.name);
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
	samples_note_losses(&input->samples);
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

	if (use == INPUT_STACKS_BY_CPU || options->cpus != NULL)
		die("%s is a trace, which cannot be sorted by CPU, or filtered "
		    "by it",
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
input_open(struct input *input, struct words paths,
    const struct options *options, enum input_use use)
{
	*input = (struct input){ .records.profile = &input->profile };
	profile_init(&input->profile);
	if (paths.count > 1 || is_folder(paths.items[0]))
		input->profile.latest_ns = open_joined(input, paths, options);
	else
		open_file(input, paths.items[0]);
	if (input->reader.kind == FILE_SAMPLES)
		read_samples(input, options, use);
	else
		read_trace(input, options, use);
}

static bool
is_same_file(const struct stat *a, const struct stat *b)
{
	return (a->st_dev == b->st_dev && a->st_ino == b->st_ino);
}

bool
input_is(const struct input *input, const char *path)
{
	struct stat ours, its;

	if (stat(path, &its) == -1)
		return (false);
	for (size_t i = 0; i < input->joined.count; i++)
		if (stat(input->joined.items[i], &ours) == 0 &&
		    is_same_file(&ours, &its))
			return (true);
	return (
	    fstat(input->reader.fd, &ours) == 0 && is_same_file(&ours, &its));
}

void
input_close(struct input *input)
{
	filter_close(&input->filter);
	samples_close(&input->samples);
	records_free(&input->records);
	reader_close(&input->reader);
	profile_free(&input->profile);
	path_list_free(&input->joined);
	fclose(input->file);
}

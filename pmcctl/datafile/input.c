/* SPDX-License-Identifier: BSD-2-Clause */

/* Loads a pmcd.data file of either kind into a profile with function names. */

#include <sys/stat.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/datafile/input.h"
#include "pmcctl/datafile/sample_records.h"
#include "pmcctl/datafile/trace_replay.h"
#include "pmcctl/symbol/symbols.h"

static void (*const loaders[])(struct records *, struct reader *, bool) = {
	[FILE_SAMPLES] = samples_load,
	[FILE_TRACE] = trace_load,
};

void
input_open(
    struct input *input, const char *path, bool by_cpu, const char *debug_dir)
{
	struct profile *profile = &input->profile;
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
	profile_init(profile);
	input->records = (struct records){ .profile = profile };
	loaders[input->reader.kind](&input->records, &input->reader, by_cpu);
	if (!input->records.ended)
		profile_note(profile,
		    "%s was cut short, or is still being recorded; this is "
		    "what it holds",
		    path);
	symbols_find(profile, debug_dir);
	symbols_explain(profile);
	if (input->reader.kind == FILE_SAMPLES)
		profile_expand_inlined(profile);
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
	records_free(&input->records);
	reader_close(&input->reader);
	profile_free(&input->profile);
	fclose(input->file);
}

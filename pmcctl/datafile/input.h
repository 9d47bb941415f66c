/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_DATAFILE_INPUT_H
#define PMCCTL_DATAFILE_INPUT_H

#include "pmcctl/datafile/sample_reader.h"
#include "pmcctl/datafile/series.h"

struct input {
	struct profile profile;
	struct records records;
	struct reader reader;
	struct sample_reader samples; /* unless it is a trace */
	struct profile_filter filter;
	uint64_t listed; /* samples, for INPUT_LIST */
	FILE *file;
	struct path_list joined; /* the files of which that was made, if any */
};

/* What is to be made of a file's samples or calls. */
enum input_use {
	INPUT_STACKS,
	INPUT_STACKS_BY_CPU,
	INPUT_LIST /* the caller reads them again, and applies the filter */
};

/* Returns the file that record writes when it is given no name. */
const char *input_default(const struct options *);

/* Returns the paths that -i or so many operands give, or else the default. */
struct words input_paths(const struct options *, int noperands);

/*
 * Takes the filters, --debug-dir and --no-inline from the options.  "-" is
 * standard input, and a folder stands for the files of --switch-output in it.
 * Dies if a file is foreign or corrupt.
 */
void input_open(
    struct input *, struct words paths, const struct options *, enum input_use);

/* Whether a path leads to a file that was read. */
bool input_is(const struct input *, const char *path);

void input_close(struct input *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_DATAFILE_INPUT_H
#define PMCCTL_DATAFILE_INPUT_H

#include "pmcctl/datafile/sample_reader.h"

struct input {
	struct profile profile;
	struct records records;
	struct reader reader;
	struct sample_reader samples; /* unless it is a trace */
	struct profile_filter filter;
	uint64_t listed; /* samples, for INPUT_LIST */
	FILE *file;
};

/* What is to be made of a file's samples or calls. */
enum input_use {
	INPUT_STACKS,
	INPUT_STACKS_BY_CPU,
	INPUT_LIST /* the caller reads them again, and applies the filter */
};

/* Returns the path that -i or an operand gives, or else the default. */
const char *input_path(const struct options *, const char *operand);

/*
 * Takes the filters, --debug-dir and --no-inline from the options.  "-" is
 * standard input.  Dies if the file is foreign or corrupt.
 */
void input_open(
    struct input *, const char *path, const struct options *, enum input_use);

/* Whether a path leads to the same file. */
bool input_is(const struct input *, const char *path);

void input_close(struct input *);

#endif

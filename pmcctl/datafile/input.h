/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_DATAFILE_INPUT_H
#define PMCCTL_DATAFILE_INPUT_H

#include "pmcctl/datafile/common_records.h"

struct input {
	struct profile profile;
	struct records records;
	struct reader reader;
	FILE *file;
};

/* "-" is standard input.  Dies if the file is foreign or corrupt. */
void input_open(
    struct input *, const char *path, bool by_cpu, const char *debug_dir);

/* Whether a path leads to the same file. */
bool input_is(const struct input *, const char *path);

void input_close(struct input *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The places to which pmcctl bench reports, each with its format. */

#ifndef PMCCTL_BENCH_OUTPUTS_H
#define PMCCTL_BENCH_OUTPUTS_H

#include "pmcctl/bench/report.h"

struct outputs {
	struct output_file {
		const char *path; /* "-" is standard output */
		FILE *stream;
		bench_format *format;
	} files[4];
	size_t count;
};

/* Dies if the options conflict or a file cannot be written.  None is emptied.
 */
void outputs_open(struct outputs *, const struct options *);

/*
 * Replaces each file's contents with the report, unless that is NULL, and
 * closes it.  Returns -1 if any write failed.
 */
int outputs_close(struct outputs *, const struct bench_report *);

#endif

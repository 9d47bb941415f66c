/* SPDX-License-Identifier: BSD-2-Clause */

/* The line on a terminal that shows how far pmcctl bench has come. */

#ifndef PMCCTL_BENCH_PROGRESS_LINE_H
#define PMCCTL_BENCH_PROGRESS_LINE_H

#include "pmcctl/bench/report.h"

struct progress_line {
	int64_t next_ns; /* when it may be drawn again, or NEVER */
};

void progress_line_init(struct progress_line *, const struct options *);

/*
 * To be called between runs, with the time since the rounds began, or -1 during
 * the warm-up.  The next flush of stderr erases the line.
 */
void progress_line_draw(
    struct progress_line *, const struct bench_report *, int64_t ns);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_RECORD_PROGRESS_H
#define PMCCTL_RECORD_PROGRESS_H

#include "pmcctl/base/options.h"
#include "pmcctl/record/recorder.h"

struct progress {
	const struct recorder *recorder;
	const struct options *options;
	int64_t start, next;
	bool drawn;
};

void progress_init(struct progress *, const struct recorder *,
    const struct options *, int64_t now);

/* Draws the line on a terminal if it is due, and returns when it next is. */
int64_t progress_show(struct progress *, int64_t now);
void progress_clear(struct progress *);

/* Prints the summary. */
void progress_finish(struct progress *, int64_t duration_ns);

#endif

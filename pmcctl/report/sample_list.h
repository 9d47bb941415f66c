/* SPDX-License-Identifier: BSD-2-Clause */

/* What the formats that list each sample have in common. */

#ifndef PMCCTL_REPORT_SAMPLE_LIST_H
#define PMCCTL_REPORT_SAMPLE_LIST_H

#include "pmcctl/report/render.h"

struct sample_list;

/* Writes a frame, which is "real" itself or is inlined into that. */
typedef void describe_fn(FILE *, const struct sample_list *,
    const struct frame *, const struct frame *real);

struct sample_list {
	const struct render *render;
	const struct profile *profile;
	describe_fn *describe;
	const void *arg; /* for the format's own use */
	char **texts;	 /* by frame: what was written of it, or NULL */
	struct bytes stack;

	/* These are of the latest sample.  The innermost frame is first. */
	const struct task *task;
	uint32_t frames[STACK_DEPTH_MAX];
	size_t depth;
};

void sample_list_open(
    struct sample_list *, const struct render *, describe_fn *);
void sample_list_close(struct sample_list *);

/* Gives the next sample that passes the filter and is of the chosen event. */
bool sample_list_next(struct sample_list *, struct sample *);

/*
 * Writes the latest sample's frames, the innermost first.  The separator goes
 * between one address and the next.
 */
void sample_list_put_stack(struct sample_list *, const char *separator, FILE *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Lists the threads of a target's processes, and if asked their descendants, a
 * few at a time.  It adds them to the tracker, as tasks without counters.
 */

#ifndef PMCD_SOURCE_PERF_SEARCH_H
#define PMCD_SOURCE_PERF_SEARCH_H

#include "source/attacher.h"

/* Set the first two members, and zero the rest. */
struct task_search {
	const struct attach_request *request;
	struct tracker *tracker;
	struct tasks processes; /* whose threads are to be listed */
	size_t next;		/* an index into those, and then /proc */
	bool has_list;
	int list;	    /* the folder that is being listed */
	bool other_threads; /* a listed process has some outside the target */
	size_t found;
};

int search_add_task(struct task_search *, struct task, struct fault *);
int search_add_process(struct task_search *, pid_t, struct fault *);

/* Whether this pass has more to list.  Setting next to 0 begins another. */
bool search_has_more(const struct task_search *);
int search_step(struct task_search *, struct fault *);

void search_free(struct task_search *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* What a session counts on. */

#ifndef PMCD_CORE_TARGET_H
#define PMCD_CORE_TARGET_H

#include <sys/types.h>

#include <stdbool.h>

#include "core/cpus.h"

#define TASKS_MAX 65536 /* threads in one target */

/* A thread, by its numbers in the daemon's own namespace. */
struct task {
	pid_t pid;
	pid_t tid;
};

struct tasks {
	struct task *list; /* when the session opened; sorted by tid */
	size_t count;
	bool whole;   /* they are all the threads of their processes */
	bool inherit; /* what they create is counted too */
	bool on_exec; /* counting starts at their next exec */
	bool moved;   /* they have been attached more than once */
	bool granted; /* the one thread may hold the descriptors too */
	struct tracker *tracker;
};

/* With neither a cgroup nor tasks, everything on the CPUs. */
struct target {
	struct cpus cpus; /* empty for tasks */
	struct cgroup *cgroup;
	struct tasks *tasks;
	struct sampler *sampler; /* if it is sampled as well as counted */
	bool detached; /* it is gone, so nothing is counted on those CPUs */
};

int tasks_append(struct tasks *, struct task, struct fault *);

/* Takes over a new list, for attaching the counters again. */
void tasks_replace(struct tasks *, struct task *list, size_t count);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* What a session counts on. */

#ifndef PMCD_CORE_TARGET_H
#define PMCD_CORE_TARGET_H

#include <sys/types.h>

#include <stdbool.h>

#include "core/cpus.h"

#define TASKS_MAX 65536 /* threads in one target */

#define TASKS_TOO_MANY \
	"the target has over %d threads; count its cgroup instead"

/* A thread, by its numbers in the daemon's own namespace. */
struct task {
	pid_t pid;
	pid_t tid;
};

/* A moment in the order in which processes are born; see os/process.h. */
struct birth_mark {
	uint64_t birth;
	pid_t last_pid;
};

struct tasks {
	struct task *list; /* those that were attached; the rest inherited */
	size_t count;
	struct birth_mark since; /* older children are not part of the target */
	uint64_t known_at; /* when it was last certain that all were known */
	bool whole;	   /* they are all the threads of their processes */
	bool inherit;	   /* what they create is counted too */
	bool on_exec;	   /* counting starts at their next exec */
	bool at_once;	   /* counting starts as soon as they are attached */
	bool missed;	   /* an attach may have left some of them out */
	bool granted;	   /* the one thread may hold the descriptors too */
	bool prefetched;   /* session_prefetch() has just read them */
	struct tracker *tracker;
};

/* With neither a cgroup nor tasks, everything on the CPUs. */
struct target {
	struct cpus cpus; /* empty for tasks */
	struct cgroup *cgroup;
	struct tasks *tasks;
	struct sampler *sampler; /* if it is sampled as well as counted */
	bool detached;	/* it is gone, so the session has rows but no groups */
	bool delegated; /* other sessions count it, so this one has no groups */
};

int tasks_append(struct tasks *, struct task, struct fault *);
void tasks_remove(struct tasks *, pid_t tid);

/* Returns a path from the root, or NULL if it does not lie below the root. */
const char *cgroup_path_below(const char *path, const char *root);

#endif

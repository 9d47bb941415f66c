/* SPDX-License-Identifier: BSD-2-Clause */

/* What the kernel's scheduler tells any user about threads. */

#ifndef PMCCTL_EXPLAIN_OS_THREADS_H
#define PMCCTL_EXPLAIN_OS_THREADS_H

#include <sys/types.h>

#include <stdbool.h>
#include <stdint.h>

/* Each is in nanoseconds since the thread began. */
struct thread_times {
	double running;
	double waiting;	     /* ready to run, but without a CPU */
	double user, kernel; /* only as fine as the clock's tick */
};

struct os_thread {
	struct thread_times times;
	uint64_t started; /* tells it from an earlier thread with its id */
	int cpu;
	bool runnable; /* running or waiting */
	bool uninterruptible;
	bool ended;
};

typedef void id_visitor(void *, pid_t);

/* False if the thread has gone, or the system does not keep these figures. */
bool os_thread(pid_t tid, struct os_thread *);

/* Whether a process is in a cgroup, or in one below it. */
bool os_in_cgroup(pid_t, const char *path);

void os_each_process(id_visitor *, void *);
void os_each_thread(pid_t, id_visitor *, void *);

/* Visits the processes that a thread has forked and not yet collected. */
void os_each_child(pid_t tid, id_visitor *, void *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_SOURCE_KMOD_COMMIT_H
#define PMCD_SOURCE_KMOD_COMMIT_H

#include "source/kmod/contexts.h"

/* The tables that are in force wherever no context's thread runs. */
extern struct bindings cpu_bindings;

/* These three only record a change, for commit_apply(). */
int commit_add(struct request *, struct fault *);
void commit_remove(struct request *);
void commit_run(struct request *, bool);

/* After a failure, the next call takes up what is left. */
int commit_apply(struct fault *);

/* Renews rotating tables.  It is due every SCHEDULE_PERIOD slices. */
void commit_rotate(void);

/* Forgets everything, once there are no requests. */
void commit_clear(void);

/* Adds a thread to a task set that has been committed. */
int commit_attach(struct task_set *, struct task, struct fault *);

#endif

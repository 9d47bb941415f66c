/* SPDX-License-Identifier: BSD-2-Clause */

/* Pid namespaces, in which clients in containers have their own process ids. */

#ifndef PMCD_OS_LINUX_NAMESPACE_H
#define PMCD_OS_LINUX_NAMESPACE_H

#include "os/process.h"

/* Whether the namespace at a path is the given one, or lies below it. */
bool namespace_within(int dir, const char *path, ino_t);

/* Sets the id of each process, or 0 if the peer's namespace lacks it. */
void namespace_translate(struct process *, size_t count, const struct peer *);

/* Returns the id for the peer of the task in a /proc folder, or 0 if none. */
pid_t namespace_task_id(int dir, const struct peer *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The root of the cgroup2 hierarchy. */

#ifndef PMCD_OS_LINUX_CGROUP_ROOT_H
#define PMCD_OS_LINUX_CGROUP_ROOT_H

#include "base/fault.h"

/* Opens the folder where cgroup2 is mounted. */
int cgroup_root(struct fault *);

/* Opens an inotify descriptor. */
int cgroup_notifier(struct fault *);

/*
 * For inotify_add_watch().  Without IN_MASK_ADD, watching a folder again clears
 * its mask for an instant, and an event that comes just then is lost.
 */
#define CGROUP_WATCH_MASK (IN_CREATE | IN_DELETE | IN_MASK_ADD)

#endif

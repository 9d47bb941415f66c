/* SPDX-License-Identifier: BSD-2-Clause */

/* The root of the cgroup2 hierarchy. */

#ifndef PMCD_OS_LINUX_CGROUP_ROOT_H
#define PMCD_OS_LINUX_CGROUP_ROOT_H

#include "base/fault.h"

/* Opens the folder where cgroup2 is mounted. */
int cgroup_root(struct fault *);

/* Opens an inotify descriptor. */
int cgroup_notifier(struct fault *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* Cgroup namespaces, in which a container's cgroup appears as the root. */

#ifndef PMCD_OS_LINUX_CGROUP_NAMESPACE_H
#define PMCD_OS_LINUX_CGROUP_NAMESPACE_H

/*
 * Finds the root of the namespace of the process in a /proc folder.  It gives a
 * path such as "/a/b" for the caller to free, or NULL for the daemon's own
 * root. Returns -1 if the root cannot be found, or is not below the daemon's.
 */
int cgroup_namespace_root(int dir, char **root);

#endif

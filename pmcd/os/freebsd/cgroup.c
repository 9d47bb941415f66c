/* SPDX-License-Identifier: BSD-2-Clause */

/* Refuses every request for a cgroup, since FreeBSD has none. */

#include "os/cgroup.h"

int
cgroup_check_path(const char *path, struct fault *fault)
{
	return (fail(fault, FAULT_UNSUPPORTED,
	    "cannot count cgroup \"%.160s\": FreeBSD has no cgroups; count "
	    "processes or CPUs",
	    path));
}

struct cgroup *
cgroup_open(const char *path, bool required __unused, struct fault *fault)
{
	cgroup_check_path(path, fault);
	return (NULL);
}

void
cgroup_close(struct cgroup *cgroup __unused)
{
}

struct cgroup_status
cgroup_status(const struct cgroup *cgroup __unused)
{
	return ((struct cgroup_status){ .fd = -1 });
}

bool
cgroup_is_unused(const struct cgroup *cgroup __unused)
{
	return (false);
}

int
cgroup_notifier(struct fault *fault)
{
	return (cgroup_check_path("*", fault));
}

int
cgroup_find(const char *pattern, int notifier __unused,
    struct cgroup_matches *matches, struct fault *fault)
{
	*matches = (struct cgroup_matches){ 0 };
	return (cgroup_check_path(pattern, fault));
}

void
cgroup_matches_free(struct cgroup_matches *matches __unused)
{
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Refuses every request for a cgroup, since FreeBSD has none. */

#include "os/cgroup.h"
#include "os/cgroup_search.h"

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

void
cgroup_observe(void (*changed)(struct cgroup *) __unused)
{
}

struct cgroup_search *
cgroup_search_open(struct event_base *base __unused,
    void (*changed)(void *) __unused, void *arg __unused, struct fault *fault)
{
	cgroup_check_path("*", fault);
	return (NULL);
}

void
cgroup_search_close(struct cgroup_search *search __unused)
{
}

int
cgroup_search_run(struct cgroup_search *search __unused,
    const struct cgroup_patterns *patterns __unused,
    cgroup_visitor *visit __unused, void *arg __unused, struct fault *fault)
{
	return (cgroup_check_path("*", fault));
}

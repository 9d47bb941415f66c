/* SPDX-License-Identifier: BSD-2-Clause */

/* Compares an orphan's session, group and cgroup with those of a target. */

#include <unistd.h>

#include "source/perf/orphan.h"

#define CGROUPS_COMPARED 16

/* A child leaves its parent's session only by starting one of its own. */
static bool
is_orphan(pid_t pid, const struct ancestry *from)
{
	return (from->parent == 1 ||
	    (from->session != pid && from->session != getsid(from->parent)));
}

static bool
is_among_dead(const struct attach_request *request, pid_t id)
{
	for (size_t i = 0; i < request->ndead; i++)
		if (request->dead[i] == id)
			return (true);
	return (false);
}

/*
 * A process that makes itself a daemon starts a session, and keeps its cgroup.
 */
static bool
is_daemon_beside(pid_t pid, const struct ancestry *from,
    const struct attach_request *request, const struct tasks *known)
{
	struct ancestry ignored;

	if (from->session <= 0 ||
	    (getsid(from->session) != -1 &&
		!process_is_younger(
		    from->session, request->known_until, &ignored)))
		return (false);
	for (size_t i = 0; i < known->count && i < CGROUPS_COMPARED; i++)
		if (process_shares_cgroup(pid, known->list[i].pid))
			return (true);
	return (false);
}

enum kinship
orphan_kinship(
    pid_t pid, const struct attach_request *request, const struct tasks *known)
{
	bool same_session = false, leads = false;
	struct ancestry from;

	if (pid == getpid() ||
	    !process_is_younger(pid, request->known_until, &from) ||
	    !is_orphan(pid, &from))
		return (KIN_NOT);
	for (size_t i = 0; i < known->count; i++) {
		leads |= known->list[i].pid == from.session;
		same_session |= getsid(known->list[i].pid) == from.session;
	}
	if (request->tasks->whole &&
	    (leads || is_among_dead(request, from.session)))
		return (KIN_CERTAINLY);
	if (same_session || is_among_dead(request, from.session) ||
	    is_among_dead(request, from.group) ||
	    is_daemon_beside(pid, &from, request, known))
		return (KIN_PERHAPS);
	return (KIN_NOT);
}

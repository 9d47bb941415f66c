/* SPDX-License-Identifier: BSD-2-Clause */

/* The method session.focus. */

#include "method/table.h"
#include "session/focus.h"

int
method_session_focus(struct call *call)
{
	if (call->cs->set != NULL)
		return (fail(&call->fault, FAULT_PARAMS,
		    "a session on a pattern of cgroups cannot be focused; open "
		    "one on a single cgroup"));
	if (call->cs->metrics.count == 0)
		return (fail(&call->fault, FAULT_PARAMS,
		    "that session has no metrics to focus on; open one with a "
		    "tree of them, such as TopdownL3"));
	return (focus_begin(call->cs, call->conn->base, &call->fault));
}

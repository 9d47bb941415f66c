/* SPDX-License-Identifier: BSD-2-Clause */

/* Sessions that the daemon opens itself, as if a client had asked. */

#ifndef PMCD_SESSION_ERRAND_H
#define PMCD_SESSION_ERRAND_H

#include "session/registry.h"

struct errand {
	struct peer peer; /* whose rights apply */
	uid_t owner;	  /* the peer's uid, or USER_SYSTEM */
	uint64_t id;	  /* to go on under; 0 for a new one */

	/* The CPUs that it had before a restart, and keeps even if offline. */
	struct cpus former;

	/* If not NULL, the session counts nothing, but has these CPUs. */
	const struct cpus *detached;

	/* For one match of a cgroup pattern. */
	struct client_session *parent;
	const char *cgroup;
};

/* Takes the parameters of session.open. */
struct client_session *errand_open(
    const struct errand *, json_t *, struct fault *);

#endif

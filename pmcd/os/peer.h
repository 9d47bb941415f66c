/* SPDX-License-Identifier: BSD-2-Clause */

/* Who is at the other end of a connection, according to the kernel. */

#ifndef PMCD_OS_PEER_H
#define PMCD_OS_PEER_H

#include <sys/types.h>

#include <stdbool.h>
#include <stdint.h>

struct peer {
	uid_t uid;
	gid_t gid;
	bool root; /* it has uid 0 and the privileges that go with it */
	pid_t pid; /* 0 if the daemon cannot see it */
	gid_t *groups;
	size_t ngroups;
	const char *refusal; /* why the OS rules out serving it, or NULL */

	/* These date from the accept.  A namespace is 0 if it is unknown. */
	uint64_t capabilities;
	ino_t user_namespace;
	ino_t pid_namespace;
	int pid_depth; /* of its namespace below the daemon's */

	/* The root of its cgroup namespace, or NULL if that is the daemon's. */
	char *cgroup_root;
	bool cgroup_root_unknown;

	/* These are set only in the copies that sessions keep. */
	bool needs_group; /* the session takes the rights of a member */
	gid_t group;	  /* of this group */
	bool listed;	  /* the group database has had the user in it */
	bool outsider;	  /* it was no member when it opened the session */
};

/* Sets aside the descriptors that peer_identify() needs. */
void peer_reserve(void);

/* Returns -1 with errno. */
int peer_identify(struct peer *, int socket);
void peer_free(struct peer *);

#endif

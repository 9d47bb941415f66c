/* SPDX-License-Identifier: BSD-2-Clause */

/* Sessions as clients know them: by id and name, and with an owner. */

#ifndef PMCD_SESSION_REGISTRY_H
#define PMCD_SESSION_REGISTRY_H

#include "core/session.h"
#include "metrics/metric.h"
#include "rpc/conn.h"
#include "session/recent.h"

/* A session of core/, with all that the daemon keeps about it for clients. */
struct client_session {
	RB_ENTRY(client_session) by_id;
	RB_ENTRY(client_session) by_name;
	LIST_ENTRY(client_session) link; /* in its connection, if unnamed */
	LIST_HEAD(, subscription) subscriptions;
	uint64_t id;
	char *name;
	char *target; /* as JSON */
	struct user *user;
	struct session *session;
	struct sample_stream *stream; /* if it samples */
	struct metric_list metrics;
	struct focus *focus;   /* if counter time follows those metrics */
	struct peer opener;    /* without groups; its pids are the daemon's */
	uint64_t descriptors;  /* its own, which are charged to the user */
	unsigned unsupported;  /* rows that were charged as such */
	struct attach *attach; /* while its tasks are being attached */
	bool all_cpus;	       /* it gains the CPUs that come online */
	bool had_target;       /* a reading in this epoch has found it there */
	bool rows_logged;      /* its unsupported rows have been logged */
	bool public;
	bool per_cpu;			/* readings give each CPU by default */
	struct reading *public_reading; /* the last that other users got */
	struct recent recent;

	struct saved_session *saved; /* NULL unless it is saved in state-dir */
	TAILQ_ENTRY(client_session) change_link;
	bool in_doubt;	  /* the tracker may not know all of its tasks */
	bool changed;	  /* its processes have, since it was saved */
	uint64_t gap_ns;  /* that restarts left unmeasured, in this epoch */
	uint64_t read_at; /* when it was last read or started */
	bool idle;	  /* it was stopped because nobody read it */

	/* A session on patterns of cgroups has a set; see cgroup_member.h. */
	struct cgroup_set *set;

	/* The hidden sessions of its members have these, and share its metrics.
	 */
	struct client_session *parent;
	struct cgroup_member *member;
};

/* Returns a number that this machine has not given before. */
uint64_t registry_serial(void);

int registry_check_spelling(const char *name, struct fault *);

/* Fails unless the user may open a session of this name. */
int registry_check_name(struct user *, const char *, struct fault *);

/*
 * Adds a complete session, and gives it an id if it has none.  One without a
 * name or a parent belongs to the connection.
 */
void registry_add(struct client_session *, struct conn *);
void registry_remove(struct client_session *);

/* Finds a session by id or name, among those that the caller may read. */
struct client_session *registry_find(
    struct conn *, const json_t *, struct fault *);

/* Walks the sessions, the oldest first.  Start from NULL. */
struct client_session *registry_next(struct client_session *);
struct client_session *registry_after(uint64_t id);

bool registry_may_change(const struct client_session *, const struct conn *);
bool registry_may_read(const struct client_session *, const struct conn *);

#endif

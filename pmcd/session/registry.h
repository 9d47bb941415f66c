/* SPDX-License-Identifier: BSD-2-Clause */

/* Sessions as clients know them: by id and name, with an owner. */

#ifndef PMCD_SESSION_REGISTRY_H
#define PMCD_SESSION_REGISTRY_H

#include "core/session.h"
#include "metrics/metric.h"
#include "rpc/conn.h"

struct client_session {
	RB_ENTRY(client_session) by_id;
	RB_ENTRY(client_session) by_name;
	LIST_ENTRY(client_session)
	link; /* in its connection, if it has no name */
	LIST_HEAD(, subscription) subscriptions;
	uint64_t id;
	char *name;
	char *target; /* as JSON */
	struct user *user;
	struct session *session;
	struct stream *stream; /* if it samples */
	struct metric_list metrics;
	struct peer opener;   /* without groups; its pids are the daemon's */
	uint64_t descriptors; /* charged to the user */
	bool public;
	bool per_cpu;		/* readings give each CPU by default */
	struct reading *served; /* the last that other users were given */

	struct kept *kept; /* NULL unless it is saved in state-dir */
	uint64_t gap_ns;   /* that restarts left unmeasured, in this epoch */
	uint64_t read_at;  /* or was last started */
	bool idle;	   /* it was stopped for want of readers */

	/* A family's rows are those of its members, which clients never see. */
	bool family;
	TAILQ_HEAD(, client_session) members;
	TAILQ_ENTRY(client_session) sibling;
	struct client_session *parent;
	char *cgroup;
	uint64_t cgroup_id;
};

struct errand;

/* A number that this machine has not given before. */
uint64_t registry_serial(void);

int registry_check_spelling(const char *name, struct fault *);

/* Whether the caller may open a session of this name. */
int registry_check_name(const struct conn *, const char *, struct fault *);

/* Gives a filled-in entry its id and owner, and charges the owner for it. */
void registry_add(
    struct client_session *, struct conn *, const struct errand *);

/* Subscribers get a last reading. */
void registry_close(struct client_session *);

/* For a shutdown, which named sessions outlast. */
void registry_close_all(void);

/* By id or name, among those that the caller may read. */
struct client_session *registry_find(
    struct conn *, const json_t *, struct fault *);

/* Oldest first, starting from NULL. */
struct client_session *registry_next(struct client_session *);
struct client_session *registry_after(uint64_t id);

/* Whether the caller may change a session, and may see it at all. */
bool entry_obeys(const struct client_session *, const struct conn *);
bool entry_shows(const struct client_session *, const struct conn *);

/* The session, told of what its tasks have done since the last call. */
struct session *entry_session(struct client_session *);

#endif

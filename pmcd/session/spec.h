/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What a session is to count, and for whom.  A client's request, a line of
 * pmcd.conf and a state file are each turned into one of these, from which
 * create.h makes the session.
 */

#ifndef PMCD_SESSION_SPEC_H
#define PMCD_SESSION_SPEC_H

#include "access/quota.h"
#include "core/cgroup_pattern.h"
#include "core/session.h"
#include "metrics/metric.h"
#include "os/peer.h"
#include "rpc/params.h"
#include "session/copy_ring.h"

#define TARGET_IDS_MAX 256

struct client_session;
struct conn;

enum target_kind {
	TARGET_CPUS,
	TARGET_CGROUP,
	TARGET_PROCESSES,
	TARGET_THREADS
};

struct target_spec {
	enum target_kind kind;
	bool all_cpus;
	struct cpus cpus;		 /* unless all_cpus is set */
	const char *cgroup;		 /* as the daemon sees it */
	char *cgroup_memory;		 /* holds that, if it was parsed */
	struct cgroup_patterns patterns; /* in its place, for a cgroup set */
	pid_t ids[TARGET_IDS_MAX];	 /* in the peer's namespace */
	size_t nids;
	char *json; /* as session.list shows it */
};

#define target_is_tasks(target) ((target)->kind >= TARGET_PROCESSES)
#define target_is_set(target) ((target)->patterns.count > 0)

struct session_spec {
	/* The caller sets these before spec_parse(), and zeroes the rest. */
	const struct peer *peer; /* whose rights apply */
	struct user *user;	 /* who owns the session and is charged */
	struct conn *conn;	 /* NULL unless a client is asking */
	bool granted;		 /* the target thread will read it directly */
	const char *key;	 /* under which a standing session is saved */
	bool literal_cgroup; /* it was saved before paths could be patterns */

	/* From the parameters, which must outlast the strings. */
	const char *name;
	struct event_list events;
	struct metric_list metrics;
	struct target_spec target;
	enum session_start start;
	bool public;
	bool per_cpu;
	bool inherit;
	bool rests; /* each pattern's parent has rows for what is left of it */
	bool needs_group;    /* only its membership lets the peer count this */
	bool callers;	     /* samples have call chains */
	bool sample_cgroups; /* the client is told each sample's cgroup */
	bool off_cpu;	/* the last event was added to sample every switch */
	bool addresses; /* samples have data addresses */
	uint64_t
	    buffer_bytes;    /* of samples on each CPU, or 0 for the default */
	uint32_t copy_bytes; /* of user stack for each sample, or 0 */
	struct sample_rate rate; /* for events that do not give their own */

	/* With copy_bytes the caller opens this, and the session takes it. */
	struct copy_ring copies;

	/* For sessions that the daemon opens itself. */
	uint64_t id;		       /* to reuse after a restart, or 0 */
	struct cpus former_cpus;       /* are kept even if they are offline */
	bool detached;		       /* it counts nothing, on former_cpus */
	struct client_session *parent; /* the cgroup set that it is part of */
};

/* The parameters of session.open, which state files also store. */
extern const struct param spec_params[];

/*
 * Takes parameters that have passed params_check(), looks their events and
 * metrics up, and checks that the peer may count them.  Free the spec even if
 * this fails.  A saved session whose owner has left the group comes out as it
 * was, but detached.
 */
int spec_parse(struct session_spec *, json_t *params, struct fault *);
void spec_free(struct session_spec *);

/* Appends the events of the parameter "events", with no check of access. */
int spec_events(const json_t *params, const struct peer *, struct event_list *,
    struct fault *);

/*
 * Takes the parameter "metrics", and appends and groups their events.  If they
 * are to be counted, the peer's rights apply to them.
 */
int spec_metrics(const json_t *params, const struct peer *, bool counting,
    struct metric_list *, struct event_list *, struct fault *);

/* Takes the members "period" and "frequency" of an object. */
int spec_rate(const json_t *, struct sample_rate *, struct fault *);

#endif

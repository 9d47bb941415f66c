/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A counter is one group of encodings on one kind of target, and is shared by
 * every session that asks for the same.  It has a lane for each CPU that any
 * of them wants, or a single one if it follows tasks.
 */

#ifndef PMCD_CORE_EVENT_GROUP_H
#define PMCD_CORE_EVENT_GROUP_H

#include <sys/queue.h>
#include <sys/tree.h>

#include "core/encoding.h"
#include "core/sampler.h"
#include "core/source.h"
#include "core/target.h"

/* A user's part in a lane. */
struct user_ref {
	uid_t user;
	unsigned holders;
	unsigned runners;
};

struct instance {
	struct event_group *group;
	int cpu;	  /* 0 if the counter follows tasks */
	unsigned holders; /* shares that include it */
	unsigned runners; /* those of them that are started */
	struct user_ref *user_refs;
	unsigned nuser_refs;
	uint64_t generation; /* in which a session last read it */
	void *handle;	     /* the source's */
};

/* A session's hold on a counter. */
struct group_ref {
	LIST_ENTRY(group_ref) link;
	struct session *session;
	uid_t user;
	struct event_group *group;
	const struct cpus *cpus; /* its lanes */
};

struct event_group {
	RB_ENTRY(event_group) node;
	LIST_HEAD(, group_ref) refs;
	const struct source *source;
	struct cgroup *cgroup;
	struct tasks *tasks;
	struct sampler *sampler;
	struct instance **instances; /* by CPU */
	int ninstances;
	bool detached;		      /* its source is no_source for good */
	uint64_t conflict_generation; /* the last round in which it stood in the
					 way */
	unsigned size;
	struct encoding *members;
};

/*
 * Fills in a share whose session, user and cpus are set, stopped.  The source
 * is used only if no such counter exists yet.
 */
int event_group_join(struct group_ref *, const struct source *,
    const struct target *, const struct encoding *, unsigned size,
    struct refusal *);

/* The share must be stopped. */
void event_group_leave(struct group_ref *);

void event_group_run(struct group_ref *, bool);

#define event_group_is_granted(group) \
	((group)->tasks != NULL && (group)->tasks->granted)
#define event_group_is_hardware(group) ((group)->members[0].class == EVENT_CORE)

/* The probe that a member samples for, or NULL. */
struct sample_event *event_group_sample_event(
    const struct event_group *, unsigned member);

/* Puts a change of a probe's pace into effect, and commits it. */
int event_group_set_rate(struct event_group *, struct fault *);

/*
 * Takes a counter from its source, and gives it to one.  While it has none,
 * which it also has after a failure, its tallies show a gap.  Commit each
 * source afterwards.
 */
void event_group_detach(struct event_group *);
int event_group_attach(
    struct event_group *, const struct source *, struct fault *);

#define PINNED_DO_NOT_FIT                                                       \
	"the pinned events do not all fit on CPU %d; pin fewer, or drop :D to " \
	"take turns"

/* It is a cause of the FAULT_BUSY that is being returned. */
void event_group_mark_conflict(struct event_group *);
bool event_group_conflicts(const struct event_group *);

/* Every counter but the detached in turn, starting from NULL. */
struct event_group *event_group_next(struct event_group *);

/*
 * Events times lanes of the counters that can be shared, once for each user who
 * holds them.  It changes by what a session's opening or closing means to its
 * user.  Root is left out: it has no limit, and is the patron of the standing
 * sessions too, which have an account of their own.
 */
uint64_t event_group_shared_charge(void);

/*
 * Until this is called again, sources may answer from what they have already
 * read.  So sessions that are read together cost one read of what they share.
 */
void generation_advance(void);
uint64_t generation_current(void);

#endif

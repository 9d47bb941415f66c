/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * An event group is a list of encodings that are counted together on one
 * target.  It is shared by every session that asks for the same.  It has an
 * instance on each CPU that any of them wants, or a single one if it follows
 * tasks.
 */

#ifndef PMCD_CORE_EVENT_GROUP_H
#define PMCD_CORE_EVENT_GROUP_H

#include <sys/queue.h>
#include <sys/tree.h>

#include "core/coverage.h"
#include "core/encoding.h"
#include "core/sampler.h"
#include "core/source.h"
#include "core/target.h"

/* How many of an instance's references are one user's. */
struct user_ref {
	uid_t user;
	unsigned holders;
	unsigned runners;
	uint64_t *charged; /* the account that paid for the instance, or NULL */
};

struct instance {
	struct event_group *group;
	int cpu;	  /* 0 if the group follows tasks */
	unsigned holders; /* references that include it */
	unsigned runners; /* those of them that are started */
	struct user_ref *user_refs;
	unsigned nuser_refs;
	uint64_t generation; /* in which a session last read it */
	void *handle;	     /* for the source's use */
	struct coverage coverage;

	/*
	 * Counts go on from one source to the next.  While it is suspended, the
	 * offsets are its totals.  Afterwards they are the new source's counts
	 * at which its totals would have been zero.
	 */
	bool suspended;
	bool has_offsets;
	struct count offsets[];
};

/* A session's reference to a group. */
struct group_ref {
	LIST_ENTRY(group_ref) link;
	struct session *session;
	uid_t user;
	uint64_t *shared_descriptors; /* see struct session_request */
	struct event_group *group;
	const struct cpus *cpus; /* whose instances it holds */
	double focus;  /* as in struct sched_request; the session may set it */
	bool repeated; /* the session has an earlier one to this group */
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
	uint64_t conflict_generation; /* when it last caused a refusal */
	bool loss_logged;	      /* it could not be opened again */
	unsigned size;
	struct encoding *members;
};

/*
 * Completes a reference whose session, user, shared_descriptors and cpus are
 * set.  It starts stopped.  The source is used only if no such group exists
 * yet, or if the group has lost its own.
 */
int event_group_join(struct group_ref *, const struct source *,
    const struct target *, const struct encoding *, unsigned size,
    struct refusal *);

/* The reference must be stopped. */
void event_group_leave(struct group_ref *);

void event_group_run(struct group_ref *, bool);

#define event_group_is_granted(group) \
	((group)->tasks != NULL && (group)->tasks->granted)
#define event_group_is_hardware(group) ((group)->members[0].class == EVENT_CORE)

/* The sample event that a member takes samples for, or NULL. */
struct sample_event *event_group_sample_event(
    const struct event_group *, unsigned member);

/*
 * Extends a reference to one more CPU, before that joins its set, or undoes
 * that.
 */
int event_group_add_cpu(struct group_ref *, int cpu, bool run, struct fault *);
void event_group_remove_cpu(struct group_ref *, int cpu, bool running);

/* Call this before reading a group on those CPUs. */
void event_group_gather(const struct event_group *, const struct cpus *);

/* Returns a member's count, which is valid until the next call. */
const struct count *event_group_read(struct instance *, unsigned member);

/*
 * A group changes its source, or is opened again, in three steps.  Suspending
 * takes it from its source and keeps its totals; commit that source afterwards.
 * Attaching opens it on a source, and leaves it suspended if that fails.
 * Resuming, once that source is committed, lets the totals grow again.
 */
void event_group_suspend(struct event_group *, const char *cause);
int event_group_attach(
    struct event_group *, const struct source *, struct fault *);
void event_group_resume(struct event_group *);

/* Is called whenever a group has been suspended, unless it is NULL. */
extern void (*event_group_on_suspend)(void);

/* Attaches, commits and resumes a group on CPUs that has no source. */
int event_group_reopen(
    struct event_group *, const struct source *, struct fault *);

#define event_group_is_lost(group) ((group)->source == &no_source)

#define PINNED_DO_NOT_FIT                                                       \
	"the pinned events do not all fit on CPU %d; pin fewer, or drop :D to " \
	"take turns"

/* Marks a group as a cause of the FAULT_BUSY that is being returned. */
void event_group_mark_conflict(struct event_group *);
bool event_group_conflicts(const struct event_group *);

/* Walks all groups.  Start from NULL. */
struct event_group *event_group_next(struct event_group *);

/*
 * Within one generation, sources may answer from what they have already read.
 * So sessions that are read together cost one read of what they share.
 */
void generation_advance(void);
uint64_t generation_current(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A counter is one group of encodings on one kind of target, and is shared by
 * every session that asks for the same.  It has a lane for each CPU that any
 * of them wants, or a single one if it follows tasks.
 */

#ifndef PMCD_CORE_COUNTER_H
#define PMCD_CORE_COUNTER_H

#include <sys/queue.h>
#include <sys/tree.h>

#include "core/encoding.h"
#include "core/sampler.h"
#include "core/source.h"
#include "core/target.h"

/* A user's part in a lane. */
struct patron {
	uid_t user;
	unsigned holders;
	unsigned runners;
};

struct lane {
	struct counter *counter;
	int cpu;	  /* 0 if the counter follows tasks */
	unsigned holders; /* shares that include it */
	unsigned runners; /* those of them that are started */
	struct patron *patrons;
	unsigned npatrons;
	uint64_t round; /* in which a session last read it */
	void *handle;	/* the source's */
};

/* A session's hold on a counter. */
struct share {
	LIST_ENTRY(share) link;
	struct session *session;
	uid_t user;
	struct counter *counter;
	const struct cpus *cpus; /* its lanes */
};

struct counter {
	RB_ENTRY(counter) node;
	LIST_HEAD(, share) shares;
	const struct source *source;
	struct cgroup *cgroup;
	struct tasks *tasks;
	struct sampler *sampler;
	struct lane **lanes; /* by CPU */
	int nlanes;
	bool detached;	 /* its source is no_source for good */
	uint64_t blamed; /* the last round in which it stood in the way */
	unsigned size;
	struct encoding *members;
};

/*
 * Fills in a share whose session, user and cpus are set, stopped.  The source
 * is used only if no such counter exists yet.
 */
int counter_join(struct share *, const struct source *, const struct target *,
    const struct encoding *, unsigned size, struct refusal *);

/* The share must be stopped. */
void counter_leave(struct share *);

void counter_run(struct share *, bool);

#define counter_is_granted(counter) \
	((counter)->tasks != NULL && (counter)->tasks->granted)
#define counter_is_hardware(counter) ((counter)->members[0].class == EVENT_CORE)

/* The probe that a member samples for, or NULL. */
struct probe *counter_probe(const struct counter *, unsigned member);

/* Puts a change of a probe's pace into effect, and commits it. */
int counter_retune(struct counter *, struct fault *);

/*
 * Takes a counter from its source, and gives it to one.  While it has none,
 * which it also has after a failure, its tallies show a gap.  Commit each
 * source afterwards.
 */
void counter_unplug(struct counter *);
int counter_plug(struct counter *, const struct source *, struct fault *);

#define COUNTER_PINS_FULL                                                       \
	"the pinned events do not all fit on CPU %d; pin fewer, or drop :D to " \
	"take turns"

/* It is a cause of the FAULT_BUSY that is being returned. */
void counter_blame(struct counter *);
bool counter_is_blamed(const struct counter *);

/* Every counter but the detached in turn, starting from NULL. */
struct counter *counter_next(struct counter *);

/*
 * Events times lanes of the counters that can be shared, once for each user who
 * holds them.  It changes by what a session's opening or closing means to its
 * user.  Root is left out: it has no limit, and is the patron of the standing
 * sessions too, which have an account of their own.
 */
uint64_t counter_patronage(void);

/*
 * Until this is called again, sources may answer from what they have already
 * read.  So sessions that are read together cost one read of what they share.
 */
void counter_expire(void);
uint64_t counter_round(void);

#endif

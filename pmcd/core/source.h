/* SPDX-License-Identifier: BSD-2-Clause */

/* What the core asks of a source of counts. */

#ifndef PMCD_CORE_SOURCE_H
#define PMCD_CORE_SOURCE_H

#include <stdbool.h>

#include "base/fault.h"
#include "core/count.h"
#include "core/cpus.h"
#include "core/encoding.h"
#include "core/target.h"

struct event_group;
struct instance;

struct refusal {
	struct fault fault;
	unsigned member; /* for FAULT_UNSUPPORTED, which event of the group */
};

/* How many descriptors may be read in one step. */
#define PREFETCH_DESCRIPTORS 256

/* How far a read in steps has got.  It starts zeroed. */
struct prefetch {
	unsigned ref;  /* of the session */
	unsigned next; /* the rest are for the source's use */
	uint64_t layout;
	struct raw_count sums[GROUP_MAX];
};

/*
 * open, run and close may only record the change.  It has taken effect once
 * commit has returned, which lets a source program many CPUs at once.
 */
struct source {
	const char *name;
	bool follows_focus; /* it shares counters by each reference's focus */

	/*
	 * Sets the instance's handle.  The instance starts stopped, but one on
	 * tasks with on_exec set starts by itself when they execute a program.
	 */
	int (*open)(struct instance *, struct refusal *);
	void (*close)(struct instance *);
	void (*run)(struct instance *, bool);

	/* The users of a running instance have changed.  May be NULL. */
	void (*users_changed)(struct instance *);

	int (*commit)(struct fault *);

	/* Is called before the group is read on those CPUs.  May be NULL. */
	void (*gather)(const struct event_group *, const struct cpus *);

	/*
	 * A member's count since the opening, valid until the next call.  This
	 * must also confirm the instance's coverage, or the count is not exact.
	 */
	const struct count *(*read)(struct instance *, unsigned member);

	/*
	 * Does a small part of reading an instance on many tasks.  Returns true
	 * once it has read them all.  May be NULL.
	 */
	bool (*prefetch)(struct instance *, struct prefetch *);

	/*
	 * These add a thread to an instance on tasks, and take it out again
	 * with all that inherited from it.  Either may be NULL.
	 */
	int (*add_task)(struct instance *, struct task, struct refusal *);
	void (*remove_task)(struct instance *, pid_t tid);

	/*
	 * The rate of one of its sample events has changed.  If this is NULL,
	 * the instance has to be opened again.
	 */
	void (*set_rate)(struct instance *);

	/* How many descriptors the instance holds. */
	unsigned (*descriptors)(const struct instance *);
};

/* The source of a group that is suspended.  It counts nothing. */
extern const struct source no_source;

#endif

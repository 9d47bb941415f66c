/* SPDX-License-Identifier: BSD-2-Clause */

/* What the core asks of a source of counts. */

#ifndef PMCD_CORE_SOURCE_H
#define PMCD_CORE_SOURCE_H

#include <stdbool.h>

#include "core/cpus.h"
#include "core/count.h"
#include "base/fault.h"

struct event_group;
struct instance;

struct refusal {
	struct fault fault;
	unsigned member; /* for FAULT_UNSUPPORTED, which event of the group */
};

/*
 * open, run and close may only take note.  They have taken effect once commit
 * has returned, which lets a source program many CPUs at one go.
 */
struct source {
	const char *name;

	/*
	 * Sets the lane's handle.  The lane starts stopped, but a lane on tasks
	 * with on_exec set starts by itself when they execute a program.
	 */
	int (*open)(struct instance *, struct refusal *);
	void (*close)(struct instance *);
	void (*run)(struct instance *, bool);

	/* The users of a running lane have changed.  May be NULL. */
	void (*users_changed)(struct instance *);

	int (*commit)(struct fault *);

	/* Comes before the counter is read on those CPUs.  May be NULL. */
	void (*gather)(const struct event_group *, const struct cpus *);

	/* A member's tally since the lane opened; valid till the next call. */
	const struct count *(*read)(struct instance *, unsigned member);

	/* The pace of one of its probes has changed.  May be NULL. */
	int (*set_rate)(struct instance *, struct fault *);

	/* How many descriptors the lane holds. */
	unsigned (*descriptors)(const struct instance *);
};

/* Counts nothing, and says so. */
extern const struct source no_source;

#endif

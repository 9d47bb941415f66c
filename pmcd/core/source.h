/* SPDX-License-Identifier: BSD-2-Clause */

/* What the core asks of a source of counts. */

#ifndef PMCD_CORE_SOURCE_H
#define PMCD_CORE_SOURCE_H

#include <stdbool.h>

#include "base/fault.h"
#include "core/count.h"
#include "core/cpus.h"

struct event_group;
struct instance;

struct refusal {
	struct fault fault;
	unsigned member; /* for FAULT_UNSUPPORTED, which event of the group */
};

/*
 * open, run and close may only record the change.  It has taken effect once
 * commit has returned, which lets a source program many CPUs at once.
 */
struct source {
	const char *name;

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

	/* A member's count since the opening, valid until the next call. */
	const struct count *(*read)(struct instance *, unsigned member);

	/* The rate of one of its sample events has changed.  May be NULL. */
	int (*set_rate)(struct instance *, struct fault *);

	/* How many descriptors the instance holds. */
	unsigned (*descriptors)(const struct instance *);
};

/* Counts nothing, and says so. */
extern const struct source no_source;

#endif

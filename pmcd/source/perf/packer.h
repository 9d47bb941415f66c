/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Decides which instances share a kernel group.  Instances that could do so
 * form a set: those of one session on tasks, or the hardware or the software
 * instances of all sessions on one CPU, with or without one cgroup.
 *
 * Each instance is first opened on its own, and stays so if packing it fails.
 */

#ifndef PMCD_SOURCE_PERF_PACKER_H
#define PMCD_SOURCE_PERF_PACKER_H

#include "source/perf/starvation.h"

/* These follow the opening of an instance, and come before its closing. */
void packer_enter(struct perf_instance *);
void packer_leave(struct perf_instance *);

/*
 * Notes that the instance has been started or stopped.  Returns true if
 * packer_commit() will see to that, and false if the caller must.
 */
bool packer_take_run(struct perf_instance *);

/* Packs the sets that have changed. */
void packer_commit(void);

/* Splits the packs that the round shows to be starved.  Commit afterwards. */
void packer_check(const struct read_round *);

/* Plans again now and then, in case another program has freed a counter. */
void packer_review(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The module leaves Nehalem's uncore to the daemon.  An instance keeps its
 * counters from open to close, so nothing rotates and a ninth event is refused.
 * These are the operations of a source, for use while the PMU is held.
 */

#ifndef PMCD_SOURCE_KMOD_UNCORE_H
#define PMCD_SOURCE_KMOD_UNCORE_H

#include "source/kmod/kmod.h"

/* Whether any member is the uncore's, so that the group is counted here. */
bool uncore_owns(const struct event_group *);

int uncore_open(struct event_base *, struct instance *, struct refusal *);
void uncore_close(struct instance *);
void uncore_run(struct instance *, bool);
const struct count *uncore_read(struct instance *, unsigned member);
struct kmod_assignment uncore_assignment(
    const struct instance *, unsigned member);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Whatever would cost a pinned event its counter is refused as FAULT_BUSY, and
 * the event groups that are in the way are marked as conflicts.
 */

#ifndef PMCD_SOURCE_KMOD_FIT_H
#define PMCD_SOURCE_KMOD_FIT_H

#include "source/kmod/contexts.h"

extern struct request_list pinned_requests;

/* Fails if a new request's group could never be on the counters. */
int fit_check_request(const struct request *, struct refusal *);

/*
 * Fails unless the CPUs' running pinned groups fit, with a context's if one is
 * given.  After a theft, one that no longer fits is marked evicted instead.
 */
int fit_check_pinned(const struct context *, bool after_theft, struct fault *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* How much memory a sampling session may use, given its user's limits. */

#ifndef PMCD_SESSION_SAMPLE_BUDGET_H
#define PMCD_SESSION_SAMPLE_BUDGET_H

#include "core/sampler.h"
#include "rpc/conn.h"

/*
 * Sets the sizes of a sampler's rings, and returns what they cost the user on
 * each CPU.  That may be more than the user has left.  Unless it is 0, "wanted"
 * is the size that the client chose for its rings of samples.
 */
size_t budget_size_rings(
    struct sampler *, const struct user *, uint64_t wanted);

/*
 * Returns how many bytes of samples a connection may leave unread.  Other
 * records may take as much again.  No other connection can use up this
 * allowance, and as it follows the size of the rings, max-rings bounds the sum
 * of a user's.  Root's connections are held to it too.
 */
uint64_t budget_unread_bytes(const struct conn *);

#endif

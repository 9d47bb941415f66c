/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPORT_NEW_ROWS_H
#define PMCCTL_EXPORT_NEW_ROWS_H

#include <jansson.h>

/*
 * Prometheus takes a series' first sample for its baseline, so increase() would
 * leave out all that a new cgroup did before its first scrape.  This takes the
 * sessions of a scrape, and sets each cgroup's counts back to zero if they have
 * begun since the last call.  The next scrape has them in full.
 */
void new_rows_start_at_zero(json_t *sessions);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Lets requests that arrive together share one read of the counters.  Sources
 * keep what they have read for a generation (core/event_group.h).  This decides
 * when a new one begins, and gives the time that the generation's counts are
 * dated with.
 */

#ifndef PMCD_RPC_READ_TIME_H
#define PMCD_RPC_READ_TIME_H

#include <stdint.h>

/* Starts a new generation now, for work that is not a job. */
void read_time_refresh(void);

/* The time of the counts that a job reads.  It is never before its request. */
uint64_t read_time_now(void);

/*
 * The same for a job that wants only counts that have been read already.  Those
 * do not age, so all who were waiting when they were read can share them.
 */
uint64_t read_time_cached(void);

/* The fair queue calls these round a job that arrived in some generation. */
void read_time_begin_job(uint64_t generation, uint64_t now);
void read_time_end_job(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* Decides when counts that have been read are too old to use again. */

#include "core/event_group.h"
#include "os/machine.h"
#include "rpc/read_time.h"

/* How long after a generation began a job may start to read counters in it. */
#define FRESH_NS (NS_PER_MS / 10)

/* The generation that jobs are reading in, and when it began. */
static uint64_t generation, began_at;
static bool in_job;
static bool stale = true; /* it was too old when the job began */

void
read_time_refresh(void)
{
	generation_advance();
	generation = generation_current();
	began_at = machine_now();
	stale = false;
}

/*
 * A long job keeps one time, or it would read shared counters over and over.
 * But what it reads late is not of that time, so the next job must not get it.
 */
uint64_t
read_time_now(void)
{
	if (stale)
		read_time_refresh();
	else if (machine_now() - began_at > FRESH_NS)
		generation = 0;
	return (began_at);
}

uint64_t
read_time_cached(void)
{
	return (in_job ? began_at : read_time_now());
}

void
read_time_begin_job(uint64_t arrived_in, uint64_t now)
{
	stale = now - began_at > FRESH_NS;
	if (arrived_in >= generation || generation_current() != generation)
		read_time_refresh();
	in_job = true;
}

void
read_time_end_job(void)
{
	in_job = false;
	stale = true;
}

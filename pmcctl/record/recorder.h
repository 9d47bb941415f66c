/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_RECORD_RECORDER_H
#define PMCCTL_RECORD_RECORDER_H

#include "pmcctl/datafile/sample_records.h"
#include "pmcctl/record/boundary.h"
#include "pmcctl/record/call_stacks.h"
#include "pmcctl/record/task_table.h"

/* The owner sets the first four.  Times are CLOCK_MONOTONIC. */
struct off_cpu {
	uint32_t event;	   /* NO_ID unless waits are recorded */
	bool every_thread; /* each that is named was there from the start */
	uint64_t start_ns, stop_ns;
	uint64_t early_waits, preempted_ns;
};

struct recorder {
	struct writer writer;
	struct profile profile; /* has the frames, but none of the costs */
	struct objects objects;
	struct samples samples;
	struct task_table tasks;
	struct call_stacks stacks; /* the owner initialises it */
	struct off_cpu off_cpu;
	struct boundary from, until; /* other samples are another file's */
	uint64_t taken, lost, throttled;
	bool missed_changes;
};

/* Dies if the file cannot be made.  See writer_publish() for its name. */
void recorder_open(struct recorder *, const char *path, const char *title);

void recorder_take(void *recorder, const struct pmcd_record *);

/* Stores the names, and closes the file.  Returns -1 if any of it was lost. */
int recorder_close(
    struct recorder *, uint64_t duration_ns, const char *debug_dir);

#endif

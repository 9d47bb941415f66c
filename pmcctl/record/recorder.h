/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_RECORD_RECORDER_H
#define PMCCTL_RECORD_RECORDER_H

#include "pmcctl/datafile/sample_records.h"
#include "pmcctl/record/mapped_objects.h"
#include "pmcctl/record/task_table.h"

struct recorder {
	struct writer writer;
	struct profile profile; /* has the frames, but none of the costs */
	struct objects objects;
	struct samples samples;
	struct task_table tasks;
	uint64_t taken, lost, throttled;
	bool missed_changes;
};

/* Dies if the file cannot be made.  See writer_commit() for its name. */
void recorder_open(struct recorder *, const char *path, const char *title);

void recorder_take(void *recorder, const struct pmcd_record *);

/* Stores the names, and closes the file.  Returns -1 if any of it was lost. */
int recorder_close(
    struct recorder *, uint64_t duration_ns, const char *debug_dir);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TRACE_TRACE_WRITER_H
#define PMCCTL_TRACE_TRACE_WRITER_H

#include "pmcctl/base/options.h"
#include "pmcctl/datafile/trace_records.h"
#include "pmcctl/record/mapped_objects.h"

struct trace_writer {
	const struct options *options;
	struct writer writer;
	struct profile profile; /* has the frames, but none of the costs */
	struct objects objects;
	uint32_t nthreads;
	uint64_t calls, dropped;
	int64_t start_ns;
};

/* Dies if the file cannot be made.  See writer_publish() for its name. */
void trace_open(struct trace_writer *, const struct options *);

/* These return the number that the thread or the frame has in the file. */
uint32_t trace_add_thread(
    struct trace_writer *, pid_t, pid_t tid, const char *name);
uint32_t trace_add_frame(
    struct trace_writer *, uint32_t object, uint64_t address);

void trace_drop(struct trace_writer *, uint64_t steps);

/* Prints a warning now, and stores it in the file as a note. */
void trace_note(struct trace_writer *, const char *, ...) PRINTF_LIKE(2);

/* Stores the names, and prints a summary.  Returns -1 if a write failed. */
int trace_close(struct trace_writer *);

#endif

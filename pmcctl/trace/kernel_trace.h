/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TRACE_KERNEL_TRACE_H
#define PMCCTL_TRACE_KERNEL_TRACE_H

#include <jansson.h>

#include "pmcctl/trace/trace_writer.h"

struct kernel_trace {
	struct trace_writer *log;
	struct pmcd *pmcd;
	struct pmcd_session *session;
	json_t *functions;
	pid_t command;		   /* followed from its exec */
	struct hash_table threads; /* by tid */
	bool lost;		   /* the daemon has been lost */
	bool missed_tasks;
};

/* Dies if the daemon refuses.  Tracing starts off. */
void kernel_trace_open(
    struct kernel_trace *, struct trace_writer *, pid_t command);
void kernel_trace_switch(struct kernel_trace *, bool on);

/* Returns whether more may be waiting. */
bool kernel_trace_drain(struct kernel_trace *);

/* Reads the remaining records.  Returns -1 if the daemon was lost. */
int kernel_trace_close(struct kernel_trace *);

#endif

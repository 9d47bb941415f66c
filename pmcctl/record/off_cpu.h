/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of the recorder that turn a thread's waits into samples. */

#ifndef PMCCTL_RECORD_OFF_CPU_H
#define PMCCTL_RECORD_OFF_CPU_H

#include "pmcctl/record/recorder.h"

/* Takes the stack with which a thread is leaving its CPU. */
void off_cpu_leaving(struct recorder *, const struct pmcd_record *,
    const struct sample *, struct stack_outcome);

/* Takes any other record about a thread, once its name is up to date. */
void off_cpu_follow(struct recorder *, const struct pmcd_record *);

/* Ends the waits of the threads that are still blocked, and adds notes. */
void off_cpu_finish(struct recorder *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* perf_event_open(2), and what its refusals mean. */

#ifndef PMCD_OS_LINUX_PERF_CALL_H
#define PMCD_OS_LINUX_PERF_CALL_H

#include <sys/types.h>

#include <linux/perf_event.h>

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/fault.h"

/* This stands for the limit on locked memory, which mmap(2) calls EPERM. */
#define PERF_ELOCKED ENOBUFS

/*
 * Fails with EMFILE a little short of the limit, so that events never take the
 * descriptors that the daemon needs to go on answering.
 */
int perf_call_open(
    struct perf_event_attr *, pid_t, int cpu, int group, unsigned long flags);

/* Whether the kernel allows the simplest event there.  If not, errno is set. */
bool perf_call_allowed(pid_t, int cpu, bool kernel);

/* Turns an errno that does not depend on the event into a fault. */
void perf_call_explain(struct fault *, int error);

#endif

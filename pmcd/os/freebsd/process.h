/* SPDX-License-Identifier: BSD-2-Clause */

/* Lists the threads of a pinned process on FreeBSD. */

#ifndef PMCD_OS_FREEBSD_PROCESS_H
#define PMCD_OS_FREEBSD_PROCESS_H

#include "os/process.h"

/*
 * Appends the live threads to a list.  Given an owner, it fails unless each of
 * them is that peer's own.
 */
int process_threads(const struct process *, const struct peer *owner,
    struct tasks *, struct fault *);

#endif

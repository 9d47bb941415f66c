/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * FreeBSD's struct kinfo_proc.  An id is a pid, or a tid that stands for its
 * process: the two never overlap.  Failures set errno.
 */

#ifndef PMCD_OS_FREEBSD_KINFO_H
#define PMCD_OS_FREEBSD_KINFO_H

#include <sys/param.h>
#include <sys/user.h>

#include "os/peer.h"

/* A zombie is found too. */
int kinfo_process(pid_t id, struct kinfo_proc *);

/* These return an array to free: a process's threads, or every process. */
struct kinfo_proc *kinfo_threads(pid_t id, size_t *count);
struct kinfo_proc *kinfo_all(size_t *count);

/* Gets one thread's row, by its tid. */
int kinfo_thread(pid_t tid, struct kinfo_proc *);

/* Whether it has changed its ids since its exec, or has forbidden tracing. */
bool kinfo_is_protected(const struct kinfo_proc *);

/* Returns why a process is not the peer's own, or NULL if it is. */
const char *kinfo_ownership_error(
    const struct kinfo_proc *, const struct peer *);

uint64_t kinfo_ns(struct timeval);

#endif

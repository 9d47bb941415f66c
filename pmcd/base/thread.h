/* SPDX-License-Identifier: BSD-2-Clause */

/* Starts a thread beside the daemon's loop. */

#ifndef PMCD_BASE_THREAD_H
#define PMCD_BASE_THREAD_H

#include <pthread.h>

/*
 * The thread takes no signals.  It keeps the capabilities that the caller has
 * now and does not survive a fork, so the daemon must have detached and dropped
 * its privileges.  Returns 0 or an error number.
 */
int thread_start(pthread_t *, void *(*run)(void *));

#endif

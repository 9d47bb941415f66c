/* SPDX-License-Identifier: BSD-2-Clause */

/* Closing descriptors whose last close blocks in the kernel. */

#ifndef PMCD_SOURCE_PERF_DEFERRED_CLOSE_H
#define PMCD_SOURCE_PERF_DEFERRED_CLOSE_H

#include <stddef.h>

/* Takes over the descriptor.  If the thread cannot, this closes it at once. */
void deferred_close(const int *fds, size_t count);

/* Returns once they have all been closed. */
void deferred_close_wait(void);

#endif

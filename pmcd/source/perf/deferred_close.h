/* SPDX-License-Identifier: BSD-2-Clause */

/* Closing descriptors whose last close blocks in the kernel. */

#ifndef PMCD_SOURCE_PERF_DEFERRED_CLOSE_H
#define PMCD_SOURCE_PERF_DEFERRED_CLOSE_H

/* Takes over the descriptor.  If the thread cannot, this closes it at once. */
void deferred_close(int fd);

#endif

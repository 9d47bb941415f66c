/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Descriptors that users were given, and still hold.  They outlive their
 * sessions, and so would otherwise escape every limit.
 */

#ifndef PMCD_OS_LINUX_LOANS_H
#define PMCD_OS_LINUX_LOANS_H

#include <sys/types.h>

#include <stdbool.h>
#include <stdint.h>

/* Charges them to a user until their last close, if the limit allows. */
bool loans_add(uid_t, const int *fds, unsigned count, uint64_t limit);

#endif

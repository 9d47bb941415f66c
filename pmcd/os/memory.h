/* SPDX-License-Identifier: BSD-2-Clause */

/* Memory that the daemon writes, and that a client can only read. */

#ifndef PMCD_OS_MEMORY_H
#define PMCD_OS_MEMORY_H

#include <sys/types.h>

#include <stdint.h>

#include "base/fault.h"

/*
 * Guards a new memfd that the daemon has mapped, before it is passed to a user.
 * The holder can keep the memory for ever, at the daemon's expense.  So where
 * the system tells when it is freed, what each user still has is kept within
 * the limit, unless that is UINT64_MAX.
 */
int memory_lend(int fd, size_t, uid_t, uint64_t limit, struct fault *);

#endif

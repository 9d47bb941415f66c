/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's own privileges. */

#ifndef PMCD_OS_PRIVILEGE_H
#define PMCD_OS_PRIVILEGE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/fault.h"
#include "os/peer.h"

/* Gives up, for good, every privilege that serving clients does not need. */
int privilege_drop(struct fault *);

/* What the kernel lets the daemon count, beyond processes in user mode. */
struct privilege_level {
	bool kernel;
	bool cpus;
};

struct privilege_level privilege_level(void);

/* Returns why the kernel does not allow more, and how to change that. */
const char *privilege_obstacle(void);

/* Whether the kernel would let a client count its own threads without pmcd. */
bool privilege_could_count(const struct peer *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's own standing with the kernel. */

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

/* Says why the kernel keeps the daemon from more, and what would cure it. */
const char *privilege_obstacle(void);

/* Whether the kernel would let a client count its own threads without us. */
bool privilege_could_count(const struct peer *);

#endif

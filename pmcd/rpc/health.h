/* SPDX-License-Identifier: BSD-2-Clause */

/* Figures about the daemon itself, for whoever monitors it. */

#ifndef PMCD_RPC_HEALTH_H
#define PMCD_RPC_HEALTH_H

#include <time.h>

#include "rpc/buf.h"

extern struct health {
	time_t start_time;
	uint64_t requests;
	uint64_t errors;
	uint64_t unsaved; /* sessions whose last save failed */
} health;

/* As a JSON object. */
void health_write(struct buf *);

#endif

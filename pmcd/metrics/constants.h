/* SPDX-License-Identifier: BSD-2-Clause */

/* The facts about the machine that formulas can use, such as $sockets. */

#ifndef PMCD_METRICS_CONSTANTS_H
#define PMCD_METRICS_CONSTANTS_H

#include "base/fault.h"

/* How a session sees the hardware threads of a core. */
struct smt_view {
	bool whole_cores; /* it counts all of them, and may use AnyThread */
	bool ignored;	  /* the formula is to treat each as a core */
};

bool constant_exists(const char *name);
int constant_value(const char *name, struct smt_view, double *, struct fault *);

#endif

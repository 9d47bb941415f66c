/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's sessions and health, in Prometheus's text format. */

#ifndef PMCCTL_EXPORT_EXPOSITION_H
#define PMCCTL_EXPORT_EXPOSITION_H

#include "pmcctl/options.h"

struct exposition {
	const char *text; /* lasts until the next is made */
	size_t length;
	bool up; /* if not, it says only that, and service_failure() says why */
};

/* Asks the daemon. */
struct exposition exposition_make(const struct options *, bool per_cpu);

#endif

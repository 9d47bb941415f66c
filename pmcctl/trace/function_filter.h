/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TRACE_FUNCTION_FILTER_H
#define PMCCTL_TRACE_FUNCTION_FILTER_H

#include "pmcctl/base/options.h"
#include "pmcctl/hook/trace_shm.h"
#include "pmcctl/profile/profile.h"

struct filter {
	const char *debug_dir;
	struct pattern *patterns;
	size_t count;
};

void filter_init(struct filter *, const struct options *);

/* Complains of each pattern that has matched nothing. */
void filter_finish(struct filter *);

/* An object's rules in order of address, for free(3). */
struct rule *filter_rules(
    struct filter *, struct profile *, uint32_t object, size_t *count);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_STAT_COMMAND_TIMES_H
#define PMCCTL_STAT_COMMAND_TIMES_H

#include "pmcctl/base/options.h"
#include "pmcctl/client/child.h"

/*
 * Takes ownership of a run's reading, and returns it with rows for user_time
 * and system_time where the options name them.
 */
struct pmcd_reading *command_times_add(
    struct pmcd_reading *, const struct options *, const struct child *);

#endif

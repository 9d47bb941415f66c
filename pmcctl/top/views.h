/* SPDX-License-Identifier: BSD-2-Clause */

/* The ways in which top divides the machine's events among rows. */

#ifndef PMCCTL_TOP_VIEWS_H
#define PMCCTL_TOP_VIEWS_H

#include "pmcctl/base/options.h"
#include "pmcctl/top/lap.h"
#include "pmcctl/top/ranking.h"

/* What every view counts by default, besides instructions per cycle. */
#define VIEW_EVENTS "cs,faults,cache-misses,branch-misses"

/*
 * Each fills an empty ranking with the lap since its last call, and opens the
 * sessions that the next call needs.  "info" is the daemon's.  They return -1,
 * with the cause in connection_failure(), if nothing can be counted.
 */
typedef int view_function(
    struct ranking *, const struct options *, const json_t *info);

view_function view_processes, view_cpus, view_cgroups;

/* Adds a total and a row for each CPU, from a reading that has them by CPU. */
void view_add_cpus(struct ranking *, const json_t *reading, double lap_seconds);

#endif

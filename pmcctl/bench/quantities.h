/* SPDX-License-Identifier: BSD-2-Clause */

/* Says which quantities pmcctl bench takes from a run, and which it judges. */

#ifndef PMCCTL_BENCH_QUANTITIES_H
#define PMCCTL_BENCH_QUANTITIES_H

#include "pmcctl/bench/results.h"
#include "pmcctl/bench/runner.h"

/* Adds a command's run to the round in progress.  Elapsed time comes first. */
void quantities_add_run(struct results *, size_t command,
    const struct command_end *, const struct run_counts *);

/* Applies -e and --judge after a round.  Dies at a name that nothing has. */
void quantities_choose(struct results *, const struct options *);

#endif

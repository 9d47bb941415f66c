/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The commands.  Each gets as many operands as its row in main.c allows, and
 * returns the exit status.
 */

#ifndef PMCCTL_COMMAND_COMMAND_H
#define PMCCTL_COMMAND_COMMAND_H

#include "pmcctl/base/options.h"

int command_annotate(const struct options *);
int command_backend(const struct options *);
int command_bench(const struct options *);
int command_compare(const struct options *);
int command_counters(const struct options *);
int command_delete(const struct options *);
int command_diff(const struct options *);
int command_events(const struct options *);
int command_explain(const struct options *);
int command_export(const struct options *);
int command_info(const struct options *);
int command_list(const struct options *);
int command_perf_list(const struct options *);
int command_plan(const struct options *);
int command_read(const struct options *);
int command_record(const struct options *);
int command_report(const struct options *);
int command_reset(const struct options *);
int command_script(const struct options *);
int command_selftest(const struct options *);
int command_start(const struct options *);
int command_stat(const struct options *);
int command_status(const struct options *);
int command_stop(const struct options *);
int command_top(const struct options *);
int command_trace(const struct options *);

#endif

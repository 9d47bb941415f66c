/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_REPORT_SCRIPT_FIELDS_H
#define PMCCTL_REPORT_SCRIPT_FIELDS_H

#include "pmcctl/base/options.h"

enum {
	SCRIPT_COMM = 1 << 0,
	SCRIPT_PID = 1 << 1,
	SCRIPT_TID = 1 << 2,
	SCRIPT_CPU = 1 << 3,
	SCRIPT_TIME = 1 << 4,
	SCRIPT_PERIOD = 1 << 5,
	SCRIPT_EVENT = 1 << 6,
	SCRIPT_IP = 1 << 7,
	SCRIPT_SYM = 1 << 8,
	SCRIPT_SYMOFF = 1 << 9,
	SCRIPT_DSO = 1 << 10,
	SCRIPT_SRCLINE = 1 << 11,
	SCRIPT_ADDR = 1 << 12
};

/*
 * Applies the lists of -F to perf's default fields, or dies.  Those have the
 * CPU only if whole CPUs were sampled.
 */
unsigned script_fields(const struct words *lists, bool whole_cpus);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Judges whether a process whose parent has ended descends from a target.
 * Linux keeps no record of who created it, so this goes by what it inherited.
 */

#ifndef PMCD_SOURCE_PERF_ORPHAN_H
#define PMCD_SOURCE_PERF_ORPHAN_H

#include "os/linux/process.h"
#include "source/attacher.h"

enum kinship {
	KIN_NOT,
	KIN_PERHAPS,
	KIN_CERTAINLY
};

/* The known processes are those of the target that are alive. */
enum kinship orphan_kinship(
    pid_t, const struct attach_request *, const struct tasks *known);

#endif

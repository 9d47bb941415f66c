/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the last reading of a session that ended early into one to report. */

#ifndef PMCCTL_STAT_CUT_SHORT_H
#define PMCCTL_STAT_CUT_SHORT_H

#include "pmcd.h"

/*
 * Returns a copy in which every row that has a value is partial, for that
 * reason.  With laps, each row gains its growth since the previous reading,
 * which is NULL if there was none.
 */
struct pmcd_reading *cut_short(const struct pmcd_reading *, const char *reason,
    bool laps, const struct pmcd_reading *previous);

#endif

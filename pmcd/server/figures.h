/* SPDX-License-Identifier: BSD-2-Clause */

/* The values of a session's metrics, in its readings. */

#ifndef PMCD_SERVER_FIGURES_H
#define PMCD_SERVER_FIGURES_H

#include "server/reading.h"

/* Adds an object for each metric to a buffer that holds only such objects. */
void figures_write(struct buf *, const struct entry *, const struct reading *,
    struct reading_options);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The values of a session's metrics, in its readings. */

#ifndef PMCD_SESSION_METRIC_VALUES_H
#define PMCD_SESSION_METRIC_VALUES_H

#include "session/reading.h"

/* Adds an object for each metric to a buffer that holds only such objects. */
void figures_write(struct buf *, const struct client_session *,
    const struct reading *, struct reading_options);

#endif

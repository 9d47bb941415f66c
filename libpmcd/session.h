/* SPDX-License-Identifier: BSD-2-Clause */

/* A session, as seen through one connection. */

#ifndef LIBPMCD_SESSION_H
#define LIBPMCD_SESSION_H

#include "libpmcd/connection.h"

struct pmcd_session {
	struct pmcd *pmcd;
	json_t *key;  /* its id or its name */
	json_t *rows; /* the first "sampling" array, which owns the names */
	struct pmcd_sampling *sampling;
};

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes readings as the protocol has them. */

#ifndef PMCD_SESSION_READING_JSON_H
#define PMCD_SESSION_READING_JSON_H

#include "session/reading.h"

struct reading_options {
	bool per_cpu;
	bool lap;
	bool recent; /* where the session has a recent window */
	bool apart;  /* the instances of a PMU are not summed */
};

/*
 * Takes a reading that is as fresh as that reader may have, and writes its
 * members.  Returns whether it is the last, because the target has exited.
 */
bool reading_write(struct buf *, struct client_session *,
    const struct conn *reader, struct reading_options);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* A "session" line of pmcd.conf, which is spelled like "pmcctl start". */

#ifndef PMCD_SESSION_STANDING_PARSE_H
#define PMCD_SESSION_STANDING_PARSE_H

#include <jansson.h>
#include <stdbool.h>

#include "base/fault.h"

/* Returns the parameters of session.open that the line stands for. */
json_t *standing_parse(const char *, struct fault *);

/*
 * Looks up its events and metrics, and says whether any is a hardware event.
 * Those that this host lacks are logged with the line's place, unless NULL.
 */
int standing_parse_check(
    const json_t *, const char *place, bool *hardware, struct fault *);

#endif

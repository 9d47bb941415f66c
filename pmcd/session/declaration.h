/* SPDX-License-Identifier: BSD-2-Clause */

/* A "session" line of pmcd.conf, which is spelled like "pmcctl start". */

#ifndef PMCD_SESSION_DECLARATION_H
#define PMCD_SESSION_DECLARATION_H

#include <jansson.h>
#include <stdbool.h>

#include "base/fault.h"

/* Returns the parameters of session.open that the line stands for. */
json_t *declaration_parse(const char *, struct fault *);

/* Looks up its events and metrics, and says whether any is a hardware event. */
int declaration_check(const json_t *, bool *hardware, struct fault *);

#endif

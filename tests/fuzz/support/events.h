/* SPDX-License-Identifier: BSD-2-Clause */

/* What the targets that name events share. */

#ifndef TESTS_FUZZ_EVENTS_H
#define TESTS_FUZZ_EVENTS_H

#include "events/event.h"
#include "fuzz.h"

/* Puts small trees of PMUs and tracepoints in place of the kernel's. */
void fuzz_make_sysfs(void);

/* Makes the PMU that a part names the host's.  False if there is none such. */
bool fuzz_use_pmu(struct fuzz_input);

/* Requires what the sources and the replies rely on. */
void fuzz_check_events(const struct event_list *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* The events of one of Intel's perfmon JSON files. */

#ifndef PMCD_EVENTS_X86_PERFMON_JSON_H
#define PMCD_EVENTS_X86_PERFMON_JSON_H

#include "x86/encode.h"

struct perfmon_event {
	char *name, *description;
	char *refusal; /* if not NULL, what is wrong with the entry */
	struct x86_event event;
	uint64_t limit_ht_off; /* its counters when Hyper-Threading is off */
};

struct perfmon_file {
	struct perfmon_event *events;
	size_t count;
};

/* Loads every entry that it can, and reports each mistake with its place. */
void perfmon_file_load(
    struct perfmon_file *, const char *path, void (*report)(const char *));
void perfmon_file_free(struct perfmon_file *);

#endif

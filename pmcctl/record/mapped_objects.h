/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Works out what was mapped, while the files are still there.  Each object is
 * added to the profile and written to its file.
 */

#ifndef PMCCTL_RECORD_MAPPED_OBJECTS_H
#define PMCCTL_RECORD_MAPPED_OBJECTS_H

#include "pmcctl/datafile/common_records.h"
#include "pmcctl/record/address_space.h"
#include "pmcd.h"

struct objects {
	struct profile *profile;
	struct writer *writer;
	uint32_t unknown, kernel, vdso;
	int64_t start_ns;	    /* monotonic */
	struct hash_table files;    /* by what a mapping says */
	struct hash_table readable; /* object ids, by what a file says */
};

void objects_init(struct objects *, struct profile *, struct writer *);
void objects_free(struct objects *);

/* Takes a record of kind PMCD_RECORD_MAP. */
struct mapping objects_map(struct objects *, const struct pmcd_record *);

/* A new object for the anonymous memory of a process. */
uint32_t objects_add_jit(struct objects *, pid_t);

#endif

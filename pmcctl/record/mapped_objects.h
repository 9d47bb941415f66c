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
	uint32_t marker;	    /* 0 until there is one */
	struct hash_table jits;	    /* object ids, by pid */
	int64_t start_ns;	    /* monotonic */
	struct hash_table files;    /* by what a mapping says */
	struct hash_table readable; /* object ids, by what a file says */
};

void objects_init(struct objects *, struct profile *, struct writer *);
void objects_free(struct objects *);

/* Takes a record of kind PMCD_RECORD_MAP. */
struct mapping objects_map(struct objects *, const struct pmcd_record *);

/*
 * Takes each record of a recording before it is used, so as to open a process's
 * files while it lives and to close them afterwards.
 */
void objects_follow(struct objects *, const struct pmcd_record *);

/* Applies a record of kind PMCD_RECORD_MAP to its process's address space. */
void objects_map_into(
    struct objects *, struct address_space *, const struct pmcd_record *);

/* Returns the frame for a user address of a sample, and writes it if new. */
uint32_t objects_frame(struct objects *, const struct address_space *,
    const struct pmcd_record *sample, uint64_t address);

/* The same for a marker. */
uint32_t objects_marker(struct objects *, enum marker);

/* Call it after the last record, and before records_finish(). */
void objects_finish(struct objects *);

#endif

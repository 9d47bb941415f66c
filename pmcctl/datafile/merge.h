/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Writes the samples of several profiles as one, in which what they have in
 * common is stored once.  Its times are those of the first one's monotonic
 * clock, so they go on rising across a reboot.
 */

#ifndef PMCCTL_DATAFILE_MERGE_H
#define PMCCTL_DATAFILE_MERGE_H

#include "pmcctl/datafile/sample_reader.h"

struct merge {
	struct writer writer;
	struct profile profile;
	struct samples samples;
	struct hash_table objects; /* numbered by what identifies them */
};

/* The profile gives the merged one its start, host and clock. */
void merge_open(struct merge *, int fd, const struct profile *first,
    const char *title, const char *boot_id);

/* Adds a file that has been scanned and has its names, but not its notes. */
void merge_add(struct merge *, struct sample_reader *);

/* Returns -1 if the merged file could not be written. */
int merge_close(struct merge *, uint64_t duration_ns);

#endif

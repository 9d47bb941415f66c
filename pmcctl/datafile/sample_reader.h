/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A sampled profile is read twice: first for all but its samples, since the
 * names come last and filters need them, and then for the samples.
 */

#ifndef PMCCTL_DATAFILE_SAMPLE_READER_H
#define PMCCTL_DATAFILE_SAMPLE_READER_H

#include "pmcctl/datafile/sample_records.h"
#include "pmcctl/profile/filter.h"

#define EVENT_OFF_CPU "off-cpu"	    /* its samples are waits */
#define EVENT_WALL_TIME "wall-time" /* derived: a clock and the waits */
#define DETAIL_KINDS 16

/* The details of a sample.  Each becomes an event, such as "ibs-op.l1-miss". */
struct detail_kind {
	const char *name;
	enum pmcd_detail detail;
	unsigned flag; /* or 0 for a detail that is an amount or an address */
	bool address;
};

extern const struct detail_kind detail_kinds[];

bool sample_has_detail(const struct sample *, const struct detail_kind *);

struct sample_loss {
	uint64_t lost, throttled;
};

struct sample_reader {
	struct records *records;
	struct reader *reader;
	struct hash_table chains, losses;
	struct time_span span; /* of all the samples */
	uint32_t nevents;      /* of the file itself */
	uint32_t off_cpu;      /* that event, or NO_ID */
	uint64_t time_ns;      /* of the latest sample */
};

/* Fills the profile with all but its stacks.  Dies if the file is corrupt. */
void samples_scan(struct sample_reader *, struct records *, struct reader *);
void samples_close(struct sample_reader *);

/* What the scan found of an event's losses, and notes on all of those. */
struct sample_loss samples_loss(struct sample_reader *, uint32_t event);
void samples_note_losses(struct sample_reader *);

/* These read the samples, in the order of the file. */
void samples_rewind(struct sample_reader *);
bool samples_next(struct sample_reader *, struct sample *);

/* Gives a chain's frames, the innermost first, and returns its depth. */
size_t samples_chain(
    const struct sample_reader *, uint32_t, uint32_t[STACK_DEPTH_MAX]);

/*
 * Returns whether a sample passes, and shortens a wait to the part that does.
 * The filter must be the same at every call.
 */
bool samples_filter(
    struct sample_reader *, const struct profile_filter *, struct sample *);

/*
 * Charges the profile with the samples that pass, and adds the derived events.
 * Tasks have a CPU only if that is asked for.
 */
void samples_load(
    struct sample_reader *, const struct profile_filter *, bool by_cpu);

#endif

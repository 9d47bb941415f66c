/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_DATAFILE_SAMPLE_RECORDS_H
#define PMCCTL_DATAFILE_SAMPLE_RECORDS_H

#include "libpmcd/pmcd.h"
#include "pmcctl/datafile/common_records.h"
#include "proto/record.h"

struct sample {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t period;
	uint32_t event, task, chain, cpu;
	unsigned details; /* bit n is set if detail[n] is given */
	uint64_t detail[PROTO_DETAILS];
};

/* The state of writing.  It starts zeroed. */
struct samples {
	struct hash_table chains; /* of frame ids, the innermost first */
	uint64_t time_ns;	  /* of the last sample */
};

/* Writes a record if the chain is new, and returns its id. */
uint32_t samples_put_chain(
    struct writer *, struct samples *, const uint32_t *frames, size_t depth);
void samples_put(struct writer *, struct samples *, const struct sample *);

/* The numbers are added to those of the event's earlier loss records. */
void samples_put_loss(
    struct writer *, uint32_t event, uint64_t lost, uint64_t throttled);

#endif

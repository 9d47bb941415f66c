/* SPDX-License-Identifier: BSD-2-Clause */

/* Carries a sampler's records to the connection that opened its session. */

#ifndef PMCD_SESSION_SAMPLE_STREAM_H
#define PMCD_SESSION_SAMPLE_STREAM_H

#include "core/sampler.h"
#include "rpc/conn.h"
#include "access/sample_filter.h"

struct stream {
	struct sampler sampler;
	struct conn *conn;
	uint64_t session; /* its id, or 0 until it has one */
	struct sieve sieve;
	struct job job;
	struct event *timer;
	struct task *elders; /* tasks that were there at the opening, */
	size_t nelders;	     /* and are yet to be introduced */
	struct buf batch;
	size_t room;	  /* that the client has for it */
	uint64_t time_ns; /* of the last record */
	struct sample_event sample_events[];
};

/* Charges the user for rings.  The caller goes on to describe the probes. */
struct stream *stream_new(
    struct conn *, unsigned nsample_events, struct fault *);

/* Its session must be closed.  NULL is allowed. */
void stream_free(struct stream *);

/* Begins to send, once the session is open and has an id. */
void stream_start(struct stream *, uint64_t session, const struct target *);

/* Sends all that has happened up to now. */
void stream_flush(struct stream *);

/*
 * Comes before tasks are attached anew.  One that gains privilege meanwhile can
 * end before it is checked, and leave samples and sampled children behind.
 */
void stream_distrust(struct stream *);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* Carries a sampler's records to the connection that opened its session. */

#ifndef PMCD_SESSION_SAMPLE_STREAM_H
#define PMCD_SESSION_SAMPLE_STREAM_H

#include "access/sample_filter.h"
#include "core/sampler.h"
#include "rpc/conn.h"
#include "session/copy_ring.h"
#include "session/spec.h"

struct sample_stream {
	struct sampler sampler;
	struct conn *conn;
	uint64_t session;	 /* its id, or 0 until it has one */
	size_t ring_bytes;	 /* what its user is charged for each CPU */
	struct copy_ring copies; /* closed unless the sampler makes copies */
	bool cgroups;		 /* the client asked for each sample's */
	struct sample_filter filter;
	struct job job;
	struct event *timer;
	struct task *existing; /* tasks from before the opening */
	size_t nexisting;      /* that are yet to be described */
	struct buf batch;
	uint64_t time_ns;      /* of the last record */
	uint64_t checked_from; /* earlier samples may be of a stranger */
	struct sample_event sample_events[];
};

/*
 * Charges the user for rings, and makes a sample event of each of the spec's
 * events, whose encodings it changes to match.  It takes over the spec's
 * copies.
 */
struct sample_stream *stream_new(struct session_spec *, struct fault *);

/* Sets the nearest rate that the event allows, or its usual one for 0. */
void stream_set_rate(struct sample_event *, struct sample_rate);

/* Fails if a source has refused one of a sampling session's events. */
int stream_check_rows(const struct session *, struct fault *);

/* Its session must have been closed.  The stream may be NULL. */
void stream_free(struct sample_stream *);

/* Begins to send, once the session is open and has an id. */
void stream_start(
    struct sample_stream *, uint64_t session, const struct target *);

/* Sends all that has happened up to now. */
void stream_flush(struct sample_stream *);

/*
 * These go round attaching the tasks again.  One of them may gain privilege
 * meanwhile, so samples are discarded until all have been checked, and from
 * then on the filter checks the owner of each new task.
 */
void stream_begin_attach(struct sample_stream *);
void stream_end_attach(struct sample_stream *);

#endif

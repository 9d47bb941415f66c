/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A connection, which threads share.
 *
 * The lock covers every field, and is dropped only to wait.  Of the threads
 * that wait, one at a time is the reader: it polls the socket, hands each
 * message to the request that it answers or to the inbox, and wakes the rest.
 * Cancellation is held off while the lock is in use.
 */

#ifndef LIBPMCD_CONNECTION_H
#define LIBPMCD_CONNECTION_H

#include <sys/queue.h>

#include <pthread.h>

#include "libpmcd/copies.h"
#include "libpmcd/error.h"
#include "libpmcd/message.h"
#include "libpmcd/stream.h"

/* A request that has had no reply.  Replies come in the order of requests. */
struct request {
	TAILQ_ENTRY(request) link;
	int64_t id;
	bool as_text;	  /* its caller will parse the result */
	bool abandoned;	  /* its caller gave up waiting */
	bool maps_copies; /* it opens a session that has stack copies */
	uint64_t closes;  /* the id of the session that it closes, or 0 */
	struct pmcd_message **reply; /* the caller's; NULL for the inbox */
};

struct pmcd {
	pthread_mutex_t lock;
	pthread_mutex_t fetch_lock; /* taken before the lock, for a fetch */
	pthread_cond_t progress;
	struct stream stream;
	bool has_reader;
	int timeout_ms;
	int64_t last_id;
	TAILQ_HEAD(, request) requests;
	TAILQ_HEAD(, pmcd_message) inbox;
	struct copy_rings copy_rings;
	size_t readings;     /* how many of the inbox's are session.reading */
	struct error broken; /* why the connection cannot be used */
};

/*
 * Calls a method and waits for its reply, which is NULL on any error.  Takes
 * the reference to the parameters; NULL parameters mean that memory ran out.
 */
struct pmcd_message *libpmcd_exchange(struct pmcd *, const char *, json_t *);

/* The same for a method that passes descriptors, which the caller closes. */
struct pmcd_message *libpmcd_fetch(
    struct pmcd *, const char *, json_t *, struct passed_fds *);

/* Sends a request without waiting, and discards its reply. */
void libpmcd_post(struct pmcd *, const char *, json_t *);

#endif

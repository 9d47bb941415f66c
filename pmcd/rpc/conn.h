/* SPDX-License-Identifier: BSD-2-Clause */

/* A client's connection, with its input and output queues. */

#ifndef PMCD_RPC_CONN_H
#define PMCD_RPC_CONN_H

#include <jansson.h>

#include "access/quota.h"
#include "os/peer.h"
#include "rpc/fair_queue.h"
#include "rpc/fdpass.h"
#include "rpc/frame.h"

struct event_base;

/* A JSON-RPC batch, which is answered a request at a time. */
struct batch {
	json_t *requests; /* NULL if none is under way */
	size_t next;
	size_t weight; /* its charge to the user's buffered bytes */
	bool answered; /* the opening bracket has been sent */
};

struct conn {
	LIST_ENTRY(conn) link;
	int fd;
	struct peer peer;
	struct user *user;
	struct event_base *base;
	struct event *readable, *writable;
	struct event *timer; /* to retry, or to check for a hang-up */
	struct job job;
	struct frame frame;
	struct proto_json_parser *parser; /* of a long line, or NULL */
	struct batch batch;
	struct exchange *unfinished; /* a long request, or NULL */
	struct fd_list outgoing_fds;
	struct buf in, out;
	struct buf held;   /* notifications that wait for the batch to end */
	size_t charged;	   /* bytes of the above charged to the user */
	size_t streamed;   /* at most this much of the output is records */
	size_t ring_bytes; /* of the sampling sessions that send to it */
	size_t closed_ring_bytes; /* charged until the records are sent */
	bool needs_input;	  /* the input holds no whole line */
	bool at_end;		  /* the client has sent all that it will */
	bool hung_up;		  /* the client reads no more */
	LIST_HEAD(, client_session) sessions; /* those without a name */
	LIST_HEAD(, subscription) subscriptions;
};

/* Takes over the socket, even on failure.  A refused client is told why. */
int conn_open(struct event_base *, int fd);

/* Closes every connection, once those that are reading have their output. */
void conn_close_all(void);

/* Whether the first connection that was opened is still open. */
bool conn_first_is_open(void);

/* Whether the client is so far behind that optional output should wait. */
bool conn_congested(const struct conn *);

/*
 * Sends a message and clears it.  The client is disconnected if the message has
 * failed, or if there is no memory for what the socket does not take at once.
 */
void conn_send(struct conn *, struct buf *);

/* Sends a notification, which has no newline yet, and clears it. */
void conn_notify(struct conn *, struct buf *);

/*
 * Like conn_notify(), for sample records.  However many of them are unsent,
 * they do not delay the client's requests.
 */
void conn_stream(struct conn *, struct buf *);

/*
 * These charge and refund a sampling session's rings.  The rings also pay for
 * the unsent records, so the refund waits until those have been sent.
 */
void conn_add_stream(struct conn *, size_t ring_bytes);
void conn_remove_stream(struct conn *, size_t ring_bytes);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */

/* A client's connection: its input, its output, and the pace of both. */

#ifndef PMCD_RPC_CONN_H
#define PMCD_RPC_CONN_H

#include "os/peer.h"
#include "rpc/frame.h"
#include "rpc/fdpass.h"
#include "access/quota.h"

struct event_base;

/* Parsing a line of more bytes than this holds other clients up. */
#define LONG_LINE 4096

/* A JSON-RPC batch, which is answered a request at a time. */
struct batch {
	json_t *requests; /* NULL if none is under way */
	size_t next;
	size_t weight; /* what it counts for among the user's buffered bytes */
	bool answered; /* the opening bracket is out */
};

struct conn {
	LIST_ENTRY(conn) link;
	int fd;
	struct peer peer;
	struct user *user;
	struct event_base *base;
	struct event *readable, *writable;
	struct event *timer; /* to try again, or to look for a hang-up */
	struct job job;
	struct frame frame;
	struct batch batch;
	struct parcel parcel;
	struct buf in, out;
	struct buf held; /* notifications that wait for the batch to end */
	size_t charged;	 /* to the user, for all of these */
	size_t streamed; /* at most this much of the output is records */
	uint64_t long_line_at; /* the earliest that the next is read */
	unsigned streams;
	bool hungry; /* the input holds no whole line */
	bool at_end; /* the client has sent all that it will */
	bool deaf;   /* it reads no more */
	LIST_HEAD(, client_session) sessions; /* unnamed ones */
	LIST_HEAD(, subscription) subscriptions;
};

/* Takes over the socket, even on failure.  A refused client is told why. */
int conn_open(struct event_base *, int fd);
void conn_close_all(void);

/* Whether the first connection that was opened still is. */
bool conn_first_lasts(void);

/* Whether the client is so far behind that optional output should wait. */
bool conn_congested(const struct conn *);

/*
 * Sends a message and clears it.  If it has failed, or memory cannot be had for
 * what the socket does not take at once, the client is cut off.
 */
void conn_send(struct conn *, struct buf *);

/* Sends a notification, which has no newline yet, and clears it. */
void conn_notify(struct conn *, struct buf *);

/* The same for records, which do not hold up the client's requests. */
void conn_stream(struct conn *, struct buf *);

#endif

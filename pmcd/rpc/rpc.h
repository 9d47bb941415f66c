/* SPDX-License-Identifier: BSD-2-Clause */

/* JSON-RPC 2.0: requests, notifications, batches and errors. */

#ifndef PMCD_RPC_RPC_H
#define PMCD_RPC_RPC_H

#include "rpc/conn.h"
#include "rpc/json_writer.h"

/* One request, as its method's handler sees it. */
struct call {
	struct conn *conn;
	json_t *params;		   /* may be NULL */
	struct client_session *cs; /* the session, if the method takes one */
	struct buf result; /* the handler writes the members of the result */
	struct fault fault;

	/*
	 * A handler with more to do than fits in one turn keeps its progress
	 * here and returns CALL_AGAIN.  It is then called again, after others
	 * have had their turns, with the same call.  Anything else may have
	 * changed by then.  However the call ends, release gets the state.
	 */
	void *state;
	void (*release)(void *state);
};

#define CALL_AGAIN 1

/* What the folders above this one do for it. */
struct rpc_hooks {
	int (*dispatch)(struct call *, const char *method);

	/* Releases the sessions and subscriptions of a closing connection. */
	void (*disconnect)(struct conn *);
};

extern struct rpc_hooks rpc_hooks;

extern struct rpc_stats {
	uint64_t requests;
	uint64_t errors;
} rpc_stats;

/*
 * Answers a request, or begins a long one or a batch, for rpc_continue() to go
 * on with.  Fails, with nothing sent, if the line is none of these.
 */
int rpc_line(struct conn *, const char *, size_t, struct fault *);
void rpc_continue(struct conn *);

#define rpc_is_busy(conn)                                            \
	((conn)->parser != NULL || (conn)->batch.requests != NULL || \
	    (conn)->unfinished != NULL)

/* How many bytes the connection's unfinished requests hold. */
size_t rpc_held_bytes(const struct conn *);

/* Abandons the connection's unfinished requests. */
void rpc_cancel(struct conn *);

/* Writes the error reply to input that could not be read as a request. */
void rpc_refuse(struct buf *, const struct fault *);

/* These two go round the parameters of a notification about a session. */
void rpc_notification(struct buf *, const char *method, uint64_t session);
void rpc_notification_end(struct buf *);

#endif

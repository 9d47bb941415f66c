/* SPDX-License-Identifier: BSD-2-Clause */

/* JSON-RPC 2.0: requests, notifications, batches and errors. */

#ifndef PMCD_RPC_RPC_H
#define PMCD_RPC_RPC_H

#include "rpc/conn.h"

/*
 * Answers a request, or begins a batch for rpc_continue() to answer.  Fails,
 * with nothing sent, if the line is neither.
 */
int rpc_line(struct conn *, const char *, size_t, struct fault *);
void rpc_continue(struct conn *);

/* Writes the reply to something that never became a request. */
void rpc_refuse(struct buf *, const struct fault *);

#endif

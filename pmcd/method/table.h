/* SPDX-License-Identifier: BSD-2-Clause */

/* The protocol's methods.  method.c has the table of what each one needs. */

#ifndef PMCD_METHOD_TABLE_H
#define PMCD_METHOD_TABLE_H

#include "events/event.h"
#include "rpc/conn.h"

struct call {
	struct conn *conn;
	json_t *params; /* checked against the table; may be NULL */
	struct client_session *entry; /* the session, if the method takes one */
	const struct errand *errand;  /* if the daemon itself is calling */
	bool granting; /* self.open is opening the session, and will reply */
	struct buf result; /* left empty, it is sent as {} */
	struct fault fault;
};

int method_call(struct call *, const char *name);

/* Parameters whose types have been checked. */
const char *call_string(const struct call *, const char *name);
bool call_flag(const struct call *, const char *name, bool fallback);
int call_number(struct call *, const char *name, json_int_t low,
    json_int_t high, json_int_t *in_out);

/* Appends the events of the parameter "events", with no check of access. */
int call_events(struct call *, struct event_list *);

int method_backend_set(struct call *);
int method_counters_list(struct call *);
int method_events_list(struct call *);
int method_events_plan(struct call *);
int method_info(struct call *);
int method_metrics_list(struct call *);
int method_self_open(struct call *);
int method_session_close(struct call *);
int method_session_flush(struct call *);
int method_session_list(struct call *);
int method_session_open(struct call *);
int method_session_period(struct call *);
int method_session_read(struct call *);
int method_session_reset(struct call *);
int method_session_start(struct call *);
int method_session_stop(struct call *);
int method_session_subscribe(struct call *);
int method_session_trace(struct call *);
int method_session_unsubscribe(struct call *);
int method_snapshot_close(struct call *);
int method_snapshot_open(struct call *);

#endif

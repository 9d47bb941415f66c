/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The protocol's methods.  table.c says what each one takes and who may call
 * it.  A handler writes the members of its result, or returns -1 with a fault.
 */

#ifndef PMCD_METHOD_TABLE_H
#define PMCD_METHOD_TABLE_H

#include "base/config.h"
#include "rpc/rpc.h"

/* The daemon sets this to the function that rereads event and metric files. */
extern int (*method_load_files)(const struct config *);

int method_call(struct call *, const char *name);

int method_backend_set(struct call *);
int method_counters_list(struct call *);
int method_events_list(struct call *);
int method_events_plan(struct call *);
int method_events_reload(struct call *);
int method_info(struct call *);
int method_metrics_list(struct call *);
int method_self_open(struct call *);
int method_session_close(struct call *);
int method_session_flush(struct call *);
int method_session_focus(struct call *);
int method_session_release(struct call *);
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

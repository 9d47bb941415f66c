/* SPDX-License-Identifier: BSD-2-Clause */

#include <event2/event.h>
#include <stdlib.h>

#include "os/machine.h"
#include "session/snapshot.h"
#include "session/reading.h"
#include "session/subscribe.h"

#define INTERVAL_DEFAULT_MS 1000
#define INTERVAL_MAX_MS (24 * 60 * 60 * 1000)
#define NOTIFICATION_ROOM 2048

struct subscription {
	LIST_ENTRY(subscription) in_entry;
	LIST_ENTRY(subscription) in_conn;
	struct client_session *entry;
	struct conn *conn;
	struct event *timer;
	struct job job;
	struct mirror *mirror; /* if the readings go there, and are not sent */
	struct reading_options options;
	uint64_t skipped;
};

static void
drop(struct subscription *sub, enum snapshot_status status)
{
	mirror_close(sub->mirror, status);
	sub->conn->user->used[QUOTA_SUBSCRIPTIONS]--;
	LIST_REMOVE(sub, in_entry);
	LIST_REMOVE(sub, in_conn);
	job_cancel(&sub->job);
	event_free(sub->timer);
	free(sub);
}

static void
begin_notification(
    struct buf *out, const char *method, const struct subscription *sub)
{
	buf_text(out, "{\"jsonrpc\":\"2.0\",\"method\":");
	buf_string(out, method);
	buf_text(out, ",\"params\":{\"session\":");
	buf_number(out, sub->entry->id);
}

/* Returns whether the target has exited. */
static bool
send_reading(struct subscription *sub)
{
	char room[NOTIFICATION_ROOM];
	struct buf out = BUF_IN(room);
	struct fault ignored;
	bool exited, sent;

	if (user_may_take(sub->conn->user, QUOTA_BUFFERED, 0, &ignored) == -1) {
		sub->skipped++;
		return (false);
	}
	begin_notification(&out, "session.reading", sub);
	if (sub->skipped > 0) {
		buf_text(&out, ",\"skipped\":");
		buf_number(&out, sub->skipped);
	}
	buf_text(&out, ",");
	exited = reading_write(&out, sub->entry, sub->conn, sub->options);
	buf_text(&out, "}}");
	sent = buf_reserve(&out, 1);
	sub->skipped = sent ? 0 : sub->skipped + 1;
	conn_notify(sub->conn, &out);
	return (exited && sent);
}

/* Returns whether the target has exited. */
static bool
deliver(struct subscription *sub)
{
	return (sub->mirror != NULL ? mirror_refresh(sub->mirror, sub->entry) :
				      send_reading(sub));
}

static void
end(struct subscription *sub, enum snapshot_status status)
{
	static const char *const reasons[] = {
		[SNAPSHOT_EXITED] = "exited",
		[SNAPSHOT_CLOSED] = "closed",
		[SNAPSHOT_DROPPED] = "shutdown",
	};
	char room[NOTIFICATION_ROOM];
	struct buf out = BUF_IN(room);

	if (sub->mirror == NULL) {
		begin_notification(&out, "session.ended", sub);
		buf_text(&out, ",\"reason\":");
		buf_string(&out, reasons[status]);
		buf_text(&out, "}}");
		conn_notify(sub->conn, &out);
	}
	drop(sub, status);
}

static void
tick(void *arg)
{
	struct subscription *sub = arg;

	if (sub->mirror == NULL && conn_congested(sub->conn))
		sub->skipped++;
	else if (deliver(sub))
		end(sub, SNAPSHOT_EXITED);
}

static void
on_timer(int fd, short what, void *arg)
{
	struct subscription *sub = arg;

	(void)fd, (void)what;
	sub->skipped += sub->job.turn != NULL;
	job_queue(&sub->job, &sub->conn->user->turn);
}

static struct subscription *
find(const struct call *call)
{
	struct subscription *sub;

	LIST_FOREACH(sub, &call->entry->subscriptions, in_entry)
		if (sub->conn == call->conn && sub->mirror == NULL)
			break;
	return (sub);
}

static struct subscription *
create(struct call *call)
{
	struct conn *conn = call->conn;
	struct subscription *sub;

	if (user_may_take(conn->user, QUOTA_SUBSCRIPTIONS, 1, &call->fault) ==
	    -1)
		return (NULL);
	if ((sub = calloc(1, sizeof(*sub))) == NULL ||
	    (sub->timer = event_new(
		 conn->base, -1, EV_PERSIST, on_timer, sub)) == NULL) {
		free(sub);
		(void)fail_memory(&call->fault);
		return (NULL);
	}
	sub->entry = call->entry;
	sub->conn = conn;
	sub->job = (struct job){ .run = tick, .arg = sub };
	LIST_INSERT_HEAD(&call->entry->subscriptions, sub, in_entry);
	LIST_INSERT_HEAD(&conn->subscriptions, sub, in_conn);
	conn->user->used[QUOTA_SUBSCRIPTIONS]++;
	return (sub);
}

/* Drops the subscription if it fails. */
static int
arm(struct subscription *sub, json_int_t ms, struct fault *fault)
{
	struct timeval interval = { ms / 1000, ms % 1000 * 1000 };

	if (event_add(sub->timer, &interval) == 0)
		return (0);
	drop(sub, SNAPSHOT_DROPPED);
	return (fail_memory(fault));
}

int
method_session_subscribe(struct call *call)
{
	struct subscription *sub = find(call);
	json_int_t ms = INTERVAL_DEFAULT_MS;
	struct reading_options options;

	if (call_number(call, "interval_ms", 1, INTERVAL_MAX_MS, &ms) == -1 ||
	    reading_choose(call, &options) == -1 ||
	    (sub == NULL && (sub = create(call)) == NULL))
		return (-1);
	sub->options = options;
	return (arm(sub, ms, &call->fault));
}

int
method_session_unsubscribe(struct call *call)
{
	struct subscription *sub = find(call);

	if (sub != NULL)
		drop(sub, SNAPSHOT_DROPPED);
	return (0);
}

int
method_snapshot_open(struct call *call)
{
	json_int_t ms = INTERVAL_DEFAULT_MS;
	struct buf *out = &call->result;
	struct conn *conn = call->conn;
	struct subscription *sub;

	if (call->entry->family)
		return (fail(&call->fault, FAULT_PARAMS,
		    "a session on a pattern of cgroups has no snapshots, as its "
		    "rows come and go; subscribe to it instead"));
	if (call_number(call, "interval_ms", 1, INTERVAL_MAX_MS, &ms) == -1 ||
	    parcel_check_empty(&conn->parcel, &call->fault) == -1 ||
	    (sub = create(call)) == NULL || arm(sub, ms, &call->fault) == -1)
		return (-1);
	sub->mirror = mirror_open(
	    call->entry, conn, (uint64_t)ms * NS_PER_MS, &call->fault);
	if (sub->mirror == NULL) {
		drop(sub, SNAPSHOT_DROPPED);
		return (-1);
	}
	buf_text(out, "{\"snapshot\":");
	buf_number(out, sub->mirror->id);
	buf_text(out, ",");
	reading_write(out, call->entry, conn, (struct reading_options){ 0 });
	buf_text(out, "}");
	if (out->failed) {
		parcel_clear(&conn->parcel);
		drop(sub, SNAPSHOT_DROPPED);
	}
	return (0);
}

int
method_snapshot_close(struct call *call)
{
	uint64_t id = (uint64_t)json_integer_value(
	    json_object_get(call->params, "snapshot"));
	struct subscription *sub;

	LIST_FOREACH(sub, &call->conn->subscriptions, in_conn)
		if (sub->mirror != NULL && sub->mirror->id == id)
			break;
	if (sub != NULL)
		drop(sub, SNAPSHOT_DROPPED);
	return (0);
}

void
subscription_end_all(struct client_session *entry, bool shutdown)
{
	struct subscription *sub, *next;

	LIST_FOREACH_SAFE(sub, &entry->subscriptions, in_entry, next) {
		deliver(sub);
		end(sub, shutdown ? SNAPSHOT_DROPPED : SNAPSHOT_CLOSED);
	}
}

void
subscription_drop_all(struct conn *conn)
{
	struct subscription *sub, *next;

	LIST_FOREACH_SAFE(sub, &conn->subscriptions, in_conn, next)
		drop(sub, SNAPSHOT_DROPPED);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs the timers of subscriptions, and delivers their readings. */

#include <event2/event.h>
#include <stdlib.h>

#include "os/machine.h"
#include "rpc/rpc.h"
#include "session/snapshot.h"
#include "session/subscribe.h"

#define NOTIFICATION_ROOM 2048
#define OVER_QUOTA_BYTES (64 << 10)

struct subscription {
	LIST_ENTRY(subscription) in_session;
	LIST_ENTRY(subscription) in_conn;
	struct client_session *cs;
	struct conn *conn;
	struct event *timer;
	struct job job;
	struct snapshot *snapshot; /* unless the readings are sent */
	struct reading_options options;
	struct prefetch prefetch;
	uint64_t skipped;
};

static void
drop(struct subscription *sub, enum snapshot_status status)
{
	snapshot_close(sub->snapshot, status);
	quota_refund(sub->conn->user, QUOTA_SUBSCRIPTIONS, 1);
	LIST_REMOVE(sub, in_session);
	LIST_REMOVE(sub, in_conn);
	job_cancel(&sub->job);
	event_free(sub->timer);
	free(sub);
}

/* Returns whether the target has exited. */
static bool
send_reading(struct subscription *sub)
{
	char room[NOTIFICATION_ROOM];
	struct buf out = BUF_IN(room);
	struct fault ignored;
	bool exited, sent;

	/* A reader that keeps up does not suffer for its user's other ones. */
	if (quota_check(sub->conn->user, QUOTA_BUFFERED, 0, &ignored) == -1) {
		if (buf_length(&sub->conn->out) > 0) {
			sub->skipped++;
			return (false);
		}
		out.limit = OVER_QUOTA_BYTES;
	}
	rpc_notification(&out, "session.reading", sub->cs->id);
	if (sub->skipped > 0)
		jw_number(&out, "skipped", sub->skipped);
	exited = reading_write(&out, sub->cs, sub->conn, sub->options);
	rpc_notification_end(&out);
	sent = buf_reserve(&out, 1);
	sub->skipped = sent ? 0 : sub->skipped + 1;
	conn_notify(sub->conn, &out);
	return (exited && sent);
}

/* Returns whether the target has exited. */
static bool
deliver(struct subscription *sub)
{
	return (sub->snapshot != NULL ?
		snapshot_refresh(sub->snapshot, sub->cs) :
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

	if (sub->snapshot == NULL) {
		rpc_notification(&out, "session.ended", sub->cs->id);
		jw_string(&out, "reason", reasons[status]);
		rpc_notification_end(&out);
		conn_notify(sub->conn, &out);
	}
	drop(sub, status);
}

static void
tick(void *arg)
{
	struct subscription *sub = arg;
	struct session *session = sub->cs->session;

	/* The reader of a restricted session may have left the group. */
	if (!registry_may_read(sub->cs, sub->conn)) {
		end(sub, SNAPSHOT_CLOSED);
		return;
	}
	if (sub->snapshot == NULL && conn_congested(sub->conn)) {
		sub->skipped++;
	} else if (session->running &&
	    !session_prefetch(session, &sub->prefetch)) {
		job_queue(&sub->job, sub->conn->user);
		return;
	} else if (deliver(sub)) {
		end(sub, SNAPSHOT_EXITED);
		return;
	}
	sub->prefetch = (struct prefetch){ 0 };
	session_end_prefetch(session);
}

static void
on_timer(int fd, short what, void *arg)
{
	struct subscription *sub = arg;

	(void)fd, (void)what;
	sub->skipped += sub->job.user != NULL;
	job_queue(&sub->job, sub->conn->user);
}

static struct subscription *
find(const struct client_session *cs, const struct conn *conn)
{
	struct subscription *sub;

	LIST_FOREACH(sub, &cs->subscriptions, in_session)
		if (sub->conn == conn && sub->snapshot == NULL)
			break;
	return (sub);
}

static struct subscription *
create(struct client_session *cs, struct conn *conn, struct fault *fault)
{
	struct subscription *sub;

	if (quota_check(conn->user, QUOTA_SUBSCRIPTIONS, 1, fault) == -1)
		return (NULL);
	if ((sub = calloc(1, sizeof(*sub))) == NULL ||
	    (sub->timer = event_new(
		 conn->base, -1, EV_PERSIST, on_timer, sub)) == NULL) {
		free(sub);
		(void)fail_memory(fault);
		return (NULL);
	}
	sub->cs = cs;
	sub->conn = conn;
	sub->job = (struct job){ .run = tick, .arg = sub };
	LIST_INSERT_HEAD(&cs->subscriptions, sub, in_session);
	LIST_INSERT_HEAD(&conn->subscriptions, sub, in_conn);
	quota_charge(conn->user, QUOTA_SUBSCRIPTIONS, 1);
	return (sub);
}

/* Drops the subscription if it fails. */
static int
arm(struct subscription *sub, uint64_t ms, struct fault *fault)
{
	struct timeval interval = { (time_t)(ms / 1000),
		(suseconds_t)(ms % 1000 * 1000) };

	if (event_add(sub->timer, &interval) == 0)
		return (0);
	drop(sub, SNAPSHOT_DROPPED);
	return (fail_memory(fault));
}

int
subscription_open(struct client_session *cs, struct conn *conn, uint64_t ms,
    struct reading_options options, struct fault *fault)
{
	struct subscription *sub = find(cs, conn);

	if (sub == NULL && (sub = create(cs, conn, fault)) == NULL)
		return (-1);
	sub->options = options;
	return (arm(sub, ms, fault));
}

void
subscription_close(struct client_session *cs, struct conn *conn)
{
	struct subscription *sub = find(cs, conn);

	if (sub != NULL)
		drop(sub, SNAPSHOT_DROPPED);
}

uint64_t
subscription_open_snapshot(struct client_session *cs, struct conn *conn,
    uint64_t ms, struct fault *fault)
{
	struct subscription *sub;

	if (fd_list_check_empty(&conn->outgoing_fds, fault) == -1 ||
	    (sub = create(cs, conn, fault)) == NULL ||
	    arm(sub, ms, fault) == -1)
		return (0);
	sub->snapshot = snapshot_open(cs, conn, ms * NS_PER_MS, fault);
	if (sub->snapshot != NULL)
		return (sub->snapshot->id);
	drop(sub, SNAPSHOT_DROPPED);
	return (0);
}

void
subscription_close_snapshot(struct conn *conn, uint64_t id)
{
	struct subscription *sub;

	LIST_FOREACH(sub, &conn->subscriptions, in_conn)
		if (sub->snapshot != NULL && sub->snapshot->id == id)
			break;
	if (sub != NULL)
		drop(sub, SNAPSHOT_DROPPED);
}

void
subscription_end_all(struct client_session *cs, bool shutdown)
{
	struct subscription *sub, *next;

	LIST_FOREACH_SAFE(sub, &cs->subscriptions, in_session, next) {
		if (registry_may_read(cs, sub->conn))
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

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads a client's requests, sends its output, and applies back-pressure when
 * the client does not keep up.
 */

#include <sys/param.h>
#include <sys/socket.h>

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "access/access.h"
#include "base/log.h"
#include "proto/value.h"
#include "rpc/conn.h"
#include "rpc/rpc.h"

/* A connection's requests wait while it has this much output unsent. */
#define BACKLOG_MAX (32 * 1024)
#define REFUSAL_MAX (4 * FAULT_MESSAGE_MAX)
#define READ_MIN 512
#define READ_MAX 4096

/* At shutdown, clients get a second to read, if no pause lasts a quarter. */
#define LINGER_STEP_MS 2
#define LINGER_STEPS 500
#define LINGER_IDLE_STEPS 125

/* All connections, the newest first. */
static LIST_HEAD(, conn) conns = LIST_HEAD_INITIALIZER(conns);
static bool first_closed;

static size_t
unsent(const struct conn *conn)
{
	return (buf_length(&conn->out) + buf_length(&conn->held));
}

/* Records are not among the buffered bytes: the rings have paid for them. */
static void
update_charge(struct conn *conn)
{
	size_t held =
	    buf_length(&conn->in) + unsent(conn) + rpc_held_bytes(conn);

	conn->streamed = MIN(conn->streamed, unsent(conn));
	held -= conn->streamed;
	if (conn->streamed == 0) {
		quota_refund(conn->user, QUOTA_RINGS, conn->closed_ring_bytes);
		conn->closed_ring_bytes = 0;
	}
	quota_refund(conn->user, QUOTA_BUFFERED, conn->charged);
	quota_charge(conn->user, QUOTA_BUFFERED, held);
	conn->charged = held;
}

static void
conn_free(struct conn *conn)
{
	struct event *events[] = { conn->readable, conn->writable,
		conn->timer };

	for (size_t i = 0; i < nitems(events); i++)
		if (events[i] != NULL)
			event_free(events[i]);
	peer_free(&conn->peer);
	free(conn);
}

static void
conn_close(struct conn *conn)
{
	int fd = conn->fd;

	conn->hung_up = true;
	rpc_cancel(conn);
	rpc_hooks.disconnect(conn);
	assert(LIST_EMPTY(&conn->sessions) && conn->ring_bytes == 0);
	job_cancel(&conn->job);
	fd_list_clear(&conn->outgoing_fds);
	buf_clear(&conn->in);
	buf_clear(&conn->out);
	buf_clear(&conn->held);
	quota_refund(conn->user, QUOTA_BUFFERED, conn->charged);
	quota_refund(conn->user, QUOTA_RINGS, conn->closed_ring_bytes);
	quota_refund(conn->user, QUOTA_CONNECTIONS, 1);
	log_debug("uid %u disconnected from descriptor %d",
	    (unsigned)conn->peer.uid, fd);
	user_release(conn->user);
	if (LIST_NEXT(conn, link) == NULL)
		first_closed = true;
	LIST_REMOVE(conn, link);
	conn_free(conn);
	close(fd);
}

/* Puts off work that cannot be done now, and would spin if tried at once. */
static void
retry_later(struct conn *conn)
{
	static const struct timeval pause = { 0, 10000 };

	conn->out.failed |= evtimer_add(conn->timer, &pause) == -1;
}

/*
 * Returns how many bytes need not be kept.  Output for a client that has hung
 * up is discarded, so that the requests it sent before that are still carried
 * out.
 */
static size_t
transmit(struct conn *conn, const struct buf *buf)
{
	size_t done = 0, len = buf_length(buf);

	while (done < len && !conn->hung_up) {
		ssize_t sent = fd_list_send(&conn->outgoing_fds, conn->fd,
		    buf_bytes(buf) + done, len - done);

		if (sent > 0) {
			done += (size_t)sent;
		} else if (errno == EAGAIN || fault_is_shortage(errno)) {
			if (errno != EAGAIN ||
			    event_add(conn->writable, NULL) == -1)
				retry_later(conn);
			return (done);
		} else if (errno != EINTR) {
			conn->hung_up = true;
		}
	}
	return (len);
}

static void
flush(struct conn *conn)
{
	if (buf_length(&conn->out) > 0 && !conn->out.failed)
		buf_consume(&conn->out, transmit(conn, &conn->out));
	update_charge(conn);
}

void
conn_send(struct conn *conn, struct buf *message)
{
	if (buf_length(&conn->out) == 0 && !conn->out.failed &&
	    !message->failed)
		message->start += transmit(conn, message);
	buf_move(&conn->out, message);
}

static bool
is_behind(const struct conn *conn)
{
	return (buf_length(&conn->out) >= conn->streamed + BACKLOG_MAX);
}

bool
conn_congested(const struct conn *conn)
{
	return (is_behind(conn) || conn->batch.requests != NULL);
}

void
conn_notify(struct conn *conn, struct buf *message)
{
	buf_text(message, "\n");
	if (message->failed)
		buf_clear(message);
	else if (conn->batch.requests != NULL)
		buf_move(&conn->held, message);
	else
		conn_send(conn, message);
	flush(conn);
	if (conn->out.failed || conn->held.failed || !conn->needs_input)
		job_queue(&conn->job, conn->user);
}

/*
 * A client could not tell that records were missing, so it is disconnected if
 * they cannot be stored.
 */
void
conn_stream(struct conn *conn, struct buf *message)
{
	conn->out.failed |= !buf_reserve(message, 1);
	conn->streamed += buf_length(message);
	conn_notify(conn, message);
}

void
conn_add_stream(struct conn *conn, size_t ring_bytes)
{
	quota_charge(conn->user, QUOTA_RINGS, ring_bytes);
	conn->ring_bytes += ring_bytes;
}

void
conn_remove_stream(struct conn *conn, size_t ring_bytes)
{
	conn->ring_bytes -= ring_bytes;
	if (conn->streamed > 0)
		conn->closed_ring_bytes += ring_bytes;
	else
		quota_refund(conn->user, QUOTA_RINGS, ring_bytes);
}

static bool
is_disconnected(const struct conn *conn)
{
	struct pollfd state = { .fd = conn->fd, .events = POLLOUT };

	return (conn->hung_up ||
	    (poll(&state, 1, 0) == 1 && (state.revents & POLLHUP) != 0));
}

/* A client that has only shut its sending side still gets its readings. */
static bool
is_finished(struct conn *conn)
{
	static const struct timeval second = { 1, 0 };

	if (!conn->at_end || !conn->needs_input || buf_length(&conn->out) > 0)
		return (false);
	return ((LIST_EMPTY(&conn->subscriptions) && conn->ring_bytes == 0) ||
	    is_disconnected(conn) || evtimer_add(conn->timer, &second) == -1);
}

static int
take_line(struct conn *conn, struct fault *fault)
{
	ssize_t len = frame_next(&conn->frame, &conn->in, conn->at_end, fault);
	int result;

	conn->needs_input = len == 0;
	if (len == 0 && buf_length(&conn->in) > READ_MAX &&
	    quota_check(conn->user, QUOTA_BUFFERED, 0, fault) == -1) {
		frame_skip(&conn->frame, &conn->in);
		return (-1);
	}
	if (len <= 0)
		return ((int)len);
	result = rpc_line(conn, buf_bytes(&conn->in), (size_t)len, fault);
	buf_consume(&conn->in, (size_t)len);
	return (result);
}

static void
take_request(struct conn *conn)
{
	char room[REFUSAL_MAX];
	struct buf reply = BUF_IN(room);
	struct fault fault;

	if (rpc_is_busy(conn)) {
		rpc_continue(conn);
	} else if (take_line(conn, &fault) == -1) {
		rpc_refuse(&reply, &fault);
		conn_send(conn, &reply);
	}
}

/* A long request is finished even if the client has stopped reading. */
static bool
can_work(const struct conn *conn)
{
	return (!is_behind(conn) || conn->unfinished != NULL);
}

/* Serves only one request, so that a user's connections take turns too. */
static void
serve(void *arg)
{
	struct conn *conn = arg;

	if (can_work(conn))
		take_request(conn);
	if (!rpc_is_busy(conn))
		conn->needs_input |= buf_length(&conn->in) == 0;
	if (conn->batch.requests == NULL)
		conn_send(conn, &conn->held);
	flush(conn);
	if (conn->needs_input && !conn->at_end &&
	    event_add(conn->readable, NULL) == -1)
		retry_later(conn);
	if (conn->out.failed || conn->held.failed) {
		log_warn("out of memory; dropping a client of uid %u",
		    (unsigned)conn->peer.uid);
		conn_close(conn);
	} else if (is_finished(conn)) {
		conn_close(conn);
	} else if (!conn->needs_input && can_work(conn)) {
		job_queue(&conn->job, conn->user);
	}
}

/* Makes room before it reads, as bytes that were read cannot be put back. */
static ssize_t
receive(struct conn *conn)
{
	struct buf *in = &conn->in;
	size_t room = MIN(MAX(buf_length(in), READ_MIN), READ_MAX);
	ssize_t len;

	if (!buf_try(in, room)) {
		errno = ENOMEM;
		return (-1);
	}
	len = recv(conn->fd, in->data + in->end,
	    MIN(in->size - in->end, READ_MAX), MSG_DONTWAIT);
	if (len > 0)
		in->end += (size_t)len;
	else if (buf_length(in) == 0)
		buf_clear(in);
	return (len);
}

static void
on_readable(int fd, short what, void *arg)
{
	struct conn *conn = arg;
	ssize_t len;

	(void)fd, (void)what;
	if (!conn->needs_input) {
		event_del(conn->readable);
		return;
	}
	if ((len = receive(conn)) == -1 && (errno == EAGAIN || errno == EINTR))
		return;
	if (len == -1 && fault_is_shortage(errno)) {
		event_del(conn->readable);
		retry_later(conn);
		if (!conn->out.failed)
			return;
	} else if (len <= 0) {
		conn->at_end = true;
		event_del(conn->readable);
	}
	update_charge(conn);
	conn->needs_input = false;
	job_queue(&conn->job, conn->user);
}

static void
on_wake(int fd, short what, void *arg)
{
	struct conn *conn = arg;

	(void)fd, (void)what;
	job_queue(&conn->job, conn->user);
}

static int
admit(struct conn *conn, struct fault *fault)
{
	if (peer_identify(&conn->peer, conn->fd) == -1)
		return (fail(fault, FAULT_INTERNAL,
		    "cannot tell who is connecting: %s", strerror(errno)));
	if (access_admit(&conn->peer, fault) == -1)
		return (-1);
	if ((conn->user = user_hold(access_user(&conn->peer))) == NULL)
		return (fail_memory(fault));
	if (quota_admit(conn->user, conn->fd, fault) == 0)
		return (0);
	user_release(conn->user);
	return (-1);
}

static void
send_refusal(int fd, const struct fault *fault)
{
	char room[REFUSAL_MAX];
	struct buf reply = BUF_IN(room);

	log_debug("turning a client away: %s", fault->message);
	rpc_refuse(&reply, fault);
	if (!reply.failed)
		send(fd, buf_bytes(&reply), buf_length(&reply),
		    MSG_NOSIGNAL | MSG_DONTWAIT);
	buf_clear(&reply);
}

static int
prepare(struct conn *conn, struct event_base *base, int fd, struct fault *fault)
{
	conn->fd = fd;
	conn->base = base;
	conn->needs_input = true;
	conn->job = (struct job){ .run = serve, .arg = conn };
	conn->readable =
	    event_new(base, fd, EV_READ | EV_PERSIST, on_readable, conn);
	conn->writable = event_new(base, fd, EV_WRITE, on_wake, conn);
	conn->timer = evtimer_new(base, on_wake, conn);
	if (conn->readable == NULL || conn->writable == NULL ||
	    conn->timer == NULL || event_add(conn->readable, NULL) == -1)
		return (fail_memory(fault));
	return (admit(conn, fault));
}

int
conn_open(struct event_base *base, int fd)
{
	struct conn *conn = calloc(1, sizeof(*conn));
	struct fault fault;

	if ((conn != NULL ? prepare(conn, base, fd, &fault) :
			    fail_memory(&fault)) == -1) {
		send_refusal(fd, &fault);
		if (conn != NULL)
			conn_free(conn);
		close(fd);
		return (-1);
	}
	LIST_INSERT_HEAD(&conns, conn, link);
	quota_charge(conn->user, QUOTA_CONNECTIONS, 1);
	log_debug(
	    "uid %u connected on descriptor %d", (unsigned)conn->peer.uid, fd);
	return (0);
}

/* Returns how many bytes the clients have not taken. */
static size_t
flush_all(void)
{
	struct conn *conn;
	size_t left = 0;

	LIST_FOREACH(conn, &conns, link) {
		flush(conn);
		left += conn->out.failed ? 0 : buf_length(&conn->out);
	}
	return (left);
}

/* The last records and readings can be more than a socket holds. */
static void
linger(void)
{
	size_t left = flush_all();

	for (int step = 0, idle = 0;
	     left > 0 && step < LINGER_STEPS && idle < LINGER_IDLE_STEPS;
	     step++) {
		size_t before = left;

		poll(NULL, 0, LINGER_STEP_MS);
		left = flush_all();
		idle = left < before ? 0 : idle + 1;
	}
}

void
conn_close_all(void)
{
	struct conn *conn, *next;

	linger();
	LIST_FOREACH_SAFE(conn, &conns, link, next)
		conn_close(conn);
}

bool
conn_first_is_open(void)
{
	return (!first_closed);
}

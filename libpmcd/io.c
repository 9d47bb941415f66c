/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Runs a connection's I/O loop, and routes each message to the request that it
 * answers or to the inbox.
 */

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "libpmcd/io.h"
#include "proto/clock.h"

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define NEVER INT64_MAX

/* Readings are cumulative, so a caller that lags loses the oldest. */
#define INBOX_READINGS_MAX 1024

static int
ms_until(int64_t deadline)
{
	int64_t left;

	if (deadline == NEVER)
		return (-1);
	left = deadline - (int64_t)proto_clock_ns(CLOCK_MONOTONIC);
	return (left > 0 ? (int)((left + NS_PER_MS - 1) / NS_PER_MS) : 0);
}

/* The first cause is the one that is kept. */
static void
mark_broken(struct pmcd *pmcd, int number)
{
	if (pmcd->broken.number != 0)
		return;
	if (number == EPROTO)
		libpmcd_error_format(&pmcd->broken, number, "protocol",
		    "the socket's other end does not speak pmcd's protocol");
	else if (number == ECONNRESET)
		libpmcd_error_format(&pmcd->broken, number, "connection",
		    "pmcd closed the connection");
	else
		libpmcd_error_format(&pmcd->broken, number, "connection",
		    "lost the connection to pmcd: %s", strerror(number));
	pthread_cond_broadcast(&pmcd->progress);
}

static bool
is_reading(const struct pmcd_message *message)
{
	const char *method = pmcd_message_method(message);

	return (method != NULL && strcmp(method, "session.reading") == 0);
}

void
libpmcd_inbox_remove(struct pmcd *pmcd, struct pmcd_message *message)
{
	TAILQ_REMOVE(&pmcd->inbox, message, link);
	pmcd->readings -= is_reading(message);
}

static void
inbox_add(struct pmcd *pmcd, struct pmcd_message *message)
{
	struct pmcd_message *oldest;

	TAILQ_INSERT_TAIL(&pmcd->inbox, message, link);
	pmcd->readings += is_reading(message);
	if (pmcd->readings <= INBOX_READINGS_MAX)
		return;
	TAILQ_FOREACH(oldest, &pmcd->inbox, link)
		if (is_reading(oldest)) {
			libpmcd_inbox_remove(pmcd, oldest);
			pmcd_message_free(oldest);
			return;
		}
}

/* This cannot wait for the caller, as records may follow the reply at once. */
static void
update_copy_rings(struct pmcd *pmcd, const struct request *request,
    struct pmcd_message *reply)
{
	if (request->maps_copies && reply->error == NULL &&
	    libpmcd_copies_map(&pmcd->copy_rings, pmcd_message_session(reply),
		&pmcd->stream.passed) == -1)
		reply->map_error = errno;
	if (request->closes != 0)
		libpmcd_copies_unmap(&pmcd->copy_rings, request->closes);
}

/*
 * An error with a null id answers a request that the daemon could not parse,
 * or, with no request waiting, says why it turns the connection away.
 */
static void
deliver_reply(struct pmcd *pmcd, struct pmcd_message *message)
{
	struct request *request = TAILQ_FIRST(&pmcd->requests);
	bool anonymous = message->id == 0 && message->error != NULL;

	if (request == NULL || (!anonymous && message->id != request->id)) {
		if (anonymous)
			libpmcd_error_decode(&pmcd->broken, message->error);
		mark_broken(pmcd, EPROTO);
		pmcd_message_free(message);
		return;
	}
	message->id = request->id;
	update_copy_rings(pmcd, request, message);
	if (request->abandoned)
		pmcd_message_free(message);
	else if (request->reply != NULL)
		*request->reply = message;
	else
		inbox_add(pmcd, message);
	TAILQ_REMOVE(&pmcd->requests, request, link);
	free(request);
}

static struct pmcd_message *
parse(const struct pmcd *pmcd, const char *line, size_t len)
{
	const struct request *due = TAILQ_FIRST(&pmcd->requests);

	return (due != NULL && due->as_text ? libpmcd_message_skim(line, len) :
					      libpmcd_message_parse(line, len));
}

static void
deliver_notification(struct pmcd *pmcd, struct pmcd_message *message)
{
	if (libpmcd_copies_take(
		&pmcd->copy_rings, &message->records, &pmcd->stream) == 0) {
		inbox_add(pmcd, message);
		return;
	}
	mark_broken(pmcd, errno);
	pmcd_message_free(message);
}

static void
take_input(struct pmcd *pmcd)
{
	struct pmcd_message *message;
	const char *line;
	size_t len;

	if (libpmcd_stream_fill(&pmcd->stream) == -1)
		mark_broken(pmcd, errno);
	while (pmcd->broken.number == 0 &&
	    (line = libpmcd_stream_line(&pmcd->stream, &len)) != NULL) {
		if (strspn(line, " \t\r") == len)
			continue;
		if ((message = parse(pmcd, line, len)) == NULL)
			mark_broken(pmcd, errno);
		else if (message->method != NULL)
			deliver_notification(pmcd, message);
		else
			deliver_reply(pmcd, message);
	}
	/* Taking stack copies may have queued a session.release. */
	libpmcd_io_flush(pmcd);
}

static void
await_socket(struct pmcd *pmcd, int64_t deadline)
{
	struct pollfd pfd = { .fd = pmcd->stream.fd, .events = POLLIN };
	int ms = ms_until(deadline), number = 0;

	if (ms == 0)
		return;
	if (libpmcd_stream_unsent(&pmcd->stream))
		pfd.events |= POLLOUT;
	pthread_mutex_unlock(&pmcd->lock);
	if (poll(&pfd, 1, ms) == -1 && errno != EINTR)
		number = errno;
	pthread_mutex_lock(&pmcd->lock);
	if (number != 0)
		mark_broken(pmcd, number);
}

static void
await_reader(struct pmcd *pmcd, int64_t deadline)
{
	struct timespec ts = { deadline / NS_PER_S, deadline % NS_PER_S };

	if (deadline == NEVER)
		pthread_cond_wait(&pmcd->progress, &pmcd->lock);
	else
		pthread_cond_timedwait(&pmcd->progress, &pmcd->lock, &ts);
}

void
libpmcd_io_flush(struct pmcd *pmcd)
{
	if (libpmcd_stream_flush(&pmcd->stream) == -1)
		mark_broken(pmcd, errno);
}

void
libpmcd_io_wait(struct pmcd *pmcd, struct pmcd_message *const *awaited, int ms)
{
	int64_t deadline = NEVER;

	if (ms >= 0)
		deadline =
		    (int64_t)proto_clock_ns(CLOCK_MONOTONIC) + ms * NS_PER_MS;

	do {
		libpmcd_io_flush(pmcd);
		if (*awaited != NULL || pmcd->broken.number != 0)
			return;
		if (!pmcd->has_reader) {
			pmcd->has_reader = true;
			await_socket(pmcd, deadline);
			take_input(pmcd);
			pmcd->has_reader = false;
			pthread_cond_broadcast(&pmcd->progress);
		} else if (libpmcd_stream_unsent(&pmcd->stream))
			/* The reader may not know that there is output. */
			await_socket(pmcd, deadline);
		else
			await_reader(pmcd, deadline);
	} while (ms_until(deadline) != 0);
}

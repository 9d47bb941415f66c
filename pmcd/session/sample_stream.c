/* SPDX-License-Identifier: BSD-2-Clause */

#include <event2/event.h>
#include <stdlib.h>

#include "os/process_scan.h"
#include "os/machine.h"
#include "access/access.h"
#include "session/record_json.h"
#include "session/sample_stream.h"

/* On each CPU, and powers of two. */
#define RING_BYTES_MAX ((size_t)2 << 20)
#define RING_BYTES_MIN ((size_t)128 << 10)

#define BATCH_BYTES ((size_t)64 << 10)
#define RECORD_BYTES ((size_t)16 << 10) /* a path, with every byte escaped */
#define INTERVAL_US 50000

/* About a turn's worth of each. */
#define RECORDS_AT_ONCE 1024
#define ELDERS_AT_ONCE 4

/* Enough for one process with as many mappings as the kernel usually allows. */
#define SPARE_BYTES ((size_t)8 << 20)

/*
 * Records may fill a third of the user's allowance of unread output, and all
 * but samples another third.  The rest is for replies.  Root is held to the
 * same, as it too can stop reading.
 */
#define THIRD (config.quotas[QUOTA_BUFFERED] / 3)

static void
measure_room(struct stream *stream)
{
	uint64_t used = stream->conn->user->used[QUOTA_BUFFERED];

	stream->room = used < 2 * THIRD ? 2 * THIRD - used : 0;
}

static void
send_batch(struct stream *stream)
{
	if (buf_length(&stream->batch) == 0 && !stream->batch.failed)
		return;
	buf_text(&stream->batch, "]}}");
	conn_stream(stream->conn, &stream->batch);
	measure_room(stream);
}

/* A record can be published just after a later one on another CPU was taken. */
static void
add_record(struct stream *stream, struct record *record)
{
	struct buf *batch = &stream->batch;

	if (record->time_ns < stream->time_ns)
		record->time_ns = stream->time_ns;
	stream->time_ns = record->time_ns;
	if (buf_length(batch) > 0) {
		buf_text(batch, ",");
	} else {
		buf_text(batch,
		    "{\"jsonrpc\":\"2.0\",\"method\":\"" PROTO_RECORDS
		    "\",\"params\":{\"session\":");
		buf_number(batch, stream->session);
		buf_text(batch, ",\"records\":[");
	}
	record_write(batch, record);
	if (buf_length(batch) >= BATCH_BYTES || buf_length(batch) >= THIRD / 2)
		send_batch(stream);
}

static bool
has_room(const struct stream *stream, bool sample)
{
	return (
	    stream->room > buf_length(&stream->batch) + (sample ? THIRD : 0));
}

/* A record for which there is no memory is lost like any other. */
static bool
has_memory(struct stream *stream)
{
	return (buf_try(&stream->batch, RECORD_BYTES));
}

static void
emit(struct record *record, void *arg)
{
	struct stream *stream = arg;
	bool hit = record->kind == PROTO_RECORD_CALL ||
	    record->kind == PROTO_RECORD_RETURN;
	bool sample = record->kind == PROTO_RECORD_SAMPLE || hit;
	struct sample_event *sample_event =
	    hit ? &stream->sample_events[0] : record->sample_event;
	bool throttle = record->kind == PROTO_RECORD_THROTTLE;
	bool fits = has_room(stream, sample || throttle) && has_memory(stream);

	if (fits)
		add_record(stream, record);
	if (throttle)
		sample_event->throttled++;
	else if (sample)
		++*(fits ? &sample_event->delivered : &sample_event->lost);
	else if (!fits)
		stream->sampler.sideband.lost++;
}

static void
tell_loss(struct stream *stream, struct sample_event *sample_event)
{
	struct record record;

	if (sample_event->told == sample_event->lost || !has_memory(stream))
		return;
	record = (struct record){ .kind = PROTO_RECORD_LOST,
		.cpu = -1,
		.task = { -1, -1 },
		.sample_event = sample_event,
		.count = sample_event->lost - sample_event->told };
	sample_event->told = sample_event->lost;
	add_record(stream, &record);
}

static void
pass(struct record *record, void *arg)
{
	sieve_pass(arg, record);
}

/* Returns whether it caught up. */
static bool
pump(struct stream *stream, bool thorough)
{
	struct sampler *sampler = &stream->sampler;
	uint64_t lost, until;
	bool done;

	measure_room(stream);
	stream->sieve.spare = SPARE_BYTES;
	for (int i = 0; stream->nelders > 0 && (thorough || i < ELDERS_AT_ONCE);
	     i++)
		sieve_introduce(
		    &stream->sieve, stream->elders[--stream->nelders]);
	lost = sampler->sideband.lost;
	until = machine_now();
	sampler_begin(sampler, thorough);
	/* What went missing may have been a setuid exec, or a mapping. */
	if (sampler->sideband.lost != lost)
		sieve_forget(&stream->sieve);
	done = sampler_drain(sampler, until,
	    thorough ? SIZE_MAX : RECORDS_AT_ONCE, pass, &stream->sieve);
	if (stream->sieve.spare == 0)
		sampler->sideband.lost++;
	if (thorough || has_room(stream, true)) {
		tell_loss(stream, &sampler->sideband);
		for (unsigned i = 0; i < sampler->nsample_events; i++)
			tell_loss(stream, &sampler->sample_events[i]);
	}
	send_batch(stream);
	return (done && stream->nelders == 0);
}

void
stream_flush(struct stream *stream)
{
	pump(stream, true);
}

/* The tasks that are known by then stay shown, until their exit records. */
void
stream_distrust(struct stream *stream)
{
	if (stream->sieve.all_users || stream->sieve.mixed)
		return;
	stream_flush(stream);
	stream->sieve.mixed = true;
}

static void
wake(void *arg)
{
	struct stream *stream = arg;

	if (stream->session != 0)
		job_queue(&stream->job, &stream->conn->user->turn);
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what;
	wake(arg);
}

static void
run(void *arg)
{
	if (!pump(arg, false))
		wake(arg);
}

/* The rings shrink as the user nears the limit, so that more sessions fit. */
static size_t
ring_bytes(const struct user *user)
{
	uint64_t limit = user_limit(user, QUOTA_RINGS),
		 used = user->used[QUOTA_RINGS];
	size_t size = RING_BYTES_MAX;

	while (size > RING_BYTES_MIN && used + 2 * size > limit)
		size /= 2;
	return (size);
}

struct stream *
stream_new(struct conn *conn, unsigned nsample_events, struct fault *fault)
{
	static const struct timeval interval = { 0, INTERVAL_US };
	size_t size = ring_bytes(conn->user);
	struct stream *stream;

	if (user_may_take(conn->user, QUOTA_RINGS, size, fault) == -1)
		return (NULL);
	stream = calloc(
	    1, sizeof(*stream) + nsample_events * sizeof(struct sample_event));
	if (stream == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	stream->conn = conn;
	stream->job = (struct job){ .run = run, .arg = stream };
	stream->time_ns = machine_now();
	stream->sampler =
	    (struct sampler){ .kernel = access_has(&conn->peer, RIGHT_KERNEL),
		    .prompt = conn->peer.pid_depth > 0,
		    .ring_bytes = size,
		    .wake = wake,
		    .arg = stream,
		    .sideband = { .sampler = &stream->sampler, .index = -1 },
		    .nsample_events = nsample_events,
		    .sample_events = stream->sample_events };
	conn->user->used[QUOTA_RINGS] += size;
	conn->streams++;
	stream->timer = event_new(conn->base, -1, EV_PERSIST, on_timer, stream);
	if (stream->timer != NULL && event_add(stream->timer, &interval) == 0)
		return (stream);
	stream_free(stream);
	(void)fail_memory(fault);
	return (NULL);
}

void
stream_free(struct stream *stream)
{
	if (stream == NULL)
		return;
	sampler_clear(&stream->sampler);
	sieve_forget(&stream->sieve);
	job_cancel(&stream->job);
	if (stream->timer != NULL)
		event_free(stream->timer);
	stream->conn->user->used[QUOTA_RINGS] -= stream->sampler.ring_bytes;
	stream->conn->streams--;
	free(stream->elders);
	free(stream);
}

/* An elder that this misses is still introduced, at its first record. */
void
stream_start(
    struct stream *stream, uint64_t session, const struct target *target)
{
	const struct peer *peer = &stream->conn->peer;
	const struct tasks *tasks = target->tasks;

	stream->session = session;
	stream->sieve = (struct sieve){ .peer = peer,
		.kernel = stream->sampler.kernel,
		.all_users = access_has(peer, RIGHT_ALL_USERS),
		.mixed = tasks == NULL,
		.emit = emit,
		.arg = stream };
	if (tasks == NULL)
		process_scan_processes(&stream->elders, &stream->nelders);
	else if ((stream->elders =
			 calloc(tasks->count + 1, sizeof(struct task))) != NULL)
		for (size_t i = tasks->count; i-- > 0;)
			stream->elders[stream->nelders++] = tasks->list[i];
	wake(stream);
}

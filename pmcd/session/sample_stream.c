/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Drains a sampler's records through the filter, and sends them to the client
 * in batches.
 */

#include <event2/event.h>
#include <stdlib.h>

#include "access/access.h"
#include "events/period.h"
#include "os/machine.h"
#include "os/process_scan.h"
#include "os/task_cgroup.h"
#include "rpc/rpc.h"
#include "session/record_json.h"
#include "session/sample_budget.h"
#include "session/sample_stream.h"
#include "source/backend.h"

#define BATCH_BYTES ((size_t)64 << 10)
#define RECORD_BYTES ((size_t)16 << 10) /* a path, with every byte escaped */
#define INTERVAL_US 50000

/* Each of these is about as much work as fits in one turn. */
#define RECORDS_AT_ONCE 1024
#define TASKS_AT_ONCE 4

/* Enough for one process with as many mappings as the kernel usually allows. */
#define SPARE_BYTES ((size_t)8 << 20)

static const struct timeval interval = { 0, INTERVAL_US };

static void
send_batch(struct sample_stream *stream)
{
	if (buf_length(&stream->batch) == 0 && !stream->batch.failed)
		return;
	jw_array_end(&stream->batch);
	rpc_notification_end(&stream->batch);
	conn_stream(stream->conn, &stream->batch);
}

/*
 * Keeps times from going backwards: a record can be published just after a
 * later one was taken from another CPU.
 */
static void
add_record(struct sample_stream *stream, struct record *record)
{
	struct buf *batch = &stream->batch;

	if (record->time_ns < stream->time_ns)
		record->time_ns = stream->time_ns;
	stream->time_ns = record->time_ns;
	if (buf_length(batch) == 0) {
		rpc_notification(batch, PROTO_RECORDS, stream->session);
		jw_array(batch, "records");
	}
	record_write(batch, record);
	if (buf_length(batch) >= BATCH_BYTES ||
	    buf_length(batch) >= budget_unread_bytes(stream->conn) / 2)
		send_batch(stream);
}

static bool
has_room(const struct sample_stream *stream, bool sample)
{
	return (stream->conn->streamed + buf_length(&stream->batch) <
	    (sample ? 1 : 2) * budget_unread_bytes(stream->conn));
}

/* A record for which there is no memory is lost like any other. */
static bool
has_memory(struct sample_stream *stream)
{
	return (buf_try(&stream->batch, RECORD_BYTES));
}

static void
emit(struct record *record, void *arg)
{
	struct sample_stream *stream = arg;
	bool kprobe = record->kind == PROTO_RECORD_CALL ||
	    record->kind == PROTO_RECORD_RETURN;
	bool sample = record->kind == PROTO_RECORD_SAMPLE || kprobe;
	bool switched = record->kind == PROTO_RECORD_SWITCH_OUT ||
	    record->kind == PROTO_RECORD_SWITCH_IN;
	struct sample_event *sample_event =
	    kprobe ? &stream->sample_events[0] : record->sample_event;
	bool throttle = record->kind == PROTO_RECORD_THROTTLE;
	bool fits = has_room(stream, sample || throttle || switched) &&
	    has_memory(stream);

	stream->filter.dropped = !fits;
	if (fits && record->copy != NULL)
		record->place = copy_ring_put(&stream->copies, record->copy);
	if (fits)
		add_record(stream, record);
	if (throttle)
		sample_event->throttled++;
	else if (sample)
		++*(fits ? &sample_event->delivered : &sample_event->lost);
	else if (!fits)
		(switched ? sample_event : &stream->sampler.sideband)->lost++;
}

static void
report_loss(struct sample_stream *stream, struct sample_event *sample_event)
{
	struct record record;

	if (sample_event->reported_lost == sample_event->lost ||
	    !has_memory(stream))
		return;
	record = (struct record){ .kind = PROTO_RECORD_LOST,
		.cpu = -1,
		.task = { -1, -1 },
		.sample_event = sample_event,
		.count = sample_event->lost - sample_event->reported_lost };
	sample_event->reported_lost = sample_event->lost;
	add_record(stream, &record);
}

static void
pass(struct record *record, void *arg)
{
	struct sample_stream *stream = arg;

	if (record->kind != PROTO_RECORD_SAMPLE ||
	    record->time_ns >= stream->checked_from)
		filter_record(&stream->filter, record);
}

/* Returns whether it caught up. */
static bool
drain(struct sample_stream *stream, bool thorough)
{
	struct sampler *sampler = &stream->sampler;
	uint64_t lost, until;
	bool done;

	stream->filter.spare = SPARE_BYTES;
	for (int i = 0;
	     stream->nexisting > 0 && (thorough || i < TASKS_AT_ONCE); i++)
		filter_describe_task(
		    &stream->filter, stream->existing[--stream->nexisting]);
	lost = sampler->sideband.lost;
	until = stream->filter.now = machine_now();
	sampler_begin(sampler, thorough);
	/* A lost record may have been a setuid exec, or a mapping. */
	if (sampler->sideband.lost != lost)
		filter_forget_tasks(&stream->filter);
	done = sampler_drain(sampler, until,
	    thorough ? SIZE_MAX : RECORDS_AT_ONCE, pass, stream);
	if (stream->filter.spare == 0)
		sampler->sideband.lost++;
	if (thorough || has_room(stream, true)) {
		report_loss(stream, &sampler->sideband);
		for (unsigned i = 0; i < sampler->nsample_events; i++)
			report_loss(stream, &sampler->sample_events[i]);
	}
	send_batch(stream);
	return (done && stream->nexisting == 0);
}

void
stream_flush(struct sample_stream *stream)
{
	drain(stream, true);
}

/* Tasks that are already known stay visible until their exit records. */
void
stream_begin_attach(struct sample_stream *stream)
{
	if (stream->filter.all_users)
		return;
	stream_flush(stream);
	stream->filter.mixed = true;
	stream->checked_from = UINT64_MAX;
}

void
stream_end_attach(struct sample_stream *stream)
{
	if (stream->checked_from == UINT64_MAX)
		stream->checked_from = machine_now();
}

static void
wake(void *arg)
{
	struct sample_stream *stream = arg;

	if (stream->session != 0)
		job_queue(&stream->job, stream->conn->user);
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what;
	wake(arg);
}

/* The timer starts again, as it is needed only when nothing else drains. */
static void
run(void *arg)
{
	struct sample_stream *stream = arg;

	event_add(stream->timer, &interval);
	if (!drain(stream, false))
		wake(stream);
}

static struct sample_stream *
allocate(const struct session_spec *spec, struct fault *fault)
{
	struct conn *conn = spec->conn;
	struct sampler sampler = { .callers = spec->callers,
		.addresses = spec->addresses,
		.copy_bytes = spec->copy_bytes,
		.kernel = access_has(&conn->peer, RIGHT_KERNEL),
		.cgroup_ids = spec->sample_cgroups && task_cgroup_is_sampled(),
		.prompt = conn->peer.pid_depth > 0,
		.wake = wake,
		.sideband.index = -1,
		.nsample_events = (unsigned)spec->events.count };
	size_t size =
	    budget_size_rings(&sampler, conn->user, spec->buffer_bytes);
	struct sample_stream *stream;

	if (quota_check(conn->user, QUOTA_RINGS, size, fault) == -1)
		return (NULL);
	stream = calloc(1,
	    sizeof(*stream) + spec->events.count * sizeof(struct sample_event));
	if (stream == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	stream->conn = conn;
	stream->cgroups = spec->sample_cgroups;
	stream->ring_bytes = size;
	stream->job = (struct job){ .run = run, .arg = stream };
	stream->time_ns = machine_now();
	stream->sampler = sampler;
	stream->sampler.arg = stream;
	stream->sampler.sideband.sampler = &stream->sampler;
	stream->sampler.sample_events = stream->sample_events;
	conn_add_stream(conn, size);
	stream->timer = event_new(conn->base, -1, EV_PERSIST, on_timer, stream);
	if (stream->timer != NULL && event_add(stream->timer, &interval) == 0)
		return (stream);
	stream_free(stream);
	(void)fail_memory(fault);
	return (NULL);
}

void
stream_set_rate(struct sample_event *sample_event, struct sample_rate rate)
{
	if (rate.frequency == 0)
		rate.period = periods_clamp(&sample_event->periods,
		    rate.period != 0 ? rate.period :
				       sample_event->periods.usual);
	else if (rate.frequency > backend_frequency_max())
		rate.frequency = backend_frequency_max();
	sample_event->rate = rate;
}

static int
refuse(const struct sample_event *sample_event, const char *event,
    const char *why, struct fault *fault)
{
	if (sample_event->off_cpu)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "time off the CPU needs samples of \"%s\": %s", event,
		    why));
	return (fail(fault, FAULT_UNSUPPORTED,
	    "\"%.80s\" cannot be sampled: %s", event, why));
}

static int
init_sample_event(struct sample_event *sample_event, struct event_spec *spec,
    struct sample_rate rate, struct fault *fault)
{
	const char *why = spec->unsupported;

	if (why != NULL || (why = period_obstacle(spec)) != NULL)
		return (refuse(sample_event, spec->name, why, fault));
	/* The clocks count every mode, but sample only those asked for. */
	if (!sample_event->sampler->kernel && period_is_time(spec))
		spec->encoding.flags &= ~(ENC_KERNEL | ENC_HYPERVISOR);
	spec->encoding.sample_event = (uint64_t)sample_event->index;
	spec->encoding.flags |= ENC_SAMPLED;
	sample_event->encoding = spec->encoding;
	sample_event->periods = period_limits(spec);
	stream_set_rate(sample_event,
	    spec->rate.period != 0 || spec->rate.frequency != 0 ? spec->rate :
								  rate);
	return (0);
}

struct sample_stream *
stream_new(struct session_spec *spec, struct fault *fault)
{
	struct event_list *events = &spec->events;
	struct sample_stream *stream;
	int result = 0;

	if (spec->sample_cgroups && target_is_tasks(&spec->target)) {
		fault_set(fault, FAULT_PARAMS,
		    "\"cgroups\" is for samples of CPUs or a cgroup; /proc "
		    "gives that of a process");
		return (NULL);
	}
	if ((stream = allocate(spec, fault)) == NULL)
		return (NULL);
	for (size_t i = 0; result == 0 && i < events->count; i++) {
		stream->sample_events[i] =
		    (struct sample_event){ .sampler = &stream->sampler,
			    .index = (int)i,
			    .off_cpu =
				spec->off_cpu && i == events->count - 1 };
		result = init_sample_event(&stream->sample_events[i],
		    &events->specs[i], spec->rate, fault);
	}
	stream->copies = spec->copies;
	spec->copies = (struct copy_ring){ 0 };
	if (result == 0)
		return (stream);
	stream_free(stream);
	return (NULL);
}

int
stream_check_rows(const struct session *session, struct fault *fault)
{
	for (unsigned r = 0; r < session->nrows; r++)
		if (session->rows[r].unsupported != NULL)
			return (
			    refuse(&session->target.sampler->sample_events[r],
				session->rows[r].name,
				session->rows[r].unsupported, fault));
	return (0);
}

void
stream_free(struct sample_stream *stream)
{
	if (stream == NULL)
		return;
	sampler_clear(&stream->sampler);
	filter_forget_tasks(&stream->filter);
	sample_cgroups_free(stream->filter.cgroups);
	job_cancel(&stream->job);
	if (stream->timer != NULL)
		event_free(stream->timer);
	copy_ring_close(&stream->copies);
	conn_remove_stream(stream->conn, stream->ring_bytes);
	free(stream->existing);
	free(stream);
}

/* A task that is missed here is described at its first record instead. */
void
stream_start(
    struct sample_stream *stream, uint64_t session, const struct target *target)
{
	const struct peer *peer = &stream->conn->peer;
	const struct tasks *tasks = target->tasks;

	stream->session = session;
	stream->filter = (struct sample_filter){ .peer = peer,
		.kernel = stream->sampler.kernel,
		.all_users = access_has(peer, RIGHT_ALL_USERS),
		.mixed = tasks == NULL,
		.cgroups = stream->cgroups ? sample_cgroups_new(peer) : NULL,
		.emit = emit,
		.arg = stream };
	if (tasks == NULL)
		process_scan_processes(&stream->existing, &stream->nexisting);
	else if ((stream->existing =
			 calloc(tasks->count + 1, sizeof(struct task))) != NULL)
		for (size_t i = tasks->count; i-- > 0;)
			stream->existing[stream->nexisting++] = tasks->list[i];
	wake(stream);
}

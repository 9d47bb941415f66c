/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gives a sampler its perf rings, and counts the records that they lose.  A
 * sampler has one set of rings for samples, and one for the side-band: the
 * mappings, names, forks and exits of its tasks.  So a flood of samples never
 * displaces a mapping, and the module's samples have a side-band too.
 */

#include <sys/ioctl.h>

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "os/machine.h"
#include "source/perf/ring.h"
#include "source/perf/sampling.h"

/* After the side-band has woken the daemon, it is ignored for this long. */
#define PAUSE_US 2000

/* The same for whole CPUs that are sampled at no more than this frequency. */
#define SLOW_PAUSE_US 10000
#define SLOW_HZ 25

/* This stands for the unknown number of records that a dead event missed. */
#define LOST_UNKNOWN 1

struct sampler_rings {
	struct perf_rings rings;
	struct producer *producers; /* sorted by id, as ids only grow */
	size_t nproducers;
	size_t record_max; /* bytes */
	struct event
	    *pause;	  /* NULL unless the rings are ignored after waking */
	bool nearly_full; /* a ring may have overflowed */
	uint64_t checked_at; /* 0 unless it is the side-band of whole CPUs */
};

static struct event_base *loop;
static const struct record_buffer_ops samples_ops, sideband_ops;

void
perf_sampling_init(struct event_base *base)
{
	loop = base;
}

/* Whether a task that ends within the longer pause is seldom sampled. */
static bool
is_slow(const struct sampler_rings *sr)
{
	const struct sampler *sampler = sr->rings.buffer.sampler;

	for (unsigned i = 0; i < sampler->nsample_events; i++) {
		uint64_t frequency = sampler->sample_events[i].rate.frequency;

		if (frequency == 0 || frequency > SLOW_HZ)
			return (false);
	}
	return (sr->checked_at != 0);
}

/*
 * A client can open a mapped file through its process only while that lives, so
 * the side-band wakes the daemon at each record.  The pause puts a burst of
 * them, as at an exec, into one batch.  These wake-ups are most of what a slow
 * sampler costs, so there even the first record waits for the pause to end.
 */
static void
on_wake(int fd, short what, void *arg)
{
	struct sampler_rings *sr = arg;
	bool slow = is_slow(sr);
	const struct timeval pause = { 0, slow ? SLOW_PAUSE_US : PAUSE_US };
	const struct sampler *sampler = sr->rings.buffer.sampler;
	bool paused = sr->pause != NULL && (what & EV_READ) != 0 &&
	    (evtimer_pending(sr->pause, NULL) ||
		evtimer_add(sr->pause, &pause) == 0);

	for (int cpu = 0; sr->pause != NULL && cpu < sr->rings.buffer.nqueues;
	     cpu++) {
		const struct perf_ring *ring = &sr->rings.by_cpu[cpu];

		if (ring->page != NULL && !paused)
			event_add(ring->wake, NULL);
		else if (ring->page != NULL && ring->fd == fd)
			event_del(ring->wake);
	}
	if (!paused || !slow)
		sampler->wake(sampler->arg);
}

static void
log_rings(const struct perf_rings *rings, const char *verb)
{
	log_debug("perf: %s a sampler's %s rings of %zu bytes", verb,
	    rings->buffer.ops == &sideband_ops ? "side-band" : "sample",
	    rings->size);
}

/*
 * The rings belong to events on the daemon itself, so that they outlast their
 * producers.  They shrink until the kernel allows that much locked memory.
 */
static int
map_rings(struct sampler_rings *sr, bool wake_at_each)
{
	struct perf_event_attr attr = perf_record_dummy_attr();

	attr.disabled = 1;
	do {
		attr.wakeup_watermark =
		    wake_at_each ? 1 : (uint32_t)(sr->rings.size / 4);
		if (perf_rings_open(&sr->rings, attr, 0) == 0)
			return (0);
	} while ((errno == ENOMEM || errno == PERF_ELOCKED) &&
	    (sr->rings.size /= 2) >= 2 * sr->record_max);
	return (-1);
}

static struct sampler_rings *
open_rings(struct sampler *sampler, const struct record_buffer_ops *ops)
{
	struct sampler_rings *sr = calloc(1, sizeof(*sr));
	bool sideband = ops == &sideband_ops;
	int error;

	if (sr == NULL)
		return (NULL);
	sr->rings = (struct perf_rings){ .buffer.ops = ops,
		.size =
		    sideband ? sampler->sideband_bytes : sampler->sample_bytes,
		.has_ids = true,
		.base = loop,
		.wake = on_wake,
		.arg = sr };
	sr->record_max =
	    PERF_RECORD_BYTES_MAX + (sideband ? 0 : sampler->copy_bytes);
	if (map_rings(sr, sideband) == -1) {
		error = errno;
		free(sr);
		errno = error;
		return (NULL);
	}
	/* Without the timer the daemon only wakes more often. */
	if (sideband && !sampler->prompt)
		sr->pause = evtimer_new(loop, on_wake, sr);
	sampler_add(sampler, &sr->rings.buffer);
	log_rings(&sr->rings, "opened");
	return (sr);
}

static int
add_producer(struct sampler_rings *sr, struct sample_event *sample_event,
    int fd, int cpu)
{
	struct producer producer = { .fd = fd,
		.cpu = cpu,
		.sample_event = sample_event,
		.period = sample_event->rate.period };
	struct producer *list = sr->producers;

	if (cpu >= sr->rings.buffer.nqueues ||
	    sr->rings.by_cpu[cpu].page == NULL) {
		errno = ENODEV;
		return (-1);
	}
	/* The array doubles whenever its length reaches a power of two. */
	if ((sr->nproducers & (sr->nproducers - 1)) == 0)
		list =
		    reallocarray(list, sr->nproducers * 2 + 1, sizeof(*list));
	if (list == NULL)
		return (-1);
	sr->producers = list;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &producer.id) == -1 ||
	    perf_ring_attach(&sr->rings.by_cpu[cpu], fd) == -1)
		return (-1);
	list[sr->nproducers++] = producer;
	return (0);
}

static int
compare_id(const void *key, const void *element)
{
	uint64_t a = *(const uint64_t *)key,
		 b = ((const struct producer *)element)->id;

	return ((a > b) - (a < b));
}

static struct producer *
find_producer(const struct sampler_rings *sr, uint64_t id)
{
	if (sr->nproducers == 0)
		return (NULL);
	return (bsearch(&id, sr->producers, sr->nproducers,
	    sizeof(*sr->producers), compare_id));
}

/* The ring's own count of losses comes late, and does not name the event. */
static void
count_losses(struct producer *producer)
{
	uint64_t words[4], lost;
	ssize_t len;

	/* A tracer counts its own losses. */
	if (producer->fd == -1 ||
	    producer->sample_event->kprobe_kind != PROTO_RECORD_SAMPLE ||
	    (len = read(producer->fd, words, sizeof(words))) <
		(ssize_t)sizeof(lost))
		return;
	lost = words[len / sizeof(lost) - 1];
	producer->sample_event->lost += lost - producer->lost;
	producer->lost = lost;
}

int
perf_sampling_add(struct sample_event *sample_event, int fd, int cpu)
{
	struct sampler_rings *sr =
	    (void *)sampler_find(sample_event->sampler, &samples_ops);

	if (sr == NULL)
		sr = open_rings(sample_event->sampler, &samples_ops);
	return (sr == NULL ? -1 : add_producer(sr, sample_event, fd, cpu));
}

/* The producer stays listed for as long as its records may be in a ring. */
void
perf_sampling_remove(struct sample_event *sample_event, int fd)
{
	struct sampler_rings *sr =
	    (void *)sampler_find(sample_event->sampler, &samples_ops);
	struct producer *producer;
	uint64_t id;

	if (sr == NULL || ioctl(fd, PERF_EVENT_IOC_ID, &id) == -1 ||
	    (producer = find_producer(sr, id)) == NULL)
		return;
	count_losses(producer);
	producer->fd = -1;
}

/* A thread that has just ended, or a CPU that is offline, is skipped. */
static int
add_sideband_event(struct sampler_rings *sr, pid_t tid, int cpu, bool inherit)
{
	struct perf_event_attr attr = perf_record_sideband_attr();
	int fd, error;

	attr.inherit = inherit;
	fd = perf_call_open(&attr, tid, cpu, -1, 0);
	if (fd != -1 &&
	    add_producer(sr, &sr->rings.buffer.sampler->sideband, fd, cpu) ==
		0) {
		sr->producers[sr->nproducers - 1].tid = tid;
		return (0);
	}
	error = errno;
	if (fd != -1)
		close(fd);
	errno = error;
	return (error == ESRCH || error == ENODEV ? 0 : -1);
}

int
perf_sampling_open_sideband(
    struct sampler *sampler, const struct tasks *tasks, struct fault *fault)
{
	struct sampler_rings *sr = open_rings(sampler, &sideband_ops);
	int result = sr == NULL ? -1 : 0;

	for (int cpu = 0; result == 0 && cpu < sr->rings.buffer.nqueues;
	     cpu++) {
		if (tasks == NULL) {
			sr->checked_at = perf_ring_now();
			result = add_sideband_event(sr, -1, cpu, false);
		}
		for (size_t i = 0;
		     result == 0 && tasks != NULL && i < tasks->count; i++)
			result = add_sideband_event(
			    sr, tasks->list[i].tid, cpu, tasks->inherit);
	}
	if (result == 0)
		return (0);
	if (errno == EINVAL)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "this kernel does not count the samples that it loses; "
		    "sampling needs Linux 6.0 or later"));
	perf_call_explain(fault, errno);
	return (-1);
}

int
perf_sampling_add_task(
    struct sampler *sampler, pid_t tid, bool inherit, struct fault *fault)
{
	struct sampler_rings *sr = (void *)sampler_find(sampler, &sideband_ops);

	for (int cpu = 0; cpu < sr->rings.buffer.nqueues; cpu++)
		if (add_sideband_event(sr, tid, cpu, inherit) == -1) {
			perf_call_explain(fault, errno);
			return (-1);
		}
	return (0);
}

void
perf_sampling_remove_task(struct sampler *sampler, pid_t tid)
{
	struct sampler_rings *sr = (void *)sampler_find(sampler, &sideband_ops);

	for (struct producer *p = sr->producers;
	     p < sr->producers + sr->nproducers; p++)
		if (p->tid == tid && p->fd != -1) {
			close(p->fd);
			p->fd = -1;
		}
}

/* Reopens the side-band on each CPU that has come online, and counts a loss. */
static void
check_cpus(struct sampler_rings *sr)
{
	struct cpus covered = { 0 };
	size_t before = sr->nproducers;

	sr->checked_at = perf_ring_now();
	for (struct producer *p = sr->producers; p < sr->producers + before;
	     p++) {
		if (p->fd != -1 && perf_ring_event_is_alive(p->fd)) {
			cpus_add(&covered, p->cpu);
		} else if (p->fd != -1) {
			close(p->fd);
			p->fd = -1;
		}
	}
	for (int cpu = 0; cpu < sr->rings.buffer.nqueues; cpu++)
		if (!cpus_has(&covered, cpu))
			add_sideband_event(sr, -1, cpu, false);
	if (sr->nproducers > before)
		sr->rings.buffer.sampler->sideband.lost += LOST_UNKNOWN;
}

static void
refresh(struct sampler_rings *sr)
{
	sr->nearly_full |= perf_rings_refresh(&sr->rings) < sr->record_max;
}

/* The kernel throttles only events that take interrupts. */
static bool
can_be_throttled(const struct encoding *encoding)
{
	return (encoding->class != EVENT_SOFTWARE ||
	    encoding->codes[0].config[0] == PERF_COUNT_SW_CPU_CLOCK ||
	    encoding->codes[0].config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

/* A ring that has overflowed may have lost the records of a throttling. */
void
perf_sampling_scan(struct sampler *sampler)
{
	struct sampler_rings *sr = (void *)sampler_find(sampler, &samples_ops);
	const struct perf_event_header *header;
	const struct producer *producer;
	bool lost;

	if (sr == NULL)
		return;
	lost = perf_rings_refresh(&sr->rings) < sr->record_max;
	for (int cpu = 0; cpu < sr->rings.buffer.nqueues; cpu++) {
		struct perf_ring *ring = &sr->rings.by_cpu[cpu];

		for (; (header = perf_ring_at(ring, ring->scanned)) != NULL;
		     ring->scanned += header->size) {
			lost |= header->type == PERF_RECORD_LOST;
			if ((header->type == PERF_RECORD_THROTTLE ||
				header->type == PERF_RECORD_UNTHROTTLE) &&
			    (producer = find_producer(
				 sr, perf_record_id(header))) != NULL)
				producer->sample_event->interruptions++;
		}
	}
	for (unsigned i = 0; lost && i < sampler->nsample_events; i++)
		sampler->sample_events[i].interruptions +=
		    can_be_throttled(&sampler->sample_events[i].encoding);
}

static void
rings_begin(struct record_buffer *buffer, bool thorough)
{
	struct sampler_rings *sr = (void *)buffer;

	sr->rings.clock_offset = perf_ring_offset();
	refresh(sr);
	if (buffer->ops == &samples_ops)
		perf_sampling_scan(buffer->sampler);
	for (size_t i = 0; (sr->nearly_full || thorough) && i < sr->nproducers;
	     i++)
		count_losses(&sr->producers[i]);
	sr->nearly_full = false;
	if (sr->checked_at != 0 && perf_ring_now() - sr->checked_at > NS_PER_S)
		check_cpus(sr);
}

static bool
rings_take(struct record_buffer *buffer, int cpu, struct record *record)
{
	struct sampler_rings *sr = (void *)buffer;
	const struct perf_event_header *header =
	    perf_ring_first(&sr->rings.by_cpu[cpu]);
	const struct producer *producer =
	    find_producer(sr, perf_record_id(header));
	bool wanted =
	    producer != NULL && perf_record_decode(header, producer, record);

	sr->nearly_full |= header->type == PERF_RECORD_LOST;
	perf_ring_pop(&sr->rings.by_cpu[cpu]);
	return (wanted);
}

/*
 * Whether a producer is closed and its last record has been taken.  The ring's
 * head must have been read since the producer was closed.
 */
static bool
is_drained(struct producer *producer, const struct perf_ring *ring)
{
	if (producer->fd != -1)
		return (false);
	if (producer->end == 0)
		producer->end = ring->head;
	return (ring->tail >= producer->end);
}

static void
rings_end(struct record_buffer *buffer)
{
	struct sampler_rings *sr = (void *)buffer;
	size_t kept = 0;

	refresh(sr);
	for (int cpu = 0; cpu < buffer->nqueues; cpu++)
		perf_ring_release(&sr->rings.by_cpu[cpu]);
	for (size_t i = 0; i < sr->nproducers; i++)
		if (!is_drained(&sr->producers[i],
			&sr->rings.by_cpu[sr->producers[i].cpu]))
			sr->producers[kept++] = sr->producers[i];
	sr->nproducers = kept;
}

/* The instances have closed their descriptors, which leaves the side-band's. */
static void
rings_close(struct record_buffer *buffer)
{
	struct sampler_rings *sr = (void *)buffer;

	for (size_t i = 0; i < sr->nproducers; i++)
		if (sr->producers[i].fd != -1)
			close(sr->producers[i].fd);
	if (sr->pause != NULL)
		event_free(sr->pause);
	perf_rings_close(&sr->rings);
	log_rings(&sr->rings, "closed");
	free(sr->producers);
	free(sr);
}

/* These are identical, as a sampler tells its buffers apart by the address. */
static const struct record_buffer_ops samples_ops = { rings_begin,
	perf_rings_peek, rings_take, rings_end, rings_close, NULL };
static const struct record_buffer_ops sideband_ops = { rings_begin,
	perf_rings_peek, rings_take, rings_end, rings_close, NULL };

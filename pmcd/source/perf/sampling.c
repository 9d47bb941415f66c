/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/ioctl.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/machine.h"
#include "source/perf/sampling.h"
#include "source/perf/record.h"

#define RING_BYTES_MIN ((size_t)4 * PERF_RING_PAGE)

/* Of a sampler's memory, in eighths. */
#define TRAIL_SHARE 1
#define SAMPLES_SHARE 4

/* Stands for the unknown number of records that a dead event did not write. */
#define SOME 1

struct perf_outlet {
	struct record_buffer outlet;
	struct writer *writers; /* by id, which the kernel counts up */
	size_t nwriters;
	bool crowded;	     /* a ring may have overflowed */
	uint64_t offset;     /* of the clock */
	uint64_t checked_at; /* if it is a trail of whole CPUs, else 0 */
	struct perf_ring rings[];
};

static struct event_base *loop;
static const struct record_buffer_ops samples_ops, trail_ops;

void
perf_outlet_init(struct event_base *base)
{
	loop = base;
}

static void
on_wake(int fd, short what, void *arg)
{
	const struct sampler *sampler = arg;

	(void)fd, (void)what;
	sampler->wake(sampler->arg);
}

static void
close_rings(struct perf_outlet *po)
{
	for (int cpu = 0; cpu < po->outlet.nqueues; cpu++)
		perf_ring_close(&po->rings[cpu]);
}

/* The rings hang on the daemon itself, so that they outlast their writers. */
static int
open_rings(struct perf_outlet *po, size_t size)
{
	struct sampler *sampler = po->outlet.sampler;
	struct perf_alarm alarm = { loop, on_wake, sampler };
	struct perf_event_attr attr = perf_ring_event();

	attr.disabled = 1;
	attr.wakeup_watermark =
	    po->outlet.ops == &trail_ops && sampler->prompt ?
	    1 :
	    (uint32_t)(size / 4);
	for (int cpu = 0; cpu < po->outlet.nqueues; cpu++)
		if (perf_ring_open(&po->rings[cpu],
			perf_call_open(&attr, 0, cpu, -1, 0), size,
			&alarm) == -1 &&
		    errno != ENODEV)
			return (-1);
	return (0);
}

/* Without privilege, the kernel allows only so much locked memory. */
static struct perf_outlet *
open_outlet(
    struct sampler *sampler, const struct record_buffer_ops *ops, size_t ref)
{
	int count = perf_ring_cpus(), error;
	size_t size = sampler->ring_bytes / 8 * ref;
	struct perf_outlet *po;

	if ((po = calloc(1, sizeof(*po) + count * sizeof(po->rings[0]))) ==
	    NULL)
		return (NULL);
	po->outlet = (struct record_buffer){
		.ops = ops, .sampler = sampler, .nqueues = count
	};
	while (open_rings(po, size) == -1) {
		error = errno;
		close_rings(po);
		if ((error != ENOMEM && error != PERF_ELOCKED) ||
		    (size /= 2) < RING_BYTES_MIN) {
			free(po);
			errno = error;
			return (NULL);
		}
	}
	sampler_add(sampler, &po->outlet);
	return (po);
}

static int
add_writer(
    struct perf_outlet *po, struct sample_event *sample_event, int fd, int cpu)
{
	struct writer writer = { .fd = fd,
		.cpu = cpu,
		.sample_event = sample_event,
		.period = sample_event->rate.period };
	struct writer *list = po->writers;

	if (cpu >= po->outlet.nqueues || po->rings[cpu].page == NULL) {
		errno = ENODEV;
		return (-1);
	}
	/* The room doubles at each power of two. */
	if ((po->nwriters & (po->nwriters - 1)) == 0)
		list = reallocarray(list, po->nwriters * 2 + 1, sizeof(*list));
	if (list == NULL)
		return (-1);
	po->writers = list;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &writer.id) == -1 ||
	    perf_ring_attach(&po->rings[cpu], fd) == -1)
		return (-1);
	list[po->nwriters++] = writer;
	return (0);
}

static int
compare_id(const void *key, const void *element)
{
	uint64_t a = *(const uint64_t *)key,
		 b = ((const struct writer *)element)->id;

	return ((a > b) - (a < b));
}

static struct writer *
find_writer(const struct perf_outlet *po, uint64_t id)
{
	if (po->nwriters == 0)
		return (NULL);
	return (bsearch(
	    &id, po->writers, po->nwriters, sizeof(*po->writers), compare_id));
}

/* The ring's own count of losses is late, and does not say whose they were. */
static void
count_losses(struct writer *writer)
{
	uint64_t words[4], lost;
	ssize_t len;

	/* A tracer counts its own. */
	if (writer->fd == -1 ||
	    writer->sample_event->hook != PROTO_RECORD_SAMPLE ||
	    (len = read(writer->fd, words, sizeof(words))) <
		(ssize_t)sizeof(lost))
		return;
	lost = words[len / sizeof(lost) - 1];
	writer->sample_event->lost += lost - writer->lost;
	writer->lost = lost;
}

int
perf_outlet_add(struct sample_event *sample_event, int fd, int cpu)
{
	struct perf_outlet *po =
	    (void *)sampler_find(sample_event->sampler, &samples_ops);

	if (po == NULL)
		po = open_outlet(
		    sample_event->sampler, &samples_ops, SAMPLES_SHARE);
	return (po == NULL ? -1 : add_writer(po, sample_event, fd, cpu));
}

/* The writer stays listed for as long as its records may be in a ring. */
void
perf_outlet_remove(struct sample_event *sample_event, int fd)
{
	struct perf_outlet *po =
	    (void *)sampler_find(sample_event->sampler, &samples_ops);
	struct writer *writer;
	uint64_t id;

	if (po == NULL || ioctl(fd, PERF_EVENT_IOC_ID, &id) == -1 ||
	    (writer = find_writer(po, id)) == NULL)
		return;
	count_losses(writer);
	writer->fd = -1;
}

/* A thread that has just ended, or a CPU that is offline, is passed over. */
static int
follow(struct perf_outlet *po, pid_t tid, int cpu, bool inherit)
{
	struct perf_event_attr attr = perf_record_trail();
	int fd, error;

	attr.inherit = inherit;
	fd = perf_call_open(&attr, tid, cpu, -1, 0);
	if (fd != -1 &&
	    add_writer(po, &po->outlet.sampler->sideband, fd, cpu) == 0)
		return (0);
	error = errno;
	if (fd != -1)
		close(fd);
	errno = error;
	return (error == ESRCH || error == ENODEV ? 0 : -1);
}

int
perf_outlet_trail(
    struct sampler *sampler, const struct tasks *tasks, struct fault *fault)
{
	struct perf_outlet *po = open_outlet(sampler, &trail_ops, TRAIL_SHARE);
	int result = po == NULL ? -1 : 0;

	for (int cpu = 0; result == 0 && cpu < po->outlet.nqueues; cpu++) {
		if (tasks == NULL) {
			po->checked_at = perf_ring_now();
			result = follow(po, -1, cpu, false);
		}
		for (size_t i = 0;
		     result == 0 && tasks != NULL && i < tasks->count; i++)
			result =
			    follow(po, tasks->list[i].tid, cpu, tasks->inherit);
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

/* Follows again on each CPU that has come online, and owns up to the gap. */
static void
check_cpus(struct perf_outlet *po)
{
	struct cpus followed = { 0 };
	size_t before = po->nwriters;

	po->checked_at = perf_ring_now();
	for (struct writer *w = po->writers; w < po->writers + before; w++) {
		if (w->fd != -1 && perf_ring_event_lives(w->fd)) {
			cpus_add(&followed, w->cpu);
		} else if (w->fd != -1) {
			close(w->fd);
			w->fd = -1;
		}
	}
	for (int cpu = 0; cpu < po->outlet.nqueues; cpu++)
		if (!cpus_has(&followed, cpu))
			follow(po, -1, cpu, false);
	if (po->nwriters > before)
		po->outlet.sampler->sideband.lost += SOME;
}

static void
look(struct perf_outlet *po)
{
	for (int cpu = 0; cpu < po->outlet.nqueues; cpu++)
		po->crowded |=
		    perf_ring_look(&po->rings[cpu]) < PERF_RECORD_BYTES_MAX;
}

static void
outlet_begin(struct record_buffer *outlet, bool thorough)
{
	struct perf_outlet *po = (void *)outlet;

	po->offset = perf_ring_offset();
	look(po);
	for (size_t i = 0; (po->crowded || thorough) && i < po->nwriters; i++)
		count_losses(&po->writers[i]);
	po->crowded = false;
	if (po->checked_at != 0 && perf_ring_now() - po->checked_at > NS_PER_S)
		check_cpus(po);
}

static bool
outlet_peek(struct record_buffer *outlet, int cpu, uint64_t *time_ns)
{
	struct perf_outlet *po = (void *)outlet;
	const struct perf_event_header *header =
	    perf_ring_first(&po->rings[cpu]);
	int64_t time;

	if (header == NULL)
		return (false);
	time = (int64_t)(perf_record_time(header) + po->offset);
	*time_ns = time > 0 ? (uint64_t)time : 0;
	return (true);
}

static bool
outlet_take(struct record_buffer *outlet, int cpu, struct record *record)
{
	struct perf_outlet *po = (void *)outlet;
	const struct perf_event_header *header =
	    perf_ring_first(&po->rings[cpu]);
	const struct writer *writer = find_writer(po, perf_record_id(header));
	bool wanted =
	    writer != NULL && perf_record_decode(header, writer, record);

	po->crowded |= header->type == PERF_RECORD_LOST;
	perf_ring_pop(&po->rings[cpu]);
	return (wanted);
}

/* Whether it is closed and its last record taken.  The ring's head is fresh. */
static bool
is_spent(struct writer *writer, const struct perf_ring *ring)
{
	if (writer->fd != -1)
		return (false);
	if (writer->end == 0)
		writer->end = ring->head;
	return (ring->tail >= writer->end);
}

static void
outlet_end(struct record_buffer *outlet)
{
	struct perf_outlet *po = (void *)outlet;
	size_t kept = 0;

	look(po);
	for (int cpu = 0; cpu < outlet->nqueues; cpu++)
		perf_ring_release(&po->rings[cpu]);
	for (size_t i = 0; i < po->nwriters; i++)
		if (!is_spent(&po->writers[i], &po->rings[po->writers[i].cpu]))
			po->writers[kept++] = po->writers[i];
	po->nwriters = kept;
}

/* The lanes have closed their descriptors, which leaves the trail's. */
static void
outlet_close(struct record_buffer *outlet)
{
	struct perf_outlet *po = (void *)outlet;

	for (size_t i = 0; i < po->nwriters; i++)
		if (po->writers[i].fd != -1)
			close(po->writers[i].fd);
	close_rings(po);
	free(po->writers);
	free(po);
}

/* The same twice over, as a sampler tells its outlets apart by these. */
static const struct record_buffer_ops samples_ops = { outlet_begin, outlet_peek,
	outlet_take, outlet_end, outlet_close, NULL };
static const struct record_buffer_ops trail_ops = { outlet_begin, outlet_peek,
	outlet_take, outlet_end, outlet_close, NULL };

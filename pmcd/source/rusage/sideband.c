/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Synthesizes a sampler's side-band records on FreeBSD, which reports forks and
 * execs but not new mappings.  Before a sampler is drained, each of its
 * target's processes is scanned again if its size has changed.  A child starts
 * with its parent's mappings, so one that ends unscanned still has names.  On
 * whole CPUs, a process is scanned only at its first sample.
 */

#include <sys/param.h>
#include <sys/queue.h>

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "os/freebsd/kinfo.h"
#include "os/machine.h"
#include "os/process_scan.h"
#include "source/rusage/sideband.h"
#include "source/rusage/tracker.h"

#define SCAN_INTERVAL_NS (20 * NS_PER_MS)
#define NEWS_AT_ONCE                                                  \
	1024	   /* so that a storm of forks cannot hold the daemon \
		    */
#define SIZES 1024 /* pids that share an entry are scanned more often */

/* A record, up to the end of its name. */
struct item {
	STAILQ_ENTRY(item) link;
	uint64_t time_ns;
	size_t size;
	char record[];
};

struct sideband {
	struct record_buffer buffer;
	const struct tasks *tasks;
	uint64_t scanned_at;
	struct task subject; /* of the records that are being queued */
	STAILQ_HEAD(, item) queue;
	size_t room; /* the bytes that the queue may still take */
	struct size {
		pid_t pid;
		vm_size_t bytes;
	} sizes[SIZES];
};

static void
forget_size(struct sideband *sideband, pid_t pid)
{
	sideband->sizes[pid % SIZES].pid = 0;
}

/* The records get the previous scan's time, to precede the samples since. */
static void
enqueue(struct record *record, void *arg)
{
	struct sideband *sideband = arg;
	size_t size = offsetof(struct record, name) + strlen(record->name) + 1;
	struct item *item = NULL;

	if (sizeof(*item) + size > sideband->room ||
	    (item = malloc(sizeof(*item) + size)) == NULL) {
		forget_size(sideband, sideband->subject.pid);
		sideband->buffer.sampler->sideband.lost++;
		return;
	}
	record->task = sideband->subject;
	record->time_ns = item->time_ns = sideband->scanned_at;
	record->cpu = -1;
	item->size = size;
	memcpy(item->record, record, size);
	STAILQ_INSERT_TAIL(&sideband->queue, item, link);
	sideband->room -= sizeof(*item) + size;
}

static void
describe(struct sideband *sideband, pid_t pid)
{
	struct size *size = &sideband->sizes[pid % SIZES];
	struct kinfo_proc row;

	if (kinfo_process(pid, &row) == -1 || (row.ki_flag & P_INEXEC) != 0 ||
	    (size->pid == pid && size->bytes == row.ki_size))
		return;
	*size = (struct size){ pid, row.ki_size };
	sideband->subject = (struct task){ pid, row.ki_tid };
	process_scan_describe(sideband->subject, true,
	    tracker_owner(sideband->tasks->tracker), &(size_t){ 0 }, enqueue,
	    sideband);
}

/* The kernel names no thread in its news, so the pid stands for one. */
static void
queue_news(struct sideband *sideband, const struct task_news *news)
{
	struct task task = { news->pid, news->pid };
	struct record record = { .kind = PROTO_RECORD_EXEC };

	if (news->parent != 0) {
		record.kind = PROTO_RECORD_FORK;
		record.parent = (struct task){ news->parent, news->parent };
		describe(sideband, news->parent);
	} else {
		strlcpy(record.name,
		    news->name[0] != '\0' ? news->name : "[unknown]",
		    sizeof(record.name));
	}
	sideband->subject = task;
	enqueue(&record, sideband);
	forget_size(sideband, task.pid);
	if (news->parent == 0)
		describe(sideband, task.pid);
}

static void
sideband_begin(struct record_buffer *buffer, bool thorough)
{
	struct sideband *sideband = (struct sideband *)buffer;
	struct tracker *tracker = sideband->tasks->tracker;
	uint64_t now = machine_now();
	struct task_news news;
	struct fault ignored;
	struct task *list;
	size_t count;

	for (int i = 0; i < NEWS_AT_ONCE &&
	     tracker_take_news(tracker, &news, &buffer->sampler->sideband.lost);
	     i++)
		queue_news(sideband, &news);
	if ((!thorough && now - sideband->scanned_at < SCAN_INTERVAL_NS) ||
	    tracker_tasks(tracker, &list, &count, &ignored) == -1)
		return;
	for (size_t i = 0; i < count; i++)
		if (i == 0 || list[i].pid != list[i - 1].pid)
			describe(sideband, list[i].pid);
	free(list);
	sideband->scanned_at = now;
}

static bool
sideband_peek(
    struct record_buffer *buffer, int queue __unused, uint64_t *time_ns)
{
	const struct item *item =
	    STAILQ_FIRST(&((struct sideband *)buffer)->queue);

	if (item != NULL)
		*time_ns = item->time_ns;
	return (item != NULL);
}

static void
dequeue(struct sideband *sideband, struct record *record)
{
	struct item *item = STAILQ_FIRST(&sideband->queue);

	memcpy(record, item->record, item->size);
	STAILQ_REMOVE_HEAD(&sideband->queue, link);
	sideband->room += sizeof(*item) + item->size;
	free(item);
}

/* A setuid exec may have come between the listing and the description. */
static bool
sideband_take(
    struct record_buffer *buffer, int queue __unused, struct record *record)
{
	struct sideband *sideband = (struct sideband *)buffer;

	dequeue(sideband, record);
	return (record->kind == PROTO_RECORD_FORK ||
	    record->kind == PROTO_RECORD_EXEC ||
	    tracker_follows(sideband->tasks->tracker, record->task.pid));
}

static void
sideband_end(struct record_buffer *buffer __unused)
{
}

static void
sideband_close(struct record_buffer *buffer)
{
	struct sideband *sideband = (struct sideband *)buffer;
	struct record record;

	while (!STAILQ_EMPTY(&sideband->queue))
		dequeue(sideband, &record);
	free(sideband);
}

int
rusage_sideband_open(
    struct sampler *sampler, const struct tasks *tasks, struct fault *fault)
{
	static const struct record_buffer_ops ops = { .begin = sideband_begin,
		.peek = sideband_peek,
		.take = sideband_take,
		.end = sideband_end,
		.close = sideband_close };
	struct sideband *sideband;
	struct cpus online;

	if (tasks == NULL)
		return (0);
	if (machine_online(&online, fault) == -1 ||
	    tracker_keep_news(tasks->tracker, fault) == -1)
		return (-1);
	if ((sideband = calloc(1, sizeof(*sideband))) == NULL)
		return (fail_memory(fault));
	sideband->buffer = (struct record_buffer){ .ops = &ops, .nqueues = 1 };
	sideband->tasks = tasks;
	sideband->scanned_at = machine_now();
	/* The user is charged that much for each CPU, under max-rings. */
	sideband->room = sampler->sideband_bytes * (size_t)cpus_count(&online);
	STAILQ_INIT(&sideband->queue);
	sampler_add(sampler, &sideband->buffer);
	return (0);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Synthesizes a sampler's side-band records on FreeBSD, which does not report
 * new mappings.  Before a sampler is drained, each of its target's processes is
 * scanned again if its size has changed.  On whole CPUs, a process is scanned
 * only at its first sample.
 */

#include <sys/param.h>
#include <sys/queue.h>

#include <stdlib.h>

#include "os/freebsd/kinfo.h"
#include "os/machine.h"
#include "os/process_scan.h"
#include "source/rusage/sideband.h"
#include "source/rusage/tracker.h"

#define SCAN_INTERVAL_NS (20 * NS_PER_MS)
#define QUEUED_MAX 4096
#define SIZES 1024 /* pids that share an entry are scanned more often */

struct item {
	STAILQ_ENTRY(item) link;
	struct record record;
};

struct sideband {
	struct record_buffer buffer;
	const struct tasks *tasks;
	uint64_t scanned_at;
	struct task scanning;
	STAILQ_HEAD(, item) queue;
	size_t queued;
	struct size {
		pid_t pid;
		vm_size_t bytes;
	} sizes[SIZES];
};

static void
enqueue(struct record *record, void *arg)
{
	struct sideband *sideband = arg;
	struct item *item =
	    sideband->queued < QUEUED_MAX ? malloc(sizeof(*item)) : NULL;

	if (item == NULL) {
		sideband->sizes[sideband->scanning.pid % SIZES].pid = 0;
		return;
	}
	item->record = *record;
	item->record.task = sideband->scanning;
	item->record.time_ns = sideband->scanned_at;
	item->record.cpu = -1;
	STAILQ_INSERT_TAIL(&sideband->queue, item, link);
	sideband->queued++;
}

static void
describe(struct sideband *sideband, struct task task)
{
	struct size *size = &sideband->sizes[task.pid % SIZES];
	struct kinfo_proc row;

	if (kinfo_process(task.pid, &row) == -1 ||
	    (row.ki_flag & P_INEXEC) != 0 ||
	    (size->pid == task.pid && size->bytes == row.ki_size))
		return;
	*size = (struct size){ task.pid, row.ki_size };
	sideband->scanning = task;
	process_scan_describe(task, true,
	    tracker_owner(sideband->tasks->tracker), &(size_t){ 0 }, enqueue,
	    sideband);
}

/* The records get the previous scan's time, to precede the samples since. */
static void
sideband_begin(struct record_buffer *buffer, bool thorough)
{
	struct sideband *sideband = (struct sideband *)buffer;
	uint64_t now = machine_now();
	struct fault ignored;
	struct task *list;
	size_t count;

	if ((!thorough && now - sideband->scanned_at < SCAN_INTERVAL_NS) ||
	    tracker_tasks(sideband->tasks->tracker, &list, &count, &ignored) ==
		-1)
		return;
	for (size_t i = 0; i < count; i++)
		if (i == 0 || list[i].pid != list[i - 1].pid)
			describe(sideband, list[i]);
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
		*time_ns = item->record.time_ns;
	return (item != NULL);
}

static void
dequeue(struct sideband *sideband, struct record *record)
{
	struct item *item = STAILQ_FIRST(&sideband->queue);

	*record = item->record;
	STAILQ_REMOVE_HEAD(&sideband->queue, link);
	sideband->queued--;
	free(item);
}

/* A setuid exec may have come between the listing and the description. */
static bool
sideband_take(
    struct record_buffer *buffer, int queue __unused, struct record *record)
{
	struct sideband *sideband = (struct sideband *)buffer;

	dequeue(sideband, record);
	return (tracker_follows(sideband->tasks->tracker, record->task.pid));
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

	while (sideband->queued > 0)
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

	if (tasks == NULL)
		return (0);
	if ((sideband = calloc(1, sizeof(*sideband))) == NULL)
		return (fail_memory(fault));
	sideband->buffer = (struct record_buffer){ .ops = &ops, .nqueues = 1 };
	sideband->tasks = tasks;
	sideband->scanned_at = machine_now();
	STAILQ_INIT(&sideband->queue);
	sampler_add(sampler, &sideband->buffer);
	return (0);
}

/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/param.h>
#include <sys/queue.h>

#include <stdlib.h>

#include "os/process_scan.h"
#include "os/freebsd/kinfo.h"
#include "source/rusage/sideband.h"
#include "source/rusage/tracker.h"
#include "os/machine.h"

#define LOOK_NS (20 * NS_PER_MS)
#define QUEUED_MAX 4096
#define SIZES 1024 /* two pids that share one are described more often */

struct item {
	STAILQ_ENTRY(item) link;
	struct record record;
};

struct sideband {
	struct record_buffer outlet;
	const struct tasks *tasks;
	uint64_t looked_at;
	struct task subject;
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
		sideband->sizes[sideband->subject.pid % SIZES].pid = 0;
		return;
	}
	item->record = *record;
	item->record.task = sideband->subject;
	item->record.time_ns = sideband->looked_at;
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
	sideband->subject = task;
	process_scan_describe(task, true, watch_owner(sideband->tasks->tracker),
	    &(size_t){ 0 }, enqueue, sideband);
}

/* What is found is dated at the look before, ahead of the samples since. */
static void
trail_begin(struct record_buffer *outlet, bool thorough)
{
	struct sideband *sideband = (struct sideband *)outlet;
	uint64_t now = machine_now();
	struct fault ignored;
	struct task *list;
	size_t count;

	if ((!thorough && now - sideband->looked_at < LOOK_NS) ||
	    tracker_tasks(sideband->tasks->tracker, &list, &count, &ignored) ==
		-1)
		return;
	for (size_t i = 0; i < count; i++)
		if (i == 0 || list[i].pid != list[i - 1].pid)
			describe(sideband, list[i]);
	free(list);
	sideband->looked_at = now;
}

static bool
trail_peek(struct record_buffer *outlet, int queue __unused, uint64_t *time_ns)
{
	const struct item *item =
	    STAILQ_FIRST(&((struct sideband *)outlet)->queue);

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
trail_take(
    struct record_buffer *outlet, int queue __unused, struct record *record)
{
	struct sideband *sideband = (struct sideband *)outlet;

	dequeue(sideband, record);
	return (watch_holds(sideband->tasks->tracker, record->task.pid));
}

static void
trail_end(struct record_buffer *outlet __unused)
{
}

static void
trail_close(struct record_buffer *outlet)
{
	struct sideband *sideband = (struct sideband *)outlet;
	struct record record;

	while (sideband->queued > 0)
		dequeue(sideband, &record);
	free(sideband);
}

int
trail_open(
    struct sampler *sampler, const struct tasks *tasks, struct fault *fault)
{
	static const struct record_buffer_ops ops = { .begin = trail_begin,
		.peek = trail_peek,
		.take = trail_take,
		.end = trail_end,
		.close = trail_close };
	struct sideband *sideband;

	if (tasks == NULL)
		return (0);
	if ((sideband = calloc(1, sizeof(*sideband))) == NULL)
		return (fail_memory(fault));
	sideband->outlet = (struct record_buffer){ .ops = &ops, .nqueues = 1 };
	sideband->tasks = tasks;
	sideband->looked_at = machine_now();
	STAILQ_INIT(&sideband->queue);
	sampler_add(sampler, &sideband->outlet);
	return (0);
}

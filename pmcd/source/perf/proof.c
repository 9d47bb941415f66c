/* SPDX-License-Identifier: BSD-2-Clause */

/* Samples threads that are being attached, to catch them in user mode. */

#include <sys/mman.h>

#include <unistd.h>

#include "source/perf/proof.h"
#include "source/perf/ring.h"

#define PROOF_PERIOD_NS 50000
#define PROOF_BYTES ((size_t)2 * PERF_RING_PAGE)

/* Records that are still to be read may be of forks from before the proof. */
void
proof_accept(struct tracker *tracker, struct task task)
{
	struct tracked_task *tracked;

	sideband_drain();
	if ((tracked = tracker_find(tracker, task)) != NULL &&
	    tracked->cover == COVER_UNPROVEN)
		tracker_set_cover(tracked, COVER_FULL);
}

void
proofs_add(struct proofs *proofs, const struct tracked_task *tracked)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PROOF_PERIOD_NS,
		.exclude_kernel = 1,
		.exclude_hv = 1 };
	void *page;
	int fd;

	for (unsigned i = 0; i < proofs->count; i++)
		if (proofs->list[i].task.tid == tracked->task.tid)
			return;
	if (proofs->count == PROOFS_MAX ||
	    (fd = perf_call_open(&attr, tracked->task.tid, -1, -1, 0)) == -1)
		return;
	page =
	    mmap(NULL, PROOF_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (page != MAP_FAILED)
		proofs->list[proofs->count++] =
		    (struct proof){ tracked->task, tracked->attached_at, page };
}

void
proofs_collect(struct proofs *proofs, struct tracker *tracker)
{
	for (unsigned i = proofs->count; i-- > 0;) {
		struct proof *proof = &proofs->list[i];
		struct tracked_task *tracked =
		    tracker_find(tracker, proof->task);

		if (tracked != NULL && tracked->cover == COVER_UNPROVEN &&
		    tracked->attached_at == proof->attached_at) {
			if (__atomic_load_n(
				&proof->page->data_head, __ATOMIC_ACQUIRE) == 0)
				continue;
			proof_accept(tracker, proof->task);
		}
		munmap(proof->page, PROOF_BYTES);
		*proof = proofs->list[--proofs->count];
	}
}

void
proofs_close(struct proofs *proofs)
{
	while (proofs->count > 0)
		munmap(proofs->list[--proofs->count].page, PROOF_BYTES);
}

/* SPDX-License-Identifier: BSD-2-Clause */

/* From one thread's ring to the file. */

#include <sys/param.h>
#include <sys/mman.h>

#include <errno.h>
#include <string.h>

#include "pmcctl/trace/probes.h"

#define RUN_MAX 2048   /* steps in a record */
#define TURN_MAX 32    /* runs, before the next ring has its turn */
#define NESTING_MAX 16 /* hooks that were interrupted, one within the other */

static const struct ring_step *
step_at(const struct probes *probes, const struct tap *tap, uint64_t position)
{
	const struct arena_settings *settings = &probes->settings;
	uint64_t mask = (UINT64_C(1) << settings->ring_shift) - 1;
	const struct ring_step *step = (const void *)(tap->steps +
	    (position & mask) * arena_step_size(settings));

	return (atomic_load_explicit(&step->stamp, memory_order_acquire) ==
		    arena_stamp(position, settings->ring_shift) ?
		step :
		NULL);
}

static void
open_tap(struct probes *probes, size_t index)
{
	const struct ring *ring = &probes->arena->rings[index];
	size_t offset = arena_offset(&probes->settings, index);
	struct tap *tap = &probes->taps[index];
	char name[sizeof(ring->name) + 1] = "";

	if (tap->steps == NULL &&
	    (tap->steps = mmap(NULL,
		 arena_offset(&probes->settings, index + 1) - offset, PROT_READ,
		 MAP_SHARED, probes->fd, (off_t)offset)) == MAP_FAILED)
		die("cannot map a thread's buffer: %s; lower --buffer",
		    strerror(errno));
	memcpy(name, ring->name, sizeof(ring->name));
	tap->open = true;
	tap->pid = ring->pid;
	tap->thread =
	    logbook_add_thread(probes->log, tap->pid, ring->tid, name);
	tap->time_ns = 0;
	tap->counted = false;
}

/* A new frame is a record, so it interrupts the run. */
static uint32_t
frame_of(struct probes *probes, const struct tap *tap, uint32_t object,
    uint32_t address)
{
	struct logbook *log = probes->log;
	uint64_t spot = (uint64_t)object << 32 | address;
	size_t slot = (address ^ address >> 12 ^ object << 7) % PROBES_CACHE;

	if (probes->cache[slot].spot != spot ||
	    probes->cache[slot].frame == 0) {
		steps_end(&log->writer);
		object = probes_object(probes, object);
		probes->cache[slot].spot = spot;
		probes->cache[slot].frame = 1 +
		    logbook_add_frame(log, object,
			object != log->objects.unknown ? address : 0);
		steps_begin(&log->writer, tap->thread);
	}
	return (probes->cache[slot].frame - 1);
}

/* A difference is of use only if the event was on its counter all the while. */
static void
take_counts(const struct probes *probes, struct tap *tap,
    const struct ring_step *from, struct step *step)
{
	for (uint32_t i = 0; i < probes->settings.ncounters; i++) {
		struct step_count now = from->counts[i];
		struct step_count *then = &tap->counts[i];

		if (tap->counted && now.idle_ns == then->idle_ns &&
		    now.count >= then->count) {
			step->known |= 2U << i;
			step->since[i + 1] = now.count - then->count;
		}
		*then = now;
	}
}

static void
take(struct probes *probes, struct tap *tap, const struct ring_step *from)
{
	unsigned kind = from->kind;
	bool counted = (kind & STEP_COUNTED) != 0;
	uint64_t time_ns = clock_ns(&probes->clock, from->time);
	struct step step;

	if ((step.kind = kind & ~STEP_COUNTED) >= STEP_VOID) {
		probes->arena->rings[tap - probes->taps].dropped++;
		return;
	}
	step.level = from->level;
	step.known = 1;
	step.since[0] = time_ns > tap->time_ns ? time_ns - tap->time_ns : 0;
	tap->time_ns += step.since[0];
	if (counted)
		take_counts(probes, tap, from, &step);
	tap->counted = counted;
	if (step_enters(step.kind)) {
		step.callee =
		    frame_of(probes, tap, from->callee_object, from->callee);
		step.caller =
		    frame_of(probes, tap, from->caller_object, from->caller);
	}
	probes->log->calls += step.kind == STEP_CALL;
	steps_put(&probes->log->writer, &step);
}

/* Returns whether there were any steps. */
static bool
take_run(struct probes *probes, struct tap *tap, struct ring *ring)
{
	const struct ring_step *step = step_at(probes, tap, tap->tail);

	if (step == NULL)
		return (false);
	steps_begin(&probes->log->writer, tap->thread);
	for (int n = 0; n < RUN_MAX && step != NULL; n++) {
		take(probes, tap, step);
		step = step_at(probes, tap, ++tap->tail);
	}
	steps_end(&probes->log->writer);
	atomic_store_explicit(&ring->tail, tap->tail, memory_order_release);
	return (true);
}

/* A thread that died in a signal handler can leave a step unfinished. */
static bool
skip_hole(struct probes *probes, struct tap *tap)
{
	for (int n = 1; n <= NESTING_MAX; n++)
		if (step_at(probes, tap, tap->tail + n) != NULL) {
			logbook_drop(probes->log, n);
			tap->tail += n;
			return (true);
		}
	return (false);
}

bool
drain_ring(struct probes *probes, size_t index, bool ended)
{
	struct ring *ring = &probes->arena->rings[index];
	struct tap *tap = &probes->taps[index];
	uint64_t end = tap->tail + (UINT64_C(1) << probes->settings.ring_shift);
	uint32_t state = ring->state;
	uint64_t dropped;
	int runs = 0;

	if (state != RING_LIVE && state != RING_DONE)
		return (false);
	if (!tap->open)
		open_tap(probes, index);
	ended |= state == RING_DONE;
	while ((ended ? tap->tail < end : runs++ < TURN_MAX) &&
	    (take_run(probes, tap, ring) || (ended && skip_hole(probes, tap))))
		continue;
	if ((dropped = ring->dropped) > tap->dropped) {
		logbook_drop(probes->log, dropped - tap->dropped);
		tap->dropped = dropped;
	}
	if (ended) {
		tap->open = false;
		ring->tail = tap->tail;
		ring->state = RING_FREE;
	}
	return (runs > TURN_MAX);
}
